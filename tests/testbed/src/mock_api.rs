//! An API server on loopback that answers as a test says, for the answers that a real one seldom gives.

use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::fixtures::{Edit, collection_of};
use crate::http::read_head;

pub struct MockApi {
    kubeconfig: NamedTempFile,
}

/// A status code, further header lines, and the body.
pub type MockReply = (u16, &'static str, Value);

pub fn kubeconfig_for(server: &str, token: &str) -> NamedTempFile {
    let config = json!({
        "clusters": [{"name": "a", "cluster": {"server": server}}],
        "users": [{"name": "a", "user": if token.is_empty() { json!({}) } else { json!({"token": token}) }}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    });
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, config.to_string()).unwrap();
    file
}

impl MockApi {
    /// Every CRD exists. `answer` gets the path and query of each other request, one at a time.
    pub fn start(answer: impl FnMut(&str) -> MockReply + Send + 'static) -> Self {
        let answer = Mutex::new(answer);
        Self::side_by_side(move |path| Self::crd(path).unwrap_or_else(|| answer.lock().unwrap()(path)))
    }

    /// A snapshot of a cluster: it lists these objects, by their kind, namespace and name.
    pub fn holding(objects: Vec<Value>) -> Self {
        Self::start(move |target| {
            let (path, query) = target.split_once('?').unwrap_or((target, ""));
            let name = query.split('&').find_map(|pair| pair.strip_prefix("fieldSelector=metadata.name%3D"));
            let is_listed = |object: &&Value| {
                let in_all_namespaces = object.with("metadata: {namespace: null}");
                [collection_of(object), collection_of(&in_all_namespaces)]
                    .iter()
                    .any(|own| own.replace("/apis/v1/", "/api/v1/") == path)
                    && name.is_none_or(|name| object["metadata"]["name"] == name)
            };
            (200, "", json!({"items": objects.iter().filter(is_listed).collect::<Vec<_>>()}))
        })
    }

    /// The answer to a request for a CRD.
    pub fn crd(path: &str) -> Option<MockReply> {
        let crd = json!({"spec": {"versions": [{"name": "v1beta2", "served": true, "storage": true}]}});
        path.contains("/customresourcedefinitions/").then_some((200, "", crd))
    }

    /// `answer` gets every request except watches, which are forbidden, each on a thread of its own.
    pub fn side_by_side(answer: impl Fn(&str) -> MockReply + Send + Sync + 'static) -> Self {
        let answer = Arc::new(answer);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let kubeconfig = kubeconfig_for(&format!("http://{}", listener.local_addr().unwrap()), "");
        thread::spawn(move || {
            for mut caller in listener.incoming().flatten() {
                let answer = answer.clone();
                thread::spawn(move || {
                    let head = read_head(&mut caller)?;
                    let (code, headers, body) = match head.split(' ').nth(1).unwrap() {
                        path if path.contains("?watch=") => (403, "", json!({"message": "no watches"})),
                        path => answer(path),
                    };
                    caller
                        .write_all(format!("HTTP/1.1 {code} -\r\nConnection: close\r\n{headers}\r\n{body}").as_bytes())
                });
            }
        });
        Self { kubeconfig }
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig.path().into()
    }
}
