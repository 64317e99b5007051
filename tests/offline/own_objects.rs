//! `invalid-policy`, `policy-change` and `own-namespace`.

use base64::prelude::{BASE64_STANDARD, Engine};
use capi_guard::testing::FailureKind;
use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, review};
use testbed::{Guard, GuardSetup};

use crate::admission::{Request, create, delete, update};
use crate::{binary, run};

const RULE: &str = "invalid-policy";
const FIELD: &str = r#"data["policy.yaml"]"#;
const IMAGE: &str = "capi-guard.dev/image";
const BAD: &str = "mode: deny\nimmutable: [{kind: AWSCluster, path: 'spec.network.subnets[*].id'}]";
const ROLL_OUT: &str = "scopes: [{namespaces: ['*'], mode: warn}]";

fn stored(policy: &str) -> Value {
    let metadata = json!({"name": "capi-guard", "namespace": "guard", "annotations": {IMAGE: "guard:1"}});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"policy.yaml": policy}})
}

fn replace_with(new: &Value) -> Request {
    update(&stored("{}"), new).installed_in("guard")
}

#[test]
fn a_policy_that_does_not_load_is_refused_with_the_loaders_message() {
    for (new, cause) in [
        (stored(BAD), "line 2: expected an index"),
        (stored("mdoe: warn"), "did you mean \"mode\"?"),
        (stored("# mode: warn"), "it is empty"),
        (stored("{}").with("data: {policy.yaml: null, policy.yml: '{}'}"), "the key is missing"),
        (stored(BAD).with("metadata: {annotations: null}"), "line 2"),
    ] {
        replace_with(&new).send().refused(RULE, FIELD).says(cause);
        create(&new).installed_in("guard").send().refused(RULE, FIELD).says(cause);
    }
}

#[test]
fn only_the_rules_own_level_relaxes_it() {
    let under = |policy| update(&stored("{}"), &stored(BAD)).under(policy).installed_in("guard").send();
    for policy in ["mode: warn", ROLL_OUT, "scopes: [{namespaces: [guard], rules: {invalid-policy: off}}]"] {
        under(policy).refused(RULE, FIELD);
    }
    under("rules: {invalid-policy: warn}").warned(RULE, FIELD);
    under("rules: {invalid-policy: off}").admitted();
}

#[test]
fn a_policy_for_another_image_only_draws_a_warning() {
    let next = stored("newKey: 1").annotated(IMAGE, "guard:2");
    replace_with(&next).send().warned(RULE, FIELD);
    update(&stored("{}").with("metadata: {annotations: null}"), &next).send().warned(RULE, FIELD);
    // A second edit, before the new Pods have taken over.
    update(&next, &next.with("data: {policy.yaml: 'newKey: 2'}")).send().warned(RULE, FIELD);
    update(&next, &next.labelled("a", "b")).send().admitted();
}

#[test]
fn a_policy_loads_however_it_was_saved() {
    let utf16: Vec<u8> = "\u{feff}mode: warn\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut binary = stored("").with("data: null");
    binary["binaryData"] = json!({"policy.yaml": BASE64_STANDARD.encode(utf16)});
    for new in [binary, stored("\u{feff}mode: warn\r\n"), stored("{mode: warn}")] {
        replace_with(&new).send().warned("policy-change", FIELD).says("weakens mode");
    }
}

#[test]
fn an_edit_that_weakens_the_policy_draws_a_warning_and_one_that_tightens_it_none() {
    let selecting = |selector: &str| format!("protect: {{selector: {selector}}}");
    let among =
        |values: &str| selecting(&format!("{{matchExpressions: [{{key: env, operator: In, values: [{values}]}}]}}"));
    let production = selecting("{matchLabels: {env: prod}}");
    for (strong, weak, key) in [
        ("{}", "mode: warn", "mode"),
        ("{}", "rules: {protected: warn}", "rules"),
        ("{}", "scopes: [{namespaces: [lab-*], mode: warn}]", "scopes"),
        ("scopes: [{namespaces: [lab-a], mode: warn}]", "scopes: [{namespaces: [lab-*], mode: warn}]", "scopes"),
        (&production, "{}", "protect.selector"),
        (&production, &selecting("{matchLabels: {env: prod, tier: a}}"), "protect.selector"),
        (&among("prod, stage"), &production, "protect.selector"),
        ("protect: {marks: [a.b/c, a.b/d]}", "protect: {marks: [a.b/d]}", "protect.marks"),
        ("protect: {crds: [widgets.a.b]}", "{}", "protect.crds"),
    ] {
        let send = |old, new| update(&stored(old), &stored(new)).installed_in("guard").send();
        send(strong, weak).warned("policy-change", FIELD).says(&format!("weakens {key},"));
        send(weak, strong).admitted();
    }
    update(&stored(&production), &stored(&among("prod"))).installed_in("guard").send().admitted();
    create(&stored("mode: warn")).installed_in("guard").send().warned("policy-change", FIELD);
}

#[test]
fn a_weakened_policy_is_logged() {
    let guard = Guard::start(binary(), GuardSetup::default());
    let edit = review(&stored("protect: {selector: {}}"), &stored("mode: warn"));
    assert_eq!(guard.client(None).call("POST", "/validate", &edit).json()["response"]["allowed"], true);
    let log = guard.log_with("policy-weakened");
    let line: Value = serde_json::from_str(log.lines().find(|line| line.contains("policy-weakened")).unwrap()).unwrap();
    assert_eq!(json!([line["user"], line["fields"]]), json!([testbed::PERSON, "mode,protect.selector"]), "{line}");
}

#[test]
fn the_policy_stays_while_the_hooks_are_registered() {
    const HOOKS: &str = "ValidatingWebhookConfiguration";
    let hooks =
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": HOOKS, "metadata": {"name": "capi-guard"}});
    let request = |policy| delete(&stored("{}")).under(policy).installed_in("guard");
    for policy in ["{}", "mode: warn", ROLL_OUT] {
        request(policy).among(&[&hooks]).send().refused("policy-change", "").says("remove the hooks first");
    }
    request("{}").send().admitted();
    request("{}").failing(HOOKS, FailureKind::Forbidden).send().warned("policy-change", "");
    request("{}").without_api().send().refused("policy-change", "").code(503);
    delete(&stored("{}")).installed_in("other").among(&[&hooks]).send().admitted();
}

#[test]
fn other_config_maps_are_left_alone() {
    for metadata in ["metadata: {name: other}", "metadata: {namespace: other}"] {
        create(&stored(BAD).with(metadata)).installed_in("guard").send().admitted();
    }
    let check = |manifest: Value| run("check -f -", &[], &manifest.to_string());
    check(stored("").with("data: {policy.yaml: null, values.yaml: 'a: b'}")).quiet();
    check(stored(BAD)).refused(RULE, FIELD);
}

#[test]
fn the_guards_namespace_is_kept_in_every_scope_and_in_spite_of_an_override() {
    let namespace = object("namespace").annotated("capi-guard.dev/override", "own-namespace@2030-01-01T13:00:00Z");
    let delete_under = |policy, own| delete(&namespace).under(policy).installed_in(own).send();
    for policy in ["{}", ROLL_OUT] {
        delete_under(policy, "team").refused("own-namespace", "").says("helm uninstall capi-guard -n team");
    }
    delete_under("mode: warn", "team").warned("own-namespace", "");
    delete_under("{}", "guard").admitted();
}
