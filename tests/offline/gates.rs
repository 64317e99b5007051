//! `change-gate`, in the webhook and in `check`.

use capi_guard::testing::{FailureKind, Policy};
use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, yaml};
use testbed::{CAPI, Output};

use crate::admission::{NOW, Request, create, delete, update};
use crate::check::documents;
use crate::plan::{API_SERVER_FLAG, World, class_with_a_worker_patch, sized};
use crate::run;

const RULE: &str = "change-gate";
const CLOSED: &str = "gates: [{name: prod, selector: {matchLabels: {env: prod}}, windows: []}]";
const UPGRADE: &str = "spec: {version: v1.33.5}";
const POOL_UPGRADE: &str = "spec: {template: {spec: {version: v1.33.5}}}";
const PROD: &str = "metadata: {labels: {env: prod}, annotations: {capi-guard.dev/owner: a}}";

fn prod(example: &str) -> World {
    World::of(example).with("Cluster", PROD)
}

fn edit(world: &World, kind: &str, patch: &str) -> Request {
    update(world.get(kind), &world.get(kind).with(patch)).among(&world.all()).under(CLOSED)
}

fn is_gated(request: &Request) -> bool {
    request.send().refusals().iter().any(|(rule, _)| *rule == RULE)
}

fn check(old: &World, new: &World, policy: &str, flags: &str) -> Output {
    let [old, new] = [old, new].map(|world| documents(&world.all()));
    let files = [("old.yaml", old.as_bytes()), ("new.yaml", new.as_bytes()), ("policy.yaml", policy.as_bytes())];
    run(&format!("check -f new.yaml --against old.yaml --prune --policy policy.yaml {flags}"), &files, "")
}

/// The class's example with so many more Clusters.
fn fleet(more: usize) -> World {
    let world = class_with_a_worker_patch().with("Cluster", PROD);
    let copy = |index| world.get("Cluster").with(&format!("metadata: {{name: c{index}}}"));
    (0..more).fold(world.clone(), |fleet, index| fleet.and(copy(index)))
}

#[test]
fn a_refusal_names_the_gate_the_effect_its_cause_and_the_next_opening() {
    let window = "{days: [Wed], from: '22:00', to: '04:00', timeZone: Europe/Berlin}";
    let request = edit(&prod("cluster"), "KubeadmControlPlane", UPGRADE)
        .under(&format!("gates: [{{name: prod, windows: [{window}]}}]"));
    let answer = request.send().refused(RULE, "spec.version").code(403).says("replaces 1 machine of the control plane");
    answer
        .says("The gate prod is closed, and next opens on Wed 2030-01-02 at 22:00 Europe/Berlin")
        .says("override=change-gate@");
}

#[test]
fn a_window_belongs_to_its_first_day_and_follows_summer_time() {
    let (old, new) = (prod("cluster"), prod("cluster").with("KubeadmControlPlane", UPGRADE));
    let berlin =
        |days, from, to| format!("windows: [{{days: [{days}], from: '{from}', to: '{to}', timeZone: Europe/Berlin}}]");
    let (night, short) = (berlin("Sat", "22:00", "04:00"), berlin("Sun", "02:30", "05:00"));
    let freezes = "freezes: [{from: 2030-01-06T00:00:00Z, to: 2030-01-12T22:00:00Z}, {from: 2030-01-12T22:00:00Z, to: 2030-01-12T23:00:00Z}]";
    let frozen = format!("{night}, {freezes}");
    for (gate, time, opens) in [
        (&night, "2030-01-05T20:59:59Z", "Sat 2030-01-05 at 22:00"),
        (&night, "2030-01-05T21:00:00Z", ""),
        (&night, "2030-01-06T02:59:59Z", ""),
        (&night, "2030-01-06T03:00:00Z", "Sat 2030-01-12 at 22:00"),
        (&night, "2030-01-05T01:00:00Z", "Sat 2030-01-05 at 22:00"),
        (&night, "2030-07-06T20:00:00Z", ""),
        // The clocks go forward in this night, and back in that of October 27.
        (&night, "2030-03-31T02:00:00Z", "Sat 2030-04-06 at 22:00"),
        (&night, "2030-10-27T02:59:00Z", ""),
        (&short, "2030-03-31T01:00:00Z", "Sun 2030-03-31 at 03:30"),
        (&frozen, "2030-01-05T23:59:00Z", ""),
        (&frozen, "2030-01-06T00:00:00Z", "Sun 2030-01-13 at 00:00"),
    ] {
        let output = check(&old, &new, &format!("gates: [{{name: prod, {gate}}}]"), &format!("--at {time}"));
        if opens.is_empty() {
            output.quiet()
        } else {
            output.refused(RULE, "spec.version").says(opens)
        };
    }
}

