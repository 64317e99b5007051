//! Whether the webhook configurations are those of this policy.

use serde::Deserialize;

use super::check::Check;
use crate::admission::registration::{self, Address, Registration};
use crate::commands::doctor::diagnosis::{Diagnosis, Health};
use crate::commands::doctor::examiner::Examiner;
use crate::model::object::{Command, Json, Kind, Object, Path, marks, path};
use crate::util::text;

pub static CHECK: Check = Check {
    id: "registration",
    doc: "A webhook configuration is missing, is from another release, or does not match the policy.",
    run: Some(|examiner| Box::pin(examine(examiner))),
};

async fn examine(examiner: &mut Examiner<'_>) {
    let validating_only = examiner.validating_only;
    for (index, name) in ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"].into_iter().enumerate() {
        let kind = Kind::new("admissionregistration.k8s.io", name);
        let actual = match examiner.get_at_v1(&kind, registration::NAME).await {
            Ok(found) => found,
            Err(error) => {
                examiner.could_not_read(&kind, "", &error.reading(&kind));
                continue;
            }
        };
        if let Some(target) = actual.as_deref().and_then(target_of) {
            examiner.registered = Some(target);
            examiner.has_own_ca |= actual.as_deref().is_some_and(has_own_ca);
        }
        let expected =
            Registration { target: examiner.target(), ca_pem: None, validating_only }.configurations(examiner.policy);
        let expected = expected.get(index).and_then(|expected| Json::deserialize(expected).ok());
        let problem = match (expected, actual) {
            (None, None) => continue,
            (None, Some(_)) => "exists, although you passed --validating-only".to_owned(),
            (Some(_), None) if index == 0 => "is missing, so nothing is guarded".to_owned(),
            (Some(_), None) => {
                "is missing, so nothing is repaired. If that is intended, pass --validating-only".to_owned()
            }
            (Some(expected), Some(actual)) => match difference(&expected, &actual.json) {
                Some(difference) => format!(
                    "is out of date, or does not match the policy: {difference}. Register the hooks again, or pass the guard's policy with --policy"
                ),
                None => continue,
            },
        };
        let message = format!("the {name} {} {problem}", registration::NAME);
        examiner.findings.push(Diagnosis::new(Health::Broken, CHECK.id, message, command_for(examiner)));
    }
}

/// The command that prints the webhook configurations.
pub fn command_for(examiner: &Examiner<'_>) -> Command {
    const REGISTERED_CA: &str = "<(kubectl get validatingwebhookconfiguration capi-guard \
        -o 'jsonpath={.webhooks[0].clientConfig.caBundle}' | base64 -d)";
    let mut flags = vec![match examiner.target() {
        Address::Url(url) => format!("--url {}", text::shell_word(&url)),
        Address::Service { namespace, name } => {
            format!("--service {}", text::shell_word(&format!("{namespace}/{name}")))
        }
    }];
    flags.extend(examiner.has_own_ca.then(|| format!("--ca-file {REGISTERED_CA}")));
    flags.extend(examiner.policy_argument.iter().map(|policy| format!("--policy {policy}")));
    flags.extend(examiner.validating_only.then(|| "--validating-only".to_owned()));
    Command::Other(format!("capi-guard webhook-config {}", flags.join(" ")))
}

fn has_own_ca(configuration: &Object) -> bool {
    let has_bundle = |hook: &Json| !hook.field(path!(clientConfig.caBundle)).is_blank();
    configuration.annotation(marks::INJECT_CA).is_none()
        && configuration.field(path!(webhooks)).items().iter().any(has_bundle)
}

fn target_of(configuration: &Object) -> Option<Address> {
    let client = configuration.field(path!(webhooks)).items().first()?.get("clientConfig");
    let part = |key| client.get("service").get(key).text().to_owned();
    Some(match client.get("url").as_text() {
        Some(url) => Address::Url(url.trim_end_matches("/validate").trim_end_matches("/mutate").to_owned()),
        None => Address::Service { namespace: part("namespace"), name: part("name") },
    })
}

fn difference(expected: &Json, actual: &Json) -> Option<String> {
    const COMPARED: [&Path; 9] = [
        path!(rules),
        path!(matchConditions),
        path!(failurePolicy),
        path!(matchPolicy),
        path!(sideEffects),
        path!(namespaceSelector),
        path!(objectSelector),
        path!(clientConfig.url),
        path!(clientConfig.service.path),
    ];
    let (expected, actual) = (expected.get("webhooks").items(), actual.get("webhooks").items());
    for hook in expected {
        let name = hook.get("name");
        let Some(other) = actual.iter().find(|other| other.get("name") == name) else {
            return Some(format!("the hook {name} is missing"));
        };
        if let Some(field) = differing_field(&COMPARED, hook, other) {
            return Some(format!("the hook {name} differs in {field}"));
        }
    }
    (actual.len() > expected.len()).then(|| "it has extra hooks".to_owned())
}

/// The API server fills in empty selectors, so all blanks are equal.
pub fn differing_field<'a>(compared: &[&'a Path], expected: &Json, actual: &Json) -> Option<&'a Path> {
    compared.iter().copied().find(|field| {
        let (expected, actual) = (expected.field(field), actual.field(field));
        expected != actual && !(expected.is_blank() && actual.is_blank())
    })
}
