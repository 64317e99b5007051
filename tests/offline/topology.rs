//! `topology-lock`, and a protected Cluster's worker entries.

use capi_guard::testing::FailureKind;
use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, yaml};

use crate::admission::{Request, create, edit, update};
use crate::run;

const RULE: &str = "topology-lock";
const EXTRA: &str = "spec.topology.variables[name=extra]";
const REGION: &str = "spec.topology.variables[name=region]";
const NO_NOTICE: &str = "rules: {change-notice: off}";
const OWNED: &str = "spec: {network: {vpc: {tags: {sigs.k8s.io/cluster-api-provider-aws/cluster/shop: owned}}}}";

fn with_variables(variables: &str) -> Value {
    object("class-cluster").with(&format!("spec: {{topology: {{variables: [{variables}]}}}}"))
}

/// The fixture's class renders the variable `extra` as the rest of the spec.
fn rendering(old: &str, new: &str, target: &Value) -> Request {
    let [old, new] = [old, new]
        .map(|spec| with_variables(&format!("{{name: region, value: eu-west-1}}, {{name: extra, value: {spec}}}")));
    update(&old, &new).among(&[&object("class"), &object("class-template"), target])
}

fn moved(class: &Value) -> Request {
    let new = with_variables("{name: region, value: us-east-1}");
    update(&object("class-cluster"), &new).among(&[class, &object("class-template"), &object("aws-cluster")])
}

/// The fixture's class with one more patch, which sets a field below `spec`.
fn patched(class: &Value, name: &str, field: &str, value: &str) -> Value {
    let mut patch = object("class")["spec"]["patches"][0].with(&format!("name: {name}"));
    patch["definitions"][0]["jsonPatches"] =
        yaml(&format!("[{{op: add, path: /spec/template/spec/{field}, {value}}}]"));
    let mut class = class.clone();
    class["spec"]["patches"].as_array_mut().unwrap().push(patch);
    class
}

#[test]
fn the_difference_goes_leaf_by_leaf() {
    let (given, made) = (object("aws-cluster"), object("aws-cluster").with(OWNED));
    let vpc = |fields: &str| format!("{{network: {{vpc: {{{fields}}}}}}}");
    let subnets = |entries: &str| format!("{{network: {{subnets: [{entries}]}}}}");
    let none = || "{}".to_owned();
    let endpoint = |host, port| format!("{{controlPlaneEndpoint: {{host: '{host}', port: {port}}}}}");
    let identity = |name| format!("{{identityRef: {{kind: AWSClusterRoleIdentity, name: {name}}}}}");
    for (old, new, target, broken) in [
        (none(), vpc("id: vpc-0a1, cidrBlock: 10.0.0.0/16"), &given, ""),
        (none(), vpc("id: ''"), &given, "spec.network.vpc.id"),
        (none(), vpc("id: null"), &given, ""),
        (vpc("id: vpc-0a1"), none(), &given, "spec.network.vpc.id"),
        (vpc("id: vpc-0a1"), none(), &made, ""),
        (vpc("id: vpc-other"), none(), &given, ""),
        (vpc("id: vpc-other"), vpc("id: vpc-other, cidrBlock: 10.0.0.0/16"), &given, ""),
        (vpc("cidrBlock: 10.0.0.0/16"), none(), &given, ""),
        (none(), endpoint("", 0), &given, ""),
        (endpoint("other", 6443), none(), &given, ""),
        (none(), endpoint("other", 6443), &given, "spec.controlPlaneEndpoint.host"),
        (identity("retail"), none(), &given, "spec.identityRef"),
        (identity("other"), none(), &given, ""),
        ("{controlPlaneLoadBalancer: {scheme: internet-facing}}".to_owned(), none(), &given, ""),
        (
            "{controlPlaneLoadBalancer: {loadBalancerType: nlb}}".to_owned(),
            none(),
            &given,
            "spec.controlPlaneLoadBalancer.loadBalancerType",
        ),
        (none(), subnets("{id: c, cidrBlock: 10.0.2.0/24}"), &given, ""),
        (subnets("{id: a, isPublic: true}, {id: b}"), subnets("{id: b}, {id: a}"), &made, ""),
        (subnets("{id: a}, {id: b}"), subnets("{id: a}"), &given, "spec.network.subnets"),
        (subnets("{id: a}, {id: never-stored}"), subnets("{id: a}"), &given, ""),
        (none(), subnets("{id: b, availabilityZone: eu-west-1c}"), &given, "spec.network.subnets[1].availabilityZone"),
    ] {
        let answer = rendering(&old, &new, target).send();
        if broken.is_empty() {
            assert_eq!(answer.text(), "", "{old} to {new}");
        } else {
            answer.refused(RULE, EXTRA).code(403).says(&format!("would change {broken} of AWSCluster shop"));
        }
    }
}

