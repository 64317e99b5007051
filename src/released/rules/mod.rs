//! The rules' records, with functions that report the released [`Finding`].

#[deprecated = "run `capi-guard explain immutable-field`"]
pub mod locks;

use std::borrow::Cow;

use super::finding::{Finding, Report};
use crate::internal::change::{Change, Operation};
use crate::internal::facts::{Asked, Facts};
use crate::internal::object::{Kind, Object};
use crate::internal::policy::Policy;
use crate::internal::rule_id;
use crate::internal::rules as real;
pub use crate::internal::rules::Unchecked;

#[deprecated = "use `Review::respond`"]
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub change: Change<'a>,
    pub policy: &'a Policy,
    pub facts: &'a Facts,
}

impl<'a> Case<'a> {
    fn to_real(self) -> real::Case<'a> {
        real::Case::new(self.change, self.policy, self.facts)
    }
}

#[deprecated = "use `Review::respond`"]
pub type Repair = fn(&Case<'_>, &mut Cow<'_, Object>, Report<'_>) -> Asked;
#[deprecated = "use `Review::respond`"]
pub type StateCheck = fn(&Case<'_>, &Object, Report<'_>);
#[deprecated = "use `Review::respond`"]
pub type ChangeCheck = fn(&Case<'_>, Report<'_>) -> Asked;

#[deprecated = "use `Review::respond`, or run `capi-guard explain`"]
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub summary: &'static str,
    pub doc: &'static str,
    pub hooks: &'static [(Operation, &'static [&'static Kind])],
    pub reads: &'static [&'static Kind],
    pub repair: Option<Repair>,
    pub state: Option<StateCheck>,
    pub change: Option<ChangeCheck>,
    pub unchecked: Unchecked,
    pub binds_terminating: bool,
    pub binds_externally_managed: bool,
    pub left_to_validate: bool,
}

impl Rule {
    pub fn is_hooked(&self, operation: Operation, kind: &Kind) -> bool {
        real::Rule { hooks: self.hooks, ..real::Rule::BASE }.is_hooked(operation, kind)
    }

    /// Wraps the rule at this position of the real list.
    #[expect(clippy::indexing_slicing, reason = "runs at compile time")]
    const fn wrapping<const AT: usize>() -> Self {
        let rule = real::ALL[AT];
        let repair: Repair = |case, draft, report| {
            const { real::ALL[AT] }.repair.map_or(Ok(()), |run| run(&case.to_real(), draft, &mut converting(report)))
        };
        let state: StateCheck = |case, object, report| {
            if let Some(run) = const { real::ALL[AT] }.state {
                run(&case.to_real(), object, &mut converting(report));
            }
        };
        let change: ChangeCheck = |case, report| {
            const { real::ALL[AT] }.change.map_or(Ok(()), |run| run(&case.to_real(), &mut converting(report)))
        };
        Self {
            id: rule.id,
            summary: rule.summary,
            doc: rule.doc,
            hooks: rule.hooks,
            reads: rule.reads,
            repair: if rule.repair.is_some() { Some(repair) } else { None },
            state: if rule.state.is_some() { Some(state) } else { None },
            change: if rule.change.is_some() { Some(change) } else { None },
            unchecked: rule.unchecked,
            binds_terminating: rule.binds_terminating,
            binds_externally_managed: rule.binds_externally_managed,
            left_to_validate: rule.left_to_validate,
        }
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

fn converting(report: Report<'_>) -> impl FnMut(crate::internal::finding::Finding) {
    |finding| report(Finding::from_real(finding))
}

#[expect(clippy::indexing_slicing, reason = "runs at compile time")]
const fn position(id: &str) -> usize {
    let mut at = 0;
    while !real::ALL[at].id.eq_ignore_ascii_case(id) {
        at += 1;
    }
    at
}

macro_rules! rules {
    ($($at:literal)*; $($name:ident)*) => {
        #[deprecated = "run `capi-guard explain`"]
        pub static ALL: &[&Rule] = &[$(&Rule::wrapping::<$at>()),*];
        const _: () = assert!(ALL.len() == real::ALL.len(), "give the new rule a position below");
        $(
            #[deprecated = "run `capi-guard explain`"]
            pub static $name: Rule = Rule::wrapping::<{ position(rule_id::$name) }>();
        )*
    };
}

rules! {
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18;
    DELETE_ORDER HOLDS_CLUSTERS IMMUTABLE_FIELD INVALID_VALUE NAME_COLLISION NETWORK_LAYOUT PROTECTED REQUIRED_ANNOTATION
}

#[deprecated = "run `capi-guard explain RULE`"]
pub fn find(id: &str) -> Option<&'static Rule> {
    ALL.iter().copied().find(|rule| rule.id == id)
}

/// Those of an AWSCluster and a Cluster. `[]` stands for each item of a list.
#[deprecated = "run `capi-guard explain invalid-value`"]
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
