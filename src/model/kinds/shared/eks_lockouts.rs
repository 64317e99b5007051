//! The settings of an EKS control plane that shut its users out, or that are hard to take back.

use super::network::NETWORK;
use crate::model::finding::{Finding, Report};
use crate::model::object::{Json, Object, Path, Sides, path};

pub fn check_endpoint_access(plane: &Object, report: Report<'_>) {
    const PUBLIC: &Path = path!(spec.endpointAccess.public);
    if *plane.field(PUBLIC) != Json::Bool(false) {
        return;
    }
    if !plane.field(path!(spec.endpointAccess.private)).is_true() {
        report(
            Finding::flaw(PUBLIC, "is false while private access is off")
                .reason(", and ", "EKS needs at least one of the two")
                .fix("Set spec.endpointAccess.private to true."),
        );
    } else if !plane.record().network.unwrap_or(NETWORK).is_users_own_vpc(plane) {
        report(
            Finding::flaw(PUBLIC, "is false in a VPC that CAPA makes")
                .reason(
                    ", and ",
                    "CAPA builds no route to it from the management cluster, which must reach the endpoint",
                )
                .fix("Connect the two networks first, or keep the public endpoint and limit it with publicCIDRs.")
                .into_advice(),
        );
    }
}

pub fn check_key(plane: &Object, report: Report<'_>) {
    const KEY: &Path = path!(spec.encryptionConfig.provider);
    let key = plane.field(KEY).text();
    if key.starts_with("alias/") || key.contains(":alias/") {
        report(
            Finding::flaw(KEY, "is a KMS alias")
                .because("EKS reports the key's own ARN, so CAPA would see a change that it cannot make at every pass")
                .fix("Use the ARN of the key."),
        );
    }
}

/// In kubectl, `change-notice` tells of the lost add-on.
pub fn check_edit(planes: Sides<&Object>, report: Report<'_>) {
    const WITHOUT_CNI: &str = "CAPA deletes the VPC CNI, and new pods get no address from it";
    let losses = [
        (path!(spec.vpcCni.disable), WITHOUT_CNI),
        (path!(spec.disableVPCCNI), WITHOUT_CNI),
        (path!(spec.kubeProxy.disable), "CAPA deletes kube-proxy, and Services stop following their pods"),
    ];
    for (field, result) in losses {
        if planes.old.is_provisioned() && !planes.old.field(field).is_true() && planes.new.field(field).is_true() {
            report(
                Finding::at(field, "is turned on in a running cluster")
                    .reason(", so ", result)
                    .details(["CAPA does not install it again if you set this back."])
                    .fix("Install its replacement first.")
                    .into_advice(),
            );
        }
    }
}