#[test]
fn only_the_edits_that_cause_it_are_named() {
    let class = patched(&object("class"), "both", "region", "valueFrom: {template: '{{ .region }}{{ .key }}'}");
    let with = |class: &Value, variables| {
        update(&object("class-cluster"), &with_variables(variables))
            .among(&[class, &object("class-template"), &object("aws-cluster")])
            .send()
    };
    let edits = "{name: extra, value: {bastion: {}}}, {name: region, value: a}, {name: key, value: b}";
    with(&class, edits).refused(RULE, REGION).says("with spec.topology.variables[name=key], would").hides("name=extra");
    let either = "valueFrom: {template: '{{ if or (eq .region \"a\") (eq .key \"b\") }}x{{ else }}eu-west-1{{ end }}'}";
    with(&patched(&object("class"), "either", "region", either), edits).refused(RULE, "spec.topology");
}

#[test]
fn each_borrowed_rule_keeps_its_mode_and_only_this_rules_override_counts() {
    let request = moved(&object("class"));
    request.send().refused(RULE, REGION).says("CAPA will refuse the change").hides("To override");
    request.clone().under("rules: {immutable-field: warn}").send().warned(RULE, REGION);
    request.clone().under("rules: {immutable-field: off}").send().admitted();
    request.clone().by(testbed::CAPI).send().admitted();
    let overridden = |rule: &str| {
        let new = with_variables("{name: region, value: us-east-1}");
        let new = new.annotated("capi-guard.dev/override", &format!("{rule}@2030-01-01T13:00:00Z"));
        request.clone().set("object", new).send()
    };
    overridden("immutable-field").refused(RULE, REGION);
    overridden(RULE).warned(RULE, REGION).says("override allowed");
}

#[test]
fn what_cannot_be_rendered_draws_one_warning_and_an_upgrade_none() {
    let class = object("class");
    let mut external = class.clone();
    external["spec"]["patches"].as_array_mut().unwrap().push(yaml("{name: hook, external: {generateExtension: a}}"));
    let deep = format!("{}a", "a/".repeat(70));
    for (class, cause) in [
        (external, "the patch hook of ClusterClass team/standard: it is external"),
        (class.with("metadata: {name: other}"), "ClusterClass standard is not found in team"),
        (class.with("spec: {infrastructure: {templateRef: {name: gone}}}"), "AWSClusterTemplate gone is not found"),
        (class.with("spec: {infrastructure: null}"), "names no AWSClusterTemplate"),
        (
            patched(&class, "odd", "a", "valueFrom: {variable: 'extra.a[0]'}"),
            "the variable \"extra.a[0]\" has no value",
        ),
        (patched(&class, "odd", "no/parent", "value: 1"), "cannot add \"/spec/template/spec/no/parent\""),
        (patched(&class, "odd", &deep, "value: 1"), "nested over 64 levels"),
    ] {
        let request = moved(&class).under(NO_NOTICE);
        request.send().warned(RULE, "").says("could not check").says(cause);
        request.set("object", object("class-cluster").with("spec: {topology: {version: v1.34.0}}")).send().admitted();
    }
    moved(&class).without_api().send().warned(RULE, "").says("the API server is gone");
}

#[test]
fn a_lookup_that_fails_holds_the_edit_back() {
    let alone = "rules: {name-collision: off}";
    for kind in ["ClusterClass", "AWSClusterTemplate", "AWSCluster"] {
        let request = moved(&object("class")).under(alone).failing(kind, FailureKind::Other);
        request.send().refused(RULE, "").code(503).says(&format!("reading {kind} failed"));
        request
            .set("object", object("class-cluster").with("spec: {topology: {controlPlane: {replicas: 3}}}"))
            .send()
            .admitted();
    }
    let pinned = patched(&object("class"), "pin", "region", "value: us-east-1");
    for kind in ["Cluster", "AWSClusterTemplate", "AWSCluster"] {
        let request = update(&object("class"), &pinned).among(&fleet(2).iter().collect::<Vec<_>>());
        request.failing(kind, FailureKind::Other).send().refused(RULE, "").code(503);
    }
}

