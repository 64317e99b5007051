//! etcd, kube-apiserver and, if wanted, kube-controller-manager.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::Process;
use crate::{Ca, Client, Guard, GuardSetup, Output, eventually, free_port, repo, shared};

pub const PERSON: &str = "dev";
pub const CAPI: &str = "system:serviceaccount:capi-system:capi-manager";
pub const KCP: &str = "system:serviceaccount:capi-kubeadm-control-plane-system:capi-kubeadm-control-plane-manager";
pub const CAPA: &str = "system:serviceaccount:capa-system:capa-controller-manager";
const USERS: [&str; 4] = [PERSON, CAPI, KCP, CAPA];

#[derive(Clone, Copy)]
pub enum Crds {
    /// `examples/crds.yaml`.
    Own,
    /// The same, stored as v1beta1.
    OwnV1beta1,
    /// These folders of upstream's.
    Upstream([&'static str; 2]),
}

pub struct Cluster {
    /// The last one started is the first to be dropped.
    processes: Vec<Process>,
    binary: PathBuf,
    url: String,
    ca: String,
    /// Differs between runs, so that nobody else on the machine can guess a token.
    secret: String,
    folder: TempDir,
}

impl Cluster {
    /// `binary` is the guard, which also goes on the PATH of [`sh`](Self::sh).
    pub fn start(binary: &Path, crds: Crds) -> Self {
        let (ca, folder, [port, etcd, peer]) = (Ca::default(), TempDir::new().unwrap(), [(); 3].map(|()| free_port()));
        let pair = ca.issue(2100);
        let secret = ca.issue(2100).key.lines().nth(2).unwrap().replace(['+', '/', '='], "");
        let url = format!("https://127.0.0.1:{port}");
        let mut cluster = Self { processes: Vec::new(), binary: binary.to_owned(), url, ca: ca.pem(), secret, folder };
        let tokens: String =
            USERS.iter().map(|user| format!("{},{user},{user},system:masters\n", cluster.token(user))).collect();
        for (name, content) in
            [("ca.crt", &cluster.ca), ("tls.crt", &pair.cert), ("tls.key", &pair.key), ("tokens.csv", &tokens)]
        {
            cluster.write(name, content);
        }
        cluster.kubeconfig("kubeconfig", &cluster.token(PERSON));

        cluster.launch(&format!(
            "etcd --data-dir=etcd --unsafe-no-fsync --listen-peer-urls=http://127.0.0.1:{peer} \
             --listen-client-urls=http://127.0.0.1:{etcd} --advertise-client-urls=http://127.0.0.1:{etcd}"
        ));
        let api = cluster.api(PERSON);
        let server = cluster.launch(&format!(
            "kube-apiserver --etcd-servers=http://127.0.0.1:{etcd} --secure-port={port} --bind-address=127.0.0.1 \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=127.1.0.0/24 \
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
             --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key --service-account-issuer=https://127.0.0.1"
        ));
        server.wait_until("kube-apiserver is ready", || {
            api.get("/readyz").code == 200 && api.get("/api/v1/namespaces/default").code == 200
        });
        cluster.install(crds);
        cluster
    }

    fn launch(&mut self, line: &str) -> &mut Process {
        let (program, flags) = line.split_once(' ').unwrap();
        let mut command = Command::new(program);
        command.args(flags.split_whitespace()).current_dir(&self.folder);
        self.processes.insert(0, Process::start(&mut command, &self.path(&format!("{program}.log"))));
        &mut self.processes[0]
    }

    fn install(&self, crds: Crds) {
        let own = crate::read("examples/crds.yaml");
        let as_v1beta1 = || own.replace("storage: false", "storage: yes").replace("storage: true", "storage: false");
        match crds {
            Crds::Own => self.sh_with("kubectl create -f -", &own),
            Crds::OwnV1beta1 => self.sh_with("kubectl create -f -", &as_v1beta1()),
            Crds::Upstream([capi, capa]) => {
                self.sh(&format!("kubectl create -f '{0}/{capi}' -f '{0}/{capa}'", shared("crds").display()))
            }
        }
        .ok();
        self.sh("kubectl wait --for=condition=Established crd --all").ok();
    }

    /// Starts the garbage collector and the namespace controller.
    pub fn with_controller_manager(mut self) -> Self {
        self.launch(
            "kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 \
             --use-service-account-credentials --controllers=garbagecollector,namespace",
        );
        self
    }

    /// Sends kube-apiserver a signal. Only for a cluster without the controller manager.
    pub fn signal_api_server(&self, name: &str) {
        self.processes[0].signal(name);
    }

    pub fn port(&self) -> u16 {
        self.url.rsplit_once(':').unwrap().1.parse().unwrap()
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn write(&self, file: &str, content: &str) -> PathBuf {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn token(&self, user: &str) -> String {
        format!("{}-{}", self.secret, user.replace(':', "-"))
    }

    fn kubeconfig(&self, file: &str, token: &str) -> PathBuf {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": {"server": self.url, "certificate-authority": self.path("ca.crt")}}],
            "users": [{"name": "testbed", "user": {"token": token}}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "testbed"}}],
            "current-context": "testbed",
        });
        self.write(file, &config.to_string())
    }

