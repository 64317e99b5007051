//! `docs/gitops.md`: its Helm recipes with real Helm, and Argo CD's and Flux's requests replayed in their order.

use serde_json::{Value, json};
use testbed::fixtures::{Edit, yaml};
use testbed::manual::blocks;
use testbed::stand_in::{Running, StandIn};
use testbed::{Cluster, Crds, Guard, Output, eventually, read};

use crate::start;

const PAGE: &str = "docs/gitops.md";

fn guarded() -> (Cluster, Guard) {
    let cluster = start(Crds::Own).with_controller_manager();
    let guard = cluster.guard("");
    (cluster, guard)
}

fn provision(cluster: &Cluster) -> (StandIn, Running) {
    let watcher = StandIn::new(cluster, "default");
    watcher.provision();
    (watcher, StandIn::new(cluster, "default").run())
}

fn wait_until_left(cluster: &Cluster, kinds: &str, names: &[&str]) {
    let left = || cluster.sh(&format!("kubectl get {kinds} -o jsonpath='{{.items[*].metadata.name}}'")).ok().stdout;
    eventually(&format!("the {kinds} are {names:?}"), || left() == names.join(" "));
}

fn assert_torn_down_in_order(watcher: &StandIn, controllers: &Running) {
    eventually("every object is gone", || watcher.remaining() == Default::default());
    assert!(!controllers.saw_wrong_order());
}

/// The page's shell block under a heading that holds a text.
fn recipe(heading: &str, text: &str) -> String {
    blocks(PAGE, heading, "sh").into_iter().find(|block| block.contains(text)).unwrap()
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn helm_rotates_drops_and_deletes() {
    let (cluster, _guard) = guarded();
    let follow = |text| cluster.sh(&recipe("Helm", text));
    follow("helm install").quiet();
    let (watcher, controllers) = provision(&cluster);
    follow("instanceType").noticed();
    wait_until_left(&cluster, "awsmachinetemplates", &["demo-control-plane-t3.xlarge", "demo-workers-m5.xlarge"]);
    watcher.adopt_templates();
    follow("workers.enabled").ok().says("The Helm release that manages them");
    wait_until_left(&cluster, "machinedeployments,awsmachinetemplates", &["demo-control-plane-t3.xlarge"]);
    follow("helm uninstall").noticed();
    assert_torn_down_in_order(&watcher, &controllers);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn helm_recovers_from_each_refusal() {
    let (cluster, _guard) = guarded();
    let upgrade = |value| format!("helm upgrade demo examples/chart --reuse-values --set {value}");
    cluster.sh(&recipe("Helm", "helm install")).quiet();
    let (watcher, controllers) = provision(&cluster);
    let whole = watcher.remaining();
    let is_deployed = || {
        cluster.sh("helm status demo").ok().says("STATUS: deployed");
        assert_eq!(watcher.remaining(), whole);
    };

    cluster.sh("helm uninstall demo").exits(1);
    cluster.sh(&upgrade("workers.replicas=3")).exits(1).says("has no deployed releases");
    cluster.sh(&recipe("Recover a failed Helm release", "helm rollback")).quiet();
    is_deployed();

    for (value, rule, subject) in [
        ("region=eu-west-1", "immutable-field", "spec.region"),
        ("workers.enabled=false", "protected", "holds workers"),
    ] {
        cluster.sh(&upgrade(value)).refused(rule, subject);
        cluster.sh(&upgrade("workers.replicas=3")).quiet();
        is_deployed();
    }

    // A pool that Helm could not prune is pruned by the same upgrade, once the refusal has been followed.
    let refusal = cluster.sh(&upgrade("workers.enabled=false")).refused("protected", "holds workers");
    cluster
        .sh(refusal.suggested_commands().into_iter().rfind(|one| one.starts_with("kubectl patch")).unwrap())
        .noticed();
    cluster.sh(&upgrade("workers.enabled=false")).ok();
    wait_until_left(&cluster, "machinedeployments,awsmachinetemplates", &["demo-control-plane-t3.large"]);
    cluster.sh(&recipe("Helm", "helm uninstall")).noticed();
    assert_torn_down_in_order(&watcher, &controllers);
}

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    ArgoCd,
    Flux,
}

/// Sends the requests that a tool would for each commit of `examples/chart`.
struct Replay<'a> {
    cluster: &'a Cluster,
    tool: Tool,
    with_keep_marks: bool,
    applied: Vec<Value>,
}

