use std::collections::HashSet;
use std::sync::LazyLock;

use super::locks::LOAD_BALANCERS;
use super::{Case, Rule};
use crate::change::Operation;
use crate::finding::{Finding, Report, Weight};
use crate::object::{FieldPath, Json, Object, cidr, kind, marks, subnet};
use crate::text::quoted;

pub static RULE: Rule = Rule {
    id: "invalid-value",
    summary: "Refuses values that no release of Cluster API or CAPA can accept or finish with.",
    doc: "\
- A CIDR that does not parse: of the VPC, a subnet, the bastion, an ingress or node port rule, pods or services.
- A Cluster name of over 63 characters, which cannot be a label value.
- An `aws.cluster.x-k8s.io/external-resource-gc` that is no Go boolean, or an unknown task in
  `aws.cluster.x-k8s.io/external-resource-tasks-gc`. An empty task list draws a warning.
- Both load balancers with one name, or two v1beta2 subnets with one id.

Upstream's other checks change from release to release, so they stay its own; `check --live` shows them.",
    hooks: &[(Operation::Create, KINDS), (Operation::Update, KINDS)],
    state: Some(judge),
    ..Rule::BASE
};

const KINDS: &[&crate::object::Kind] = &[&kind::CLUSTER, &kind::AWS_CLUSTER];

/// `[]` stands for each item of a list.
pub const CIDR_FIELDS: &[&str] = &[
    "spec.network.vpc.cidrBlock",
    "spec.network.vpc.ipv6.cidrBlock",
    "spec.network.vpc.secondaryCidrBlocks[].ipv4CidrBlock",
    "spec.network.subnets[].cidrBlock",
    "spec.network.subnets[].ipv6CidrBlock",
    "spec.network.nodePortIngressRuleCidrBlocks[]",
    "spec.network.additionalControlPlaneIngressRules[].cidrBlocks[]",
    "spec.network.additionalControlPlaneIngressRules[].ipv6CidrBlocks[]",
    "spec.network.additionalNodeIngressRules[].cidrBlocks[]",
    "spec.network.additionalNodeIngressRules[].ipv6CidrBlocks[]",
    "spec.bastion.allowedCIDRBlocks[]",
    "spec.controlPlaneLoadBalancer.ingressRules[].cidrBlocks[]",
    "spec.controlPlaneLoadBalancer.ingressRules[].ipv6CidrBlocks[]",
    "spec.secondaryControlPlaneLoadBalancer.ingressRules[].cidrBlocks[]",
    "spec.secondaryControlPlaneLoadBalancer.ingressRules[].ipv6CidrBlocks[]",
    "spec.clusterNetwork.pods.cidrBlocks[]",
    "spec.clusterNetwork.services.cidrBlocks[]",
];

const GO_BOOLEANS: [&str; 12] = ["1", "t", "T", "TRUE", "true", "True", "0", "f", "F", "FALSE", "false", "False"];
const GC_TASKS: [&str; 3] = ["load-balancer", "target-group", "security-group"];
const LONGEST_LABEL_VALUE: usize = 63;

fn judge(_: &Case<'_>, object: &Object, report: Report<'_>) {
    static STEPS: LazyLock<Vec<Vec<&str>>> =
        LazyLock::new(|| CIDR_FIELDS.iter().map(|field| field.split(['.', '[']).collect()).collect());
    let indexes = &mut Vec::new();
    for (field, steps) in CIDR_FIELDS.iter().zip(&*STEPS) {
        ranges(field, steps, &object.json, indexes, report);
    }
    if object.kind == kind::CLUSTER {
        cluster_name(object.name(), report);
    } else {
        garbage_collection(object, report);
        repeated_names(object, report);
    }
}

/// Checks the ranges at `steps`, the part of `field` that lies below `value`.
fn ranges(field: &str, steps: &[&str], value: &Json, indexes: &mut Vec<usize>, report: Report<'_>) {
    match (steps, value) {
        (["]", rest @ ..], Json::List(items)) => {
            for (index, item) in items.iter().enumerate() {
                indexes.push(index);
                ranges(field, rest, item, indexes, report);
                indexes.pop();
            }
        }
        ([key, rest @ ..], Json::Map(_)) => ranges(field, rest, value.get(key), indexes, report),
        // A blank field is unset, but a blank item of a list is a range that does not parse.
        ([], Json::Text(range)) if cidr::parse(range).is_none() && (!range.is_empty() || field.ends_with("[]")) => {
            let place =
                indexes.iter().fold(field.to_owned(), |place, index| place.replacen("[]", &format!("[{index}]"), 1));
            let text = format!(
                "{} is no CIDR. Write an address and a prefix length, like 10.0.0.0/16 or fd00::/56.",
                quoted(range)
            );
            report(Finding::at(place, text).known_as(field, range));
        }
        _ => {}
    }
}

fn cluster_name(name: &str, report: Report<'_>) {
    let length = name.chars().count();
    if length > LONGEST_LABEL_VALUE {
        let text = format!(
            "{} has {length} characters, and Cluster API puts it into a label, which holds {LONGEST_LABEL_VALUE}. Choose a shorter name.",
            quoted(name)
        );
        report(Finding::at("metadata.name", text).known_as("name", name));
    }
}

fn garbage_collection(object: &Object, report: Report<'_>) {
    let finding = |key, value, text: String| Finding::at(FieldPath::annotation(key), text).known_as(key, value);
    if let Some(switch) = object.annotation(marks::RESOURCE_GC).filter(|value| !GO_BOOLEANS.contains(value)) {
        let text = format!(
            "{} is no boolean, so CAPA could never delete the cluster. Write \"true\" or \"false\".",
            quoted(switch)
        );
        report(finding(marks::RESOURCE_GC, switch, text));
    }
    match object.annotation(marks::RESOURCE_GC_TASKS) {
        None => {}
        // CAPA's webhook accepts this, and only its teardown trips over it.
        Some("") => {
            let text = "is empty, which CAPA's teardown takes for an unknown task. Take the annotation out.";
            report(finding(marks::RESOURCE_GC_TASKS, "", text.to_owned()).weighing(Weight::Advice));
        }
        Some(tasks) => {
            for task in tasks.split(',').filter(|task| !GC_TASKS.contains(task)) {
                let text = format!(
                    "{} is no task, so CAPA would refuse every later write. List some of {}, with no spaces.",
                    quoted(task),
                    GC_TASKS.join(",")
                );
                report(finding(marks::RESOURCE_GC_TASKS, task, text));
            }
        }
    }
}

fn repeated_names(object: &Object, report: Report<'_>) {
    let [primary, secondary] = LOAD_BALANCERS.map(|block| object.at(block).get("name").text());
    if !primary.is_empty() && primary == secondary {
        let field = "spec.secondaryControlPlaneLoadBalancer.name";
        let text =
            format!("{} is the primary load balancer's name too, and AWS needs two. Choose another.", quoted(primary));
        report(Finding::at(field, text).known_as(field, primary));
    }
    if object.is_v1beta1() {
        return;
    }
    let mut seen = HashSet::new();
    for subnet in subnet::subnets(object) {
        let id = subnet.traits.id;
        if !id.is_empty() && !seen.insert(id) {
            let text = format!(
                "{} is an earlier subnet's id too, and the list is keyed by id. Give each its own.",
                quoted(id)
            );
            report(Finding::at(subnet.field("id"), text).known_as("subnet id", id));
        }
    }
}
