//! What CAPA or AWS rejects or mishandles in an instance's settings, in a machine template or a launch template.

use crate::model::finding::Severity::{self, Overridable, Warning};
use crate::model::finding::{Finding, Report};
use crate::model::object::{Json, Object, Path, path};

/// An instance's settings, and where the object has them.
struct Machine<'a> {
    block: &'static Path,
    spec: &'a Json,
    /// CAPA's webhook is stricter with the AWSMachines that are made from a template than with a launch template.
    is_launch_template: bool,
    /// What it counts for that a field is missing. A patch of a ClusterClass may still add it to a template.
    if_missing: Severity,
}

pub fn check(object: &Object, report: Report<'_>) {
    let Some(block) = object.record().machine_spec else { return };
    let is_launch_template = !object.kind.is_template();
    let if_missing = if is_launch_template || object.is_rendered() { Overridable } else { Warning };
    let machine = Machine { block, spec: object.field(block), is_launch_template, if_missing };
    machine.check_market(report);
    machine.check_volumes(report);
    machine.check_metadata_tags(report);
    if !is_launch_template {
        machine.check_companions(report);
        check_name_tag(&block.key("additionalTags"), object, report);
    }
}

/// An AWSCluster or an EKS control plane gives its tags to each of its AWSMachines.
pub fn check_inherited_tags(holder: &Object, report: Report<'_>) {
    check_name_tag(path!(spec.additionalTags), holder, report);
}

fn check_name_tag(tags: &Path, object: &Object, report: Report<'_>) {
    if object.field(tags).entry("Name").is_some() {
        report(
            Finding::flaw(tags.key("Name"), "replaces the tag by which CAPA finds an AWSMachine's new instance")
                .reason(", so ", "CAPA starts another one whenever it has failed to record the first")
                .fix("Use another key.")
                .with_severity(Warning),
        );
    }
}

impl Machine<'_> {
    fn flaw(&self, field: &Path, problem: &'static str) -> Finding {
        Finding::flaw(self.block.join(field), problem)
    }

    fn check_market(&self, report: Report<'_>) {
        const TYPE: &Path = path!(marketType);
        const RESERVATION: &Path = path!(capacityReservationId);
        const PREFERENCE: &Path = path!(capacityReservationPreference);
        let [market, reservation, preference] = [TYPE, RESERVATION, PREFERENCE].map(|key| self.spec.field(key).text());
        let has_options = !self.spec.get("spotMarketOptions").is_null();
        let is_spot = has_options || market == "Spot";
        if has_options && ["OnDemand", "CapacityBlock"].contains(&market) {
            let result = if self.is_launch_template && market == "OnDemand" {
                "CAPA never starts Spot instances from that, and may replace the pool without end"
            } else {
                "CAPA starts no instance from that"
            };
            report(
                Finding::flaw(self.block.join(TYPE), format!("is {} beside spotMarketOptions", self.spec.field(TYPE)))
                    .reason(", and ", result)
                    .fix("Set marketType to Spot, or remove spotMarketOptions."),
            );
        }
        if market == "CapacityBlock" && reservation.is_empty() {
            report(
                self.flaw(TYPE, "is \"CapacityBlock\" without a capacityReservationId")
                    .reason(", and ", "CAPA starts no instance from that")
                    .fix("Add the id of the reservation.")
                    .with_severity(self.if_missing),
            );
        }
        let is_exclusive = preference == "CapacityReservationsOnly";
        let conflict = if is_spot && !reservation.is_empty() {
            Some(self.flaw(RESERVATION, "is set for Spot instances"))
        } else if is_spot && is_exclusive {
            Some(self.flaw(PREFERENCE, "asks for a reservation for Spot instances"))
        } else {
            (!reservation.is_empty() && !preference.is_empty() && !is_exclusive)
                .then(|| self.flaw(PREFERENCE, "is not \"CapacityReservationsOnly\" beside a capacityReservationId"))
        };
        if let Some(conflict) = conflict {
            report(self.refused_by_capa(conflict, Overridable).fix("Remove one of the two."));
        }
    }

    /// For what CAPA's webhook refuses in an AWSMachine. In a launch template it mostly leaves that to AWS.
    fn refused_by_capa(&self, finding: Finding, severity: Severity) -> Finding {
        if self.is_launch_template {
            finding.reason(", which ", "CAPA refuses in an AWSMachine, and AWS may refuse here").with_severity(Warning)
        } else {
            finding.reason(", so ", "CAPA refuses each AWSMachine that is made from this").with_severity(severity)
        }
    }

    fn check_volumes(&self, report: Report<'_>) {
        for volumes in [path!(rootVolume), path!(nonRootVolumes[])] {
            volumes.for_each(self.spec, |volume, indexes| {
                let mut flag = |key: &str, problem: &'static str, severity, fix: &'static str| {
                    let finding = Finding::at(self.block.join(&volumes.with_indexes(indexes)).key(key), problem);
                    report(self.refused_by_capa(finding, severity).fix(fix).with_fingerprint(volumes, problem));
                };
                let class = volume.get("type").text();
                if ["io1", "io2"].contains(&class) && volume.get("iops").is_blank() {
                    flag("type", "is io1 or io2 without iops", self.if_missing, "Set iops.");
                }
                if !volume.get("throughput").is_null() && class != "gp3" {
                    let fix = "Set type to gp3, or remove throughput.";
                    flag("throughput", "is set for a volume that is not gp3", self.if_missing, fix);
                }
                if !indexes.is_empty() && volume.get("deviceName").is_blank() {
                    flag("deviceName", "is missing", self.if_missing, "Name a device, such as /dev/sdb.");
                }
            });
        }
    }

    fn check_metadata_tags(&self, report: Report<'_>) {
        const FIELD: &Path = path!(instanceMetadataOptions.instanceMetadataTags);
        if self.spec.field(FIELD).text() == "enabled" {
            report(
                self.flaw(FIELD, "is \"enabled\"")
                    .because("AWS then rejects tag keys with a slash, which CAPA's own have, so no instance starts")
                    .fix("Set it to \"disabled\".")
                    .with_severity(Warning),
            );
        }
    }

    /// The fields that work only together with another one.
    fn check_companions(&self, report: Report<'_>) {
        const PAIRS: [(&Path, &Path); 4] = [
            (path!(placementGroupPartition), path!(placementGroupName)),
            (path!(elasticIpPool), path!(publicIP)),
            (path!(elasticIpPool.publicIpv4Pool), path!(elasticIpPool.publicIpv4PoolFallbackOrder)),
            (path!(elasticIpPool.publicIpv4PoolFallbackOrder), path!(elasticIpPool.publicIpv4Pool)),
        ];
        for (field, needed) in PAIRS {
            if !self.spec.field(field).is_blank() && self.spec.field(needed).is_blank() {
                report(
                    Finding::flaw(self.block.join(field), format!("is set without {needed}"))
                        .reason(", and ", "CAPA starts no instance from that")
                        .fix("Set both, or neither.")
                        .with_severity(self.if_missing),
                );
            }
        }
    }
}