const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
/// Flux's. Argo CD sends a wave's deletes at once, so this is one order that they can arrive in.
const PRUNE_ORDER: [&str; 5] =
    ["AWSMachineTemplate", "AWSCluster", "KubeadmControlPlane", "MachineDeployment", "Cluster"];

fn name_of(object: &Value) -> (&str, &str) {
    (object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap())
}

fn has_option(object: &Value, key: &str, option: &str) -> bool {
    object["metadata"]["annotations"][key].as_str().is_some_and(|options| options.contains(option))
}

impl<'a> Replay<'a> {
    fn new(cluster: &'a Cluster, tool: Tool, with_keep_marks: bool) -> Self {
        Self { cluster, tool, with_keep_marks, applied: Vec::new() }
    }

    fn as_delivered(&self, object: &Value) -> Value {
        let (kind, name) = name_of(object);
        let is_kept = has_option(object, "helm.sh/resource-policy", "keep");
        let object = object.with("metadata: {annotations: null}");
        if self.tool == Tool::ArgoCd {
            let group = object["apiVersion"].as_str().unwrap().split_once('/').unwrap().0;
            return object.annotated("argocd.argoproj.io/tracking-id", &format!("demo:{group}/{kind}:default/{name}"));
        }
        assert!(read(PAGE).contains(&format!("`{FLUX_PRUNE}: disabled`")));
        let named = object.labelled("kustomize.toolkit.fluxcd.io/name", "demo");
        let named = named.labelled("kustomize.toolkit.fluxcd.io/namespace", "flux-system");
        if is_kept && self.with_keep_marks { named.annotated(FLUX_PRUNE, "disabled") } else { named }
    }

    /// Argo CD passes over every object that has an owner reference.
    fn would_delete(&self, object: &Value) -> bool {
        let (kind, name) = name_of(object);
        match self.tool {
            Tool::ArgoCd => self.cluster.get(&format!("{kind} {name}"))["metadata"]["ownerReferences"].is_null(),
            Tool::Flux => !has_option(object, FLUX_PRUNE, "disabled"),
        }
    }

    fn apply(&self, objects: &[Value]) -> String {
        let flag = if self.tool == Tool::Flux { "--server-side --force-conflicts" } else { "" };
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        format!("tool apply {flag} -f - <<'END'\n{list}\nEND\n")
    }

    /// A refusal does not stop the other deletes.
    fn prune<'v>(objects: impl Iterator<Item = &'v Value>) -> String {
        let mut names: Vec<_> = objects.map(name_of).collect();
        names.sort_by_key(|(kind, _)| PRUNE_ORDER.iter().position(|listed| listed == kind));
        let names: String = names.iter().map(|(kind, name)| format!(" {kind}/{name}")).collect();
        if names.is_empty() { names } else { format!("tool delete --wait=false --ignore-not-found{names}\n") }
    }

    fn send(&self, script: &str) -> Output {
        let account = match self.tool {
            Tool::ArgoCd => "argocd:argocd-application-controller",
            Tool::Flux => "flux-system:kustomize-controller",
        };
        let flags = format!("--as system:serviceaccount:{account} --as-group system:masters");
        self.cluster.sh(&format!("tool() {{ kubectl {flags} \"$@\"; }}\n{script}"))
    }

    fn commit(&mut self, values: &str) -> Output {
        let rendered = self.cluster.sh(&format!("helm template demo examples/chart --set {values}")).ok().stdout;
        let wanted: Vec<_> = rendered.split("---\n").skip(1).map(|text| self.as_delivered(&yaml(text))).collect();
        let dropped = self.applied.iter().filter(|old| wanted.iter().all(|new| name_of(new) != name_of(old)));
        let mut steps = [Self::prune(dropped.filter(|old| self.would_delete(old))), self.apply(&wanted)];
        if self.tool == Tool::Flux {
            steps.reverse();
        }
        let output = self.send(&steps.concat());
        if output.code == 0 {
            self.applied = wanted;
        }
        output
    }

    /// Deletes the application, or the Kustomization.
    fn remove(&self) -> Output {
        self.send(&Self::prune(self.applied.iter().filter(|old| self.would_delete(old))))
    }
}

const ROTATED: &str = "workers.instanceType=m5.xlarge,controlPlane.instanceType=t3.xlarge";

