//! The ways in which manifests are saved, and broken.

use serde_json::{Value, json};
use testbed::fixtures::yaml;
use testbed::{Output, read};

use crate::run;

const CLEAN: &str = "\
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: shop
spec:
  region: eu-west-1
  network:
    vpc:
      cidrBlock: 10.0.0.0/8
";

fn check(file: impl AsRef<[u8]>) -> Output {
    run("check -f m.yaml", &[("m.yaml", file.as_ref())], "")
}

#[test]
fn every_form_gives_the_same_finding_at_its_own_line() {
    let utf16 = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let other = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  script: |\n    ---\n    ${HOME}\n";
    let merged = CLEAN
        .replace("spec:\n", "x-vpc: &vpc {cidrBlock: 10.0.0.0/8}\nspec:\n")
        .replace("cidrBlock: 10.0.0.0/8\n", "<<: *vpc\n");
    let list = format!("apiVersion: v1\nkind: List\nitems:\n- {}", CLEAN.replace('\n', "\n  "));
    let pretty = serde_json::to_string_pretty(&yaml(CLEAN)).unwrap();
    let forms: [(Vec<u8>, usize); 14] = [
        (CLEAN.into(), 9),
        (CLEAN.trim_end().into(), 9),
        (CLEAN.replace('\n', "\r\n").into(), 9),
        (format!("\u{feff}{CLEAN}").into(), 9),
        (utf16, 9),
        (format!("---\n# Source: chart/é.yaml\n---\n\n--- # next\n{CLEAN}...\n---\n").into(), 14),
        (format!("%YAML 1.1\n---\n{CLEAN}").into(), 11),
        (format!("{other}---\n\u{feff}{CLEAN}").into(), 17),
        (merged.into(), 10),
        (list.into(), 12),
        (pretty.replace("  ", "\t").into(), 10),
        (format!("{}\n{pretty}", yaml(other)).into(), 11),
        (json!({"apiVersion": "v1", "kind": "List", "items": [yaml(CLEAN)]}).to_string().into(), 1),
        (format!("{CLEAN}status: {{ready: yes}}\n").into(), 9),
    ];
    for (form, line) in forms {
        let output = run("check -o json -f m.yaml", &[("m.yaml", &form)], "").exits(1);
        let report: Value = serde_json::from_str(&output.stdout).unwrap();
        let [finding] = report["findings"].as_array().unwrap().as_slice() else { panic!("{report}") };
        let found = json!([finding["rule"], finding["field"], finding["location"]["line"]]);
        assert_eq!(
            found,
            json!(["network-layout", "spec.network.vpc.cidrBlock", line]),
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn a_folder_is_read_recursively_and_other_files_are_left_alone() {
    let files: [(&str, &[u8]); 4] = [
        ("m/a/b.YML", CLEAN.as_bytes()),
        ("m/README.md", b": ["),
        ("m/.git/x.yaml", b": ["),
        ("m/values.yaml", b"a: 1"),
    ];
    run("check -f m", &files, "")
        .refused("network-layout", "cidrBlock")
        .says("m/a/b.YML:9")
        .says("1 refusal, 0 warnings, 0 errors.\nSkipped 1 file with no Kubernetes object: m/values.yaml.");
}

#[test]
fn a_mistake_in_the_input_has_its_file_and_line() {
    for (file, said, place) in [
        (CLEAN.replace("eu-west-1", "${AWS_REGION}"), r#"unfilled variable "${AWS_REGION}""#, "m.yaml:6:11"),
        (format!("{CLEAN}---\n{CLEAN}"), "given twice; the first is at m.yaml:4", "m.yaml:14:9"),
        (format!("{CLEAN}---\na: 1\nb: [\n"), "not valid YAML", "m.yaml:12"),
        (CLEAN.replace("  name", "\tname"), "not valid YAML", "m.yaml:4"),
        (CLEAN.replace("kind: AWSCluster\n", ""), "it has no kind", "m.yaml:3"),
        (CLEAN.replace("shop", "123"), "is missing or is not a string", "m.yaml:4"),
    ] {
        check(file).exits(2).says(said).says(place);
    }
    check("# nothing\n").exits(2).says("no Kubernetes object");
    check(b"a: 1\nb: \xe9\n").exits(2).says("m.yaml: line 2 is not UTF-8");
    run("check -f absent.yaml", &[], "").exits(2).says("cannot read absent.yaml");
    run("check -n lab -f -", &[], &CLEAN.replace("name: shop", "{name: shop, namespace: team}"))
        .exits(2)
        .says("the namespace given with -n");
}

#[test]
fn a_field_of_the_wrong_type_is_an_error_and_is_not_planned_as_absent() {
    let [plain, classy] = ["cluster", "clusterclass"].map(|name| read(&format!("examples/{name}.yaml")));
    for (old, from, to, said) in [
        (
            &plain,
            "replicas: 2",
            "replicas: \"2\"",
            "spec.replicas: is a string, but the API server takes only an integer",
        ),
        (&plain, "replicas: 2", "replicas: 2.5", "spec.replicas: is a number"),
        (&plain, "region: us-east-1", "region: [us-east-1]", "spec.region: is a list"),
        (&classy, "replicas: 2", "replicas: '2'", "spec.topology.workers.machineDeployments[0].replicas: is a string"),
        (&classy, "version: v1.33.4", "version: 1.33", "spec.topology.version: is a number"),
    ] {
        let line = 1 + old.lines().position(|line| line.contains(from)).unwrap();
        let output = run("check -f - --against old.yaml", &[("old.yaml", old.as_bytes())], &old.replacen(from, to, 1));
        output.exits(2).says(said).says(&format!("<stdin>:{line}:")).hides("to 1").hides("-> 1");
    }
    let label = CLEAN.replace("name: shop", "{name: shop, labels: {capi-guard.dev/protected: true}}");
    check(label).exits(2).says(r#"metadata.labels["capi-guard.dev/protected"]: is a boolean"#);
    check("{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: '2'}}").quiet();
}

#[test]
fn no_mistake_in_a_secret_shows_its_value() {
    let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n";
    for broken in [
        format!("{head}stringData:\n  key: hunter2: x\n"),
        format!("{head}stringData:\n  key: \"hunter2\n"),
        format!("{head}stringData:\n  key: *hunter2\n"),
        format!("{head}stringData:\n  key: !!int hunter2\n"),
        format!("stringData:\n\tkey: hunter2\n{head}"),
        r#"{"apiVersion": "v1", "kind": "Secret", "stringData": {"key": "hunter2" "#.to_owned(),
        json!({"apiVersion": "v1", "kind": "List", "items": [yaml(CLEAN), yaml(&format!("{head}data: {{key: hunter2}}"))]}).to_string(),
    ] {
        for format in ["text", "json", "github"] {
            let output = run(&format!("check -o {format} -f m.yaml"), &[("m.yaml", broken.as_bytes())], "");
            assert_ne!(output.code, 0, "{broken}");
            output.says("m.yaml").hides("hunter2");
        }
    }
}

#[test]
fn no_text_of_a_file_becomes_a_command_to_the_ci_runner() {
    let manifest = CLEAN.replace("shop", "'##[error]a'").replace("10.0.0.0/8", "'##vso[task.complete]'");
    for format in ["text", "json", "github"] {
        let output = run(&format!("check -o {format} -f ."), &[("##[group]a.yaml", manifest.as_bytes())], "");
        output.says("invalid-value").hides("##[").hides("##vso[");
    }
    run("check -f ##[error]absent", &[], "").exits(2).hides("##[");
}

#[test]
fn a_finding_points_at_its_field_whatever_the_key() {
    let long = "k".repeat(120);
    for key in ["cost center", r#"a\"]b"#, r"a\tb", &long] {
        let [old, new] =
            ["one", "two"].map(|value| format!("{CLEAN}  additionalTags:\n    a: b\n    \"{key}\": {value}\n"));
        let policy = b"immutable: [{kind: AWSCluster, path: spec.additionalTags}]";
        let files: [(&str, &[u8]); 2] = [("old.yaml", old.as_bytes()), ("p.yaml", policy)];
        let output = run("check -f - --against old.yaml --policy p.yaml", &files, &new);
        output.refused("immutable-field", "spec.additionalTags[").says("<stdin>:12:");
    }
}

#[test]
fn kept_subnet_details_are_reported_at_the_list() {
    let subnets = |details| format!("{CLEAN}    subnets:\n    - {{id: a{details}}}\n");
    let dump = subnets(", resourceID: subnet-0a").replace("name: shop", "{name: shop, uid: one}");
    let output = run("check -o json -f - --against dump.yaml", &[("dump.yaml", dump.as_bytes())], &subnets("")).ok();
    let finding = &serde_json::from_str::<Value>(&output.stdout).unwrap()["findings"][0];
    let found = json!([finding["rule"], finding["field"], finding["location"]["line"]]);
    assert_eq!(found, json!(["kept-value", "spec.network.subnets", 10]));
    output.says("(resourceID) is blank");
}

#[test]
fn json_escapes_are_read_in_a_json_file_and_among_yaml() {
    let json = yaml(CLEAN).to_string().replace(r#""name""#, r#""labels":{"a":"\ud83d\ude00\/"},"name""#);
    for file in [json.clone(), format!("---\n{json}\n---\n")] {
        check(file).refused("network-layout", "spec.network.vpc.cidrBlock").says("0 errors");
    }
}

#[test]
fn one_broken_document_does_not_hide_the_others() {
    check(format!("a: [\n---\n{CLEAN}")).exits(2).says("[capi-guard/network-layout]");
}

#[test]
fn input_past_a_limit_is_refused() {
    let level = |depth: usize| format!("a{}: &a{0} [{}]\n", depth + 1, format!("*a{depth},").repeat(9));
    check(format!("a0: &a0 x\n{}", (0..12).map(level).collect::<String>())).exits(2).says("over 20 times its size");
    check(format!("a: {}", "[".repeat(100_000))).exits(2).says("not valid YAML");
    check(format!("{}{}", "[".repeat(100_000), "]".repeat(100_000))).exits(2).says("not valid YAML");
    run("check -f /dev/zero", &[], "").exits(2).says("limit of 128 MiB");
}

#[test]
fn a_files_control_characters_never_reach_the_terminal() {
    let manifest = CLEAN.replace("10.0.0.0/8", r#""\e[2J""#);
    let output = run("check -f .", &[("\u{1b}]0;x\u{7}.yaml", manifest.as_bytes())], "");
    output.refused("invalid-value", "cidrBlock").says(r"\u{1b}]0;x").hides("\u{1b}");
}
