use std::collections::HashSet;

use ipnet::IpNet;

use super::{Case, Rule};
use crate::change::Operation;
use crate::finding::{Finding, Report};
use crate::object::cidr::{self, Outermost};
use crate::object::subnet::{self, Subnet};
use crate::object::{Kind, Object, kind};
use crate::text::{first_few, quoted};

pub static RULE: Rule = Rule {
    id: "network-layout",
    summary: "Refuses a network that AWS or Kubernetes would refuse minutes later.",
    doc: "\
- A subnet whose zone is outside the region. Local and Wavelength zones count as inside.
- Subnets that overlap, in IPv4 or IPv6.
- In a VPC that CAPA is to create (no id, no IPAM pool): a subnet outside the VPC's ranges, which default to
  10.0.0.0/16, and an IPv4 prefix outside /16 to /28.
- A pod range and a service range that overlap.",
    hooks: &[(Operation::Create, KINDS), (Operation::Update, KINDS)],
    state: Some(judge),
    ..Rule::BASE
};

const KINDS: &[&Kind] = &[&kind::CLUSTER, &kind::AWS_CLUSTER];
const DEFAULT_VPC_RANGE: &str = "10.0.0.0/16";

/// A range that parses, and the subnet that has it.
struct Block<'a> {
    range: IpNet,
    text: &'a str,
    key: &'static str,
    subnet: &'a Subnet<'a>,
}

fn judge(case: &Case<'_>, object: &Object, report: Report<'_>) {
    if object.kind == kind::CLUSTER {
        return pods_and_services(object, report);
    }
    let subnets = subnet::subnets(object);
    let blocks: Vec<_> = subnets
        .iter()
        .flat_map(|subnet| {
            [("cidrBlock", subnet.traits.ipv4), ("ipv6CidrBlock", subnet.traits.ipv6)].map(|pair| (subnet, pair))
        })
        .filter_map(|(subnet, (key, text))| Some(Block { range: cidr::parse(text)?, text, key, subnet }))
        .collect();
    zones(object.at("spec.region").text(), &subnets, report);
    overlaps(&blocks, report);
    // A VPC whose id the request blanks exists all the same.
    let exists = object.vpc_id().or_else(|| case.change.stored()?.vpc_id()).is_some();
    if !exists && object.at("spec.network.vpc.ipamPool").is_null() {
        new_vpc(object, &blocks, report);
    }
}

