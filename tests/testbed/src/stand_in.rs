//! A stand-in for the Cluster API, kubeadm control plane and CAPA controllers. It makes no machine
//! and calls no cloud; it writes and deletes objects in the order that they do, under their names.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};

use crate::{CAPA, CAPI, Client, Cluster, KCP};

/// A kind's group and plural, and the finalizer of the user who reconciles it.
#[derive(Clone, Copy, PartialEq)]
struct Resource(&'static str, &'static str, &'static str, &'static str);

const CLUSTERS: Resource = Resource("cluster.x-k8s.io", "clusters", "cluster.cluster.x-k8s.io", CAPI);
const DEPLOYMENTS: Resource =
    Resource("cluster.x-k8s.io", "machinedeployments", "cluster.x-k8s.io/machinedeployment", CAPI);
const MACHINES: Resource = Resource("cluster.x-k8s.io", "machines", "machine.cluster.x-k8s.io", CAPI);
const PLANES: Resource =
    Resource("controlplane.cluster.x-k8s.io", "kubeadmcontrolplanes", "kubeadm.controlplane.cluster.x-k8s.io", KCP);
const AWS_CLUSTERS: Resource =
    Resource(INFRASTRUCTURE, "awsclusters", "awscluster.infrastructure.cluster.x-k8s.io", CAPA);
const TEMPLATES: Resource = Resource(INFRASTRUCTURE, "awsmachinetemplates", "", CAPI);
const EKS_PLANES: Resource = Resource(
    "controlplane.cluster.x-k8s.io",
    "awsmanagedcontrolplanes",
    "awsmanagedcontrolplane.controlplane.cluster.x-k8s.io",
    CAPA,
);
const NODE_GROUPS: Resource =
    Resource(INFRASTRUCTURE, "awsmanagedmachinepools", "awsmanagedmachinepools.infrastructure.cluster.x-k8s.io", CAPA);
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

