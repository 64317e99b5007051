//! The launch template, and what else an Auto Scaling group and a node group share.

use crate::model::kinds::record::Converted::{self, Added};
use crate::model::kinds::record::reaction::LaunchInput::{Image, SecurityGroups, Tags};
use crate::model::kinds::record::reaction::Reaction::{
    self, ByObject, ByValue, Defer, Ignore, Launch, Nothing, Replace,
};
use crate::model::kinds::record::reaction::{Reactions, spec};
use crate::model::object::{Json, Object, path};

pub const CONVERSION: &[Converted] = &[
    Added(path!(spec.availabilityZoneSubnetType)),
    Added(path!(spec.lifecycleHooks)),
    Added(path!(spec.awsLaunchTemplate.capacityReservationId)),
    Added(path!(spec.awsLaunchTemplate.capacityReservationPreference)),
    Added(path!(spec.awsLaunchTemplate.instanceMetadataOptions)),
    Added(path!(spec.awsLaunchTemplate.marketType)),
    Added(path!(spec.awsLaunchTemplate.nonRootVolumes)),
    Added(path!(spec.awsLaunchTemplate.privateDnsName)),
];

/// CAPA makes a new version of the launch template, and replaces the machines, only for the fields that it compares.
pub const REACTIONS: Reactions = &[
    (
        Replace,
        spec![
            awsLaunchTemplate.capacityReservationId,
            awsLaunchTemplate.enclaveOptions,
            awsLaunchTemplate.iamInstanceProfile,
            awsLaunchTemplate.instanceMetadataOptions,
            awsLaunchTemplate.instanceType,
            awsLaunchTemplate.privateDnsName,
            awsLaunchTemplate.spotMarketOptions,
        ],
    ),
    (
        ByValue(|key| if key.each().all(Json::is_blank) { Nothing } else { Replace }),
        spec![awsLaunchTemplate.sshKeyName],
    ),
    (
        Launch(Image),
        spec![
            awsLaunchTemplate.ami,
            awsLaunchTemplate.imageLookupBaseOS,
            awsLaunchTemplate.imageLookupFormat,
            awsLaunchTemplate.imageLookupOrg,
        ],
    ),
    (Launch(SecurityGroups), spec![awsLaunchTemplate.additionalSecurityGroups]),
    (Launch(Tags), spec![additionalTags]),
    (
        NEXT_VERSION,
        spec![
            awsLaunchTemplate.capacityReservationPreference,
            awsLaunchTemplate.nonRootVolumes,
            awsLaunchTemplate.rootVolume
        ],
    ),
    (
        ByObject(|group| if group.map(market_type).differ() { NEXT_VERSION } else { Nothing }),
        spec![awsLaunchTemplate.marketType],
    ),
    (Reaction::OVERWRITTEN, spec![awsLaunchTemplate.rootVolume.deviceName, providerIDList]),
    (Ignore("CAPA does not read it"), spec![awsLaunchTemplate.name, awsLaunchTemplate.versionNumber]),
];

const NEXT_VERSION: Reaction = Defer("it waits for another edit to make a new version of the launch template");

/// CAPA fills in a blank one.
fn market_type(group: &Object) -> &str {
    match group.field(path!(spec.awsLaunchTemplate.marketType)).text() {
        "" if group.field(path!(spec.awsLaunchTemplate.spotMarketOptions)).is_null() => "OnDemand",
        "" => "Spot",
        stated => stated,
    }
}
