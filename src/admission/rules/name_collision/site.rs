//! Where a cluster is in AWS, and whether two clusters are in the same place.

use crate::model::facts::{Facts, LookupResult, Query};
use crate::model::object::account::Account;
use crate::model::object::{Object, Reference};

/// From the harmless to the harmful.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Colocation {
    Apart,
    Unknown,
    /// The two are in one account and region.
    Same,
}

/// An AWSCluster or an EKS control plane, as the holder of its cluster's region and identity.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub holder: &'a Object,
    /// A role identity to go by in place of the stored one of its name.
    pub edited_identity: Option<&'a Object>,
}

impl<'a> Site<'a> {
    pub fn of(holder: &'a Object) -> Self {
        Self { holder, edited_identity: None }
    }

    pub fn region(self) -> &'a str {
        self.holder.record().network.map_or("", |network| network.region_of(self.holder))
    }

    /// Finds the identity, if it is of a kind that names its account.
    pub fn role_query(self) -> Option<Query> {
        let role = self.holder.identity_ref().filter(|identity| identity.record().role_arn.is_some());
        role.map(|role| Query::target(&role, ""))
    }

    fn role(self, facts: &'a Facts) -> LookupResult<Option<&'a Object>> {
        match self.edited_identity.filter(|edited| self.holder.identity_ref() == Some(edited.reference())) {
            None => self.role_query().map_or(Ok(None), |query| facts.get(query)),
            edited => Ok(edited),
        }
    }

    /// A text that two sites share if they are known to be in one account. `role` is what `role_query` finds.
    pub fn account_key(self, role: Option<&Object>) -> String {
        let identity = || self.holder.identity_ref().as_ref().map(Reference::to_string).unwrap_or_default();
        role.and_then(Object::account).as_ref().map_or_else(identity, Account::to_string)
    }

    /// A text that two sites share if they are known to be the same.
    pub fn key(self, facts: &'a Facts) -> LookupResult<String> {
        Ok(format!("{:?} {:?}", self.region(), self.account_key(self.role(facts)?)))
    }

    pub fn colocation(self, other: Self, facts: &'a Facts) -> LookupResult<Colocation> {
        let are_regions_known = !self.region().is_empty() && !other.region().is_empty();
        if are_regions_known && self.region() != other.region() {
            return Ok(Colocation::Apart);
        }
        let in_one_account = if are_regions_known { Colocation::Same } else { Colocation::Unknown };
        if self.holder.identity_ref() == other.holder.identity_ref() {
            return Ok(in_one_account);
        }
        let [ours, theirs] = [self, other].map(|site| site.role(facts));
        Ok(match (ours?.and_then(Object::account), theirs?.and_then(Object::account)) {
            (Some(ours), Some(theirs)) if ours == theirs => in_one_account,
            (Some(_), Some(_)) => Colocation::Apart,
            _ => Colocation::Unknown,
        })
    }
}
