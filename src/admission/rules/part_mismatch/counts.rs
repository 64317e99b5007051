//! A count of machines, against what etcd or the pool's group allows.

use super::parts::{Mismatch, Parts};
use crate::model::finding::{Finding, Severity};
use crate::model::kinds::record::Group;
use crate::model::object::{Object, Path, path};

const REPLICAS: &Path = path!(spec.replicas);

pub fn check<'a>(parts: Parts<'a>, found: &mut Vec<Mismatch<'a>>) {
    found.extend(parts.control_plane().and_then(of_control_plane));
    found.extend(parts.pool().zip(parts.group()).and_then(|(pool, group)| of_pool(pool, group)));
}

fn of_control_plane(plane: &Object) -> Option<Mismatch<'_>> {
    let is_stacked = plane.field(path!(spec.kubeadmConfigSpec.clusterConfiguration.etcd.external)).is_null();
    let count = plane.field(REPLICAS).as_integer().filter(|count| is_stacked && *count > 0 && count % 2 == 0)?;
    let finding = Finding::flaw(REPLICAS, format!("is {count}, an even number"))
        .reason(", which ", "Cluster API refuses with stacked etcd")
        .fix("Choose an odd number.");
    Some(Mismatch::new(plane, finding))
}

fn of_pool<'a>(pool: &'a Object, group: &'a Object) -> Option<Mismatch<'a>> {
    let count = pool.field(REPLICAS).as_integer().filter(|_| !pool.autoscaler().is_external)?;
    let [least, most] = match group.record().group? {
        Group::AutoScaling => [path!(spec.minSize), path!(spec.maxSize)],
        Group::NodeGroup => [path!(spec.scaling.minSize), path!(spec.scaling.maxSize)],
    };
    let (relation, limit) = match [least, most].map(|limit| group.field(limit).as_integer()) {
        [Some(least), Some(most)] if least > most => return None,
        [Some(size), _] if count < size => ("below", least),
        [_, Some(size)] if count > size => ("above", most),
        _ => return None,
    };
    let problem =
        format!("is {count}, {relation} the {} of {}, {}", limit.last_key(), group.reference(), group.field(limit));
    let finding = Finding::flaw(REPLICAS, problem)
        .reason(", so ", "AWS refuses each update of the group")
        .fix("Change the count or the group's sizes.")
        .with_severity(Severity::Warning);
    Some(Mismatch::new(pool, finding).with(group, limit))
}
