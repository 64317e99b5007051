//! The settings that end at a Kubernetes version.

use super::parts::{Mismatch, Parts};
use crate::model::finding::Finding;
use crate::model::finding::Severity::{self, Overridable, Warning};
use crate::model::kinds::record::Group;
use crate::model::object::{Json, NULL, Object, Path, Step, path, version};

use Place::{AmazonLinux2, ApiServer, ControllerManager, FeatureGate, Kubelet};

#[derive(Clone, Copy, PartialEq)]
enum Place {
    ApiServer,
    ControllerManager,
    Kubelet,
    FeatureGate,
    AmazonLinux2,
}

/// A setting, the first minor version that lacks it, and what using it then counts for. A setting is refused only if the
/// release notes or a report show that the component does not start.
const ENDED: &[(Place, &str, u64, Severity)] = &[
    (ApiServer, "master-service-namespace", 27, Overridable),
    (ControllerManager, "cloud-provider=aws", 27, Warning),
    (ControllerManager, "enable-taint-manager", 27, Overridable),
    (ControllerManager, "pod-eviction-timeout", 27, Overridable),
    (Kubelet, "cloud-provider=aws", 27, Warning),
    (Kubelet, "container-runtime", 27, Warning),
    (FeatureGate, "UpgradeAddonsBeforeControlPlane", 31, Warning),
    (Kubelet, "keep-terminated-pod-volumes", 31, Overridable),
    (AmazonLinux2, "AL2", 33, Warning),
    (ApiServer, "cloud-config", 33, Overridable),
    (ApiServer, "cloud-provider", 33, Overridable),
    (FeatureGate, "EtcdLearnerMode", 33, Warning),
    (Kubelet, "cloud-config", 34, Overridable),
    (Kubelet, "register-schedulable", 34, Overridable),
    (FeatureGate, "WaitForAllControlPlaneComponents", 35, Warning),
    (Kubelet, "pod-infra-container-image", 35, Overridable),
    (FeatureGate, "ControlPlaneKubeletLocalMode", 36, Warning),
];

/// Where a kubeadm configuration has each. `initConfiguration` is read only for a cluster's first machine.
const IN_KUBEADM: [(Place, &Path); 4] = [
    (ApiServer, path!(clusterConfiguration.apiServer.extraArgs)),
    (ControllerManager, path!(clusterConfiguration.controllerManager.extraArgs)),
    (FeatureGate, path!(clusterConfiguration.featureGates)),
    (Kubelet, path!(joinConfiguration.nodeRegistration.kubeletExtraArgs)),
];

impl Place {
    fn describe(self, setting: &str) -> String {
        match self {
            ApiServer => format!("kube-apiserver's flag --{setting}"),
            ControllerManager => format!("kube-controller-manager's flag --{setting}"),
            Kubelet => format!("the kubelet's flag --{setting}"),
            FeatureGate => format!("kubeadm's feature gate {setting}"),
            AmazonLinux2 => format!("EKS's image of Amazon Linux 2 ({setting})"),
        }
    }
}

pub fn table() -> String {
    let rows = ENDED.iter().map(|(place, setting, minor, severity)| {
        let result = match (place, severity) {
            (AmazonLinux2, _) => "A warning in `check` and `doctor`",
            (_, Warning) => "A warning",
            _ => "Refused",
        };
        format!("| {} | 1.{minor} | {result} |\n", place.describe(&format!("`{setting}`")).replace("--`", "`--"))
    });
    "The rule also compares these settings with the version of the machines that get them:\n\n\
     | Setting | Gone in | From then on |\n|---|---|---|\n"
        .to_owned()
        + &rows.collect::<String>()
        + "\n"
}

