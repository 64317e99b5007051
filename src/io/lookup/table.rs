//! What the index holds of one kind.

use std::sync::Arc;

use compact_str::CompactString;
use tokio::time::Instant;

use super::store::Store;
use crate::io::api::Event;
use crate::model::facts::Query;
use crate::model::kinds::Role;
use crate::model::object::{Json, Kind, Object, marks, path};

pub enum State {
    /// The kind is not installed.
    Absent,
    /// The first list is not done, or the watch has failed.
    Unsynced,
    Synced(Table),
}

#[derive(Default)]
pub struct Table {
    rows: Store<Row>,
    /// The table shows every write of the kind up to this `resourceVersion`.
    pub revision: u64,
    /// When the watch last brought a new object, or one with other references or labels.
    pub last_arrival: Option<Instant>,
}

#[derive(Clone)]
pub struct Row {
    pub namespace: CompactString,
    pub name: CompactString,
    /// Only Clusters are copied, since an edit of a class needs all of them. Any other object is read by its name.
    pub copy: Option<Arc<Object>>,
}

impl Table {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn put(&mut self, object: Object) -> bool {
        let copy = (object.role() == Role::Cluster).then(|| Arc::new(without_bulk(object.clone())));
        self.rows.put(&object, Row { namespace: object.namespace().into(), name: object.name().into(), copy })
    }

    pub fn apply(&mut self, kind: &Kind, event: Event) {
        let (Event::Changed(json) | Event::Deleted(json) | Event::Bookmark(json)) = &event;
        self.revision = self.revision.max(revision_of(json).unwrap_or_default());
        match event {
            Event::Changed(json) => {
                if self.put(Object::with_kind(kind.clone(), json)) {
                    self.last_arrival = Some(Instant::now());
                }
            }
            Event::Deleted(json) => self.rows.remove(&Object::with_kind(kind.clone(), json)),
            Event::Bookmark(_) => {}
        }
    }

    /// The matching rows, in the order of a list.
    pub fn find(&self, query: &Query) -> Vec<&Row> {
        let mut rows = self.rows.find(query);
        rows.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        rows
    }
}

impl Row {
    /// An object that has nothing but its name.
    pub fn stub(&self, kind: &Kind) -> Object {
        let metadata =
            Json::from_iter([("name", self.name.as_str().into()), ("namespace", self.namespace.as_str().into())]);
        Object::with_kind(kind.clone(), Json::from_iter([("metadata", metadata)]))
    }
}

/// A `resourceVersion` as a number. Those of one kind can be compared.
pub fn revision_of(object: &Json) -> Option<u64> {
    object.field(path!(metadata.resourceVersion)).text().parse().ok()
}

/// These annotations hold whole objects, which neither a rule nor a class's patch reads from a Cluster that is looked up.
fn without_bulk(mut object: Object) -> Object {
    object.json.remove_field(path!(metadata.annotations[marks::LAST_APPLIED]));
    object.json.remove_field(path!(metadata.annotations[marks::CONVERSION_DATA]));
    object
}
