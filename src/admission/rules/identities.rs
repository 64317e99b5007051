//! What rules ask about AWS identities: their accounts, and who uses them.

use std::collections::{HashMap, HashSet};

use crate::model::facts::{Facts, LookupResult, Query, try_all};
use crate::model::kinds::{self, Role, kinds_where};
use crate::model::object::{Kind, Object, Reference, Sides};

/// The kinds that reach AWS for a cluster.
const USERS: &[&Kind] = kinds_where!(|kind| kind.reaches_aws());
/// The identities that are assumed from another.
const ASSUMED: &[&Kind] = kinds_where!(|kind| kind.identity.is_some() && matches!(kind.role, Role::Identity));

/// How two identities relate.
pub enum Accounts {
    /// Both are roles of one AWS account.
    Same,
    /// At least one is not a role, so its account cannot be known.
    NotRoles,
    /// Both are roles, but they are not known to share an account. The text says where each one is.
    Different(String),
}

pub fn compare_accounts(facts: &Facts, identities: Sides<Reference>) -> LookupResult<Accounts> {
    if identities.as_ref().each().any(|identity| identity.record().role_arn.is_none()) {
        return Ok(Accounts::NotRoles);
    }
    let found = try_all(identities.as_ref().each().map(|identity| facts.get(Query::target(identity, ""))))?;
    let accounts: Vec<_> = found.iter().map(|identity| identity.map(Object::account)).collect();
    if matches!(accounts[..], [Some(Some(old)), Some(Some(new))] if old == new) {
        return Ok(Accounts::Same);
    }
    let states = identities.as_ref().each().zip(accounts).map(|(identity, account)| match account {
        None => format!("{identity} is not found"),
        Some(None) => format!("{identity} has no account in its roleARN"),
        Some(Some(account)) => format!("{identity} is in {account}"),
    });
    Ok(Accounts::Different(states.collect::<Vec<_>>().join(" and ")))
}

pub fn direct_users<'a>(facts: &'a Facts, identity: &Object) -> LookupResult<Vec<&'a Object>> {
    facts.all_of(USERS.iter().map(|kind| Query::naming(kind, identity)))
}

/// The identity's direct users, and the users of every role that is assumed from it through any chain.
pub fn all_users<'a>(facts: &'a Facts, identity: &Object) -> LookupResult<Vec<&'a Object>> {
    let mut assumed_from: HashMap<_, Vec<_>> = HashMap::new();
    for role in facts.all_of(ASSUMED.iter().map(|kind| Query::all(kind, "")))? {
        assumed_from.entry(role.identity_ref()).or_default().push(role.reference());
    }
    let (mut reached, mut next) = (HashSet::new(), vec![identity.reference()]);
    while let Some(source) = next.pop().map(Some) {
        // Each list is taken once, which ends a chain that loops.
        next.extend(assumed_from.remove(&source).unwrap_or_default());
        reached.insert(source);
    }
    if reached.len() == 1 {
        return direct_users(facts, identity);
    }
    // Listing all users takes one scan, however many roles there are.
    let mut users = facts.all_of(USERS.iter().map(|kind| Query::all(kind, "")))?;
    users.retain(|user| reached.contains(&user.identity_ref()));
    Ok(users)
}

/// Each static identity that a cluster reaches AWS through, directly or by a chain of roles, with one such user.
pub fn static_identities_in_use(facts: &Facts) -> LookupResult<Vec<(&Object, &Object)>> {
    let identities = facts.all_of([Query::all(kinds::STATIC_IDENTITY.kind, "").metadata()])?;
    let with_a_user = |identity| {
        let direct = facts.all_of(USERS.iter().map(|kind| Query::naming(kind, identity).first(1)))?;
        let users = if direct.is_empty() { all_users(facts, identity)? } else { direct };
        Ok(users.first().map(|user| (identity, *user)))
    };
    Ok(try_all(identities.into_iter().map(with_a_user))?.into_iter().flatten().collect())
}