fn zones(region: &str, subnets: &[Subnet<'_>], report: Report<'_>) {
    // us-east-1a, us-east-1-bos-1a and us-east-1-wl1-bos-wlz-1 are in us-east-1; us-east-10a is not.
    let inside = |zone: &str| {
        zone.strip_prefix(region).is_some_and(|rest| rest.starts_with(|next: char| !next.is_ascii_digit()))
    };
    for subnet in subnets {
        let subnet::Traits { zone, id, ipv4, ipv6, .. } = subnet.traits;
        if region.is_empty() || zone.is_empty() || inside(zone) {
            continue;
        }
        let (example, region) = (quoted(&format!("{region}a")), quoted(region));
        let text = format!("{} is no zone of the region {region}. Choose one that is, like {example}.", quoted(zone));
        let mut names: Vec<_> = [id, ipv4, ipv6].into_iter().filter(|name| !name.is_empty()).collect();
        names.resize(names.len().max(1), "");
        let finding = Finding::at(subnet.field("availabilityZone"), text);
        report(names.into_iter().fold(finding, |finding, name| finding.known_as(&format!("zone of {name}"), zone)));
    }
}

fn overlaps(blocks: &[Block<'_>], report: Report<'_>) {
    let outermost: Outermost<_> = blocks.iter().map(|block| (block.range, block)).collect();
    let mut reported = HashSet::new();
    for inner in blocks {
        let Some(outer) = outermost.holding(inner.range).filter(|outer| outer.subnet.index != inner.subnet.index)
        else {
            continue;
        };
        let text = format!(
            "{} overlaps {} of {}, and AWS allows no overlap in a VPC. Give one of them a free range.",
            quoted(inner.text),
            quoted(outer.text),
            outer.subnet
        );
        let finding = Finding::at(inner.subnet.field(inner.key), text);
        // The flaw is new if either subnet is, so it is reported for each. The engine shows it once.
        if reported.insert((outer.subnet.index, outer.key)) {
            report(finding.clone().known_as("overlap", outer.text));
        }
        report(finding.known_as("overlap", inner.text));
    }
}

fn new_vpc(object: &Object, blocks: &[Block<'_>], report: Report<'_>) {
    let vpc = object.at("spec.network.vpc");
    let primary = Some(vpc.get("cidrBlock").text()).filter(|range| !range.is_empty()).unwrap_or(DEFAULT_VPC_RANGE);
    prefix_length("vpc", primary, || "spec.network.vpc.cidrBlock".to_owned(), report);
    let mut ipv4 = vec![primary];
    for (index, secondary) in vpc.get("secondaryCidrBlocks").items().iter().enumerate() {
        let range = secondary.get("ipv4CidrBlock").text();
        prefix_length("vpc", range, || format!("spec.network.vpc.secondaryCidrBlocks[{index}].ipv4CidrBlock"), report);
        ipv4.extend(Some(range).filter(|range| !range.is_empty()));
    }
    for block in blocks {
        prefix_length("subnet", block.text, || block.subnet.field(block.key), report);
    }
    outside_vpc(&ipv4, blocks.iter().filter(|block| block.key == "cidrBlock"), report);
    outside_vpc(&[vpc.at("ipv6.cidrBlock").text()], blocks.iter().filter(|block| block.key == "ipv6CidrBlock"), report);
}

fn prefix_length(place: &str, range: &str, field: impl Fn() -> String, report: Report<'_>) {
    if matches!(cidr::parse(range), Some(IpNet::V4(parsed)) if !(16..=28).contains(&parsed.prefix_len())) {
        let text = format!("{} has a size that AWS does not allow. Choose a prefix from /16 to /28.", quoted(range));
        report(Finding::at(field(), text).known_as(&format!("prefix of {place}"), range));
    }
}

fn outside_vpc<'a>(vpc_ranges: &[&str], blocks: impl Iterator<Item = &'a Block<'a>>, report: Report<'_>) {
    // With a range that AWS is to choose, or that does not parse, nothing is known to be outside.
    let parsed: Option<Outermost<()>> = vpc_ranges.iter().map(|range| Some((cidr::parse(range)?, ()))).collect();
    let Some(vpc) = parsed else { return };
    for block in blocks.filter(|block| vpc.holding(block.range).is_none()) {
        let ranges = first_few(vpc_ranges.iter().map(|range| quoted(range)), vpc_ranges.len());
        let text = format!(
            "{} lies outside the new VPC, which gets {ranges}. Move the subnet inside, or change the VPC's ranges.",
            quoted(block.text)
        );
        report(Finding::at(block.subnet.field(block.key), text).known_as("outside", block.text));
    }
}

fn pods_and_services(cluster: &Object, report: Report<'_>) {
    let ranges = |side: &str| {
        let listed = cluster.at("spec.clusterNetwork").get(side).get("cidrBlocks").items().iter().enumerate();
        listed.filter_map(|(index, range)| Some((cidr::parse(range.text())?, (index, range.text()))))
    };
    for (side, other_side) in [("services", "pods"), ("pods", "services")] {
        let others: Outermost<_> = ranges(other_side).collect();
        for (range, (index, inner)) in ranges(side) {
            // Two equal ranges hold each other, and are reported once.
            let outer =
                others.holding(range).filter(|(_, outer)| side == "services" || cidr::parse(outer) != Some(range));
            let Some((_, outer)) = outer else { continue };
            let text = format!(
                "{} overlaps {} of spec.clusterNetwork.{other_side}, so a pod and a Service could get one address. \
                 Give one of them a free range.",
                quoted(inner),
                quoted(outer)
            );
            let field = format!("spec.clusterNetwork.{side}.cidrBlocks[{index}]");
            report(Finding::at(field, text).known_as(side, &format!("{inner} in {outer}")));
        }
    }
}
