//! Where a kind describes its network in AWS.

use crate::internal::object::subnet::{self, Subnet};
use crate::internal::object::{Object, Path, marks};

const OWNED_TAG: &str = "sigs.k8s.io/cluster-api-provider-aws/cluster/";

pub struct Network {
    pub region: &'static Path,
    pub vpc: &'static Path,
    pub subnets: &'static Path,
}

impl Network {
    pub fn region_of<'a>(&self, object: &'a Object) -> &'a str {
        object.field(self.region).text()
    }

    pub fn vpc_id_of<'a>(&self, object: &'a Object) -> Option<&'a str> {
        Some(object.field(self.vpc).get("id").text()).filter(|id| !id.is_empty())
    }

    /// Whether the VPC is one that CAPA did not make. It then only reads the subnets from AWS.
    pub fn is_users_own_vpc(&self, object: &Object) -> bool {
        let cluster = object.label(marks::CLUSTER_NAME).filter(|name| !name.is_empty()).unwrap_or(object.name());
        let tag = object.field(self.vpc).get("tags").get(&format!("{OWNED_TAG}{cluster}"));
        self.vpc_id_of(object).is_some() && tag.text() != "owned"
    }

    pub fn subnets_of<'a>(&self, object: &'a Object) -> Vec<Subnet<'a>> {
        subnet::read(object.field(self.subnets))
    }

    pub fn subnet_field(&self, subnet: &Subnet<'_>, key: &str) -> Path {
        self.subnets.index(subnet.index).key(key)
    }
}
