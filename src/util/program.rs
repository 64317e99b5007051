//! Runs another program for its output.

use std::io;
use std::process::{Command, Stdio};

use super::text::one_line;

/// The error of a program that fails is what it has written to standard error.
pub fn output(command: &mut Command) -> io::Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let cannot_run = |error: io::Error| io::Error::new(error.kind(), format!("cannot run {name}: {error}"));
    let output = command.stdin(Stdio::null()).output().map_err(cannot_run)?;
    if !output.status.success() {
        return Err(io::Error::other(format!("{name} failed: {}", one_line(&String::from_utf8_lossy(&output.stderr)))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
