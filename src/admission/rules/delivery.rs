//! Which delivery tool owns an object, whether that tool is who deletes it, and how to keep it from doing so.

use crate::model::change::Change;
use crate::model::finding::Fix;
use crate::model::object::{Object, marks};

/// An Argo CD application, a Flux Kustomization or a Helm release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner<'a> {
    Application(&'a str),
    Kustomization { name: &'a str, namespace: &'a str },
    Release { name: &'a str, namespace: &'a str },
}

impl<'a> Owner<'a> {
    /// The object's owners, at most one for each tool. A label alone counts only if `user` is Argo CD's own account.
    pub fn all_of(object: &'a Object, user: &str) -> impl Iterator<Item = Self> + use<'a> {
        [Self::application(object, user), Self::kustomization(object), Self::release(object)].into_iter().flatten()
    }

    /// The owners whose own work this delete may be, so that they may go on to other objects.
    pub fn sending(change: Change<'a>) -> impl Iterator<Item = Self> {
        let may_send = move |owner: &Self| !change.is_simulated && owner.deletes_as(change.user);
        Self::all_of(change.object(), change.user).filter(may_send)
    }

    fn application(object: &'a Object, user: &str) -> Option<Self> {
        if let Some(id) = given(object.annotation(marks::ARGO_TRACKING_ID)) {
            // A copy carries the original's id, and Argo CD does not take it for its own.
            let (application, tracked) = id.split_once(':')?;
            let itself = format!("{}/{}:{}/{}", object.kind.group, object.kind.name, object.namespace(), object.name());
            return (!application.is_empty() && tracked == itself).then_some(Self::Application(application));
        }
        let account = service_account(user)?;
        let is_argo = ["argocd-application-controller", "argocd-manager"].iter().any(|name| account.ends_with(name));
        let label = given(object.label(marks::ARGO_INSTANCE)).or(given(object.label(marks::INSTANCE)));
        label.filter(|_| is_argo).map(Self::Application)
    }

    fn kustomization(object: &'a Object) -> Option<Self> {
        let [name, namespace] = [marks::FLUX_NAME, marks::FLUX_NAMESPACE].map(|key| given(object.label(key)));
        Some(Self::Kustomization { name: name?, namespace: namespace? })
    }

    pub fn release(object: &'a Object) -> Option<Self> {
        let [name, namespace] = [marks::HELM_RELEASE, marks::HELM_NAMESPACE].map(|key| given(object.annotation(key)));
        Some(Self::Release { name: name?, namespace: namespace? })
    }

    /// Whether a delete by this user may be the tool's own work. A review does not show the user agent.
    fn deletes_as(self, user: &str) -> bool {
        match self {
            // A request by `argocd-server` comes from a person who uses Argo CD's UI.
            Self::Application(_) => service_account(user).is_some_and(|account| !account.ends_with("argocd-server")),
            Self::Kustomization { .. } => service_account(user).is_some(),
            Self::Release { .. } => true,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Application(_) => "Argo CD application",
            Self::Kustomization { .. } => "Flux Kustomization",
            Self::Release { .. } => "Helm release",
        }
    }

    /// The annotation with which the tool leaves the object alone.
    fn keep_mark(self, object: &Object) -> Fix {
        let (tool, key, value) = match self {
            Self::Application(_) if object.kind.is_template() => {
                ("Argo CD", marks::ARGO_SYNC_OPTIONS, "PruneLast=true,Delete=false")
            }
            Self::Application(_) => ("Argo CD", marks::ARGO_SYNC_OPTIONS, "Prune=false,Delete=false"),
            Self::Kustomization { .. } => ("Flux", marks::FLUX_PRUNE, "disabled"),
            Self::Release { .. } => ("Helm", marks::HELM_RESOURCE_POLICY, "keep"),
        };
        Fix::entry(format!("To make {tool} leave this object to Cluster API, add this annotation:"), key, value)
    }
}

/// How to keep each of these owners from deleting the object. Empty if there is no owner.
pub fn keep_fixes<'a>(object: &Object, owners: impl IntoIterator<Item = Owner<'a>>) -> Vec<Fix> {
    // Argo CD never deletes an object that has an owner reference, so it needs no mark on one.
    let would_delete = |owner: &Owner<'_>| !matches!(owner, Owner::Application(_)) || object.owners().next().is_none();
    let mut fixes: Vec<_> = owners.into_iter().filter(would_delete).map(|owner| owner.keep_mark(object)).collect();
    if !fixes.is_empty() {
        fixes.push(Fix::new(
            "Add it only to the infrastructure cluster, the control plane and the control plane's template. A pool that has \
             it keeps running after you remove the pool.",
        ));
    }
    fixes
}

fn given(value: Option<&str>) -> Option<&str> {
    value.filter(|value| !value.is_empty())
}

fn service_account(user: &str) -> Option<&str> {
    Some(user.strip_prefix("system:serviceaccount:")?.split_once(':')?.1)
}
