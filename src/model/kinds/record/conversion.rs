//! How a kind's fields differ between v1beta1 and v1beta2.

use jiff::SignedDuration;

use super::Record;
use crate::model::object::{Json, Object, Path, marks};

pub enum Converted {
    /// A field that exists only in v1beta2. In v1beta1 it is kept in an annotation, where a request cannot change it.
    Added(&'static Path),
    /// A field that exists only in v1beta1. Its value is lost when the object is stored as v1beta2.
    Dropped(&'static Path),
    /// A field with one path in v1beta1, and another in v1beta2.
    Moved(&'static Path, &'static Path),
    /// A moved field that is a duration in v1beta1, and a number of seconds in v1beta2.
    Seconds(&'static Path, &'static Path),
    /// A moved field whose value changes its form in another way.
    Reshaped(&'static Path, &'static Path),
}

impl Record {
    /// The field's own path, and each path at which the other version has the field or a part of it.
    pub fn spellings(&self, field: &Path) -> Vec<Path> {
        let mut spellings = vec![field.clone()];
        for converted in self.conversion.iter().copied().flatten() {
            if let Converted::Moved(old, new) | Converted::Seconds(old, new) | Converted::Reshaped(old, new) =
                *converted
            {
                let others = [field.moved(old, new), field.moved(new, old)].into_iter().flatten();
                spellings.extend(others.filter(|other| !other.starts_with(field)).collect::<Vec<_>>());
            }
        }
        spellings
    }

    /// Moves each field that is spelt for the other version to its place in this one.
    pub fn move_fields(&self, json: &mut Json, to_v1beta1: bool) {
        for converted in self.conversion.iter().copied().flatten() {
            let (Converted::Moved(old, new) | Converted::Seconds(old, new)) = *converted else { continue };
            let (from, to) = if to_v1beta1 { (new, old) } else { (old, new) };
            for (indexes, value) in json.take_each(from) {
                let value = match (converted, value.as_integer(), value.text().parse::<SignedDuration>()) {
                    (Converted::Seconds(..), Some(seconds), _) => format!("{seconds}s").as_str().into(),
                    (Converted::Seconds(..), _, Ok(duration)) => duration.as_secs().into(),
                    _ => value,
                };
                json.set_field(&to.with_indexes(&indexes), value);
            }
        }
    }
}

impl Object {
    fn converted(&self) -> impl Iterator<Item = &'static Converted> + use<> {
        self.record().conversion.iter().copied().flatten()
    }

    /// Prepares the object for a comparison with one in the other version, so that conversion causes no difference.
    pub fn prepare_for_other_version(&mut self) {
        let is_v1beta1 = self.is_v1beta1();
        let hidden: Json = self
            .annotation(marks::CONVERSION_DATA)
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default();
        for converted in self.converted() {
            match *converted {
                Converted::Added(field) if is_v1beta1 && !hidden.field(field).is_null() => {
                    self.json.set_field(field, hidden.field(field).clone());
                }
                Converted::Added(_) if is_v1beta1 => {}
                Converted::Added(field) | Converted::Dropped(field) => self.json.remove_field(field),
                Converted::Reshaped(old, new) => self.json.remove_field(if is_v1beta1 { old } else { new }),
                Converted::Moved(..) | Converted::Seconds(..) => {}
            }
        }
        self.record().move_fields(&mut self.json, !is_v1beta1);
    }

    /// Removes the fields that a write in v1beta1 cannot change when the object is stored as v1beta2.
    pub fn drop_unconverted(&mut self) {
        for converted in self.converted() {
            if let Converted::Added(field) | Converted::Dropped(field) = converted {
                self.json.remove_field(field);
            }
        }
    }

    /// Whether the field is missing only because the object was converted from v1beta2, which does not have it.
    pub fn has_lost(&self, field: &Path) -> bool {
        self.is_v1beta1()
            && self.annotation(marks::CONVERSION_DATA).is_some()
            && self.converted().any(|converted| matches!(converted, Converted::Dropped(lost) if lost.matches(field)))
    }
}
