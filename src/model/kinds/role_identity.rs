use super::record::lock::{self, Lock, LockTable, Unless, When};
use super::record::reaction::Reaction::Update;
use super::record::{IdentityRef, Record, Role};
use crate::model::finding::Severity::Overridable;
use crate::model::object::account::Account;
use crate::model::object::kind::INFRASTRUCTURE_GROUP;
use crate::model::object::{Kind, path};

pub static ROLE_IDENTITY: Record = Record {
    kind: &Kind::fixed(INFRASTRUCTURE_GROUP, "AWSClusterRoleIdentity", "awsclusterroleidentities"),
    is_cluster_scoped: true,
    role: Role::Identity,
    identity: Some(IdentityRef::Optional(path!(spec.sourceIdentityRef))),
    role_arn: Some(path!(spec.roleARN)),
    allowed_namespaces: Some(path!(spec.allowedNamespaces)),
    locks: &[LockTable::new(lock::SPEC, &[ACCOUNT_LOCK])],
    reactions: &[&[(Update, &[path!(spec)])]],
    ..Record::BASE
};

const ACCOUNT_LOCK: Lock = Lock::new(
    path!(roleARN),
    When {
        doc: "when its account changes",
        holds: |edit| {
            Account::of_arn(edit.was.text()).zip(Account::of_arn(edit.now.text())).is_some_and(|(was, now)| was != now)
        },
    },
    Overridable,
    "CAPA cannot see its resources from another AWS account, so deleting the cluster would leave them behind",
)
.unless(Unless::Unused)
.fix("Choose a role in the old account. To use another account, create a new identity.");
