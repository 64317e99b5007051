use super::record::Converted::{self, Added};
use super::record::reaction::LaunchInput::Placement;
use super::record::reaction::Reaction::{self, ByValue, Defer, Ignore, Launch, Nothing, Update};
use super::record::reaction::{Reactions, spec};
use super::record::{DefaultValue, Finalizer, Group, Guarded, Record, Role};
use super::shared::{instance_metadata, launch_template, machine_spec, pool_loops};
use crate::model::finding::{Finding, Report};
use crate::model::object::kind::INFRASTRUCTURE_GROUP;
use crate::model::object::{Kind, Object, Path, path};

pub static AWS_MACHINE_POOL: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSMachinePool", "awsmachinepools"),
    role: Role::PoolInfrastructure,
    finalizer: Some(Finalizer {
        name: "awsmachinepool.infrastructure.cluster.x-k8s.io",
        guards: Guarded::Always("the Auto Scaling group and its machines"),
    }),
    group: Some(Group::AutoScaling),
    reactions: &[launch_template::REACTIONS, REACTIONS],
    is_guarded: true,
    conversion: &[launch_template::CONVERSION, CONVERSION],
    defaults: &[DEFAULTS, instance_metadata::OF_LAUNCH_TEMPLATE],
    machine_spec: Some(path!(spec.awsLaunchTemplate)),
    value_checks: &[check_sizes, check_mixed_instances, machine_spec::check, pool_loops::check],
    edit_checks: &[pool_loops::check_edit],
    ..Record::BASE
};

const REACTIONS: Reactions = &[
    (
        Update,
        spec![
            capacityRebalance,
            lifecycleHooks,
            maxSize,
            minSize,
            mixedInstancesPolicy,
            refreshPreferences,
            suspendProcesses
        ],
    ),
    (Launch(Placement), spec![availabilityZones, availabilityZoneSubnetType, subnets]),
    (Defer("CAPA does not replace machines for new user data"), spec![ignition.storageType, ignition.version]),
    (Ignore("CAPA does not read it for a pool"), spec![ignition.proxy, ignition.tls]),
    (
        // CAPA's webhook fills in a blank one.
        ByValue(
            |time| if time.new.is_blank() { Nothing } else { Ignore("CAPA sends it only when it creates the group") },
        ),
        spec![defaultCoolDown, defaultInstanceWarmup],
    ),
    (Reaction::OVERWRITTEN, spec![providerID]),
];

const DISTRIBUTION: &Path = path!(spec.mixedInstancesPolicy.instancesDistribution);

const CONVERSION: &[Converted] = &[
    Added(path!(spec.defaultInstanceWarmup)),
    Added(path!(spec.ignition)),
    Added(path!(spec.refreshPreferences.disable)),
    Added(path!(spec.refreshPreferences.maxHealthyPercentage)),
    Added(path!(spec.suspendProcesses)),
];

const DEFAULTS: &[DefaultValue] = &[
    DefaultValue::new(path!(spec), path!(minSize), "1"),
    DefaultValue::new(path!(spec), path!(maxSize), "1"),
    DefaultValue::new(DISTRIBUTION, path!(onDemandAllocationStrategy), r#""prioritized""#),
    DefaultValue::new(DISTRIBUTION, path!(onDemandPercentageAboveBaseCapacity), "100"),
    DefaultValue::new(DISTRIBUTION, path!(spotAllocationStrategy), r#""lowest-price""#),
    DefaultValue::since_v1beta2(path!(spec.ignition), path!(storageType), r#""ClusterObjectStore""#),
];

fn check_sizes(pool: &Object, report: Report<'_>) {
    let size = |field| if pool.field(field).is_null() { Some(1) } else { pool.field(field).as_integer() };
    if let Some((min, max)) = size(path!(spec.minSize)).zip(size(path!(spec.maxSize))).filter(|(min, max)| min > max) {
        report(
            Finding::at(path!(spec.minSize), format!("{min} is above maxSize {max}"))
                .reason(", which ", "AWS refuses")
                .fix("Lower minSize, or raise maxSize. Each defaults to 1.")
                .with_fingerprint("sizes", &format!("{min} {max}")),
        );
    }
}

fn check_mixed_instances(pool: &Object, report: Report<'_>) {
    const SPOT: &Path = path!(spec.awsLaunchTemplate.spotMarketOptions);
    if !pool.field(SPOT).is_null() && !pool.field(pool_loops::MIXED).is_null() {
        report(
            Finding::flaw(SPOT, "is set together with mixedInstancesPolicy")
                .reason(", which ", "CAPA and AWS refuse")
                .fix("Remove it, and ask for Spot instances in the policy's instancesDistribution."),
        );
    }
}
