//! What the topology controller would do to a Cluster's target, and which locks that breaks.

use super::edits::Edit;
use super::state::State;
use super::unpredicted::{Predicted, Unpredicted};
use super::wording;
use crate::admission::rules::{RuleContext, immutable_field, provisioned_subnet};
use crate::model::change::{Action, Change};
use crate::model::facts::{Facts, LookupResult, Query};
use crate::model::finding::{Finding, Severity};
use crate::model::kinds;
use crate::model::object::{Json, Kind, NULL, Object, Path, Reference, Step, subnet};
use crate::model::policy::Level;
use crate::model::topology::{self, Inputs, Part, Renderer, unknown};

/// The AWSCluster or AWSManagedControlPlane that a live Cluster refers to.
pub fn target_of(cluster: &Object) -> Option<Reference> {
    cluster.references().find(|part| part.record().network.is_some()).filter(|_| !cluster.is_terminating())
}

pub fn live_target<'a>(facts: &'a Facts, cluster: &Object, target: &Reference) -> LookupResult<Option<&'a Object>> {
    Ok(facts.get(Query::target(target, cluster.namespace()))?.filter(|target| !target.is_terminating()))
}

pub fn class_of<'a>(facts: &'a Facts, cluster: &Object) -> Predicted<&'a Object> {
    let (namespace, name) = cluster.class_name().unwrap_or_default();
    existing(facts, &Reference::new(kinds::CLUSTER_CLASS.kind, name), namespace)
}

/// Asks for the templates of both classes in one round.
pub fn ask_for_templates(facts: &Facts, classes: [&Object; 2], target: &Kind) -> Predicted {
    let [old, new] = classes.map(|class| template_of(facts, class, target));
    old.and(new).map(drop)
}

fn template_of<'a>(facts: &'a Facts, class: &Object, target: &Kind) -> Predicted<&'a Object> {
    let template = Reference::read(Part::of_target(&Reference::new(target, "")).template_ref(class));
    let template = template.filter(|template| template.made_kind() == *target);
    let template = template.ok_or_else(|| Unpredicted::Unrenderable(format!("{class} names no {target}Template")))?;
    existing(facts, &template, class.namespace())
}

fn existing<'a>(facts: &'a Facts, reference: &Reference, namespace: &str) -> Predicted<&'a Object> {
    let missing =
        || Unpredicted::Unrenderable(format!("{reference} is not found in {}", crate::util::text::name(namespace)));
    facts.get(Query::target(reference, namespace))?.ok_or_else(missing)
}

pub struct Prediction<'a> {
    context: &'a RuleContext<'a>,
    renderer: &'a Renderer,
    pub target: &'a Object,
    after: State<'a>,
    old_rendering: Json,
    pub result: Object,
    /// What the lock rules say of the write, each on its field of the target.
    pub violations: Vec<Finding>,
    /// Why a part of either rendering is not known, and so was not judged.
    pub unjudged: Option<String>,
}

impl<'a> Prediction<'a> {
    /// Predicts the write that follows from a change of state. With no `before`, the whole rendering is applied.
    pub fn new(
        context: &'a RuleContext<'a>,
        renderer: &'a Renderer,
        target: &'a Object,
        before: Option<State<'_>>,
        after: State<'a>,
    ) -> Predicted<Self> {
        let render = |state| render(context.facts, renderer, state, target);
        let old_rendering = before.map(render).transpose()?.unwrap_or_default();
        let rendering = render(after)?;
        let unjudged = unknown::cause(&rendering).or(unknown::cause(&old_rendering)).map(str::to_owned);
        let result = topology::after_apply(target, &old_rendering, &rendering);
        let violations = if result == *target { Vec::new() } else { violations(context, target, &result)? };
        Ok(Self { context, renderer, target, after, old_rendering, result, violations, unjudged })
    }

    /// For each violation, whether undoing this edit alone would change its field, or fail to render.
    pub fn blames(&self, edit: &Edit<'_>) -> Vec<bool> {
        let undone = edit.undo(self.after);
        let result = render(self.context.facts, self.renderer, undone.state(), self.target)
            .map(|rendering| topology::after_apply(self.target, &self.old_rendering, &rendering));
        let is_to_blame = |violation: &Finding| match (&result, &violation.field) {
            (Ok(result), Some(field)) => self.result.field(field) != self.counterpart(result, field),
            _ => !self.renderer.is_out_of_time(),
        };
        self.violations.iter().map(is_to_blame).collect()
    }

    /// The same field in another result, in which a subnet can have another index.
    fn counterpart<'o>(&self, other: &'o Object, field: &Path) -> &'o Json {
        let Some(list) = self.target.record().network.map(|network| network.subnets) else { return other.field(field) };
        let Some([Step::Index(index), rest @ ..]) = field.steps().strip_prefix(list.steps()) else {
            return other.field(field);
        };
        let pairs = subnet::pair(self.result.field(list), other.field(list));
        let partner = pairs.iter().find(|(subnet, _)| subnet.index == *index).and_then(|(_, partner)| *partner);
        partner.map_or(&NULL, |partner| other.field(&list.index(partner.index).join(&rest.iter().cloned().collect())))
    }
}

fn render(facts: &Facts, renderer: &Renderer, State { cluster, class }: State<'_>, target: &Object) -> Predicted<Json> {
    let template = template_of(facts, class, &target.kind)?;
    let part = Part::of_target(&target.reference());
    renderer
        .render(Inputs { target: Some(target), ..Inputs::new(part, cluster, class, template) })
        .map_err(|cause| Unpredicted::of_rendering(cause, renderer))
}

fn violations(context: &RuleContext<'_>, target: &Object, result: &Object) -> LookupResult<Vec<Finding>> {
    let [mut old, mut new] = [target.clone(), result.clone()];
    old.apply_defaults();
    new.apply_defaults();
    let context = RuleContext {
        change: Change { action: Action::Update { old: &old, new: &new }, ..context.change },
        ..*context
    };
    let mut found = Vec::new();
    for rule in [&immutable_field::RULE, &provisioned_subnet::RULE] {
        let level = context.policy.level_at_deny(rule.id);
        let binds = level != Level::Off && (rule.binds_externally_managed || !target.is_externally_managed());
        if let Some(judge) = rule.change.filter(|_| binds) {
            judge(&context, &mut |violation| {
                found.push(if level == Level::Warn { violation.with_severity(Severity::Warning) } else { violation });
            })?;
        }
    }
    Ok(found)
}

/// The locks that a Cluster's present rendering breaks against its stored target. Each keeps its lock's severity.
pub fn pending_violations(context: &RuleContext<'_>, cluster: &Object) -> Predicted<Vec<Finding>> {
    let Some(target) = target_of(cluster).filter(|_| cluster.class_name().is_some()) else { return Ok(Vec::new()) };
    let Some(target) = live_target(context.facts, cluster, &target)? else { return Ok(Vec::new()) };
    let (renderer, class) = (Renderer::new(context.facts.deadline()), class_of(context.facts, cluster)?);
    let violations = Prediction::new(context, &renderer, target, None, State { cluster, class })?.violations;
    Ok(violations.into_iter().map(|violation| wording::predicted(violation, target, "")).collect())
}
