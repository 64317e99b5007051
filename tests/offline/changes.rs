//! What the webhook says of an admitted change: `change-notice`, `omitted-replicas` and `version-skew`.

use serde_json::Value;
use testbed::fixtures::{Edit, object, review};
use testbed::{CAPI, Guard, GuardSetup};

use crate::admission::{Request, edit, update};
use crate::binary;
use crate::plan::{API_SERVER_FLAG, World, bootstrapped, class_with_a_worker_patch, sized, with_a_group};

const POOL_VERSION: &str = "spec.template.spec.version";
const AUTOSCALED: &str = "metadata: {annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '1', \
                          cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '9'}}";
const MANAGED_BY: &str = "metadata: {annotations: {cluster.x-k8s.io/replicas-managed-by: external}}";

fn edit_in(world: &World, kind: &str, patch: &str) -> Request {
    edit(world.get(kind), patch).among(&world.all()).under("annotations: []")
}

fn pool_at(version: &str) -> String {
    format!("spec: {{template: {{spec: {{version: {version}}}}}}}")
}

#[test]
fn a_notice_names_the_field_and_counts_the_machines() {
    let world = bootstrapped().with("KubeadmControlPlane", "spec: {replicas: 3}");
    let flag = edit_in(&world, "KubeadmControlPlane", API_SERVER_FLAG);
    flag.send()
        .warned("change-notice", "spec.kubeadmConfigSpec.clusterConfiguration.apiServer")
        .says("replaces 3 machines");
    flag.clone().by(CAPI).send().admitted();
    flag.clone().under("rules: {change-notice: off}").send().admitted();
    flag.without_api().send().admitted();
    edit_in(&world, "KubeadmConfigTemplate", "spec: {template: {spec: {preKubeadmCommands: [date]}}}")
        .send()
        .warned("change-notice", "spec.template.spec")
        .says("only future machines of pool demo-workers");
}

#[test]
fn scaling_draws_a_notice_only_when_a_protected_pool_goes_to_zero() {
    let world = World::of("cluster");
    edit_in(&world, "MachineDeployment", "spec: {replicas: 0}").send().admitted();
    let scaled = edit_in(&world.protected(), "MachineDeployment", "spec: {replicas: 1}");
    assert_eq!(scaled.queries().len(), 0);
    scaled.send().admitted();
    edit_in(&world.protected(), "MachineDeployment", "spec: {replicas: 0}")
        .send()
        .warned("change-notice", "spec.replicas");
}

#[test]
fn a_clusters_tags_draw_a_notice_for_its_groups_and_cost_one_lookup_if_it_has_none() {
    const TAG: &str = "spec: {additionalTags: {a: b}}";
    let owner = "metadata: {ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: demo}]}";
    let world = with_a_group().with("MachinePool", "metadata: {labels: {cluster.x-k8s.io/cluster-name: demo}}");
    for world in [world.with("AWSCluster", owner), world] {
        edit_in(&world, "AWSCluster", TAG)
            .send()
            .warned("change-notice", "spec.additionalTags")
            .says("replaces 4 machines of pool nodes");
    }
    let without_groups = edit_in(&World::of("cluster").with("AWSCluster", owner), "AWSCluster", TAG);
    without_groups.send().admitted();
    assert_eq!(without_groups.queries().len(), 1);
}

#[test]
fn a_guard_without_a_cluster_reports_no_failed_lookup_for_a_notice() {
    let guard = Guard::start(binary(), GuardSetup::default());
    let stored = World::of("cluster").get("AWSCluster").clone();
    let send = |new: &Value| guard.client(None).call("POST", "/validate", &review(&stored, new)).json();
    assert_eq!(send(&stored.with("spec: {additionalTags: {a: b}}"))["response"]["allowed"], true);
    assert_eq!(guard.metric("lookup_errors_total"), Some(0.0));
    assert_eq!(send(&Value::Null)["response"]["status"]["code"], 503);
    assert_eq!(guard.metric("lookup_errors_total"), Some(1.0));
}

#[test]
fn a_refused_update_draws_no_notice() {
    let world = World::of("cluster").protected();
    let both = "{metadata: {labels: null}, spec: {infrastructureRef: {name: other}}}";
    let answer = edit_in(&world, "Cluster", both).send();
    answer.refused("immutable-field", "spec.infrastructureRef").hides("change-notice");
}

