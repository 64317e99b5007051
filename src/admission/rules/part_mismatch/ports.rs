//! The API server's port, against the load balancer in front of it.

use super::parts::{Mismatch, Parts};
use crate::model::finding::{Finding, Severity};
use crate::model::kinds;
use crate::model::kinds::shared::load_balancer::{PRIMARY, SECONDARY};
use crate::model::object::{Json, Object, Path, path};

/// CAPA's load balancers always target this port. An NLB or an ALB also listens on it, whatever the Cluster says.
const DEFAULT: i64 = 6443;
const OF_CLUSTER: &Path = path!(spec.clusterNetwork.apiServerPort);
const BOUND: [&Path; 2] = [
    path!(spec.kubeadmConfigSpec.initConfiguration.localAPIEndpoint.bindPort),
    path!(spec.kubeadmConfigSpec.joinConfiguration.controlPlane.localAPIEndpoint.bindPort),
];
const TYPE: &Path = path!(spec.controlPlaneLoadBalancer.loadBalancerType);

/// Whether the object has a setting that is worth a lookup.
pub fn is_stated_in(object: &Object) -> bool {
    BOUND.iter().chain([&OF_CLUSTER]).any(|field| other_port(object, field).is_some())
        || has_listeners(object)
        || ingress_rules(object).next().is_some()
}

fn other_port(object: &Object, field: &Path) -> Option<i64> {
    object.field(field).as_integer().filter(|port| ![0, DEFAULT].contains(port))
}

fn has_listeners(holder: &Object) -> bool {
    ["nlb", "alb"].contains(&holder.field(TYPE).text())
}

/// The two load balancers share one security group.
fn ingress_rules(holder: &Object) -> impl Iterator<Item = &Json> {
    [PRIMARY, SECONDARY].into_iter().flat_map(|balancer| holder.field(balancer).get("ingressRules").items())
}

pub fn check<'a>(parts: Parts<'a>, found: &mut Vec<Mismatch<'a>>) {
    let has_balancer = |holder: &&Object| {
        holder.kind == *kinds::AWS_CLUSTER.kind
            && holder.field(TYPE).text() != "disabled"
            && !holder.is_externally_managed()
    };
    let Some(holder) = parts.holder.filter(has_balancer) else { return };
    let balancer = holder.field(PRIMARY);
    // A load balancer with a name may be the user's own, with listeners that the guard cannot see.
    let is_unserved = |port: &i64| {
        let mut listeners = balancer.get("additionalListeners").items().iter();
        balancer.get("name").is_blank() && !listeners.any(|listener| listener.get("port").as_integer() == Some(*port))
    };
    let mut warn = |mismatch: Mismatch<'a>| {
        found.push(Mismatch { finding: mismatch.finding.with_severity(Severity::Warning), ..mismatch });
    };
    let stated = parts.cluster.and_then(|cluster| other_port(cluster, OF_CLUSTER));

    if let Some((cluster, port)) = parts.cluster.zip(stated.filter(is_unserved)).filter(|_| has_listeners(holder)) {
        let finding =
            Finding::flaw(OF_CLUSTER, format!("is {port}, but an NLB or an ALB of CAPA's listens on {DEFAULT}"))
                .reason(", so ", "nothing answers at the cluster's endpoint")
                .fix("Leave the port out.");
        warn(Mismatch::new(cluster, finding.into_advice()).with(holder, TYPE));
    }
    for (plane, field) in parts.control_plane().into_iter().flat_map(|plane| BOUND.map(|field| (plane, field))) {
        if let Some(port) = other_port(plane, field).filter(is_unserved) {
            let finding = Finding::flaw(field, format!("is {port}, but CAPA's load balancer targets {DEFAULT}"))
                .reason(", so ", "it never finds a healthy API server")
                .fix("Leave the port out.");
            warn(Mismatch::new(plane, finding));
        }
    }

    let port = stated.unwrap_or(DEFAULT);
    let admits = |rule: &Json| {
        let range = rule.get("fromPort").as_integer().zip(rule.get("toPort").as_integer());
        match rule.get("protocol").text() {
            "-1" => true,
            protocol => protocol == "tcp" && range.is_some_and(|(from, to)| (from..=to).contains(&port)),
        }
    };
    if ingress_rules(holder).next().is_some() && !ingress_rules(holder).any(admits) {
        let block = if balancer.get("ingressRules").is_blank() { SECONDARY } else { PRIMARY };
        let finding =
            Finding::flaw(block.key("ingressRules"), format!("has no rule for the API server's port, {port}"))
                .because(
                    "any rule here replaces CAPA's default rule, so only the cluster's own network can still connect",
                )
                .fix("Add a rule that admits the management cluster and your users.");
        let mismatch = Mismatch::new(holder, finding);
        warn(parts.cluster.into_iter().fold(mismatch, |mismatch, cluster| mismatch.with(cluster, OF_CLUSTER)));
    }
}
