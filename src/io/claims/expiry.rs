//! When each claim ends. A replica counts from when it first saw the claim, so no two clocks are ever compared.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::ledger::Ledger;

/// kube-apiserver gives up a write 34 seconds after it arrived, whatever the client's and the webhooks' timeouts are.
/// A claim is taken later than that arrival, so once it is this old its request can no longer land.
pub const LIFETIME: Duration = Duration::from_secs(35);

/// The end of each claim, by its token.
#[derive(Default)]
pub struct Expiry(HashMap<u64, Instant>);

impl Expiry {
    /// Ends a claim now. It leaves the ledger with the next update that succeeds.
    pub fn end(&mut self, token: u64, now: Instant) {
        self.0.insert(token, now);
    }

    /// Removes from the ledger the claims that have ended, and starts the time of those that are new to this replica.
    pub fn sweep(&mut self, ledger: &mut Ledger, now: Instant) {
        let earlier = std::mem::take(&mut self.0);
        ledger.retain(|token| {
            now < *self.0.entry(token).or_insert_with(|| earlier.get(&token).copied().unwrap_or(now + LIFETIME))
        });
    }

    /// Bounds the memory for as long as the ledger cannot be read.
    pub fn forget_old(&mut self, now: Instant) {
        self.0.retain(|_, end| now < *end + LIFETIME);
    }
}

#[cfg(test)]
mod tests {
    use super::super::ledger::tests::wish;
    use super::*;

    #[test]
    fn each_replica_holds_a_claim_for_a_lifetime_from_its_own_first_sight() {
        let (mut stored, rival, start) = (Ledger::default(), wish(&["a"], "two", 2), Instant::now());
        stored.grant(&wish(&["a"], "one", 1));
        for first_sight in [start, start + 100 * LIFETIME] {
            let mut replica = Expiry::default();
            for (age, is_free) in
                [(Duration::ZERO, false), (LIFETIME - Duration::from_millis(1), false), (LIFETIME, true)]
            {
                let mut ledger = stored.clone();
                replica.sweep(&mut ledger, first_sight + age);
                assert_eq!(ledger.is_free_for(&rival), is_free, "at {age:?}");
            }
        }
    }

    #[test]
    fn a_release_outlasts_a_write_that_failed() {
        let (mut stored, mut replica, now) = (Ledger::default(), Expiry::default(), Instant::now());
        stored.grant(&wish(&["a"], "one", 1));
        replica.end(1, now);
        for _ in 0..2 {
            let mut ledger = stored.clone();
            replica.sweep(&mut ledger, now);
            assert!(ledger == Ledger::default());
        }
        replica.sweep(&mut Ledger::default(), now);
        assert!(replica.0.is_empty());
    }
}
