//! Whether the tool that manages an object leaves it alone when it is removed from the manifests.

use crate::model::object::{Object, marks};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Deleted,
    Kept,
    /// It has a keep mark, and nothing shows that the mark is for the tool that manages it.
    Unknown,
}

struct Tool {
    /// Only what the tool itself writes counts. A chart sets `managed-by: Helm` even where Argo CD renders it.
    manages: fn(&Object) -> bool,
    keeps: fn(&Object) -> bool,
}

const ARGO_CD: Tool = Tool {
    manages: |object| object.annotation(marks::ARGO_TRACKING_ID).or(object.label(marks::ARGO_INSTANCE)).is_some(),
    keeps: |object| {
        let options = object.annotation(marks::ARGO_SYNC_OPTIONS).unwrap_or_default();
        options.split(',').any(|option| option.trim() == "Prune=false")
    },
};
const FLUX: Tool = Tool {
    manages: |object| object.label(marks::FLUX_NAME).is_some(),
    keeps: |object| [object.annotation(marks::FLUX_PRUNE), object.label(marks::FLUX_PRUNE)].contains(&Some("disabled")),
};
const HELM: Tool = Tool {
    manages: |object| object.annotation(marks::HELM_RELEASE).is_some(),
    keeps: |object| object.annotation(marks::HELM_RESOURCE_POLICY) == Some("keep"),
};

/// `forms` are the previous manifest and the stored object, which may each show more than the other.
pub fn fate(forms: [&Object; 2]) -> Fate {
    let tools = [ARGO_CD, FLUX, HELM];
    let keeps = |tool: &Tool| forms.into_iter().any(tool.keeps);
    let managers: Vec<_> = tools.iter().filter(|tool| forms.into_iter().any(tool.manages)).map(keeps).collect();
    match (managers.contains(&true), managers.contains(&false)) {
        (true, false) => Fate::Kept,
        (false, true) => Fate::Deleted,
        (false, false) if !tools.iter().any(keeps) => Fate::Deleted,
        // With several tools, one may have left its labels behind in a migration.
        _ => Fate::Unknown,
    }
}
