use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use super::{Case, Rule};
use crate::change::Operation;
use crate::facts::Asked;
use crate::finding::{Finding, Report, Weight};
use crate::object::subnet::{self, SUBNETS, Subnet};
use crate::object::{Json, Object, kind};

pub static RULE: Rule = Rule {
    id: "kept-value",
    summary: "Puts back what a repeated apply blanks, and warns.",
    doc: "\
A manifest that is applied again often says `id: \"\"` where a controller has since written an id. `/mutate` keeps
the stored value of:

- An AWSCluster's `vpc.id`, and once that is set the VPC's `cidrBlock`, `tags` and gateway ids; its endpoint; and
  the whole subnet list, if it is left out and holds subnets that exist.
- Each matched subnet's `id`, `resourceID`, `routeTableId`, `natGatewayId`, zone, zone details, CIDRs and tags; and
  `isPublic: true` where the entry gives no CIDR, even over the `false` that Go clients always send.
- A provisioned Cluster's endpoint, and both references of a Cluster with a topology.

It never replaces a stated value, and never gives two subnets one id. Where it does not run (off, at `warn`,
overridden, or with `--validating-only`), `immutable-field` and `provisioned-subnet` refuse a blanked lock.",
    hooks: &[(Operation::Update, &[&kind::AWS_CLUSTER, &kind::CLUSTER])],
    repair: Some(repair),
    ..Rule::BASE
};

const ENDPOINT: [&str; 2] = ["spec.controlPlaneEndpoint.host", "spec.controlPlaneEndpoint.port"];
const VPC: [&str; 5] = [
    "spec.network.vpc.id",
    "spec.network.vpc.cidrBlock",
    "spec.network.vpc.tags",
    "spec.network.vpc.internetGatewayId",
    "spec.network.vpc.carrierGatewayId",
];
const SUBNET_DETAILS: [&str; 10] = [
    "id",
    "resourceID",
    "routeTableId",
    "natGatewayId",
    "availabilityZone",
    "zoneType",
    "parentZoneName",
    "cidrBlock",
    "ipv6CidrBlock",
    "tags",
];

fn repair(case: &Case<'_>, draft: &mut Cow<'_, Object>, report: Report<'_>) -> Asked {
    let Some(old) = case.change.stored() else { return Ok(()) };
    let mut keeper = Keeper { old, draft, kept: Vec::new() };
    if old.kind == kind::CLUSTER {
        keeper.cluster();
    } else {
        keeper.aws_cluster();
    }
    if let Some((first, others)) = keeper.kept.split_first() {
        let others =
            if others.is_empty() { String::new() } else { format!(" The same goes for {}.", others.join(", ")) };
        let text = format!(
            "is blank in this request, so the stored value is kept.{others} Take blank fields out of the manifest, \
             or give them the stored values."
        );
        report(Finding::at(first, text).weighing(Weight::Repair));
    }
    Ok(())
}

struct Keeper<'a, 'b> {
    old: &'a Object,
    draft: &'a mut Cow<'b, Object>,
    kept: Vec<String>,
}

impl Keeper<'_, '_> {
    fn cluster(&mut self) {
        // Cluster API itself replaces or clears a half-set endpoint.
        if self.old.is_provisioned() {
            self.keep_all(&ENDPOINT);
        }
        if !self.old.at("spec.topology").is_blank() {
            self.keep_all(&["spec.infrastructureRef", "spec.controlPlaneRef"]);
        }
    }

    fn aws_cluster(&mut self) {
        if self.old.vpc_id().is_some() {
            self.keep_all(&VPC);
            // An `ipv6` block turns IPv6 on, so it is never made for the sake of its gateway.
            if self.draft.at("spec.network.vpc.ipv6").is_map() {
                self.keep_all(&["spec.network.vpc.ipv6.egressOnlyInternetGatewayId"]);
            }
        }
        self.keep_all(&ENDPOINT);
        if !self.draft.at(SUBNETS).is_blank() {
            self.subnet_details();
        } else if subnet::subnets(self.old).iter().any(|subnet| subnet.traits.exists_in_aws()) {
            self.keep_all(&[SUBNETS]);
        }
    }

    fn keep_all(&mut self, fields: &[&str]) {
        for field in fields {
            let stored = self.old.at(field);
            if !stored.is_blank()
                && self.draft.at(field).is_blank()
                && self.draft.to_mut().json.set(field.split('.'), stored.clone())
            {
                self.kept.push((*field).to_owned());
            }
        }
    }

    fn subnet_details(&mut self) {
        if self.old.at(SUBNETS) == self.draft.at(SUBNETS) {
            return;
        }
        let entries = subnet::subnets(self.draft);
        let mut ids = Ids {
            ids: entries.iter().map(|entry| entry.traits.id).collect(),
            aws_ids: entries.iter().map(|entry| entry.traits.aws_id()).collect(),
        };
        let mut fills = Vec::new();
        for (stored, entry) in subnet::pair(self.old, self.draft) {
            let Some(entry) = entry.filter(|entry| !entry.traits.contradicts(&stored.traits)) else { continue };
            let blanked = |key: &&str| entry.json.get(key).is_blank() && !stored.json.get(key).is_blank();
            let public = (!entry.traits.has_cidr()).then_some("isPublic");
            for key in SUBNET_DETAILS.into_iter().chain(public).filter(blanked) {
                if ids.claim(key, &stored, &entry) {
                    fills.push((entry.index, key, stored.index));
                }
            }
        }
        let keys: BTreeSet<_> = fills.iter().map(|(_, key, _)| *key).collect();
        if keys.is_empty() {
            return;
        }
        let stored = self.old.at(SUBNETS).items();
        let list = self.draft.to_mut().json.at_mut(SUBNETS).map(Json::items_mut).unwrap_or_default();
        for (index, key, source) in fills {
            if let (Some(entry), Some(source)) = (list.get_mut(index), stored.get(source)) {
                entry.set([key], source.get(key).clone());
            }
        }
        self.kept.push(format!("{SUBNETS} ({})", Vec::from_iter(keys).join(", ")));
    }
}

/// The ids that the list uses already.
struct Ids<'a> {
    ids: HashSet<&'a str>,
    aws_ids: HashSet<&'a str>,
}

impl<'a> Ids<'a> {
    /// Whether `key` can be put back without giving the entry another entry's id.
    fn claim(&mut self, key: &str, stored: &Subnet<'a>, entry: &Subnet<'a>) -> bool {
        let (stored, entry) = (stored.traits, entry.traits);
        let mut claim_aws_id = || entry.aws_id() == stored.aws_id() || self.aws_ids.insert(stored.aws_id());
        match key {
            "resourceID" => claim_aws_id(),
            "id" if stored.resource_id.is_empty() && stored.exists_in_aws() => {
                claim_aws_id() && self.ids.insert(stored.id)
            }
            "id" => self.ids.insert(stored.id),
            _ => true,
        }
    }
}
