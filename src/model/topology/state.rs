//! What a rendering starts from.

use std::collections::HashMap;

use super::fields::CONTROL_PLANE;
use super::workers::{Pool, Workers};
use crate::model::facts::{LookupResult, try_all};
use crate::model::kinds::{self, Role};
use crate::model::object::{Json, Key, NULL, Object, Path, Reference, path};

/// A Cluster, its class and their templates, as they are stored or as a change would leave them.
#[derive(Clone)]
pub struct State<'a> {
    pub cluster: Object,
    /// Blank if the class is not found.
    pub class: Object,
    pub(super) templates: HashMap<Key, &'a Object>,
}

/// What a class makes for a Cluster. A pool goes by the name of its entry.
#[derive(Clone, Copy, PartialEq)]
pub enum Part<'a> {
    Infrastructure,
    ControlPlane,
    Pool(&'static Workers, &'a str),
}

/// A part's settings in the Cluster and in the class.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub entry: &'a Json,
    pub definition: &'a Json,
    /// The class's references to the templates of the part itself, of its machines, and of their bootstrap data.
    pub own: &'a Json,
    pub machines: &'a Json,
    pub bootstrap: &'a Json,
}

impl<'a> Part<'a> {
    pub fn all_of(cluster: &'a Object) -> impl Iterator<Item = Self> {
        let pools = Workers::BOTH.iter().flat_map(|list| list.pools_of(cluster));
        [Self::Infrastructure, Self::ControlPlane]
            .into_iter()
            .chain(pools.map(|pool| Self::Pool(pool.list, pool.name())))
    }

    /// The part that an AWSCluster or a control plane is.
    pub fn of_holder(holder: &Reference) -> Self {
        if holder.record().role == Role::ControlPlane { Self::ControlPlane } else { Self::Infrastructure }
    }

    /// Where a Cluster has the part's reference, or a pool's entry.
    pub fn field_in_cluster(self) -> Path {
        match self {
            Self::Infrastructure => path!(spec.infrastructureRef).clone(),
            Self::ControlPlane => path!(spec.controlPlaneRef).clone(),
            Self::Pool(list, name) => list.in_cluster.named(name),
        }
    }
}

impl<'a> State<'a> {
    /// With no templates yet.
    pub fn new(cluster: &Object, class: Option<&Object>) -> Self {
        let class = class.cloned().unwrap_or_else(|| Object::with_kind(kinds::CLUSTER_CLASS.kind.clone(), Json::Null));
        Self { cluster: cluster.clone(), class, templates: HashMap::new() }
    }

    /// Adds the templates that these parts are rendered from, as far as they are found.
    pub fn find_templates<'p>(
        &mut self,
        parts: impl IntoIterator<Item = Part<'p>>,
        find: impl Fn(&Key) -> LookupResult<Option<&'a Object>>,
    ) -> LookupResult {
        let keys = parts.into_iter().flat_map(|part| self.template_keys(part));
        let found = try_all(keys.map(|key| Ok(find(&key)?.map(|template| (key, template)))))?;
        self.templates.extend(found.into_iter().flatten());
        Ok(())
    }

    pub fn template_keys(&self, part: Part<'_>) -> impl Iterator<Item = Key> {
        let references =
            self.source(part).into_iter().flat_map(|source| [source.own, source.machines, source.bootstrap]);
        references.filter_map(|reference| self.key_of(reference))
    }

    pub(super) fn key_of(&self, reference: &Json) -> Option<Key> {
        Some(Reference::read(reference)?.in_namespace(self.class.namespace()))
    }

    /// The reference to the template of the infrastructure cluster or of the control plane.
    pub fn own_template(&self, part: Part<'_>) -> Option<Reference> {
        Reference::read(self.source(part)?.own)
    }

    /// The part that holds the cluster's network, region and identity, if the class is for AWS.
    pub fn holder(&self) -> Option<Part<'static>> {
        let has_network = |part: &Part<'_>| {
            self.own_template(*part).is_some_and(|template| template.made_kind().record().network.is_some())
        };
        [Part::Infrastructure, Part::ControlPlane].into_iter().find(has_network)
    }

    pub fn pool(&self, list: &'static Workers, name: &str) -> Option<Pool<'_>> {
        list.pools_of(&self.cluster).find(|pool| pool.name() == name)
    }

    pub(super) fn source(&self, part: Part<'_>) -> Option<Source<'_>> {
        let blank = Source { entry: &NULL, definition: &NULL, own: &NULL, machines: &NULL, bootstrap: &NULL };
        Some(match part {
            Part::Infrastructure => {
                Source { own: self.named_in(self.class.field(path!(spec.infrastructure))), ..blank }
            }
            Part::ControlPlane => {
                let (entry, definition) =
                    (self.cluster.field(CONTROL_PLANE), self.class.field(path!(spec.controlPlane)));
                let machines = self.named_in(definition.get("machineInfrastructure"));
                Source { entry, definition, own: self.named_in(definition), machines, ..blank }
            }
            Part::Pool(list, name) => {
                let pool = self.pool(list, name)?;
                let definition = pool.definition(&self.class);
                // v1beta1 has these under `template`.
                let templates = definition.entry("template").unwrap_or(definition);
                let [machines, bootstrap] =
                    ["infrastructure", "bootstrap"].map(|key| self.named_in(templates.get(key)));
                Source { entry: pool.entry, definition, machines, bootstrap, ..blank }
            }
        })
    }

    /// A manifest that is laid over a class of the other API version has both spellings.
    fn named_in<'j>(&self, block: &'j Json) -> &'j Json {
        let (own, other) = if self.class.is_v1beta1() { ("ref", "templateRef") } else { ("templateRef", "ref") };
        block.entry(own).unwrap_or(block.get(other))
    }
}
