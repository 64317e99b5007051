//! Every command that a refusal suggests is run, and the request is repeated.

use serde_json::Value;
use testbed::fixtures::{Edit, Fixture, object, placed};
use testbed::{Crds, Output};

use crate::{start, store};

const POLICY: &str = "
rules: {name-collision: off}
protect: {selector: {matchLabels: {env: prod}}}
annotations: [{key: example.com/gateway, before: delete, when: {labels: {network: []}}}]";

fn offered_override(refusal: &Output) -> Option<&str> {
    refusal.stderr.split_once("To override for an hour, run:\n    ")?.1.lines().next()
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn after_each_fixtures_refusal() {
    let cluster = start(Crds::Own);
    let _guard = cluster.guard(POLICY);
    let mut overridden = 0;
    for (index, fixture) in Fixture::all().iter().enumerate().filter(|(_, fixture)| !fixture.refused.is_empty()) {
        let namespace = format!("n{index}");
        store(&cluster, &namespace, &fixture.others().into_iter().chain(fixture.old()).collect::<Vec<_>>());
        let apply = |object: &Value| {
            cluster.sh_with(
                "kubectl apply --validate=false --openapi-patch=false -f -",
                &placed(object, &namespace).to_string(),
            )
        };
        let first = apply(&fixture.requested());
        match (offered_override(&first), fixture.old()) {
            (Some(command), _) => {
                cluster.sh(command).quiet();
                apply(&fixture.requested()).ok().says("override allowed");
                overridden += 1;
            }
            // What is left says to set the field back, or was repaired.
            (None, Some(old)) => drop(apply(&old).ok()),
            (None, None) => drop(first.refused(fixture.rule, &fixture.refused[0]).hides("    kubectl")),
        }
    }
    assert!(overridden >= 20, "only {overridden} refusals offered an override");
}

/// A refused request. `by_hand` is what its message asks for in words.
struct Refused {
    rule: &'static str,
    stored: Vec<Value>,
    request: &'static str,
    by_hand: &'static str,
}

fn refusals_by_other_objects() -> Vec<Refused> {
    let [cluster, aws, plane, deployment, template] =
        ["cluster", "aws-cluster", "control-plane", "deployment", "template"].map(object);
    let protected = cluster.labelled("capi-guard.dev/protected", "true");
    let autoscaled = deployment.annotated("cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size", "8");
    let pool = autoscaled
        .with("{kind: MachinePool, spec: {template: {spec: {infrastructureRef: {kind: AWSManagedMachinePool}}}}}");
    let held = cluster.with("metadata: {finalizers: [cluster.cluster.x-k8s.io]}");
    let refused = |rule, stored: &[&Value], request| Refused {
        rule,
        stored: stored.iter().copied().cloned().collect(),
        request,
        by_hand: "true",
    };
    let delete_cluster = "kubectl delete cluster shop";
    vec![
        refused("protected", &[&protected], delete_cluster),
        refused(
            "protected",
            &[&cluster.annotated("capi-guard.dev/protected", "yes").labelled("env", "prod")],
            delete_cluster,
        ),
        refused("protected", &[&protected, &deployment], "kubectl delete machinedeployment shop-workers"),
        refused("protected", &[&protected, &autoscaled], "kubectl delete machinedeployment shop-workers"),
        refused(
            "protected",
            &[&protected, &pool, &template.with("kind: AWSManagedMachinePool")],
            "kubectl delete awsmanagedmachinepool large",
        ),
        refused("delete-order", &[&cluster, &aws], "kubectl delete awscluster shop"),
        Refused {
            by_hand: r#"kubectl delete machinedeployment --all; kubectl patch cluster shop --type merge -p '{"metadata":{"finalizers":null}}'"#,
            ..refused(
                "delete-order",
                &[&held, &plane, &deployment],
                "kubectl delete cluster shop --ignore-not-found --wait=false; kubectl delete kubeadmcontrolplane --all",
            )
        },
        refused("in-use", &[&deployment, &template], "kubectl delete awsmachinetemplate large"),
        Refused {
            by_hand: "kubectl delete cluster shop; kubectl delete awscluster shop",
            ..refused(
                "in-use",
                &[
                    &cluster,
                    &aws.with("spec: {identityRef: {name: team}}"),
                    &object("identity").with("metadata: {name: team}"),
                ],
                "command kubectl delete awsclusterroleidentity $namespace",
            )
        },
        refused(
            "unsafe-delete",
            &[&cluster.with("spec: {paused: true}"), &aws.annotated("cluster.x-k8s.io/paused", "")],
            delete_cluster,
        ),
        refused(
            "unsafe-delete",
            &[&cluster],
            "kubectl delete cluster shop --cascade=orphan --wait=false --ignore-not-found",
        ),
        refused("required-annotation", &[&cluster.labelled("network", "shared")], delete_cluster),
        Refused {
            by_hand: delete_cluster,
            ..refused("holds-clusters", &[&cluster], "command kubectl delete namespace $namespace --wait=false")
        },
        Refused {
            by_hand: "kubectl delete awscluster shop",
            ..refused(
                "finalizer-removal",
                &[&held, &aws],
                r#"kubectl delete cluster shop --wait=false; kubectl patch cluster shop --type merge -p '{"metadata":{"finalizers":null}}'"#,
            )
        },
    ]
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn after_each_refusal_that_other_objects_cause() {
    let cluster = start(Crds::Own);
    let _guard = cluster.guard(POLICY);
    for (index, Refused { rule, stored, request, by_hand }) in refusals_by_other_objects().into_iter().enumerate() {
        for way in ["safe", "override"] {
            let namespace = format!("{way}-{index}");
            store(&cluster, &namespace, &stored);
            let there = |script: &str| {
                cluster.sh(&format!(
                    r#"namespace={namespace}; kubectl() {{ command kubectl -n $namespace "$@"; }}; {script}"#
                ))
            };
            let refusal = there(request).refused(rule, "");
            if way == "override" {
                let Some(command) = offered_override(&refusal) else { continue };
                cluster.sh(command).quiet();
                there(request).ok().says("override allowed");
                continue;
            }
            there(by_hand).ok();
            let commands = refusal.suggested_commands();
            assert!(!commands.is_empty(), "{}", refusal.stderr);
            for command in commands {
                let output = cluster.sh(&format!("KUBE_EDITOR='sed -i s/large/other/' {command}"));
                assert_eq!(output.code, 0, "{command}: {}", output.text());
            }
            there(request).quiet();
        }
    }
}

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn after_a_request_that_drops_the_override() {
    let cluster = start(Crds::Own);
    let _guard = cluster.guard(POLICY);
    store(&cluster, "team", &[object("aws-cluster")]);
    let new = object("aws-cluster").with("spec: {identityRef: {name: other}}");
    let replace = |object: &Value| cluster.sh_with("kubectl replace -f -", &object.to_string());
    cluster.sh(offered_override(&replace(&new)).unwrap()).quiet();
    let again = replace(&new).refused("immutable-field", "spec.identityRef");
    let line = again.stderr.lines().last().unwrap().trim();
    replace(&new.with(&format!("metadata:\n  annotations:\n    {line}"))).ok().says("override allowed");
}
