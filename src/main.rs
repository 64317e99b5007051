use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    capi_guard::cli::Cli::parse().run()
}
