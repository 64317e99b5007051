//! Builds [`Json`] from any serde format.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Number;

use super::json::{Entry, Json, Map};

/// With [`MAX_MAPS`], bounds the memory of one object from the network, which its length does not.
pub const MAX_VALUES: usize = 500_000;
pub const MAX_MAPS: usize = 64_000;

/// An object from the network without `status` and `managedFields`, which no rule reads.
#[derive(Debug, Default)]
pub struct Lean(pub Json);

impl<'de> Deserialize<'de> for Lean {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        build(input, Place::Top, MAX_VALUES, MAX_MAPS).map(Self)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        build(input, Place::Elsewhere, usize::MAX, usize::MAX)
    }
}

fn build<'de, D: Deserializer<'de>>(
    input: D,
    place: Place,
    values_left: usize,
    maps_left: usize,
) -> Result<Json, D::Error> {
    let work = &mut Work { values_left, maps_left, stack: Vec::with_capacity(20) };
    Builder { key: "", place, work }.deserialize(input)?;
    Ok(work.stack.pop().unwrap_or_default().1)
}

struct Work {
    values_left: usize,
    maps_left: usize,
    /// The members of every open map and list, so that each is allocated once, when its size is known.
    stack: Vec<Entry>,
}

fn spend<E: de::Error>(left: &mut usize) -> Result<(), E> {
    *left = left
        .checked_sub(1)
        .ok_or_else(|| E::custom(format_args!("an object has over {MAX_VALUES} values or over {MAX_MAPS} maps")))?;
    Ok(())
}

#[derive(Clone, Copy)]
enum Place {
    Top,
    Metadata,
    Elsewhere,
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Reads one value onto the stack.
struct Builder<'a> {
    key: &'a str,
    place: Place,
    work: &'a mut Work,
}

impl Builder<'_> {
    fn push<E>(self, value: Json) -> Result<(), E> {
        self.work.stack.push((self.key.into(), value));
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        spend(&mut self.work.values_left)?;
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.push(Json::Null)
    }

    fn visit_none<E>(self) -> Result<(), E> {
        self.push(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.push(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.push(Json::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.push(Json::Number(value.into()))
    }

    /// Kubernetes reads 6443.0 as 6443.
    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        let whole = value as i64;
        let number = if whole as f64 == value { Some(whole.into()) } else { Number::from_f64(value) };
        self.push(number.map_or(Json::Null, Json::Number))
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.push(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<(), A::Error> {
        let start = self.work.stack.len();
        while input.next_element_seed(Builder { key: "", place: Place::Elsewhere, work: self.work })?.is_some() {}
        let items = self.work.stack.drain(start..).map(|(_, item)| item).collect();
        self.push(Json::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<(), A::Error> {
        spend(&mut self.work.maps_left)?;
        let start = self.work.stack.len();
        while let Some(Key(key)) = input.next_key()? {
            let place = match (self.place, &*key) {
                (Place::Top, "status") | (Place::Metadata, "managedFields") => {
                    input.next_value::<IgnoredAny>()?;
                    continue;
                }
                (Place::Top, "metadata") => Place::Metadata,
                _ => Place::Elsewhere,
            };
            input.next_value_seed(Builder { key: &key, place, work: self.work })?;
        }
        let entries = self.work.stack.split_off(start);
        self.push(Json::Map(Map::new(entries)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_objects_own_status_and_managed_fields_are_skipped() {
        let text = r#"{"status":1,"spec":{"status":2,"b":1,"b":6443.0},"metadata":{"managedFields":[]}}"#;
        let Lean(json) = serde_json::from_str(text).unwrap();
        assert_eq!(json.to_value(), json!({"spec": {"status": 2, "b": 6443}, "metadata": {}}));
    }

    #[test]
    fn an_object_with_too_many_maps_is_an_error() {
        let text = format!("[{}{{}}]", "{},".repeat(MAX_MAPS));
        let error = serde_json::from_str::<Lean>(&text).unwrap_err();
        assert!(error.to_string().contains("over 64000 maps"), "{error}");
    }
}
