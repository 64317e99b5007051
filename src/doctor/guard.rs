//! Whether the guard itself is registered, and really works.

use axum::http::{Request, header};
use serde::Deserialize;
use serde_json::json;

use super::exam::Exam;
use super::report::{Diagnosis, Severity};
use crate::engine::Exemption;
use crate::facts::Query;
use crate::lookup::{ApiError, collection_path};
use crate::object::{Json, Kind, Object, kind, marks};
use crate::policy::Level;
use crate::registration::{self, Registration, Target};
use crate::rules::{INVALID_VALUE, NETWORK_LAYOUT};
use crate::text;

/// The providers that write the guarded kinds, by clusterctl's label.
const PROVIDERS: [&str; 4] = ["cluster-api", "control-plane-kubeadm", "bootstrap-kubeadm", "infrastructure-aws"];
const SEE_HOOKS: &str = "kubectl get validatingwebhookconfigurations.admissionregistration.k8s.io capi-guard -o yaml";

pub async fn registration(exam: &mut Exam<'_>, validating_only: bool) {
    let mut target = Target::Service { namespace: "capi-guard".to_owned(), name: "capi-guard".to_owned() };
    for (index, name) in ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"].into_iter().enumerate() {
        let kind = Kind::new("admissionregistration.k8s.io", name);
        let actual = match exam.api.list_at(&Query::named(&kind, "", registration::NAME), "v1").await {
            Ok(mut found) => found.objects.pop(),
            Err(error) => {
                exam.could_not_read(&kind, "", &error.reading(&kind));
                continue;
            }
        };
        target = actual.as_deref().and_then(target_of).unwrap_or(target);
        let expected =
            Registration { target: target.clone(), ca_pem: None, validating_only }.configurations(exam.policy);
        let expected = expected.get(index).and_then(|expected| Json::deserialize(expected).ok());
        let problem = match (expected, actual) {
            (None, None) => continue,
            (None, Some(_)) => "exists, though --validating-only was given".to_owned(),
            (Some(_), None) if index == 0 => "is missing, so nothing is guarded".to_owned(),
            (Some(_), None) => {
                "is missing, so nothing is repaired; if that is meant, give --validating-only".to_owned()
            }
            (Some(expected), Some(actual)) => match difference(&expected, &actual.json) {
                Some(difference) => format!(
                    "is not what this policy needs: {difference}. Give doctor the guard's --policy, or register again"
                ),
                None => continue,
            },
        };
        let flags = match &target {
            Target::Url(url) => format!("--url {}", text::shell_word(url)),
            Target::Service { namespace, name } => {
                format!("--service {}", text::shell_word(&format!("{namespace}/{name}")))
            }
        };
        let message = format!("the {name} {} {problem}", registration::NAME);
        exam.findings.push(Diagnosis::new(
            Severity::Broken,
            "registration",
            message,
            format!("capi-guard webhook-config {flags}"),
        ));
    }
}

fn target_of(configuration: &Object) -> Option<Target> {
    let client = configuration.at("webhooks").items().first()?.get("clientConfig");
    let part = |key| client.get("service").get(key).text().to_owned();
    Some(match client.get("url").as_text() {
        Some(url) => Target::Url(url.trim_end_matches("/validate").trim_end_matches("/mutate").to_owned()),
        None => Target::Service { namespace: part("namespace"), name: part("name") },
    })
}

fn difference(expected: &Json, actual: &Json) -> Option<String> {
    const COMPARED: [&str; 9] = [
        "rules",
        "matchConditions",
        "failurePolicy",
        "matchPolicy",
        "sideEffects",
        "namespaceSelector",
        "objectSelector",
        "clientConfig.url",
        "clientConfig.service.path",
    ];
    let (expected, actual) = (expected.get("webhooks").items(), actual.get("webhooks").items());
    for hook in expected {
        let name = hook.get("name");
        let Some(other) = actual.iter().find(|other| other.get("name") == name) else {
            return Some(format!("the hook {name} is missing"));
        };
        let differs = |field: &&str| {
            hook.at(field) != other.at(field) && !(hook.at(field).is_blank() && other.at(field).is_blank())
        };
        if let Some(field) = COMPARED.into_iter().find(differs) {
            return Some(format!("the hook {name} differs in {field}"));
        }
    }
    (actual.len() > expected.len()).then(|| "it has further hooks".to_owned())
}

