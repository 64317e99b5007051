//! A running `capi-guard serve`, with its files laid out as a kubelet mounts them.

use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustls::{ClientConnection, StreamOwned};
use tempfile::TempDir;

use crate::process::Process;
use crate::{Ca, Client, Output, Pair, eventually, free_port};

#[derive(Clone, Default)]
pub struct GuardSetup {
    /// Empty for the built-in one.
    pub policy: String,
    pub kubeconfig: Option<PathBuf>,
    pub flags: Vec<String>,
    /// A cap on the heap and the stacks. Past it the guard aborts.
    pub memory_mib: Option<u32>,
    /// Standard error and output go to a pipe that nobody reads.
    pub has_stuck_log: bool,
    /// Admit only callers with a certificate from the guard's own CA.
    pub checks_callers: bool,
    /// The CA and key pair of another replica.
    pub certificate: Option<(String, Pair)>,
}

pub struct Guard {
    process: Process,
    command: Command,
    pub binary: PathBuf,
    pub port: u16,
    pub ops_port: u16,
    pub ca: Ca,
    ca_pem: String,
    pub ops: Client,
    folder: TempDir,
}

impl Guard {
    pub fn start(binary: &Path, setup: GuardSetup) -> Self {
        let (folder, ca, port, ops_port) = (TempDir::new().unwrap(), Ca::default(), free_port(), free_port());
        let (ca_pem, pair) = setup.certificate.unwrap_or_else(|| (ca.pem(), ca.issue(2100)));
        let policy = if setup.policy.is_empty() { "{}" } else { &setup.policy };
        let files = [("ca.crt", &*ca_pem), ("tls.crt", &pair.cert), ("tls.key", &pair.key), ("policy.yaml", policy)];
        swap(folder.path(), &files);
        for (name, _) in files {
            symlink(Path::new("..data").join(name), folder.path().join(name)).unwrap();
        }

        let cap = setup.memory_mib.map(|mib| format!("ulimit -d {} && ", mib << 10)).unwrap_or_default();
        let stuck = if setup.has_stuck_log { "rm -f pipe && mkfifo pipe && exec 2<>pipe >&2 && " } else { "" };
        let mut command = Command::new("sh");
        command.args(["-c", &format!(r#"{cap}{stuck}exec "$@""#), "sh"]).arg(binary).current_dir(&folder);
        command.args(["serve", "--tls-cert=tls.crt", "--tls-key=tls.key", "--policy=policy.yaml"]);
        command.args([format!("--listen=127.0.0.1:{port}"), format!("--ops-listen=127.0.0.1:{ops_port}")]);
        // Never the user's own cluster.
        command.arg("--kubeconfig").arg(setup.kubeconfig.unwrap_or_else(|| "no-kubeconfig".into()));
        command.args(setup.checks_callers.then_some("--client-ca=ca.crt")).args(setup.flags);

        let process = Process::start(&mut command, &folder.path().join("log"));
        let ops = Client::new(format!("http://127.0.0.1:{ops_port}"), &ca_pem, None, "");
        let mut guard = Self { process, command, binary: binary.to_owned(), port, ops_port, ca, ca_pem, ops, folder };
        guard.wait_until_ready();
        guard
    }

    fn wait_until_ready(&mut self) {
        self.process.wait_until("the guard is ready", || self.ops.get("/readyz").code == 200);
    }

    /// Starts again on the same ports, after it has stopped.
    pub fn restart(&mut self) {
        self.process = Process::start(&mut self.command, &self.folder.path().join("log"));
        self.wait_until_ready();
    }

    pub fn signal(&self, name: &str) {
        self.process.signal(name);
    }

    pub fn wait_for_exit(&mut self) -> Option<i32> {
        self.process.child.wait().unwrap().code()
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// Replaces some of the mounted files at once, as a kubelet does.
    pub fn swap(&self, files: &[(&str, &str)]) {
        swap(self.folder.path(), files);
    }

    pub fn client(&self, identity: Option<&Pair>) -> Client {
        Client::new(format!("https://127.0.0.1:{}", self.port), &self.ca_pem, identity, "")
    }

    pub fn stream(&self) -> StreamOwned<ClientConnection, TcpStream> {
        crate::http::tls_stream(self.port, &self.ca_pem)
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    /// The log, once it holds this text. Lines are written a moment after the answer.
    #[track_caller]
    pub fn log_with(&self, text: &str) -> String {
        eventually(&format!("the log has {text}"), || self.log().contains(text));
        self.log()
    }

    /// The value of the series with exactly this name and labels, without `capi_guard_`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let prefix = format!("capi_guard_{series} ");
        self.ops.get("/metrics").ok().text.lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
    }

    /// Waits until the index has every kind that is installed.
    pub fn wait_until_synced(&self) {
        eventually("the index is synced", || {
            let metrics = self.ops.get("/metrics").ok().text;
            !metrics.lines().any(|line| line.starts_with("capi_guard_index_synced{") && line.ends_with(" 0"))
        });
    }

    /// A line of Linux's process status in MiB, such as `VmHWM` for the peak.
    pub fn memory_mib(&self, line: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.child.id())).unwrap();
        let kib =
            status.lines().find(|found| found.starts_with(line)).and_then(|found| found.split_whitespace().nth(1));
        kib.unwrap().parse::<f64>().unwrap() / 1024.0
    }

    /// What registers this guard by its URL.
    pub fn registration(&self, flags: &[&str]) -> String {
        self.webhook_config(&[&[&*format!("--url=https://127.0.0.1:{}", self.port)], flags].concat())
    }

    pub(crate) fn webhook_config(&self, flags: &[&str]) -> String {
        let mut command = Command::new(&self.binary);
        command.args(["webhook-config", "--ca-file=ca.crt", "--policy=policy.yaml"]).args(flags);
        Output::of(command.current_dir(&self.folder), "").ok().stdout
    }
}

fn swap(folder: &Path, files: &[(&str, &str)]) {
    let next = TempDir::new_in(folder).unwrap().keep();
    for entry in fs::read_dir(folder.join("..data")).into_iter().flatten().flatten() {
        fs::copy(entry.path(), next.join(entry.file_name())).unwrap();
    }
    for (name, content) in files {
        fs::write(next.join(name), content).unwrap();
    }
    symlink(&next, folder.join("..next")).unwrap();
    fs::rename(folder.join("..next"), folder.join("..data")).unwrap();
}
