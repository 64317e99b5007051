//! In a VPC that CAPA makes, a private subnet reaches the internet through a public one in its zone.

use std::collections::HashSet;

use super::network::NETWORK;
use crate::model::finding::{Finding, Report};
use crate::model::object::Object;
use crate::util::text::quoted;

pub fn check(holder: &Object, report: Report<'_>) {
    let subnets = NETWORK.subnets_of(holder);
    if NETWORK.vpc_id_of(holder).is_some() || subnets.iter().any(|subnet| subnet.attributes.exists_in_aws()) {
        return;
    }
    let (public, private): (Vec<_>, Vec<_>) = subnets.iter().map(|one| one.attributes).partition(|one| one.is_public);
    let with_gateway: HashSet<_> = public.iter().map(|subnet| subnet.zone).collect();
    // A Local Zone or a Wavelength Zone has a longer name, and borrows another zone's gateway.
    let is_ordinary = |zone: &str| zone.strip_prefix(NETWORK.region_of(holder)).is_some_and(|rest| rest.len() == 1);
    let problem = match private.iter().find(|subnet| is_ordinary(subnet.zone) && !with_gateway.contains(subnet.zone)) {
        _ if public.is_empty() && !private.is_empty() => "has no public subnet".to_owned(),
        Some(alone) if !with_gateway.contains("") => {
            format!("has a private subnet in {}, and no public one there", quoted(alone.zone))
        }
        _ => return,
    };
    report(
        Finding::at(NETWORK.subnets, problem)
            .reason(", so ", "CAPA has no place for a NAT gateway, and never finishes the network")
            .fix("Give each zone that has a private subnet one with `isPublic: true` too.")
            .into_advice(),
    );
}
