//! The single edits between two states. An edit is to blame for what is no longer rendered once it is taken back.

use std::collections::HashMap;

use super::budget::Budget;
use super::fields::{CLASS, DEFINITIONS, PATCHES, TOPOLOGY, VALUES};
use super::patches::Selection;
use super::state::{Part, Source, State};
use super::{Renderer, variables};
use crate::model::kinds::Role;
use crate::model::object::{Json, Key, Object, Path, Sides, Step, diff, path};

/// The blocks that hold several edits. Any other field is one edit as a whole.
const BLOCKS: [&str; 9] = [
    "spec",
    "topology",
    "controlPlane",
    "workers",
    "variables",
    "template",
    "bootstrap",
    "infrastructure",
    "machineInfrastructure",
];
/// The lists whose named items are each one edit.
const LISTS: [&str; 3] = ["variables", "overrides", "patches"];
const POOLS: [&str; 2] = ["machineDeployments", "machinePools"];

pub struct Revert {
    /// The edited Cluster, class or template.
    pub object: Key,
    pub field: Path,
}

impl Renderer {
    /// Variables and patches come first, since those are what people look for.
    pub fn reverts(&self, states: Sides<&State<'_>>) -> Vec<Revert> {
        let (clusters, classes) = (states.map(|state| &state.cluster), states.map(|state| &state.class));
        let mut fields = fields_of(clusters);
        fields.retain(|field| !is_only_defaulted(field, states, &self.budget) && is_read(field));
        for map in [path!(metadata.labels), path!(metadata.annotations)] {
            fields.extend(diff::differs(map, &clusters.old.json, &clusters.new.json).then(|| map.clone()));
        }
        let mut reverts: Vec<_> =
            fields.into_iter().map(|field| Revert { object: clusters.new.key(), field }).collect();
        if !clusters.map(Object::class_name).differ() {
            let fields =
                if classes.map(Object::name).differ() { vec![path!(spec).clone()] } else { fields_of(classes) };
            let object = clusters.new.class_key();
            reverts.extend(fields.into_iter().filter_map(|field| Some(Revert { object: object.clone()?, field })));
        }
        let added = states.new.templates.keys().filter(|key| !states.old.templates.contains_key(key));
        let mut keys: Vec<_> = states.old.templates.keys().chain(added).collect();
        keys.sort_by_key(|key| (&key.kind.name, &key.name));
        for key in keys {
            let found = states.map(|state| state.templates.get(key).map(|template| template.json.get("spec")));
            // A template that only one side names is not edited itself.
            let is_named = || {
                states.each().all(|state| {
                    Part::all_of(&state.cluster).any(|part| state.template_keys(part).any(|named| named == *key))
                })
            };
            if found.differ() && (found.both().is_some() || is_named()) {
                reverts.push(Revert { object: key.clone(), field: path!(spec.template).clone() });
            }
        }
        reverts.sort_by_key(|revert| match revert.field.steps() {
            [.., Step::Key(list), Step::Keyed { .. }] if LISTS.contains(&&**list) => revert.field.steps().len(),
            _ => usize::MAX,
        });
        reverts
    }
}

fn is_read(field: &Path) -> bool {
    field.starts_with(TOPOLOGY) || field == path!(spec.clusterNetwork)
}

/// Cluster API writes a variable's defaults into the Cluster, and each apply of its manifest drops them for a moment.
fn is_only_defaulted(field: &Path, states: Sides<&State<'_>>, budget: &Budget) -> bool {
    let [.., Step::Key(list), Step::Keyed { value: name, .. }] = field.steps() else { return field == VALUES };
    let definition = states.new.class.field(&DEFINITIONS.named(name));
    let values = states
        .map(|state| Some(state.cluster.field(field)).filter(|item| !item.is_null()).map(|item| item.get("value")));
    budget.refill();
    LISTS.contains(&&**list)
        && (field.starts_with(VALUES) || values.both().is_some())
        && !values.map(|value| variables::value_of(value, definition, budget)).differ()
}

fn fields_of(objects: Sides<&Object>) -> Vec<Path> {
    let mut fields = Vec::new();
    // A class's pools go by their `class`.
    let pool_key = if objects.new.role() == Role::Cluster { "name" } else { "class" };
    collect(&mut path!(spec).clone(), objects.field(path!(spec)), pool_key, &mut fields);
    fields
}

