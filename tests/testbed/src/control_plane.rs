//! etcd and kube-apiserver, with a set of CRDs.

use std::fs;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::process::Process;
use crate::{Ca, Client, free_port};

pub const PERSON: &str = "dev";
pub const CAPI: &str = "system:serviceaccount:capi-system:capi-manager";
pub const KCP: &str = "system:serviceaccount:capi-kubeadm-control-plane-system:capi-kubeadm-control-plane-manager";
pub const CAPA: &str = "system:serviceaccount:capa-system:capa-controller-manager";
const USERS: [&str; 4] = [PERSON, CAPI, KCP, CAPA];

pub struct ControlPlane {
    /// Ends the servers when this process ends, which drops no value that is kept in a static.
    reaper: Child,
    pub api_server: Process,
    _etcd: Process,
    pub etcd: Client,
    pub port: u16,
    pub ca: String,
    /// Differs between runs, so that nobody else on the machine can guess a token.
    secret: String,
    _folder: TempDir,
}

fn token(secret: &str, user: &str) -> String {
    format!("{secret}-{}", user.replace(':', "-"))
}

impl ControlPlane {
    /// `gogc` is how many percent a Go program's heap grows between two collections.
    pub fn start(gogc: &str) -> Self {
        let (ca, folder, [port, etcd, peer]) = (Ca::default(), TempDir::new().unwrap(), [(); 3].map(|()| free_port()));
        let pair = ca.issue(2100);
        let secret = ca.issue(2100).key.lines().nth(2).unwrap().replace(['+', '/', '='], "");
        let tokens = USERS.map(|user| format!("{},{user},{user},system:masters\n", token(&secret, user))).concat();
        for (name, content) in [("tls.crt", &pair.cert), ("tls.key", &pair.key), ("tokens.csv", &tokens)] {
            fs::write(folder.path().join(name), content).unwrap();
        }
        let store = Process::launch(
            &format!(
                "etcd --data-dir=etcd --unsafe-no-fsync --listen-peer-urls=http://127.0.0.1:{peer} \
                 --listen-client-urls=http://127.0.0.1:{etcd} --advertise-client-urls=http://127.0.0.1:{etcd}"
            ),
            folder.path(),
            gogc,
        );
        let mut api_server = Process::launch(
            &format!(
                "kube-apiserver --etcd-servers=http://127.0.0.1:{etcd} --secure-port={port} --bind-address=127.0.0.1 \
                 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=127.1.0.0/24 \
                 --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
                 --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key --service-account-issuer=https://127.0.0.1"
            ),
            folder.path(),
            gogc,
        );
        let mut reaper = Command::new("sh");
        reaper.args(["-c", r#"read -r _; kill -KILL "$1" "$2"; rm -rf "$3""#, "sh"]);
        reaper.args([&store, &api_server].map(|server| server.child.id().to_string())).arg(folder.path());
        let reaper = reaper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();

        let api = Client::new(format!("https://127.0.0.1:{port}"), &ca.pem(), None, &token(&secret, PERSON));
        api_server.wait_until("kube-apiserver is ready", || {
            api.get("/readyz").code == 200 && api.get("/api/v1/namespaces/default").code == 200
        });
        let etcd = Client::new(format!("http://127.0.0.1:{etcd}"), &ca.pem(), None, "");
        Self { reaper, api_server, _etcd: store, etcd, port, ca: ca.pem(), secret, _folder: folder }
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    pub fn token(&self, user: &str) -> String {
        token(&self.secret, user)
    }

    pub fn api(&self, user: &str) -> Client {
        Client::new(self.url(), &self.ca, None, &self.token(user))
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        let _ = self.reaper.kill();
        let _ = self.reaper.wait();
    }
}
