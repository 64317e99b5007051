//! What an EKS cluster can gain and never give up: a version, encryption and access entries.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::model::finding::Severity::{Firm, Overridable, Warning};
use crate::model::kinds::record::lock::{
    self, Block, Lock, LockTable, LockedEdit, REMOVAL, When, or_default, presence,
};
use crate::model::object::{Json, path, version};

pub const SPEC: LockTable = LockTable::new(
    lock::SPEC,
    &[
        Lock::new(path!(version), DOWNGRADE, Firm, "EKS cannot downgrade a cluster")
            .fix("Set it back. To use an older version, create a new cluster."),
        Lock::new(
            path!(version),
            JUMP,
            Warning,
            "CAPA upgrades through each minor version in turn, and an upgrade cannot be undone",
        )
        .fix("Check that nodes and add-ons can follow."),
        Lock::new(path!(encryptionConfig), REMOVAL, Firm, "EKS cannot turn encryption off")
            .compared_by(presence)
            .fix("Put the block back."),
        Lock::new(path!(accessConfig), REMOVAL, Firm, "EKS cannot go back to an earlier authentication mode")
            .compared_by(presence)
            .fix("Put the block back."),
        Lock::new(
            path!(accessConfig.authenticationMode),
            SKIPS_A_MODE,
            Overridable,
            "EKS rejects that step, and CAPA then refuses to change the mode back",
        )
        .compared_by(|mode| or_default(mode, "config_map".into()))
        .fix("Go to api_and_config_map first, and wait until EKS has applied it."),
    ],
);

pub const ENCRYPTION: LockTable = LockTable::new(
    &[Block::optional(path!(spec.encryptionConfig))],
    &[
        Lock::new(path!(provider), OTHER_KEY, Firm, "EKS cannot move a cluster to another key"),
        Lock::new(path!(provider), ENCRYPTED, Overridable, FAILS_EACH_PASS).fix("Set it back."),
        Lock::new(path!(resources), ENCRYPTED, Overridable, FAILS_EACH_PASS).compared_by(as_set).fix("Set it back."),
    ],
);

pub const ACCESS: LockTable = LockTable::new(
    &[Block::optional(path!(spec.accessConfig))],
    &[Lock::new(path!(authenticationMode), EARLIER_MODE, Firm, "EKS cannot go back to an earlier mode")
        .compared_by(|mode| or_default(mode, "config_map".into()))
        .fix("Set the old mode explicitly. If it is left out, it defaults to \"config_map\".")],
);

const FAILS_EACH_PASS: &str = "EKS cannot change a cluster's encryption, so every reconciliation by CAPA would fail";

const DOWNGRADE: When = When {
    doc: "when the major or minor version goes down",
    holds: |edit| versions(edit).is_some_and(|(was, now)| now < was),
};
const JUMP: When = When {
    doc: "when it goes up by two or more minor versions",
    holds: |edit| versions(edit).is_some_and(|((major, minor), now)| now > (major, minor.saturating_add(1))),
};
const OTHER_KEY: When =
    When { doc: "when it changes from one key to another", holds: |edit| !edit.was.is_null() && !edit.now.is_null() };
const ENCRYPTED: When = When {
    doc: "once provisioned with both `provider` and `resources`",
    holds: |edit| {
        edit.stored.is_provisioned() && ["provider", "resources"].iter().all(|key| !edit.block.get(key).is_blank())
    },
};
const SKIPS_A_MODE: When = When {
    doc: "once provisioned, from `config_map` straight to `api`",
    holds: |edit| edit.stored.is_provisioned() && (edit.was.text(), edit.now.text()) == ("config_map", "api"),
};

const EARLIER_MODE: When = When {
    doc: "when it goes back in the order `config_map`, `api_and_config_map`, `api`",
    holds: |edit| {
        let rank =
            |mode: &Json| ["config_map", "api_and_config_map", "api"].iter().position(|known| *known == mode.text());
        rank(edit.was).zip(rank(edit.now)).is_some_and(|(was, now)| now < was)
    },
};

type MajorMinor = (u64, u64);

fn versions(edit: &LockedEdit<'_>) -> Option<(MajorMinor, MajorMinor)> {
    version::major_and_minor(edit.was).zip(version::major_and_minor(edit.now))
}

fn as_set(list: &Json) -> Cow<'_, Json> {
    let items: BTreeSet<_> = list.items().iter().map(Json::text).collect();
    Cow::Owned(if items.is_empty() { Json::Null } else { Json::List(items.into_iter().map(Json::from).collect()) })
}
