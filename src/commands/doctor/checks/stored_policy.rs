//! Whether the guard's Pods could start with the policy that is stored for them.

use super::Check;
use crate::admission::registration::Address;
use crate::commands::doctor::diagnosis::{Diagnosis, Health};
use crate::commands::doctor::examiner::Examiner;
use crate::io::api::{ApiError, collection_path};
use crate::model::facts::Query;
use crate::model::kinds;
use crate::model::object::{Json, path};
use crate::model::policy::Policy;
use crate::model::policy::config_map::{KEY, NAME};
use crate::util::text::{self, namespace_flag};

pub static CHECK: Check = Check {
    id: "stored-policy",
    doc: "The ConfigMap that the guard's Pods need is gone, or its policy does not load. No Pod of the guard can start until you repair \
          it. If you may not read the ConfigMap, this is a warning.",
    run: Some(|examiner| Box::pin(examine(examiner))),
};

async fn examine(examiner: &mut Examiner<'_>) {
    let Some(Address::Service { namespace, .. }) = examiner.registered.clone() else { return };
    let (kind, flag) = (kinds::CONFIG_MAP.kind, namespace_flag(&namespace));
    let diagnosis = match examiner
        .api
        .list(&Query::named(kind, &namespace, NAME))
        .await
        .map(|mut found| found.objects.pop())
    {
        Ok(Some(stored)) => {
            let Err(cause) = Policy::of_config_map(&stored) else { return };
            let message = format!(
                "its {KEY} does not load: {cause}. Unless the guard is a newer release than this doctor, its Pods will \
                 fail at their next start"
            );
            Diagnosis::new(Health::Broken, CHECK.id, message, stored.kubectl("edit")).about(&stored)
        }
        Ok(None) if is_required(examiner, &namespace).await => {
            let message = format!(
                "the ConfigMap {}/{NAME} is gone, so no Pod of the guard can start. Install the guard again, or restore it",
                text::name(&namespace)
            );
            let next = format!("kubectl create configmap {NAME} {flag} --from-file {KEY}=FILE");
            Diagnosis::new(Health::Broken, CHECK.id, message, next)
        }
        Ok(None) => return,
        Err(error @ ApiError { code: Some(403), .. }) => {
            let message = format!("could not check the stored policy: {}", error.reading(kind));
            Diagnosis::new(Health::Warning, CHECK.id, message, format!("kubectl auth can-i list configmaps {flag}"))
        }
        Err(error) => return examiner.could_not_read(kind, &namespace, &error.reading(kind)),
    };
    examiner.findings.push(diagnosis);
}

/// Whether the guard's Deployment is known to need the ConfigMap. That of the plain manifests starts without it.
async fn is_required(examiner: &Examiner<'_>, namespace: &str) -> bool {
    let path = format!("{}/{NAME}", collection_path("apps/v1", namespace, "deployments"));
    let deployment: Json = examiner.api.client.get(&path).await.ok().flatten().unwrap_or_default();
    let volumes = deployment.field(path!(spec.template.spec.volumes)).items();
    volumes
        .iter()
        .map(|volume| volume.get("configMap"))
        .any(|map| map.get("name").text() == NAME && !map.get("optional").is_true())
}
