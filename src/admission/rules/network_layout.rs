use std::collections::HashSet;

use ipnet::IpNet;

use super::{Hook, Rule, RuleContext};
use crate::model::change::Action;
use crate::model::facts::LookupResult;
use crate::model::finding::{Finding, Report, Severity};
use crate::model::kinds::kinds_where;
use crate::model::kinds::record::Network;
use crate::model::object::cidr::{self, Outermost};
use crate::model::object::subnet::{self, Subnet};
use crate::model::object::{Kind, Object, Path, path};
use crate::util::text::{first_few, quoted};

pub static RULE: Rule = Rule {
    id: "network-layout",
    summary: "Refuses a network layout that AWS or Kubernetes would reject minutes later.",
    doc: "\
The rule refuses these layouts:

- A subnet's zone is not in the region. Local Zones and Wavelength Zones count as part of their region.
- Two subnets overlap, in IPv4 or IPv6.
- CAPA will create the VPC, since it has no id and no IPAM pool, and a subnet is outside the VPC's ranges. The default range
  is 10.0.0.0/16. In such a VPC, every IPv4 prefix must also be between /16 and /28.
- The pod range and the service range overlap. A service range that is strictly inside the pod range works, so it only
  causes a warning.

An AWSManagedControlPlane's `secondaryCidrBlock` counts as one of the VPC's ranges. A new control plane without one must
cover the two zones that EKS needs, so it is refused in these cases:

- It has exactly one subnet.
- It has no subnets, no `vpc.id`, and `availabilityZoneUsageLimit: 1`.
- All its subnets state a zone, and they cover fewer than two. With a `vpc.id`, this only causes a warning. With
  `restrictPrivateSubnets` and no `vpc.id`, only the private subnets count.

In `check`, the rule also warns of a new VPC that has no public subnet, or a zone with a private subnet and no public one. CAPA
needs a public subnet for each zone's NAT gateway.",
    hooks: &[Hook::create(KINDS), Hook::update(KINDS)],
    state: Some(judge),
    change: Some(judge_create),
    audits: |_| true,
    ..Rule::BASE
};

const KINDS: &[&Kind] = kinds_where!(|kind| kind.network.is_some() || kind.cluster_network.is_some());
const DEFAULT_VPC_RANGE: &str = "10.0.0.0/16";

/// A range that parses, and the subnet that has it.
struct Block<'a> {
    range: IpNet,
    text: &'a str,
    key: &'static str,
    subnet: &'a Subnet<'a>,
}

fn judge(context: &RuleContext<'_>, object: &Object, report: Report<'_>) {
    let record = object.record();
    if let Some(cluster_network) = record.cluster_network {
        pods_and_services(cluster_network, object, report);
    }
    if let Some(network) = record.network {
        aws_network(context, network, object, report);
    }
}

fn judge_create(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    if let Action::Create(new) = context.change.action {
        new.record().new_layout_checks.iter().for_each(|check| check(new, report));
    }
    Ok(())
}

fn aws_network(context: &RuleContext<'_>, network: &Network, object: &Object, report: Report<'_>) {
    let is_edited = !(context.change.leaves_alone(network.subnets) && context.change.leaves_alone(network.region));
    // A VPC whose id the request blanks exists all the same.
    let exists =
        network.vpc_id_of(object).is_some() || context.change.stored().is_some_and(|old| network.has_held_vpc(old));
    let is_to_be_made = !exists && object.field(network.vpc).get("ipamPool").is_null();
    if !is_edited && !is_to_be_made {
        return;
    }
    let subnets = network.subnets_of(object);
    let mut blocks = Vec::new();
    for subnet in &subnets {
        for (key, text) in [("cidrBlock", subnet.attributes.ipv4), ("ipv6CidrBlock", subnet.attributes.ipv6)] {
            blocks.extend(cidr::parse(text).map(|range| Block { range, text, key, subnet }));
        }
    }
    if is_edited {
        zones(network, network.region_of(object), &subnets, report);
        overlaps(network, &blocks, report);
    }
    if is_to_be_made {
        new_vpc(network, object, &blocks, report);
    }
}

/// us-east-1a, us-east-1-bos-1a and us-east-1-wl1-bos-wlz-1 are in us-east-1; us-east-10a is not.
pub fn is_in_region(zone: &str, region: &str) -> bool {
    zone.strip_prefix(region).is_some_and(|rest| rest.starts_with(|next: char| !next.is_ascii_digit()))
}

