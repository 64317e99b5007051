//! Keeps requests that could refuse each other from being admitted side by side.
//!
//! A lookup cannot see a request that has been admitted and is not stored yet. So such a request holds a claim on its
//! keys until it can be seen, or can no longer be stored. All wishes and releases that are waiting go into one patch
//! of the ledger.

mod expiry;
mod lease;
mod ledger;

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use expiry::Expiry;
pub use expiry::LIFETIME;
pub use lease::LeaseStore;
use ledger::{Entry, Ledger, Patch, Wish};

/// How often the ledger is read while a request waits for a key.
const POLL: Duration = Duration::from_millis(15);

#[derive(Default)]
pub struct Claims {
    /// Without a Lease, the ledger binds only this process.
    lease: Option<LeaseStore>,
    /// The ledger as it was last seen.
    known: Mutex<Ledger>,
    /// This process's releases that are not written yet.
    releases: Mutex<Patch>,
    expiry: Mutex<Expiry>,
    /// Present for as long as a task works through it.
    queue: Mutex<Option<Queue>>,
    /// How many claims this process holds.
    held: AtomicUsize,
}

#[derive(Default)]
struct Queue {
    waiters: Vec<Waiter>,
    /// Whether the ledger is to be updated even if nobody waits.
    needs_sweep: bool,
}

struct Waiter {
    token: u64,
    wish: Wish,
    has_waited: bool,
    reply: oneshot::Sender<Result<Option<Claim>, String>>,
}

/// Keys that a request holds. Dropping this releases them.
pub struct Claim {
    claims: Arc<Claims>,
    token: u64,
    /// For each resource, the `resourceVersion` of the last write that was stored under an earlier claim.
    pub earlier_writes: Arc<HashMap<String, u64>>,
    /// What takes the claim's place in the ledger.
    leaves: Option<Entry>,
}

impl Claim {
    /// Releases the keys of a request that has been stored.
    pub fn landed(mut self, resource: String, revision: u64) {
        self.leaves = Some(Entry::Landed { resource, revision });
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&self.claims.releases).insert(self.token, self.leaves.take());
        self.claims.sweep();
        self.claims.held.fetch_sub(1, SeqCst);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Claims {
    pub fn new(lease: Option<LeaseStore>) -> Arc<Self> {
        Arc::new(Self { lease, ..Self::default() })
    }

    /// Takes the keys for a request about `object`. If another request holds one, this waits until that is over and
    /// returns `None`. Most who have waited are then refused, and can find that out side by side.
    pub async fn take(self: &Arc<Self>, keys: &BTreeSet<String>, object: &str) -> Result<Option<Claim>, String> {
        let (reply, answer) = oneshot::channel();
        let (token, wish) = (RandomState::new().hash_one(object), Wish::new(keys, object));
        self.enqueue(|queue| queue.waiters.push(Waiter { token, wish, has_waited: false, reply }));
        answer.await.unwrap_or_else(|_| Err("the claim was interrupted".to_owned()))
    }

    /// Clears the ledger of the claims that have ended. Those of a crashed replica end only if someone looks at them.
    pub fn sweep(self: &Arc<Self>) {
        self.enqueue(|queue| queue.needs_sweep = true);
    }

    /// Tries whether a claim could be written, and writes nothing.
    pub async fn try_lease(&self) -> Result<(), String> {
        match &self.lease {
            Some(lease) => lease.try_write().await,
            None => Ok(()),
        }
    }

    /// Waits until this process has released all its claims. Another replica would hold each for a whole lifetime.
    pub async fn released(&self) {
        while self.held.load(SeqCst) > 0 || lock(&self.queue).is_some() {
            sleep(POLL).await;
        }
    }

    fn enqueue(self: &Arc<Self>, add: impl FnOnce(&mut Queue)) {
        let mut queue = lock(&self.queue);
        let is_idle = queue.is_none();
        add(queue.get_or_insert_default());
        drop(queue);
        if is_idle && let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(self.clone().run());
        }
    }

