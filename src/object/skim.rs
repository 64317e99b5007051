//! Reads JSON from the API server, and as little of it as it can.
//!
//! Most of a review is `status` and `managedFields`, and most of the rest is there twice. What the
//! [`Shape`] leaves out is jumped over unchecked, and a block that repeats is shared; `docs/performance.md`
//! has the gain. This reads only brackets and plain strings, and leaves numbers and escapes to serde_json.

use std::borrow::Cow;
use std::mem;

use serde::de::{DeserializeOwned, Error as _, IgnoredAny};
use serde_json::{Error, Result};

use super::json::{Entry, Json, Map};
use super::scan;
use super::shape::Shape;

const MAX_DEPTH: usize = 128;
/// Bounds the memory of one object, which its length does not.
const OBJECT_ROOM: Room = Room { values: 500_000, maps: 64_000 };
/// Only the first blocks near the top are remembered, so that looking for a twin stays cheap.
const TWINS: usize = 32;
/// That of `request.object.spec.network.subnets`.
const TWIN_DEPTH: usize = 5;

pub fn read(bytes: &[u8], shape: Shape) -> Result<Json> {
    let text = simdutf8::compat::from_utf8(bytes).map_err(Error::custom)?;
    let room = Room { values: usize::MAX, maps: usize::MAX };
    let (stack, twins) = (Vec::with_capacity(40), Vec::with_capacity(TWINS));
    let mut reader = Reader { text, at: 0, depth: 0, room, stack, twins };
    let value =
        reader.value(shape).and_then(|value| if reader.peek().is_none() { Ok(value) } else { Err(malformed()) });
    // serde_json says better what is wrong with the syntax, and where.
    value.map_err(|error| serde_json::from_str::<IgnoredAny>(text).err().unwrap_or(error))
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    room: Room,
    /// The members of every open map and list, so that each is allocated once, when its size is known.
    stack: Vec<Entry>,
    twins: Vec<Twin<'a>>,
}

struct Room {
    values: usize,
    maps: usize,
}

/// A map or list that has been read whole, and may come again under the same key.
struct Twin<'a> {
    key: Cow<'a, str>,
    text: &'a [u8],
    value: Json,
}

#[cold]
fn malformed() -> Error {
    Error::custom("malformed JSON")
}

fn spend(left: &mut usize) -> Result<()> {
    let Room { values, maps } = OBJECT_ROOM;
    let full = || Error::custom(format_args!("an object has over {values} values or over {maps} maps"));
    *left = left.checked_sub(1).ok_or_else(full)?;
    Ok(())
}

impl<'a> Reader<'a> {
    fn value(&mut self, shape: Shape) -> Result<Json> {
        let outer = matches!(shape, Shape::Object).then(|| mem::replace(&mut self.room, OBJECT_ROOM));
        spend(&mut self.room.values)?;
        let value = match self.peek() {
            Some(b'{') => self.map(shape),
            Some(b'[') => self.list(shape),
            _ => self.plain_string().map_or_else(|| self.delegate(), |text| Ok(text.into())),
        };
        if let Some(room) = outer {
            self.room = room;
        }
        value
    }

    fn list(&mut self, shape: Shape) -> Result<Json> {
        let Some(shape) = shape.of_item() else { return self.skip().map(|()| Json::List([].into())) };
        let start = self.stack.len();
        self.members(b']', |reader| reader.value(shape).map(|item| reader.stack.push((Default::default(), item))))?;
        Ok(Json::List(self.stack.drain(start..).map(|(_, item)| item).collect()))
    }

    fn map(&mut self, shape: Shape) -> Result<Json> {
        spend(&mut self.room.maps)?;
        let start = self.stack.len();
        self.members(b'}', |reader| {
            let key = reader.key()?;
            let Some(inner) = shape.of_entry(&key) else { return reader.skip() };
            // Each copy of an object would get room of its own.
            if matches!(shape, Shape::Only(_)) && reader.stack.iter().skip(start).any(|entry| entry.0 == key) {
                return Err(Error::custom(format_args!("duplicate field `{key}`")));
            }
            let entry = (key.as_ref().into(), reader.shared_value(key, inner)?);
            reader.stack.push(entry);
            Ok(())
        })?;
        Ok(Json::Map(Map::from_drain(self.stack.drain(start..))))
    }

