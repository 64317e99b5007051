//! A JSON deserializer that jumps over what is ignored, without checking it.
//!
//! Most of what the API server sends is `status` and `managedFields`. serde_json takes longer to pass
//! over those than the guard takes for all else; `docs/performance.md` has the gain. This reads only
//! brackets and plain strings, and leaves numbers and escapes to serde_json.

use serde::de::{self, Deserialize, DeserializeSeed, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Error, Result};

use super::scan;

const MAX_DEPTH: usize = 128;

pub fn from_slice<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Result<T> {
    let text = simdutf8::compat::from_utf8(bytes).map_err(Error::custom)?;
    let mut reader = Reader { text, at: 0, depth: 0 };
    let value = T::deserialize(&mut reader).and_then(|value| match reader.peek() {
        None => Ok(value),
        Some(_) => Err(Error::custom("trailing characters")),
    });
    // serde_json says better what is wrong with the syntax, and where.
    value.map_err(|error| serde_json::from_str::<IgnoredAny>(text).err().unwrap_or(error))
}

struct Reader<'de> {
    text: &'de str,
    at: usize,
    depth: usize,
}

#[cold]
fn malformed() -> Error {
    Error::custom("malformed JSON")
}

impl<'de> Reader<'de> {
    fn rest(&self) -> &'de [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(*byte),
            }
        }
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.peek() != Some(byte) {
            return Err(malformed());
        }
        self.at += 1;
        Ok(())
    }

    /// The string that comes next, unless it has an escape.
    fn plain_string(&mut self) -> Option<&'de str> {
        let inside = self.rest().strip_prefix(b"\"")?;
        let length = scan::plain_length(inside);
        let string = self.text.get(self.at + 1..self.at + 1 + length).filter(|_| inside.get(length) == Some(&b'"'))?;
        self.at += length + 2;
        Some(string)
    }

    /// Lets serde_json read the next value.
    fn delegate<T: Deserialize<'de>>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_slice(self.rest()).into_iter();
        let value = values.next().ok_or_else(malformed)?;
        self.at += values.byte_offset();
        value
    }

    fn inside<T>(&mut self, close: u8, visit: impl FnOnce(Members<'_, 'de>) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Error::custom(format_args!("it is nested over {MAX_DEPTH} levels deep")));
        }
        self.at += 1;
        self.depth += 1;
        let value = visit(Members { reader: self, close, is_first: true })?;
        self.depth -= 1;
        self.expect(close).map(|()| value)
    }
}

impl<'de> de::Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.peek() {
            Some(b'{') => self.inside(b'}', |members| visitor.visit_map(members)),
            Some(b'[') => self.inside(b']', |members| visitor.visit_seq(members)),
            Some(b't' | b'f') => visitor.visit_bool(self.delegate()?),
            _ => match self.plain_string() {
                Some(string) => visitor.visit_borrowed_str(string),
                None => self.delegate::<serde_json::Value>()?.deserialize_any(visitor),
            },
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let (open, close) = match self.peek() {
            Some(b'{') => (b'{', b'}'),
            Some(b'[') => (b'[', b']'),
            _ => return self.deserialize_any(visitor),
        };
        self.at += scan::bracketed_length(self.rest(), open, close).ok_or_else(malformed)?;
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() == Some(b'n') {
            self.delegate().and_then(|()| visitor.visit_none())
        } else {
            visitor.visit_some(self)
        }
    }

    /// Only for variants with no data.
    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(de::value::StringDeserializer::new(String::deserialize(self)?))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq
        tuple tuple_struct map struct identifier
    }
}

/// The entries of a map, or the items of a list.
struct Members<'a, 'de> {
    reader: &'a mut Reader<'de>,
    close: u8,
    is_first: bool,
}

impl Members<'_, '_> {
    fn has_next(&mut self) -> Result<bool> {
        if self.reader.peek() == Some(self.close) {
            return Ok(false);
        }
        if !std::mem::take(&mut self.is_first) {
            self.reader.expect(b',')?;
        }
        Ok(true)
    }
}

impl<'de> SeqAccess<'de> for Members<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.has_next()?.then(|| seed.deserialize(&mut *self.reader)).transpose()
    }
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        match self.has_next()? {
            false => Ok(None),
            true if self.reader.peek() == Some(b'"') => seed.deserialize(&mut *self.reader).map(Some),
            true => Err(malformed()),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.reader.expect(b':')?;
        seed.deserialize(&mut *self.reader)
    }
}
