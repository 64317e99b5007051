//! The command line.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use axum::http::Uri;
use clap::builder::PossibleValuesParser;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::admission::registration::{Address, Registration};
use crate::admission::rules::cluster_keys;
use crate::commands::terminal::Exit;
use crate::commands::{check, check_policy, doctor, explain, serve};
use crate::model::kinds;
use crate::model::policy::Policy;
use crate::util::text;

/// Guards the lifecycle of Cluster API clusters on AWS
#[derive(Debug, Parser)]
#[command(name = "capi-guard", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run the admission webhook
    Serve(serve::Options),
    /// Print the webhook configurations that register the guard with the API server
    WebhookConfig(WebhookConfig),
    /// Print a Secret with a new CA and key pair, to try the guard without cert-manager
    TlsSecret {
        /// The guard's Service
        #[arg(long, value_name = "NAMESPACE/NAME", value_parser = service_name, default_value = "capi-guard/capi-guard")]
        service: (String, String),
    },
    /// Check a set of manifests before anything is applied, and show what the change will do
    #[command(after_help = "Exits with 0 if nothing is refused, 1 if something is, and 2 if it could not check.")]
    Check(check::Options),
    /// Print the objects that ClusterClasses produce for their Clusters, as YAML
    #[command(after_help = "Exits with 0 if all is rendered, and otherwise prints nothing and exits with 2.")]
    Render(check::render::Options),
    /// Load a policy as the guard would, and report the parts that have no effect
    #[command(after_help = "Exits with 0 if it loads, 1 if a part has no effect, and 2 if it does not load.")]
    CheckPolicy(check_policy::Options),
    /// Examine a management cluster for stuck or broken clusters, without changing anything
    #[command(after_help = "Exits with 0 if nothing is broken, 1 if something is, and 2 if it could not check.")]
    Doctor(doctor::Options),
    /// List the rules and doctor's checks, or describe one of them
    Explain {
        /// The id of a rule or a check
        rule: Option<String>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
struct WebhookConfig {
    /// The URL at which the API server reaches the guard, as https://HOST:PORT
    #[arg(long, value_name = "URL", group = "target", value_parser = url)]
    url: Option<Address>,
    /// The guard's Service, on port 443
    #[arg(long, value_name = "NAMESPACE/NAME", group = "target", value_parser = service)]
    service: Option<Address>,
    /// The CA that signed the guard's certificate [default with --service: cert-manager injects it]
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The policy file that the guard runs with [default: the built-in policy]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Leave out the mutating hook, so that the guard never changes an object
    #[arg(long)]
    validating_only: bool,
    /// Also print the ValidatingAdmissionPolicy of cluster-keys. With Cluster API older than 1.11, use --cluster-keys=v1beta1
    #[arg(long, value_name = "VERSION", num_args = 0..=1, require_equals = true, default_missing_value = "v1beta2")]
    #[arg(value_parser = PossibleValuesParser::new(kinds::CLUSTER.versions))]
    cluster_keys: Option<String>,
}

fn url(text: &str) -> Result<Address> {
    let uri: Uri = text.parse()?;
    ensure!(uri.scheme_str() == Some("https") && !text.contains(['?', '#', '@']), "expected https://HOST:PORT");
    Ok(Address::Url(text.to_owned()))
}

fn service(text: &str) -> Result<Address> {
    service_name(text).map(|(namespace, name)| Address::Service { namespace, name })
}

fn service_name(text: &str) -> Result<(String, String)> {
    let parts = text.split_once('/').filter(|(namespace, name)| text::is_name(namespace) && text::is_name(name));
    let (namespace, name) = parts.context("expected NAMESPACE/NAME")?;
    Ok((namespace.to_owned(), name.to_owned()))
}

const BRACKET: &str = "\\u{5b}";

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let exit = Cli::parse().command.run().unwrap_or_else(|error| {
        let cause = text::printable(&format!("{error:#}"));
        let _ = writeln!(io::stderr(), "error: {}", text::without_ci_commands(&cause, BRACKET));
        Exit::CouldNotCheck
    });
    ExitCode::from(exit as u8)
}

impl Command {
    fn run(self) -> Result<Exit> {
        let runtime = tokio::runtime::Runtime::new;
        let is_report = matches!(self, Self::Check(_) | Self::CheckPolicy(_) | Self::Doctor(_));
        let (output, exit) = match self {
            Self::Serve(options) => {
                (serve::runtime()?.block_on(serve::run(options)).map(|()| String::new())?, Exit::Fine)
            }
            Self::Check(options) => runtime()?.block_on(check::run(options))?,
            Self::Render(options) => (runtime()?.block_on(check::render::run(options))?, Exit::Fine),
            Self::CheckPolicy(options) => runtime()?.block_on(check_policy::run(options))?,
            Self::Doctor(options) => runtime()?.block_on(doctor::run(options))?,
            Self::WebhookConfig(options) => (options.render()?, Exit::Fine),
            Self::TlsSecret { service: (namespace, name) } => {
                (serde_saphyr::to_string(&serve::dev_certs::secret(&namespace, &name)?)?, Exit::Fine)
            }
            Self::Explain { rule: None } => (explain::overview(), Exit::Fine),
            Self::Explain { rule: Some(id) } => (explain::page(&id)?, Exit::Fine),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "capi-guard", &mut script);
                (String::from_utf8(script)?, Exit::Fine)
            }
        };
        let output = if is_report { text::without_ci_commands(&output, BRACKET) } else { output };
        match anstream::stdout().write_all(output.as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(exit),
        }
    }
}

impl WebhookConfig {
    fn render(self) -> Result<String> {
        let policy = Policy::load(self.policy.as_deref())?;
        let registration = Registration {
            target: self.url.or(self.service).context("give --url or --service")?,
            ca_pem: self.ca_file.as_deref().map(serve::certificates_as_pem).transpose()?,
            validating_only: self.validating_only,
        };
        let mut objects = registration.configurations(&policy);
        objects.extend(self.cluster_keys.iter().flat_map(|version| cluster_keys::objects(&policy, version)));
        Ok(serde_saphyr::to_string_multiple(&objects)?)
    }
}