#[test]
fn a_pattern_hides_at_most_its_own_path() {
    let with = |pattern: &str, text: &str| {
        let template = format!("valueFrom: {{template: '{{{{ regexReplaceAll `{pattern}` {text} \"x\" }}}}'}}");
        moved(&patched(&object("class"), "key", "sshKeyName", &template)).send().refused(RULE, REGION)
    };
    with(r"\w{1,32}", ".key").hides("not checked");
    with(r"(?P<a>", ".key").says("\"/spec/template/spec/sshKeyName\" is not checked");
    with(r"(.{0,999})*\d", "(indent 99999 .key)").says("\"/spec/template/spec/sshKeyName\" is not checked");
}

#[test]
fn an_update_that_is_not_judged_makes_no_lookup() {
    for (name, patch) in [
        ("class-cluster", "spec: {topology: {workers: {machineDeployments: [{name: a}]}}}"),
        ("class-cluster", "metadata: {labels: {a: b}}"),
        ("class", "spec: {workers: {machineDeployments: []}}"),
    ] {
        let others_off = "rules: {change-notice: off, invalid-topology: off}";
        assert_eq!(edit(&object(name), patch).under(others_off).queries(), [], "{patch}");
    }
}

/// Clusters in `count` namespaces that use the class of `team`, with their targets.
fn fleet(count: usize) -> Vec<Value> {
    let pair = |index| {
        let place = format!("metadata: {{namespace: n{index:02}}}");
        let cluster = object("class-cluster").with("spec: {topology: {classRef: {namespace: team}}}");
        [cluster, object("aws-cluster")].map(|object| object.with(&place))
    };
    (0..count).rev().flat_map(pair).chain([object("class-template")]).collect()
}

#[test]
fn a_class_names_five_clusters_and_counts_the_rest() {
    let harmless = patched(&object("class"), "harmless", "bastion", "value: {enabled: true}");
    let pinned = patched(&harmless, "pin", "region", "value: us-east-1");
    for count in [7, 30] {
        let mut others = fleet(count);
        others.push(object("class-cluster").with("metadata: {name: of-a-namesake, namespace: n00}"));
        let request = |new| update(&object("class"), new).among(&others.iter().collect::<Vec<_>>());
        request(&harmless).send().admitted();
        let named =
            format!("{count} Clusters: n00/shop, n01/shop, n02/shop, n03/shop, n04/shop and {} more.", count - 5);
        request(&pinned).send().refused(RULE, "spec.patches[name=pin]").code(403).says(&named).hides("harmless");
    }
}

#[test]
fn reordering_patches_is_judged() {
    let old = patched(&patched(&object("class"), "a", "region", "value: us-east-1"), "b", "region", "value: eu-west-1");
    let mut new = old.clone();
    new["spec"]["patches"].as_array_mut().unwrap().swap(1, 2);
    update(&old, &new).among(&fleet(1).iter().collect::<Vec<_>>()).send().refused(RULE, "spec.patches");
}

#[test]
fn on_eks_the_control_planes_overrides_and_builtins_count() {
    let selector = "{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate}";
    let mut class =
        patched(&object("class"), "version", "version", "valueFrom: {variable: builtin.controlPlane.version}");
    class["spec"]["controlPlane"] = json!({"templateRef": yaml(selector).with("name: standard")});
    for patch in class["spec"]["patches"].as_array_mut().unwrap() {
        patch["definitions"][0]["selector"] = yaml(selector).with("matchResources: {controlPlane: true}");
    }
    let (template, plane) = (object("class-template").with(selector), object("eks-plane"));
    let mut cluster = object("class-cluster").with("spec: {infrastructureRef: {kind: AWSManagedCluster}}");
    cluster["spec"]["controlPlaneRef"] = object("eks-cluster")["spec"]["controlPlaneRef"].take();
    let send = |patch| edit(&cluster, patch).among(&[&class, &template, &plane]).send();
    send("spec: {topology: {version: 1.34.0}}").admitted();
    send("spec: {topology: {controlPlane: {variables: {overrides: [{name: region, value: us-east-1}]}}}}")
        .refused(RULE, "spec.topology.controlPlane.variables.overrides[name=region]")
        .says("spec.region of AWSManagedControlPlane");
    send("spec: {topology: {variables: [{name: region, value: eu-west-1}, {name: extra, value: {network: {vpc: {ipv6: {}}}}}]}}")
        .refused(RULE, EXTRA)
        .says("would add spec.network.vpc.ipv6 to");
}