fn zones(network: &Network, region: &str, subnets: &[Subnet<'_>], report: Report<'_>) {
    for subnet in subnets {
        let subnet::Attributes { zone, id, ipv4, ipv6, .. } = subnet.attributes;
        if region.is_empty() || zone.is_empty() || is_in_region(zone, region) {
            continue;
        }
        let (example, region) = (quoted(&format!("{region}a")), quoted(region));
        let problem = format!("{} is not in the region {region}", quoted(zone));
        let mut names: Vec<_> = [id, ipv4, ipv6].into_iter().filter(|name| !name.is_empty()).collect();
        names.resize(names.len().max(1), "");
        let finding = Finding::at(network.subnet_field(subnet, "availabilityZone"), problem)
            .fix(format!("Choose one of the region's zones, such as {example}."));
        report(names.into_iter().fold(finding, |finding, name| {
            finding.with_fingerprint(format_args!("zone of {}", cidr::canonical(name)), zone)
        }));
    }
}

fn overlaps(network: &Network, blocks: &[Block<'_>], report: Report<'_>) {
    let outermost: Outermost<_> = blocks.iter().map(|block| (block.range, block)).collect();
    let mut reported = HashSet::new();
    for inner in blocks {
        let Some(outer) = outermost.holding(inner.range).filter(|outer| outer.subnet.index != inner.subnet.index)
        else {
            continue;
        };
        let problem = format!("{} overlaps {} of {}", quoted(inner.text), quoted(outer.text), outer.subnet);
        let finding = Finding::at(network.subnet_field(inner.subnet, inner.key), problem)
            .reason(", and ", "AWS does not allow subnets of a VPC to overlap")
            .fix("Give one of them a free range.");
        // The flaw is new if either subnet is, so it is reported for each. The engine shows it once.
        if reported.insert((outer.subnet.index, outer.key)) {
            report(finding.clone().with_fingerprint("overlap", outer.text));
        }
        report(finding.with_fingerprint("overlap", inner.text));
    }
}

fn new_vpc(network: &Network, object: &Object, blocks: &[Block<'_>], report: Report<'_>) {
    let vpc = object.field(network.vpc);
    let primary = Some(vpc.get("cidrBlock").text()).filter(|range| !range.is_empty()).unwrap_or(DEFAULT_VPC_RANGE);
    prefix_length("vpc", primary, || network.vpc.key("cidrBlock"), report);
    let mut ipv4 = vec![primary];
    for (index, secondary) in vpc.get("secondaryCidrBlocks").items().iter().enumerate() {
        let range = secondary.get("ipv4CidrBlock").text();
        let field = || network.vpc.key("secondaryCidrBlocks").index(index).key("ipv4CidrBlock");
        prefix_length("vpc", range, field, report);
        ipv4.extend(Some(range).filter(|range| !range.is_empty()));
    }
    if let Some(field) = network.secondary_range.filter(|field| !object.field(field).text().is_empty()) {
        prefix_length("vpc", object.field(field).text(), || field.clone(), report);
        ipv4.push(object.field(field).text());
    }
    for block in blocks {
        prefix_length("subnet", block.text, || network.subnet_field(block.subnet, block.key), report);
    }
    outside_vpc(network, &ipv4, blocks, "cidrBlock", report);
    outside_vpc(network, &[vpc.field(path!(ipv6.cidrBlock)).text()], blocks, "ipv6CidrBlock", report);
}

fn prefix_length(place: &str, range: &str, field: impl Fn() -> Path, report: Report<'_>) {
    if matches!(cidr::parse(range), Some(IpNet::V4(parsed)) if !(16..=28).contains(&parsed.prefix_len())) {
        report(
            Finding::at(field(), format!("{} has a size that AWS does not allow", quoted(range)))
                .fix("Choose a prefix from /16 to /28.")
                .with_fingerprint(format_args!("prefix of {place}"), range),
        );
    }
}

fn outside_vpc(network: &Network, vpc_ranges: &[&str], blocks: &[Block<'_>], key: &str, report: Report<'_>) {
    // With a range that AWS is to choose, or that does not parse, nothing is known to be outside.
    let parsed: Option<Outermost<()>> = vpc_ranges.iter().map(|range| Some((cidr::parse(range)?, ()))).collect();
    let Some(vpc) = parsed else { return };
    for block in blocks.iter().filter(|block| block.key == key && vpc.holding(block.range).is_none()) {
        let ranges = first_few(vpc_ranges.iter().map(|range| quoted(range)), vpc_ranges.len());
        let problem = format!("{} is outside the new VPC, which will have {ranges}", quoted(block.text));
        report(
            Finding::at(network.subnet_field(block.subnet, block.key), problem)
                .fix("Move the subnet into the VPC, or change the VPC's ranges.")
                .with_fingerprint("outside", block.text),
        );
    }
}

fn pods_and_services(block: &Path, cluster: &Object, report: Report<'_>) {
    let ranges = |side: &str| {
        let listed = cluster.field(block).get(side).get("cidrBlocks").items().iter().enumerate();
        listed.filter_map(|(index, range)| Some((cidr::parse(range.text())?, (index, range.text()))))
    };
    for (side, other_side) in [("services", "pods"), ("pods", "services")] {
        let others: Outermost<_> = ranges(other_side).collect();
        for (range, (index, inner)) in ranges(side) {
            // Two equal ranges hold each other, and are reported once.
            let outer =
                others.holding(range).filter(|(_, outer)| side == "services" || cidr::parse(outer) != Some(range));
            let Some((_, outer)) = outer else { continue };
            let problem = format!("{} overlaps {} of {block}.{other_side}", quoted(inner), quoted(outer));
            let field = block.key(side).key("cidrBlocks").index(index);
            let finding = Finding::at(field, problem).with_fingerprint(format_args!("{side} {range} in"), outer);
            report(if side == "services" && cidr::parse(outer) != Some(range) {
                finding
                    .reason(". ", "Kubernetes keeps that part out of the nodes' pod ranges, but a CNI with its own address management may not")
                    .fix("Make sure that your CNI does, or give one of them a free range.")
                    .with_severity(Severity::Warning)
            } else {
                finding
                    .reason(", so ", "a pod and a Service could get the same address")
                    .fix("Give one of them a free range.")
            });
        }
    }
}
