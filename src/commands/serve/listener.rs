//! Accepts connections within the limits, and lets them finish at shutdown.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use axum::Router;
use futures_util::FutureExt;
use hyper::server::conn::{http1, http2};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::connections::{Connections, OpenConnection};
use super::limits::{FINISH_TIME, HANDSHAKE_TIME, HEAD_BYTES, STREAMS_PER_CONNECTION};
use super::metrics::Metrics;

#[derive(Clone)]
pub struct Endpoint {
    pub routes: Router,
    pub tls: Option<Arc<ArcSwap<ServerConfig>>>,
    pub metrics: Arc<Metrics>,
}

impl Endpoint {
    /// Serves until `stop` ends, and then until the open requests are answered.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (open, connections) = (GracefulShutdown::new(), Arc::<Connections>::default());
        let accept = async {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        if connections.make_room() {
                            self.metrics.rejected("too-many-connections");
                        }
                        tokio::spawn(self.clone().keep(stream, connections.register(), open.watcher()));
                    }
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        tokio::select! {
            () = accept => {}
            () = stop => {}
        }
        drop(listener);
        if timeout(FINISH_TIME, open.shutdown()).await.is_err() {
            tracing::warn!("closing connections that did not finish");
        }
    }

    async fn keep(self, stream: TcpStream, connection: OpenConnection, watcher: Watcher) {
        tokio::select! {
            biased;
            () = self.connect(stream, &connection, watcher) => {}
            () = connection.evicted() => {}
        }
    }

    async fn connect(self, stream: TcpStream, connection: &OpenConnection, watcher: Watcher) {
        // A failure here only costs speed.
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.serve_http(stream, false, connection, watcher).await };
        // A burst opens a connection for each review. Boxes keep the large, short-lived parts out of each one's task.
        match timeout(HANDSHAKE_TIME, Box::pin(TlsAcceptor::from(tls.load_full()).accept(stream))).await {
            Ok(Ok(stream)) => {
                let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
                self.serve_http(Box::new(stream), is_http2, connection, watcher).await;
            }
            Ok(Err(error)) => {
                self.metrics.rejected("handshake");
                tracing::warn!(%error, "a TLS handshake failed");
            }
            Err(_) => self.metrics.rejected("handshake"),
        }
    }

    async fn serve_http(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        is_http2: bool,
        connection: &OpenConnection,
        watcher: Watcher,
    ) {
        let routes = TowerToHyperService::new(self.routes);
        let service = service_fn(|request| {
            let open = connection.begin_request();
            routes.call(request).inspect(|_| drop(open))
        });
        let served = async {
            let stream = TokioIo::new(stream);
            if is_http2 {
                let mut builder = http2::Builder::new(TokioExecutor::new());
                builder.max_concurrent_streams(STREAMS_PER_CONNECTION).max_header_list_size(HEAD_BYTES as u32);
                Box::pin(watcher.watch(builder.serve_connection(stream, service))).await
            } else {
                // The buffer's limit alone lets a longer head through if one read brings its end.
                let mut builder = http1::Builder::new();
                builder.max_buf_size(HEAD_BYTES).max_header_size(HEAD_BYTES);
                watcher.watch(builder.serve_connection(stream, service)).await
            }
        };
        tokio::select! {
            biased;
            _ = served => {}
            () = connection.idle() => {}
        }
    }
}