#[test]
fn on_call_work_passes_and_needs_no_lookup() {
    let (plain, classy) = (prod("cluster"), fleet(0));
    let pools = |entry| {
        format!("spec: {{topology: {{workers: {{machineDeployments: [{{class: general, name: web, {entry}}}]}}}}}}")
    };
    let sizes = "metadata: {annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '9'}}";
    let policy = "gates: [{name: all, windows: [], actions: [replace, unknown, update, scale, defer]}]";
    for request in [
        edit(&plain, "MachineDeployment", "spec: {replicas: 0}"),
        edit(&plain, "KubeadmControlPlane", "spec: {replicas: 3}"),
        edit(&plain, "MachineDeployment", "spec: {paused: true}"),
        edit(&plain, "Cluster", "metadata: {annotations: {cluster.x-k8s.io/paused: ''}}"),
        edit(&classy, "Cluster", &pools("replicas: 7".to_owned())),
        edit(&classy, "Cluster", &pools(format!("replicas: 2, {sizes}"))),
        edit(&prod("eks"), "AWSManagedMachinePool", "spec: {scaling: {minSize: 1, maxSize: 9}}"),
        edit(&plain, "KubeadmControlPlane", UPGRADE).by(CAPI),
        delete(&object("machine")),
    ] {
        assert!(request.under(policy).failing("Cluster", FailureKind::Other).send().is_allowed());
    }
}

