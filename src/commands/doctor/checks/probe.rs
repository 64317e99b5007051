//! Whether the guard really works.

use axum::http::{Request, header};
use serde_json::json;

use super::check::Check;
use super::service::what_is_gone;
use crate::admission::registration::Address;
use crate::admission::rules::own_namespace::UNREGISTER;
use crate::admission::rules::{invalid_value, network_layout};
use crate::commands::doctor::diagnosis::{Diagnosis, Health};
use crate::commands::doctor::examiner::Examiner;
use crate::io::api::{ApiError, collection_path};
use crate::model::kinds;
use crate::model::object::marks;
use crate::model::policy::Level;
use crate::util::text;

pub static CHECK: Check = Check {
    id: "probe",
    doc: "The guard cannot be reached, or it allowed a dry-run that it must refuse. The guard logs and counts that \
          dry-run as `probed`.",
    run: Some(|examiner| Box::pin(examine(examiner))),
};

pub static LEASE: Check = Check {
    id: "lease",
    doc: "The guard cannot write its Lease, as it says in its answer to the probe. New clusters and deletes of control plane \
          Machines then get \"could not check\".",
    run: None,
};

const SEE_HOOKS: &str = "kubectl get validatingwebhookconfigurations.admissionregistration.k8s.io capi-guard -o yaml";

/// Sends a Cluster that the guard must object to, as a dry-run.
async fn examine(examiner: &mut Examiner<'_>) {
    let namespace = if examiner.namespace.is_empty() { &examiner.api.client.namespace } else { examiner.namespace };
    let policy = examiner.policy.in_namespace(namespace);
    let probes = [(network_layout::RULE.id, "10.0.0.0/16"), (invalid_value::RULE.id, "no-range")];
    let Some((rule, services)) = probes.into_iter().find(|(rule, _)| policy.level(rule) != Level::Off) else {
        let message = "the guard was not probed, since network-layout and invalid-value are both off".to_owned();
        return examiner.findings.push(Diagnosis::new(Health::Warning, CHECK.id, message, SEE_HOOKS.to_owned()));
    };
    let send = async {
        let absent = || ApiError { code: None, message: "Cluster API is not installed".to_owned() };
        let api_version =
            kinds::CLUSTER.kind.api_version(&examiner.api.version_of(kinds::CLUSTER.kind).await?.ok_or_else(absent)?);
        let cluster = json!({
            "apiVersion": api_version,
            "kind": "Cluster",
            "metadata": {"generateName": marks::PROBE_NAME},
            "spec": {
                "clusterNetwork": {"pods": {"cidrBlocks": ["10.0.0.0/16"]}, "services": {"cidrBlocks": [services]}},
                "controlPlaneEndpoint": {"host": "probe.invalid", "port": 6443},
            },
        });
        let request = Request::post(collection_path(&api_version, namespace, "clusters") + "?dryRun=All");
        let request = request.header(header::CONTENT_TYPE, "application/json");
        examiner.api.client.send(request.body(cluster.to_string().into_bytes())).await
    };
    let reply = send.await;
    examiner.findings.extend(reply.iter().flat_map(|reply| &reply.warnings).find_map(|warning| lease_failure(warning)));
    let tag = format!("[capi-guard/{rule}]");
    let (severity, message) = match reply.map(|reply| (reply.status().message.unwrap_or_default(), reply)) {
        Ok((said, _)) if said.contains(&tag) => return,
        Ok((_, reply))
            if policy.level(rule) == Level::Warn && reply.warnings.iter().any(|said| said.contains(&tag)) =>
        {
            return;
        }
        Ok((_, reply)) if reply.code < 300 => {
            (Health::Broken, format!("a dry-run that breaks {rule} was admitted, so the guard does not work"))
        }
        Ok((said, _)) if said.contains("failed calling webhook") && said.contains(".capi-guard.dev") => {
            (Health::Broken, format!("the API server cannot reach the guard: {}", text::one_line(&said)))
        }
        Ok((said, _)) => {
            (Health::Unchecked, format!("could not probe the guard with a dry-run: {}", text::one_line(&said)))
        }
        Err(error) => (Health::Unchecked, format!("could not probe the guard with a dry-run: {error}")),
    };
    let gone = match &examiner.registered {
        // A user who may not read Services or Pods still gets the dry-run's result.
        Some(Address::Service { namespace, name }) => what_is_gone(examiner.api, namespace, name).await.ok().flatten(),
        _ => None,
    };
    let diagnosis = match (gone, severity) {
        (Some(gone), _) => {
            let message = format!(
                "the API server cannot reach the guard: {gone}, but its hooks are still registered. Install it \
                 again, or remove the hooks"
            );
            Diagnosis::new(Health::Broken, CHECK.id, message, UNREGISTER.to_owned())
        }
        (None, Health::Broken) => {
            let next = "kubectl describe pods -A -l app.kubernetes.io/name=capi-guard".to_owned();
            let emergency = examiner.registered.iter().map(|_| format!("In an emergency: {UNREGISTER}").into());
            Diagnosis::new(severity, CHECK.id, message, next).with(emergency.collect())
        }
        (None, _) => {
            let (clusters, flag) = (kinds::CLUSTER.kind.resource(), text::namespace_flag(namespace));
            Diagnosis::new(severity, CHECK.id, message, format!("kubectl auth can-i create {clusters} {flag}"))
        }
    };
    examiner.findings.push(diagnosis);
}

/// `header` is an HTTP warning, whose text is a quoted string.
fn lease_failure(header: &str) -> Option<Diagnosis> {
    let (_, cause) = header.strip_suffix('"')?.split_once(marks::LEASE_WARNING)?;
    let message = format!(
        "new clusters and deletes of control plane Machines get \"could not check\", because {}",
        text::one_line(&cause.replace("\\\"", "\""))
    );
    let next = "kubectl get roles,rolebindings -A --field-selector metadata.name=capi-guard -o yaml".to_owned();
    Some(Diagnosis::new(Health::Broken, LEASE.id, message, next))
}
