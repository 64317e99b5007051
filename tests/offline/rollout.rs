//! The policy's scopes, labels and keyed locks, and the policies of earlier releases.

use capi_guard::testing::{Level, Policy};
use serde_json::Value;
use testbed::fixtures::{Edit, object, placed};
use testbed::read;

use crate::admission::{create, delete, edit};
use crate::check::documents;
use crate::run;

const LOCK: &str = "immutable-field";
const ENV: &str = "metadata.labels.env";
const VPC: &str = "spec.network.vpc.id";

#[test]
fn the_first_scope_that_matches_counts_and_can_only_relax() {
    let policy = "scopes:
      - {namespaces: [prod-ready]}
      - {namespaces: [prod-*, billing], mode: warn}
      - {namespaces: ['*-lab'], rules: {immutable-field: off}}";
    let moved = |namespace, policy| {
        edit(&placed(&object("aws-cluster"), namespace), "spec: {network: {vpc: {id: vpc-other}}}").under(policy).send()
    };
    for namespace in ["prod-ready", "production", "billing2", "lab"] {
        moved(namespace, policy).refused(LOCK, VPC);
    }
    for namespace in ["prod-a", "billing", "prod-lab"] {
        moved(namespace, policy).warned(LOCK, VPC).says("deny mode would refuse");
    }
    moved("a-lab", policy).admitted();
    for relaxed in ["mode: warn", "rules: {immutable-field: warn}"] {
        let stricter =
            format!("{relaxed}\nscopes: [{{namespaces: ['*'], mode: deny, rules: {{immutable-field: deny}}}}]");
        edit(&object("aws-cluster"), "spec: {network: {vpc: {id: vpc-other}}}")
            .under(&stricter)
            .send()
            .warned(LOCK, VPC);
    }
}

#[test]
fn a_namespace_is_in_the_scope_of_its_name_and_a_crd_in_none() {
    let answer = |name, scope: &str| {
        let policy = format!("scopes: [{{namespaces: ['{scope}'], rules: {{holds-clusters: off}}}}]");
        delete(&object(name)).among(&["cluster", "aws-cluster"].map(object).each_ref()).under(&policy).send()
    };
    answer("namespace", "te*").admitted();
    answer("namespace", "other").refused("holds-clusters", "");
    answer("crd", "*").refused("holds-clusters", "");
}

#[test]
fn a_star_works_in_a_condition() {
    let policy = "annotations: [{key: team, when: {namespaces: [prod-*]}}]";
    let answer = |namespace| create(&placed(&object("cluster"), namespace)).under(policy).send();
    answer("prod-a").refused("required-annotation", "metadata.annotations.team");
    answer("dev").admitted();
}

#[test]
fn a_label_is_demanded_kept_and_filled_like_an_annotation() {
    let (cluster, demanded) =
        (object("cluster"), "labels: [{key: env, oneOf: [dev, prod], why: Protection is chosen by it}]");
    let labelled = cluster.labelled("env", "dev");
    for wrong in [cluster.annotated("env", "dev"), cluster.labelled("env", "test")] {
        create(&wrong)
            .under(demanded)
            .send()
            .refused("required-label", ENV)
            .says("by it. [capi-guard/required-label]\n  Add this line under metadata.labels");
        edit(&wrong, "spec: {paused: true}").under(demanded).send().admitted();
    }
    create(&labelled).under(demanded).send().admitted();
    edit(&labelled, "metadata: {labels: null}").under(demanded).send().refused("required-label", ENV);
    let answer = delete(&cluster).under("labels: [{key: env, before: delete}]").send();
    answer
        .refused("required-label", ENV)
        .says("kubectl label --overwrite clusters.cluster.x-k8s.io shop -n team env=VALUE");

    let filled = "labels: [{key: env, default: {fromNamespace: true, value: dev}}]";
    let namespace = object("namespace").labelled("env", "prod").annotated("env", "other");
    create(&cluster).under(filled).among(&[&namespace]).send().stores(&cluster.labelled("env", "prod"));
    create(&cluster).under(filled).send().stores(&labelled);
    edit(&labelled, "metadata: {labels: null}").under(filled).send().stores(&labelled);
}

#[test]
fn a_filled_label_and_a_filled_annotation_meet_each_others_conditions() {
    let policy = "
labels: [{key: a, default: {value: one}}, {key: c, when: {annotations: {b: []}}, default: {value: three}}]
annotations: [{key: b, when: {labels: {a: []}}, default: {value: two}}]";
    let cluster = object("cluster");
    create(&cluster)
        .under(policy)
        .send()
        .stores(&cluster.labelled("a", "one").annotated("b", "two").labelled("c", "three"));
}

fn with_topology(topology: &str) -> Value {
    object("cluster").with(&format!("spec: {{topology: {topology}}}"))
}

#[test]
fn a_lock_picks_an_item_by_its_key_and_says_why() {
    let field = "spec.topology.variables[name=tier].value";
    let policy = format!(
        "rules: {{topology-lock: off}}\nimmutable: [{{kind: Cluster, path: '{field}', why: Billing depends on it}}]"
    );
    let answer = |old: &str, new: &str| {
        edit(&with_topology(&format!("{{variables: {old}}}")), &format!("spec: {{topology: {{variables: {new}}}}}"))
            .under(&policy)
            .send()
    };
    let gold = "[{name: tier, value: gold}, {name: size, value: 1}]";
    answer(gold, "[{name: size, value: 2}, {name: tier, value: gold}]").admitted();
    answer("[{name: size, value: 1}]", gold).admitted();
    answer(gold, "[{name: tier, value: tin}]")
        .refused(LOCK, field)
        .says("once it is set. Billing depends on it. Set it back.");
    answer(gold, "[{name: size, value: gold}]").refused(LOCK, field);
    answer("[{name: tier, value: false}]", "[{name: tier, value: true}]").refused(LOCK, field);
}

