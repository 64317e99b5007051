//! `check` as the gate of a pull request.

use serde_json::{Value, json};
use testbed::fixtures::{Edit, object};
use testbed::read;

use crate::check::{against, documents, findings};
use crate::run;

const ASSUMED: &str = "assumes that the previous manifests are running";

#[test]
fn a_removed_object_is_counted_and_with_prune_judged() {
    let [cluster, aws_cluster, other] =
        [object("cluster").labelled("capi-guard.dev/protected", "true"), object("aws-cluster"), object("template")];
    let earlier = [&cluster, &aws_cluster, &other];
    let counted = against(&earlier, &[&other], "").quiet().stdout;
    assert!(counted.ends_with(
        "Not checked: 2 objects in --against and not in -f. Add --prune to check removed objects as deletes.\n"
    ));
    for left in [&[&other][..], &[]] {
        let output = against(&earlier, left, "--prune").refused("protected", "Cluster team/shop");
        output.says("--> old.yaml:2:").hides("Not checked");
    }
    against(&earlier, &earlier, "").quiet().hides("--prune");
    run("check -f - --prune", &[], "").exits(2).says("--against");
}

#[test]
fn a_prune_is_judged_after_the_applies_and_users_go_first() {
    let [cluster, template, deployment] = ["cluster", "template", "deployment"].map(object);
    let earlier = [&template, &deployment, &cluster];
    against(&earlier, &[&cluster, &deployment], "--prune").refused("in-use", "AWSMachineTemplate team/large");
    against(&earlier, &[&cluster], "--prune").quiet().says("and 2 removals");
    let [renamed, rotated] = [&template, &deployment].map(|one| one.to_string().replace(r#":"large""#, r#":"larger""#));
    let rotation = format!("{cluster}\n{renamed}\n{rotated}");
    run("check -f - --against old.yaml --prune", &[("old.yaml", documents(&earlier).as_bytes())], &rotation).quiet();
}

#[test]
fn a_prune_leaves_what_is_made_by_a_controller_or_in_a_broken_file() {
    let [cluster, aws_cluster] = ["cluster", "aws-cluster"].map(object);
    against(&[&cluster, &aws_cluster], &[&cluster], "--prune").refused("delete-order", "AWSCluster team/shop");
    let generated = aws_cluster.with("metadata: {uid: a}").labelled("topology.cluster.x-k8s.io/owned", "");
    against(&[&cluster, &generated], &[&cluster], "--prune").quiet().hides("removal");
    let old = documents(&[&cluster.labelled("capi-guard.dev/protected", "true")]);
    run("check -f - --against old.yaml --prune", &[("old.yaml", old.as_bytes())], "a: [").exits(2).hides("protected");
}

#[test]
fn a_keep_mark_counts_only_for_the_tool_that_manages_the_object() {
    let keep_marks = [
        "annotations: {argocd.argoproj.io/sync-options: 'Delete=false, Prune=false'}",
        "annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}",
        "annotations: {helm.sh/resource-policy: keep}",
    ];
    let managers = [
        "annotations: {argocd.argoproj.io/tracking-id: 'fleet:cluster.x-k8s.io/Cluster:team/shop'}",
        "labels: {kustomize.toolkit.fluxcd.io/name: fleet}",
        "annotations: {meta.helm.sh/release-name: fleet}",
    ];
    let protected = object("cluster").labelled("capi-guard.dev/protected", "true");
    let with = |object: &Value, metadata: &str| object.with(&format!("metadata: {{{metadata}}}"));
    let prune = |earlier: &[&Value]| against(earlier, &[], "--prune -o json");
    let actions = |output: &testbed::Output| {
        let report: Value = serde_json::from_str(&output.stdout).unwrap();
        report["effects"].as_array().unwrap().iter().map(|effect| effect["action"].clone()).collect::<Vec<_>>()
    };
    for (tool, mark) in keep_marks.iter().enumerate() {
        let marked = with(&protected, mark);
        for (other, manager) in managers.iter().enumerate() {
            // Only the stored object shows its tool.
            let output = prune(&[&marked, &with(&marked, manager).with("metadata: {uid: a}")]);
            if other == tool {
                assert_eq!((findings(&output), actions(&output)), (vec![], vec![]), "{mark}");
            } else {
                assert_eq!(findings(&output.exits(1)), ["refused protected -"], "{mark} under {manager}");
            }
        }
        for unclear in [marked.clone(), managers.iter().fold(marked, |object, manager| with(&object, manager))] {
            assert_eq!(actions(&prune(&[&unclear]).ok()), ["unknown"], "{unclear}");
        }
    }
}

#[test]
fn previous_manifests_are_taken_to_be_running_unless_a_dump_says_otherwise() {
    let cluster = object("cluster")
        .with("spec: {controlPlaneEndpoint: null, clusterNetwork: {pods: {cidrBlocks: [10.8.0.0/16]}}}");
    for (old, edit, field) in [
        (cluster, "spec: {clusterNetwork: {pods: {cidrBlocks: [10.9.0.0/16]}}}", "spec.clusterNetwork.pods.cidrBlocks"),
        (object("new-aws-cluster"), "spec: {controlPlaneLoadBalancer: {loadBalancerType: alb}}", "loadBalancerType"),
    ] {
        let new = old.with(edit);
        against(&[&old], &[&new], "").refused("immutable-field", field).says(ASSUMED);
        against(&[&old, &old.with("metadata: {uid: a}")], &[&new], "").quiet();
    }
    let old = object("new-aws-cluster");
    against(&[&old], &[&old.with("spec: {region: other}")], "")
        .refused("immutable-field", "spec.region")
        .hides(ASSUMED);
    // The controller has written an endpoint that the previous manifest does not show.
    let stated = old.with("spec: {controlPlaneEndpoint: {host: a, port: 6443}}");
    against(&[&old], &[&stated], "").quiet();
}

#[test]
fn a_reference_to_nothing_draws_a_warning_with_the_nearest_name() {
    let check = |text: &str, flags| run(&format!("check -f - {flags}"), &[], text);
    for (file, from, to, field) in [
        (
            "cluster",
            "Template, name: demo-workers}",
            "Template, name: demo-wrokers}",
            "spec.template.spec.infrastructureRef.name",
        ),
        ("cluster", "AWSCluster, name: demo}", "AWSCluster, name: dmeo}", "spec.infrastructureRef.name"),
        ("cluster", "Plane, name: demo-control-plane}", "Plane, name: demo-cp}", "spec.controlPlaneRef.name"),
        ("clusterclass", "classRef: {name: standard}", "classRef: {name: standrad}", "spec.topology.classRef.name"),
    ] {
        let text = read(&format!("examples/{file}.yaml")).replace(from, to);
        assert_eq!(findings(&check(&text, "-o json").ok()), [format!("warning missing-reference {field}")]);
        let meant = from.rsplit(' ').next().unwrap().trim_end_matches('}');
        check(&text, "--strict").exits(1).says(&format!("Did you mean \"{meant}\"?"));
        run("check -f - --strict --policy p", &[("p", b"rules: {missing-reference: off}")], &text).quiet();
    }
    let user = object("new-aws-cluster").with("spec: {identityRef: {kind: AWSClusterRoleIdentity, name: nobody}}");
    check(&documents(&[&user, &object("identity")]), "")
        .ok()
        .says("spec.identityRef.name: refers to AWSClusterRoleIdentity nobody");
    check(
        &documents(&[&user, &object("deployment"), &object("cluster").with("spec: {infrastructureRef: null}")]),
        "--strict",
    )
    .quiet();
}

#[test]
fn what_conversion_or_a_default_makes_differ_is_no_change() {
    let spec = |patch: &str| object("template").with(&format!("spec: {{template: {{spec: {patch}}}}}"));
    let dump = |object: Value| object.with("metadata: {uid: a}");
    let hidden = spec("{marketType: Spot}").to_string();
    let applied =
        |object: Value| object.annotated("kubectl.kubernetes.io/last-applied-configuration", &object.to_string());
    for (old, new) in [
        (dump(spec("{}")), spec("{}").as_v1beta1()),
        (dump(applied(spec("{hostAffinity: host, marketType: Spot}"))), spec("{}").as_v1beta1()),
        (dump(spec("{subnet: {id: a}}")), spec("{failureDomain: a, subnet: {id: a, arn: b}}").as_v1beta1()),
        (spec("{failureDomain: a, ignition: {}}").as_v1beta1(), spec("{ignition: {}}")),
        (
            dump(spec("{}").as_v1beta1()).annotated("cluster.x-k8s.io/conversion-data", &hidden),
            spec("{marketType: Spot}"),
        ),
        (
            dump(spec("{}").as_v1beta1()).annotated("cluster.x-k8s.io/conversion-data", "{}"),
            spec("{failureDomain: a}").as_v1beta1(),
        ),
    ] {
        against(&[&old], &[&new], "").quiet();
        let changed = new.with("spec: {template: {spec: {instanceType: other}}}");
        let found = findings(&against(&[&old], &[&changed], "-o json"));
        assert_eq!(found, ["refused immutable-template spec.template.spec.instanceType"]);
    }
    against(&[&spec("{}").as_v1beta1()], &[&spec("{marketType: Spot}")], "")
        .refused("immutable-template", "marketType");
}

const ODD_FILE: &str = "a, b:c%.yaml";

fn report_on_odd_text(format: &str) -> String {
    let manifest = read("examples/cluster.yaml").replace("10.0.0.0/16", r#""{0}%0A\n::error::[a](b)""#);
    run(&format!("check -f . -o {format}"), &[(ODD_FILE, manifest.as_bytes())], "").exits(1).stdout
}

#[test]
fn a_workflow_command_stays_one_line() {
    let report = report_on_odd_text("github");
    let [finding, summary] = report.lines().collect::<Vec<_>>()[..] else { panic!("{report}") };
    let start =
        "::error file=a%2C b%3Ac%25.yaml,line=19,col=30,title=capi-guard/invalid-value::AWSCluster default/demo: ";
    assert!(finding.starts_with(start) && finding.contains(r"{0}%250A\n::error::"), "{finding}");
    assert!(summary.starts_with("Checked 6 objects"));
}

#[test]
fn sarif_has_a_rule_a_place_and_plain_text_for_each_finding() {
    let log: Value = serde_json::from_str(&report_on_odd_text("sarif")).unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!([&log["version"], &result["ruleId"], &result["level"]], ["2.1.0", "invalid-value", "error"]);
    assert!(run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"]));
    let place =
        json!({"artifactLocation": {"uri": "a%2C%20b%3Ac%25.yaml"}, "region": {"startLine": 19, "startColumn": 30}});
    assert_eq!(result["locations"], json!([{"physicalLocation": place}]));
    assert!(result["message"]["text"].as_str().unwrap().contains(r"{{0}}%0A\n::error::[a]\(b)"), "{result}");
}

#[test]
fn no_control_character_of_a_file_reaches_the_terminal() {
    let manifest = object("new-aws-cluster").with("{metadata: {name: ODD}, spec: {network: {vpc: {cidrBlock: ODD}}}}");
    let odd = "a\u{9b}2J\u{7f}\u{202e}";
    for text in [manifest.to_string().replace("ODD", odd), format!("a: [{odd}")] {
        for format in ["text", "json", "sarif", "github"] {
            let output = run(&format!("check -f . -o {format}"), &[(&format!("{odd}.yaml"), text.as_bytes())], "");
            assert!(output.code > 0 && output.text().is_ascii() && !output.text().contains('\u{7f}'), "{output:?}");
        }
    }
}

#[test]
fn bare_carriage_returns_end_lines() {
    let manifest = read("examples/cluster.yaml").replace("10.0.0.0/16", "10.0.0.0/8");
    let [clean, old_mac] = ["\n", "\r"].map(|end| run("check -f -", &[], &manifest.replace('\n', end)).exits(1).stdout);
    assert_eq!(clean, old_mac);
}

#[test]
fn a_finding_far_into_one_line_has_its_column() {
    let bad = object("new-aws-cluster").with("spec: {network: {vpc: {cidrBlock: wrong}}}");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [object("template").annotated("a", &"é".repeat(3000)), bad]});
    let text = format!("\n\n{list}");
    let report: Value = serde_json::from_str(&run("check -o json -f -", &[], &text).exits(1).stdout).unwrap();
    let column = text.trim().split("\"wrong\"").next().unwrap().chars().count() + 1;
    assert_eq!(report["findings"][0]["location"], json!({"file": "<stdin>", "line": 3, "column": column}));
}

#[test]
fn among_hundreds_of_one_name_the_two_that_collide_are_refused() {
    let mut objects = Vec::new();
    // Neither twin is among the first hundred, and nothing but its Cluster's reference links a holder to the name.
    for index in 0..250 {
        let identity = if index == 170 { 103 } else { index };
        let holder = object("new-aws-cluster")
            .with(&format!("spec: {{identityRef: {{kind: AWSClusterRoleIdentity, name: r{identity}}}}}"));
        let cluster = object("cluster").with(&format!("spec: {{infrastructureRef: {{name: aws-{index}}}}}"));
        let holder = holder.with(&format!("metadata: {{name: aws-{index}}}"));
        objects.extend([cluster, holder].map(|one| one.with(&format!("metadata: {{namespace: n{index}}}"))));
    }
    let report: Value =
        serde_json::from_str(&against(&[], &objects.iter().collect::<Vec<_>>(), "-o json").exits(1).stdout).unwrap();
    let refused = report["findings"].as_array().unwrap().iter().filter(|finding| finding["level"] == "refused");
    let shown = |finding: &Value| {
        format!("{} {}", finding["rule"].as_str().unwrap(), finding["object"]["namespace"].as_str().unwrap())
    };
    assert_eq!(
        refused.map(shown).collect::<Vec<_>>(),
        ["n103", "n103", "n170", "n170"].map(|namespace| format!("name-collision {namespace}"))
    );
}

#[test]
fn quiet_notices_a_warning_in_each_format() {
    let manifest = documents(&[&object("cluster").annotated("capi-guard.dev/protcted", "true")]);
    for format in ["text", "json", "sarif", "github"] {
        let output = run(&format!("check -f - -o {format}"), &[], &manifest).ok();
        assert!(std::panic::catch_unwind(|| output.quiet()).is_err(), "{format}");
    }
}
