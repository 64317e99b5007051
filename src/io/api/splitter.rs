//! Cuts a list into its items as it arrives. A page is limited in objects and not in bytes, so none is held whole.

use serde::de::IgnoredAny;

use super::error::ApiError;
use crate::model::object::shape::{SCALAR, Shape};
use crate::model::object::{Json, path, reader};

/// The limit for one item together with the list's own fields. kube-apiserver accepts no object of over 3 MiB.
pub const MOST_BYTES: usize = 8 << 20;
const SURROUNDINGS: Shape = Shape::Only(&[
    ("items", SCALAR),
    ("metadata", Shape::Only(&[("continue", SCALAR), ("remainingItemCount", SCALAR), ("resourceVersion", SCALAR)])),
]);

#[derive(Default)]
pub struct Splitter {
    /// The list so far, without its items.
    surroundings: Vec<u8>,
    section: Section,
    buffer: Vec<u8>,
    read: usize,
    /// How much of the next item there was when its end was last looked for.
    searched: usize,
}

#[derive(Default)]
enum Section {
    #[default]
    Head,
    Items,
    Tail,
}

/// What a page says of itself and of the next.
#[derive(Debug, PartialEq)]
pub struct Rest {
    pub token: Option<String>,
    pub count: usize,
    pub resource_version: String,
}

/// The error for an answer that is not a list, such as a proxy's own page. It must not be taken for an empty list.
fn no_list() -> ApiError {
    ApiError::because("the answer is not a list")
}

/// The length of the value at the start of the text. A broken value counts as cut off, so the list has no end.
fn length_of_first(text: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

impl Splitter {
    /// Takes the next bytes, or `None` at the end.
    pub fn push(&mut self, bytes: Option<&[u8]>) -> Result<(), ApiError> {
        self.buffer.drain(..std::mem::take(&mut self.read));
        if self.buffer.len() + self.surroundings.len() > MOST_BYTES {
            return Err(ApiError::because(format!("an object is larger than {} MiB", MOST_BYTES >> 20)));
        }
        match bytes {
            Some(bytes) => self.buffer.extend_from_slice(bytes),
            None => self.searched = 0,
        }
        Ok(())
    }

    /// The next item that has arrived whole.
    pub fn next_item(&mut self) -> Result<Option<&[u8]>, ApiError> {
        loop {
            let unread = self.buffer.get(self.read..).unwrap_or_default();
            match (&self.section, unread.first()) {
                (_, None) => return Ok(None),
                // A list's metadata holds no array, so the first array must be `items`.
                (Section::Head, Some(b'[')) => {
                    let key = self.surroundings.trim_ascii_end().strip_suffix(b":").unwrap_or_default();
                    key.trim_ascii_end().strip_suffix(br#""items""#).ok_or_else(no_list)?;
                    self.surroundings.push(b'[');
                    self.section = Section::Items;
                }
                (Section::Items, Some(b']')) => {
                    self.surroundings.push(b']');
                    self.section = Section::Tail;
                }
                (Section::Items, Some(b',' | b' ' | b'\n' | b'\r' | b'\t')) => {}
                // Search again only when the unread part has doubled, so that a large item takes linear time.
                (Section::Items, Some(b'{')) if unread.len() < 2 * self.searched => return Ok(None),
                (Section::Items, Some(b'{')) => {
                    let length = length_of_first(unread);
                    self.searched = if length.is_some() { 0 } else { unread.len() };
                    self.read += length.unwrap_or_default();
                    return Ok(length.and_then(|length| unread.get(..length)));
                }
                (Section::Items, Some(_)) => return Err(no_list()),
                (_, Some(byte)) => self.surroundings.push(*byte),
            }
            self.read += 1;
        }
    }

    pub fn finish(self) -> Result<Rest, ApiError> {
        let list = reader::read(&self.surroundings, SURROUNDINGS).map_err(|_| no_list())?;
        if !matches!(list.entry("items"), Some(Json::List(_) | Json::Null)) {
            return Err(no_list());
        }
        let token = list.field(path!(metadata.continue)).text();
        let count = list.field(path!(metadata.remainingItemCount)).as_integer().unwrap_or_default();
        Ok(Rest {
            token: (!token.is_empty()).then(|| token.to_owned()),
            count: count.try_into().unwrap_or_default(),
            resource_version: list.field(path!(metadata.resourceVersion)).text().to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str, step: usize) -> Result<(Vec<String>, Rest), ApiError> {
        let (mut splitter, mut items) = (Splitter::default(), Vec::new());
        for bytes in text.as_bytes().chunks(step).map(Some).chain([None]) {
            splitter.push(bytes)?;
            while let Some(item) = splitter.next_item()? {
                items.push(String::from_utf8(item.to_vec()).unwrap());
            }
        }
        Ok((items, splitter.finish()?))
    }

    #[test]
    fn a_list_gives_the_same_however_it_is_cut() {
        let items = [r#"{"a":"}\"]","b":[{"items":[]}]}"#, "{}", r#"{"é":"\\","n":-1.5e+3}"#];
        let (list, paging) =
            (items.join(" ,\n"), r#""metadata":{"continue":"x","remainingItemCount":7,"resourceVersion":"3"}"#);
        for text in [format!(r#"{{"items":[{list}],{paging}}}"#), format!("{{{paging}, \"items\" : [ {list} ] }}\n")] {
            for step in 1..=text.len() {
                let rest = Rest { token: Some("x".into()), count: 7, resource_version: "3".into() };
                assert_eq!(split(&text, step).unwrap(), (items.map(String::from).to_vec(), rest));
            }
        }
    }

    #[test]
    fn only_a_whole_list_is_one() {
        assert_eq!(split(r#"{"items":null}"#, 9).unwrap().0, [""; 0]);
        for text in [
            "",
            "ok",
            "[]",
            "{}",
            r#"{"a":[{}],"items":[]}"#,
            r#"{"a":{"items":[]}"#,
            r#"{"items":[{},{"#,
            r#"{"items":[1]}"#,
            r#"{"a":{"items":[]}}"#,
        ] {
            assert_eq!(split(text, 9).unwrap_err().message, "the answer is not a list", "{text}");
        }
    }
}
