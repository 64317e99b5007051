//! The objects that are compared, and what is found between them.

use crate::model::finding::{Finding, Problem};
use crate::model::kinds::Role;
use crate::model::object::{Object, Path, path};

/// A control plane or a pool with all that it depends on, as far as that is found.
#[derive(Clone, Copy, Default)]
pub struct Parts<'a> {
    pub cluster: Option<&'a Object>,
    /// The AWSCluster or the EKS control plane, which holds the network.
    pub holder: Option<&'a Object>,
    /// The KubeadmControlPlane or the pool.
    pub owner: Option<&'a Object>,
    /// Its machine template, or its group.
    pub machines: Option<&'a Object>,
    pub bootstrap: Option<&'a Object>,
}

pub struct Mismatch<'a> {
    /// The object that has the finding's field.
    pub object: &'a Object,
    pub finding: Finding,
    /// The fields of other objects that have a share in it.
    pub others: Vec<(&'a Object, &'static Path)>,
}

impl<'a> Parts<'a> {
    pub fn pool(self) -> Option<&'a Object> {
        self.owner.filter(|owner| owner.role() == Role::Pool)
    }

    pub fn control_plane(self) -> Option<&'a Object> {
        self.owner.filter(|owner| owner.role() == Role::ControlPlane && owner.record().bootstrap_config.is_some())
    }

    pub fn group(self) -> Option<&'a Object> {
        self.machines.filter(|machines| machines.record().group.is_some())
    }

    /// Where the owner has its machines' Kubernetes version.
    pub fn version_field(self) -> &'static Path {
        if self.pool().is_some() { path!(spec.template.spec.version) } else { path!(spec.version) }
    }
}

impl<'a> Mismatch<'a> {
    pub fn new(object: &'a Object, finding: Finding) -> Self {
        Self { object, finding, others: Vec::new() }
    }

    pub fn with(mut self, other: &'a Object, field: &'static Path) -> Self {
        self.others.push((other, field));
        self
    }

    /// The finding as it reads on the field of another object. `subject` names the one that has the flaw.
    pub fn restated(self, field: &Path, subject: &str) -> Finding {
        let clause = self.finding.problem.clause();
        let problem = Problem::statement(format!("in {subject}, {} {clause}", self.finding.label()));
        Finding { field: Some(field.clone()), problem, ..self.finding }
    }
}
