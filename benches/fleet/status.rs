//! A `status` of the size and shape that the controllers leave. It is most of a stored object.

use serde_json::{Value, json};

const TIME: &str = "2026-01-01T00:00:00Z";

fn conditions(count: usize, is_current: bool) -> Value {
    let condition = |index| {
        let mut condition =
            json!({"type": format!("SomethingReady{index}"), "status": "True", "lastTransitionTime": TIME});
        if is_current {
            (condition["reason"], condition["observedGeneration"]) = ("NothingIsLeftToDo".into(), 1.into());
            condition["message"] = "The controller has found every part in order".into();
        }
        condition
    };
    (0..count).map(condition).collect()
}

fn security_groups(cluster: &str) -> Value {
    let rule = |port| json!({"description": "Kubernetes API", "protocol": "tcp", "fromPort": port, "toPort": port, "cidrBlocks": ["10.0.0.0/16"]});
    let group = |role: &str| {
        let (name, prefix) = (format!("{cluster}-{role}"), "sigs.k8s.io/cluster-api-provider-aws");
        let tags =
            json!({"Name": name, format!("{prefix}/cluster/{cluster}"): "owned", format!("{prefix}/role"): role});
        (
            role.to_owned(),
            json!({"id": "sg-0123456789abcdef0", "name": name, "tags": tags, "ingressRule": (1..6).map(rule).collect::<Value>()}),
        )
    };
    Value::Object(["apiserver-lb", "controlplane", "lb", "node"].map(group).into_iter().collect())
}

pub fn of(object: &Value) -> Option<Value> {
    let name = object["metadata"]["name"].as_str().unwrap();
    let (current, deprecated) = match object["kind"].as_str().unwrap() {
        "Cluster" => (16, 4),
        "KubeadmControlPlane" | "Machine" => (16, 8),
        "MachineDeployment" | "MachineSet" => (9, 4),
        "AWSCluster" => {
            let network = json!({"securityGroups": security_groups(name)});
            return Some(json!({"ready": true, "conditions": conditions(14, false), "networkStatus": network}));
        }
        _ => return None,
    };
    let deprecated = json!({"v1beta1": {"conditions": conditions(deprecated, false)}});
    let mut status =
        json!({"observedGeneration": 1, "conditions": conditions(current, true), "deprecated": deprecated});
    if object["kind"] == "Machine" {
        status["nodeRef"] = json!({"name": name});
    }
    Some(status)
}
