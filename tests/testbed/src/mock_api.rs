//! An API server on loopback that answers as a test says, for the answers that a real one seldom gives.

use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::thread;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::http::read_head;

pub struct MockApi {
    kubeconfig: NamedTempFile,
}

/// A status code, further header lines, and the body.
pub type MockReply = (u16, &'static str, Value);

impl MockApi {
    /// Every CRD exists. `answer` gets the path and query of each other request.
    pub fn start(mut answer: impl FnMut(&str) -> MockReply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let config = json!({
            "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "contexts": [{"name": "a", "context": {"cluster": "a"}}],
            "current-context": "a",
        });
        let kubeconfig = NamedTempFile::new().unwrap();
        std::fs::write(&kubeconfig, config.to_string()).unwrap();
        thread::spawn(move || {
            for mut caller in listener.incoming().flatten() {
                let Ok(head) = read_head(&mut caller) else { continue };
                let path = head.split(' ').nth(1).unwrap();
                let (code, headers, body) = if path.contains("/customresourcedefinitions/") {
                    (200, "", json!({"spec": {"versions": [{"name": "v1beta2", "served": true, "storage": true}]}}))
                } else {
                    answer(path)
                };
                let _ = write!(caller, "HTTP/1.1 {code} -\r\nConnection: close\r\n{headers}\r\n{body}");
            }
        });
        Self { kubeconfig }
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig.path().into()
    }
}
