use super::record::Converted::{self, Added, Dropped};
use super::record::{DefaultValue, LockedSpec, Record, Role};
use super::shared::{instance_metadata, machine_spec, template};
use crate::model::object::kind::INFRASTRUCTURE_GROUP;
use crate::model::object::{Json, Kind, Object, Path, path};
use crate::model::refusal::Refusal;

pub static AWS_MACHINE_TEMPLATE: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSMachineTemplate", "awsmachinetemplates"),
    role: Role::Template,
    machine_spec: Some(MACHINE_SPEC),
    is_guarded: true,
    value_checks: &[machine_spec::check],
    has_keys_checked: true,
    defaults: &[DEFAULTS, &instance_metadata::defaults(METADATA_OPTIONS)],
    conversion: &[CONVERSION],
    locked_spec: Some(LockedSpec { path: MACHINE_SPEC, may_appear }),
    // A template can safely be deleted and created again, and kubectl prints a 422 more clearly.
    refused_update: Refusal::Invalid,
    reactions: &[template::REACTIONS],
    ..Record::BASE
};

const MACHINE_SPEC: &Path = path!(spec.template.spec);
const IGNITION: &Path = path!(spec.template.spec.ignition);
const METADATA_OPTIONS: &Path = path!(spec.template.spec.instanceMetadataOptions);

const DEFAULTS: &[DefaultValue] = &[
    DefaultValue::since_v1beta2(MACHINE_SPEC, path!(hostAffinity), r#""default""#),
    DefaultValue::since_v1beta2(IGNITION, path!(storageType), r#""ClusterObjectStore""#),
    DefaultValue::new(IGNITION, path!(version), r#""2.3""#),
];

const CONVERSION: &[Converted] = &[
    Dropped(path!(spec.template.spec.additionalSecurityGroups[].arn)),
    Dropped(path!(spec.template.spec.failureDomain)),
    Dropped(path!(spec.template.spec.subnet.arn)),
    Added(path!(spec.template.spec.assignPrimaryIPv6)),
    Added(path!(spec.template.spec.capacityReservationId)),
    Added(path!(spec.template.spec.capacityReservationPreference)),
    Added(path!(spec.template.spec.cpuOptions)),
    Added(path!(spec.template.spec.dynamicHostAllocation)),
    Added(path!(spec.template.spec.elasticIpPool)),
    Added(path!(spec.template.spec.hostAffinity)),
    Added(path!(spec.template.spec.hostID)),
    Added(path!(spec.template.spec.ignition.proxy)),
    Added(path!(spec.template.spec.ignition.storageType)),
    Added(path!(spec.template.spec.ignition.tls)),
    Added(path!(spec.template.spec.instanceMetadataOptions)),
    Added(path!(spec.template.spec.marketType)),
    Added(path!(spec.template.spec.networkInterfaceType)),
    Added(path!(spec.template.spec.placementGroupName)),
    Added(path!(spec.template.spec.placementGroupPartition)),
    Added(path!(spec.template.spec.privateDnsName)),
    Added(path!(spec.template.spec.securityGroupOverrides)),
];

fn may_appear(stored: &Object, leaf: &Path, value: &Json) -> bool {
    match value.text() {
        // Only CAPA 2.10.0 had this default.
        "host" if leaf == path!(spec.template.spec.hostAffinity) => true,
        "secrets-manager" if leaf == path!(spec.template.spec.cloudInit.secureSecretsBackend) => stored.is_v1beta1(),
        _ => leaf.starts_with(METADATA_OPTIONS) && stored.field(METADATA_OPTIONS).is_null(),
    }
}