#[test]
fn a_protected_cluster_keeps_its_worker_entries() {
    const LIST: &str = "spec.topology.workers.machinePools";
    let idle = "{name: a, replicas: 0, metadata: {annotations: {cluster.x-k8s.io/replicas-managed-by: eks}}}";
    let with =
        |entry| object("class-cluster").with(&format!("spec: {{topology: {{workers: {{machinePools: [{entry}]}}}}}}"));
    let renamed = "spec: {topology: {workers: {machinePools: [{name: b}]}}}";
    let send = |entry| edit(&with(entry).labelled("capi-guard.dev/protected", "true"), renamed).without_api().send();
    for entry in ["{name: a, replicas: 1}", "{name: a}", idle] {
        send(entry).refused("protected", LIST).says("the entry \"a\"").says("To override");
        edit(&with(entry), renamed).send().warned("change-notice", &format!("{LIST}[name=a]"));
    }
    send("{name: b, replicas: 1}").admitted();

    let retired = with("{name: a, class: spot, replicas: 0}").labelled("capi-guard.dev/protected", "true");
    let request = edit(&retired, renamed).under(NO_NOTICE);
    let autoscaled = object("class")
        .with(&format!("spec: {{workers: {{machinePools: [{idle}]}}}}").replace("name: a", "class: spot"));
    request.clone().among(&[&object("class")]).send().admitted();
    request.clone().among(&[&autoscaled]).send().refused("protected", LIST).says("worker class that is not autoscaled");
    request.without_api().send().refused("protected", "").code(503);
}

#[test]
fn check_names_every_cluster_that_a_class_would_break() {
    let stream = |objects: &[Value]| objects.iter().map(Value::to_string).collect::<String>();
    let pinned = patched(&object("class"), "pin", "region", "value: us-east-1").to_string();
    let dump = [fleet(7), vec![object("class")]].concat();
    let mut manifests = dump.iter().map(|one| one.with("spec: {infrastructureRef: null}")).collect::<Vec<_>>();
    manifests.retain(|one| one["kind"] != "AWSCluster");
    for against in [dump, manifests] {
        run("check -f - --against old.json", &[("old.json", stream(&against).as_bytes())], &pinned)
            .refused(RULE, "spec.patches[name=pin]")
            .says("n04/shop, n05/shop, n06/shop.");
    }
}

#[test]
fn check_points_at_the_variable_and_warns_of_a_new_clusters_rendering() {
    let example = testbed::read("examples/clusterclass.yaml");
    let files = [("old.yaml", example.as_bytes())];
    let line = 1 + example.lines().position(|line| line.contains("value: us-east-1")).unwrap();
    run("check -f old.yaml --against old.yaml", &files, "").ok().says("0 warnings");
    run("check -f - --against old.yaml", &files, &example.replace("us-east-1", "eu-west-1"))
        .refused(RULE, REGION)
        .says(&format!("<stdin>:{line}:"));

    run("check -f old.yaml", &files, "").ok().says("0 warnings");
    let network = "{loadBalancerType: nlb}\n      network: {vpc: {cidrBlock: 10.0.0.0/33}}";
    run("check -f -", &[], &example.replace("{loadBalancerType: nlb}", network))
        .ok()
        .says("warning[capi-guard/invalid-value]: Cluster default/shop: spec.topology: in the AWSCluster that the class renders, spec.network.vpc.cidrBlock");
    let network = "{loadBalancerType: nlb}\n      network: {subnets: [{id: a, availabilityZone: eu-west-1a}]}";
    run("check -f -", &[], &example.replace("{loadBalancerType: nlb}", network))
        .ok()
        .says("warning[capi-guard/network-layout]");
}

const LACKING: &str = "valueFrom: {template: '{{ sha1sum .region }}'}";

#[test]
fn a_function_that_the_guard_lacks_hides_only_the_path_that_it_writes() {
    let class = object("class");
    let mut undecided = patched(&class, "odd", "sshKeyName", "value: a");
    undecided["spec"]["patches"][1]["enabledIf"] = "{{ sha1sum .region }}".into();
    let mut whole_spec = class.clone();
    whole_spec["spec"]["patches"][0]["definitions"][0]["jsonPatches"][0]["valueFrom"]["template"] =
        "{{ toYaml . }}".into();
    let below = patched(&patched(&class, "odd", "network", LACKING), "later", "network/vpc/tags", "value: {}");
    for class in [patched(&class, "odd", "additionalTags", LACKING), undecided.clone(), whole_spec, below] {
        moved(&class).send().refused(RULE, REGION).says("spec.region of").says("which the guard does not support");
    }

    undecided["spec"]["patches"][1]["definitions"][0]["jsonPatches"][0]["path"] = "/spec/template/spec/region".into();
    let hidden = patched(&class, "odd", "region", LACKING);
    for class in [&hidden, &undecided] {
        moved(class)
            .under(NO_NOTICE)
            .send()
            .warned(RULE, "")
            .says("the patch odd of")
            .says("\"/spec/template/spec/region\" is not checked");
    }
    moved(&patched(&hidden, "last", "region", "valueFrom: {variable: region}"))
        .send()
        .refused(RULE, REGION)
        .hides("lacks");
}

