//! The webhook server: starts it, keeps its files fresh, and drains it.

mod body;
mod connections;
pub mod dev_certs;
mod health;
mod landing;
pub mod limits;
mod listener;
mod log;
mod log_queue;
mod metrics;
mod pending_review;
mod policy_watch;
mod reload;
mod response;
mod review;
mod routes;
mod summary;
mod tls;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;

pub use body::BodyReader;
pub use pending_review::PendingReview;
pub use review::Review;
pub use routes::App;
pub use tls::certificates_as_pem;

use crate::admission::rules::policy_change;
use crate::commands::{analysis, terminal};
use crate::io::api::{Api, ApiError};
use crate::io::claims::{Claims, LeaseStore};
use crate::io::lookup::Index;
use crate::model::policy::Policy;
use listener::Endpoint;
use policy_watch::PolicyWatch;
use reload::Watch;
use tls::TlsFiles;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The address for /validate and /mutate [default: 0.0.0.0:9443, or 127.0.0.1:9443 with no key pair]
    #[arg(long, value_name = "ADDRESS", env = "CAPI_GUARD_LISTEN")]
    listen: Option<SocketAddr>,
    /// The address for /healthz, /readyz and /metrics [default: 0.0.0.0:8080, or 127.0.0.1:8080 with no key pair]
    #[arg(long, value_name = "ADDRESS", env = "CAPI_GUARD_OPS_LISTEN")]
    ops_listen: Option<SocketAddr>,
    /// The serving certificate chain, as PEM [default: a development one, made under certs/]
    #[arg(long, value_name = "FILE", env = "CAPI_GUARD_TLS_CERT", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", env = "CAPI_GUARD_TLS_KEY", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Accept only callers that have a certificate from this CA
    #[arg(long, value_name = "FILE", env = "CAPI_GUARD_CLIENT_CA")]
    client_ca: Option<PathBuf>,
    /// The policy file [default: the built-in policy]
    #[arg(long, value_name = "FILE", env = "CAPI_GUARD_POLICY")]
    policy: Option<PathBuf>,
    /// Use the built-in policy for as long as the policy file does not exist, as with an optional volume
    #[arg(long, env = "CAPI_GUARD_OPTIONAL_POLICY", requires = "policy")]
    optional_policy: bool,
    /// The Node that the guard runs on, by which it knows a management cluster that manages itself
    #[arg(long, value_name = "NAME", env = "CAPI_GUARD_NODE")]
    node: Option<String>,
    /// The namespace that the guard is installed in. The guard watches the ConfigMap capi-guard there for changes of the policy
    #[arg(long, value_name = "NAME", env = "CAPI_GUARD_NAMESPACE", value_parser = terminal::namespace)]
    namespace: Option<String>,
    /// Keep a Lease in this namespace, through which replicas take turns at requests that could conflict [default: only
    /// this process's requests take turns]
    #[arg(long, value_name = "NAME", env = "CAPI_GUARD_LEASE_NAMESPACE", value_parser = terminal::namespace)]
    lease_namespace: Option<String>,
    /// The kubeconfig with which the guard reads other objects [default: as kubectl finds it, or the Pod's service account]
    #[arg(long, value_name = "FILE", env = "CAPI_GUARD_KUBECONFIG")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME", env = "CAPI_GUARD_CONTEXT")]
    context: Option<String>,
    /// How long to keep answering requests after SIGTERM
    #[arg(long, value_name = "TIME", env = "CAPI_GUARD_DRAIN_DELAY", default_value = "5s", value_parser = duration)]
    drain_delay: Duration,
    /// The lowest level that is logged: error, warn, info or off
    #[arg(long, value_name = "LEVEL", env = "CAPI_GUARD_LOG_LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

fn duration(text: &str) -> Result<Duration, String> {
    let parsed = if text == "0" { Some(jiff::SignedDuration::ZERO) } else { text.parse().ok() };
    parsed.and_then(|time| time.try_into().ok()).ok_or_else(|| "expected a time like 5s, 500ms or 1m".to_owned())
}

type Guard = Arc<App<Result<Arc<Index>, String>>>;

pub fn runtime() -> std::io::Result<Runtime> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(limits::THREADS);
    tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()
}

pub async fn run(options: Options) -> Result<()> {
    let _flush = log::init(options.log_level);
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // Runtimes often start with a soft limit of 1,024 files, which is below the limit on connections.
    if let Err(error) = rlimit::increase_nofile_limit(4 * limits::CONNECTIONS as u64) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let app = start_app(&options).await?;
    let tls = Some(start_tls(&options, &app)?);

    let host = IpAddr::from(if options.tls_cert.is_some() { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST });
    // The webhook's port is bound first, so that the guard is never ready before it can answer.
    let webhook = bind(options.listen.unwrap_or((host, 9443).into()))?;
    let ops = bind(options.ops_listen.unwrap_or((host, 8080).into()))?;
    tracing::info!(listen = %webhook.local_addr()?, ops_listen = %ops.local_addr()?, version = env!("CARGO_PKG_VERSION"), "serving");

    let endpoint = |routes, tls| Endpoint { routes, tls, metrics: app.metrics.clone() };
    tokio::spawn(endpoint(app.clone().ops_routes(), None).serve(ops, std::future::pending()));
    let stop = async {
        tokio::select! {
            _ = interrupt.recv() => return,
            _ = terminate.recv() => app.draining.store(true, Ordering::Relaxed),
        }
        tracing::info!(delay = ?options.drain_delay, "draining");
        let _ = tokio::time::timeout(options.drain_delay, interrupt.recv()).await;
    };
    endpoint(app.clone().webhook_routes(), tls).serve(webhook, stop).await;
    let _ = tokio::time::timeout(limits::RELEASE_TIME, app.claims.released()).await;
    tracing::info!("stopped");
    Ok(())
}

