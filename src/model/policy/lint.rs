//! The parts of a policy that load, and do nothing.

use jiff::Timestamp;

use super::lock::Lock;
use super::{Level, Mode, Policy};
use crate::model::object::{Json, Object, Path, Step, path};
use crate::util::text::{nearest, quoted};

impl Policy {
    /// A sentence for each idle part that can be found without a cluster.
    pub fn idle_parts(&self, now: Timestamp) -> Vec<String> {
        let mut found = Vec::new();
        for (index, scope) in self.scopes.iter().enumerate() {
            let is_stricter = |rule, level: Level| level > self.level(rule) && level != self.level_at_deny(rule);
            let mode = (scope.mode == Some(Mode::Deny) && self.mode == Mode::Warn).then_some("mode");
            let rules = scope.rules.iter().filter(|(rule, level)| is_stricter(rule, **level)).map(|(rule, _)| *rule);
            for key in mode.into_iter().chain(rules) {
                found.push(format!("scopes[{index}] is stricter in {key}, but a scope can only relax"));
            }
            // As a name, a `*` is matched only by another.
            let is_taken =
                |pattern: &String| self.scopes.iter().take(index).any(|earlier| earlier.namespaces.has(pattern));
            if scope.namespaces.0.iter().all(is_taken) {
                found.push(format!("scopes[{index}] never applies, since earlier scopes match all its namespaces"));
            }
        }
        let terms = self.protect.selector().into_iter().flat_map(|selector| selector.idle_terms());
        found.extend(terms.map(|term| format!("protect.selector {term}")));
        for gate in self.gates.iter() {
            found.extend(
                gate.why_idle(now).map(|why| format!("the gate {} can never refuse, since {why}", quoted(&gate.name))),
            );
        }
        for entry in self.required() {
            if let Some(name) = entry.namespaces().impossible() {
                found.push(format!(
                    "{} is required in {}, which is not a valid namespace name",
                    entry.key(),
                    quoted(name)
                ));
            }
        }
        found
    }
}

impl Lock {
    /// What to say if no served version of the kind's CRD has the field.
    pub fn misspelling(&self, crd: &Object) -> Option<String> {
        let served = crd.field(path!(spec.versions)).items().iter().filter(|version| version.get("served").is_true());
        let schemas: Vec<_> = served.map(|version| version.field(path!(schema.openAPIV3Schema))).collect();
        let is_known = |field: &Path| schemas.iter().any(|schema| nearest_field(schema, field) == *field);
        if !self.path.0.starts_with(path!(spec)) || self.fields().iter().any(is_known) {
            return None;
        }
        let (written, nearest) =
            (self.path.0.to_string(), schemas.iter().map(|schema| nearest_field(schema, &self.path.0)));
        let nearest = nearest.min_by_key(|field| strsim::levenshtein(&field.to_string(), &written))?;
        // Where no key is like the written one, the search ends at its parent, which is no useful suggestion.
        let is_block = |schema: &&Json| schema_at(schema, &nearest).get("properties").is_map();
        let has_no_like_key = nearest.steps().len() < self.path.0.steps().len() && schemas.iter().any(is_block);
        let hint = if has_no_like_key { String::new() } else { format!("; did you mean {nearest}?") };
        Some(format!("the lock on {written} has no effect, since {} has no such field{hint}", self.kind.0))
    }
}

/// The path in the schema that is most like `field`. That is `field` itself if the schema allows it.
fn nearest_field(mut schema: &Json, field: &Path) -> Path {
    let (mut steps, mut rest) = (Vec::new(), field.steps());
    while let [step, later @ ..] = rest {
        let is_open = schema.get("x-kubernetes-preserve-unknown-fields").is_true()
            || schema.get("additionalProperties").is_true();
        let (properties, items) = (schema.get("properties"), schema.get("items"));
        let (step, inner) = match step {
            Step::Key(key) if properties.get(key).is_map() => (step.clone(), properties.get(key)),
            Step::Key(_) if schema.get("additionalProperties").is_map() => {
                (step.clone(), schema.get("additionalProperties"))
            }
            _ if is_open => return steps.into_iter().chain(rest.iter().cloned()).collect(),
            Step::Key(_) if items.is_map() => {
                steps.push(Step::Index(0));
                schema = items;
                continue;
            }
            Step::Key(key) => match nearest_key(properties, key) {
                Some(key) => (Step::Key(key.to_owned().into()), properties.get(key)),
                None => break,
            },
            Step::Keyed { key, value }
                if items.is_map() && !items.get("x-kubernetes-preserve-unknown-fields").is_true() =>
            {
                let key = nearest_key(items.get("properties"), key);
                (key.map_or(Step::Index(0), |key| Step::Keyed { key: key.to_owned(), value: value.clone() }), items)
            }
            _ if items.is_map() => (step.clone(), items),
            _ => break,
        };
        steps.push(step);
        (schema, rest) = (inner, later);
    }
    steps.into_iter().collect::<Path>()
}

fn schema_at<'a>(schema: &'a Json, field: &Path) -> &'a Json {
    field.steps().iter().fold(schema, |schema, step| match step {
        Step::Key(key) => schema.get("properties").get(key),
        _ => schema.get("items"),
    })
}

fn nearest_key<'a>(properties: &'a Json, key: &str) -> Option<&'a str> {
    let keys = properties.entries().iter().map(|(key, _)| key.as_str());
    keys.clone().find(|known| *known == key).or_else(|| nearest(key, keys))
}
