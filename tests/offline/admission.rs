//! Sends a request through the hooks as kube-apiserver does, from review to response, with no socket.

use std::sync::{Arc, LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use capi_guard::testing::{
    self, Answer as Found, FailureKind, Object, Policy, Query, QueryFailure, Reference, Select, Source, Stage,
    snapshot_of,
};
use serde_json::Value;
use testbed::fixtures::{Edit, Fixture, review};
use tokio::runtime::Runtime;

pub const NOW: &str = "2030-01-01T12:00:00Z";

#[derive(Clone)]
pub struct Request {
    review: Value,
    policy: Arc<Policy>,
    others: Result<Vec<Value>, String>,
    /// A kind whose lookups fail, and how.
    failing: Option<(&'static str, FailureKind)>,
}

#[derive(Debug)]
pub struct Answer {
    pub response: Value,
    pub warnings: Vec<String>,
    /// What would be stored.
    pub object: Value,
}

pub fn create(new: &Value) -> Request {
    update(&Value::Null, new)
}

pub fn delete(old: &Value) -> Request {
    update(old, &Value::Null)
}

pub fn edit(old: &Value, patch: &str) -> Request {
    update(old, &old.with(patch))
}

pub fn update(old: &Value, new: &Value) -> Request {
    Request { review: review(old, new), policy: Policy::built_in().into(), others: Ok(Vec::new()), failing: None }
}

pub fn of_fixture(fixture: &Fixture, in_version: fn(&Value) -> Value) -> Request {
    let others = Ok(fixture.others().iter().map(in_version).collect());
    Request { others, ..update(&in_version(&fixture.old().unwrap_or_default()), &in_version(&fixture.requested())) }
}

impl Request {
    pub fn set(mut self, key: &str, value: Value) -> Self {
        self.review["request"][key] = value;
        self
    }

    pub fn by(self, user: &str) -> Self {
        self.set("userInfo", serde_json::json!({"username": user}))
    }

    pub fn under(self, policy: &str) -> Self {
        Self { policy: Policy::parse(policy).unwrap().running_on(self.policy.own_node.clone()).into(), ..self }
    }

    pub fn installed_in(self, namespace: &str) -> Self {
        Self { policy: Policy::clone(&self.policy).running_in(Some(namespace.to_owned())).into(), ..self }
    }

    pub fn on_node(self, name: &str) -> Self {
        Self { policy: Policy::clone(&self.policy).running_on(Some(name.to_owned())).into(), ..self }
    }

    pub fn among(self, others: &[&Value]) -> Self {
        Self { others: Ok(others.iter().copied().cloned().collect()), ..self }
    }

    pub fn without_api(self) -> Self {
        Self { others: Err("the API server is gone".to_owned()), ..self }
    }

    pub fn failing(self, kind: &'static str, how: FailureKind) -> Self {
        Self { failing: Some((kind, how)), ..self }
    }

    pub fn mutate(&self) -> Answer {
        self.hook(Stage::Mutate)
    }

    pub fn validate(&self) -> Answer {
        self.hook(Stage::Validate)
    }

    /// Both hooks in turn.
    pub fn send(&self) -> Answer {
        let first = self.mutate();
        if self.review["request"]["operation"] == "DELETE" {
            return self.validate();
        } else if !first.is_allowed() {
            return first;
        }
        let second = self.clone().set("object", first.object).validate();
        // kube-apiserver drops a repeated warning.
        let more = second.warnings.iter().filter(|warning| !first.warnings.contains(warning));
        Answer { warnings: first.warnings.iter().chain(more).cloned().collect(), ..second }
    }

    /// Every query that the rules make for this request, in both hooks.
    pub fn queries(&self) -> Vec<Query> {
        let source = Recorder(self.source(), Mutex::default());
        for stage in [Stage::Mutate, Stage::Validate] {
            self.hook_with(stage, &source);
        }
        source.1.into_inner().unwrap()
    }

    /// Whether the query only follows a reference of one of the objects, or reads the kind of a deleted CRD.
    pub fn leads_to(&self, query: &Query) -> bool {
        let sides = ["object", "oldObject"].map(|side| &self.review["request"][side]);
        sides.into_iter().chain(self.others.iter().flatten()).any(|json| {
            let object = Object::new(serde_json::from_value(json.clone()).unwrap());
            let is_followed = |to: Reference| to.kind == query.kind && query.select == Select::Named(to.name);
            object.defined_kind() == query.kind || object.references().chain(object.owners()).any(is_followed)
        })
    }

    fn source(&self) -> impl Source + use<> {
        Failing(self.others.clone().map(snapshot_of), self.failing)
    }

    fn hook(&self, stage: Stage) -> Answer {
        self.hook_with(stage, &self.source())
    }

    fn hook_with(&self, stage: Stage, source: &impl Source) -> Answer {
        static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
        let answer = testing::answer(self.review.to_string(), stage, &self.policy, source, NOW.parse().unwrap());
        let body = RUNTIME.block_on(answer).unwrap();
        let response = serde_json::from_slice::<Value>(&body).unwrap()["response"].take();
        assert_eq!(response["uid"], self.review["request"]["uid"]);

        let mut object = self.review["request"]["object"].clone();
        if let Some(patch) = response["patch"].as_str() {
            let patch: json_patch::Patch = serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
            json_patch::patch(&mut object, &patch).unwrap();
        }
        Answer::new(response, object)
    }
}

struct Failing<S>(S, Option<(&'static str, FailureKind)>);

impl<S: Source> Source for Failing<S> {
    async fn look_up(&self, query: &Query) -> Result<Found, QueryFailure> {
        match self.1.filter(|(name, _)| query.kind.name == *name) {
            Some((name, kind)) => Err(QueryFailure { cause: format!("reading {name} failed"), kind }),
            None => self.0.look_up(query).await,
        }
    }

    fn no_cluster(&self) -> Option<&str> {
        self.0.no_cluster()
    }
}

struct Recorder<S>(S, Mutex<Vec<Query>>);

impl<S: Source> Source for Recorder<S> {
    async fn look_up(&self, query: &Query) -> Result<Found, QueryFailure> {
        self.1.lock().unwrap().push(query.clone());
        self.0.look_up(query).await
    }
}

/// A line's rule and field. A finding about the whole object has an empty field.
fn rule_and_field(line: &str) -> (&str, &str) {
    let rule = line.rsplit_once(" [capi-guard/").unwrap().1.trim_end_matches(']');
    let field = line.split_once(": ").map(|(field, _)| field).filter(|field| field.contains('.'));
    (
        rule,
        field
            .filter(|field| ["spec.", "metadata.", "data["].iter().any(|root| field.starts_with(root)))
            .unwrap_or_default(),
    )
}

impl Answer {
    pub fn new(response: Value, object: Value) -> Self {
        Self { warnings: serde_json::from_value(response["warnings"].clone()).unwrap_or_default(), response, object }
    }

    pub fn is_allowed(&self) -> bool {
        self.response["allowed"] == true
    }

    pub fn message(&self) -> &str {
        self.response["status"]["message"].as_str().unwrap_or_default()
    }

    pub fn text(&self) -> String {
        [self.message(), &self.warnings.join("\n")].join("\n").trim().to_owned()
    }

    pub fn refusals(&self) -> Vec<(&str, &str)> {
        self.message().lines().skip(1).filter(|line| !line.starts_with("  ")).map(rule_and_field).collect()
    }

    pub fn warned_of(&self) -> Vec<(&str, &str)> {
        self.warnings.iter().map(|warning| rule_and_field(warning.split_once(": ").unwrap().1)).collect()
    }

    /// With no warning.
    #[track_caller]
    pub fn admitted(self) -> Self {
        assert!(self.is_allowed() && self.warnings.is_empty(), "{}", self.text());
        self
    }

    /// Admitted with this one warning.
    #[track_caller]
    pub fn warned(self, rule: &str, field: &str) -> Self {
        assert_eq!((self.is_allowed(), self.warned_of()), (true, vec![(rule, field)]), "{}", self.text());
        self
    }

    /// With this one finding.
    #[track_caller]
    pub fn refused(self, rule: &str, field: &str) -> Self {
        assert_eq!((self.is_allowed(), self.refusals()), (false, vec![(rule, field)]), "{}", self.text());
        self
    }

    #[track_caller]
    pub fn code(self, code: u16) -> Self {
        assert_eq!(self.response["status"]["code"], code, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no {text:?} in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn hides(self, text: &str) -> Self {
        assert!(!self.text().contains(text), "{text:?} in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn stores(self, object: &Value) -> Self {
        assert_eq!(&self.object, object);
        self
    }
}
