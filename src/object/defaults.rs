//! What the CRDs and CAPA's own webhook fill in.

use std::sync::LazyLock;

use super::{Json, Kind, Object, kind};

struct Default {
    kind: &'static Kind,
    /// The default applies where this block is present.
    block: &'static str,
    field: &'static str,
    value: Json,
    in_v1beta1: bool,
}

const CALICO: &str = r#"{"cniIngressRules": [
    {"description": "bgp (calico)", "protocol": "tcp", "fromPort": 179, "toPort": 179},
    {"description": "IP-in-IP (calico)", "protocol": "4", "fromPort": -1, "toPort": 65535}]}"#;

static DEFAULTS: LazyLock<Vec<Default>> = LazyLock::new(|| {
    let (cluster, template) = (&kind::AWS_CLUSTER, &kind::AWS_MACHINE_TEMPLATE);
    let metadata_options = "spec.template.spec.instanceMetadataOptions";
    let rows = [
        (cluster, "spec", "identityRef", r#"{"kind": "AWSClusterControllerIdentity", "name": "default"}"#, true),
        (cluster, "spec", "controlPlaneLoadBalancer.scheme", r#""internet-facing""#, true),
        (cluster, "spec", "controlPlaneLoadBalancer.loadBalancerType", r#""classic""#, false),
        (cluster, "spec.secondaryControlPlaneLoadBalancer", "scheme", r#""internet-facing""#, false),
        (cluster, "spec.secondaryControlPlaneLoadBalancer", "loadBalancerType", r#""classic""#, false),
        (cluster, "spec", "bastion.allowedCIDRBlocks", r#"["0.0.0.0/0", "::/0"]"#, false),
        (cluster, "spec", "network.cni", CALICO, true),
        (cluster, "spec.network.vpc", "availabilityZoneSelection", r#""Ordered""#, true),
        (cluster, "spec.network.vpc", "availabilityZoneUsageLimit", "3", true),
        (cluster, "spec.network.vpc", "subnetSchema", r#""PreferPrivate""#, false),
        (template, "spec.template.spec", "hostAffinity", r#""default""#, false),
        (template, "spec.template.spec.ignition", "storageType", r#""ClusterObjectStore""#, false),
        (template, "spec.template.spec.ignition", "version", r#""2.3""#, true),
        (template, metadata_options, "httpEndpoint", r#""enabled""#, false),
        (template, metadata_options, "httpProtocolIpv6", r#""disabled""#, false),
        (template, metadata_options, "httpPutResponseHopLimit", "1", false),
        (template, metadata_options, "httpTokens", r#""optional""#, false),
        (template, metadata_options, "instanceMetadataTags", r#""disabled""#, false),
    ];
    let row = |(kind, block, field, value, in_v1beta1)| Default {
        kind,
        block,
        field,
        value: serde_json::from_str(value).unwrap_or_default(),
        in_v1beta1,
    };
    rows.into_iter().map(row).collect()
});

/// Fills in what would be there by the time the guard sees the object.
pub fn apply(object: &mut Object) {
    let is_v1beta1 = object.is_v1beta1();
    for default in DEFAULTS.iter().filter(|default| *default.kind == object.kind && (default.in_v1beta1 || !is_v1beta1))
    {
        if let Some(block @ Json::Map(_)) = object.json.at_mut(default.block)
            && block.at(default.field).is_null()
        {
            block.set(default.field.split('.'), default.value.clone());
        }
    }
}

/// Whether `value` is what a default would put into that field of this object.
pub fn would_fill(object: &Object, field: &str, value: &Json) -> bool {
    DEFAULTS.iter().any(|default| {
        *default.kind == object.kind
            && default.value == *value
            && field.strip_prefix(default.block).and_then(|rest| rest.strip_prefix('.')) == Some(default.field)
            && object.at(default.block).is_map()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_value_parses() {
        assert!(super::DEFAULTS.iter().all(|default| !default.value.is_blank()));
    }
}
