//! The rules on delete.

use capi_guard::testing::FailureKind;
use serde_json::{Value, json};
use testbed::fixtures::{Edit, object};

use crate::admission::delete;

const MARK: &str = "capi-guard.dev/protected";

#[test]
fn a_mark_or_the_selector_protects_a_cluster() {
    let policy = "protect: {marks: [example.com/keep], selector: {matchExpressions: [{key: env, operator: In, values: [prod]}]}}";
    let cluster = object("cluster");
    for protected in [
        cluster.labelled(MARK, "true"),
        cluster.annotated(MARK, ""),
        cluster.labelled("example.com/keep", "False"),
        cluster.labelled("env", "prod").labelled(MARK, "false"),
    ] {
        delete(&protected).under(policy).send().refused("protected", "").code(403).hides("override");
        delete(&protected.terminating()).under(policy).send().admitted();
    }
    delete(&cluster.labelled(MARK, "false").labelled("env", "test")).under(policy).send().admitted();
}

#[test]
fn protection_by_selector_names_its_keys_and_a_fix() {
    let cluster = object("cluster").labelled("env", "prod");
    let fix = " 'capi-guard.dev/retire=shop'";
    for (selector, keys) in [
        ("{matchLabels: {env: prod}, matchExpressions: [{key: a, operator: DoesNotExist}]}", "(on a, env)"),
        ("{matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}", "(on env)"),
        ("{}", "matches every Cluster"),
    ] {
        let policy = format!("protect: {{selector: {selector}}}");
        delete(&cluster).under(&policy).send().refused("protected", "").says(keys).says(fix);
        let marked = cluster.labelled(MARK, "true");
        delete(&object("deployment")).among(&[&marked]).under(&policy).send().refused("protected", "").says(keys);
    }
}

#[test]
fn a_protected_cluster_keeps_its_pools() {
    let (protected, deployment) = (object("cluster").labelled(MARK, "true"), object("deployment"));
    delete(&deployment).among(&[&protected]).send().refused("protected", "").says("To override");
    delete(&deployment).among(&[&protected.terminating()]).send().admitted();
    delete(&deployment).among(&[&object("cluster")]).send().admitted();

    let aws_pool = object("template").with("kind: AWSMachinePool");
    let pool =
        deployment.with("{kind: MachinePool, spec: {template: {spec: {infrastructureRef: {kind: AWSMachinePool}}}}}");
    delete(&aws_pool).among(&[&protected, &pool]).send().refused("protected", "");
    let overridden = aws_pool.annotated("capi-guard.dev/override", "protected@2030-01-01T13:00:00Z");
    delete(&overridden).among(&[&protected, &pool]).send().warned("protected", "");
    delete(&aws_pool).among(&[&protected, &pool.terminating()]).send().admitted();
    delete(&aws_pool).among(&[&protected]).send().admitted();
}

#[test]
fn the_infrastructure_goes_last() {
    let [cluster, aws, plane, machine] = ["cluster", "aws-cluster", "control-plane", "machine"].map(object);
    let command = "    kubectl delete clusters.cluster.x-k8s.io shop -n team\n";
    for cluster in [cluster.clone(), cluster.as_v1beta1()] {
        delete(&aws).among(&[&cluster]).send().refused("delete-order", "").says(command);
    }
    let leaving = cluster.terminating();
    for rest in [plane.terminating(), machine] {
        delete(&aws)
            .among(&[&leaving, &rest])
            .send()
            .refused("delete-order", "")
            .says("You do not need to do anything");
    }
    delete(&aws).among(&[&leaving]).send().admitted();
    // The Cluster's references decide, and neither a name nor a label.
    let renamed = cluster.with("metadata: {name: other}");
    delete(&aws).among(&[&renamed]).send().refused("delete-order", "").says("Cluster team/other");
    let stray = aws.with("metadata: {name: stray}").labelled("cluster.x-k8s.io/cluster-name", "shop");
    delete(&stray).among(&[&cluster]).send().admitted();
}

#[test]
fn the_control_plane_goes_after_the_workers() {
    let [cluster, plane, deployment, machine] = ["cluster", "control-plane", "deployment", "machine"].map(object);
    delete(&plane).among(&[&cluster]).send().refused("delete-order", "");
    delete(&plane).among(&[&cluster.terminating(), &deployment]).send().refused("delete-order", "");
    delete(&plane).among(&[&cluster.terminating(), &machine]).send().admitted();

    let eks = plane.with("kind: AWSManagedControlPlane");
    let mut both = cluster.with("spec: {controlPlaneRef: {kind: AWSManagedControlPlane}}");
    both["spec"]["infrastructureRef"] = both["spec"]["controlPlaneRef"].clone();
    delete(&eks).among(&[&both, &eks]).send().refused("delete-order", "");
    delete(&eks).among(&[&both.terminating(), &eks, &machine]).send().admitted();
}

