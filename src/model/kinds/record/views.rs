//! An object read through its kind's record, which hides the API version.

use super::{IdentityRef, Record, Role};
use crate::model::kinds;
use crate::model::object::NULL;
use crate::model::object::account::Account;
use crate::model::object::autoscaler::Autoscaler;
use crate::model::object::kind::{BOOTSTRAP_GROUP, INFRASTRUCTURE_GROUP};
use crate::model::object::{Json, Key, Kind, Object, Path, Reference, marks, path};

impl Reference {
    /// Reads a reference with an `apiGroup` (v1beta2) or an `apiVersion` (v1beta1).
    pub fn read(json: &Json) -> Option<Self> {
        let (kind, name) = (json.get("kind").text(), json.get("name").text());
        (!name.is_empty()).then(|| Self {
            kind: match json.get("apiGroup").text() {
                "" => Kind::of_api_version(json.get("apiVersion").text(), kind),
                group => Kind::new(group, kind),
            },
            name: name.to_owned(),
        })
    }

    /// Reads an `identityRef`. A blank one means the controller identity `default`.
    pub fn identity(json: &Json) -> Self {
        match (json.get("kind").text(), json.get("name").text()) {
            ("", "") => Self::new(kinds::CONTROLLER_IDENTITY.kind, "default"),
            (kind, name) => Self::new(&Kind::new(INFRASTRUCTURE_GROUP, kind), name),
        }
    }

    /// The kind of the objects that are made from this template.
    pub fn made_kind(&self) -> Kind {
        Kind::new(&self.kind.group, self.kind.name.strip_suffix("Template").unwrap_or_default())
    }

    pub fn record(&self) -> &'static Record {
        self.kind.record()
    }
}

impl Object {
    /// Takes the kind from the object's own `apiVersion` and `kind`.
    pub fn new(json: Json) -> Self {
        Self::with_kind(Kind::of_api_version(json.get("apiVersion").text(), json.get("kind").text()), json)
    }