#[test]
fn a_class_edit_draws_one_notice_that_counts_its_clusters() {
    let world = class_with_a_worker_patch();
    edit_in(&world, "Cluster", &sized("m5.large")).send().warned("change-notice", "spec.topology.variables[name=size]");
    let copy = |index| world.get("Cluster").with(&format!("metadata: {{name: c{index}}}"));
    let fleet = (1..40).map(copy).fold(world.clone(), |fleet, cluster| fleet.and(cluster));
    let edited = fleet.replacing(r#"{"variable":"size"}"#, r#"{"template":"m5.large"}"#);
    let request = update(fleet.get("ClusterClass"), edited.get("ClusterClass")).among(&fleet.all());
    request
        .send()
        .warned("change-notice", "spec.patches[name=size]")
        .says("80 machines")
        .says("40 Clusters")
        .says("35 more");
}

#[test]
fn an_omitted_count_is_kept_unless_something_else_owns_it() {
    const OMIT: &str = "spec: {replicas: null}";
    let world = World::of("cluster")
        .with("KubeadmControlPlane", "spec: {replicas: 3}")
        .and(World::of("eks").get("MachinePool").clone());
    for kind in ["KubeadmControlPlane", "MachineDeployment", "MachinePool"] {
        edit_in(&world, kind, OMIT).send().warned("omitted-replicas", "spec.replicas").stores(world.get(kind));
    }
    for (kind, annotations, is_owned) in [
        ("MachinePool", AUTOSCALED, true),
        ("MachinePool", MANAGED_BY, true),
        ("MachineDeployment", AUTOSCALED, true),
        ("MachineDeployment", MANAGED_BY, false),
        ("KubeadmControlPlane", AUTOSCALED, false),
        ("KubeadmControlPlane", MANAGED_BY, false),
    ] {
        let world = world.with(kind, annotations);
        let answer = edit_in(&world, kind, OMIT).send();
        if is_owned {
            answer.admitted().stores(&world.get(kind).with(OMIT));
        } else {
            answer.warned("omitted-replicas", "spec.replicas").stores(world.get(kind));
        }
    }
}

#[test]
fn an_entry_and_its_worker_class_can_both_hand_a_count_to_the_autoscaler() {
    let (least, most) = AUTOSCALED
        .split_once(", ")
        .map(|(a, b)| (format!("{a}}}}}"), format!("metadata: {{annotations: {{{b}")))
        .unwrap();
    for (list, of_entry, of_class, is_owned) in [
        ("machineDeployments", "", AUTOSCALED, true),
        ("machineDeployments", &least, &most, true),
        ("machineDeployments", "", &most, false),
        ("machineDeployments", MANAGED_BY, "", false),
        ("machineDeployments", "", MANAGED_BY, false),
        ("machinePools", MANAGED_BY, "", true),
        ("machinePools", "", MANAGED_BY, true),
    ] {
        let workers =
            |more: &str| format!("spec: {{topology: {{workers: {{{list}: [{{class: a, name: web, {more}}}]}}}}}}");
        let class = object("class")
            .with(&format!("spec: {{workers: {{{list}: [{{class: b, {AUTOSCALED}}}, {{class: a, {of_class}}}]}}}}"));
        let request = edit(&object("class-cluster").with(&workers("replicas: 3")), &workers(of_entry));
        let answer = request.among(&[&class]).under("rules: {change-notice: off}").send();
        if is_owned {
            answer.admitted();
        } else {
            answer.refused("omitted-replicas", &format!("spec.topology.workers.{list}[name=web].replicas"));
        }
    }
}

#[test]
fn a_class_that_chains_upgrades_may_skip_versions() {
    let to = |version: &str, class: &str| {
        let request = edit(&object("class-cluster"), &format!("spec: {{topology: {{version: {version}}}}}"));
        request.among(&[&object("class").with(class)]).under("rules: {change-notice: off}").send()
    };
    for chains in [
        "spec: {kubernetesVersions: [v1.32.0, v1.33.4, v1.34.1, v1.35.0]}",
        "spec: {upgrade: {external: {generateUpgradePlanExtension: plan}}}",
    ] {
        to("v1.35.0", chains).admitted();
        to("v1.32.0", chains).warned("version-skew", "spec.topology.version");
    }
    to("v1.35.0", "{}").warned("version-skew", "spec.topology.version").says("skips");
}

#[test]
fn a_topology_cannot_drop_a_count_above_one() {
    let world = World::of("clusterclass");
    let workers = |entry: &str| {
        format!("spec: {{topology: {{workers: {{machineDeployments: [{{class: general, name: web, {entry}}}]}}}}}}")
    };
    let field = "spec.topology.workers.machineDeployments[name=web].replicas";
    edit_in(&world, "Cluster", &workers("")).send().refused("omitted-replicas", field).says("omitted-replicas@");
    edit_in(&world, "Cluster", &workers(AUTOSCALED)).send().admitted();
    edit_in(&world.with("Cluster", &workers("replicas: 1")), "Cluster", &workers("")).send().admitted();
    edit_in(&world, "Cluster", "spec: {topology: {controlPlane: null}}")
        .send()
        .refused("omitted-replicas", "spec.topology.controlPlane.replicas");
}

#[test]
fn versions_that_do_not_fit_only_draw_warnings() {
    let send = |world: &World, kind, patch: &str| {
        edit_in(world, kind, patch).under("{annotations: [], rules: {change-notice: off}}").send()
    };
    let (other, kubeadm) = (World::of("cluster"), bootstrapped());
    send(&other, "MachineDeployment", &pool_at("v1.34.0")).warned("version-skew", POOL_VERSION).says("ahead of");
    send(&other, "MachineDeployment", &pool_at("v1.29.0")).warned("version-skew", POOL_VERSION).says("three");
    send(&other, "MachineDeployment", &pool_at("v1.30.0")).admitted();
    send(&kubeadm, "MachineDeployment", &pool_at("v1.32.0")).warned("version-skew", POOL_VERSION).says("kubeadm");
    send(&kubeadm, "MachineDeployment", &pool_at("v1.33.9")).admitted();
    send(&kubeadm, "KubeadmControlPlane", "spec: {version: v1.34.0}").admitted();
    send(&kubeadm, "KubeadmControlPlane", "spec: {version: v1.35.0}")
        .warned("version-skew", "spec.version")
        .says("skips");
    send(&World::of("clusterclass"), "Cluster", "spec: {topology: {version: v1.32.0}}")
        .warned("version-skew", "spec.topology.version");
}

#[test]
fn check_judges_versions_after_all_the_files() {
    let old = bootstrapped();
    let mut new = old.replacing("v1.33.4", "v1.34.1");
    new.0.reverse();
    crate::check::against(&old.all(), &new.all(), "--strict").quiet();
    crate::check::against(&old.all(), &old.with("MachineDeployment", &pool_at("v1.34.1")).all(), "--strict")
        .exits(1)
        .says("warning[capi-guard/version-skew]");
}

#[test]
fn lost_protection_and_new_overrides_are_logged_and_counted_but_dry_runs_are_not() {
    let setup = GuardSetup { policy: "{annotations: [], rules: {change-notice: off}}".into(), ..GuardSetup::default() };
    let guard = Guard::start(binary(), setup);
    let (world, client) = (World::of("cluster"), guard.client(None));
    let cluster = world.get("Cluster");
    let overridden = cluster.annotated("capi-guard.dev/override", "in-use@2030-01-01T00:00:00Z");
    let reviews = [
        review(world.protected().get("Cluster"), cluster),
        review(cluster, &overridden),
        review(&overridden, &overridden.labelled("a", "b")),
        review(cluster, &cluster.with("spec: {infrastructureRef: {name: other}}")),
    ];
    for is_dry_run in [true, false] {
        for review in &reviews {
            client.call("POST", "/validate", &review.with(&format!("request: {{dryRun: {is_dry_run}}}"))).ok();
        }
    }
    for series in [
        "protection_removals_total",
        r#"overrides_set_total{rule="in-use"}"#,
        r#"findings_total{rule="immutable-field",level="refused"}"#,
        r#"reviews_total{hook="validate",kind="Cluster",operation="update",decision="refused"}"#,
    ] {
        assert_eq!(guard.metric(series), Some(1.0), "{series}");
    }
    testbed::eventually("both refusals are logged", || guard.log().matches(r#""message":"refused""#).count() == 2);
    let lines = guard.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
    let real = lines.iter().filter(|line| line["dry_run"] == false).map(|line| line["message"].as_str().unwrap());
    assert_eq!(real.collect::<Vec<_>>(), ["unprotected", "override-set", "refused"]);
}
