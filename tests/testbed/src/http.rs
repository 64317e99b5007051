//! A blocking HTTP client.

use std::io::{self, Read};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use crate::Pair;

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    base: String,
    token: String,
}

#[derive(Debug)]
pub struct Reply {
    /// 0 if there was no answer; `text` then has the cause.
    pub code: u16,
    pub text: String,
    pub warnings: Vec<String>,
}

fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::aws_lc_rs::default_provider().into()
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!((200..300).contains(&self.code), "{self:?}");
        self
    }
}

impl Client {
    pub fn new(base: String, ca: &str, identity: Option<&Pair>, token: &str) -> Self {
        let certificate = |pem: &str| Certificate::from_pem(pem.as_bytes()).unwrap();
        let identity = identity.map(|pair| {
            ClientCert::new_with_certs(&[certificate(&pair.cert)], PrivateKey::from_pem(pair.key.as_bytes()).unwrap())
        });
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider()).client_cert(identity);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.root_certs(RootCerts::new_with_certs(&[certificate(ca)])).build())
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(120)));
        Self { agent: config.build().into(), base, token: token.to_owned() }
    }

    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.base)).header(
            "Content-Type",
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" },
        );
        let request = match &*self.token {
            "" => request,
            token => request.header("Authorization", format!("Bearer {token}")),
        };
        let reply = self.agent.run(request.body(body).unwrap()).and_then(|mut response| {
            let warnings = response.headers().get_all("warning").iter();
            let warnings = warnings.map(|warning| String::from_utf8_lossy(warning.as_bytes()).into_owned()).collect();
            Ok(Reply {
                code: response.status().as_u16(),
                warnings,
                text: response.body_mut().with_config().limit(u64::MAX).read_to_string()?,
            })
        });
        reply.unwrap_or_else(|error| Reply { code: 0, text: error.to_string(), warnings: Vec::new() })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, b"")
    }

    pub fn call(&self, method: &str, path: &str, body: &Value) -> Reply {
        self.send(method, path, body.to_string().as_bytes())
    }
}

/// A TLS stream to a loopback port, for requests that no client would send.
pub fn tls_stream(port: u16, ca: &str) -> StreamOwned<ClientConnection, TcpStream> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(ca.as_bytes()).unwrap()).unwrap();
    let config = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let config = config.with_root_certificates(roots).with_no_client_auth();
    let socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    StreamOwned::new(ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap(), socket)
}

/// Reads a request's head, and not a byte more.
pub fn read_head(stream: &mut TcpStream) -> io::Result<String> {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.push(byte[0].into());
    }
    Ok(head)
}
