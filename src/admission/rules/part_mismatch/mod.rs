mod counts;
mod end_of_life;
mod parts;
mod ports;
mod request;
mod selector;
mod zones;

pub use parts::{Mismatch, Parts};

use super::{Hook, Rule, webhook};
use crate::model::kinds::{self, Role, families, kinds_where};
use crate::model::object::Kind;

pub static RULE: Rule = Rule {
    id: "part-mismatch",
    summary: "Refuses or warns of parts of a cluster that do not fit together.",
    doc: "\
The rule compares a control plane or a pool with its templates, its group and its cluster's network. It reports only what a
request brings about. It refuses these:

- A machine's or a pool's zone that is not in the cluster's region. If a pool's subnets take the place of its zones, this
  only causes a warning.
- A MachineDeployment that selects its Machines by another one's name in `cluster.x-k8s.io/deployment-name`, as a copy does.
  Cluster API would create Machines without end.
- An even number of replicas in a KubeadmControlPlane with stacked etcd.

It warns of these, since the request that mends them may follow:

- A zone in which the cluster lists no subnet.
- A MachinePool's `replicas` outside the sizes of its group. Scaling never waits for a lookup, so only `check` warns of this
  if nothing else changes.
- A kubeadm `bindPort` that the load balancer does not target.
- In `check` and `doctor`, an `apiServerPort` on which an NLB or an ALB does not listen.
- A load balancer's `ingressRules` that leave out the API port. Any rule there replaces CAPA's default rule.

The webhook says nothing of a part that it cannot find or read, since tools apply a cluster's objects in any order. `check` looks
at the state after all the files are applied, and `doctor` reports the cases that exist in a cluster.",
    generated_doc: Some(end_of_life::table),
    hooks: &[
        Hook::create(KINDS).through(webhook::for_writes),
        Hook::update(KINDS).through(webhook::for_writes),
        Hook::update(&[families::BOOTSTRAP_TEMPLATES.kind, families::BOOTSTRAP_CONFIGS.kind]).through(webhook::for_writes),
    ],
    reads: &[kinds::CLUSTER.kind, kinds::MACHINE_DEPLOYMENT.kind, kinds::MACHINE_POOL.kind],
    change: Some(request::judge),
    left_to_validate: true,
    ..Rule::BASE
};

pub const KINDS: &[&Kind] = &[
    kinds::CLUSTER.kind,
    kinds::AWS_CLUSTER.kind,
    kinds::KUBEADM_CONTROL_PLANE.kind,
    kinds::MACHINE_DEPLOYMENT.kind,
    kinds::MACHINE_POOL.kind,
    kinds::AWS_MACHINE_POOL.kind,
    kinds::AWS_MANAGED_MACHINE_POOL.kind,
];
const POOLS: &[&Kind] = kinds_where!(|kind| matches!(kind.role, Role::Pool));

/// All that does not fit, whether the parts are stored or rendered.
pub fn mismatches<'a>(parts: Parts<'a>) -> Vec<Mismatch<'a>> {
    let mut found = Vec::new();
    for check in [zones::check, selector::check, counts::check, ports::check, end_of_life::check] {
        check(parts, &mut found);
    }
    found
}
