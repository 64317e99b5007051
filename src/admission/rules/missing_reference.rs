use std::sync::Arc;

use super::{Enforcer, Rule};
use crate::model::facts::Query;
use crate::model::finding::{Finding, Severity};
use crate::model::kinds;
use crate::model::kinds::record::IdentityRef;
use crate::model::object::{Json, Key, Object, Path, Reference, path};
use crate::util::text::{self, quoted};

pub static RULE: Rule = Rule {
    id: "missing-reference",
    summary: "Warns in check and doctor of a reference to an object that does not exist.",
    doc: "\
The rule warns of a reference to a template, control plane, infrastructure object, ClusterClass or identity that does not
exist, and suggests the closest name. The webhook does not apply this rule, since tools apply a cluster's objects in any order.

Without `--live`, `check` warns only if the files hold another object of that kind, so you can still check a single file.
With `--prune` or `--base` the files are complete, so it also warns of any object that the previous side did not name. It does not
repeat a reference that led nowhere before the change.
The identity `default` never counts as missing, since CAPA creates it. `check --strict` fails on the warning.",
    enforcer: Enforcer::Commands,
    only_warns: true,
    ..Rule::BASE
};

/// How many names on either side, in alphabetical order, a wrong one is compared with.
const NEIGHBOURS: usize = 100;

/// What an object names, and where.
pub struct Named {
    pub field: Path,
    pub reference: Reference,
    pub namespace: String,
}

/// The references whose targets the object still needs.
pub fn named_by(object: &Object) -> Vec<Named> {
    let (record, mut named) = (object.record(), Vec::new());
    let mut add = |field: Path, reference: Reference, namespace: &str| {
        let is_needed = !reference.kind.is_template() || object.needs_its_templates();
        let is_made_by_capa = reference.record().is_recreated && reference.name == "default";
        if is_needed && !is_made_by_capa && !reference.kind.name.is_empty() && !reference.name.is_empty() {
            let namespace = if namespace.is_empty() { object.namespace() } else { namespace };
            named.push(Named { field, namespace: Query::target(&reference, namespace).namespace, reference });
        }
    };
    let has_name = |field: &&&Path| Reference::read(object.field(field)).is_some();
    for field in record.references.iter().chain(record.alternative_references.iter().find(has_name)) {
        field.for_each(&object.json, |json: &Json, indexes| {
            if let Some(reference) = Reference::read(json) {
                add(field.with_indexes(indexes).key("name"), reference, json.get("namespace").text());
            }
        });
    }
    if let Some((IdentityRef::Defaulted(field) | IdentityRef::Optional(field), identity)) =
        record.identity.zip(object.identity_ref())
    {
        add(field.key("name"), identity, "");
    }
    if let Some((namespace, name)) = object.class_name() {
        let field = if object.is_v1beta1() { path!(spec.topology.class) } else { path!(spec.topology.classRef.name) };
        add(field.clone(), Reference::new(kinds::CLUSTER_CLASS.kind, name), namespace);
    }
    named.retain(|_| !object.is_terminating());
    named
}

impl Named {
    pub fn key(&self) -> Key {
        self.reference.clone().in_namespace(&self.namespace)
    }

    pub fn query(&self) -> Query {
        Query::target(&self.reference, &self.namespace)
    }

    /// `others` are of the reference's kind, and sorted by name.
    pub fn finding(&self, others: &[Arc<Object>]) -> Finding {
        let name = &*self.reference.name;
        let middle = others.partition_point(|other| other.name() < name);
        let near = others.iter().skip(middle.saturating_sub(NEIGHBOURS)).take(2 * NEIGHBOURS);
        let nearest = text::nearest(name, near.clone().map(|other| other.name()));
        let hint = match near.into_iter().find(|other| Some(other.name()) == nearest) {
            Some(other) if other.namespace() == self.namespace => format!("Did you mean {}?", quoted(other.name())),
            Some(other) => format!("The closest match is {}, in another namespace.", other.full_name()),
            None => "Create it, or refer to another object.".to_owned(),
        };
        Finding::at(&self.field, format!("refers to {}, which does not exist", self.reference))
            .fix(hint)
            .with_severity(Severity::Warning)
    }
}
