//! The README's first command.

use std::process::Command;

use testbed::manual::{assert_shows, blocks};
use testbed::{Output, repo};

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn it_prints_what_the_readme_shows_and_leaves_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let mut demo = Command::new(repo("scripts/demo"));
    // What cargo sets for a test would make the script's own cargo build aws-lc-sys and all above it again.
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        demo.env_remove(name);
    }
    demo.env("TMPDIR", scratch.path()).env("KUBECONFIG", scratch.path().join("kubeconfig"));
    let output = Output::of(&mut demo, "").ok().says("[capi-guard/required-annotation]");
    let output = output
        .says("demo-eks-control-plane: spec.network.vpc.id: is blank")
        .says("The gate prod is frozen, and next opens on Fri 2100-01-01 at 00:00 UTC. Peak season.")
        .says("\nspec.instanceType: cannot be")
        .stdout;
    for block in blocks("README.md", "", "console") {
        assert_shows(&output, &block);
    }
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}