#[test]
fn a_template_stays_while_something_live_names_it() {
    let [cluster, template, deployment, plane] = ["cluster", "template", "deployment", "control-plane"].map(object);
    let set = deployment.with("{kind: MachineSet, spec: {replicas: 1}}");
    let mut class = object("machine").with("{kind: ClusterClass, metadata: {labels: null}}");
    let reference = &deployment["spec"]["template"]["spec"]["infrastructureRef"];
    class["spec"] = json!({"workers": {"machineDeployments": [{}, {"infrastructure": {"templateRef": reference}}]}});
    for user in [&deployment, &deployment.as_v1beta1(), &plane, &set, &class] {
        delete(&template).among(&[&cluster, user]).send().refused("in-use", "").says(user["kind"].as_str().unwrap());
        delete(&template).among(&[&cluster, &user.terminating()]).send().admitted();
        delete(&template).among(&[&user.with("metadata: {namespace: lab}")]).send().admitted();
    }
    delete(&template).among(&[&cluster.terminating(), &deployment, &plane, &set]).send().admitted();
    delete(&template).among(&[&cluster, &set.with("spec: {replicas: 0}")]).send().admitted();
    let old_set = set.with(
        "metadata: {ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: x}]}",
    );
    delete(&template).among(&[&cluster, &old_set]).send().warned("in-use", "");
}

#[test]
fn an_identity_stays_until_its_users_are_gone() {
    let (identity, aws) = (object("identity"), object("aws-cluster"));
    let chained = identity
        .with("{metadata: {name: next}, spec: {sourceIdentityRef: {kind: AWSClusterRoleIdentity, name: retail}}}");
    for user in [aws.terminating(), chained] {
        delete(&identity).among(&[&user]).send().refused("in-use", "");
    }
    delete(&identity).among(&[&object("new-aws-cluster")]).send().admitted();
    let default = identity.with("{kind: AWSClusterControllerIdentity, metadata: {name: default}}");
    delete(&default).among(&[&object("new-aws-cluster")]).send().refused("in-use", "");
}

#[test]
fn a_delete_that_would_hang_or_orphan_is_refused() {
    let cluster = object("cluster");
    delete(&cluster.with("spec: {paused: true}")).send().refused("unsafe-delete", "spec.paused").says("do not unpause");
    let paused = object("aws-cluster").annotated("cluster.x-k8s.io/paused", "false");
    delete(&cluster).among(&[&paused]).send().refused("unsafe-delete", "").says("its AWSCluster shop is paused");
    let plane = object("control-plane").annotated("cluster.x-k8s.io/paused", "");
    delete(&cluster)
        .among(&[&plane])
        .send()
        .refused("unsafe-delete", "")
        .says("its KubeadmControlPlane shop-masters is paused");
    let foreign = cluster.with("spec: {controlPlaneRef: {apiGroup: rke.cattle.io, kind: RKEControlPlane}}");
    delete(&foreign).failing("RKEControlPlane", FailureKind::Forbidden).send().admitted();
    for options in [json!({"propagationPolicy": "Orphan"}), json!({"orphanDependents": true})] {
        delete(&cluster.terminating()).set("options", options).send().refused("unsafe-delete", "");
    }
    let foreground = json!({"propagationPolicy": "Foreground"});
    delete(&cluster).set("options", foreground).send().warned("unsafe-delete", "").says("Argo CD");
}

#[test]
fn a_namespace_or_crd_stays_while_it_holds_objects() {
    let [cluster, namespace, crd] = ["cluster", "namespace", "crd"].map(object);
    let five: Vec<_> =
        (0..5).map(|index| cluster.with(&format!("metadata: {{name: c{index}}}")).terminating()).collect();
    for holder in [&namespace, &crd] {
        let answer = delete(holder).among(&five.iter().collect::<Vec<_>>()).send().refused("holds-clusters", "");
        answer.says("5 Cluster objects (team/c0, team/c1, team/c2 and 2 more)");
        delete(holder).among(&[&object("machine")]).send().admitted();
    }
    let foreign = crd.with("{metadata: {name: widgets.notcluster.x-k8s.io}, spec: {names: {kind: Widget}}}");
    let widget = cluster.with("{apiVersion: notcluster.x-k8s.io/v1, kind: Widget}");
    let request = delete(&foreign).among(&[&widget]);
    request.send().admitted();
    request.under("protect: {crds: [widgets.notcluster.x-k8s.io]}").send().refused("holds-clusters", "");
}

#[test]
fn only_kubernetes_own_namespaces_are_exempt() {
    let holding_a_cluster = |name: &str| {
        let cluster = object("cluster").with(&format!("metadata: {{namespace: {name}}}"));
        delete(&object("namespace").with(&format!("metadata: {{name: {name}}}"))).among(&[&cluster]).send()
    };
    for name in ["kube-prod", "kube-system-2"] {
        holding_a_cluster(name).refused("holds-clusters", "").says(&format!("{name}/shop"));
    }
    for name in ["kube-system", "kube-public", "kube-node-lease"] {
        holding_a_cluster(name).admitted();
    }
}

