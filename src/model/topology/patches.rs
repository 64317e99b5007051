//! Applies a class's inline patches to one of its templates.

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation, ReplaceOperation};
use serde::Deserialize;

use super::budget::{Budget, check_depth};
use super::fields::PATCHES;
use super::go_template::{Failure, Templates};
use super::state::Part;
use super::variables::Variables;
use super::{Rendered, unknown};
use crate::model::object::{Json, Map, Object, Path, Reference, path};
use crate::util::text::{self, one_line, quoted};

/// What each step of a path is charged, since it may become an unknown value.
const UNKNOWN_BYTES: usize = 1024;
const METADATA: [&Path; 2] = [path!(spec.template.metadata.labels), path!(spec.template.metadata.annotations)];

/// One use of a template, which a patch may select.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub class: &'a Object,
    pub part: Part<'a>,
    /// A pool's entry in the Cluster.
    pub entry: &'a Json,
    /// The class's reference to the template.
    pub reference: &'a Json,
}

/// A patch that fails in Cluster API too.
#[derive(Clone, Debug)]
pub struct BrokenPatch {
    pub name: String,
    pub cause: String,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An operation does not fit the template.
    Operation,
    /// The same, but the template as Cluster API reads it may have defaults that the guard does not know.
    PerhapsOperation,
    /// It needs a value that the Cluster does not give, or cannot handle the one that it gives.
    Value,
}

/// Why the patches have no result. With no fault, it is only the guard that cannot work it out.
struct Stop(String, Option<Fault>);

impl From<String> for Stop {
    fn from(cause: String) -> Self {
        Self(cause, None)
    }
}

/// A patch, and its operations for the template.
struct Patch<'a> {
    json: &'a Json,
    operations: Vec<&'a Json>,
}

impl<'a> Selection<'a> {
    fn patches(self) -> Vec<Patch<'a>> {
        let of_patch = |json: &'a Json| {
            let definitions = json.get("definitions").items().iter().filter(|one| self.is_in(one.get("selector")));
            let patch =
                Patch { json, operations: definitions.flat_map(|one| one.get("jsonPatches").items()).collect() };
            (!patch.operations.is_empty() || patch.is_external()).then_some(patch)
        };
        self.class.field(PATCHES).items().iter().filter_map(of_patch).collect()
    }

    pub fn is_selected_by(self, patch: &Json) -> bool {
        self.patches().iter().any(|selecting| std::ptr::eq(selecting.json, patch))
    }

    fn is_in(self, selector: &Json) -> bool {
        let (resources, class) = (selector.get("matchResources"), self.entry.get("class").text());
        // A name can have a `*` at either end.
        let is_the_class = |name: &str| {
            name == class
                || name.strip_prefix('*').is_some_and(|end| class.ends_with(end))
                || name.strip_suffix('*').is_some_and(|start| class.starts_with(start))
        };
        ["kind", "apiVersion"].iter().all(|key| selector.get(key) == self.reference.get(key))
            && match self.part {
                Part::Infrastructure => resources.get("infrastructureCluster").is_true(),
                Part::ControlPlane => resources.get("controlPlane").is_true(),
                Part::Pool(list, _) => {
                    resources.get(list.selector).get("names").items().iter().map(Json::text).any(is_the_class)
                }
            }
    }
}

impl Patch<'_> {
    /// An extension that only validates or defines variables changes no template.
    fn is_external(&self) -> bool {
        let external = self.json.get("external");
        ["generatePatchesExtension", "generateExtension"].iter().any(|key| !external.get(key).is_blank())
    }

    /// All that the patch's result depends on, beside the template.
    fn inputs<'v>(&'v self, variables: &'v Variables) -> Vec<&'v Json> {
        let condition = self.json.get("enabledIf");
        let mut inputs = [vec![condition], variables.read_by(condition.text())].concat();
        if self.is_external() {
            inputs.extend([self.json.get("external"), &variables.all, &variables.undefined]);
        }
        inputs.extend(self.operations.iter().flat_map(|operation| inputs_of(operation, variables)));
        inputs
    }

    fn describe(&self, class: &Object, cause: &str) -> String {
        format!("the patch {} of {class}: {cause}", text::name(self.json.get("name").text()))
    }
}

