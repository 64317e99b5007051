//! Many reviews at once share their lookups.

use std::sync::{Arc, Mutex, RwLock};
use std::thread;
use std::time::Duration;

use capi_guard::testing::{Api, Kind, ListBatcher, Query, Reference, Select, Source};
use futures_util::future::join_all;
use serde_json::{Value, json};
use testbed::fixtures::{Edit, object, review};
use testbed::{Guard, GuardSetup, MockApi, eventually};

use crate::admission::Answer;
use crate::binary;

/// An API server with a list of Clusters, whose answers about the namespace `team` can be held back.
#[derive(Clone, Default)]
struct Fleet {
    clusters: Arc<Mutex<Vec<Value>>>,
    lists: Arc<Mutex<Vec<String>>>,
    gate: Arc<RwLock<()>>,
}

impl Fleet {
    fn add(&self, name: &str) {
        let patch = format!("{{metadata: {{name: {name}}}, spec: {{infrastructureRef: {{name: aws-{name}}}}}}}");
        self.clusters.lock().unwrap().push(object("cluster").with(&patch));
    }

    fn lists(&self) -> Vec<String> {
        self.lists.lock().unwrap().clone()
    }

    fn serve(&self) -> MockApi {
        let fleet = self.clone();
        MockApi::side_by_side(move |path| {
            if let Some(crd) = MockApi::crd(path).or((path == "/version").then(|| (200, "", json!({})))) {
                return crd;
            }
            let mut items = fleet.clusters.lock().unwrap().clone();
            fleet.lists.lock().unwrap().push(path.to_owned());
            let name = path.split(['&', '?']).find_map(|pair| pair.strip_prefix("fieldSelector=metadata.name%3D"));
            items.retain(|item| name.is_none_or(|name| item["metadata"]["name"] == name));
            if path.contains("/team/") {
                drop(fleet.gate.read());
            }
            (200, "", json!({"items": items}))
        })
    }

    async fn connect(&self) -> Arc<ListBatcher> {
        ListBatcher::new(Api::connect(Some(&self.serve().kubeconfig()), None).await.unwrap())
    }
}

fn clusters(select: Select) -> Query {
    Query::new(&Kind::new("cluster.x-k8s.io", "Cluster"), "team", select)
}

fn naming(name: &str) -> Query {
    let infrastructure = Kind::new("infrastructure.cluster.x-k8s.io", "AWSCluster");
    clusters(Select::Naming(Reference::new(&infrastructure, &format!("aws-{name}"))))
}

async fn found(api: &Arc<ListBatcher>, query: Query) -> String {
    api.look_up(&query).await.unwrap().objects.iter().map(|object| object.name()).collect::<Vec<_>>().join(",")
}

#[tokio::test]
async fn lookups_that_differ_in_what_they_look_for_are_one_scan() {
    let fleet = Fleet::default();
    (0..100).step_by(2).for_each(|index| fleet.add(&format!("c{index}")));
    let api = fleet.connect().await;
    let names: Vec<_> = (0..100).map(|index| format!("c{index}")).collect();
    let expected: Vec<_> = (0..100).map(|index| if index % 2 == 0 { &names[index] } else { "" }).collect();
    assert_eq!(join_all(names.iter().map(|name| found(&api, naming(name)))).await, expected);
    assert_eq!(fleet.lists().len(), 1);
    // So are many selectors, once a request has shown that the scan is short.
    let anywhere = |name: &String| Query { namespace: String::new(), ..clusters(Select::Named(name.clone())) };
    assert_eq!(join_all(names.iter().map(|name| found(&api, anywhere(name)))).await, expected);
    assert_eq!(fleet.lists().len(), 3);
    // Reads by name share a request only with the same name.
    let by_name = |name: &str| found(&api, clusters(Select::Named(name.to_owned())));
    assert_eq!(join_all(["c0", "c1", "c0"].map(by_name)).await, ["c0", "", "c0"]);
    assert_eq!(fleet.lists().len(), 5);
    let few = [clusters(Select::All).first(1), clusters(Select::All).first(2), naming("c8")];
    assert_eq!(join_all(few.map(|query| found(&api, query))).await, ["c0", "c0,c2", "c8"]);
}

#[tokio::test]
#[allow(clippy::await_holding_lock, reason = "it holds back the mock's threads")]
async fn nobody_gets_a_list_that_began_before_they_asked() {
    let fleet = Fleet::default();
    let api = fleet.connect().await;
    let closed = fleet.gate.write().unwrap();
    let late = async {
        while fleet.lists().is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        fleet.add("new");
        tokio::join!(join_all((0..20).map(|_| found(&api, naming("new")))), async { drop(closed) }).0
    };
    let (early, late) = tokio::join!(found(&api, naming("new")), late);
    assert_eq!((&*early, late), ("", vec!["new".to_owned(); 20]));
    assert_eq!(fleet.lists().len(), 2);
}

#[test]
fn a_burst_in_one_namespace_does_not_starve_another() {
    let fleet = Fleet::default();
    fleet.add("far");
    let api = fleet.serve();
    let guard = Guard::start(binary(), GuardSetup { kubeconfig: Some(api.kubeconfig()), ..GuardSetup::default() });
    let delete = |kind: &str, namespace: &str, name: &str| {
        let deleted = object(kind).with(&format!("metadata: {{namespace: {namespace}, name: {name}}}"));
        let reply = guard.client(None).call("POST", "/validate", &review(&deleted, &Value::Null));
        Answer::new(reply.json()["response"].take(), Value::Null)
    };
    let _closed = fleet.gate.write().unwrap();
    thread::scope(|scope| {
        let kinds = ["template", "aws-cluster"].repeat(50).into_iter().enumerate();
        let burst: Vec<_> =
            kinds.map(|(index, kind)| scope.spawn(move || delete(kind, "team", &format!("t{index}")))).collect();
        eventually("the burst has taken its slots", || fleet.lists().len() >= 8);
        delete("aws-cluster", "other", "aws-far").refused("delete-order", "").code(403).says("far uses it");
        assert!(!burst.iter().any(|review| review.is_finished()));
    });
}
