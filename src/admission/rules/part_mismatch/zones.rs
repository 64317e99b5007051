//! A pool's zones, against its cluster's region and subnets.

use std::collections::HashSet;

use super::parts::{Mismatch, Parts};
use crate::admission::rules::network_layout::is_in_region;
use crate::model::finding::{Finding, Severity};
use crate::model::object::{Json, Object, Path, path};
use crate::util::text::quoted;

const OF_GROUP: &Path = path!(spec.availabilityZones[]);

pub fn check<'a>(parts: Parts<'a>, found: &mut Vec<Mismatch<'a>>) {
    let is_on_aws = |pool: &&Object| pool.machines_ref().is_some_and(|named| named.record().machine_spec.is_some());
    let (Some(pool), Some(holder)) = (parts.pool().filter(is_on_aws), parts.holder) else { return };
    let Some(network) = holder.record().network else { return };
    let (region, subnets) = (network.region_of(holder), network.subnets_of(holder));
    let has = |field: &Path| parts.machines.is_some_and(|machines| !machines.field(field).is_blank());
    let has_subnets = has(path!(spec.subnets)) || has(path!(spec.subnetIDs)) || has(path!(spec.template.spec.subnet));
    // CAPA fills in an empty list, and the zone of a subnet that exists.
    let zones: HashSet<_> = subnets.iter().map(|subnet| subnet.attributes.zone).collect();
    let is_listed = |zone: &str| has_subnets || zones.is_empty() || zones.contains("") || zones.contains(zone);

    let mut judge = |object: &'a Object, list: &'static Path, is_read: bool| {
        list.for_each(&object.json, |zone: &Json, indexes| {
            let (zone, field) = (zone.text(), list.with_indexes(indexes));
            let finding = if zone.is_empty() || region.is_empty() {
                return;
            } else if !is_in_region(zone, region) {
                Finding::at(
                    field,
                    format!("has {}, which is not a zone of the region {}", quoted(zone), quoted(region)),
                )
                .fix(format!("Choose one of the region's zones, such as {}.", quoted(&format!("{region}a"))))
                .with_severity(if is_read { Severity::Overridable } else { Severity::Warning })
            } else if is_read && !is_listed(zone) {
                Finding::at(field, format!("has {}, in which {} lists no subnet", quoted(zone), holder.reference()))
                    .reason(", so ", "CAPA cannot place the machines")
                    .fix("Add a subnet in that zone, or choose another zone.")
                    .with_severity(Severity::Warning)
            } else {
                return;
            };
            found.push(Mismatch::new(object, finding.with_fingerprint(list, zone)));
        });
    };
    if pool.record().uses_templates {
        judge(pool, path!(spec.template.spec.failureDomain), true);
    } else if let Some(group) = parts.group() {
        judge(group, OF_GROUP, !has_subnets);
        judge(pool, path!(spec.failureDomains[]), !has_subnets && !has(&OF_GROUP.up_to_list()));
    }
}