    pub fn record(&self) -> &'static Record {
        self.kind.record()
    }

    pub fn role(&self) -> Role {
        self.record().role
    }

    /// Whether the endpoint has both host and port, or `check` assumes that it has.
    pub fn is_provisioned(&self) -> bool {
        let endpoint = self.record().endpoint.map_or(&NULL, |path| self.field(path));
        self.is_assumed_running || (!endpoint.get("host").is_blank() && !endpoint.get("port").is_blank())
    }

    pub fn is_externally_managed(&self) -> bool {
        self.annotation(marks::MANAGED_BY).is_some() && self.record().can_be_externally_managed
    }

    /// Whether the kind's own controller has claimed it, or `check` assumes that it has.
    pub fn has_own_finalizer(&self) -> bool {
        self.record().finalizer.is_some_and(|finalizer| self.is_assumed_running || self.has_finalizer(finalizer.name))
    }

    pub fn infrastructure_ref(&self) -> Option<Reference> {
        Reference::read(self.field(path!(spec.infrastructureRef)))
    }

    pub fn control_plane_ref(&self) -> Option<Reference> {
        Reference::read(self.field(path!(spec.controlPlaneRef)))
    }

    /// A Cluster's control plane, if that is of a kind with no record of its own.
    pub fn other_control_plane(&self) -> Option<Reference> {
        let mut parts = self.control_plane_ref().into_iter().chain(self.infrastructure_ref());
        parts.find(|part| part.record().kind == kinds::families::OTHER_CONTROL_PLANES.kind)
    }

    /// The namespace and name of a Cluster's ClusterClass.
    pub fn class_name(&self) -> Option<(&str, &str)> {
        let given =
            |fields: [&Path; 2]| fields.into_iter().map(|field| self.field(field).text()).find(|text| !text.is_empty());
        let name = given([path!(spec.topology.classRef.name), path!(spec.topology.class)])?;
        let namespace = given([path!(spec.topology.classRef.namespace), path!(spec.topology.classNamespace)]);
        Some((namespace.unwrap_or(self.namespace()), name))
    }

    pub fn class_key(&self) -> Option<Key> {
        self.class_name()
            .map(|(namespace, name)| Reference::new(kinds::CLUSTER_CLASS.kind, name).in_namespace(namespace))
    }

    /// The AWS identity that this object needs in order to reach AWS.
    pub fn identity_ref(&self) -> Option<Reference> {
        match self.record().identity? {
            IdentityRef::Optional(path) if self.field(path).is_blank() => None,
            IdentityRef::Optional(path) | IdentityRef::Defaulted(path) => Some(Reference::identity(self.field(path))),
        }
    }

    /// The account of a role identity.
    pub fn account(&self) -> Option<Account<'_>> {
        Account::of_arn(self.field(self.record().role_arn?).text())
    }

    /// Everything that the spec names.
    pub fn references(&self) -> impl Iterator<Item = Reference> {
        let mut references = Vec::new();
        for path in self.record().references {
            path.for_each(&self.json, |json, _| references.extend(Reference::read(json)));
        }
        let alternative =
            self.record().alternative_references.iter().find_map(|path| Reference::read(self.field(path)));
        references.into_iter().chain(alternative).chain(self.identity_ref())
    }

    /// Whether CAPA has made something in the AWS account that this object reaches.
    pub fn is_built(&self) -> bool {
        match self.record().network {
            Some(network) => (network.is_built)(network, self) || self.is_assumed_running,
            // CAPA adds its finalizer before it makes anything.
            None => self.record().reaches_aws() && (self.finalizers().next().is_some() || self.is_provisioned()),
        }
    }

    pub fn owners(&self) -> impl Iterator<Item = Reference> {
        self.metadata("ownerReferences").items().iter().filter_map(Reference::read)
    }

    pub fn owner(&self, kind: &Kind) -> Option<Reference> {
        self.owners().find(|owner| owner.kind == *kind)
    }

    /// The Cluster that this object says it is part of.
    pub fn cluster_name(&self) -> Option<String> {
        let stated = [self.field(path!(spec.clusterName)).as_text(), self.label(marks::CLUSTER_NAME)];
        let stated = stated.into_iter().flatten().find(|name| !name.is_empty());
        stated.map(str::to_owned).or_else(|| Some(self.owner(kinds::CLUSTER.kind)?.name))
    }

    /// Whether this is a MachineSet that a MachineDeployment runs, and replaces in a rollout.
    pub fn is_deployments_set(&self) -> bool {
        self.role() == Role::MachineSet && self.owner(kinds::MACHINE_DEPLOYMENT.kind).is_some()
    }

    /// Whether a class made the object, and the topology controller writes it.
    pub fn is_rendered(&self) -> bool {
        self.label(marks::TOPOLOGY_OWNED).is_some() && self.role() != Role::Cluster
    }

    /// A pool's name in its Cluster's topology, or else its own.
    pub fn pool_name(&self) -> &str {
        self.label(marks::TOPOLOGY_DEPLOYMENT).or(self.label(marks::TOPOLOGY_POOL)).unwrap_or(self.name())
    }

    /// The machine template or the group that a control plane or a pool names.
    pub fn machines_ref(&self) -> Option<Reference> {
        self.references().find(|named| named.kind.group != BOOTSTRAP_GROUP && named.record().role != Role::Identity)
    }

    pub fn bootstrap_ref(&self) -> Option<Reference> {
        Reference::read(self.field(path!(spec.template.spec.bootstrap.configRef)))
    }

    pub fn is_control_plane_machine(&self) -> bool {
        self.label(marks::CONTROL_PLANE).is_some()
    }

    pub fn autoscaler(&self) -> Autoscaler {
        Autoscaler::read(self.metadata("annotations"), self.record().autoscaling)
    }

    /// Whether `spec.replicas` is stated as 0. An absent count is not 0.
    pub fn is_scaled_to_zero(&self) -> bool {
        *self.field(path!(spec.replicas)) == Json::Number(0.into())
    }

    /// Whether the object's controller may still have to create something from the templates that it names.
    pub fn needs_its_templates(&self) -> bool {
        let is_empty_set = self.role() == Role::MachineSet && self.is_scaled_to_zero();
        !self.is_terminating() && !self.is_deployments_set() && !is_empty_set
    }
}
