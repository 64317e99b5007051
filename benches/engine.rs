//! One review from its bytes to its answer, with no socket.
#![cfg(test)]

use std::hint::black_box;

use axum::body::Bytes;
use capi_guard::testing::{Policy, Snapshot, Stage, answer};
use criterion::{Criterion, criterion_group, criterion_main};
use testbed::fixtures::{Edit, review, with_subnets};

fn reviews(criterion: &mut Criterion) {
    let (policy, nothing) = (Policy::built_in().into(), Snapshot::default());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let (usual, huge) = (with_subnets(6), with_subnets(20_000));
    // The same spec under other kinds, so that the sizes are equal.
    let plane = usual.with("{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane}");
    let group = usual.with("kind: AWSManagedMachinePool");
    for (name, old, new) in [
        ("admitted", &usual, usual.with("spec: {sshKeyName: ops}")),
        ("admitted, an EKS control plane", &plane, plane.with("spec: {sshKeyName: ops}")),
        ("admitted, a node group", &group, group.with("spec: {sshKeyName: ops}")),
        ("refused", &usual, usual.with("spec: {network: {vpc: {id: vpc-0b2}}}")),
        ("repaired", &usual, usual.with("spec: {network: {vpc: {id: ''}, subnets: []}}")),
        ("20000 subnets, one removed", &huge, with_subnets(19_999)),
    ] {
        let body = Bytes::from(review(old, &new).to_string());
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| {
                runtime
                    .block_on(answer(
                        black_box(body.clone()),
                        Stage::Mutate,
                        &policy,
                        &nothing,
                        jiff::Timestamp::UNIX_EPOCH,
                    ))
                    .unwrap()
            });
        });
    }
}

criterion_group!(benches, reviews);
criterion_main!(benches);
