//! The AWSCluster or control plane that the topology controller makes for a new Cluster.

use crate::model::facts::{Facts, LookupError, LookupResult, Query};
use crate::model::object::{Json, Object, Reference, path};
use crate::model::topology::{Inputs, Part, Rendered, Renderer, unknown};

pub struct NewTarget {
    /// It has the Cluster's name, and lacks the parts that the guard cannot work out.
    pub target: Object,
    /// Whether the region and the identity are among the parts that are known.
    pub has_known_account: bool,
}

/// The inner error says why the class cannot be rendered. `None` if the class is not for AWS.
pub fn would_create(facts: &Facts, cluster: &Object) -> LookupResult<Rendered<Option<NewTarget>>> {
    let Some(class) = facts.class_of(cluster)? else {
        return Ok(Err("the class is not found".to_owned()));
    };
    let with_network = |part: Part| {
        let template = Reference::read(part.template_ref(class))?;
        template.made_kind().record().network.map(|network| (part, template, network))
    };
    let Some((part, reference, network)) = Part::BOTH.into_iter().find_map(with_network) else { return Ok(Ok(None)) };
    let Some(template) = facts.get(Query::target(&reference, class.namespace()))? else {
        return Ok(Err(format!("{reference} is not found")));
    };

    let renderer = Renderer::new(facts.deadline());
    let rendering = match renderer.render(Inputs::new(part, cluster, class, template)) {
        Err(cause) if renderer.is_out_of_time() => return Err(LookupError::Failed(cause)),
        rendering => rendering,
    };
    Ok(rendering.map(|rendering| {
        let is_known = |field| unknown::cause(&unknown::field(&rendering, field)).is_none();
        let (kind, [mut json, _]) = (reference.made_kind(), unknown::known_parts([&rendering, &Json::Null]));
        for (field, value) in [
            (path!(apiVersion), template.api_version()),
            (path!(kind), &kind.name),
            (path!(metadata.name), cluster.name()),
            (path!(metadata.namespace), cluster.namespace()),
        ] {
            json.set_field(field, value.into());
        }
        let has_known_account = is_known(network.region) && is_known(path!(spec.identityRef));
        Some(NewTarget { target: Object::with_kind(kind, json), has_known_account })
    }))
}
