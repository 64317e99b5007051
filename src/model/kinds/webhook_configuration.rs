use super::record::Record;
use crate::model::object::Kind;

pub static WEBHOOK_CONFIGURATION: Record = Record {
    kind: &Kind::fixed(
        "admissionregistration.k8s.io",
        "ValidatingWebhookConfiguration",
        "validatingwebhookconfigurations",
    ),
    versions: &["v1"],
    is_cluster_scoped: true,
    ..Record::BASE
};
