//! The shape of a kind's record.

mod conversion;
mod default_value;
mod eks_name;
pub mod lock;
mod network;
pub mod reaction;
mod views;

pub use conversion::Converted;
pub use default_value::DefaultValue;
pub use eks_name::EksName;
pub use network::Network;

use crate::model::finding::Report;
use crate::model::object::autoscaler::Autoscaling;
use crate::model::object::{Json, Kind, Object, Path, Sides, path};
use crate::model::refusal::Refusal;
use lock::LockTable;
use reaction::{Reaction, Reactions};

pub struct Record {
    // Names.
    pub kind: &'static Kind,
    pub versions: &'static [&'static str],
    pub is_cluster_scoped: bool,
    pub role: Role,

    // Where the kind keeps the fields that rules read.
    /// The references to other objects in either API version, except the one to an identity.
    pub references: &'static [&'static Path],
    /// Several possible places of one reference. The first that holds a name is used.
    pub alternative_references: &'static [&'static Path],
    pub identity: Option<IdentityRef>,
    pub network: Option<&'static Network>,
    /// The block with the pod and service ranges.
    pub cluster_network: Option<&'static Path>,
    pub endpoint: Option<&'static Path>,
    pub eks_name: Option<EksName>,
    /// The settings of an EC2 instance.
    pub machine_spec: Option<&'static Path>,
    /// An identity's ARN, which names its account.
    pub role_arn: Option<&'static Path>,
    /// The field that says which namespaces may use an identity, if that field can be edited.
    pub allowed_namespaces: Option<&'static Path>,

    // How the kind's objects are created and deleted.
    pub finalizer: Option<Finalizer>,
    /// Whether a Cluster runs on AWS if it refers to an object of this kind.
    pub is_aws_infrastructure: bool,
    /// Whether `cluster.x-k8s.io/managed-by` hands the object to another controller.
    pub can_be_externally_managed: bool,
    /// Whether a controller creates the object again after it is deleted.
    pub is_recreated: bool,
    /// Whether the kind's controller creates objects from the templates that the spec names.
    pub uses_templates: bool,
    /// Whether controllers that are not exempt, such as another provider's, also delete these objects.
    pub has_unlisted_controllers: bool,
    /// Whether a control plane can be deleted before its pools, since it takes them along.
    pub takes_its_pools_along: bool,

    // What an edit does.
    pub reactions: &'static [Reactions],
    /// What it does to name another template or bootstrap config.
    pub on_rotation: Reaction,
    pub autoscaling: Autoscaling,
    /// What runs the machines of a MachinePool that names an object of this kind.
    pub group: Option<Group>,
    /// Where the kind has a kubeadm configuration, or something like it, which has defaults of its own.
    pub bootstrap_config: Option<&'static Path>,
    /// What a stored template for this kind has beside `defaults`, since Go writes these fields even when they are empty.
    pub template_defaults: &'static [&'static [DefaultValue]],

    // How creates and updates of the kind are judged.
    pub locks: &'static [LockTable],
    /// Whether creates are judged too, and a policy can name the kind. The fields below are used only if this is set.
    pub is_guarded: bool,
    /// Whether an unknown key under `capi-guard.dev/` draws a warning.
    pub has_keys_checked: bool,
    pub defaults: &'static [&'static [DefaultValue]],
    /// How the API versions differ. If two entries overlap, the one with the longer path must come first.
    pub conversion: &'static [&'static [Converted]],
    pub locked_spec: Option<LockedSpec>,
    pub kept: &'static [Kept],
    pub cidr_fields: &'static [&'static [&'static Path]],
    /// Further checks of `invalid-value`.
    pub value_checks: &'static [fn(&Object, Report<'_>)],
    /// Checks of `invalid-value` for a value that does harm only as an edit.
    pub edit_checks: &'static [fn(Sides<&Object>, Report<'_>)],
    /// Further checks of `network-layout`, on create alone.
    pub new_layout_checks: &'static [fn(&Object, Report<'_>)],
    /// Locked blocks whose contents no rule reads, so that `${...}` in them may be shell text.
    pub free_form: &'static [&'static Path],
    /// The status of a refused update. After a 422, `kubectl apply --force` and Flux delete and recreate the object.
    pub refused_update: Refusal,
}