#[test]
fn a_group_stays_while_a_live_machine_pool_names_it() {
    const FLUX: &str = "system:serviceaccount:flux-system:kustomize-controller";
    let of_flux = |object: &Value, name: &str| {
        object
            .labelled("kustomize.toolkit.fluxcd.io/name", name)
            .labelled("kustomize.toolkit.fluxcd.io/namespace", "flux-system")
    };
    let cluster = object("cluster");
    for kind in ["AWSManagedMachinePool", "AWSMachinePool"] {
        let group = object("node-group").with(&format!("kind: {kind}"));
        let pool =
            object("pool").with(&format!("spec: {{template: {{spec: {{infrastructureRef: {{kind: {kind}}}}}}}}}"));
        let refusal = delete(&group).among(&[&cluster, &pool]).send().refused("in-use", "").code(403);
        refusal.says("kubectl delete machinepools.cluster.x-k8s.io nodes -n team");
        let retired = pool.with("spec: {replicas: 0}");
        for others in [[&cluster, &pool.terminating()], [&cluster.terminating(), &pool], [&cluster, &retired]] {
            delete(&group).among(&others).send().admitted();
        }
        let idle = retired.annotated("cluster.x-k8s.io/replicas-managed-by", "external");
        delete(&group).among(&[&cluster, &idle]).send().refused("in-use", "");
        delete(&group).among(&[&cluster, &pool]).by(testbed::CAPI).send().admitted();

        let pruned = |pool: &Value, user| delete(&of_flux(&group, "fleet")).among(&[&cluster, pool]).by(user).send();
        pruned(&of_flux(&pool, "fleet"), FLUX).warned("in-use", "").says("must now delete the MachinePool too");
        pruned(&of_flux(&pool, "other"), FLUX).refused("in-use", "");
        pruned(&of_flux(&pool, "fleet"), testbed::PERSON).refused("in-use", "");
    }
}

#[test]
fn the_cluster_that_the_guard_runs_on_stays() {
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "ip-10-0-0-1"}});
    let node = node.with("spec: {providerID: 'aws:///a/i-1'}");
    let machine =
        object("machine").with("{spec: {providerID: 'aws:///a/i-1'}, status: {nodeRef: {name: ip-10-0-0-1}}}");
    let pool =
        object("deployment").with("{kind: MachinePool, spec: {providerIDList: ['aws:///a/i-0', 'aws:///a/i-1']}}");
    let request = delete(&object("cluster")).on_node("ip-10-0-0-1");
    for holder in [&machine, &pool] {
        request.clone().among(&[&node, holder]).send().refused("unsafe-delete", "").code(403).says("halfway");
    }
    let in_another_vpc = machine.with("spec: {providerID: 'aws:///a/i-2'}");
    let of_another_cluster = machine.labelled("cluster.x-k8s.io/cluster-name", "store");
    for holder in [&in_another_vpc, &of_another_cluster] {
        request.clone().among(&[&node, holder]).send().admitted();
    }
    request.clone().among(&[&node.with("spec: null"), &object("machine")]).send().admitted();
    request.among(&[&machine]).failing("Node", FailureKind::Other).send().refused("unsafe-delete", "").code(503);
}

#[test]
fn a_failed_lookup_is_never_a_silent_admit() {
    for (name, rule) in [
        ("cluster", "unsafe-delete"),
        ("aws-cluster", "delete-order"),
        ("deployment", "protected"),
        ("template", "in-use"),
        ("namespace", "holds-clusters"),
    ] {
        let request = delete(&object(name)).without_api();
        // Two rules look things up for a Cluster.
        let (deny, warn) = ("rules: {name-collision: off}", "{mode: warn, rules: {name-collision: off}}");
        request
            .clone()
            .under(deny)
            .send()
            .refused(rule, "")
            .code(503)
            .says("could not check this request: the API server is gone");
        request.under(warn).send().warned(rule, "");
    }
    delete(&object("cluster"))
        .without_api()
        .under("rules: {unsafe-delete: off}")
        .send()
        .refused("name-collision", "")
        .code(503);
    delete(&object("cluster").labelled(MARK, "true")).without_api().send().refused("protected", "").code(403);
}

#[test]
fn capas_namespace_stays_while_a_cluster_uses_a_static_identity() {
    let plain = object("namespace").with("metadata: {name: capa-system}");
    let of_capa = plain.labelled("cluster.x-k8s.io/provider", "infrastructure-aws");
    let (keys, named) = (object("keys"), "{kind: AWSClusterStaticIdentity, name: team}");
    let role = object("identity").with(&format!("spec: {{sourceIdentityRef: {named}}}"));
    let direct = object("eks-plane").with(&format!("spec: {{identityRef: {named}}}")).terminating();
    for user in [&direct, &object("aws-cluster")] {
        let others = [&keys, &role, user];
        delete(&of_capa)
            .among(&others)
            .send()
            .refused("holds-clusters", "")
            .says("AWSClusterStaticIdentity team (used by");
        delete(&plain).among(&others).send().admitted();
    }
    delete(&of_capa).among(&[&keys, &role, &object("new-aws-cluster")]).send().admitted();
}
