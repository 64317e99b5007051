//! Puts together the objects of one part, from its patched templates and its settings.

use std::cell::LazyCell;

use super::budget::Budget;
use super::fields::VERSION;
use super::go_template::Templates;
use super::patches::BrokenPatch;
use super::state::{Part, Source, State};
use super::variables::{Builtins, Variables};
use super::workers::{Workers, merged_metadata};
use super::{Rendered, patches, settings, unknown};
use crate::model::kinds;
use crate::model::object::kind::CONTROL_PLANE_GROUP;
use crate::model::object::{Json, Kind, Map, Object, Path, Reference, marks, path};

/// An infrastructure cluster, a control plane or a pool, with the objects that belong to it.
#[derive(Clone, PartialEq)]
pub struct Component {
    pub object: Object,
    /// Its machine template, or a MachinePool's group.
    pub machines: Option<Object>,
    /// Its bootstrap template, or a MachinePool's config.
    pub bootstrap: Option<Object>,
    pub health_check: Option<Object>,
}

impl Component {
    pub fn alone(object: Object) -> Self {
        Self { object, machines: None, bootstrap: None, health_check: None }
    }

    pub fn slots(&self) -> [Option<&Object>; 4] {
        [Some(&self.object), self.machines.as_ref(), self.bootstrap.as_ref(), self.health_check.as_ref()]
    }

    /// As the API server would on storing the objects.
    pub fn apply_defaults(&mut self) {
        let others = [&mut self.machines, &mut self.bootstrap, &mut self.health_check];
        for object in std::iter::once(&mut self.object).chain(others.into_iter().flatten()) {
            let rendered = unknown::cause(&object.json).is_some().then(|| object.json.clone());
            object.apply_defaults();
            rendered.into_iter().for_each(|rendered| unknown::restore(&rendered, &mut object.json));
        }
    }
}

struct Builder<'a> {
    state: &'a State<'a>,
    source: Source<'a>,
    /// The name of all the part's objects, which are of different kinds.
    name: &'a str,
    /// The labels by which Cluster API finds them.
    identity: &'a Json,
    labels: &'a Json,
    annotations: &'a Json,
    version: &'a Json,
    /// The `spec` of a template after the patches.
    patched: &'a dyn Fn(&Json, Option<&Object>) -> Json,
}

pub fn render(
    state: &State<'_>,
    part: Part<'_>,
    stored: Option<&Object>,
    templates: &Templates,
    budget: &Budget,
    broken: &dyn Fn(BrokenPatch),
) -> Option<Component> {
    let (source, cluster) = (state.source(part)?, &state.cluster);
    let (name, pool_label) = match part {
        Part::Pool(list, entry) => (format!("{}-{entry}", cluster.name()), Some((list.label, entry))),
        _ => (cluster.name().to_owned(), None),
    };
    let identity = [(marks::CLUSTER_NAME, cluster.name()), (marks::TOPOLOGY_OWNED, "")].into_iter().chain(pool_label);
    let identity: Json = identity.map(|(key, value)| (key, value.into())).collect();
    let labels = overlaid(&merged_metadata(source.entry, source.definition, "labels"), &identity);
    let mut annotations = merged_metadata(source.entry, source.definition, "annotations");
    // These steer the topology controller, which does not pass them on.
    [marks::DEFER_UPGRADE, marks::HOLD_UPGRADE_SEQUENCE].into_iter().for_each(|key| annotations.remove(key));
    let version = match cluster.field(VERSION).text() {
        bare if !bare.is_empty() && !bare.starts_with('v') => Json::from(&*format!("v{bare}")),
        version => version.into(),
    };

    // Many templates have no patch, and then need no variables.
    let variables = LazyCell::new(|| -> Rendered<Variables> {
        let own = state.key_of(source.own).and_then(|key| state.templates.get(&key));
        let inherited = |key, given| {
            overlaid(
                &own.map(|own| own.field(path!(spec.template.metadata)).get(key).clone()).unwrap_or_default(),
                given,
            )
        };
        let (labels, annotations) = (inherited("labels", &labels), inherited("annotations", &annotations));
        Variables::of(
            state,
            source,
            Builtins { part, name: &name, version: &version, labels, annotations, stored },
            budget,
        )
    });
    let patched = |reference: &Json, template: Option<&Object>| {
        let selection = patches::Selection { class: &state.class, part, entry: source.entry, reference };
        patches::apply(selection, template, &|| &variables, templates, budget, broken)
    };
    let (labels, annotations, version) = (&labels, &annotations, &version);
    let builder =
        Builder { state, source, name: &name, identity: &identity, labels, annotations, version, patched: &patched };
    match part {
        Part::Infrastructure => Some(Component::alone(builder.instance(builder.template(source.own)?))),
        // Without the class, the Cluster's own settings are still known.
        Part::ControlPlane => (!source.own.is_null() || state.class.json.is_null()).then(|| builder.control_plane()),
        Part::Pool(list, _) => Some(builder.pool(list)),
    }
}

