//! Objects that have lost their Cluster or their template.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::exam::Exam;
use super::listing::listing;
use super::report::{Diagnosis, Severity};
use crate::facts::Query;
use crate::object::{Kind, Object, Reference, kind};
use crate::text;

const PARTS: [&Kind; 11] = [
    &kind::AWS_CLUSTER,
    &kind::AWS_MANAGED_CLUSTER,
    &kind::KUBEADM_CONTROL_PLANE,
    &kind::AWS_MANAGED_CONTROL_PLANE,
    &kind::MACHINE_DEPLOYMENT,
    &kind::MACHINE_POOL,
    &kind::MACHINE_SET,
    &kind::MACHINE,
    &kind::AWS_MACHINE,
    &kind::AWS_MACHINE_POOL,
    &kind::AWS_MANAGED_MACHINE_POOL,
];

pub async fn orphans(exam: &mut Exam<'_>) {
    let mut by_cluster: BTreeMap<(String, String), Vec<Arc<Object>>> = BTreeMap::new();
    for kind in PARTS {
        for part in exam.all(kind).await {
            if let Some(name) = part.cluster_name()
                && exam.is_gone(&Reference::new(&kind::CLUSTER, &name), part.namespace()).await
            {
                by_cluster.entry((part.namespace().to_owned(), name)).or_default().push(part);
            }
        }
    }
    for ((namespace, name), parts) in by_cluster {
        let Some(first) = parts.first() else { continue };
        let message = format!(
            "Cluster {}/{} is gone and has left {}. No controller tears these down without it, so check AWS for what they stand for",
            text::name(&namespace),
            text::name(&name),
            text::counted(parts.len(), "object")
        );
        let diagnosis = Diagnosis::new(Severity::Broken, "orphaned-objects", message, first.kubectl("describe"));
        exam.findings.push(diagnosis.with(listing(&parts)));
    }
}

pub async fn missing_templates(exam: &mut Exam<'_>) {
    for kind in [&kind::KUBEADM_CONTROL_PLANE, &kind::MACHINE_DEPLOYMENT, &kind::MACHINE_SET, &kind::CLUSTER_CLASS] {
        for user in exam.all(kind).await.iter().filter(|user| user.needs_its_templates()) {
            let cluster = user.cluster_name().map(|name| Query::named(&kind::CLUSTER, user.namespace(), &name));
            if let Some(cluster) = cluster
                && exam.read(cluster).await.is_some_and(|found| found.iter().all(|cluster| cluster.is_terminating()))
            {
                continue;
            }
            for template in user.references().filter(|reference| reference.kind.name.ends_with("Template")) {
                if exam.is_gone(&template, user.namespace()).await {
                    let message = format!(
                        "names {template}, which does not exist, so it can make no machine. Create it again, or name another"
                    );
                    exam.findings.push(
                        Diagnosis::new(Severity::Broken, "missing-template", message, user.kubectl("edit")).about(user),
                    );
                }
            }
        }
    }
}
