//! The labels and annotations that mean something to the guard.

pub const OWN_PREFIX: &str = "capi-guard.dev/";
pub const OWNER: &str = "capi-guard.dev/owner";
pub const PROTECTED: &str = "capi-guard.dev/protected";
pub const OVERRIDE: &str = "capi-guard.dev/override";
pub const OVERRIDE_REASON: &str = "capi-guard.dev/override-reason";
pub const RETIRE: &str = "capi-guard.dev/retire";

/// On the policy's ConfigMap: the image that is installed together with the policy.
pub const IMAGE: &str = "capi-guard.dev/image";
/// The `generateName` of the dry-run by which `doctor` tries the guard.
pub const PROBE_NAME: &str = "capi-guard-probe-";
/// Starts the warning with which the guard tells that probe of a Lease that it cannot write.
pub const LEASE_WARNING: &str = "capi-guard cannot take turns:";

pub const AUTOSCALER_MIN_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
pub const AUTOSCALER_MAX_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";
pub const REPLICAS_MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";
pub const CLONED_FROM_KIND: &str = "cluster.x-k8s.io/cloned-from-groupkind";
pub const CLONED_FROM_NAME: &str = "cluster.x-k8s.io/cloned-from-name";
pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";
pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
pub const CONVERSION_DATA: &str = "cluster.x-k8s.io/conversion-data";
/// In the key of a Machine's deletion hook, this separates the hook's stage from its name.
pub const DELETE_HOOK: &str = ".delete.hook.machine.cluster.x-k8s.io";
pub const MANAGED_BY: &str = "cluster.x-k8s.io/managed-by";
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const PROVIDER: &str = "cluster.x-k8s.io/provider";
/// The value of [`PROVIDER`] on the components of CAPA.
pub const CAPA_PROVIDER: &str = "infrastructure-aws";
pub const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
pub const DEFER_UPGRADE: &str = "topology.cluster.x-k8s.io/defer-upgrade";
pub const HOLD_UPGRADE_SEQUENCE: &str = "topology.cluster.x-k8s.io/hold-upgrade-sequence";
pub const TOPOLOGY_DEPLOYMENT: &str = "topology.cluster.x-k8s.io/deployment-name";
pub const TOPOLOGY_POOL: &str = "topology.cluster.x-k8s.io/pool-name";
pub const TOPOLOGY_DRY_RUN: &str = "topology.cluster.x-k8s.io/dry-run";
pub const TOPOLOGY_OWNED: &str = "topology.cluster.x-k8s.io/owned";

pub const RESOURCE_GC: &str = "aws.cluster.x-k8s.io/external-resource-gc";
pub const RESOURCE_GC_TASKS: &str = "aws.cluster.x-k8s.io/external-resource-tasks-gc";

pub const ARGO_TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
pub const ARGO_SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const ARGO_INSTANCE: &str = "argocd.argoproj.io/instance";
pub const INSTANCE: &str = "app.kubernetes.io/instance";
pub const FLUX_NAME: &str = "kustomize.toolkit.fluxcd.io/name";
pub const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
pub const FLUX_NAMESPACE: &str = "kustomize.toolkit.fluxcd.io/namespace";
pub const HELM_NAMESPACE: &str = "meta.helm.sh/release-namespace";
pub const HELM_RELEASE: &str = "meta.helm.sh/release-name";
pub const HELM_RESOURCE_POLICY: &str = "helm.sh/resource-policy";
pub const KAPP_VERSIONED: &str = "kapp.k14s.io/versioned";
pub const KAPP_KEEP_ORIGINAL: &str = "kapp.k14s.io/versioned-keep-original";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const CERTIFICATE_NAME: &str = "cert-manager.io/certificate-name";
pub const INJECT_CA: &str = "cert-manager.io/inject-ca-from";
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
pub const VELERO_RESTORE: &str = "velero.io/restore-name";
