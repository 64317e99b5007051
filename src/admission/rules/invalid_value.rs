use std::collections::HashSet;

use super::{Hook, Rule, RuleContext};
use crate::model::change::Action;
use crate::model::facts::LookupResult;
use crate::model::finding::{Finding, Report, Severity};
use crate::model::kinds;
use crate::model::kinds::record::{EksName, Network};
use crate::model::object::{Object, Path, Sides, Step, cidr, marks, path};
use crate::util::text::{nearest, quoted};

pub static RULE: Rule = Rule {
    id: "invalid-value",
    summary: "Refuses values that no release of Cluster API or CAPA can work with, and warns of those that fail later.",
    doc: "\
The rule refuses these values:

- A CIDR that is not valid. That covers the VPC, subnets, the bastion, ingress and node port rules, pods and services, and
  an AWSManagedControlPlane's `secondaryCidrBlock` and `endpointAccess.publicCIDRs`.
- A Cluster name of more than 63 characters, which cannot be used as a label value.
- An `aws.cluster.x-k8s.io/external-resource-gc` that is not a boolean, or an unknown task in
  `aws.cluster.x-k8s.io/external-resource-tasks-gc`. An empty task list only causes a warning.
- Two load balancers with the same name, or two v1beta2 subnets with the same id.
- An `eksClusterName` of more than 100 characters, an `eksNodegroupName` of more than 63, or either if it does not match
  `^[0-9A-Za-z][0-9A-Za-z_-]*$`.
- `endpointAccess.public: false` without `private: true`.
- A node group's `scaling` that has only one of `minSize` and `maxSize`, a `minSize` below 0 or above `maxSize`, or a
  `maxSize` below 1.
- A node group that has both `remoteAccess` and `awsLaunchTemplate`, or `amiType: CUSTOM` without a launch template.
- An AWSMachinePool whose `minSize` is above its `maxSize`, or that has both `mixedInstancesPolicy` and `spotMarketOptions`.
- A KMS alias as an `encryptionConfig.provider`.

An instance's settings get the same checks in an AWSMachineTemplate, in a pool's launch template, and in what a class renders:

| Setting | In a machine template | In a launch template |
|---|---|---|
| `marketType` is `OnDemand` or `CapacityBlock` beside `spotMarketOptions` | Refused | Refused |
| A capacity reservation for Spot instances, or one that its preference contradicts | Refused | A warning |
| `marketType: CapacityBlock` with no reservation | Missing | Refused |
| An io1 or io2 volume with no `iops`, `throughput` on one that is not gp3, or a further volume with no `deviceName` | Missing | A warning |
| `placementGroupPartition` or `elasticIpPool` without the fields that it needs | Missing | |
| `instanceMetadataTags: enabled` | A warning | A warning |
| A `Name` tag, also among the cluster's `additionalTags` | A warning | |

What is missing from a machine template only causes a warning, since a patch of a class may add it. In a rendering it is refused.

The rule warns of these values:

- A launch template for which CAPA replaces the pool without end: an empty `maxPrice`, `httpProtocolIpv6: enabled`, or a
  `privateDnsName` with no `hostnameType`.
- A pool on which CAPA panics: `marketType: Spot` without `spotMarketOptions`, or a `mixedInstancesPolicy` that is added
  without `instancesDistribution`.
- In `check`, `spotMarketOptions` that are added or removed while the manifest has no `marketType`. CAPA has stored the old type.
- In `check`, a private-only EKS endpoint in a VPC that CAPA makes.
- In `check`, `vpcCni.disable` or `kubeProxy.disable`, when it is turned on in a running cluster. In kubectl, `change-notice`
  warns of that.
- A label or annotation under `capi-guard.dev/` that neither the guard nor the policy uses, on a Cluster, an AWSCluster or an
  AWSMachineTemplate. The warning suggests the closest known key.

Upstream's other checks change from release to release, so the guard does not repeat them. `check --live` shows them.",
    hooks: &[Hook::create(kinds::GUARDED), Hook::update(kinds::GUARDED)],
    state: Some(judge),
    change: Some(judge_change),
    audits: |_| true,
    ..Rule::BASE
};

