//! The variables that patches see: the Cluster's with their defaults, and the builtins.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::Rendered;
use super::budget::{Budget, VALUE_BYTES, check_depth};
use super::fields::{DEFINITIONS, VALUES};
use super::go_template::Data;
use super::state::{Part, Source, State};
use crate::model::object::{Json, Map, Object, Path, Reference, marks, path};
use crate::util::text::quoted;

pub struct Variables {
    /// One map, with the builtins under `builtin`.
    pub all: Json,
    /// The stated ones that only an extension can have defined. Inline patches do not see them.
    pub undefined: Json,
    /// The same as `all` for Go templates, which many classes never run.
    data: OnceCell<Data>,
}

/// What the builtins say of one part.
pub struct Builtins<'a> {
    pub part: Part<'a>,
    pub name: &'a str,
    pub version: &'a Json,
    pub labels: Json,
    pub annotations: Json,
    pub stored: Option<&'a Object>,
}

impl Variables {
    pub fn of(state: &State<'_>, source: Source<'_>, builtins: Builtins<'_>, budget: &Budget) -> Rendered<Self> {
        budget.refill();
        let stated =
            state.cluster.field(VALUES).items().iter().chain(source.entry.field(path!(variables.overrides)).items());
        let mut stated: HashMap<_, _> =
            stated.map(|variable| (variable.get("name").text(), variable.get("value"))).collect();
        let mut all = Vec::new();
        for definition in state.class.field(DEFINITIONS).items() {
            let name = definition.get("name").text();
            all.extend(value_of(stated.remove(name), definition, budget)?.map(|value| (name, value)));
        }
        all.push(("builtin", builtins.into_json(&state.cluster, source.entry)));
        let undefined = stated.into_iter().map(|(name, value)| (name, value.clone())).collect();
        Ok(Self { all: all.into_iter().collect(), undefined, data: OnceCell::new() })
    }

    pub fn data(&self) -> &Data {
        self.data.get_or_init(|| Data::new(&self.all))
    }

    /// The value at a path like `net.subnets[0].id`.
    pub fn at<'a>(&'a self, path: &str) -> Rendered<&'a Json> {
        let step = |parent: &'a Json, segment: &str| match segment.split_once('[') {
            None => parent.entry(segment),
            Some((key, index)) => parent.get(key).items().get(index.strip_suffix(']')?.parse::<usize>().ok()?),
        };
        path.split('.').try_fold(&self.all, step).ok_or_else(|| format!("the variable {} has no value", quoted(path)))
    }

    /// The values that a Go template can read. One that passes on all variables, as `toJson .` does, reads each.
    pub fn read_by(&self, source: &str) -> Vec<&Json> {
        let read = |word: &str| {
            let chain = word.strip_prefix('$').unwrap_or(word);
            let mut keys = chain.split('.').skip(1);
            match chain {
                "" | "." if !word.is_empty() => Some(&self.all),
                _ if chain.starts_with('.') => {
                    let variable = self.all.entry(keys.next()?)?;
                    Some(keys.fold(variable, |parent, key| parent.get(key)))
                }
                _ => None,
            }
        };
        source.split(|next: char| !next.is_alphanumeric() && !"._$".contains(next)).filter_map(read).collect()
    }
}

/// A variable's value with the defaults of its definition. `None` stands for an absent value.
pub fn value_of(stated: Option<&Json>, definition: &Json, budget: &Budget) -> Rendered<Option<Json>> {
    with_defaults(stated, definition.field(path!(schema.openAPIV3Schema)), budget, 0)
}