fn collect(path: &mut Path, values: Sides<&Json>, pool_key: &str, fields: &mut Vec<Path>) {
    if !values.differ() {
        return;
    }
    let (key, earlier) = (path.last_key().to_owned(), fields.len());
    let is_list = values.each().any(|value| matches!(value, Json::List(_)));
    if is_list && (LISTS.contains(&&*key) || POOLS.contains(&&*key)) {
        let is_pool = POOLS.contains(&&*key);
        let key = if is_pool { pool_key } else { "name" };
        let by_name =
            values.map(|list| list.items().iter().map(|item| (item.get(key).text(), item)).collect::<HashMap<_, _>>());
        let names = values.map(|list| list.items().iter().map(|item| item.get(key).text()));
        for name in names.new.clone().chain(names.old.clone().filter(|name| !by_name.new.contains_key(name))) {
            let items = by_name.as_ref().map(|items| items.get(name).copied());
            path.within(Step::Keyed { key: key.to_owned(), value: name.to_owned() }, |path| match items.both() {
                Some(items) if is_pool => collect_entries(path, items, pool_key, fields),
                _ => fields.extend(items.differ().then(|| path.clone())),
            });
        }
        // A patch that is moved can change what any other one renders.
        let is_on_both_sides = |name: &&str| by_name.as_ref().each().all(|items| items.contains_key(name));
        let is_reordered = !names.old.filter(is_on_both_sides).eq(names.new.filter(is_on_both_sides));
        let is_unexplained = fields.len() == earlier && values.map(Json::items).differ();
        fields.extend((is_unexplained || (is_reordered && path == PATCHES)).then(|| path.clone()));
    } else if BLOCKS.contains(&&*key) && !is_list {
        collect_entries(path, values, pool_key, fields);
    } else {
        fields.push(path.clone());
    }
}

fn collect_entries(path: &mut Path, maps: Sides<&Json>, pool_key: &str, fields: &mut Vec<Path>) {
    for key in maps.keys() {
        path.within(Step::Key(key.to_owned().into()), |path| collect(path, maps.get(key), pool_key, fields));
    }
}

impl Revert {
    /// Whether the part's rendering can depend on this edit at all.
    pub fn may_reach(&self, part: Part<'_>, states: Sides<&State<'_>>) -> bool {
        if self.object.kind.is_template() {
            return states.each().any(|state| state.template_keys(part).any(|key| key == self.object));
        }
        if self.field.starts_with(PATCHES) && self.field != *PATCHES {
            return states.each().any(|state| {
                let (class, patch) = (&state.class, state.class.field(&self.field));
                state.source(part).is_some_and(|Source { entry, own, machines, bootstrap, .. }| {
                    let selects = |reference| Selection { class, part, entry, reference }.is_selected_by(patch);
                    [own, machines, bootstrap].into_iter().any(selects)
                })
            });
        }
        let mut steps = self.field.steps().iter().skip_while(|step| **step != Step::key("workers")).skip(1);
        match (steps.next(), steps.next(), part) {
            (None, ..) => true,
            (Some(list), item, Part::Pool(workers, name)) if Some(list) == workers.in_class.steps().last() => {
                match item {
                    Some(Step::Keyed { key, value }) if key == "name" => value == name,
                    Some(Step::Keyed { value, .. }) => states
                        .each()
                        .filter_map(|state| state.pool(workers, name))
                        .any(|pool| pool.entry.get("class").text() == value),
                    _ => true,
                }
            }
            _ => false,
        }
    }

    /// The new state with this edit taken back.
    pub fn apply<'a>(&self, Sides { old, new }: Sides<&State<'a>>) -> State<'a> {
        let mut state = State { templates: old.templates.clone(), ..new.clone() };
        state
            .templates
            .extend(new.templates.iter().filter(|(key, _)| **key != self.object).map(|(key, one)| (key.clone(), *one)));
        match self.object.kind.record().role {
            Role::Cluster if CLASS.contains(&&self.field) => {
                CLASS.into_iter().for_each(|field| restore(field, &old.cluster, &mut state.cluster));
                state.class = old.class.clone();
            }
            Role::Cluster => restore(&self.field, &old.cluster, &mut state.cluster),
            Role::ClusterClass if self.field == *path!(spec) => state.class = old.class.clone(),
            Role::ClusterClass => restore(&self.field, &old.class, &mut state.class),
            _ => {}
        }
        state
    }
}

fn restore(field: &Path, old: &Object, new: &mut Object) {
    let [list @ .., Step::Keyed { key, value: name }] = field.steps() else {
        match old.field(field) {
            Json::Null => new.json.remove_field(field),
            value => drop(new.json.set_field(field, value.clone())),
        }
        return;
    };
    let list: Path = list.iter().cloned().collect();
    let items = with_old_item(Sides { old, new: &*new }.field(&list).map(Json::items), key, name);
    new.json.set_field(&list, Json::List(items.into()));
}

/// The new list with the named item as it was. Patches are ordered, so a removed one goes back after its predecessor.
fn with_old_item<'j>(Sides { old, new }: Sides<&'j [Json]>, key: &str, name: &str) -> Vec<Json> {
    let name_of = |item: &'j Json| item.get(key).text();
    let positions: HashMap<_, _> = new.iter().enumerate().map(|(position, item)| (name_of(item), position)).collect();
    let (earlier, rest) = old.split_at(old.iter().position(|item| name_of(item) == name).unwrap_or(old.len()));
    let behind_neighbour = || earlier.iter().rev().find_map(|item| Some(positions.get(name_of(item))? + 1));
    let place = match positions.get(name) {
        Some(position) => *position..position + 1,
        None => behind_neighbour().map_or(0..0, |position| position..position),
    };
    let mut items = new.to_vec();
    items.splice(place, rest.first().cloned());
    items
}