fn judge(context: &RuleContext<'_>, object: &Object, report: Report<'_>) {
    let record = object.record();
    for field in record.cidr_fields.iter().copied().flatten().filter(|field| !context.change.leaves_alone(field)) {
        check_cidrs(field, object, report);
    }
    for check in record.value_checks {
        check(object, report);
    }
    if let Some(name) = record.eks_name {
        check_eks_name(name, object, report);
    }
    if let Some(network) = record.network.filter(|_| !object.is_v1beta1())
        && !(context.change.leaves_alone(network.subnets) && context.change.leaves_alone(path!(apiVersion)))
    {
        check_subnet_ids(network, object, report);
    }
}

fn check_cidrs(field: &Path, object: &Object, report: Report<'_>) {
    // A blank field is unset, but a blank item of a list is a range that does not parse.
    let is_item = field.steps().last() == Some(&Step::Each);
    field.for_each(&object.json, |value, indexes| {
        if let Some(range) =
            value.as_text().filter(|range| (is_item || !range.is_empty()) && cidr::parse(range).is_none())
        {
            report(
                Finding::at(field.with_indexes(indexes), format!("{} is not a valid CIDR", quoted(range)))
                    .fix("Write an address and a prefix length, like 10.0.0.0/16 or fd00::/56.")
                    .with_fingerprint(field, range),
            );
        }
    });
}

fn check_eks_name(EksName { field, longest, .. }: EksName, object: &Object, report: Report<'_>) {
    let name = object.field(field).text();
    let is_allowed =
        |(position, byte): (usize, u8)| byte.is_ascii_alphanumeric() || (position > 0 && b"-_".contains(&byte));
    if name.len() > longest || !name.bytes().enumerate().all(is_allowed) {
        let fix = format!(
            "Use at most {longest} letters, digits, hyphens and underscores, and start with a letter or a digit."
        );
        report(
            Finding::at(field, format!("{} is not a valid name in EKS", quoted(name)))
                .fix(fix)
                .with_fingerprint(field, name),
        );
    }
}

fn check_subnet_ids(network: &Network, object: &Object, report: Report<'_>) {
    let mut seen = HashSet::new();
    for subnet in network.subnets_of(object) {
        let id = subnet.attributes.id;
        if !id.is_empty() && !seen.insert(id) {
            let problem = format!("{} is also the id of an earlier subnet", quoted(id));
            report(
                Finding::at(network.subnet_field(&subnet, "id"), problem)
                    .reason(", and ", "the list is keyed by id")
                    .fix("Give each subnet its own id.")
                    .with_fingerprint("subnet id", id),
            );
        }
    }
}

fn judge_change(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    if let Action::Update { old, new } = context.change.action {
        new.record().edit_checks.iter().for_each(|check| check(Sides { old, new }, report));
    }
    warn_of_unknown_keys(context, report);
    Ok(())
}

/// A mistyped mark protects nothing, and nothing else would say so.
fn warn_of_unknown_keys(context: &RuleContext<'_>, report: Report<'_>) {
    const MAPS: [&Path; 2] = [path!(metadata.labels), path!(metadata.annotations)];
    let Some(new) = context.change.requested().filter(|new| new.record().has_keys_checked) else { return };
    let is_stored =
        |key| context.change.stored().is_some_and(|old| MAPS.iter().any(|map| old.field(map).entry(key).is_some()));
    let known = || {
        let keys = [marks::PROTECTED, marks::OVERRIDE, marks::OVERRIDE_REASON, marks::OWNER, marks::RETIRE]
            .into_iter()
            .chain(context.policy.keys());
        keys.filter_map(|key| key.strip_prefix(marks::OWN_PREFIX))
    };
    for map in MAPS {
        for (key, _) in new.field(map).entries() {
            if let Some(name) = key.strip_prefix(marks::OWN_PREFIX)
                && !is_stored(key)
                && !known().any(|known| known == name)
            {
                let fix = match nearest(name, known()) {
                    Some(nearest) => format!("Did you mean {}?", quoted(&[marks::OWN_PREFIX, nearest].concat())),
                    None => "Remove it, or give it a prefix of your own.".to_owned(),
                };
                report(
                    Finding::at(map.key(key), "is not a key that the guard or its policy uses")
                        .reason(", so ", "it has no effect")
                        .fix(fix)
                        .with_severity(Severity::Warning),
                );
            }
        }
    }
}
