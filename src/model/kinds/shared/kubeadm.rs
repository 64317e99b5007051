//! A kubeadm configuration, as Cluster API compares it.

use crate::model::kinds::record::reaction::Reaction::{self, ByObject, Ignore, Replace, Unknown, Update};
use crate::model::kinds::record::reaction::{Reactions, spec};
use crate::model::object::{Json, Object, Path, Sides, path, version};

pub const IN_CONTROL_PLANE: &Path = path!(spec.kubeadmConfigSpec);

/// The narrower paths that replace are listed so that a warning can name them.
pub const REACTIONS: Reactions = &[
    (
        Replace,
        spec![
            kubeadmConfigSpec,
            kubeadmConfigSpec.bootCommands,
            kubeadmConfigSpec.clusterConfiguration,
            kubeadmConfigSpec.clusterConfiguration.apiServer,
            kubeadmConfigSpec.clusterConfiguration.controllerManager,
            kubeadmConfigSpec.clusterConfiguration.etcd,
            kubeadmConfigSpec.clusterConfiguration.featureGates,
            kubeadmConfigSpec.clusterConfiguration.scheduler,
            kubeadmConfigSpec.files,
            kubeadmConfigSpec.joinConfiguration,
            kubeadmConfigSpec.joinConfiguration.discovery.timeout,
            kubeadmConfigSpec.joinConfiguration.nodeRegistration,
            kubeadmConfigSpec.postKubeadmCommands,
            kubeadmConfigSpec.preKubeadmCommands,
            kubeadmConfigSpec.users,
        ],
    ),
    (ByObject(of_init_configuration), spec![kubeadmConfigSpec.initConfiguration]),
    (Update, spec![kubeadmConfigSpec.clusterConfiguration.dns]),
    (
        Reaction::FOR_LATER_MACHINES,
        spec![
            kubeadmConfigSpec.clusterConfiguration.apiServer.timeoutForControlPlane,
            kubeadmConfigSpec.initConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds,
            kubeadmConfigSpec.joinConfiguration.discovery,
            kubeadmConfigSpec.joinConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds,
        ],
    ),
];

/// v1beta2 has no place for these, so Cluster API no longer compares them.
const DROPPED_IN_V1BETA2: [&Path; 10] = [
    path!(useExperimentalRetryJoin),
    path!(clusterConfiguration.apiVersion),
    path!(clusterConfiguration.clusterName),
    path!(clusterConfiguration.kind),
    path!(clusterConfiguration.kubernetesVersion),
    path!(clusterConfiguration.networking),
    path!(initConfiguration.apiVersion),
    path!(initConfiguration.kind),
    path!(joinConfiguration.apiVersion),
    path!(joinConfiguration.kind),
];
const DEFAULTS: [(&str, &str); 2] = [("format", "cloud-config"), ("imagePullPolicy", "IfNotPresent")];
/// v1beta1 cannot tell `false` from absent in these.
const PLAIN_BOOLEANS_OF_V1BETA1: [&str; 3] = ["append", "readOnly", "strict"];
/// Cluster API turns this on by itself from Kubernetes 1.31 to 1.35.
const LOCAL_MODE: &Path = path!(clusterConfiguration.featureGates.ControlPlaneKubeletLocalMode);

/// The first Machine is up to date if it matches `joinConfiguration`. Only otherwise is it held to `initConfiguration`.
fn of_init_configuration(plane: Sides<&Object>) -> Reaction {
    let config = plane.old.field(IN_CONTROL_PLANE);
    let (init, join) = (config.get("initConfiguration"), config.get("joinConfiguration"));
    let is_alike =
        ["nodeRegistration", "patches", "skipPhases", "timeouts"].iter().all(|key| init.get(key) == join.get(key))
            && init.get("localAPIEndpoint") == join.field(path!(controlPlane.localAPIEndpoint));
    match is_alike {
        true => Ignore("kubeadm reads initConfiguration only for the first machine"),
        false => Unknown("the machine that kubeadm init made is replaced, if it still runs"),
    }
}

impl Object {
    /// Removes from a bootstrap configuration what Cluster API does not tell from an absent value.
    pub fn drop_bootstrap_defaults(&mut self) {
        let is_v1beta1 = self.is_v1beta1();
        let minor = version::major_and_minor(self.field(path!(spec.version)));
        let Some(config) = self.record().bootstrap_config.and_then(|field| self.json.field_mut(field)) else { return };
        DROPPED_IN_V1BETA2.into_iter().for_each(|field| config.remove_field(field));
        if matches!(minor, Some((1, 31..=35))) && config.field(LOCAL_MODE).is_true() {
            config.remove_field(LOCAL_MODE);
        }
        *config = without_defaults(config, is_v1beta1);
    }
}

fn without_defaults(json: &Json, is_v1beta1: bool) -> Json {
    let is_stated = |(key, value): &(&str, Json)| match value {
        // An empty list of taints turns off the default taint.
        Json::List(items) => !items.is_empty() || *key == "taints",
        Json::Map(_) => !value.is_blank(),
        Json::Bool(false) => !(is_v1beta1 && PLAIN_BOOLEANS_OF_V1BETA1.contains(key)),
        _ => !DEFAULTS.contains(&(key, value.text())),
    };
    match json {
        Json::List(items) => Json::List(items.iter().map(|item| without_defaults(item, is_v1beta1)).collect()),
        Json::Map(_) => {
            let entries = json.entries().iter().map(|(key, value)| (key.as_str(), without_defaults(value, is_v1beta1)));
            entries.filter(is_stated).collect()
        }
        scalar => scalar.clone(),
    }
}
