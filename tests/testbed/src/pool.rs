//! Hands a control plane from one test to the next, since starting one costs more than most tests.
//!
//! A test has it to itself. In between, etcd is set back to what it held at the start, which no finalizer or webhook can
//! hold up.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::control_plane::ControlPlane;
use crate::{Crds, PERSON, eventually};

/// kube-apiserver's own records, which it goes on writing.
const LEFT_ALONE: [&str; 3] = ["leases/kube-system/", "masterleases/", "apiregistration.k8s.io/"];
const CRDS: &str = "/registry/apiextensions.k8s.io/";
/// kube-apiserver compiles its admission policies once a second.
const POLICY_LAG: Duration = Duration::from_millis(1200);

static IDLE: Mutex<Vec<Pooled>> = Mutex::new(Vec::new());

/// etcd's values by their keys.
type Contents = HashMap<String, String>;

pub struct Pooled {
    pub plane: Arc<ControlPlane>,
    crds: Crds,
    at_start: Contents,
    groups_at_start: String,
}

fn contents(plane: &ControlPlane) -> Contents {
    let range = json!({"key": BASE64_STANDARD.encode("/registry/"), "range_end": BASE64_STANDARD.encode("/registry0")});
    let found = plane.etcd.call("POST", "/v3/kv/range", &range).ok().json();
    let entries = found["kvs"].as_array().unwrap().iter().map(|entry| {
        let key = String::from_utf8(BASE64_STANDARD.decode(entry["key"].as_str().unwrap()).unwrap()).unwrap();
        (key, entry["value"].as_str().unwrap().to_owned())
    });
    entries.filter(|(key, _)| !LEFT_ALONE.iter().any(|own| key.starts_with(&format!("/registry/{own}")))).collect()
}

fn groups(plane: &ControlPlane) -> String {
    plane.api(PERSON).get("/apis").text
}

impl Pooled {
    /// Takes the control plane's present state for the one to go back to.
    pub fn new(plane: Arc<ControlPlane>, crds: Crds) -> Self {
        Self { at_start: contents(&plane), groups_at_start: groups(&plane), plane, crds }
    }

    /// One that an earlier test has left, as it was at its start.
    pub fn take(crds: Crds) -> Option<Self> {
        let idle = || {
            let mut idle = IDLE.lock().unwrap();
            idle.iter().position(|one| one.crds == crds).map(|position| idle.remove(position))
        };
        std::iter::from_fn(idle).find(Self::reset)
    }

    pub fn give_back(self) {
        IDLE.lock().unwrap().push(self);
    }

    /// `false` if one of its own CRDs has changed, which kube-apiserver takes long to get over.
    fn reset(&self) -> bool {
        let now = contents(&self.plane);
        let changed: Vec<_> = self.at_start.iter().filter(|(key, value)| now.get(*key) != Some(value)).collect();
        if changed.iter().any(|(key, _)| key.starts_with(CRDS)) {
            return false;
        }
        let added: Vec<_> = now.keys().filter(|key| !self.at_start.contains_key(*key)).collect();
        let puts = changed
            .iter()
            .map(|(key, value)| json!({"request_put": {"key": BASE64_STANDARD.encode(key), "value": value}}));
        let deletes = added.iter().map(|key| json!({"request_delete_range": {"key": BASE64_STANDARD.encode(key)}}));
        for operations in puts.chain(deletes).collect::<Vec<_>>().chunks(100) {
            self.plane.etcd.call("POST", "/v3/kv/txn", &json!({"success": operations})).ok();
        }
        if added.iter().any(|key| key.contains("admissionpolic")) {
            thread::sleep(POLICY_LAG);
        }
        eventually("the added API groups are gone", || groups(&self.plane) == self.groups_at_start);
        true
    }
}
