//! Files that are generated from the code. `UPDATE_GENERATED=1` rewrites them.

use capi_guard::testing::{Cli, Policy, hooks};
use clap::CommandFactory;
use regex::Regex;

use crate::run;

#[test]
fn the_chart_has_the_hooks_of_the_rules() {
    testbed::assert_generated("manifests/chart/hooks.json", &(serde_json::to_string_pretty(&hooks()).unwrap() + "\n"));
}

#[test]
fn the_chart_has_the_policy_of_cluster_keys() {
    let printed = run("webhook-config --service a/b --cluster-keys", &[], "").ok().stdout;
    let objects: Vec<serde_json::Value> = serde_saphyr::from_multiple(&printed).unwrap();
    testbed::assert_generated(
        "manifests/chart/cluster-keys.json",
        &(serde_json::to_string_pretty(&objects[2..]).unwrap() + "\n"),
    );
}

/// The names that a policy accepts in place of `NAME`, going by its error.
fn valid_names(policy: &str) -> Vec<String> {
    let message = Policy::parse(policy).unwrap_err().message;
    message.split_once("(valid: ").unwrap().1.trim_end_matches(')').split(", ").map(String::from).collect()
}

#[test]
fn the_chart_knows_every_rule_every_guarded_kind_and_this_version() {
    let file = "manifests/chart/values.schema.json";
    let mut schema = testbed::read(file);
    for (member, policy) in [("Cluster", "immutable: [{kind: NAME}]"), ("immutable-field", "rules: {NAME: off}")] {
        let list = Regex::new(&format!(r#""enum": \[[^\]]*"{member}"[^\]]*\]"#)).unwrap();
        assert_eq!(list.find_iter(&schema).count(), 1);
        schema = list.replace(&schema, format!(r#""enum": ["{}"]"#, valid_names(policy).join(r#"", ""#))).into_owned();
    }
    testbed::assert_generated(file, &schema);
    assert!(testbed::read("manifests/chart/Chart.yaml").contains(concat!("appVersion: ", env!("CARGO_PKG_VERSION"))));
}

#[test]
fn the_policys_schema_is_the_charts_and_has_every_key() {
    let chart: serde_json::Value = serde_json::from_str(&testbed::read("manifests/chart/values.schema.json")).unwrap();
    let mut schema = chart["properties"]["policy"].clone();
    for key in ["$schema", "definitions"] {
        schema[key] = chart[key].clone();
    }
    for (policy, pointer) in [
        ("NAME: 1", ""),
        ("scopes: [{NAME: 1}]", "/properties/scopes/items"),
        ("labels: [{NAME: 1}]", "/definitions/entry"),
        ("immutable: [{NAME: 1}]", "/properties/immutable/items"),
        ("protect: {NAME: 1}", "/properties/protect"),
        ("gates: [{NAME: 1}]", "/properties/gates/items"),
        ("gates: [{windows: [{NAME: 1}]}]", "/properties/gates/items/properties/windows/items"),
        ("gates: [{freezes: [{NAME: 1}]}]", "/properties/gates/items/properties/freezes/items"),
        ("overrides: {NAME: 1}", "/properties/overrides"),
    ] {
        let mut keys = valid_names(policy);
        keys.sort();
        assert!(schema.pointer(pointer).unwrap()["properties"].as_object().unwrap().keys().eq(&keys), "{keys:?}");
    }
    testbed::assert_generated("manifests/policy.schema.json", &(serde_json::to_string_pretty(&schema).unwrap() + "\n"));
}

#[test]
fn the_rules_page_is_what_explain_prints() {
    let mut page = "# Rules\n\nThis page is generated from the text that `capi-guard explain` prints. Every rule is enforced by default. \
                    [The policy page](policy.md)\nexplains modes, overrides and who is exempt.\n\n| Rule | What it does |\n|---|---|\n"
        .to_owned();
    let explain = |id: &str| run(&format!("explain {id}"), &[], "").ok().stdout;
    let overview = explain("");
    let rules = || overview.lines().map_while(|line| line.split_once(' '));
    page.extend(rules().map(|(id, summary)| format!("| [`{id}`](#{id}) | {} |\n", summary.trim())));
    page.extend(rules().map(|(id, _)| format!("\n{}", explain(id))));
    testbed::assert_generated("docs/rules.md", &page);
}

#[test]
fn the_doctor_page_has_what_explain_prints_of_each_check() {
    let explain = |id: &str| run(&format!("explain {id}"), &[], "").ok().stdout;
    let mut table = "| Check | Reports |\n|---|---|\n".to_owned();
    for (id, summary) in
        explain("").split_once("doctor checks:").unwrap().1.lines().filter_map(|line| line.split_once(' '))
    {
        let page = explain(&format!("broken[{id}]:"));
        let doc = page.split_once("This is a check of `doctor`.").map_or(summary, |(_, doc)| doc);
        table += &format!("| `{id}` | {} |\n", doc.trim());
    }
    let page = testbed::read("docs/doctor.md");
    let (before, rest) = page.split_once("| Check |").unwrap();
    testbed::assert_generated("docs/doctor.md", &format!("{before}{table}\n{}", rest.split_once("\n\n").unwrap().1));
}

#[test]
fn the_command_reference_is_what_help_prints() {
    let mut page =
        "# Commands\n\nThis page is generated from `--help`. Every command exits with 2 if its flags or its policy are not valid.\n".to_owned();
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    for command in cli.get_subcommands_mut() {
        let help: String =
            command.render_help().to_string().lines().map(|line| format!("{}\n", line.trim_end())).collect();
        page += &format!("\n## {}\n\n```text\n{help}```\n", command.get_name());
    }
    testbed::assert_generated("docs/commands.md", &page);
}