fn inputs_of<'v>(operation: &'v Json, variables: &'v Variables) -> Vec<&'v Json> {
    let from = operation.get("valueFrom");
    let mut inputs = variables.read_by(from.get("template").text());
    inputs.extend(variables.at(from.get("variable").text()).into_iter().chain([operation]));
    inputs
}

/// The template's `spec` after the patches. If it cannot be rendered, that is unknown as a whole. `broken` is told if
/// a patch is to blame.
pub fn apply<'v>(
    selection: Selection<'_>,
    template: Option<&Object>,
    variables: &dyn Fn() -> &'v Rendered<Variables>,
    templates: &Templates,
    budget: &Budget,
    broken: &dyn Fn(BrokenPatch),
) -> Json {
    let (patches, original) = (selection.patches(), template.map(|template| template.json.get("spec")));
    if let Some(original) = original.filter(|_| patches.is_empty()) {
        return without_nulls(original);
    }
    let patched = || {
        let original = original.ok_or_else(|| {
            let named = Reference::read(selection.reference).as_ref().map(Reference::to_string).unwrap_or_default();
            format!("{named} is not found in {}", text::name(selection.class.namespace()))
        })?;
        let variables = variables().as_ref().map_err(String::clone)?;
        Patcher::new(selection.class, original, variables, templates, budget)?.apply_all(&patches, &|mut patch| {
            if patch.fault == Fault::Operation && !template.is_some_and(|one| is_complete(one, selection.reference)) {
                patch.fault = Fault::PerhapsOperation;
            }
            broken(patch);
        })
    };
    patched().unwrap_or_else(|cause: String| {
        let inputs =
            variables().as_ref().map(|known| patches.iter().flat_map(|patch| patch.inputs(known)).collect::<Vec<_>>());
        let template = original.unwrap_or(selection.reference.get("name"));
        Json::deserialize(unknown::value(&cause, (template, inputs))).unwrap_or_default()
    })
}

/// Whether the template has every field that it has when Cluster API reads it. A manifest lacks what a webhook fills in.
fn is_complete(template: &Object, reference: &Json) -> bool {
    let made = template.reference().made_kind();
    let has_known_defaults = !made.record().template_defaults.is_empty() || made.name.starts_with("Kubeadm");
    template.api_version() == reference.get("apiVersion").text()
        && (template.is_dump() || (has_known_defaults && !template.is_v1beta1()))
}

struct Patcher<'a> {
    class: &'a Object,
    variables: &'a Variables,
    templates: &'a Templates,
    budget: &'a Budget,
    document: serde_json::Value,
}

impl<'a> Patcher<'a> {
    fn new(
        class: &'a Object,
        spec: &Json,
        variables: &'a Variables,
        templates: &'a Templates,
        budget: &'a Budget,
    ) -> Rendered<Self> {
        let mut template: Json = [("spec", spec.clone())].into_iter().collect();
        for map in METADATA {
            if template.field(map).is_null() {
                template.set_field(map, Json::Map(Map::default()));
            }
        }
        budget.refill();
        budget.spend_on(&template)?;
        Ok(Self { class, variables, templates, budget, document: template.to_value() })
    }

