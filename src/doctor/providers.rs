//! Providers that run under an account which the guard does not exempt.

use std::collections::BTreeSet;

use super::exam::Exam;
use super::report::{Diagnosis, Severity};
use crate::engine::Exemption;
use crate::facts::{Query, Select};
use crate::object::{Kind, Object, marks};
use crate::text;

/// The providers that write the guarded kinds, by clusterctl's label.
const PROVIDERS: [&str; 4] = ["cluster-api", "control-plane-kubeadm", "bootstrap-kubeadm", "infrastructure-aws"];

pub async fn examine(exam: &mut Exam<'_>) {
    let is_provider =
        |object: &Object| object.label(marks::PROVIDER).is_some_and(|provider| PROVIDERS.contains(&provider));
    let mut users = BTreeSet::new();
    for kind in [Kind::new("", "ServiceAccount"), Kind::new("apps", "Deployment")] {
        let query = Query::new(&kind, "", Select::Provider);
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
