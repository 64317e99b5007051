//! When each entry ends. A replica counts from when it first saw the entry, so no two clocks are ever compared.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::ledger::{Entry, Ledger};

/// kube-apiserver gives up a write 34 seconds after it arrived, whatever the client's and the webhooks' timeouts are.
/// A claim is taken later than that arrival, so once it is this old its request can no longer land. And once a write
/// has landed this long ago, every watch has either brought it or been given up.
pub const LIFETIME: Duration = Duration::from_secs(35);

/// When each entry was first seen, by its token and by whether it had landed.
#[derive(Default)]
pub struct Expiry(HashMap<(u64, bool), Instant>);

impl Expiry {
    /// The tokens of the entries that have ended. Those that are new to this replica start their time now.
    pub fn ended(&mut self, ledger: &Ledger, now: Instant) -> Vec<u64> {
        let seen = ledger.0.iter().map(|(token, entry)| (*token, matches!(entry, Entry::Landed { .. })));
        self.0 = seen.map(|key| (key, self.0.get(&key).copied().unwrap_or(now))).collect();
        self.0.iter().filter(|(_, first_sight)| now >= **first_sight + LIFETIME).map(|((token, _), _)| *token).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::ledger::tests::wish;
    use super::*;

    #[test]
    fn each_replica_keeps_an_entry_for_a_lifetime_from_its_own_first_sight() {
        let held = Ledger([(1, Entry::Held(wish(&["a"], "one")))].into());
        let landed = Ledger([(1, Entry::Landed { resource: "a".into(), revision: 2 })].into());
        let (mut replica, mut first_sight) = (Expiry::default(), Instant::now());
        for ledger in [held, landed] {
            for (age, ended) in [(Duration::ZERO, 0), (LIFETIME - Duration::from_millis(1), 0), (LIFETIME, 1)] {
                assert_eq!(replica.ended(&ledger, first_sight + age).len(), ended, "at {age:?}");
            }
            first_sight += LIFETIME;
        }
        replica.ended(&Ledger::default(), first_sight);
        assert!(replica.0.is_empty());
    }
}
