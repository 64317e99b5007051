//! The objects and the creates and updates of `tests/fixtures`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

const RULES: [&str; 7] = [
    "immutable-field",
    "immutable-template",
    "provisioned-subnet",
    "invalid-value",
    "network-layout",
    "in-use",
    "topology-lock",
];

/// A request, and the fields that its file's rule refuses or warns of where nothing is repaired.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fixture {
    #[serde(skip)]
    pub rule: &'static str,
    pub case: String,
    of: String,
    among: Vec<Other>,
    stored: Value,
    create: Value,
    update: Value,
    pub refused: Vec<String>,
    pub warned: Vec<String>,
    /// A locked field that this update edits, in a way that the lock admits.
    pub admits: String,
    pub says: String,
}

/// An object that a lookup can find.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Other {
    of: String,
    #[serde(default)]
    with: Value,
}

impl Fixture {
    /// Those of each `RULE.yaml` and `RULE.*.yaml`.
    pub fn all() -> Vec<Self> {
        let entries = std::fs::read_dir(crate::repo("tests/fixtures")).unwrap();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        files.sort_by_key(|file| (file.matches('.').count(), file.clone()));
        let mut all = Vec::new();
        for rule in RULES {
            for file in files.iter().filter(|file| file.split('.').next() == Some(rule)) {
                let listed: Vec<Self> =
                    serde_saphyr::from_str(&crate::read(&format!("tests/fixtures/{file}"))).unwrap();
                all.extend(listed.into_iter().map(|fixture| Self { rule, ..fixture }));
            }
        }
        all
    }

    pub fn others(&self) -> Vec<Value> {
        self.among.iter().map(|other| merged(object(&other.of), &other.with)).collect()
    }

    /// Whether a warning of this field is one that only the commands give, and the webhook does not.
    pub fn is_advice(&self, field: &str) -> bool {
        ["spec.network.subnets", "spec.endpointAccess.public", "spec.vpcCni.disable", "spec.kubeProxy.disable"]
            .contains(&field)
            && !self.warned.iter().any(|warned| warned == field)
    }

    pub fn old(&self) -> Option<Value> {
        self.create.is_null().then(|| merged(object(&self.of), &self.stored))
    }

    pub fn requested(&self) -> Value {
        self.old().map_or_else(|| merged(object(&self.of), &self.create), |old| merged(old, &self.update))
    }
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error}"))
}

pub fn object(name: &str) -> Value {
    static OBJECTS: LazyLock<Value> = LazyLock::new(|| yaml(&crate::read("tests/fixtures/objects.yaml")));
    OBJECTS.get(name).unwrap_or_else(|| panic!("no object {name}")).clone()
}

fn merged(mut value: Value, patch: &Value) -> Value {
    if !patch.is_null() {
        json_patch::merge(&mut value, patch);
    }
    value
}

/// Changed copies of an object.
pub trait Edit {
    /// After a JSON merge patch, written as YAML.
    fn with(&self, patch: &str) -> Value;
    fn annotated(&self, key: &str, value: &str) -> Value;
    fn labelled(&self, key: &str, value: &str) -> Value;
    fn terminating(&self) -> Value;
    fn as_v1beta1(&self) -> Value;
}

impl Edit for Value {
    fn with(&self, patch: &str) -> Value {
        merged(self.clone(), &yaml(patch))
    }

    fn annotated(&self, key: &str, value: &str) -> Value {
        merged(self.clone(), &json!({"metadata": {"annotations": {key: value}}}))
    }

    fn labelled(&self, key: &str, value: &str) -> Value {
        merged(self.clone(), &json!({"metadata": {"labels": {key: value}}}))
    }

    fn terminating(&self) -> Value {
        self.with("metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}")
    }

    fn as_v1beta1(&self) -> Value {
        let text = self.to_string().replace("/v1beta2", "/v1beta1");
        let text = ["infrastructure", "controlplane"].iter().fold(text, |text, group| {
            let group = format!("{group}.cluster.x-k8s.io");
            text.replace(&format!(r#""apiGroup":"{group}""#), &format!(r#""apiVersion":"{group}/v1beta1""#))
        });
        serde_json::from_str(&text).unwrap()
    }
}

/// The object with another name in place of `team`, which is its namespace or starts its cluster-wide name.
pub fn placed(object: &Value, namespace: &str) -> Value {
    let text = object.to_string().replace(r#""team""#, &format!(r#""{namespace}""#));
    serde_json::from_str(&text.replace(r#""team."#, &format!(r#""{namespace}."#))).unwrap()
}

/// The path that an object of Cluster API's is created at.
pub fn collection_of(object: &Value) -> String {
    let plural =
        format!("{}s", object["kind"].as_str().unwrap().to_lowercase()).replace("itys", "ities").replace("sss", "sses");
    let scope = object["metadata"]["namespace"].as_str().map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    format!("/apis/{}{scope}/{plural}", object["apiVersion"].as_str().unwrap())
}

pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), object["metadata"]["name"].as_str().unwrap())
}

/// An AdmissionReview by a person. The operation follows from which of the objects is null.
pub fn review(old: &Value, new: &Value) -> Value {
    let (operation, subject) = match (old, new) {
        (Value::Null, _) => ("CREATE", new),
        (_, Value::Null) => ("DELETE", old),
        _ => ("UPDATE", old),
    };
    let (group, version) = subject["apiVersion"].as_str().unwrap().rsplit_once('/').unwrap_or(("", "v1"));
    let request = json!({
        "uid": "review-1",
        "kind": {"group": group, "version": version, "kind": subject["kind"]},
        "name": subject["metadata"]["name"],
        "operation": operation,
        "userInfo": {"username": crate::PERSON},
        "object": new,
        "oldObject": old,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

/// A provisioned AWSCluster with this many subnets, none of which overlap.
pub fn with_subnets(count: u32) -> Value {
    let subnet = |index: u32| {
        let range = format!("{}/28", std::net::Ipv4Addr::from((10 << 24) + (index << 4)));
        json!({"id": format!("net-{index}"), "resourceID": format!("subnet-{index:x}"), "cidrBlock": range, "availabilityZone": "eu-west-1a"})
    };
    merged(object("aws-cluster"), &json!({"spec": {"network": {"subnets": (0..count).map(subnet).collect::<Value>()}}}))
}
