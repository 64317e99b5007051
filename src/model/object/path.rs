//! Field paths, spelled alike in code, policies and messages: `spec.subnets[0].tags["a.b/c"]`.

use std::borrow::Cow;
use std::fmt;

use serde::{Serialize, Serializer};

use super::json::{Json, NULL};
use crate::util::text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(Cow<'static, str>),
    Index(usize),
    /// Each item of a list, written `[]`.
    Each,
    /// The item of a list that has this text under this key, written `[name=region]`.
    Keyed {
        key: String,
        value: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(pub Cow<'static, [Step]>);

/// A `&'static Path`, as in `path!(spec.subnets[].id)` or `path!(metadata.labels[marks::PAUSED])`.
macro_rules! path_literal {
    (@bracket) => { Step::Each };
    (@bracket $key:expr) => { Step::key($key) };
    ($($key:ident $([$($inside:expr)?])*).+) => {{
        use $crate::model::object::{Path, Step};
        const PATH: &Path = &Path(std::borrow::Cow::Borrowed(&[
            $(Step::key(stringify!($key)) $(, $crate::model::object::path!(@bracket $($inside)?))*),+
        ]));
        PATH
    }};
}
pub(crate) use path_literal as path;

impl Step {
    pub const fn key(key: &'static str) -> Self {
        Self::Key(Cow::Borrowed(key))
    }

    fn matches(&self, other: &Self) -> bool {
        self == other || (*self == Self::Each && !matches!(other, Self::Key(_)))
    }
}

impl Path {
    pub fn annotation(key: &str) -> Self {
        path!(metadata.annotations).key(key)
    }

    pub const fn steps(&self) -> &[Step] {
        match &self.0 {
            Cow::Borrowed(steps) => steps,
            Cow::Owned(steps) => steps.as_slice(),
        }
    }

    pub fn join(&self, below: &Self) -> Self {
        Self([self.steps(), below.steps()].concat().into())
    }

    pub fn key(&self, key: &str) -> Self {
        self.steps().iter().cloned().chain([Step::Key(key.to_owned().into())]).collect()
    }

    pub fn index(&self, index: usize) -> Self {
        self.steps().iter().cloned().chain([Step::Index(index)]).collect()
    }

    /// The item of this list that has the name.
    pub fn named(&self, name: &str) -> Self {
        self.steps().iter().cloned().chain([Step::Keyed { key: "name".to_owned(), value: name.to_owned() }]).collect()
    }

    /// The path with an index for each keyed item that `root` has.
    pub fn with_positions(&self, root: &Json) -> Self {
        let mut parent = root;
        let positioned = |step: &Step| {
            let step = parent.position(step).map_or_else(|| step.clone(), Step::Index);
            parent = parent.child(&step).unwrap_or(&NULL);
            step
        };
        self.steps().iter().map(positioned).collect()
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// Whether the field is this one, with an item in place of each `[]`.
    pub fn matches(&self, field: &Self) -> bool {
        self.0.len() == field.0.len() && self.covers(field)
    }

    /// Whether the field is this one or lies inside it, with an item in place of each `[]`.
    pub fn covers(&self, field: &Self) -> bool {
        self.0.len() <= field.0.len() && self.0.iter().zip(field.steps()).all(|(ours, theirs)| ours.matches(theirs))
    }

    /// The part before the first item of a list.
    pub fn up_to_list(&self) -> Self {
        self.steps().iter().take_while(|step| matches!(step, Step::Key(_))).cloned().collect()
    }

    /// The last step's key. Empty for an item of a list.
    pub fn last_key(&self) -> &str {
        if let Some(Step::Key(key)) = self.steps().last() { key } else { "" }
    }

    /// This path after the field `from` has moved to `to`. For an ancestor of `from`, the result is `to` itself. `None`
    /// if the move does not affect this path.
    pub fn moved(&self, from: &Self, to: &Self) -> Option<Self> {
        let pairs = from.0.iter().zip(self.steps());
        if !pairs.clone().all(|(from, ours)| from.matches(ours)) {
            return None;
        }
        let mut items = pairs.filter(|(from, _)| **from == Step::Each).map(|(_, ours)| ours);
        let to = to.0.iter().map(|step| if *step == Step::Each { items.next() } else { Some(step) });
        to.chain(self.0.iter().skip(from.0.len()).map(Some)).map(|step| step.cloned()).collect()
    }

    /// Runs `visit` with the path one step longer.
    pub fn within<T>(&mut self, step: Step, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.0.to_mut().push(step);
        let result = visit(self);
        self.0.to_mut().pop();
        result
    }

    /// Calls `visit` with each value at the path, and with the index that each `[]` stood for.
    pub fn for_each<'a>(&self, root: &'a Json, mut visit: impl FnMut(&'a Json, &[usize])) {
        descend(self.steps(), root, &mut Vec::new(), &mut visit);
    }

    /// Whether the values differ, or for a path with `[]` the whole lists.
    pub fn differs_between<'a>(&self, mut old: &'a Json, mut new: &'a Json) -> bool {
        for step in self.steps().iter().take_while(|step| **step != Step::Each) {
            [old, new] = [old, new].map(|parent| parent.child(step).unwrap_or(&NULL));
        }
        old != new
    }

    /// The path with these indexes in place of its `[]`.
    pub fn with_indexes(&self, indexes: &[usize]) -> Self {
        let mut indexes = indexes.iter().copied().map(Step::Index);
        let filled =
            |step: &Step| if *step == Step::Each { indexes.next().unwrap_or(Step::Each) } else { step.clone() };
        self.steps().iter().map(filled).collect()
    }
}

fn descend<'a>(steps: &[Step], value: &'a Json, indexes: &mut Vec<usize>, visit: &mut impl FnMut(&'a Json, &[usize])) {
    match steps {
        _ if value.is_null() => {}
        [] => visit(value, indexes),
        [Step::Each, rest @ ..] => {
            for (index, item) in value.items().iter().enumerate() {
                indexes.push(index);
                descend(rest, item, indexes, visit);
                indexes.pop();
            }
        }
        [step, rest @ ..] => descend(rest, value.child(step).unwrap_or(&NULL), indexes, visit),
    }
}

impl Json {
    /// The index of the item that a keyed step picks.
    fn position(&self, step: &Step) -> Option<usize> {
        let Step::Keyed { key, value } = step else { return None };
        self.items().iter().position(|item| match item.get(key) {
            Self::Number(number) => number.to_string() == *value,
            other => other.as_text() == Some(value),
        })
    }

    fn child(&self, step: &Step) -> Option<&Json> {
        match step {
            Step::Key(key) => self.entry(key),
            Step::Index(index) => self.items().get(*index),
            Step::Keyed { .. } => self.items().get(self.position(step)?),
            Step::Each => None,
        }
    }

    fn child_mut(&mut self, step: &Step) -> Option<&mut Json> {
        match step {
            Step::Key(key) => self.get_mut(key),
            Step::Index(index) => self.items_mut().get_mut(*index),
            Step::Keyed { .. } => self.position(step).and_then(|index| self.items_mut().get_mut(index)),
            Step::Each => None,
        }
    }

    pub fn field(&self, path: &Path) -> &Json {
        path.steps().iter().try_fold(self, Self::child).unwrap_or(&NULL)
    }

    pub fn field_mut(&mut self, path: &Path) -> Option<&mut Json> {
        path.steps().iter().try_fold(self, Self::child_mut)
    }

    /// Removes each value at a path that ends in a key, and returns it with the index that each `[]` stood for.
    pub fn take_each(&mut self, path: &Path) -> Vec<(Vec<usize>, Json)> {
        let mut taken = Vec::new();
        let [parent @ .., Step::Key(key)] = path.steps() else { return taken };
        path.for_each(self, |value, indexes| taken.push((indexes.to_vec(), value.clone())));
        let parent: Path = parent.iter().cloned().collect();
        for (indexes, _) in &taken {
            if let Some(map) = self.field_mut(&parent.with_indexes(indexes)) {
                map.remove(key);
            }
        }
        taken
    }

    /// Removes the value at a path that ends in a key.
    pub fn remove_field(&mut self, path: &Path) {
        self.take_each(path);
    }

    /// Stores a value, and creates the maps above it. Returns false if a value of another type is in the way.
    pub fn set_field(&mut self, path: &Path, value: Json) -> bool {
        let slot = path.steps().iter().try_fold(self, |parent, step| match step {
            Step::Key(key) => parent.entry_or_null(key),
            _ => parent.child_mut(step),
        });
        slot.map(|slot| *slot = value).is_some()
    }
}

impl From<&Path> for Path {
    fn from(path: &Path) -> Self {
        path.clone()
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

/// Whether a key can hold this character and still be written without quotes.
pub(super) fn is_bare(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
}

fn is_bare_key(key: &str) -> bool {
    (1..=100).contains(&key.len()) && key.chars().all(is_bare)
}

/// Odd keys are escaped and long ones shortened, so what is shown does not always parse back.
impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if is_bare_key(key) => {
                    out.write_str(if position == 0 { "" } else { "." })?;
                    out.write_str(key)?;
                }
                Step::Key(key) => write!(out, "[{}]", text::quoted(key))?,
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Each => out.write_str("[]")?,
                Step::Keyed { key, value } if is_bare_key(key) => write!(out, "[{key}={}]", text::name(value))?,
                Step::Keyed { key, value } => write!(out, "[{}={}]", text::quoted(key), text::name(value))?,
            }
        }
        Ok(())
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_in_code_prints_as_it_is_written() {
        assert_eq!(path!(spec.ref[].labels["a.b/c"].d).to_string(), r#"spec.ref[].labels["a.b/c"].d"#);
    }

    #[test]
    fn each_item_is_visited_with_its_own_path() {
        let json = serde_json::from_str(r#"{"a": [{"b": [1, 2]}, {"b": "no list"}, {}, {"b": [null, 3]}]}"#).unwrap();
        let (pattern, mut found) = (path!(a[].b[]), Vec::new());
        pattern.for_each(&json, |value, indexes| found.push(format!("{}={value}", pattern.with_indexes(indexes))));
        assert_eq!(found, ["a[0].b[0]=1", "a[0].b[1]=2", "a[3].b[1]=3"]);
    }
}
