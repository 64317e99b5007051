//! What `scripts/demo` runs: real kubectl against a real kube-apiserver with the guard registered.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use testbed::stand_in::StandIn;
use testbed::{Cluster, Crds};
use tokio::signal::unix::{SignalKind, signal};

/// Shows the guard at work on a throwaway control plane
#[derive(Parser)]
#[command(bin_name = "scripts/demo")]
struct Options {
    /// Stay up afterwards, until Ctrl-C
    #[arg(long)]
    keep: bool,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    // Caught from the start, so that the control plane is always cleaned up.
    let [interrupt, terminate, hangup] =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
    let (mut interrupt, mut terminate, mut hangup) = (interrupt?, terminate?, hangup?);
    let demo = std::env::current_exe()?;
    let binaries = demo.parent().and_then(Path::parent).context("the demo is not in cargo's target folder")?;

    println!("Starting etcd, kube-apiserver and the guard on loopback...");
    let cluster = Cluster::start(&binaries.join("capi-guard"), Crds::Own);
    let policy = testbed::read("examples/policy.yaml");
    let guard = cluster.guard(&policy);
    cluster.write("cluster.yaml", &testbed::read("examples/cluster.yaml"));
    let show = |title: &str, command: &str, exit: i32| {
        let output = cluster.sh(&format!("exec 2>&1; {command}"));
        println!("\n# {title}\n$ {command}\n{}", output.stdout.trim_end());
        ensure!(output.code == exit, "that should have exited with {exit}");
        Ok(())
    };

    show("A new cluster is admitted...", "kubectl apply -f cluster.yaml", 0)?;
    show(
        "...and has been given its owner.",
        r"kubectl get clusters.cluster.x-k8s.io demo -o jsonpath='{.metadata.annotations.capi-guard\.dev/owner}'",
        0,
    )?;
    cluster.write(
        "prod.yaml",
        "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: prod, labels: {env: prod}}\n",
    );
    show("This policy requires a cost center for production.", "kubectl apply -f prod.yaml", 1)?;
    cluster.sh("kubectl apply view-last-applied awscluster demo | sed s/us-east-1/eu-west-1/ > region.yaml").ok();
    show("An AWSCluster cannot move to another region.", "kubectl apply -f region.yaml", 1)?;
    cluster.sh("kubectl apply view-last-applied awsmachinetemplate demo-workers | sed s/m5.large/m5.xlarge/ > workers.yaml").ok();
    show("A machine template cannot be edited.", "kubectl apply -f workers.yaml", 1)?;

    StandIn::new(&cluster, "default").provision();
    show(
        "A stand-in for CAPA has written a VPC id. When the same file is applied again, the guard keeps that id.",
        "kubectl apply -f cluster.yaml",
        0,
    )?;
    cluster.register(&guard.registration(&["--validating-only"]));
    show("Registered with --validating-only, the guard refuses that instead.", "kubectl apply -f cluster.yaml", 1)?;
    cluster.register(&guard.registration(&[]));
    show("The AWSCluster cannot be deleted while its Cluster uses it.", "kubectl delete awscluster demo", 1)?;

    cluster.sh("kubectl label cluster demo capi-guard.dev/protected=true").ok();
    show("A Cluster with the label capi-guard.dev/protected cannot be deleted.", "kubectl delete cluster demo", 1)?;

    cluster.sh("sed -e s/v1.33.4/v1.33.5/ -e 's/replicas: 2/replicas: 6/' cluster.yaml > upgrade.yaml").ok();
    show(
        "Before a change is applied, the plan says what it will do.",
        "capi-guard check -f upgrade.yaml --against cluster.yaml",
        0,
    )?;
    show("kubectl warns of the machines that it replaces.", "kubectl apply -f upgrade.yaml", 0)?;

    let freeze = "{from: 2020-01-01T00:00:00Z, to: 2100-01-01T00:00:00Z, why: Peak season.}";
    let gates = format!("gates: [{{name: prod, freezes: [{freeze}]}}]\noverrides: {{requireReason: true}}\n");
    drop(guard);
    let gated = cluster.guard(&(policy.clone() + &gates));
    let roll =
        r#"kubectl patch kubeadmcontrolplane demo-control-plane --type merge -p '{"spec":{"version":"v1.33.6"}}'"#;
    show("With a gate in the policy, a freeze holds back an upgrade...", roll, 1)?;
    show(
        "...but not the work of whoever is on call.",
        r#"kubectl patch machinedeployment demo-workers --type merge -p '{"spec":{"replicas":8}}'"#,
        0,
    )?;
    drop(gated);
    let _guard = cluster.guard(&policy);

    cluster.write("eks.yaml", &testbed::read("examples/eks.yaml"));
    cluster.sh("kubectl apply -f eks.yaml").ok();
    StandIn::new(&cluster, "default").provision_eks();
    show(
        "The guard keeps an EKS cluster's VPC id too, and refuses a new instance type, which CAPA would never apply.",
        "sed s/m5.large/m5.xlarge/ eks.yaml | kubectl apply -f -",
        1,
    )?;

    cluster.write("clusterclass.yaml", &testbed::read("examples/clusterclass.yaml"));
    cluster.sh("kubectl apply -f clusterclass.yaml").ok();
    StandIn::new(&cluster, "default").provision_topology();
    show(
        "The guard renders a ClusterClass, and refuses a variable that would change the region.",
        "sed s/us-east-1/eu-west-1/ clusterclass.yaml | kubectl apply -f -",
        1,
    )?;

    if options.keep {
        println!("\nStill up until Ctrl-C. To play with it, in another terminal:\n");
        let tools = cluster.sh("dirname \"$(command -v kubectl)\"").ok().stdout;
        let path = format!("{}:{}", tools.trim(), binaries.display());
        println!("  cd {}", shlex::try_quote(&cluster.path("").to_string_lossy())?);
        println!("  export KUBECONFIG=$PWD/kubeconfig PATH={}:$PATH", shlex::try_quote(&path)?);
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
    Ok(())
}
