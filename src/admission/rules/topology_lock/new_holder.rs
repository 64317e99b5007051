//! The AWSCluster or control plane that the topology controller makes for a new Cluster.

use crate::model::facts::{Facts, LookupError, LookupResult, Query};
use crate::model::object::{Json, Object, Sides, path};
use crate::model::topology::{Renderer, State, unknown};

pub struct NewHolder {
    /// It has the Cluster's name, and lacks the parts that the guard cannot work out.
    pub holder: Object,
    /// Whether the region and the identity are among the parts that are known.
    pub has_known_account: bool,
}

/// `None` if the class is not for AWS.
pub fn would_create(facts: &Facts, cluster: &Object, class: &Object) -> LookupResult<Option<NewHolder>> {
    let mut state = State::new(cluster, Some(class));
    let Some(part) = state.holder() else { return Ok(None) };
    state.find_templates([part], |key| facts.get(Query::of(key)))?;
    let renderer = Renderer::new(facts.deadline());
    let Some(mut holder) = renderer.render(&state, part, None).map(|rendered| rendered.object) else { return Ok(None) };
    if let Some(cause) = unknown::cause(&holder.json).filter(|_| renderer.is_out_of_time()) {
        return Err(LookupError::Failed(cause.to_owned()));
    }
    let is_known = |field| unknown::cause(&unknown::field(&holder.json, field)).is_none();
    let has_known_account = is_known(path!(spec.region)) && is_known(path!(spec.identityRef));
    holder.json = unknown::known_parts(Sides { old: &Json::Null, new: &holder.json }).new;
    Ok(Some(NewHolder { holder, has_known_account }))
}
