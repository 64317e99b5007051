//! The manual's links, and its examples that need no cluster.

use std::process::Command;

use capi_guard::testing::Policy;
use testbed::manual::{blocks, replay};
use testbed::{Output, read, repo};

use crate::binary;

/// Runs a script in an empty folder, with the examples and the guard at hand.
pub fn sh(script: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(repo("examples"), folder.path().join("examples")).unwrap();
    let path = format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-ec", script]).current_dir(&folder).env_clear().env("PATH", path).env("TMPDIR", folder.path());
    Output::of(&mut shell, "")
}

pub const REPOSITORY: &str = "
git init -q . && git config user.name test && git config user.email test@example.com
mkdir clusters && cp examples/cluster.yaml clusters && cp examples/policy.yaml .
git add clusters policy.yaml && git commit -qm one && git update-ref refs/remotes/origin/main HEAD
";

#[test]
fn the_pages_show_real_output_of_check() {
    replay("docs/check.md", "Schemas", sh);
    replay("docs/check.md", "What the manifests are compared with", sh);
    replay("docs/plan.md", "In a pull request", sh);
    replay("docs/clusterclass.md", "Before it is applied", sh);
    replay("docs/clusterclass.md", "Print what a class renders", sh);
}

#[test]
fn the_ci_step_and_the_hook_stop_a_changed_region_or_a_removed_cluster_and_nothing_else() {
    let [step, hook] = ["In CI", "Before a commit"].map(|heading| blocks("docs/check.md", heading, "sh").concat());
    let step = step.replace("-k 'overlays/*'", "-f clusters");
    let commit = format!("cat >.git/hooks/pre-commit <<'HOOK'\n{hook}HOOK\nchmod +x .git/hooks/*; git commit -qam two");
    for check in [step, commit] {
        let after = |edit| sh(&format!("{REPOSITORY}sed -i '{edit}' clusters/cluster.yaml\n{check}"));
        after("s/replicas: 2/replicas: 3/").ok().says("0 refusals");
        after("s/us-east-1/eu-west-1/").refused("immutable-field", "spec.region");
        let protect = "sed -i '5a\\  labels: {capi-guard.dev/protected: \"true\"}' clusters/cluster.yaml
            git commit -qam protect && git update-ref refs/remotes/origin/main HEAD";
        let weaken = "echo 'rules: {protected: off}' > policy.yaml";
        sh(&format!("{REPOSITORY}{protect}\ngit rm -qr clusters\n{weaken}\n{check}"))
            .refused("protected", "Cluster default/demo");
    }
}

#[test]
fn the_example_policies_parse() {
    for text in blocks("docs/policy.md", "", "yaml").into_iter().chain([read("examples/policy.yaml")]) {
        assert_eq!(Policy::parse(&text).unwrap().annotations.len(), 2);
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = std::fs::read_dir(repo("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in docs.chain(["README.md", "CHANGELOG.md", "certs/README.md"].map(repo)) {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let target = std::fs::read_to_string(target).unwrap_or_else(|error| panic!("{link}: {error}"));
            let mut anchors = target.lines().filter_map(|line| line.strip_prefix("## "));
            assert!(
                anchor.is_empty() || anchors.any(|title| title.to_lowercase().replace(' ', "-") == anchor),
                "{link}"
            );
        }
    }
}