#[test]
fn no_ordinary_route_gets_round_a_closed_gate() {
    let (plain, classy) = (prod("cluster"), fleet(0));
    let removal = |world: &World, kind| delete(world.get(kind)).among(&world.all()).under(CLOSED);
    let paused = plain.with("Cluster", "spec: {paused: true}");
    let edited = paused.with("MachineDeployment", "metadata: {generation: 2}");
    let annotated =
        plain.with("MachineDeployment", "metadata: {generation: 2, annotations: {cluster.x-k8s.io/paused: ''}}");
    let reading_a_label =
        classy.replacing(r#""variable":"size""#, r#""template":"{{ .builtin.cluster.metadata.labels.env }}""#);
    let namespace = yaml("{apiVersion: v1, kind: Namespace, metadata: {name: default}}");
    let relabelled = "{metadata: {labels: {env: dev}}, spec: {topology: {version: v1.33.5}}}";
    for (index, request) in [
        edit(&plain, "MachineDeployment", POOL_UPGRADE),
        edit(&plain, "KubeadmControlPlane", API_SERVER_FLAG),
        edit(&prod("eks"), "AWSManagedControlPlane", "spec: {version: v1.99.0}"),
        edit(&classy, "Cluster", &sized("m5.large")),
        edit(&classy, "Cluster", relabelled),
        edit(&reading_a_label, "Cluster", "metadata: {labels: {env: dev}}"),
        update(
            classy.get("ClusterClass"),
            World::of("clusterclass")
                .with("ClusterClass", "spec: {controlPlane: {machineInfrastructure: {templateRef: {name: new}}}}")
                .get("ClusterClass"),
        )
        .among(&classy.all())
        .under(CLOSED),
        edit(&classy, "KubeadmConfigTemplate", "spec: {template: {spec: {preKubeadmCommands: [a]}}}"),
        edit(
            &classy,
            "KubeadmControlPlaneTemplate",
            "spec: {template: {spec: {kubeadmConfigSpec: {preKubeadmCommands: [a]}}}}",
        ),
        edit(&edited, "Cluster", "spec: {paused: false}"),
        edit(&annotated, "MachineDeployment", "metadata: {annotations: null}"),
        removal(&plain, "Cluster"),
        removal(&plain, "MachineDeployment"),
        removal(&paused, "MachineDeployment"),
        delete(&namespace).among(&plain.all()).under(&format!("{CLOSED}\nrules: {{holds-clusters: warn}}")),
    ]
    .iter()
    .enumerate()
    {
        assert!(is_gated(request), "request {index}");
    }
    assert!(!is_gated(&edit(&paused, "MachineDeployment", POOL_UPGRADE)));
    assert!(!is_gated(&edit(&plain, "AWSCluster", "spec: {sshKeyName: other}")));
    assert!(!is_gated(&create(plain.get("MachineDeployment")).among(&plain.all()).under(CLOSED)));
}

#[test]
fn the_end_of_a_move_passes() {
    let arrived = |object: &Value| object.with("metadata: {generation: 1}");
    let moved = World(prod("cluster").0.iter().map(arrived).collect()).with("Cluster", "spec: {paused: true}");
    edit(&moved, "Cluster", "spec: {paused: false}").send().admitted();
}

#[test]
fn an_operator_may_annotate_a_cluster_whose_class_has_an_external_patch() {
    let external =
        fleet(0).with("ClusterClass", "spec: {patches: [{name: a, external: {generatePatchesExtension: a}}]}");
    assert!(!is_gated(&edit(&external, "Cluster", "metadata: {annotations: {example.com/seen: today}}")));
    assert!(is_gated(&edit(&external, "Cluster", &sized("m5.large"))));
}

#[test]
fn a_rollout_that_lies_ahead_is_checked_for_its_own_time() {
    let after =
        |time| edit(&prod("cluster"), "KubeadmControlPlane", &format!("spec: {{rollout: {{after: '{time}'}}}}"));
    let freeze =
        |from, to| format!("gates: [{{name: prod, freezes: [{{from: {from}T00:00:00Z, to: {to}T00:00:00Z}}]}}]");
    let (now, later) = (freeze("2029-01-01", "2031-01-01"), freeze("2032-01-01", "2033-01-01"));
    assert!(!is_gated(&after("2032-06-01T00:00:00Z").under(&now)) && is_gated(&after(NOW).under(&now)));
    after("2032-06-01T00:00:00Z")
        .under(&later)
        .send()
        .refused(RULE, "spec.rollout.after")
        .says("At 2032-06-01T00:00:00Z, the gate prod is frozen");
}

#[test]
fn limits_count_the_covered_clusters_and_machines() {
    let world = fleet(2).and(fleet(0).get("Cluster").with("metadata: {name: lab, labels: {env: dev}}"));
    let gate = |limit| format!("gates: [{{name: waves, selector: {{matchLabels: {{env: prod}}}}, {limit}}}]");
    let of_all = edit(&world, "KubeadmConfigTemplate", "spec: {template: {spec: {preKubeadmCommands: [a]}}}");
    for (limit, count) in
        [("maxClusters: 2", "allows 2 clusters at once, and this reaches 3"), ("maxMachines: 5", "reaches 6")]
    {
        of_all.clone().under(&gate(limit)).send().refused(RULE, "spec.template").says(count);
    }
    assert!(!is_gated(&of_all.under(&gate("maxClusters: 3, maxMachines: 6"))));
    let whole = delete(world.get("Cluster")).among(&world.all());
    whole.clone().under(&gate("maxMachines: 4")).send().refused(RULE, "").says("destroys the cluster, with 5 machines");
    whole.under(&gate("maxMachines: 5")).send().admitted();

    let upgraded = world.replacing("v1.33.4", "v1.33.5");
    check(&world, &upgraded, &gate("maxClusters: 2"), "").refused(RULE, "spec.topology.version").says("reaches 3");
    let excused = upgraded
        .with("Cluster", "metadata: {annotations: {capi-guard.dev/override: 'change-gate@2030-01-01T13:00:00Z'}}");
    check(&world, &excused, &gate("maxClusters: 2"), "--at 2030-01-01T12:00:00Z").ok();
}

#[test]
fn a_failed_lookup_stops_a_request_only_if_the_gate_could_refuse_it() {
    let request = edit(&prod("cluster"), "MachineDeployment", POOL_UPGRADE).failing("Cluster", FailureKind::Other);
    for gate in ["windows: []", "maxMachines: 5"] {
        request.clone().under(&format!("gates: [{{name: a, {gate}}}]")).send().refused(RULE, "").code(503);
    }
    for gate in ["windows: [{}]", "maxClusters: 1", "windows: [], namespaces: [prod-*]"] {
        assert!(request.clone().under(&format!("gates: [{{name: a, {gate}}}]")).send().is_allowed(), "{gate}");
    }
}

#[test]
fn an_update_that_no_gate_covers_makes_no_further_lookup() {
    let (plain, classy) = (World::of("cluster"), class_with_a_worker_patch());
    for request in [
        edit(&plain, "MachineDeployment", POOL_UPGRADE),
        edit(&plain, "AWSCluster", "spec: {sshKeyName: other}"),
        edit(&classy, "Cluster", &sized("m5.large")),
        edit(&classy, "KubeadmConfigTemplate", "spec: {template: {spec: {preKubeadmCommands: [a]}}}"),
    ] {
        assert_eq!(request.queries().len(), request.clone().under("{}").queries().len());
    }
}

#[test]
fn a_tool_cannot_prune_the_template_of_a_rotation_that_will_be_refused() {
    let of_helm = |object: &Value| {
        object.annotated("meta.helm.sh/release-name", "a").annotated("meta.helm.sh/release-namespace", "a")
    };
    let world = World(prod("cluster").0.iter().map(of_helm).collect());
    let prune = delete(&world.0[5]).among(&world.all());
    prune.clone().send().warned("in-use", "");
    assert!(is_gated(&prune.under("gates: [{name: a, actions: [replace], maxMachines: 1}]")));
}

#[test]
fn an_override_counts_only_with_the_reason_that_the_policy_requires() {
    let policy = format!("{CLOSED}\noverrides: {{requireReason: true}}");
    let with = |annotations: &str| {
        let patch = format!("{{metadata: {{annotations: {{{annotations}}}}}, {UPGRADE}}}");
        edit(&prod("cluster"), "KubeadmControlPlane", &patch).under(&policy).send()
    };
    let set = format!("capi-guard.dev/override: 'change-gate@{}'", NOW.replace("T12", "T13"));
    with("a: b").refused(RULE, "spec.version").says("capi-guard.dev/override-reason='REASON'");
    for blank in ["", ", capi-guard.dev/override-reason: ' '"] {
        with(&format!("{set}{blank}")).refused(RULE, "spec.version").says("is ignored: the policy requires a reason");
    }
    let allowed = with(&format!("{set}, capi-guard.dev/override-reason: \"INC-1\\nforged\""));
    let audit = &allowed.response["auditAnnotations"];
    assert_eq!(
        [&audit["overridden"], &audit["override-set"], &audit["override-expiry"]],
        [RULE, RULE, &NOW.replace("T12", "T13")]
    );
    assert!(
        audit["override-reason"].as_str().is_some_and(|reason| reason.starts_with("INC-1") && !reason.contains('\n'))
    );
}

#[test]
fn the_plan_shows_a_new_override_on_whatever_carries_it() {
    let set = "metadata: {annotations: {capi-guard.dev/override: 'in-use@2999-01-01T00:00:00Z', capi-guard.dev/override-reason: INC-1}}";
    let plain = World::of("cluster");
    for (world, kind, effect) in [
        (&plain, "Cluster", "override cluster null"),
        (&plain, "AWSCluster", "override cluster null"),
        (&plain, "KubeadmControlPlane", "override control-plane null"),
        (&plain, "AWSMachineTemplate", "override control-plane null"),
        (&plain, "MachineDeployment", "override pool/demo-workers null"),
        (&World::of("clusterclass"), "ClusterClass", "override cluster null"),
    ] {
        let (new, expired) = (world.with(kind, set), world.with(kind, &set.replace("2999", "2020")));
        assert_eq!(world.effects(&new), [effect], "{kind}");
        assert_eq!(new.effects(&new.replacing("INC-1", "INC-2")), [effect], "{kind}");
        assert_eq!([new.effects(world), world.effects(&expired)].concat(), [""; 0], "{kind}");
        world
            .check(&new, "--fail-on override")
            .exits(1)
            .says("in-use until 2999-01-01T00:00:00Z, with the reason \"INC-1\"");
    }
}

#[test]
fn check_warns_if_it_cannot_see_the_cluster_that_a_selector_needs() {
    let parts = prod("cluster").without("Cluster");
    let new = parts.with("MachineDeployment", POOL_UPGRADE);
    check(&parts, &new, CLOSED, "").ok().says("could not tell whether a gate covers default/demo");
    check(&parts, &new, "gates: [{name: a, windows: []}]", "").refused(RULE, "spec.template.spec.version");
}

#[test]
fn a_mistake_in_a_gate_names_its_cause() {
    for (gate, cause) in [
        (json!({}), "name"),
        (json!({"name": "a", "windows": [{"timeZone": "Europe/Berlinn"}]}), "Europe/Berlin\""),
        (json!({"name": "a", "windows": [{"days": ["Tues"]}]}), "Tue"),
        (json!({"name": "a", "windows": [{"from": "25:00"}]}), "is not a time of day"),
        (json!({"name": "a", "freezes": [{"from": "2030-01-02", "to": "2030-01-03"}]}), "is not a time"),
        (json!({"name": "a", "freezes": [{"from": NOW, "to": NOW}]}), "must end after it starts"),
        (json!({"name": "a", "namespaces": ["Prod"]}), "is not a namespace name"),
        (json!({"name": "a", "actions": ["replcae"]}), "replace"),
    ] {
        let message = Policy::parse(&json!({"gates": [gate]}).to_string()).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
    assert!(Policy::parse("gates: [{name: a}, {name: a}]").unwrap_err().message.contains("the same name"));
}

#[test]
fn check_policy_reports_a_gate_that_can_never_refuse_and_a_deny_that_only_warns() {
    let lint = |policy: &str| run("check-policy p.yaml", &[("p.yaml", policy.as_bytes())], "");
    for (gate, cause) in [
        ("actions: [replace]", "always open"),
        ("freezes: [{from: 2020-01-01T00:00:00Z, to: 2020-02-01T00:00:00Z}]", "no freeze to come"),
        ("windows: [{from: '06:00', to: '18:00'}, {from: '18:00', to: '06:00'}]", "always open"),
        ("windows: [], actions: [scale]", "no action"),
        ("windows: [], namespaces: []", "no namespace"),
        ("windows: [], selector: {matchExpressions: [{key: a, operator: In}]}", "matches no Cluster"),
    ] {
        lint(&format!("gates: [{{name: a, {gate}}}]")).exits(1).says("can never refuse").says(cause);
    }
    lint(&format!("{CLOSED}\nrules: {{change-gate: off}}")).exits(1).says("no gate can ever refuse");
    lint("rules: {change-notice: deny, in-use: deny}")
        .exits(1)
        .says("change-notice to deny, but that rule only warns")
        .says("1 warning");
    let documented = testbed::manual::blocks("docs/gates.md", "", "yaml").concat();
    lint(&documented).quiet();
    let values = json!({"policy": yaml(&documented)}).to_string();
    run("check-policy --values v.yaml", &[("v.yaml", values.as_bytes())], "").quiet();
}