pub fn check<'a>(parts: Parts<'a>, found: &mut Vec<Mismatch<'a>>) {
    let Some(owner) = parts.owner else { return };
    let config = parts.control_plane().or(parts.bootstrap);
    for (place, setting, last, severity) in ENDED.iter().copied() {
        let (used, version) = match place {
            AmazonLinux2 => amazon_linux_2(parts, owner),
            // A worker runs only a kubelet.
            _ if place != Kubelet && parts.pool().is_some() => continue,
            _ => (config.and_then(|config| in_kubeadm(config, place, setting)), owner.field(parts.version_field())),
        };
        let is_gone = version::major_and_minor(version).is_some_and(|version| version >= (1, last));
        let Some((object, field)) = used.filter(|_| is_gone) else { continue };
        let what = place.describe(setting);
        let (result, fix) = match place {
            AmazonLinux2 => ("no node can start", "Move to Amazon Linux 2023 or Bottlerocket."),
            _ => ("new machines fail to start", "Remove it, before the upgrade or together with it."),
        };
        let finding = Finding::at(field, format!("asks for {what}, which is gone since Kubernetes 1.{last}"))
            .reason(", so ", format!("at {version} {result}"))
            .fix(fix)
            .with_severity(severity)
            .with_fingerprint(owner.reference(), &what);
        // CAPA's own templates still default to that image.
        let finding = if place == AmazonLinux2 { finding.into_advice() } else { finding };
        let references = [path!(spec.template.spec.bootstrap.configRef), path!(spec.template.spec.infrastructureRef)];
        let named_in = references.into_iter().nth((place == AmazonLinux2).into());
        let fields = [parts.version_field()].into_iter().chain(named_in);
        found.push(fields.fold(Mismatch::new(object, finding), |mismatch, field| mismatch.with(owner, field)));
    }
}

/// `setting` is a name, or `name=value`. v1beta1 has flags in a map, and v1beta2 in a list.
fn in_kubeadm<'a>(config: &'a Object, place: Place, setting: &str) -> Option<(&'a Object, Path)> {
    let (_, block) = IN_KUBEADM.iter().find(|(of, _)| *of == place)?;
    let block = config.record().bootstrap_config?.join(block);
    let (name, wanted) = setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(value)));
    let field = if config.field(&block).is_map() { block.key(name) } else { block.named(name) };
    let stated = config.field(&field);
    let value = if matches!(field.steps().last(), Some(Step::Keyed { .. })) { stated.get("value") } else { stated };
    (!stated.is_null() && wanted.is_none_or(|wanted| value.text() == wanted)).then_some((config, field))
}

/// The field that chooses that image, and the version for which it is wanted.
fn amazon_linux_2<'a>(parts: Parts<'a>, owner: &'a Object) -> (Option<(&'a Object, Path)>, &'a Json) {
    const AMI_TYPE: &Path = path!(spec.amiType);
    let version = owner.field(parts.version_field());
    let eks = parts.holder.filter(|holder| holder.record().eks_name.is_some());
    let (Some(machines), Some(eks)) = (parts.machines, eks) else { return (None, &NULL) };
    let Some(block) = machines.record().machine_spec else { return (None, &NULL) };
    let spec = machines.field(block);
    if machines.record().group == Some(Group::NodeGroup) && spec.is_null() {
        // A new node group gets the control plane's version.
        let version = if machines.has_own_finalizer() { version } else { eks.field(path!(spec.version)) };
        let is_al2 = machines.field(AMI_TYPE).as_text().is_none_or(|name| name.starts_with("AL2_"));
        return (is_al2.then(|| (machines, AMI_TYPE.clone())), version);
    }
    let has_own_lookup = |spec: &Json| {
        ["imageLookupFormat", "imageLookupOrg", "imageLookupBaseOS"].iter().any(|key| !spec.get(key).is_blank())
    };
    let is_al2 = spec.field(path!(ami.id)).is_blank()
        && !has_own_lookup(spec)
        && !has_own_lookup(eks.json.get("spec"))
        && ["", "AmazonLinux", "AmazonLinuxGPU"].contains(&spec.field(path!(ami.eksLookupType)).text());
    (is_al2.then(|| (machines, block.join(path!(ami.eksLookupType)))), version)
}
