//! The locks of an AWSCluster and a Cluster, with their paths as keys. Built from the records at compile time.
#![expect(clippy::indexing_slicing, reason = "runs at compile time")]

use std::borrow::Cow;

use crate::internal::finding::Weight;
use crate::internal::kinds::record::lock as real;
pub use crate::internal::kinds::record::lock::{Edit, When};
use crate::internal::kinds::{AWS_CLUSTER, CLUSTER};
use crate::internal::object::{Json, Kind, Step};

pub const LOAD_BALANCERS: [&str; 2] = ["spec.controlPlaneLoadBalancer", "spec.secondaryControlPlaneLoadBalancer"];

pub struct Lock {
    pub keys: &'static [&'static str],
    pub read: fn(&Json) -> Cow<'_, Json>,
    pub when: When,
    pub weight: Weight,
    pub why: &'static str,
    pub way_out: &'static str,
}

pub struct Table {
    pub kind: &'static Kind,
    pub blocks: &'static [&'static str],
    pub locks: &'static [Lock],
}

macro_rules! table {
    ($record:ident, $at:literal, $blocks:expr) => {{
        const REAL: &[real::Lock] = $record.locks[$at].locks;
        const KEYS: &[Keys; REAL.len()] = &keys(REAL);
        const LOCKS: &[Lock] = &locks(REAL, KEYS);
        Table { kind: $record.kind, blocks: $blocks, locks: LOCKS }
    }};
}

pub static TABLES: &[Table] = &[
    table!(AWS_CLUSTER, 0, &["spec"]),
    table!(AWS_CLUSTER, 1, &LOAD_BALANCERS),
    table!(AWS_CLUSTER, 2, &["metadata"]),
    table!(CLUSTER, 0, &["spec"]),
];

type Keys = [&'static str; 4];

const fn keys<const N: usize>(real: &'static [real::Lock]) -> [Keys; N] {
    let (mut keys, mut at) = ([[""; _]; N], 0);
    while at < N {
        let mut depth = 0;
        while let Some((_, [Step::Key(Cow::Borrowed(key)), ..])) = real[at].field.steps().split_at_checked(depth) {
            keys[at][depth] = *key;
            depth += 1;
        }
        at += 1;
    }
    keys
}

const fn locks<const N: usize>(real: &[real::Lock], keys: &'static [Keys; N]) -> [Lock; N] {
    const UNFILLED: Lock =
        Lock { keys: &[], read: real::presence, when: real::ALWAYS, weight: Weight::Firm, why: "", way_out: "" };
    let (mut locks, mut at) = ([UNFILLED; N], 0);
    while at < N {
        let real::Lock { field, normalize, when: When { doc, holds }, weight, why, way_out, .. } = real[at];
        let (keys, _) = keys[at].split_at(field.steps().len());
        locks[at] = Lock { keys, read: normalize, when: When { doc, holds }, weight, why, way_out };
        at += 1;
    }
    locks
}