/// Looks after the one v1beta2 cluster of a namespace.
pub struct StandIn {
    clients: [(&'static str, Client); 3],
    namespace: String,
}

/// The stand-in at work. Dropping this stops it, and fails the test if a request of its own was refused.
pub struct Running {
    stop: Arc<AtomicBool>,
    out_of_order: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl StandIn {
    pub fn new(cluster: &Cluster, namespace: &str) -> Self {
        Self { clients: [CAPI, KCP, CAPA].map(|user| (user, cluster.api(user))), namespace: namespace.to_owned() }
    }

    fn client(&self, user: &str) -> &Client {
        &self.clients.iter().find(|(name, _)| *name == user).unwrap().1
    }

    fn path(&self, resource: Resource, object: &Value) -> String {
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        format!("/apis/{}/v1beta2/namespaces/{}/{}/{name}", resource.0, self.namespace, resource.1)
    }

    fn list(&self, resource: Resource) -> Vec<Value> {
        self.client(CAPI).get(&self.path(resource, &Value::Null)).ok().json()["items"].as_array().unwrap().clone()
    }

    fn patch(&self, resource: Resource, object: &Value, patch: Value) {
        self.client(resource.3).call("PATCH", &self.path(resource, object), &patch).ok();
    }

    /// Writes what the controllers would have, once the cluster runs.
    pub fn provision(&self) {
        let cluster = &self.list(CLUSTERS)[0];
        let name = &cluster["metadata"]["name"];
        for resource in [AWS_CLUSTERS, PLANES, DEPLOYMENTS, TEMPLATES] {
            for object in self.list(resource) {
                self.patch(resource, &object, claim(resource, cluster, name));
                if resource == PLANES || resource == DEPLOYMENTS {
                    let mut machine = claim(MACHINES, &object, name);
                    let machine_name = format!("{}-0", object["metadata"]["name"].as_str().unwrap());
                    (machine["apiVersion"], machine["kind"]) = (cluster["apiVersion"].clone(), "Machine".into());
                    let reference = json!({"apiGroup": INFRASTRUCTURE, "kind": "AWSMachine", "name": machine_name});
                    machine["spec"] = json!({"clusterName": name, "bootstrap": {"dataSecretName": "data"}, "infrastructureRef": reference});
                    if resource == PLANES {
                        machine["metadata"]["labels"]["cluster.x-k8s.io/control-plane"] = "".into();
                    }
                    machine["status"] = json!({"nodeRef": {"name": machine_name}});
                    machine["metadata"]["name"] = machine_name.into();
                    self.client(CAPI).call("POST", &self.path(MACHINES, &Value::Null), &machine).ok();
                }
            }
        }
        let authority = json!({"metadata": {"name": format!("{}-ca", name.as_str().unwrap())}});
        let secrets = format!("/api/v1/namespaces/{}/secrets", self.namespace);
        // The control plane's controller keeps one that it finds.
        if self.client(KCP).get(&format!("{secrets}/{}-ca", name.as_str().unwrap())).code == 404 {
            self.client(KCP).call("POST", &secrets, &authority).ok();
        }
        let endpoint = json!({"host": "demo-apiserver.elb.amazonaws.com", "port": 6443});
        self.patch(
            AWS_CLUSTERS,
            &self.list(AWS_CLUSTERS)[0],
            json!({"spec": {"controlPlaneEndpoint": endpoint, "network": {"vpc": {"id": "vpc-0a1"}}}}),
        );
        self.patch(
            CLUSTERS,
            cluster,
            json!({"metadata": {"finalizers": [CLUSTERS.2]}, "spec": {"controlPlaneEndpoint": endpoint}}),
        );
    }

    /// Writes what CAPA would have on each EKS control plane and node group. It never tears those down.
    pub fn provision_eks(&self) {
        for plane in self.list(EKS_PLANES) {
            let name = plane["metadata"]["name"].as_str().unwrap();
            let tag =
                format!("sigs.k8s.io/cluster-api-provider-aws/cluster/{}", name.trim_end_matches("-control-plane"));
            let spec = json!({
                "eksClusterName": format!("{}_{name}", self.namespace),
                "roleName": "eks-control-plane",
                "controlPlaneEndpoint": {"host": "https://demo.eks.amazonaws.com", "port": 443},
                "network": {"vpc": {"id": "vpc-0e1", "tags": {tag: "owned"}}},
            });
            self.patch(EKS_PLANES, &plane, json!({"metadata": {"finalizers": [EKS_PLANES.2]}, "spec": spec}));
        }
        for group in self.list(NODE_GROUPS) {
            let spec = json!({"roleName": "eks-nodes", "providerIDList": ["aws:///us-east-1a/i-0a1"]});
            self.patch(NODE_GROUPS, &group, json!({"metadata": {"finalizers": [NODE_GROUPS.2]}, "spec": spec}));
        }
    }

    /// Writes what the topology controller and CAPA would have for the Cluster of `examples/clusterclass.yaml`.
    pub fn provision_topology(&self) {
        let clusters = self.list(CLUSTERS);
        let cluster = clusters.iter().find(|cluster| cluster["spec"]["topology"].is_object()).unwrap();
        let name = cluster["metadata"]["name"].as_str().unwrap();
        let endpoint = json!({"host": "shop-api.elb.amazonaws.com", "port": 6443});
        let mut target = claim(AWS_CLUSTERS, cluster, &name.into());
        (target["apiVersion"], target["kind"]) = (format!("{INFRASTRUCTURE}/v1beta2").into(), "AWSCluster".into());
        target["metadata"]["name"] = format!("{name}-x7k").into();
        target["metadata"]["labels"]["topology.cluster.x-k8s.io/owned"] = "".into();
        target["spec"] = json!({
            "region": cluster["spec"]["topology"]["variables"][0]["value"],
            "sshKeyName": "ops",
            "controlPlaneLoadBalancer": {"loadBalancerType": "nlb", "name": format!("{name}-api")},
            "controlPlaneEndpoint": endpoint,
            "network": {"vpc": {"id": "vpc-0c1"}},
        });
        self.client(CAPI).call("POST", &self.path(AWS_CLUSTERS, &Value::Null), &target).ok();
        let reference = json!({"apiGroup": INFRASTRUCTURE, "kind": "AWSCluster", "name": target["metadata"]["name"]});
        self.patch(
            CLUSTERS,
            cluster,
            json!({"spec": {"infrastructureRef": reference, "controlPlaneEndpoint": endpoint}}),
        );
    }

    /// Makes the Cluster the owner of the templates that have come since it was provisioned.
    pub fn adopt_templates(&self) {
        let cluster = &self.list(CLUSTERS)[0];
        for template in self.list(TEMPLATES).iter().filter(|template| template["metadata"]["ownerReferences"].is_null())
        {
            self.patch(TEMPLATES, template, claim(TEMPLATES, cluster, &cluster["metadata"]["name"]));
        }
    }

    /// The names of what is live, and of what is terminating.
    pub fn remaining(&self) -> (Vec<String>, Vec<String>) {
        let all = [CLUSTERS, AWS_CLUSTERS, PLANES, DEPLOYMENTS, MACHINES, TEMPLATES]
            .into_iter()
            .flat_map(|resource| self.list(resource));
        let (terminating, live): (Vec<_>, Vec<_>) = all.partition(is_terminating);
        let names = |objects: Vec<Value>| {
            objects.iter().map(|object| format!("{}/{}", object["kind"], object["metadata"]["name"])).collect()
        };
        (names(live), names(terminating))
    }

    pub fn run(self) -> Running {
        let (stop, out_of_order): (Arc<AtomicBool>, Arc<AtomicBool>) = Default::default();
        let flags = (stop.clone(), out_of_order.clone());
        let thread = thread::spawn(move || {
            while !flags.0.load(Ordering::Relaxed) {
                flags.1.fetch_or(self.reconcile(), Ordering::Relaxed);
                thread::sleep(Duration::from_millis(300));
            }
        });
        Running { stop, out_of_order, thread: Some(thread) }
    }

    /// One pass of teardown. Returns whether the AWSCluster went before a Machine or the control plane.
    fn reconcile(&self) -> bool {
        // In this order, what is seen after the AWSCluster also existed when that was read.
        let [aws_clusters, clusters, planes, deployments, machines] =
            [AWS_CLUSTERS, CLUSTERS, PLANES, DEPLOYMENTS, MACHINES].map(|resource| self.list(resource));
        let out_of_order = aws_clusters.iter().all(is_terminating) && !(machines.is_empty() && planes.is_empty());
        // Every controller gives up without the Cluster, and waits while it is paused.
        let Some(cluster) = clusters.first().filter(|cluster| cluster["spec"]["paused"] != true) else {
            return out_of_order;
        };
        let (masters, workers): (Vec<_>, Vec<_>) = machines
            .iter()
            .cloned()
            .partition(|machine| machine["metadata"]["ownerReferences"][0]["kind"] == "KubeadmControlPlane");

        self.finalize(
            CLUSTERS,
            std::slice::from_ref(cluster),
            &[(DEPLOYMENTS, &deployments), (MACHINES, &workers), (PLANES, &planes), (AWS_CLUSTERS, &aws_clusters)],
        );
        self.finalize(DEPLOYMENTS, &deployments, &[(MACHINES, &workers)]);
        if workers.is_empty() {
            self.finalize(PLANES, &planes, &[(MACHINES, &masters)]);
        }
        if !aws_clusters.is_empty() {
            self.finalize(MACHINES, &machines, &[]);
        }
        // As CAPA before 2.8, it does not wait for machines.
        self.finalize(AWS_CLUSTERS, &aws_clusters, &[]);
        out_of_order
    }

    /// For each terminating object: deletes the first stage that is left, or lets the object go.
    fn finalize(&self, resource: Resource, objects: &[Value], stages: &[(Resource, &Vec<Value>)]) {
        let client = self.client(resource.3);
        for object in objects.iter().filter(|object| is_terminating(object)) {
            if let Some((stage, dependents)) = stages.iter().find(|(_, dependents)| !dependents.is_empty()) {
                for dependent in dependents.iter().filter(|dependent| !is_terminating(dependent)) {
                    let reply = client.send("DELETE", &self.path(*stage, dependent), b"");
                    assert!(matches!(reply.code, 200 | 202 | 404), "a controller's delete failed: {reply:?}");
                }
                continue;
            }
            let others: Vec<_> = object["metadata"]["finalizers"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|name| *name != resource.2)
                .collect();
            let patch =
                json!({"metadata": {"finalizers": others, "resourceVersion": object["metadata"]["resourceVersion"]}});
            // A conflict is tried again on the next pass.
            let reply = client.call("PATCH", &self.path(resource, object), &patch);
            assert!(matches!(reply.code, 200 | 404 | 409), "a controller's update failed: {reply:?}");
        }
    }
}

/// The patch with which a controller takes an object of the named cluster over.
fn claim(resource: Resource, owner: &Value, cluster: &Value) -> Value {
    let (meta, finalizers) = (&owner["metadata"], Some([resource.2]).filter(|_| resource != TEMPLATES));
    let owner = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": meta["name"], "uid": meta["uid"], "blockOwnerDeletion": true});
    json!({"metadata": {"labels": {"cluster.x-k8s.io/cluster-name": cluster}, "finalizers": finalizers, "ownerReferences": [owner]}})
}

fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

impl Running {
    pub fn saw_wrong_order(&self) -> bool {
        self.out_of_order.load(Ordering::Relaxed)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        let has_failed = self.thread.take().is_some_and(|thread| thread.join().is_err());
        assert!(!has_failed || thread::panicking(), "the stand-in failed");
    }
}
