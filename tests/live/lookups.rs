//! Lookups against real paging, and objects as kube-apiserver stores them.

use std::thread;

use serde_json::{Value, json};
use testbed::fixtures::{Edit, object};
use testbed::{Crds, PERSON};

use crate::{start, store};

/// More than the first two pages of a scan.
const DEPLOYMENTS: usize = 600;

fn template(name: &str) -> Value {
    object("template").with(&format!("metadata: {{name: {name}, labels: null, ownerReferences: null}}"))
}

fn deployment(name: &str, template: &str) -> Value {
    let reference =
        json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "AWSMachineTemplate", "name": template});
    let spec = json!({"clusterName": "shop", "template": {"spec": {"infrastructureRef": reference}}});
    let metadata = json!({"name": name, "namespace": "team"});
    json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDeployment", "metadata": metadata, "spec": spec})
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_prune_of_many_templates_finds_the_users_on_the_last_page() {
    let cluster = start(Crds::Own);
    let names: Vec<_> = (0..DEPLOYMENTS).map(|index| format!("t{index:03}")).collect();
    let (used, unused) = (&names[DEPLOYMENTS - 20..], (0..20).map(|index| format!("old{index}")).collect::<Vec<_>>());
    let templates = used.iter().chain(&unused).map(|name| template(name));
    let deployments = names.iter().map(|name| deployment(name, name));
    store(&cluster, "fleet", &templates.chain(deployments).chain([object("cluster")]).collect::<Vec<_>>());
    let (_guard, api) = (cluster.guard(""), &cluster.api(PERSON));
    thread::scope(|scope| {
        for name in used.iter().chain(&unused) {
            scope.spawn(move || {
                let templates = "/apis/infrastructure.cluster.x-k8s.io/v1beta2/namespaces/fleet/awsmachinetemplates";
                let reply = api.call("DELETE", &format!("{templates}/{name}"), &json!({}));
                let is_refused = reply.code == 403 && reply.text.contains("[capi-guard/in-use]");
                let names_its_user = reply.text.contains(&format!("MachineDeployment fleet/{name},"));
                assert!(
                    if used.contains(name) { is_refused && names_its_user } else { reply.code == 200 },
                    "{reply:?}"
                );
            });
        }
    });
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn a_deeply_nested_object_blocks_no_neighbour_and_can_be_mended_and_deleted() {
    let cluster = start(Crds::Own);
    store(&cluster, "deep", &[object("cluster"), template("used"), template("unused"), deployment("web", "used")]);
    let deep = format!(r#"{{"spec":{{"extra":{}1{}}}}}"#, r#"{"a":["#.repeat(200), "]}".repeat(200));
    for object in ["machinedeployments web", "clusters.cluster.x-k8s.io shop"] {
        cluster.sh(&format!("kubectl patch -n deep {object} --type merge -p '{deep}'")).says("patched");
    }
    let _guard = cluster.guard("");
    let kubectl = |arguments: &str| cluster.sh(&format!("kubectl -n deep {arguments}"));
    kubectl("delete awsmachinetemplates used").refused("in-use", "MachineDeployment deep/web");
    kubectl("delete awsmachinetemplates unused").quiet();
    kubectl(r#"patch clusters.cluster.x-k8s.io shop --type merge -p '{"spec":{"extra":null}}'"#)
        .noticed()
        .says("unknown effect");
    kubectl("delete machinedeployments web").quiet();
}
