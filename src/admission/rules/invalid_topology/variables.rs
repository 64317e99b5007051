//! A Cluster's variables, against their definitions in its class.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Instant;

use super::flaw::Flaw;
use crate::model::finding::Finding;
use crate::model::object::{Json, Path, path};
use crate::model::topology::fields::{DEFINITIONS, OVERRIDES, PATCHES, VALUES};
use crate::model::topology::{Schema, State, Workers};
use crate::util::text::{self, quoted};

const SCHEMA: &Path = path!(schema.openAPIV3Schema);

struct Compiled {
    written: Json,
    /// `None` if it is not valid, which Cluster API refuses.
    schema: Option<Schema>,
}

pub struct Definitions {
    /// For each variable, the schemas that it has in the classes seen so far.
    schemas: RefCell<HashMap<String, Vec<Compiled>>>,
    deadline: Instant,
}

impl Definitions {
    pub fn new(deadline: Instant) -> Self {
        Self { schemas: RefCell::default(), deadline }
    }

    pub fn flaws(&self, state: &State<'_>) -> Vec<Flaw> {
        let (cluster, class) = (&state.cluster, &state.class);
        let definitions = class.field(DEFINITIONS).items();
        let by_name: HashMap<_, _> = definitions.iter().map(|one| (one.get("name").text(), one)).collect();
        let discovers = |patch: &Json| !patch.field(path!(external.discoverVariablesExtension)).is_blank();
        let has_all_definitions = !class.field(PATCHES).items().iter().any(discovers);
        let pools = Workers::BOTH.iter().flat_map(|list| list.pools_of(cluster));
        let of_pools = pools
            .map(|pool| (pool.field().join(path!(variables.overrides)), pool.entry.field(path!(variables.overrides))));
        let lists = [VALUES, OVERRIDES].map(|list| (list.clone(), cluster.field(list))).into_iter().chain(of_pools);

        let mut flaws = Vec::new();
        for (list, variable) in
            lists.flat_map(|(list, items)| items.items().iter().map(move |item| (list.clone(), item)))
        {
            let name = variable.get("name").text();
            let flaw = |problem: String| {
                Flaw::new(format!("the variable {} {problem}", quoted(name)), list.named(name), DEFINITIONS.named(name))
            };
            match by_name.get(name) {
                _ if Instant::now() >= self.deadline => break,
                Some(definition) => {
                    let Some(violation) = self.violation(definition, variable.get("value")) else { continue };
                    let place = Some(violation.label()).filter(|place| !place.is_empty()).unwrap_or("it".to_owned());
                    let mut flaw = flaw(format!("breaks its schema: {place} {}", violation.problem.clause()));
                    flaw.finding.fixes = violation.fixes;
                    flaws.push(flaw);
                }
                None if has_all_definitions => {
                    let fix = match text::nearest(name, definitions.iter().map(|one| one.get("name").text())) {
                        Some(nearest) => format!("Did you mean {}?", quoted(nearest)),
                        None => "Define it in the class, or remove it from the Cluster.".to_owned(),
                    };
                    flaws.push(flaw(format!("is not defined in {}", class.reference())).fix(fix));
                }
                None => {}
            }
        }
        let stated: HashSet<_> = cluster.field(VALUES).items().iter().map(|one| one.get("name").text()).collect();
        for definition in definitions.iter().filter(|one| one.get("required").is_true()) {
            let name = definition.get("name").text();
            if !stated.contains(name) && definition.field(SCHEMA).get("default").is_null() {
                let clause = format!("the variable {} is required, and has no value", quoted(name));
                let fix = "Set it in the Cluster, or give it a default in the class.".to_owned();
                flaws.push(Flaw::new(clause, VALUES.clone(), DEFINITIONS.named(name)).fix(fix));
            }
        }
        flaws.into_iter().map(|flaw| Flaw { needs_values: true, ..flaw }).collect()
    }

    /// How the value first breaks its schema.
    fn violation(&self, definition: &Json, value: &Json) -> Option<Finding> {
        let written = definition.field(SCHEMA);
        let mut schemas = self.schemas.borrow_mut();
        let known = schemas.entry(definition.get("name").text().to_owned()).or_default();
        if !known.iter().any(|compiled| compiled.written == *written) {
            known.push(Compiled { written: written.clone(), schema: Schema::new(written).ok() });
        }
        let schema = known.iter().find(|compiled| compiled.written == *written)?.schema.as_ref();
        // A null takes the default.
        let found = schema.filter(|_| !value.is_null())?.violations(value, self.deadline);
        Some(found.into_iter().next()?.finding)
    }
}
