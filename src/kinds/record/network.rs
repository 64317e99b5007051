//! Where a kind describes its network in AWS.

use crate::internal::object::subnet::{self, Subnet};
use crate::internal::object::{Object, Path};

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

    pub fn subnets_of<'a>(&self, object: &'a Object) -> Vec<Subnet<'a>> {
        subnet::read(object.field(self.subnets))
    }

    pub fn subnet_field(&self, subnet: &Subnet<'_>, key: &str) -> Path {
        self.subnets.index(subnet.index).key(key)
    }
}
