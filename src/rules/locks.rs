//! The built-in locks of `immutable-field`, one row each.

use std::borrow::Cow;

use crate::finding::Weight::{self, Advice, Firm, Liftable};
use crate::object::{Json, Kind, NULL, Object, Reference, kind};

pub const LOAD_BALANCERS: [&str; 2] = ["spec.controlPlaneLoadBalancer", "spec.secondaryControlPlaneLoadBalancer"];

/// A locked field whose value differs.
pub struct Edit<'a> {
    pub stored: &'a Object,
    /// The stored map that the lock's table is about.
    pub block: &'a Json,
    pub was: &'a Json,
    pub now: &'a Json,
}

/// When a change of the field breaks the lock.
pub struct When {
    pub doc: &'static str,
    pub holds: fn(&Edit<'_>) -> bool,
}

pub struct Lock {
    /// Keys below the table's block.
    pub keys: &'static [&'static str],
    /// Brings equal values to one form.
    pub read: fn(&Json) -> Cow<'_, Json>,
    pub when: When,
    /// `Firm` where upstream enforces the lock too, so that an override could not help.
    pub weight: Weight,
    pub why: &'static str,
    pub way_out: &'static str,
}

/// Locks on the fields of some blocks. Of the rows for one field, the first that holds counts.
pub struct Table {
    pub kind: &'static Kind,
    pub blocks: &'static [&'static str],
    pub locks: &'static [Lock],
}

pub static TABLES: &[Table] = &[
    Table { kind: &kind::AWS_CLUSTER, blocks: &["spec"], locks: AWS_CLUSTER_SPEC },
    Table { kind: &kind::AWS_CLUSTER, blocks: &LOAD_BALANCERS, locks: LOAD_BALANCER },
    Table { kind: &kind::AWS_CLUSTER, blocks: &["metadata"], locks: AWS_CLUSTER_METADATA },
    Table { kind: &kind::CLUSTER, blocks: &["spec"], locks: CLUSTER_SPEC },
];

const ALWAYS: When = When { doc: "always", holds: |_| true };
const ONCE_SET: When = When { doc: "once set", holds: |edit| !edit.was.is_null() };
const REMOVAL: When = When { doc: "cannot be removed", holds: |edit| edit.now.is_null() };
const PROVISIONED: When = When { doc: "once provisioned", holds: |edit| edit.stored.is_provisioned() };
const APPENDING: When = When {
    doc: "once provisioned, appending a range",
    holds: |edit| edit.stored.is_provisioned() && edit.now.items().starts_with(edit.was.items()),
};

const NEW_CLUSTER: &str = "Set it back; another value needs a new cluster.";
const ENDPOINT_WHY: &str = "every node and kubeconfig reaches the cluster at that address";
const ENDPOINT_WAY_OUT: &str = "Set it back; another address needs a new cluster.";
const REF_WHY: &str = "Cluster API would lose track of the old object, and no longer delete it in order";
const REF_WAY_OUT: &str = "Set it back; to use another object, create a new Cluster.";
const RANGE_WHY: &str = "running nodes keep the ranges that they started with";
const APPENDED_WAY_OUT: &str =
    "Only machines made from now on get the new one, so roll the control plane and the workers.";

const fn lock(keys: &'static [&'static str], when: When, weight: Weight, why: &'static str) -> Lock {
    Lock { keys, read: plain, when, weight, why, way_out: NEW_CLUSTER }
}

const AWS_CLUSTER_SPEC: &[Lock] = &[
    Lock {
        way_out: "Set it back; another region needs a new cluster.",
        ..lock(&["region"], ALWAYS, Firm, "the cluster's network and machines live in that region")
    },
    Lock {
        way_out: "Set it back; another VPC needs a new cluster.",
        ..lock(&["network", "vpc", "id"], ONCE_SET, Firm, "the cluster's subnets and machines live in that VPC")
    },
    Lock { way_out: ENDPOINT_WAY_OUT, ..lock(&["controlPlaneEndpoint", "host"], ONCE_SET, Firm, ENDPOINT_WHY) },
    Lock { way_out: ENDPOINT_WAY_OUT, ..lock(&["controlPlaneEndpoint", "port"], ONCE_SET, Firm, ENDPOINT_WHY) },
    Lock {
        read: presence,
        way_out: "Put the block back.",
        ..lock(
            &["secondaryControlPlaneLoadBalancer"],
            REMOVAL,
            Firm,
            "CAPA would leave the load balancer running in AWS",
        )
    },
    Lock {
        way_out: "Set it back; for more addresses, add a range to spec.network.vpc.secondaryCidrBlocks.",
        ..lock(
            &["network", "vpc", "cidrBlock"],
            When {
                doc: "once set, and `vpc.id` is",
                holds: |edit| !edit.was.is_null() && edit.stored.vpc_id().is_some(),
            },
            Liftable,
            "AWS cannot change a VPC's first range, and CAPA would silently write the old one back",
        )
    },
    Lock {
        read: identity,
        way_out: "State the old identity; left out, it arrives as the default identity, perhaps of another account.",
        ..lock(
            &["identityRef"],
            When { doc: "once `vpc.id` is set", holds: |edit| edit.stored.vpc_id().is_some() },
            Liftable,
            "from another AWS account CAPA cannot see the VPC, and a deletion would leak it",
        )
    },
    Lock {
        way_out: "Set it back.",
        ..lock(
            &["s3Bucket", "name"],
            When { doc: "once set and provisioned", holds: |edit| !edit.was.is_null() && edit.stored.is_provisioned() },
            Liftable,
            "CAPA deletes only the bucket that is named here, so the old one would stay in AWS",
        )
    },
];