impl Builder<'_> {
    fn object(&self, kind: &Kind, api_version: &str, [labels, annotations]: [Json; 2], spec: Json) -> Object {
        let metadata = [
            ("name", self.name.into()),
            ("namespace", self.state.cluster.namespace().into()),
            ("labels", overlaid(&labels, self.identity)),
            ("annotations", annotations),
        ];
        let (api_version, name) = (api_version.into(), Json::from(&*kind.name));
        let entries = [("apiVersion", api_version), ("kind", name), ("metadata", non_blank(metadata)), ("spec", spec)];
        Object::with_kind(kind.clone(), entries.into_iter().collect())
    }

    /// The Cluster's own copy of one of the class's templates.
    fn template(&self, reference: &Json) -> Option<Object> {
        let key = self.state.key_of(reference)?;
        let found = self.state.templates.get(&key).copied();
        let of_original = |key| found.map(|template| template.metadata(key).clone()).unwrap_or_default();
        let origin = [
            (marks::CLONED_FROM_NAME, key.name.clone()),
            (marks::CLONED_FROM_KIND, format!("{}.{}", key.kind.name, key.kind.group)),
        ];
        let mut annotations = overlaid(
            &of_original("annotations"),
            &origin.iter().map(|(key, value)| (*key, value.as_str().into())).collect(),
        );
        [marks::LAST_APPLIED, marks::CONVERSION_DATA].into_iter().for_each(|key| annotations.remove(key));
        let api_version = found.map_or(reference.get("apiVersion").text(), Object::api_version);
        Some(self.object(
            &key.kind,
            api_version,
            [of_original("labels"), annotations],
            (self.patched)(reference, found),
        ))
    }

    /// The object that is made from a template.
    fn instance(&self, template: Object) -> Object {
        let part = |field| unknown::field(&template.json, field);
        let origin = [marks::CLONED_FROM_NAME, marks::CLONED_FROM_KIND];
        let origin = origin.into_iter().map(|key| (key, template.metadata("annotations").get(key).clone())).collect();
        let annotations = overlaid(&part(path!(spec.template.metadata.annotations)), &origin);
        let mut spec = overlaid(&Json::Map(Map::default()), &part(path!(spec.template.spec)));
        drop_blank_endpoint(&mut spec);
        let metadata = [part(path!(spec.template.metadata.labels)), annotations];
        self.object(&template.reference().made_kind(), template.api_version(), metadata, spec)
    }

    fn metadata(&self) -> Json {
        non_blank([("labels", self.labels.clone()), ("annotations", self.annotations.clone())])
    }

    fn control_plane(&self) -> Component {
        let unnamed =
            || self.object(&Kind::new(CONTROL_PLANE_GROUP, "ControlPlane"), "", Default::default(), Json::Null);
        let mut plane = self.template(self.source.own).map_or_else(unnamed, |template| self.instance(template));
        let machines = self.template(self.source.machines);
        let mut own = settings::of(self.source, settings::OF_CONTROL_PLANE);
        own.set_field(path!(metadata), self.metadata());
        own.set_field(path!(spec.version), self.version.clone());
        if let Some(machines) = &machines {
            own.set_field(path!(spec.machineTemplate.metadata), self.metadata());
            own.set_field(
                path!(spec.machineTemplate.spec.infrastructureRef),
                reference_to(machines, plane.is_v1beta1()),
            );
        }
        if plane.is_v1beta1() {
            // Every provider has these fields where kubeadm has them.
            kinds::KUBEADM_CONTROL_PLANE.move_fields(&mut own, true);
        }
        plane.json.remove_field(path!(spec.replicas));
        plane.json = overlaid(&plane.json, &without_empty_maps(&own));
        let selector = [(marks::CONTROL_PLANE, Json::from(""))].into_iter().collect();
        Component { object: plane, machines, bootstrap: None, health_check: self.health_check(&selector) }
    }

    fn pool(&self, list: &Workers) -> Component {
        const MACHINE: &Path = path!(spec.template.spec);
        let (record, cluster) = (list.kind.record(), &self.state.cluster);
        let [machines, bootstrap] = [self.source.machines, self.source.bootstrap].map(|reference| {
            self.template(reference)
                .map(|template| if record.uses_templates { template } else { self.instance(template) })
        });
        let mut pool = settings::of(self.source, settings::OF_POOL);
        pool.set_field(path!(spec.clusterName), cluster.name().into());
        pool.set_field(path!(spec.template.metadata), self.metadata());
        pool.set_field(&MACHINE.key("clusterName"), cluster.name().into());
        pool.set_field(&MACHINE.key("version"), self.version.clone());
        if record.uses_templates {
            pool.set_field(path!(spec.selector.matchLabels), self.identity.clone());
        }
        for (field, named) in [(path!(infrastructureRef), &machines), (path!(bootstrap.configRef), &bootstrap)] {
            if let Some(named) = named {
                pool.set_field(&MACHINE.join(field), reference_to(named, cluster.is_v1beta1()));
            }
        }
        if cluster.is_v1beta1() {
            record.move_fields(&mut pool, true);
        }
        let metadata = [self.labels, self.annotations].map(Json::clone);
        let object = self.object(list.kind, cluster.api_version(), metadata, without_empty_maps(pool.get("spec")));
        Component { object, machines, bootstrap, health_check: self.health_check(&Json::Null) }
    }

    /// `more_labels` are those that its machines have beside the part's own.
    fn health_check(&self, more_labels: &Json) -> Option<Object> {
        let (mut spec, is_v1beta1) = settings::health_check(self.source)?;
        spec.set_field(path!(clusterName), self.state.cluster.name().into());
        spec.set_field(path!(selector.matchLabels), overlaid(self.identity, more_labels));
        let kind = kinds::MACHINE_HEALTH_CHECK.kind;
        let api_version = kind.api_version(if is_v1beta1 { "v1beta1" } else { "v1beta2" });
        Some(self.object(kind, &api_version, Default::default(), without_empty_maps(&spec)))
    }
}

