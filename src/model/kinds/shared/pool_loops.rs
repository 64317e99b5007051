//! The settings for which CAPA replaces a pool without end, or panics. Some releases cope, so these only warn.

use crate::model::finding::{Finding, Report, Severity};
use crate::model::object::{Json, Object, Path, Sides, path};

const MARKET: &Path = path!(spec.awsLaunchTemplate.marketType);
const SPOT: &Path = path!(spec.awsLaunchTemplate.spotMarketOptions);
pub const MIXED: &Path = path!(spec.mixedInstancesPolicy);

/// A value that AWS does not report back as CAPA has it, so CAPA sees a change at every pass.
struct Unsettled {
    field: &'static Path,
    holds: fn(&Json) -> bool,
    problem: &'static str,
    fix: &'static str,
}

const UNSETTLED: [Unsettled; 3] = [
    Unsettled {
        field: path!(spec.awsLaunchTemplate.spotMarketOptions.maxPrice),
        holds: |price| price.as_text() == Some(""),
        problem: "is an empty string",
        fix: "Leave it out.",
    },
    Unsettled {
        field: path!(spec.awsLaunchTemplate.instanceMetadataOptions.httpProtocolIpv6),
        holds: |state| state.text() == "enabled",
        problem: "is \"enabled\"",
        fix: "Set it to \"disabled\".",
    },
    Unsettled {
        field: path!(spec.awsLaunchTemplate.privateDnsName),
        holds: |block| block.is_map() && block.get("hostnameType").is_blank(),
        problem: "has no hostnameType",
        fix: "Set hostnameType to ip-name or resource-name.",
    },
];

const LOOPS: &str = "CAPA replaces the pool's machines again at every pass";
const PANICS: &str = "CAPA panics each time that it reconciles the pool";

pub fn check(group: &Object, report: Report<'_>) {
    for Unsettled { field, holds, problem, fix } in UNSETTLED {
        if holds(group.field(field)) {
            report(Finding::flaw(field, problem).reason(", so ", LOOPS).fix(fix).with_severity(Severity::Warning));
        }
    }
    if group.field(MARKET).text() == "Spot" && group.field(SPOT).is_null() {
        report(
            Finding::flaw(MARKET, "is \"Spot\" without spotMarketOptions")
                .reason(", so ", PANICS)
                .fix("Add `spotMarketOptions: {}`, or set marketType to OnDemand.")
                .with_severity(Severity::Warning),
        );
    }
}

pub fn check_edit(groups: Sides<&Object>, report: Report<'_>) {
    let mut warn = |finding: Finding| report(finding.with_severity(Severity::Warning));
    let policies = groups.field(MIXED);
    if policies.old.is_null() && policies.new.is_map() && policies.new.get("instancesDistribution").is_null() {
        warn(
            Finding::at(MIXED, "is added without instancesDistribution")
                .reason(", so ", PANICS)
                .fix("Add `instancesDistribution: {}`."),
        );
    }
    // CAPA writes the market type into the stored object, where it stays. A manifest does not show that.
    let has_launched =
        groups.old.is_assumed_running && groups.field(path!(spec.awsLaunchTemplate)).each().all(Json::is_map);
    if has_launched && groups.field(MARKET).each().all(Json::is_blank) {
        match groups.field(SPOT).map(Json::is_null) {
            Sides { old: true, new: false } => warn(
                Finding::at(SPOT, "is added while the stored marketType stays \"OnDemand\"")
                    .reason(", so ", LOOPS)
                    .fix("Also set marketType to Spot."),
            ),
            Sides { old: false, new: true } => warn(
                Finding::at(SPOT, "is removed while the stored marketType stays \"Spot\"")
                    .reason(", so ", PANICS)
                    .fix("Also set marketType to OnDemand."),
            ),
            _ => {}
        }
    }
}
