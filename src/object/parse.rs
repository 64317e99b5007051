//! Builds [`Json`] from any serde format.

use std::fmt;

use compact_str::CompactString;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Number;

use super::json::{Json, Map};

/// With [`MAX_MAPS`], bounds the memory of one object from the network, which its length does not.
pub const MAX_VALUES: usize = 500_000;
pub const MAX_MAPS: usize = 64_000;

/// An object from the network without `status` and `managedFields`, which no rule reads.
#[derive(Debug, Default)]
pub struct Lean(pub Json);

impl<'de> Deserialize<'de> for Lean {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let left = &mut Allowance { values: MAX_VALUES, maps: MAX_MAPS };
        Builder { place: Place::Top, left }.deserialize(input).map(Self)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let left = &mut Allowance { values: usize::MAX, maps: usize::MAX };
        Builder { place: Place::Elsewhere, left }.deserialize(input)
    }
}

struct Allowance {
    values: usize,
    maps: usize,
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

struct Builder<'a> {
    place: Place,
    left: &'a mut Allowance,
}

impl Builder<'_> {
    fn child(&mut self, place: Place) -> Builder<'_> {
        Builder { place, left: self.left }
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Json, D::Error> {
        spend(&mut self.left.values)?;
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Json;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_none<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(Json::Number(value.into()))
    }

    /// Kubernetes reads 6443.0 as 6443.
    fn visit_f64<E>(self, value: f64) -> Result<Json, E> {
        let whole = value as i64;
        let number = if whole as f64 == value { Some(whole.into()) } else { Number::from_f64(value) };
        Ok(number.map_or(Json::Null, Json::Number))
    }

    fn visit_str<E>(self, value: &str) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut input: A) -> Result<Json, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(self.child(Place::Elsewhere))? {
            items.push(item);
        }
        Ok(Json::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut input: A) -> Result<Json, A::Error> {
        spend(&mut self.left.maps)?;
        let mut entries = Vec::new();
        while let Some(key) = input.next_key::<CompactString>()? {
            let place = match (self.place, key.as_str()) {
                (Place::Top, "status") | (Place::Metadata, "managedFields") => {
                    input.next_value::<IgnoredAny>()?;
                    continue;
                }
                (Place::Top, "metadata") => Place::Metadata,
                _ => Place::Elsewhere,
            };
            entries.push((key, input.next_value_seed(self.child(place))?));
        }
        Ok(Json::Map(Map::new(entries)))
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
