//! Finds the stored parts that a request bears on, and reports the mismatches that it brings about.

use std::collections::HashSet;

use super::parts::{Mismatch, Parts};
use super::{POOLS, mismatches, ports};
use crate::admission::rules::RuleContext;
use crate::model::facts::{Facts, LookupError, LookupResult, Query, try_all};
use crate::model::finding::Report;
use crate::model::kinds::{self, Role};
use crate::model::object::{Object, Path, Reference, path};

/// An update of any other field makes no lookup.
const COMPARED: [&Path; 15] = [
    path!(spec.amiType),
    path!(spec.availabilityZoneSubnetType),
    path!(spec.availabilityZones),
    path!(spec.awsLaunchTemplate.ami),
    path!(spec.clusterNetwork.apiServerPort),
    path!(spec.controlPlaneLoadBalancer),
    path!(spec.failureDomains),
    path!(spec.joinConfiguration),
    path!(spec.kubeadmConfigSpec),
    path!(spec.machineTemplate),
    path!(spec.secondaryControlPlaneLoadBalancer),
    path!(spec.subnetIDs),
    path!(spec.subnets),
    path!(spec.template.spec),
    path!(spec.version),
];

pub fn judge(context: &RuleContext<'_>, report: Report<'_>) -> LookupResult {
    let RuleContext { change, facts, .. } = *context;
    if change.leaves_alone(path!(spec)) {
        return Ok(());
    }
    let may_look_up = change.is_simulated || !COMPARED.iter().all(|field| change.leaves_alone(field));
    let found = |object| {
        let all = Finder { facts: may_look_up.then_some(facts) }.parts_with(object)?;
        LookupResult::Ok(all.into_iter().flat_map(mismatches).collect::<Vec<_>>())
    };
    let (object, mut now) = (change.object(), found(change.object())?);
    let before = change.stored().filter(|_| !now.is_empty()).map(found).transpose()?;
    let mut seen: HashSet<_> = before.into_iter().flatten().map(|mismatch| mismatch.finding.fingerprints).collect();
    now.retain(|mismatch| seen.insert(mismatch.finding.fingerprints.clone()));
    for mismatch in now {
        if std::ptr::eq(mismatch.object, object) {
            report(mismatch.finding);
        } else if let Some(field) = share_in(context, &mismatch) {
            let subject = mismatch.object.reference().to_string();
            report(mismatch.restated(field, &subject));
        }
    }
    Ok(())
}

/// The requested object's field that has a share in another object's mismatch.
fn share_in(context: &RuleContext<'_>, mismatch: &Mismatch<'_>) -> Option<&'static Path> {
    let change = context.change;
    // The commands judge each new object, so the one that has the flaw reports it.
    let is_left_to_it = change.is_simulated && change.stored().is_none() && is_hooked(mismatch.object);
    let own = mismatch.others.iter().filter(|(other, _)| std::ptr::eq(*other, change.object()));
    let mut fields = own.map(|(_, field)| *field).filter(|_| !is_left_to_it);
    fields.clone().find(|field| !change.leaves_alone(field)).or_else(|| fields.next())
}

fn is_hooked(object: &Object) -> bool {
    object.kind.is_any(super::KINDS)
}

/// Takes what cannot be read for absent. Without facts, it finds nothing.
#[derive(Clone, Copy)]
struct Finder<'a> {
    facts: Option<&'a Facts>,
}

impl<'a> Finder<'a> {
    fn find<T: Default>(self, look_up: impl FnOnce(&'a Facts) -> LookupResult<T>) -> LookupResult<T> {
        match self.facts.map(look_up) {
            None | Some(Err(LookupError::Failed(_))) => Ok(T::default()),
            Some(result) => result,
        }
    }

    fn named(self, reference: Option<Reference>, by: &Object) -> LookupResult<Option<&'a Object>> {
        reference.map_or(Ok(None), |named| self.find(|facts| facts.get(Query::target(&named, by.namespace()))))
    }

    fn holder_of(self, cluster: Option<&Object>) -> LookupResult<Option<&'a Object>> {
        let is_holder = |part: &Reference| part.record().network.is_some();
        cluster.map_or(Ok(None), |cluster| self.named(cluster.references().find(is_holder), cluster))
    }

    /// Each set of parts that the object is in.
    fn parts_with(self, object: &'a Object) -> LookupResult<Vec<Parts<'a>>> {
        let (none, has_a_port) = (Parts::default(), ports::is_stated_in(object));
        match object.role() {
            Role::Cluster => {
                Ok(vec![Parts { cluster: Some(object), holder: self.holder_of(has_a_port.then_some(object))?, ..none }])
            }
            Role::Infrastructure => {
                let cluster = if has_a_port { self.find(|facts| facts.cluster_naming(object))? } else { None };
                Ok(vec![Parts { cluster, holder: Some(object), ..none }])
            }
            Role::ControlPlane => {
                let cluster = if has_a_port { self.find(|facts| facts.cluster_naming(object))? } else { None };
                Ok(vec![Parts { cluster, holder: self.holder_of(cluster)?, owner: Some(object), ..none }])
            }
            Role::Pool => Ok(vec![self.of_pool(object)?]),
            role => {
                let kinds = if object.kind.is_template() { POOLS } else { &[kinds::MACHINE_POOL.kind] };
                let pools = self.find(|facts| facts.all_of(kinds.iter().map(|kind| Query::naming(kind, object))))?;
                let with_object = |parts: Parts<'a>| match role {
                    Role::PoolInfrastructure => Parts { machines: Some(object), ..parts },
                    _ => Parts { bootstrap: Some(object), ..parts },
                };
                try_all(pools.into_iter().map(|pool| self.of_pool(pool).map(with_object)))
            }
        }
    }

    fn of_pool(self, pool: &'a Object) -> LookupResult<Parts<'a>> {
        let of_aws = pool.machines_ref().filter(|named| named.record().machine_spec.is_some());
        let of_kubeadm = pool.bootstrap_ref().filter(|named| named.kind.name.starts_with("Kubeadm"));
        // These are queried before the first `?`, so that all are fetched in one round.
        let (machines, bootstrap) = (self.named(of_aws, pool), self.named(of_kubeadm, pool));
        let cluster = self.find(|facts| facts.live_cluster_of(pool))?;
        let holder = self.holder_of(cluster)?;
        Ok(Parts { cluster, holder, owner: Some(pool), machines: machines?, bootstrap: bootstrap? })
    }
}