    /// A kubeconfig for a service account that exists.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let token = self.sh(&format!("kubectl create token {account} -n {namespace} --duration 24h")).ok().stdout;
        self.kubeconfig(&format!("kubeconfig.{account}"), token.trim())
    }

    pub fn api(&self, user: &str) -> Client {
        Client::new(self.url.clone(), &self.ca, None, &self.token(user))
    }

    /// Runs a script as a person would, in the cluster's own folder and with its own home.
    pub fn sh(&self, script: &str) -> Output {
        self.sh_with(script, "")
    }

    pub fn sh_with(&self, script: &str, input: &str) -> Output {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path =
            env::join_paths([self.binary.parent().unwrap().to_owned()].into_iter().chain(env::split_paths(&inherited)));
        let mut shell = Command::new("bash");
        shell.args(["-euo", "pipefail", "-c", script]).current_dir(&self.folder).env_clear().env("PATH", path.unwrap());
        shell.env("HOME", self.folder.path()).env("KUBECONFIG", self.path("kubeconfig")).env("REPO", repo(""));
        Output::of(&mut shell, input)
    }

    pub fn apply(&self, manifests: &str) -> Output {
        self.sh_with("kubectl apply -f -", manifests)
    }

    /// `kubectl get ARGUMENTS`, as JSON.
    pub fn get(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.sh(&format!("kubectl get {arguments} -o json")).ok().stdout).unwrap()
    }

    /// How to run the guard with no more rights than `manifests/` gives it.
    pub fn guard_setup(&self, policy: &str) -> GuardSetup {
        self.sh(r#"kubectl apply -f "$REPO/manifests/namespace.yaml" -f "$REPO/manifests/rbac.yaml""#).ok();
        GuardSetup {
            policy: policy.to_owned(),
            kubeconfig: Some(self.kubeconfig_of("capi-guard", "capi-guard")),
            ..GuardSetup::default()
        }
    }

    /// Starts the guard and registers it.
    pub fn guard(&self, policy: &str) -> Guard {
        let guard = Guard::start(&self.binary, self.guard_setup(policy));
        self.register(&guard.registration(&[&self.cluster_keys_flag()]));
        guard
    }

    /// Points the guard's Service at loopback, and returns the registration that goes through it to `port`.
    /// kube-apiserver then speaks HTTP/1.1, as it does in a real cluster.
    pub fn through_service(&self, guard: &Guard, port: u16) -> String {
        self.sh("kubectl delete service capi-guard -n capi-guard --ignore-not-found
             kubectl create service externalname capi-guard -n capi-guard --external-name localhost")
            .ok();
        guard
            .webhook_config(&["--service=capi-guard/capi-guard", &self.cluster_keys_flag()])
            .replace("port: 443", &format!("port: {port}"))
    }

    fn cluster_version(&self) -> String {
        let group = self.api(PERSON).get("/apis/cluster.x-k8s.io").json();
        group["preferredVersion"]["version"].as_str().unwrap().to_owned()
    }

    fn cluster_keys_flag(&self) -> String {
        format!("--cluster-keys={}", self.cluster_version())
    }

    /// Replaces both webhook configurations, and waits until kube-apiserver goes by the new ones.
    pub fn register(&self, configurations: &str) {
        self.unregister();
        self.apply(configurations).ok();
        let mutates = configurations.contains("MutatingWebhookConfiguration");
        eventually("the guard is registered", || self.hooks_in_force() == (true, mutates));
    }

    pub fn unregister(&self) {
        self.sh(&crate::manual::blocks("docs/install.md", "In an emergency", "sh").concat()).ok();
        eventually("the guard is unregistered", || self.hooks_in_force() == (false, false));
    }

    /// Whether the validating and the mutating hook get to see a write, by kube-apiserver's own count.
    fn hooks_in_force(&self) -> (bool, bool) {
        let api = self.api(PERSON);
        let calls = || {
            let metrics = api.get("/metrics").text;
            let series = metrics.lines().filter(|line| {
                line.starts_with("apiserver_admission_webhook_request_total{") && line.contains("capi-guard")
            });
            let of = |step: &str| series.clone().filter(|line| line.contains(step)).collect::<String>();
            (of(r#"type="validating""#), of(r#"type="admit""#))
        };
        let before = calls();
        let version = format!("cluster.x-k8s.io/{}", self.cluster_version());
        let spec = json!({"controlPlaneEndpoint": {"host": "probe.invalid", "port": 1}});
        let probe = json!({"apiVersion": version, "kind": "Cluster", "metadata": {"name": "probe"}, "spec": spec});
        api.call("POST", &format!("/apis/{version}/namespaces/default/clusters?dryRun=All"), &probe);
        let after = calls();
        (before.0 != after.0, before.1 != after.1)
    }
}
