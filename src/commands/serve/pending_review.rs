//! Takes one review from its body to its final verdict. The server, the tests and the fuzzers all use this loop.
//!
//! A parsed body can take 25 times its size. So it waits for lookups as bytes, and is parsed again after each round.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use jiff::Timestamp;

use super::body::{BodyReader, Received, Rejection};
use super::landing::Landing;
use super::response::Response;
use super::review::{self, Review};
use super::summary::Summary;
use crate::admission::engine::{self, Stage, Verdict};
use crate::admission::events::Events;
use crate::admission::rules::RuleContext;
use crate::io::claims::{Claim, Claims};
use crate::io::lookup::{self, Horizon, Source};
use crate::io::worker::{self, Worker};
use crate::model::change::Operation;
use crate::model::facts::Facts;
use crate::model::kinds::Role;
use crate::model::object::marks;
use crate::model::policy::Policy;

const NO_ROOM: &str = "too many reviews are waiting for the API server";
const STILL_CLAIMED: &str =
    "an earlier request for the same cluster or name was admitted, and may yet be stored in the next half minute";

pub struct PendingReview {
    body: Received,
    stage: Stage,
    policy: Arc<Policy>,
    facts: Facts,
    horizon: Horizon,
    time: Timestamp,
    lookup_time: Duration,
    /// Waiting for a claim, and the lookups after it, must end by this time.
    deadline: Instant,
    /// The keys that were claimed before the present facts were read.
    held: Option<(BTreeSet<String>, Claim)>,
    /// Whether the Lease can be written. This is tried only for `doctor`'s probe.
    lease: Option<Result<(), String>>,
    /// The thread for the next pass, if that pass may be too slow for the async runtime.
    worker: Option<&'static Worker>,
}

/// A final verdict that has not been logged, counted or sent yet.
pub struct Decision<Answer = Bytes> {
    /// The AdmissionReview to send.
    pub answer: Answer,
    /// What to log and count, or why the request could not be read.
    pub summary: Result<Summary, Rejection>,
    /// The claim of an admitted request, which the caller must keep until the request has landed.
    pub claim: Option<(Claim, Landing)>,
}

/// The end of one pass over the rules.
enum Pass {
    NeedsLookups,
    NeedsLeaseTried,
    Decided(Decision<Vec<u8>>),
    /// The request can be admitted, provided that it held these keys while its facts were read.
    NeedsClaim(Decision<Vec<u8>>, BTreeSet<String>, Box<Landing>),
}

impl PendingReview {
    pub fn new(
        body: Received,
        stage: Stage,
        policy: Arc<Policy>,
        time: Timestamp,
        lookup_time: Duration,
        source: &impl Source,
    ) -> Self {
        let (facts, worker) = (Facts::new(Instant::now() + lookup_time, source.no_cluster()), body.worker());
        // `lookup_time` is at most half of kube-apiserver's timeout, so this leaves a fifth of that for the answer.
        let deadline = Instant::now() + lookup_time * 8 / 5;
        let horizon = Horizon::default();
        Self { body, stage, policy, facts, horizon, time, lookup_time, deadline, held: None, lease: None, worker }
    }

    /// Runs the rules and fetches what they ask for, until they ask for nothing more.
    pub async fn decide(
        mut self,
        source: &impl Source,
        claims: &Arc<Claims>,
        bodies: &BodyReader,
    ) -> Result<Decision, Rejection> {
        loop {
            let pass;
            (pass, self) = match self.worker {
                Some(worker) => Box::pin(worker.run(move || (self.run_rules(), self))).await.ok_or(Rejection::Bug)?,
                None => (self.run_rules(), self),
            };
            let Decision { answer, summary, claim } = match pass? {
                Pass::Decided(decision) => decision,
                Pass::NeedsClaim(decision, keys, landing) => match Box::pin(self.claim(claims, keys, &landing)).await {
                    Some(claim) => Decision { claim: Some((claim, *landing)), ..decision },
                    None => continue,
                },
                Pass::NeedsLeaseTried => {
                    self.lease = Some(Box::pin(claims.try_lease()).await);
                    continue;
                }
                Pass::NeedsLookups if bodies.let_wait(&mut self.body) => {
                    lookup::fetch_open(source, &mut self.facts, &self.horizon, self.lookup_time).await;
                    continue;
                }
                Pass::NeedsLookups => {
                    let open = self.facts.take_open();
                    self.facts.record(open.into_iter().map(|query| (query, Err(NO_ROOM.to_owned().into()))));
                    continue;
                }
            };
            return Ok(Decision { answer: self.body.exchange_for(answer), summary, claim });
        }
    }