    fn apply_all(mut self, patches: &[Patch<'_>], broken: &dyn Fn(BrokenPatch)) -> Rendered<Json> {
        for patch in patches {
            let Err(Stop(cause, fault)) = self.apply(patch) else { continue };
            let described = patch.describe(self.class, &cause);
            if let Some(fault) = fault.filter(|_| !self.budget.has_given_up() && !self.budget.is_out_of_time()) {
                broken(BrokenPatch { name: patch.json.get("name").text().to_owned(), cause, fault });
            }
            return Err(described);
        }
        let mut template = Json::deserialize(&self.document).map_err(|error| error.to_string())?;
        for map in METADATA.into_iter().chain([path!(spec.template.metadata)]) {
            if template.field(map).is_blank() {
                template.remove_field(map);
            }
        }
        Ok(without_nulls(template.get("spec")))
    }

    fn apply(&mut self, patch: &Patch<'_>) -> Result<(), Stop> {
        let condition = patch.json.get("enabledIf").text();
        let undecided = match if condition.is_empty() { Ok(Json::Bool(true)) } else { self.evaluate(condition) } {
            Ok(Json::Bool(true)) => None,
            Ok(_) => return Ok(()),
            Err(Failure::Unsupported(cause)) => Some(cause),
            Err(Failure::Error(cause)) => return Err(Stop(one_line(&cause), Some(Fault::Value))),
        };
        if patch.is_external() {
            return Err("it is external, so only its extension knows what it does".to_owned().into());
        }
        let misfit = |cause| Stop(cause, Some(Fault::Operation));
        for operation in &patch.operations {
            self.budget.check_time()?;
            let written = operation.get("path").text();
            let path = PointerBuf::parse(written)
                .map_err(|_| misfit(format!("{} is not a valid JSON pointer", quoted(written))))?;
            check_depth(path.count())?;
            self.budget.spend(path.count() * UNKNOWN_BYTES)?;
            unknown::extend_to(&mut self.document, &path);
            let describe = |cause: &str| {
                let cause =
                    format!("{}, so the value that it writes to {} is not checked", one_line(cause), quoted(written));
                patch.describe(self.class, &cause)
            };
            if let Some(cause) = &undecided {
                let inputs = (condition, self.variables.read_by(condition), inputs_of(operation, self.variables));
                unknown::mark(&mut self.document, &path, &describe(cause), inputs);
                continue;
            }
            let value = || match self.value(operation) {
                Ok(value) => Ok(value),
                Err(Failure::Unsupported(cause)) => {
                    Ok(unknown::value(&describe(&cause), inputs_of(operation, self.variables)))
                }
                Err(Failure::Error(cause)) => {
                    // Cluster API has builtins that the guard lacks, such as a new Cluster's uid.
                    let from = |key| operation.get("valueFrom").get(key).text();
                    let is_builtin =
                        from("variable").starts_with("builtin") || from("template").contains("cluster.uid");
                    Err(Stop(one_line(&cause), (!is_builtin).then_some(Fault::Value)))
                }
            };
            let operations = [match operation.get("op").text() {
                "add" => PatchOperation::Add(AddOperation { path, value: value()? }),
                "replace" => PatchOperation::Replace(ReplaceOperation { path, value: value()? }),
                "remove" => PatchOperation::Remove(RemoveOperation { path }),
                other => return Err(misfit(format!("{} is not add, replace or remove", quoted(other)))),
            }];
            json_patch::patch_unsafe(&mut self.document, &operations).map_err(|error| {
                misfit(format!("cannot {} {}: {}", operation.get("op").text(), quoted(error.path.as_str()), error.kind))
            })?;
        }
        Ok(())
    }

    fn value(&self, operation: &Json) -> Result<serde_json::Value, Failure> {
        let from = |key| Some(operation.get("valueFrom").get(key).text()).filter(|text| !text.is_empty());
        let value = match (operation.entry("value"), from("variable"), from("template")) {
            (Some(value), None, None) => value.clone(),
            (None, Some(path), None) => self.variables.at(path)?.clone(),
            (None, None, Some(source)) => self.evaluate(source)?,
            _ => return Err("an operation needs exactly one of value, variable and template".to_owned().into()),
        };
        self.budget.spend_on(&value)?;
        Ok(value.to_value())
    }

    fn evaluate(&self, source: &str) -> Result<Json, Failure> {
        self.templates.evaluate(source, self.variables.data())
    }
}

fn without_nulls(json: &Json) -> Json {
    match json {
        Json::Map(_) => {
            let entries = json.entries().iter().filter(|(_, value)| !value.is_null());
            entries.map(|(key, value)| (key.clone(), without_nulls(value))).collect()
        }
        Json::List(items) => Json::List(items.iter().map(without_nulls).collect()),
        scalar => scalar.clone(),
    }
}