#[test]
fn an_unknown_tag_does_not_hide_a_removed_subnet_and_an_unknown_id_does() {
    let subnets = |ids: &str| with_variables(&format!("{{name: extra, value: {{network: {{subnets: [{ids}]}}}}}}"));
    let send = |field: &str| {
        let class = patched(&object("class"), "odd", &format!("network/subnets/0/{field}"), LACKING);
        update(&subnets("{id: a}, {id: b}"), &subnets("{id: a}"))
            .among(&[&class, &object("class-template"), &object("aws-cluster")])
            .under(NO_NOTICE)
            .send()
    };
    send("tags").refused(RULE, EXTRA).says("subnet-0b");
    send("id").warned(RULE, "");
}

#[test]
fn twins_are_found_by_rendering_their_class() {
    const COLLISION: &str = "name-collision";
    let (class, template) = (object("class"), object("class-template"));
    let first = object("class-cluster").with("spec: {infrastructureRef: null}");
    let twin = first.with("{metadata: {namespace: lab}, spec: {topology: {classRef: {namespace: team}}}}");
    let beside = |twin: &Value, class: &Value| create(twin).among(&[&first, class, &template]);
    beside(&twin, &class).send().refused(COLLISION, "metadata.name").says("Cluster team/shop");
    beside(&twin.with("spec: {topology: {variables: null}}"), &class).send().admitted();
    beside(&twin, &class.with("spec: {infrastructure: {templateRef: {kind: DockerClusterTemplate}}}"))
        .send()
        .admitted();
    for unknown in [patched(&class, "odd", "identityRef", LACKING), class.with("metadata: {name: other}")] {
        beside(&twin, &unknown).send().warned(COLLISION, "metadata.name");
    }
    beside(&twin, &class).failing("ClusterClass", FailureKind::Other).send().refused(COLLISION, "").code(503);
    for name in ["cluster", "new-aws-cluster", "new-eks-plane"] {
        create(&object(name)).failing("Cluster", FailureKind::Other).send().refused(COLLISION, "").code(503);
        create(&object(name)).without_api().send().warned(COLLISION, "").says("could not check");
    }
}

#[test]
fn a_class_names_each_subnet_that_it_removes_and_offers_the_override() {
    let with = |ids: &str| patched(&object("class"), "net", "network", &format!("value: {{subnets: [{ids}]}}"));
    let answer = update(&with("{id: a}, {id: b}"), &with("{id: c}")).among(&fleet(2).iter().collect::<Vec<_>>()).send();
    assert_eq!(answer.refusals(), [(RULE, "spec.patches[name=net]"); 2]);
    answer.says("subnet-0a").says("subnet-0b").says("topology-lock@2030-01-01T13");
}

#[test]
fn an_edit_of_a_large_fleets_class_reads_only_the_targets_that_it_must() {
    let pair = |index| {
        let name = format!("c{index:02}");
        let cluster = object("class-cluster")
            .with(&format!("{{metadata: {{name: {name}}}, spec: {{infrastructureRef: {{name: {name}}}}}}}"));
        // Only the last one is not yet in the region that the first edit renders.
        let region = if index < 39 { "us-east-1" } else { "eu-west-1" };
        [cluster, object("aws-cluster").with(&format!("{{metadata: {{name: {name}}}, spec: {{region: {region}}}}}"))]
    };
    let fleet: Vec<_> = (0..40).flat_map(pair).chain([object("class-template")]).collect();
    let edit = |field, value| {
        let new = patched(&object("class"), "more", field, value);
        update(&object("class"), &new).among(&fleet.iter().collect::<Vec<_>>()).under(NO_NOTICE)
    };
    let targets_read =
        |request: &Request| request.queries().iter().filter(|query| query.kind.name == "AWSCluster").count();
    let field = "spec.patches[name=more]";
    edit("region", "value: us-east-1").send().refused(RULE, field).says("affects 1 Cluster: team/c39");

    let (unlocked, locked) = (edit("sshKeyName", "value: other"), edit("region", "value: ap-south-1"));
    unlocked.send().admitted();
    locked.send().refused(RULE, field).says("affects 40 Clusters").says("Only the first 16 Clusters were compared");
    assert_eq!([&unlocked, &locked].map(targets_read), [0, 16]);
}