const LOAD_BALANCER: &[Lock] = &[
    Lock { read: scheme, ..lock(&["scheme"], ALWAYS, Firm, "AWS cannot change a load balancer's scheme") },
    lock(&["name"], ALWAYS, Firm, "CAPA finds the load balancer by its name, which it generates if none is given"),
    lock(&["targetGroupIPType"], ALWAYS, Firm, "AWS cannot change a target group's address type"),
    lock(
        &["healthCheckProtocol"],
        When {
            doc: "unless classic",
            holds: |edit| balancer_type(edit.block.get("loadBalancerType")).text() != "classic",
        },
        Firm,
        "CAPA sets a target group's health check only when it creates the group",
    ),
    Lock {
        read: balancer_type,
        ..lock(
            &["loadBalancerType"],
            When {
                doc: "to or from `disabled`",
                holds: |edit| [edit.was.text(), edit.now.text()].contains(&"disabled"),
            },
            Firm,
            "it decides whether CAPA or another controller provides the cluster's endpoint",
        )
    },
    Lock {
        read: balancer_type,
        way_out: "State the old type; left out, it arrives as \"classic\". Another type needs a new cluster.",
        ..lock(
            &["loadBalancerType"],
            PROVISIONED,
            Liftable,
            "CAPA would no longer find the load balancer, and cannot migrate it",
        )
    },
];

const MANAGED_BY: &[&str] = &["annotations", crate::object::marks::MANAGED_BY];

const AWS_CLUSTER_METADATA: &[Lock] = &[
    Lock {
        read: presence,
        way_out: "Put the annotation back.",
        ..lock(MANAGED_BY, REMOVAL, Firm, "CAPA would take over infrastructure that another controller made")
    },
    Lock {
        read: presence,
        way_out: "Take the annotation out; to stop CAPA for a while, pause the Cluster.",
        ..lock(
            MANAGED_BY,
            When { doc: "cannot be added once provisioned", ..PROVISIONED },
            Liftable,
            "CAPA would abandon what it made in AWS, and the annotation can never be removed",
        )
    },
];

const PODS: &[&str] = &["clusterNetwork", "pods", "cidrBlocks"];
const SERVICES: &[&str] = &["clusterNetwork", "services", "cidrBlocks"];

const CLUSTER_SPEC: &[Lock] = &[
    Lock { read: reference, way_out: REF_WAY_OUT, ..lock(&["infrastructureRef"], REMOVAL, Firm, REF_WHY) },
    Lock { read: reference, way_out: REF_WAY_OUT, ..lock(&["infrastructureRef"], ONCE_SET, Liftable, REF_WHY) },
    Lock { read: reference, way_out: REF_WAY_OUT, ..lock(&["controlPlaneRef"], REMOVAL, Firm, REF_WHY) },
    Lock { read: reference, way_out: REF_WAY_OUT, ..lock(&["controlPlaneRef"], ONCE_SET, Liftable, REF_WHY) },
    Lock { way_out: ENDPOINT_WAY_OUT, ..lock(&["controlPlaneEndpoint", "host"], PROVISIONED, Liftable, ENDPOINT_WHY) },
    Lock { way_out: ENDPOINT_WAY_OUT, ..lock(&["controlPlaneEndpoint", "port"], PROVISIONED, Liftable, ENDPOINT_WHY) },
    Lock { way_out: APPENDED_WAY_OUT, ..lock(PODS, APPENDING, Advice, RANGE_WHY) },
    lock(PODS, PROVISIONED, Liftable, RANGE_WHY),
    Lock { way_out: APPENDED_WAY_OUT, ..lock(SERVICES, APPENDING, Advice, RANGE_WHY) },
    lock(SERVICES, PROVISIONED, Liftable, RANGE_WHY),
    Lock {
        read: |value| or(value, "cluster.local".into()),
        ..lock(
            &["clusterNetwork", "serviceDomain"],
            PROVISIONED,
            Liftable,
            "running nodes and their certificates keep the old domain",
        )
    },
    Lock {
        read: |value| or(value, Json::Number(6443.into())),
        ..lock(
            &["clusterNetwork", "apiServerPort"],
            PROVISIONED,
            Liftable,
            "the endpoint keeps the old port, and CAPA could no longer write it",
        )
    },
    Lock {
        way_out: "Put the block back; a cluster cannot leave its ClusterClass.",
        ..lock(&["topology"], REMOVAL, Firm, "the cluster's objects are generated from it")
    },
];

fn plain(value: &Json) -> Cow<'_, Json> {
    Cow::Borrowed(if value.is_blank() { &NULL } else { value })
}

fn or(value: &Json, default: Json) -> Cow<'_, Json> {
    if value.is_blank() { Cow::Owned(default) } else { Cow::Borrowed(value) }
}

/// For what counts even when it is empty. Any two present values are equal.
fn presence(value: &Json) -> Cow<'_, Json> {
    Cow::Owned(if value.is_null() { Json::Null } else { Json::Map(Default::default()) })
}

/// Old releases stored the default with a capital.
fn scheme(value: &Json) -> Cow<'_, Json> {
    or(if value.text() == "Internet-facing" { &NULL } else { value }, "internet-facing".into())
}

fn balancer_type(value: &Json) -> Cow<'_, Json> {
    or(value, "classic".into())
}

fn identity(value: &Json) -> Cow<'_, Json> {
    let Reference { kind, name } = Reference::identity(value);
    Cow::Owned(format!("{}/{name}", kind.name).as_str().into())
}

fn reference(value: &Json) -> Cow<'_, Json> {
    let shown = Reference::read(value).map(|Reference { kind, name }| format!("{}.{}/{name}", kind.name, kind.group));
    Cow::Owned(shown.as_deref().map_or(Json::Null, Json::from))
}
