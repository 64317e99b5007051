//! Objects, with the earlier ways to spell a path and to name a kind.

use std::fmt;
use std::str::FromStr;

use crate::internal::kinds::shared::network::NETWORK;
use crate::internal::object::Path;
pub use crate::internal::object::{Json, Kind, Map, NULL, Object, PathError, Reference};
pub use crate::internal::policy::lock_path::{FieldPath, Step};

pub mod cidr {
    pub use crate::internal::object::cidr::{Outermost, parse};
}

pub mod patch {
    pub use crate::internal::object::patch::between;
}

pub mod shape {
    pub use crate::internal::object::shape::{SCALAR, Shape};
}

pub mod skim {
    pub use crate::internal::object::reader::read;
}

pub mod marks {
    pub use crate::internal::object::marks::{
        CLUSTER_NAME, CONVERSION_DATA, DELETE_FOR_MOVE, HELM_RELEASE, HELM_RESOURCE_POLICY, LAST_APPLIED, MANAGED_BY,
        OVERRIDE, PAUSED, PROTECTED, PROVIDER, RESOURCE_GC, RESOURCE_GC_TASKS, TOPOLOGY_DRY_RUN, TOPOLOGY_OWNED,
        VELERO_RESTORE,
    };

    pub const CLUSTER_FINALIZER: &str = crate::internal::kinds::CLUSTER.finalizer.unwrap().name;
    pub const AWS_CLUSTER_FINALIZER: &str = crate::internal::kinds::AWS_CLUSTER.finalizer.unwrap().name;
}

pub mod kind {
    use std::borrow::Cow;

    use crate::internal::kinds;
    pub use crate::internal::object::kind::{CAPI_GROUP, INFRASTRUCTURE_GROUP, Kind};

    macro_rules! copies {
        ($($name:ident)*) => {$(
            #[deprecated = "use `Kind::new`"]
            pub static $name: Kind = match kinds::$name.kind {
                Kind { group: Cow::Borrowed(group), name: Cow::Borrowed(name), plural: Cow::Borrowed(plural) } => {
                    Kind::fixed(group, name, plural)
                }
                _ => unreachable!(),
            };
        )*};
    }

    copies! {
        CLUSTER AWS_CLUSTER AWS_MACHINE_TEMPLATE CLUSTER_CLASS MACHINE MACHINE_DEPLOYMENT MACHINE_POOL MACHINE_SET
        KUBEADM_CONTROL_PLANE AWS_MANAGED_CONTROL_PLANE AWS_MANAGED_CLUSTER AWS_MACHINE AWS_MACHINE_POOL
        AWS_MANAGED_MACHINE_POOL CONTROLLER_IDENTITY ROLE_IDENTITY STATIC_IDENTITY NAMESPACE CRD
    }

    #[deprecated = "a later release may guard more kinds than these"]
    pub static GUARDED: [&Kind; 3] = [&CLUSTER, &AWS_CLUSTER, &AWS_MACHINE_TEMPLATE];
    #[deprecated = "use `Kind::new`"]
    pub static IDENTITIES: [&Kind; 3] = [&CONTROLLER_IDENTITY, &ROLE_IDENTITY, &STATIC_IDENTITY];
}

#[deprecated = "run `capi-guard check`"]
pub mod defaults {
    use super::{Json, Object};

    pub fn apply(object: &mut Object) {
        object.apply_defaults();
    }

    pub fn would_fill(object: &Object, field: &str, value: &Json) -> bool {
        field.parse().is_ok_and(|field| object.would_default_to(&field, value))
    }
}

#[deprecated = "use `Review::respond`"]
pub mod diff {
    use super::{FieldPath, Json};
    use crate::internal::object::diff as real;

    pub fn changed_leaves(path: &FieldPath, old: &Json, new: &Json, changed: &mut dyn FnMut(&FieldPath, &Json, &Json)) {
        real::changed_leaves(&path.to_path(), old, new, &mut |leaf, was, now| {
            changed(&FieldPath::from_path(leaf), was, now)
        });
    }

    pub fn is_set(path: &FieldPath, root: &Json) -> bool {
        real::is_set(&path.to_path(), root)
    }
}

pub mod subnet {
    use super::{NETWORK, Object};
    use crate::internal::object::subnet as real;
    pub use crate::internal::object::subnet::{Subnet, Traits};

    #[deprecated = "it holds only for some kinds"]
    pub const SUBNETS: &str = "spec.network.subnets";

    #[deprecated = "it holds only for some kinds"]
    pub fn subnets(aws_cluster: &Object) -> Vec<Subnet<'_>> {
        NETWORK.subnets_of(aws_cluster)
    }

    #[deprecated = "it holds only for some kinds"]
    pub fn pair<'a>(old: &'a Object, new: &'a Object) -> Vec<(Subnet<'a>, Option<Subnet<'a>>)> {
        real::pair(old.field(NETWORK.subnets), new.field(NETWORK.subnets))
    }

    impl Subnet<'_> {
        #[deprecated = "it holds only for some kinds"]
        pub fn field(&self, key: &str) -> String {
            format!("{SUBNETS}[{}].{key}", self.index)
        }
    }
}

#[deprecated = "use `get`, `get_mut` or a `FieldPath`"]
impl Json {
    pub fn at(&self, dotted: &str) -> &Json {
        dotted.split('.').fold(self, Self::get)
    }

    pub fn at_mut(&mut self, dotted: &str) -> Option<&mut Json> {
        dotted.split('.').try_fold(self, Self::get_mut)
    }

    pub fn slot<'k>(&mut self, keys: impl IntoIterator<Item = &'k str>) -> Option<&mut Json> {
        keys.into_iter().try_fold(self, Self::entry_or_null)
    }

    pub fn set<'k>(&mut self, keys: impl IntoIterator<Item = &'k str>, value: Json) -> bool {
        self.slot(keys).map(|slot| *slot = value).is_some()
    }
}

#[deprecated = "read `json` with `get` or a `FieldPath`"]
impl Object {
    pub fn at(&self, dotted: &str) -> &Json {
        self.json.at(dotted)
    }

    pub fn pauses(&self) -> impl Iterator<Item = (FieldPath, String)> {
        self.unpause_commands().map(|(field, command)| (FieldPath::from_path(field), command))
    }

    pub fn vpc_id(&self) -> Option<&str> {
        NETWORK.vpc_id_of(self)
    }
}

impl FieldPath {
    pub fn of_keys<'k>(keys: impl IntoIterator<Item = &'k str>) -> Self {
        Self(keys.into_iter().map(|key| Step::Key(key.to_owned())).collect())
    }

    pub fn annotation(key: &str) -> Self {
        Self::from_path(&Path::annotation(key))
    }

    pub fn read<'a>(&self, root: &'a Json) -> &'a Json {
        root.field(&self.to_path())
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    pub fn within<T>(&mut self, step: Step, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.0.push(step);
        let result = visit(self);
        self.0.pop();
        result
    }
}

impl FromStr for FieldPath {
    type Err = PathError;

    fn from_str(path: &str) -> Result<Self, PathError> {
        path.parse().map(|path| Self::from_path(&path))
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_path().fmt(out)
    }
}