/// Sends a Cluster that the guard must object to, as a dry-run.
pub async fn probe(exam: &mut Exam<'_>) {
    let probes = [(&NETWORK_LAYOUT, "10.0.0.0/16"), (&INVALID_VALUE, "no-range")];
    let Some((rule, services)) = probes.into_iter().find(|(rule, _)| exam.policy.level(rule.id) != Level::Off) else {
        let message = "the guard was not probed, since network-layout and invalid-value are both off".to_owned();
        return exam.findings.push(Diagnosis::new(Severity::Warning, "probe", message, SEE_HOOKS.to_owned()));
    };
    let namespace = if exam.namespace.is_empty() { &exam.api.namespace } else { exam.namespace };
    let send = async {
        let absent = || ApiError { code: None, message: "Cluster API is not installed".to_owned() };
        let api_version = kind::CLUSTER.api_version(&exam.api.version_of(&kind::CLUSTER).await?.ok_or_else(absent)?);
        let cluster = json!({
            "apiVersion": api_version,
            "kind": "Cluster",
            "metadata": {"generateName": "capi-guard-probe-"},
            "spec": {
                "clusterNetwork": {"pods": {"cidrBlocks": ["10.0.0.0/16"]}, "services": {"cidrBlocks": [services]}},
                "controlPlaneEndpoint": {"host": "probe.invalid", "port": 6443},
            },
        });
        let request = Request::post(collection_path(&api_version, namespace, "clusters") + "?dryRun=All");
        exam.api
            .send(request.header(header::CONTENT_TYPE, "application/json").body(cluster.to_string().into_bytes()))
            .await
    };
    let tag = format!("[capi-guard/{}]", rule.id);
    let (severity, message) = match send.await.map(|reply| (reply.status().message.unwrap_or_default(), reply)) {
        Ok((said, _)) if said.contains(&tag) => return,
        Ok((_, reply))
            if exam.policy.level(rule.id) == Level::Warn && reply.warnings.iter().any(|said| said.contains(&tag)) =>
        {
            return;
        }
        Ok((_, reply)) if reply.code < 300 => {
            (Severity::Broken, format!("a dry-run that breaks {} was admitted, so the guard does not work", rule.id))
        }
        Ok((said, _)) if said.contains("failed calling webhook") && said.contains(".capi-guard.dev") => {
            (Severity::Broken, format!("the API server cannot reach the guard: {}", text::one_line(&said)))
        }
        Ok((said, _)) => {
            (Severity::Unchecked, format!("could not probe the guard with a dry-run: {}", text::one_line(&said)))
        }
        Err(error) => (Severity::Unchecked, format!("could not probe the guard with a dry-run: {error}")),
    };
    let next = match severity {
        Severity::Broken => "kubectl get pods -A -l app.kubernetes.io/name=capi-guard".to_owned(),
        _ => format!("kubectl auth can-i create {} -n {}", kind::CLUSTER.resource(), text::shell_word(namespace)),
    };
    exam.findings.push(Diagnosis::new(severity, "probe", message, next));
}

/// Providers that run under an account which the guard does not exempt.
pub async fn unlisted_providers(exam: &mut Exam<'_>) {
    let is_provider =
        |object: &Object| object.label(marks::PROVIDER).is_some_and(|provider| PROVIDERS.contains(&provider));
    let mut users = std::collections::BTreeSet::new();
    for kind in [Kind::new("", "ServiceAccount"), Kind::new("apps", "Deployment")] {
        let query = Query::new(&kind, "", crate::facts::Select::Provider);
        match exam.api.list(&query).await {
            Ok(found) => users.extend(found.objects.iter().filter(|object| is_provider(object)).map(|object| {
                let account = match &*kind.name {
                    "Deployment" => object.at("spec.template.spec.serviceAccountName").as_text().unwrap_or("default"),
                    _ => object.name(),
                };
                format!("system:serviceaccount:{}:{account}", object.namespace())
            })),
            Err(error) => exam.could_not_read(&kind, "", &error.reading(&kind)),
        }
    }
    for user in users.iter().filter(|user| Exemption::of_user(user, exam.policy).is_none()) {
        let message = format!(
            "a provider runs as {}, which the guard judges like a person. Add it to the policy's controllers",
            text::quoted(user)
        );
        let next = format!("kubectl get deployments.apps -A -l {}", marks::PROVIDER);
        exam.findings.push(Diagnosis::new(Severity::Warning, "unlisted-provider", message, next));
    }
}
