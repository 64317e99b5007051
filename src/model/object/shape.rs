//! Which parts of a JSON text are worth reading.

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Whole,
    /// A map, of which only these keys are read.
    Only(&'static [(&'static str, Shape)]),
    /// A Kubernetes object without `status` and `managedFields`, which are large.
    Object,
    Metadata,
}

/// The shape of a string, number or boolean. A map or list in its place is read as empty.
pub const SCALAR: Shape = Shape::Only(&[]);

/// [`Shape::Object`], with the parts of `status` that say how far the controllers have come.
pub const OBJECT_WITH_CONDITIONS: Shape = Shape::Only(&with_conditions(Shape::Metadata));
/// The same, with `managedFields`.
pub const OBJECT_WITH_MANAGERS: Shape = Shape::Only(&with_conditions(Shape::Whole));

const fn with_conditions(metadata: Shape) -> [(&'static str, Shape); 5] {
    [("apiVersion", SCALAR), ("kind", SCALAR), ("metadata", metadata), ("spec", Shape::Whole), ("status", STATUS)]
}

const STATUS: Shape = Shape::Only(&[
    ("bootstrapReady", SCALAR),
    ("conditions", Shape::Whole),
    ("controlPlaneReady", SCALAR),
    ("deprecated", Shape::Whole),
    ("infrastructureReady", SCALAR),
    ("initialization", Shape::Whole),
    ("nodeRef", Shape::Whole),
    ("observedGeneration", SCALAR),
    ("phase", SCALAR),
    ("v1beta2", Shape::Whole),
]);

impl Shape {
    /// The shape of the value under a key, or `None` to skip it.
    pub fn of_entry(self, key: &str) -> Option<Self> {
        match self {
            Self::Only(keys) => keys.iter().find(|(wanted, _)| *wanted == key).map(|(_, shape)| *shape),
            Self::Object if key == "status" => None,
            Self::Object if key == "metadata" => Some(Self::Metadata),
            Self::Metadata if key == "managedFields" => None,
            _ => Some(Self::Whole),
        }
    }
}
