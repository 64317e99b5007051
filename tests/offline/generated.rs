//! Files that are generated from the code. `UPDATE_GENERATED=1` rewrites them.

use capi_guard::cli::Cli;
use capi_guard::{explain, registration, rules};
use clap::CommandFactory;

#[test]
fn the_chart_has_the_hooks_of_the_rules() {
    testbed::assert_generated(
        "manifests/chart/hooks.json",
        &(serde_json::to_string_pretty(&registration::hooks()).unwrap() + "\n"),
    );
}

#[test]
fn the_chart_knows_every_rule_and_this_version() {
    let schema: serde_json::Value = serde_json::from_str(&testbed::read("manifests/chart/values.schema.json")).unwrap();
    let ids: Vec<_> = rules::ALL.iter().map(|rule| rule.id).collect();
    assert_eq!(schema["properties"]["policy"]["properties"]["rules"]["propertyNames"]["enum"], serde_json::json!(ids));
    assert!(testbed::read("manifests/chart/Chart.yaml").contains(concat!("appVersion: ", env!("CARGO_PKG_VERSION"))));
}

#[test]
fn the_rules_page_is_what_explain_prints() {
    let mut page = "# Rules\n\nGenerated from the source of `capi-guard explain`. Every rule denies by default; \
                    [the policy page](policy.md)\nhas modes, overrides and who is exempt.\n\n| Rule | What it does |\n|---|---|\n"
        .to_owned();
    page.extend(rules::ALL.iter().map(|rule| format!("| [`{0}`](#{0}) | {1} |\n", rule.id, rule.summary)));
    page.extend(rules::ALL.iter().map(|rule| format!("\n{}", explain::rule(rule))));
    testbed::assert_generated("docs/rules.md", &page);
}

#[test]
fn the_command_reference_is_what_help_prints() {
    let mut page =
        "# Commands\n\nGenerated from `--help`. A mistake in the flags or the policy exits with 2.\n".to_owned();
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    for command in cli.get_subcommands_mut() {
        let help: String =
            command.render_help().to_string().lines().map(|line| format!("{}\n", line.trim_end())).collect();
        page += &format!("\n## {}\n\n```text\n{help}```\n", command.get_name());
    }
    testbed::assert_generated("docs/commands.md", &page);
}
