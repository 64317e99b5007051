//! Child processes, their output and their ports.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

/// A server that is killed when this is dropped.
pub struct Process {
    pub child: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let file = File::options().create(true).append(true).open(log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        let program = command.get_program().display();
        let child =
            child.unwrap_or_else(|error| panic!("cannot start {program}, which scripts/k8s-tools provides: {error}"));
        Self { child, log: log.to_owned() }
    }

    /// Starts a Go program in a folder, where its log goes too.
    pub fn launch(line: &str, folder: &Path, gogc: &str) -> Self {
        let (program, flags) = line.split_once(' ').unwrap();
        let mut command = Command::new(program);
        command.env("GOGC", gogc);
        Self::start(command.args(flags.split_whitespace()).current_dir(folder), &folder.join(format!("{program}.log")))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn wait_until(&mut self, what: &str, mut is_ready: impl FnMut() -> bool) {
        eventually(what, || {
            assert!(self.child.try_wait().unwrap().is_none(), "stopped before {what}:\n{}", self.log());
            is_ready()
        });
    }

    pub fn signal(&self, name: &str) {
        Output::of(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]), "").ok();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// What a finished command said.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command, input: impl AsRef<[u8]> + Send) -> Self {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| panic!("cannot run {}: {error}", command.get_program().display()));
        let mut stdin = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_ref()));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Succeeded with no warning. kubectl and Helm warn on standard error, and the guard's commands in their reports.
    #[track_caller]
    pub fn quiet(self) -> Self {
        assert_eq!(self.stderr, "");
        let is_warning =
            |line: &str| line.trim_start_matches("::").starts_with("warning") || line.contains(r#": "warning""#);
        assert!(!self.stdout.lines().any(is_warning), "a warning in:\n{}", self.stdout);
        self.ok()
    }

    /// Succeeded with warnings of `change-notice`, and with no others.
    #[track_caller]
    pub fn noticed(self) -> Self {
        let is_notice = |line: &str| line.contains("[capi-guard/change-notice]");
        assert!(!self.stderr.is_empty() && self.stderr.lines().all(is_notice), "{}", self.text());
        self.ok()
    }

    /// The commands that a refusal gives on lines of their own, except for the one that sets an override.
    pub fn suggested_commands(&self) -> Vec<&str> {
        let snippets = self.stderr.lines().filter_map(|line| line.strip_prefix("    "));
        snippets.filter(|snippet| !snippet.contains("capi-guard.dev/override")).collect()
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no {text:?} in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn hides(self, text: &str) -> Self {
        assert!(!self.text().contains(text), "{text:?} in:\n{}", self.text());
        self
    }

    /// Failed, with a line that has this rule and this field or object.
    #[track_caller]
    pub fn refused(self, rule: &str, subject: &str) -> Self {
        let tag = format!("[capi-guard/{rule}]");
        let found = self
            .text()
            .lines()
            .any(|line| line.contains(&tag) && line.contains(subject) && !line.starts_with("Warning"));
        assert!(self.code == 1 && found, "no refusal by {rule} of {subject}:\n{}", self.text());
        self
    }
}

/// Polls until something holds. The bound only ends a run that hangs.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// Below the ephemeral range, so that no outgoing connection takes the port before its server does.
pub fn free_port() -> u16 {
    static HANDED_OUT: AtomicU32 = AtomicU32::new(0);
    let next =
        || (20_000 + (std::process::id() % 40 * 300 + HANDED_OUT.fetch_add(1, Ordering::Relaxed)) % 12_000) as u16;
    std::iter::repeat_with(next).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