fn reference_to(object: &Object, is_v1beta1: bool) -> Json {
    let Reference { kind, name } = object.reference();
    let group = if is_v1beta1 { ("apiVersion", object.api_version()) } else { ("apiGroup", &*kind.group) };
    [group, ("kind", &kind.name), ("name", &name)].into_iter().map(|(key, value)| (key, value.into())).collect()
}

/// Merges maps at any depth. Elsewhere the upper value wins, unless it is null.
fn overlaid(lower: &Json, upper: &Json) -> Json {
    match upper {
        Json::Null => lower.clone(),
        Json::Map(_) if lower.is_map() => {
            let merged = upper.entries().iter().map(|(key, value)| (key.clone(), overlaid(lower.get(key), value)));
            lower.entries().iter().cloned().chain(merged).collect()
        }
        _ => upper.clone(),
    }
}

fn non_blank<const N: usize>(entries: [(&str, Json); N]) -> Json {
    entries.into_iter().filter(|(_, value)| !value.is_blank()).collect()
}

/// A conversion leaves such maps behind, and the schemas refuse them.
fn without_empty_maps(json: &Json) -> Json {
    if !json.is_map() {
        return json.clone();
    }
    let entries = json.entries().iter().map(|(key, value)| (key.clone(), without_empty_maps(value)));
    entries.filter(|(_, value)| !value.is_map() || !value.is_blank()).collect()
}

/// Go writes a blank endpoint into every template, and the controller leaves it out.
fn drop_blank_endpoint(spec: &mut Json) {
    const ENDPOINT: &str = "controlPlaneEndpoint";
    let Some(endpoint) = spec.get_mut(ENDPOINT) else { return };
    for key in ["host", "port"] {
        if endpoint.get(key).is_blank() {
            endpoint.remove(key);
        }
    }
    if endpoint.is_blank() {
        spec.remove(ENDPOINT);
    }
}