    /// A bracketed text that starts with a twin's text is that twin.
    fn shared_value(&mut self, key: Cow<'a, str>, shape: Shape) -> Result<Json> {
        if self.depth > TWIN_DEPTH || !matches!((shape, self.peek()), (Shape::Whole, Some(b'{' | b'['))) {
            return self.value(shape);
        }
        let rest = self.rest();
        if let Some(twin) = self.twins.iter().find(|twin| twin.key == key && rest.starts_with(twin.text)) {
            self.at += twin.text.len();
            return Ok(twin.value.clone());
        }
        let value = self.value(shape)?;
        if let Some(text) = rest.get(..rest.len() - self.rest().len()).filter(|_| self.twins.len() < TWINS) {
            self.twins.push(Twin { key, text, value: value.clone() });
        }
        Ok(value)
    }

    fn members(&mut self, close: u8, mut member: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth == MAX_DEPTH {
            return Err(Error::custom(format_args!("it is nested over {MAX_DEPTH} levels deep")));
        }
        self.at += 1;
        self.depth += 1;
        if !self.take(close) {
            loop {
                member(self)?;
                if !self.take(b',') {
                    break self.take(close).then_some(()).ok_or_else(malformed)?;
                }
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn key(&mut self) -> Result<Cow<'a, str>> {
        self.peek();
        let key = self.plain_string().map_or_else(|| self.delegate().map(Cow::Owned), |key| Ok(key.into()))?;
        if self.take(b':') { Ok(key) } else { Err(malformed()) }
    }

    fn skip(&mut self) -> Result<()> {
        let (open, close) = match self.peek() {
            Some(b'{') => (b'{', b'}'),
            Some(b'[') => (b'[', b']'),
            _ => return self.delegate().map(|IgnoredAny| ()),
        };
        self.at += scan::bracketed_length(self.rest(), open, close).ok_or_else(malformed)?;
        Ok(())
    }

    /// The string that comes next, unless it has an escape.
    #[inline(always)]
    fn plain_string(&mut self) -> Option<&'a str> {
        let inside = self.rest().strip_prefix(b"\"")?;
        let length = scan::plain_length(inside);
        let string = self.text.get(self.at + 1..self.at + 1 + length).filter(|_| inside.get(length) == Some(&b'"'))?;
        self.at += length + 2;
        Some(string)
    }

    /// Lets serde_json read the next value.
    fn delegate<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_slice(self.rest()).into_iter();
        let value = values.next().ok_or_else(malformed)?;
        self.at += values.byte_offset();
        value
    }

    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(*byte),
            }
        }
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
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
    fn a_repeated_block_is_shared_until_one_side_is_edited() {
        let text = r#"{"new":{"spec":{"a":[{"b":1}],"c":[1]}},"old":{"spec":{"a":[{"b":1}],"c":[12]}}}"#;
        let mut pair = read(text.as_bytes(), PAIR).unwrap();
        assert!(std::ptr::eq(pair.at("new.spec.a").items(), pair.at("old.spec.a").items()));
        pair.at_mut("new.spec.a").unwrap().items_mut()[0].set(["b"], "x".into());
        assert_eq!(pair.at("new.spec").to_value(), json!({"a": [{"b": "x"}], "c": [1]}));
        assert_eq!(pair.at("old.spec").to_value(), json!({"a": [{"b": 1}], "c": [12]}));
    }

    #[test]
    fn each_object_has_room_of_its_own_and_comes_once() {
        let maps = |count| format!("[{}0]", "{},".repeat(count));
        let pair = |key, count| read(format!(r#"{{"new":{0},"{key}":{0}}}"#, maps(count)).as_bytes(), PAIR);
        assert_eq!(pair("old", 64_000).unwrap().get("old").items().len(), 64_001);
        assert!(pair("old", 64_001).unwrap_err().to_string().contains("over 64000 maps"));
        assert_eq!(pair("new", 1).unwrap_err().to_string(), "duplicate field `new`");
    }
}
