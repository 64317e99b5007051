//! Holds an admitted request's claim until lookups can see what the request did.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::io::claims::{Claim, LIFETIME};
use crate::io::lookup::{Source, revision_of};
use crate::model::change::{Change, Operation};
use crate::model::facts::{Answer, Query};
use crate::model::object::Json;

const FIRST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// How to tell that a request has been stored, or that another write has made that impossible.
pub struct Landing {
    query: Query,
    operation: Operation,
    uid: Json,
    resource_version: Json,
}

impl Landing {
    pub fn of(change: &Change<'_>) -> Self {
        let object = change.stored().unwrap_or(change.object());
        Self {
            query: Query::target(&object.reference(), object.namespace()).metadata(),
            operation: change.operation(),
            uid: object.metadata("uid").clone(),
            resource_version: object.metadata("resourceVersion").clone(),
        }
    }

    /// Tells the request's object from all others.
    pub fn object_id(&self) -> String {
        format!("{} {:?} {:?}", self.query.kind, self.query.namespace, self.query.select)
    }

    /// A request that another webhook refuses never lands. It looks just like one that a slow webhook holds up, so its
    /// claim lasts its whole lifetime.
    pub async fn release_after(self, claim: Claim, source: &impl Source) {
        let landed = async {
            let mut pause = FIRST_PAUSE;
            loop {
                sleep(pause).await;
                if let Some(answer) = source.look_up(&self.query).await.ok().filter(|answer| self.shows_in(answer)) {
                    return answer;
                }
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        };
        let stored = timeout(LIFETIME, landed).await.unwrap_or_default().objects.pop();
        // An object that is gone needs no record, since each object that the index names is read again.
        if let Some(revision) = stored.and_then(|stored| revision_of(&stored.json)) {
            claim.landed(self.query.kind.resource(), revision);
        }
    }

    fn shows_in(&self, answer: &Answer) -> bool {
        let Some(stored) = answer.objects.first() else { return self.operation != Operation::Create };
        match self.operation {
            Operation::Delete => stored.is_terminating() || *stored.metadata("uid") != self.uid,
            // If another write came first, kube-apiserver has this one reviewed again.
            Operation::Update => *stored.metadata("resourceVersion") != self.resource_version,
            Operation::Create | Operation::Connect => true,
        }
    }
}
