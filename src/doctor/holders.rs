//! Terminating CRDs and namespaces, and the objects that hold them.

use std::collections::HashMap;
use std::sync::Arc;

use super::discovery::Resource;
use super::exam::Exam;
use super::listing::listing;
use super::report::{Diagnosis, Severity};
use crate::facts::Query;
use crate::object::{Object, kind};
use crate::text::counted;

pub async fn crds(exam: &mut Exam<'_>, resources: &[Resource]) {
    for crd in exam.all(&kind::CRD).await.iter().filter(|crd| crd.is_terminating()) {
        // The list has only metadata, and discovery may have dropped a CRD that is going.
        let kind = match resources.iter().find(|resource| resource.kind.resource() == crd.name()) {
            Some(resource) => resource.kind.clone(),
            None => match exam
                .api
                .list(&Query::named(&kind::CRD, "", crd.name()))
                .await
                .map(|mut found| found.objects.pop())
            {
                Ok(Some(whole)) => whole.defined_kind(),
                _ => crd.defined_kind(),
            },
        };
        let held_by = exam.read(Query::all(&kind, "")).await.unwrap_or_default();
        report(exam, "terminating-crd", crd, &held_by);
    }
}

pub async fn namespaces(exam: &mut Exam<'_>, resources: &[Resource]) {
    let mut terminating = exam.all(&kind::NAMESPACE).await;
    terminating.retain(|namespace| namespace.is_terminating() && ["", namespace.name()].contains(&exam.namespace));
    // One list a kind, however many namespaces are stuck.
    let scope = match &terminating[..] {
        [] => return,
        [only] => only.name(),
        _ => "",
    };
    let mut held_by: HashMap<_, _> = terminating.iter().map(|namespace| (namespace.name(), Vec::new())).collect();
    for resource in resources.iter().filter(|resource| resource.is_swept) {
        match exam.api.list_at(&Query::all(&resource.kind, scope).metadata(), &resource.version).await {
            Ok(found) => {
                for object in found.objects {
                    held_by.get_mut(object.namespace()).into_iter().for_each(|list| list.push(object.clone()));
                }
            }
            Err(error) => exam.could_not_read(&resource.kind, scope, &error.reading(&resource.kind)),
        }
    }
    for namespace in &terminating {
        let mut objects = held_by.remove(namespace.name()).unwrap_or_default();
        objects.sort_by_key(|object| object.finalizers().next().is_none());
        report(exam, "terminating-namespace", namespace, &objects);
    }
}

fn report(exam: &mut Exam<'_>, check: &'static str, holder: &Object, held_by: &[Arc<Object>]) {
    let diagnosis = match held_by.first() {
        None => Diagnosis::new(
            Severity::Warning,
            check,
            "is terminating, and no object was found in it".into(),
            holder.kubectl("describe"),
        ),
        Some(first) => {
            let count = counted(held_by.len(), "object");
            let message =
                format!("is terminating, and waits for {count}. A finalizer is removed only while its controller runs");
            Diagnosis::new(Severity::Broken, check, message, first.kubectl("describe")).with(listing(held_by))
        }
    };
    exam.findings.push(diagnosis.about(holder));
}