    async fn run(self: Arc<Self>) {
        let mut blocked = Vec::new();
        while let Some(batch) = self.next_batch(blocked) {
            blocked = self.settle(batch).await;
            if !blocked.is_empty() {
                sleep(POLL).await;
            }
        }
    }

    /// Takes all that is queued, behind those who are waiting already. If there is nothing, it removes the queue.
    fn next_batch(&self, mut waiters: Vec<Waiter>) -> Option<Vec<Waiter>> {
        let mut queue = lock(&self.queue);
        let Queue { waiters: new, needs_sweep } = queue.take().unwrap_or_default();
        waiters.extend(new);
        waiters.retain(|waiter| !waiter.reply.is_closed());
        let has_work = needs_sweep || !waiters.is_empty();
        *queue = has_work.then(Queue::default);
        has_work.then_some(waiters)
    }

    /// Patches the ledger once, answers whom it can, and returns the others.
    async fn settle(self: &Arc<Self>, waiters: Vec<Waiter>) -> Vec<Waiter> {
        let releases = std::mem::take(&mut *lock(&self.releases));
        let (patch, draft) = self.draft(releases.clone(), &waiters);
        let is_written = |waiter: &Waiter| matches!(patch.get(&waiter.token), Some(Some(_)));
        let result = match &self.lease {
            None => Ok(draft),
            Some(lease) => lease.apply(&patch).await,
        };
        let ledger = match result {
            Ok(ledger) => ledger,
            Err(cause) => {
                // A write that got no answer may have been stored all the same.
                let unheld = waiters.iter().filter(|waiter| is_written(waiter)).map(|waiter| (waiter.token, None));
                let mut unwritten = lock(&self.releases);
                unwritten.extend(releases.into_iter().chain(unheld));
                // This bounds the memory during an outage. An entry that is not removed ends by itself.
                while unwritten.len() > ledger::MOST_KEYS {
                    unwritten.pop_first();
                }
                waiters.into_iter().for_each(|waiter| drop(waiter.reply.send(Err(cause.clone()))));
                return Vec::new();
            }
        };
        lock(&self.expiry).ended(&ledger, Instant::now());
        let (earlier_writes, mut blocked) = (Arc::new(ledger.landed()), Vec::new());
        for waiter in waiters {
            let is_free = ledger.is_free_for(&waiter.wish);
            let claim = is_written(&waiter).then(|| self.hold(waiter.token, earlier_writes.clone()));
            if is_free && (claim.is_some() || ledger.has_room_for(&waiter.wish)) {
                // If the caller has gone, this drops the claim and so releases it.
                let _ = waiter.reply.send(Ok(claim));
            } else {
                // If its entry was written, another replica was first. Dropping the claim takes the entry back.
                blocked.push(Waiter { has_waited: true, ..waiter });
            }
        }
        *lock(&self.known) = ledger;
        blocked
    }

    /// The next patch, and the ledger that it makes unless another replica has written meanwhile.
    fn draft(&self, mut patch: Patch, waiters: &[Waiter]) -> (Patch, Ledger) {
        let mut draft = lock(&self.known).clone();
        draft.apply(&patch);
        let ended = lock(&self.expiry).ended(&draft, Instant::now());
        patch.extend(ended.into_iter().chain(draft.superseded()).map(|token| (token, None)));
        draft.apply(&patch);
        for Waiter { token, wish, .. } in waiters.iter().filter(|waiter| !waiter.has_waited) {
            if draft.is_free_for(wish) && draft.has_room_for(wish) {
                draft.0.insert(*token, Entry::Held(wish.clone()));
                patch.insert(*token, Some(Entry::Held(wish.clone())));
            }
        }
        (patch, draft)
    }

    fn hold(self: &Arc<Self>, token: u64, earlier_writes: Arc<HashMap<String, u64>>) -> Claim {
        self.held.fetch_add(1, SeqCst);
        Claim { claims: self.clone(), token, earlier_writes, leaves: None }
    }
}
