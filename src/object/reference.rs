//! What objects say about each other, by group, kind and name.

use std::fmt;

use super::{Json, Kind, Object, kind, marks};
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub kind: Kind,
    pub name: String,
}

/// Where a spec can hold a reference, in either API version. `[]` stands for each item of a list.
const REFERENCE_FIELDS: &[&str] = &[
    "infrastructureRef",
    "controlPlaneRef",
    "machineTemplate.infrastructureRef",
    "machineTemplate.spec.infrastructureRef",
    "template.spec.infrastructureRef",
    "template.spec.bootstrap.configRef",
    "infrastructure.ref",
    "infrastructure.templateRef",
    "controlPlane.ref",
    "controlPlane.templateRef",
    "controlPlane.machineInfrastructure.ref",
    "controlPlane.machineInfrastructure.templateRef",
    "workers.machineDeployments[]template.infrastructure.ref",
    "workers.machineDeployments[]template.bootstrap.ref",
    "workers.machineDeployments[]infrastructure.templateRef",
    "workers.machineDeployments[]bootstrap.templateRef",
    "workers.machinePools[]template.infrastructure.ref",
    "workers.machinePools[]template.bootstrap.ref",
    "workers.machinePools[]infrastructure.templateRef",
    "workers.machinePools[]bootstrap.templateRef",
];

impl Reference {
    pub fn new(kind: &Kind, name: &str) -> Self {
        Self { kind: kind.clone(), name: name.to_owned() }
    }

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
            ("", "") => Self::new(&kind::CONTROLLER_IDENTITY, "default"),
            (kind, name) => Self::new(&Kind::new(kind::INFRASTRUCTURE_GROUP, kind), name),
        }
    }

    /// The start of a kubectl command that acts on the object, fully qualified and quoted.
    pub fn kubectl(&self, verb: &str, namespace: &str) -> String {
        let [resource, name] = [&self.kind.resource(), &self.name].map(|word| text::shell_word(word));
        match namespace {
            "" => format!("kubectl {verb} {resource} {name}"),
            _ => format!("kubectl {verb} {resource} {name} -n {}", text::shell_word(namespace)),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind, text::name(&self.name))
    }
}

impl Object {
    pub fn reference(&self) -> Reference {
        Reference::new(&self.kind, self.name())
    }

    pub fn infrastructure_ref(&self) -> Option<Reference> {
        Reference::read(self.at("spec.infrastructureRef"))
    }

    pub fn control_plane_ref(&self) -> Option<Reference> {
        Reference::read(self.at("spec.controlPlaneRef"))
    }

    /// The AWS identity that this object needs in order to reach AWS.
    pub fn identity_ref(&self) -> Option<Reference> {
        if self.kind.is_any(&[&kind::AWS_CLUSTER, &kind::AWS_MANAGED_CONTROL_PLANE]) {
            return Some(Reference::identity(self.at("spec.identityRef")));
        }
        let source = self.at("spec.sourceIdentityRef");
        (!source.is_blank()).then(|| Reference::identity(source))
    }

    /// Everything that the spec names.
    pub fn references(&self) -> impl Iterator<Item = Reference> {
        let spec = self.json.get("spec");
        let fields = REFERENCE_FIELDS.iter().flat_map(move |field| {
            let (parents, field) = match field.split_once("[]") {
                Some((list, field)) => (spec.at(list).items(), field),
                None => (std::slice::from_ref(spec), *field),
            };
            parents.iter().filter_map(move |parent| Reference::read(parent.at(field)))
        });
        fields.chain(self.identity_ref())
    }

    pub fn owners(&self) -> impl Iterator<Item = Reference> {
        self.metadata("ownerReferences").items().iter().filter_map(Reference::read)
    }

    pub fn owner(&self, kind: &Kind) -> Option<Reference> {
        self.owners().find(|owner| owner.kind == *kind)
    }

    /// The Cluster that this object says it is part of.
    pub fn cluster_name(&self) -> Option<String> {
        let stated = [self.at("spec.clusterName").as_text(), self.label(marks::CLUSTER_NAME)];
        let stated = stated.into_iter().flatten().find(|name| !name.is_empty());
        stated.map(str::to_owned).or_else(|| Some(self.owner(&kind::CLUSTER)?.name))
    }

    /// Whether this is a MachineSet that a MachineDeployment runs, and replaces in a rollout.
    pub fn is_deployments_set(&self) -> bool {
        self.kind == kind::MACHINE_SET && self.owner(&kind::MACHINE_DEPLOYMENT).is_some()
    }

    /// Whether this may yet have to make something from the templates that it names.
    pub fn needs_its_templates(&self) -> bool {
        let replicas = self.at("spec.replicas");
        let is_empty_set = self.kind == kind::MACHINE_SET && !replicas.is_null() && replicas.is_blank();
        !self.is_terminating() && !self.is_deployments_set() && !is_empty_set
    }

    /// The kind that this CustomResourceDefinition defines.
    pub fn defined_kind(&self) -> Kind {
        let (plural, group) = self.name().split_once('.').unwrap_or_default();
        Kind::with_plural(group, self.at("spec.names.kind").text(), plural)
    }
}