    /// The claim under which the request can be admitted. `None` if the rules must run again first.
    async fn claim(&mut self, claims: &Arc<Claims>, keys: BTreeSet<String>, landing: &Landing) -> Option<Claim> {
        if let Some((_, claim)) = self.held.take().filter(|(held, _)| keys.is_subset(held)) {
            return Some(claim);
        }
        let taken = tokio::time::timeout_at(self.deadline.into(), claims.take(&keys, &landing.object_id())).await;
        match taken.unwrap_or_else(|_| Err(STILL_CLAIMED.to_owned())) {
            Ok(claim) => {
                self.horizon.landed = claim.as_ref().map(|claim| claim.earlier_writes.clone()).unwrap_or_default();
                self.held = claim.map(|claim| (keys, claim));
                self.facts.reset(self.deadline.min(Instant::now() + self.lookup_time));
            }
            Err(cause) => self.facts.fail_claims(cause),
        }
        None
    }

    /// One pass over the rules. The parsed objects never outlive the pass.
    fn run_rules(&mut self) -> Result<Pass, Rejection> {
        let review = match Review::parse(&self.body) {
            Ok(review) => review,
            Err(cause) => return self.refuse_unread(cause.into()).map(Pass::Decided),
        };
        if review.is_probe() && self.lease.is_none() {
            return Ok(Pass::NeedsLeaseTried);
        }
        self.facts.take_claims();
        let (verdict, events, mut response) = match review.change(self.time) {
            None => (Verdict::default(), Events::default(), Response::admitted(&review.uid)),
            Some(change) => {
                let context = RuleContext { change, policy: &self.policy, facts: &self.facts };
                let mut verdict = engine::judge(context, self.stage);
                if self.facts.has_open() {
                    if !self.body.is_large() {
                        self.worker = render_worker(&review).or(self.worker);
                    }
                    return Ok(Pass::NeedsLookups);
                }
                let mut response = Response::of_verdict(&review.uid, &change, &verdict).map_err(|_| Rejection::Bug)?;
                let is_final = self.stage != Stage::Mutate && verdict.blocking().is_none();
                let events = if is_final { Events::of(&change, &self.policy, &verdict) } else { Events::default() };
                response.audit(&events);
                verdict.effects = Vec::new();
                (verdict, events, response)
            }
        };
        if let Some(Err(cause)) = &self.lease {
            response.warn(format!("{} {cause}", marks::LEASE_WARNING));
        }
        let answer = response.to_json().map_err(|_| Rejection::Bug)?;
        let keys = self.facts.take_claims();
        let needs_claim = !keys.is_empty() && self.stage != Stage::Mutate && verdict.blocking().is_none();
        let landing = review.change(self.time).filter(|_| needs_claim).as_ref().map(Landing::of);
        let decision =
            Decision { answer, summary: Ok(Summary::new(review, verdict, events, &self.facts)), claim: None };
        Ok(match landing {
            Some(landing) => Pass::NeedsClaim(decision, keys, Box::new(landing)),
            None => Pass::Decided(decision),
        })
    }

    /// kube-apiserver drops the body of a 400, so the cause reaches its user only in an AdmissionReview.
    fn refuse_unread(&self, rejection: Rejection) -> Result<Decision<Vec<u8>>, Rejection> {
        let Some(uid) = review::uid_of(&self.body) else { return Err(rejection) };
        let answer = Response::unread(&uid, &rejection.to_string()).to_json().map_err(|_| Rejection::Bug)?;
        Ok(Decision { answer, summary: Err(rejection), claim: None })
    }
}

/// Once a write of a Cluster, a class or a template has looked something up, its next pass may render the class.
fn render_worker(review: &Review) -> Option<&'static Worker> {
    match (review.operation, review.kind().record().role) {
        (Operation::Create | Operation::Update, Role::Cluster) => Some(&worker::CLUSTER_RENDERS),
        (Operation::Update, Role::ClusterClass | Role::Template) => Some(&worker::CLASS_RENDERS),
        _ => None,
    }
}
