//! The annotations that hand a pool's count to an autoscaler.

use super::json::Json;
use super::marks;

/// Which of the annotations a kind's controllers heed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Autoscaling {
    Never,
    /// The cluster autoscaler's minimum and maximum size.
    BySizes,
    /// Those, and `replicas-managed-by`.
    BySizesOrExternally,
}

/// What sets a count beside `replicas`. The default is that nothing does.
#[derive(Clone, Copy, Default)]
pub struct Autoscaler {
    /// The least and the most machines that the cluster autoscaler may set.
    pub range: Option<(i64, i64)>,
    /// Whether something outside Cluster API sets the count, so that `replicas` only reflects it.
    pub is_external: bool,
}

impl Autoscaler {
    pub fn read(annotations: &Json, heeded: Autoscaling) -> Self {
        let size = |key| annotations.get(key).as_text()?.parse().ok();
        let range = size(marks::AUTOSCALER_MIN_SIZE).zip(size(marks::AUTOSCALER_MAX_SIZE));
        let is_external = annotations.get(marks::REPLICAS_MANAGED_BY).as_text().is_some_and(|value| value != "false");
        Self {
            range: range.filter(|_| heeded != Autoscaling::Never),
            is_external: is_external && heeded == Autoscaling::BySizesOrExternally,
        }
    }

    pub fn owns_the_count(self) -> bool {
        self.range.is_some() || self.is_external
    }
}
