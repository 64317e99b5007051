//! What the CRDs and CAPA's own webhook fill in.

use crate::model::object::{Json, Map, Object, Path, path};

pub struct DefaultValue {
    /// The default applies where this block is present.
    block: &'static Path,
    field: &'static Path,
    json: &'static str,
    is_in_v1beta1: bool,
}

impl DefaultValue {
    pub const fn new(block: &'static Path, field: &'static Path, json: &'static str) -> Self {
        Self { block, field, json, is_in_v1beta1: true }
    }

    pub const fn since_v1beta2(block: &'static Path, field: &'static Path, json: &'static str) -> Self {
        Self { block, field, json, is_in_v1beta1: false }
    }

    pub fn value(&self) -> Json {
        // A test proves that every default parses.
        serde_json::from_str(self.json).unwrap_or_default()
    }
}

impl Object {
    /// Fills in the defaults that the object would have by the time that the guard sees it.
    pub fn apply_defaults(&mut self) {
        self.apply_defaults_of(self.is_v1beta1());
    }

    pub fn apply_defaults_of(&mut self, is_v1beta1: bool) {
        self.fill(self.record().defaults, is_v1beta1);
        self.apply_template_defaults();
    }

    /// Fills in what CAPA's webhook stores in a template. A patch of a ClusterClass can rely on those fields.
    fn apply_template_defaults(&mut self) {
        const SPEC: &Path = path!(spec.template.spec);
        let made = self.kind.is_template().then(|| self.reference().made_kind());
        let Some(made) = made.filter(|made| !made.record().template_defaults.is_empty()) else { return };
        let mut json = Json::Null;
        json.set_field(
            path!(spec),
            if self.field(SPEC).is_null() { Json::Map(Map::default()) } else { self.field(SPEC).clone() },
        );
        let mut object = Object::with_kind(made, json);
        object.fill(object.record().template_defaults, self.is_v1beta1());
        object.fill(object.record().defaults, self.is_v1beta1());
        self.json.set_field(SPEC, object.json.get("spec").clone());
    }

    fn fill(&mut self, defaults: &[&[DefaultValue]], is_v1beta1: bool) {
        for default in defaults.iter().copied().flatten().filter(|default| default.is_in_v1beta1 || !is_v1beta1) {
            let mut lacking = Vec::new();
            default.block.for_each(&self.json, |block, indexes| {
                if block.is_map() && block.field(default.field).is_null() {
                    lacking.push(default.block.with_indexes(indexes).join(default.field));
                }
            });
            for field in lacking {
                self.json.set_field(&field, default.value());
            }
        }
    }

    /// Whether `value` is what a default would put into that field of this object.
    pub fn would_default_to(&self, field: &Path, value: &Json) -> bool {
        self.record().defaults.iter().copied().flatten().any(|default| {
            field.steps().strip_prefix(default.block.steps()) == Some(default.field.steps())
                && self.field(default.block).is_map()
                && default.value() == *value
        })
    }
}