fn follow_the_recipes(tool: Tool) {
    let (cluster, _guard) = guarded();
    let mut replay = Replay::new(&cluster, tool, true);
    replay.commit("protected=true").quiet();
    let (watcher, controllers) = provision(&cluster);

    replay.commit(&format!("protected=true,{ROTATED}")).noticed();
    cluster.sh("kubectl delete awsmachinetemplate demo-control-plane-t3.large").quiet();
    if tool == Tool::ArgoCd {
        cluster.sh("kubectl delete awsmachinetemplate demo-workers-m5.large").quiet();
    }
    wait_until_left(&cluster, "awsmachinetemplates", &["demo-control-plane-t3.xlarge", "demo-workers-m5.xlarge"]);
    watcher.adopt_templates();

    let whole = watcher.remaining();
    replay.remove().refused("protected", "the label capi-guard.dev/protected");
    assert_eq!(watcher.remaining(), whole);

    replay.commit(&format!("protected=true,{ROTATED},workers.replicas=0")).noticed();
    replay.commit(&format!("protected=true,{ROTATED},workers.enabled=false")).ok();
    if tool == Tool::ArgoCd {
        assert_eq!(watcher.remaining(), whole);
        cluster.sh(&recipe("Argo CD", "kubectl delete")).quiet();
    }
    wait_until_left(&cluster, "machinedeployments,awsmachinetemplates", &["demo-control-plane-t3.xlarge"]);

    replay.commit(&format!("protected=false,{ROTATED},workers.enabled=false")).noticed();
    replay.remove().quiet();
    assert_torn_down_in_order(&watcher, &controllers);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn argo_cd_rotates_drops_and_deletes() {
    follow_the_recipes(Tool::ArgoCd);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn flux_rotates_drops_and_deletes() {
    follow_the_recipes(Tool::Flux);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn without_keep_marks_flux_is_told_the_mark_and_finishes_by_retrying() {
    let (cluster, _guard) = guarded();
    let mut replay = Replay::new(&cluster, Tool::Flux, false);
    replay.commit("protected=false").quiet();
    let (watcher, controllers) = provision(&cluster);
    replay.commit(ROTATED).noticed();
    watcher.adopt_templates();
    replay.remove().refused("delete-order", "cannot be deleted").says("prune: disabled");
    eventually("a retry passes", || replay.remove().code == 0);
    assert_torn_down_in_order(&watcher, &controllers);
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_rotation_that_a_gate_refuses_keeps_its_old_template_and_can_be_repeated() {
    for tool in [None, Some(Tool::ArgoCd), Some(Tool::Flux)] {
        let cluster = start(Crds::Own);
        let frozen = cluster.guard(crate::gates::FROZEN);
        let mut replay = tool.map(|tool| Replay::new(&cluster, tool, true));
        let mut deliver = |values: &str| match &mut replay {
            Some(replay) => replay.commit(values),
            None => cluster.sh(&format!("helm upgrade --install demo examples/chart --set {values}")),
        };
        deliver("protected=false").quiet();
        StandIn::new(&cluster, "default").provision();
        // Until Cluster API has adopted a template, Argo CD prunes it before it applies the rotation.
        let (old, new) = ("demo-workers-m5.large", "demo-workers-m5.xlarge");
        let disown = format!(
            r#"kubectl patch awsmachinetemplate {old} --type merge -p '{{"metadata":{{"ownerReferences":null}}}}'"#
        );
        cluster.sh(&disown).ok();
        let used = || {
            cluster.get("machinedeployment demo-workers")["spec"]["template"]["spec"]["infrastructureRef"]["name"]
                .take()
        };

        deliver("workers.instanceType=m5.xlarge").refused("change-gate", "pool demo-workers");
        assert_eq!(used(), old);
        cluster.get(&format!("awsmachinetemplate {old}"));
        if tool.is_none() {
            cluster.sh("helm status demo").ok().says("STATUS: failed");
            cluster.get(&format!("awsmachinetemplate {new}"));
        }

        drop(frozen);
        let _open = cluster.guard("gates: [{name: prod, maxClusters: 1}]");
        deliver("workers.instanceType=m5.xlarge").ok();
        assert_eq!(used(), new);
        wait_until_left(&cluster, "awsmachinetemplates", &["demo-control-plane-t3.large", new]);
    }
}
