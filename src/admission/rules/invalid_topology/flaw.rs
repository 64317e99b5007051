//! One reason why the topology controller cannot apply a Cluster.

use crate::model::finding::{Finding, Problem};
use crate::model::object::Path;

const HALTS: &str = "Cluster API would stop upgrading and scaling that cluster.";

/// The finding's problem is a clause with a subject of its own, so it reads well on the Cluster and on the class.
pub struct Flaw {
    pub finding: Finding,
    pub in_cluster: Path,
    pub in_class: Path,
    /// Whether new values in the Cluster could mend it.
    pub needs_values: bool,
}

impl Flaw {
    pub fn new(clause: String, in_cluster: Path, in_class: Path) -> Self {
        let finding = Finding::on_object(Problem::statement(clause.clone())).with_fingerprint("", &clause);
        Self { finding: Finding { consequence: Some(HALTS), ..finding }, in_cluster, in_class, needs_values: false }
    }

    pub fn fix(self, sentences: String) -> Self {
        Self { finding: self.finding.fix(sentences), ..self }
    }
}
