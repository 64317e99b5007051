//! An identity that is deleted, or that shuts a namespace out.

use std::collections::HashMap;

use super::users::names;
use crate::admission::rules::{AllowedNamespaces, identities};
use crate::model::facts::{Facts, Fields, LookupResult, Query};
use crate::model::finding::{Finding, Problem, Report};
use crate::model::kinds::{self, kinds_where};
use crate::model::object::{Kind, Object};
use crate::util::text::{FEW, first_few};

const IDENTITY_USERS: &[&Kind] = kinds_where!(|kind| kind.identity.is_some());

pub fn judge_delete(facts: &Facts, identity: &Object, report: Report<'_>) -> LookupResult {
    // A role can name itself, so the first one of its kind proves nothing.
    let fields = |kind: &Kind| if *kind == identity.kind { Fields::Spec } else { Fields::Name };
    let query = |kind: &&Kind| Query::naming(kind, identity).with(fields(kind)).first(FEW + 1);
    let mut users = facts.all_of(IDENTITY_USERS.iter().map(query))?;
    users.retain(|user| user.reference() != identity.reference());
    if let Some(first) = users.first() {
        let reason =
            format!("it is in use by {}, and CAPA needs it to reach AWS, even to delete a cluster", names(&users));
        report(Finding::on_object(Problem::cannot_be("deleted")).because(reason).fix_by(
            "First delete the Clusters and identities that use it. To wait until they are gone, run:",
            first.kubectl("wait").with("--for=delete --timeout=1h"),
        ).or_in_manifests("First remove the Clusters and identities that use it, in a separate change, and wait until they are gone."));
    }
    Ok(())
}

pub fn judge_update(facts: &Facts, old: &Object, new: &Object, report: Report<'_>) -> LookupResult {
    let Some(field) = old.record().allowed_namespaces.filter(|field| old.field(field) != new.field(field)) else {
        return Ok(());
    };
    let [was, now] = [old, new].map(|identity| AllowedNamespaces::read(identity.field(field)));
    if was.is_none() || matches!(now, AllowedNamespaces::All) {
        return Ok(());
    }
    let mut users = identities::all_users(facts, old)?;
    let needs_labels = !users.is_empty() && (was.has_selector() || now.has_selector());
    let namespaces = facts.all_of(needs_labels.then(|| Query::all(kinds::NAMESPACE.kind, "").metadata()))?;
    let namespaces: HashMap<_, _> = namespaces.into_iter().map(|namespace| (namespace.name(), namespace)).collect();
    users.retain(|user| {
        let (name, namespace) = (user.namespace(), namespaces.get(user.namespace()).copied());
        (was.allows(name, namespace), now.allows(name, namespace)) == (Some(true), Some(false))
    });
    if !users.is_empty() {
        let users = first_few(users.iter().map(ToString::to_string), users.len());
        report(
            Finding::at(field, format!("would no longer allow the namespace of {users}"))
                .reason(". ", "CAPA could then not reach AWS for them, even to delete a cluster")
                .fix("Keep their namespaces in the list. If this field is left out, no namespace is allowed."),
        );
    }
    Ok(())
}
