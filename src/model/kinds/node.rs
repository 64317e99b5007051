use super::record::Record;
use crate::model::object::Kind;

pub static NODE: Record =
    Record { kind: &Kind::fixed("", "Node", "nodes"), versions: &["v1"], is_cluster_scoped: true, ..Record::BASE };
