use super::record::lock::{
    self, Lock, LockTable, ONCE_SET, PROVISIONED, REMOVAL, When, kind_group_and_name, or_default,
};
use super::record::reaction::Reaction::{self, Ignore, Nothing, Pause, Render, Update};
use super::record::reaction::{Reactions, spec};
use super::record::{Finalizer, Guarded, Kept, Record, Role};
use super::shared::{endpoint, topology_conversion, topology_settings};
use crate::model::finding::Severity::{self, Firm, Overridable, Warning};
use crate::model::finding::{Finding, Report};
use crate::model::object::kind::CAPI_GROUP;
use crate::model::object::{Json, Kind, Object, Path, cidr, path};
use crate::util::text::quoted;

pub static CLUSTER: Record = Record {
    kind: &Kind::fixed(CAPI_GROUP, "Cluster", "clusters"),
    role: Role::Cluster,
    references: REFERENCES,
    cluster_network: Some(path!(spec.clusterNetwork)),
    endpoint: Some(endpoint::BLOCK),
    finalizer: Some(Finalizer { name: "cluster.cluster.x-k8s.io", guards: Guarded::Infrastructure }),
    is_guarded: true,
    has_keys_checked: true,
    conversion: topology_conversion::ALL,
    locks: &[LockTable::new(lock::SPEC, LOCKS)],
    kept: &[
        // Cluster API itself replaces or clears a half-set endpoint.
        Kept { fields: endpoint::FIELDS, when: |stored, _| stored.is_provisioned() },
        Kept { fields: REFERENCES, when: |stored, _| !stored.field(path!(spec.topology)).is_blank() },
    ],
    cidr_fields: &[&[path!(spec.clusterNetwork.pods.cidrBlocks[]), path!(spec.clusterNetwork.services.cidrBlocks[])]],
    value_checks: &[check_name_fits_a_label],
    free_form: &[path!(spec.topology)],
    reactions: &[endpoint::REACTIONS, REACTIONS, topology_settings::OF_CLUSTER],
    ..Record::BASE
};

const REFERENCES: &[&Path] = &[path!(spec.infrastructureRef), path!(spec.controlPlaneRef)];

const REACTIONS: Reactions = &[
    (Pause, spec![paused]),
    (Update, spec![availabilityGates]),
    (
        Ignore("a running cluster keeps the network that it started with"),
        spec![clusterNetwork.pods, clusterNetwork.serviceDomain, clusterNetwork.services],
    ),
    (
        Reaction::FIXED,
        spec![
            clusterNetwork.apiServerPort,
            controlPlaneRef.kind,
            controlPlaneRef.name,
            infrastructureRef.kind,
            infrastructureRef.name
        ],
    ),
    (Nothing, REFERENCES),
    (Ignore("Cluster API never reads it"), spec![topology.rolloutAfter]),
    (
        Render,
        spec![
            topology.class,
            topology.classNamespace,
            topology.classRef,
            topology.variables,
            topology.version,
            topology.workers.machineDeployments,
            topology.workers.machinePools,
        ],
    ),
];

const LOCKS: &[Lock] = &[
    reference_lock(path!(infrastructureRef), REMOVAL, Firm),
    reference_lock(path!(infrastructureRef), ONCE_SET, Overridable),
    reference_lock(path!(controlPlaneRef), REMOVAL, Firm),
    reference_lock(path!(controlPlaneRef), ONCE_SET, Overridable),
    endpoint::lock(path!(controlPlaneEndpoint.host), PROVISIONED, Overridable),
    endpoint::lock(path!(controlPlaneEndpoint.port), PROVISIONED, Overridable),
    appended_range_warning(path!(clusterNetwork.pods.cidrBlocks)),
    range_lock(path!(clusterNetwork.pods.cidrBlocks)),
    appended_range_warning(path!(clusterNetwork.services.cidrBlocks)),
    range_lock(path!(clusterNetwork.services.cidrBlocks)),
    Lock::new(
        path!(clusterNetwork.serviceDomain),
        PROVISIONED,
        Overridable,
        "running nodes and their certificates keep the old domain",
    )
    .compared_by(|value| or_default(value, "cluster.local".into())),
    Lock::new(
        path!(clusterNetwork.apiServerPort),
        PROVISIONED,
        Overridable,
        "the endpoint keeps the old port, and CAPA could no longer write it",
    )
    .compared_by(|value| or_default(value, Json::Number(6443.into()))),
    Lock::new(path!(topology), REMOVAL, Firm, "the cluster's objects are generated from it")
        .fix("Put the block back. A cluster cannot leave its ClusterClass."),
];

const fn reference_lock(field: &'static Path, when: When, severity: Severity) -> Lock {
    Lock::new(
        field,
        when,
        severity,
        "Cluster API would lose track of the old object, and would not delete it in the right order",
    )
    .compared_by(kind_group_and_name)
    .fix("Set it back. To use another object, create a new Cluster.")
}

const fn range_lock(field: &'static Path) -> Lock {
    Lock::new(field, PROVISIONED, Overridable, "running nodes keep the ranges that they started with")
}

const fn appended_range_warning(field: &'static Path) -> Lock {
    let when = When {
        doc: "when a range is appended once provisioned",
        holds: |edit| edit.stored.is_provisioned() && cidr::starts_with(edit.now.items(), edit.was.items()),
    };
    Lock {
        when,
        severity: Warning,
        why: "the change has no effect, since the ranges are read only at `kubeadm init`, and EKS ignores them",
        ..range_lock(field)
    }
    .fix("Add the range in the workload cluster itself, or create a new cluster.")
}

fn check_name_fits_a_label(cluster: &Object, report: Report<'_>) {
    const LONGEST: usize = 63;
    let (name, length) = (cluster.name(), cluster.name().chars().count());
    if length > LONGEST {
        report(
            Finding::at(path!(metadata.name), format!("{} has {length} characters", quoted(name)))
                .reason(", and ", format!("Cluster API uses it as a label value, which can have at most {LONGEST}"))
                .fix("Choose a shorter name.")
                .with_fingerprint("name", name),
        );
    }
}
