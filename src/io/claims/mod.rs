//! Keeps requests that could refuse each other from being admitted side by side.
//!
//! A lookup cannot see a request that has been admitted and is not stored yet. So such a request holds a claim on its
//! keys until it can be seen, or can no longer be stored. All wishes and releases that are waiting go into one update
//! of the ledger.

mod expiry;
mod lease;
mod ledger;

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use expiry::Expiry;
pub use expiry::LIFETIME;
pub use lease::LeaseStore;
use ledger::{Ledger, Wish};

/// How often the ledger is read while a request waits for a key.
const POLL: Duration = Duration::from_millis(15);

#[derive(Default)]
pub struct Claims {
    /// Without a Lease, the ledger is `local` and binds only this process.
    lease: Option<LeaseStore>,
    local: Mutex<Ledger>,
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
    wish: Wish,
    has_waited: bool,
    reply: oneshot::Sender<Result<Option<Claim>, String>>,
}

/// Keys that a request holds. Dropping this releases them.
pub struct Claim {
    claims: Arc<Claims>,
    token: u64,
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&self.claims.expiry).end(self.token, Instant::now());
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
        let wish = Wish::new(keys, object, RandomState::new().hash_one(object));
        self.enqueue(|queue| queue.waiters.push(Waiter { wish, has_waited: false, reply }));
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

    /// Updates the ledger once, answers whom it can, and returns the others.
    async fn settle(self: &Arc<Self>, waiters: Vec<Waiter>) -> Vec<Waiter> {
        let edit = |ledger: &mut Ledger| {
            lock(&self.expiry).sweep(ledger, Instant::now());
            let is_free = |waiter: &Waiter| {
                let is_free = ledger.is_free_for(&waiter.wish);
                if is_free && !waiter.has_waited {
                    ledger.grant(&waiter.wish);
                }
                is_free
            };
            waiters.iter().map(is_free).collect::<Vec<_>>()
        };
        let result = match &self.lease {
            None => Ok(edit(&mut lock(&self.local))),
            Some(lease) => lease.update(edit).await,
        };
        if result.is_err() {
            // A write that got no answer may have been stored all the same.
            let (mut expiry, now) = (lock(&self.expiry), Instant::now());
            expiry.forget_old(now);
            waiters.iter().for_each(|waiter| expiry.end(waiter.wish.token, now));
        }

        let mut blocked = Vec::new();
        for (index, waiter) in waiters.into_iter().enumerate() {
            let answer = match &result {
                Err(cause) => Err(cause.clone()),
                Ok(is_free) if is_free.get(index) == Some(&true) => {
                    Ok((!waiter.has_waited).then(|| self.hold(waiter.wish.token)))
                }
                Ok(_) => {
                    blocked.push(Waiter { has_waited: true, ..waiter });
                    continue;
                }
            };
            // If the caller has gone, this drops the claim and so releases it.
            let _ = waiter.reply.send(answer);
        }
        blocked
    }

    fn hold(self: &Arc<Self>, token: u64) -> Claim {
        self.held.fetch_add(1, SeqCst);
        Claim { claims: self.clone(), token }
    }
}