async fn start_app(options: &Options) -> Result<Guard> {
    let watch = Watch::new("policy", options.policy.iter().cloned().collect());
    let is_absent = |file: &&Path| options.optional_policy && matches!(file.try_exists(), Ok(false));
    let policy = Policy::load(options.policy.as_deref().filter(|file| !is_absent(file)))?;
    let source = Api::connect(options.kubeconfig.as_deref(), options.context.clone()).await.map(Index::start);
    let reader = source.clone().ok();
    let client = reader.as_ref().map(|reader| &reader.api().client);
    let pod_namespace = client.filter(|client| client.in_cluster).map(|client| client.namespace.clone());
    let own_namespace = options.namespace.clone().or(pod_namespace);
    tokio::spawn(warn_if_unreachable(source.clone()));
    tokio::spawn(warn_of_idle_parts(policy.clone(), reader.clone()));

    let source = source.map_err(|error| format!("the guard has no cluster to read from: {error}"));
    let lease =
        options.lease_namespace.clone().zip(reader.clone()).map(|(namespace, index)| LeaseStore { index, namespace });
    let own_node = options.node.clone();
    let placed = move |policy: Policy| policy.running_in(own_namespace.clone()).running_on(own_node.clone());
    let app = App::new(placed(policy), source, Claims::new(lease));
    let install = {
        let (app, reader, runtime) = (app.clone(), reader.clone(), tokio::runtime::Handle::current());
        move |policy: Policy| {
            runtime.spawn(warn_of_idle_parts(policy.clone(), reader.clone()));
            for weakening in policy_change::between(&app.policy.load(), &policy) {
                tracing::warn!(key = weakening.key, effect = weakening.effect, "the new policy is weaker");
            }
            app.policy.store(placed(policy).into());
        }
    };
    if let Some(reader) = reader.clone() {
        let (claims, metrics) = (app.claims.clone(), app.metrics.clone());
        metrics.index.get_or_init(|| reader.clone());
        tokio::spawn(async move { health::run(reader.api(), claims, metrics).await });
    }
    let is_working = watch.is_paused.clone();
    if let Some(path) = options.policy.clone() {
        let install = install.clone();
        watch.start(app.metrics.clone(), move || Ok(Policy::read(&path).map(&install)?));
    }
    if let Some((namespace, reader)) = options.namespace.clone().zip(reader) {
        let watch = PolicyWatch { namespace, is_working, metrics: app.metrics.clone() };
        tokio::spawn(async move { watch.run(reader.api(), install).await });
    }
    Ok(app)
}

async fn warn_of_idle_parts(policy: Policy, reader: Option<Arc<Index>>) {
    for cause in analysis::idle_parts(&policy, reader.as_ref().map(|reader| reader.api())).await {
        tracing::warn!(cause, "a part of the policy may do nothing");
    }
}

async fn warn_if_unreachable(source: Result<Arc<Index>, ApiError>) {
    if let Err(error) = async { source?.api().client.get::<serde::de::IgnoredAny>("/version").await }.await {
        tracing::warn!(cause = %error, "no cluster can be reached, so a request that needs a lookup gets \"could not check\"");
    }
}

fn start_tls(options: &Options, app: &Guard) -> Result<Arc<ArcSwap<rustls::ServerConfig>>> {
    let (cert, key) = match options.tls_cert.clone().zip(options.tls_key.clone()) {
        Some(pair) => pair,
        None => {
            let pair = dev_certs::ensure(Path::new(dev_certs::FOLDER))?;
            tracing::info!("using the development key pair under certs/; give webhook-config --ca-file certs/ca.crt");
            pair
        }
    };
    let files = TlsFiles { cert, key, client_ca: options.client_ca.clone() };
    let watch = Watch::new("tls", files.paths());
    let metrics = app.metrics.clone();
    // At the start there is no better pair to keep, so one that is not valid now is served all the same.
    let first = files.load()?;
    if let Err(error) = first.check_dates() {
        tracing::warn!(cause = %error, "the API server will not accept the certificate");
    }
    metrics.certificate_expiry.set(first.expiry);
    let config = Arc::new(ArcSwap::new(first.config));
    let current = config.clone();
    watch.start(app.metrics.clone(), move || {
        let tls = files.load()?;
        tls.check_dates()?;
        metrics.certificate_expiry.set(tls.expiry);
        current.store(tls.config);
        Ok(())
    });
    Ok(config)
}

fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        // The default backlog of 128 makes a burst of connections wait a second for a retry.
        socket.listen(limits::CONNECTIONS as u32)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}
