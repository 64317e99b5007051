//! Builds [`Json`] with a serde visitor. Most of a review is `status` and `managedFields`, so a [`Shape`] says what to skip.

use std::{fmt, mem};

use compact_str::CompactString;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Number;
use serde_json::value::RawValue;

use super::json::{Entry, Json, Map};
use super::shape::Shape;

/// A value that is nested deeper is kept as its text, which compares just as well and needs no recursion.
const OPEN_DEPTH: usize = 128;
/// Bounds the memory of one object, which a limit on its length would not. A key or value takes two bytes of text or
/// more, so every object within etcd's 1.5 MiB fits.
const KEYS_AND_VALUES: usize = 800_000;

/// Reads a JSON text within the limits on depth and size.
pub fn read(bytes: &[u8], shape: Shape) -> serde_json::Result<Json> {
    let mut input = serde_json::Deserializer::from_str(str::from_utf8(bytes).map_err(Error::custom)?);
    input.disable_recursion_limit();
    // What lies outside of any `Shape::Object` shares one budget.
    let json =
        Value { reader: &mut Reader::new(KEYS_AND_VALUES), shape, levels: OPEN_DEPTH }.deserialize(&mut input)?;
    input.end().map(|()| json)
}

/// For any serde format, which must bring its own limits.
impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Value { reader: &mut Reader::new(usize::MAX), shape: Shape::Whole, levels: usize::MAX }.deserialize(input)
    }
}

struct Reader {
    /// How many more keys and values the present object may have.
    budget: usize,
    /// The members of every open map and list, so that each is allocated once, when its size is known.
    entries: Vec<Entry>,
    items: Vec<Json>,
}

impl Reader {
    fn new(budget: usize) -> Self {
        Self { budget, entries: Vec::new(), items: Vec::new() }
    }

    fn spend<E: Error>(&mut self) -> Result<(), E> {
        let full = || E::custom(format_args!("an object has over {KEYS_AND_VALUES} keys and values"));
        self.budget = self.budget.checked_sub(1).ok_or_else(full)?;
        Ok(())
    }
}

/// The value that comes next.
struct Value<'r> {
    reader: &'r mut Reader,
    shape: Shape,
    /// How many more levels are opened.
    levels: usize,
}

impl Value<'_> {
    fn member(&mut self, shape: Shape) -> Value<'_> {
        Value { reader: self.reader, shape, levels: self.levels - 1 }
    }
}

impl<'de> DeserializeSeed<'de> for Value<'_> {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Json, D::Error> {
        let Self { reader, shape, levels } = self;
        let outer = matches!(shape, Shape::Object).then(|| mem::replace(&mut reader.budget, KEYS_AND_VALUES));
        reader.spend()?;
        let json = match levels {
            0 => unopened(<&RawValue>::deserialize(input)?.get()).map_err(Error::custom),
            _ => input.deserialize_any(Value { reader, shape, levels }),
        };
        reader.budget = outer.unwrap_or(reader.budget);
        json
    }
}

fn unopened(text: &str) -> serde_json::Result<Json> {
    if text.starts_with(['{', '[']) { Ok(text.into()) } else { serde_json::from_str(text) }
}

impl<'de> Visitor<'de> for Value<'_> {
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
        if matches!(self.shape, Shape::Only(_)) {
            return IgnoredAny.visit_seq(input).map(|_| Json::List([].into()));
        }
        let start = self.reader.items.len();
        while let Some(item) = input.next_element_seed(self.member(Shape::Whole))? {
            self.reader.items.push(item);
        }
        Ok(Json::List(self.reader.items.drain(start..).collect()))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut input: A) -> Result<Json, A::Error> {
        let start = self.reader.entries.len();
        while let Some(key) = input.next_key::<CompactString>()? {
            let Some(shape) = self.shape.of_entry(&key) else {
                input.next_value::<IgnoredAny>()?;
                continue;
            };
            self.reader.spend()?;
            // A repeated key is refused, since each copy of an object would get a budget of its own.
            let mut earlier = self.reader.entries.iter().skip(start);
            if matches!(self.shape, Shape::Only(_)) && earlier.any(|entry| entry.0 == key) {
                return Err(Error::custom(format_args!("duplicate field `{key}`")));
            }
            let value = input.next_value_seed(self.member(shape))?;
            self.reader.entries.push((key, value));
        }
        Ok(Json::Map(Map::split_off(&mut self.reader.entries, start)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PAIR: Shape = Shape::Only(&[("new", Shape::Object), ("old", Shape::Object)]);

    #[test]
    fn only_the_objects_own_status_and_managed_fields_are_skipped() {
        let text = r#"{"status":1,"metadata":{"managedFields":[]},
            "spec":{"status":2,"b":1,"b":6443.0,"metadata":{"managedFields":[]}}}"#;
        let spec = json!({"status": 2, "b": 6443, "metadata": {"managedFields": []}});
        assert_eq!(read(text.as_bytes(), Shape::Object).unwrap().to_value(), json!({"spec": spec, "metadata": {}}));
    }

    #[test]
    fn each_object_has_a_budget_of_its_own_and_comes_once() {
        let zeros = |count| format!("[{}0]", "0,".repeat(count));
        let pair = |key, count| read(format!(r#"{{"new":{0},"{key}":{0}}}"#, zeros(count)).as_bytes(), PAIR);
        assert_eq!(pair("old", 799_998).unwrap().get("old").items().len(), 799_999);
        assert!(pair("old", 799_999).unwrap_err().to_string().contains("over 800000 keys and values"));
        assert!(pair("new", 1).unwrap_err().to_string().starts_with("duplicate field `new`"));
    }

    #[test]
    fn the_densest_objects_that_etcd_holds_are_read() {
        for item in ["0", "{}", "[[[[0]]]]", r#"{"":{"":0}}"#] {
            let count = (3 << 19) / (item.len() + 1);
            let text = format!("[{}0]", format!("{item},").repeat(count));
            assert_eq!(read(text.as_bytes(), Shape::Object).unwrap().items().len(), count + 1);
        }
    }

    #[test]
    fn what_is_nested_deeply_still_compares() {
        let nested = |leaf| {
            let text = format!(r#"{{"a":{}{leaf}{},"b":1}}"#, r#"{"c":["#.repeat(5000), "]}".repeat(5000));
            read(text.as_bytes(), Shape::Object)
        };
        assert_eq!(nested("1").unwrap(), nested("1").unwrap());
        assert_ne!(nested("1").unwrap(), nested("2").unwrap());
        assert_eq!(nested("1").unwrap().get("b").as_integer(), Some(1));
        assert!(nested("1 2").unwrap_err().to_string().contains("expected `,` or `]`"));
    }
}