#[test]
fn a_lock_holds_in_both_api_versions() {
    let pool = |fields: &str| format!("{{workers: {{machineDeployments: [{{name: web, {fields}}}]}}}}");
    let web = "spec.topology.workers.machineDeployments[name=web]";
    for spellings in [
        [
            ("spec.topology.class".to_owned(), "{class: X}".to_owned()),
            ("spec.topology.classRef.name".into(), "{classRef: {name: X}}".into()),
        ],
        [
            (format!("{web}.strategy.type"), pool("strategy: {type: X}")),
            (format!("{web}.rollout.strategy.type"), pool("rollout: {strategy: {type: X}}")),
        ],
    ] {
        let versions: [fn(&Value) -> Value; 2] = [Value::as_v1beta1, Value::clone];
        let in_version = |index: usize, value| versions[index](&with_topology(&spellings[index].1.replace('X', value)));
        for (locked, _) in &spellings {
            let policy = format!("rules: {{topology-lock: off}}\nimmutable: [{{kind: Cluster, path: '{locked}'}}]");
            for index in [0, 1] {
                let (request, field) =
                    (crate::admission::update(&in_version(index, "a"), &in_version(index, "b")), &spellings[index].0);
                request.under(&policy).send().refused(LOCK, field);
                // In `check` the two sides can differ in their version.
                let old = documents(&[&in_version(1 - index, "a")]);
                let files = [("old.yaml", old.as_bytes()), ("policy.yaml", policy.as_bytes())];
                let check = |value| {
                    run(
                        "check -f - --against old.yaml --policy policy.yaml",
                        &files,
                        &documents(&[&in_version(index, value)]),
                    )
                };
                check("a").quiet();
                check("b").refused(LOCK, field);
            }
        }
    }
}

#[test]
fn check_policy_names_a_mistake_or_a_part_that_does_nothing() {
    let check = |flags, text: &str| run(&format!("check-policy p.yaml {flags}"), &[("p.yaml", text.as_bytes())], "");
    check("", &read("examples/policy.yaml")).ok().says("loads, with 0 warnings");
    check("--values", &read("manifests/chart/values.yaml")).ok();
    check("--values", "replicas: 3\npolicy:\n  labels: [{key: a, pattern: '('}]")
        .exits(2)
        .says("line 3")
        .says("unclosed group");
    for (policy, code, said) in [
        ("scopes: [{namespaces: [Prod]}]", 2, "is not a namespace name"),
        ("scopes: [{namespaces: [], mode: warn}]", 2, "lists no namespace"),
        ("labels: [{key: a, default: {fromUser: true}}]", 2, "cannot be fromUser"),
        ("labels: [{key: a, default: {value: a b}}]", 2, "is not a valid label value"),
        ("immutable: [{kind: Cluster, path: 'spec.a[name=]'}]", 2, "a value and a bracket"),
        ("mode: warn\nscopes: [{namespaces: [a], mode: deny}]", 1, "scopes[0] is stricter in mode"),
        ("rules: {in-use: off}\nscopes: [{namespaces: [a], rules: {in-use: warn}}]", 1, "stricter in in-use"),
        ("scopes: [{namespaces: [a*]}, {namespaces: [ab*], mode: warn}]", 1, "scopes[1] never applies"),
        ("annotations: [{key: a, when: {namespaces: ['prod-.+']}}]", 1, "which is not a valid namespace name"),
    ] {
        check("", policy).exits(code).says(said);
    }
}

#[test]
fn the_released_policies_open_whole() {
    for release in testbed::RELEASES {
        let text = |name| read(&format!("tests/released/{release}/{name}-policy.yaml"));
        let open = |name| Policy::parse(&text(name)).unwrap();
        assert_eq!(format!("{:?}", open("default")), format!("{:?}", Policy::built_in()));
        let cluster = object("cluster").labelled("env", "prod");
        create(&cluster)
            .under(&text("example"))
            .send()
            .refused("required-annotation", r#"metadata.annotations["example.com/cost-center"]"#);
        delete(&cluster).under(&text("example")).send().refused("protected", "");

        let manual = open("manual");
        let marked = object("cluster").labelled("example.com/keep", "");
        let marked = capi_guard::testing::Object::new(serde_json::from_value(marked).unwrap());
        assert_eq!(
            (manual.level("name-collision"), manual.annotations.len(), manual.controllers.len()),
            (Level::Warn, 2, 1)
        );
        assert!(manual.protect.covers(&marked) && manual.protect.crds().count() == 1);
        assert_eq!(manual.locks.len(), text("manual").matches("path: ").count());
        let tagged = object("aws-cluster").with("spec: {additionalTags: {example.com/cost-center: a}}");
        let answer = edit(&tagged, "spec: {additionalTags: null}").under(&text("manual")).send();
        answer.refused(LOCK, r#"spec.additionalTags["example.com/cost-center"]"#);
    }
}

#[test]
fn the_scopes_labels_and_keyed_locks_of_a_released_policy_still_hold() {
    let policy = read("tests/released/915ce70/manual-policy.yaml");
    create(&object("cluster")).under(&policy).send().refused("required-label", ENV);
    create(&placed(&object("cluster"), "legacy-a")).under(&policy).send().warned("required-label", ENV);
    let gold = with_topology("{variables: [{name: tier, value: gold}]}");
    let answer = edit(&gold, "spec: {topology: {variables: [{name: tier, value: tin}]}}").under(&policy).send();
    answer.refused(LOCK, "spec.topology.variables[name=tier].value").says("Billing depends on it.");
}
