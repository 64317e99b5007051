//! `scripts/k8s-tools` on a machine with no Kubernetes and no micromamba, against a stand-in for curl.

use std::process::Command;

use testbed::{Output, repo};

const MACHINE: &str = r#"
mkdir -p bin controller-tools/envtest assets
for program in bash env uname tr sed mkdir dirname ln rm tar gzip cp cat sha512sum shasum; do
  if path=$(command -v $program); then ln -s "$path" bin/; fi
done
for program in controller-tools/envtest/etcd controller-tools/envtest/kubectl assets/kubectl; do
  printf '#!/bin/sh\necho %s' $program >$program && chmod +x $program
done
tar -czf release.tar.gz controller-tools
{ sha512sum release.tar.gz || shasum -a 512 release.tar.gz; } >release.sha512
printf '#!/bin/sh\nif [ "$4" = -o ]; then cp release.tar.gz "$5"; else cat release.sha512; fi' >bin/curl
chmod +x bin/curl
export PATH=$PWD/bin CAPI_GUARD_TOOLS=$PWD/cache
"#;

fn on_a_new_machine(script: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-ec", &format!("{MACHINE}{script}")]).arg(repo("scripts/k8s-tools"));
    Output::of(shell.current_dir(&folder).env_remove("KUBEBUILDER_ASSETS"), "")
}

#[test]
fn it_takes_the_assets_first_and_downloads_the_rest() {
    let output =
        on_a_new_machine(r#"tools=$(KUBEBUILDER_ASSETS=assets "$0" kubectl etcd); "$tools/kubectl"; "$tools/etcd""#);
    assert_eq!(output.ok().says("envtest-v1.34").stdout, "assets/kubectl\ncontroller-tools/envtest/etcd\n");
}

#[test]
fn it_refuses_a_download_that_does_not_match_its_checksum() {
    let output = on_a_new_machine(r#"echo x >>release.tar.gz; "$0" etcd || test ! -e cache/release/etcd"#);
    assert_eq!(output.ok().says("does not match its published checksum").stdout, "");
}