/// Applies a schema's defaults as the API server does for a CRD. `None` stands for an absent value.
fn with_defaults(value: Option<&Json>, schema: &Json, budget: &Budget, depth: usize) -> Rendered<Option<Json>> {
    check_depth(depth)?;
    budget.spend(VALUE_BYTES)?;
    let default = Some(schema.get("default")).filter(|default| !default.is_null());
    let Some(value) = value.filter(|value| !value.is_null()).or(default).or(value) else { return Ok(None) };
    let below = |value, schema| with_defaults(value, schema, budget, depth + 1);
    Ok(Some(match value {
        Json::Map(_) if schema.is_map() => {
            let properties = schema.get("properties");
            let absent = properties.entries().iter().filter(|(key, _)| value.entry(key).is_none());
            let mut entries = Vec::new();
            for (key, _) in value.entries().iter().chain(absent) {
                let schema = properties.entry(key).unwrap_or(schema.get("additionalProperties"));
                entries.extend(below(value.entry(key), schema)?.map(|value| (key.clone(), value)));
            }
            Json::Map(Map::new(entries))
        }
        Json::List(items) if schema.get("items").is_map() => {
            let items = items.iter().map(|item| Ok(below(Some(item), schema.get("items"))?.unwrap_or_default()));
            Json::List(items.collect::<Rendered<_>>()?)
        }
        _ => value.clone(),
    }))
}

impl Builtins<'_> {
    fn into_json(self, cluster: &Object, entry: &Json) -> Json {
        let name_of = |real: Option<Reference>| Json::from(real.as_ref().map_or(self.name, |real| &real.name));
        let named = |real| given([("name", name_of(real))]);
        let machines = named(self.stored.and_then(Object::machines_ref));
        let (version, replicas) = (("version", self.version.clone()), ("replicas", entry.get("replicas").clone()));
        let metadata = ("metadata", metadata(self.labels.clone(), self.annotations.clone()));
        let of_part = match self.part {
            Part::Infrastructure => ("", Json::Null),
            Part::ControlPlane => {
                let template = ("machineTemplate", given([("infrastructureRef", machines)]));
                (
                    "controlPlane",
                    given([version, replicas, metadata, template, ("name", name_of(cluster.control_plane_ref()))]),
                )
            }
            Part::Pool(list, name) => {
                let of_pool = given([
                    version,
                    replicas,
                    metadata,
                    ("class", entry.get("class").clone()),
                    ("topologyName", name.into()),
                    ("name", name_of(self.stored.map(Object::reference))),
                    ("bootstrap", given([("configRef", named(self.stored.and_then(Object::bootstrap_ref)))])),
                    ("infrastructureRef", machines),
                ]);
                (list.builtin, of_pool)
            }
        };
        given([("cluster", of_cluster(cluster, self.version)), of_part])
    }
}

fn of_cluster(cluster: &Object, version: &Json) -> Json {
    let (class_namespace, class) = cluster.class_name().unwrap_or_default();
    let network = |field: &Path| cluster.field(path!(spec.clusterNetwork)).field(field).clone();
    let topology = given([
        ("version", version.clone()),
        ("class", class.into()),
        ("classNamespace", class_namespace.into()),
        ("classRef", given([("name", class.into()), ("namespace", class_namespace.into())])),
    ]);
    let network = given([
        ("serviceDomain", network(path!(serviceDomain))),
        ("services", network(path!(services.cidrBlocks))),
        ("pods", network(path!(pods.cidrBlocks))),
    ]);
    given([
        ("name", cluster.name().into()),
        ("namespace", cluster.namespace().into()),
        ("uid", cluster.metadata("uid").clone()),
        ("metadata", metadata(cluster.metadata("labels").clone(), cluster.metadata("annotations").clone())),
        ("topology", topology),
        ("network", network),
    ])
}

fn metadata(labels: Json, mut annotations: Json) -> Json {
    // Cluster API leaves out the two annotations that hold whole objects.
    annotations.remove(marks::LAST_APPLIED);
    annotations.remove(marks::CONVERSION_DATA);
    given([("labels", labels), ("annotations", annotations)])
}

/// A map without its empty entries. A count of 0 is not empty.
fn given<const N: usize>(entries: [(&str, Json); N]) -> Json {
    entries.into_iter().filter(|(_, value)| !value.is_blank() || matches!(value, Json::Number(_))).collect()
}
