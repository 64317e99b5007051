//! A control plane with CRDs, and a person's shell that points at it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::control_plane::ControlPlane;
use crate::pool::Pooled;
use crate::process::Process;
use crate::{Client, Guard, GuardSetup, Output, PERSON, Reply, eventually, repo, shared};

#[derive(Clone, Copy, PartialEq)]
pub enum Crds {
    /// `examples/crds.yaml`.
    Own,
    /// The same, stored as v1beta1.
    OwnV1beta1,
    /// These folders of upstream's.
    Upstream([&'static str; 2]),
}

pub struct Cluster {
    controller_manager: Option<Process>,
    plane: Arc<ControlPlane>,
    /// Set if the control plane goes on to another test.
    pooled: Option<Pooled>,
    binary: PathBuf,
    folder: TempDir,
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.controller_manager = None;
        if let Some(pooled) = self.pooled.take().filter(|_| !thread::panicking()) {
            pooled.give_back();
        }
    }
}

impl Cluster {
    /// `binary` is the guard, which also goes on the PATH of [`sh`](Self::sh).
    pub fn start(binary: &Path, crds: Crds) -> Self {
        Self::on(Arc::new(ControlPlane::start("100")), binary).with(crds)
    }

    /// Like [`start`](Self::start), but takes over the control plane of an earlier test if there is one.
    pub fn reuse(binary: &Path, crds: Crds) -> Self {
        let pooled = Pooled::take(crds);
        let mut cluster = match &pooled {
            Some(pooled) => Self::on(pooled.plane.clone(), binary),
            // This trades memory for a quarter of kube-apiserver's time, which a benchmark must not.
            None => Self::on(Arc::new(ControlPlane::start("400")), binary).with(crds),
        };
        if pooled.is_some() {
            eventually("the earlier hooks are gone", || cluster.probe().code == 201);
        }
        cluster.pooled = pooled.or_else(|| Some(Pooled::new(cluster.plane.clone(), crds)));
        cluster
    }

    fn on(plane: Arc<ControlPlane>, binary: &Path) -> Self {
        let (binary, folder) = (binary.to_owned(), TempDir::new().unwrap());
        let cluster = Self { controller_manager: None, plane, pooled: None, binary, folder };
        cluster.write("ca.crt", &cluster.plane.ca);
        cluster.kubeconfig("kubeconfig", &cluster.plane.token(PERSON));
        cluster
    }

    fn with(self, crds: Crds) -> Self {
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
        self
    }

    /// Starts the garbage collector and the namespace controller.
    pub fn with_controller_manager(mut self) -> Self {
        self.controller_manager = Some(Process::launch(
            "kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 \
             --use-service-account-credentials --controllers=garbagecollector,namespace",
            self.folder.path(),
            "400",
        ));
        self
    }

    pub fn signal_api_server(&self, name: &str) {
        self.plane.api_server.signal(name);
    }

    pub fn port(&self) -> u16 {
        self.plane.port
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

    fn kubeconfig(&self, file: &str, token: &str) -> PathBuf {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": {"server": self.plane.url(), "certificate-authority": self.path("ca.crt")}}],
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
        self.plane.api(user)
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
        // kubectl and Helm spend a third of their short lives on collecting garbage.
        shell.env("GOGC", "off").env("GOMEMLIMIT", "512MiB");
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
        self.sh(r#"kubectl apply --validate=false -f "$REPO/manifests/namespace.yaml" -f "$REPO/manifests/rbac.yaml""#)
            .ok();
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
        guard.wait_until_synced();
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
        let registered = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/capi-guard";
        if self.api(PERSON).get(registered).code != 404 {
            self.unregister();
        }
        self.sh_with("kubectl apply --validate=false -f -", configurations).ok();
        let mutates = configurations.contains("MutatingWebhookConfiguration");
        eventually("the guard is registered", || self.hooks_in_force() == (true, mutates));
    }

    pub fn unregister(&self) {
        self.sh(&crate::manual::blocks("docs/install.md", "In an emergency", "sh").concat()).ok();
        eventually("the guard is unregistered", || self.hooks_in_force() == (false, false));
    }

    fn probe(&self) -> Reply {
        let version = format!("cluster.x-k8s.io/{}", self.cluster_version());
        let spec = json!({"controlPlaneEndpoint": {"host": "probe.invalid", "port": 1}});
        let probe = json!({"apiVersion": version, "kind": "Cluster", "metadata": {"name": "probe"}, "spec": spec});
        self.api(PERSON).call("POST", &format!("/apis/{version}/namespaces/default/clusters?dryRun=All"), &probe)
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
        self.probe();
        let after = calls();
        (before.0 != after.0, before.1 != after.1)
    }
}