/// What a kind is to a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Cluster,
    ClusterClass,
    Infrastructure,
    ControlPlane,
    /// A pool of workers.
    Pool,
    /// What a MachinePool's `infrastructureRef` names.
    PoolInfrastructure,
    MachineSet,
    Machine,
    MachineInfrastructure,
    HealthCheck,
    /// A part of a cluster whose delete no rule judges.
    OtherPart,
    Template,
    Identity,
    Namespace,
    Crd,
    ConfigMap,
    Other,
}

#[derive(Clone, Copy)]
pub enum IdentityRef {
    /// A reference that means the controller identity `default` when it is blank.
    Defaulted(&'static Path),
    Optional(&'static Path),
}

/// The finalizer of the kind's own controller.
#[derive(Clone, Copy)]
pub struct Finalizer {
    pub name: &'static str,
    pub guards: Guarded,
}

/// What is left behind if a finalizer is removed by hand.
#[derive(Clone, Copy)]
pub enum Guarded {
    /// The object that `infrastructureRef` names, while that exists.
    Infrastructure,
    /// The named AWS resources in the object's own VPC, once the VPC has an id.
    Vpc(&'static str),
    /// The named AWS resources, from the moment that the object is created.
    Always(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    AutoScaling,
    NodeGroup,
}

/// A template's spec, in which every leaf is locked.
#[derive(Clone, Copy)]
pub struct LockedSpec {
    pub path: &'static Path,
    /// Whether a leaf that is blank in the stored object may get this value. It may always get its default.
    pub may_appear: fn(stored: &Object, leaf: &Path, value: &Json) -> bool,
}

/// Fields whose stored values are put back when an update blanks them.
pub struct Kept {
    pub fields: &'static [&'static Path],
    pub when: fn(stored: &Object, requested: &Object) -> bool,
}

impl Record {
    /// Whether CAPA reaches AWS through an identity for objects of this kind.
    pub const fn reaches_aws(&self) -> bool {
        self.identity.is_some() && !matches!(self.role, Role::Identity)
    }

    /// The defaults for the fields that a kind's record leaves out.
    pub const BASE: Self = Self {
        kind: &Kind::fixed("", "", ""),
        versions: &["v1beta1", "v1beta2"],
        is_cluster_scoped: false,
        role: Role::Other,
        references: &[],
        alternative_references: &[],
        identity: None,
        network: None,
        cluster_network: None,
        endpoint: None,
        eks_name: None,
        machine_spec: None,
        role_arn: None,
        allowed_namespaces: None,

        finalizer: None,
        is_aws_infrastructure: false,
        can_be_externally_managed: false,
        is_recreated: false,
        uses_templates: false,

        has_unlisted_controllers: false,
        takes_its_pools_along: false,
        autoscaling: Autoscaling::Never,
        reactions: &[],
        on_rotation: Reaction::UNLISTED,
        group: None,
        bootstrap_config: None,
        template_defaults: &[],
        locks: &[],
        is_guarded: false,
        has_keys_checked: false,
        defaults: &[],
        conversion: &[],
        locked_spec: None,
        kept: &[],
        cidr_fields: &[],
        value_checks: &[],
        edit_checks: &[],
        new_layout_checks: &[],
        free_form: &[],
        refused_update: Refusal::Forbidden,
    };
}

/// Stands for any other kind, such as another provider's, with the places that providers usually use.
pub static UNKNOWN: Record = Record {
    references: &[
        path!(spec.infrastructureRef),
        path!(spec.controlPlaneRef),
        path!(spec.machineTemplate.infrastructureRef),
        path!(spec.machineTemplate.spec.infrastructureRef),
        path!(spec.template.spec.infrastructureRef),
        path!(spec.template.spec.bootstrap.configRef),
    ],
    endpoint: Some(path!(spec.controlPlaneEndpoint)),
    ..Record::BASE
};
