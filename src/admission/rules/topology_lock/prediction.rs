//! What the topology controller would do to a Cluster's target, and which locks that breaks.

use super::unpredicted::{Predicted, Unpredicted};
use super::wording;
use crate::admission::rules::{RuleContext, immutable_field, provisioned_subnet};
use crate::model::change::{Action, Change};
use crate::model::facts::{Facts, LookupError, LookupResult, Query};
use crate::model::finding::{Finding, Severity};
use crate::model::object::{Json, Kind, NULL, Object, Path, Reference, Sides, Step, path, subnet};
use crate::model::policy::{Level, Policy};
use crate::model::topology::{self, Part, Renderer, State, unknown};
use crate::util::text;

/// The AWSCluster or AWSManagedControlPlane that a live Cluster refers to.
pub fn target_of(cluster: &Object) -> Option<Reference> {
    cluster.references().find(|part| part.record().network.is_some()).filter(|_| !cluster.is_terminating())
}

pub fn live_target<'a>(facts: &'a Facts, cluster: &Object, target: &Reference) -> LookupResult<Option<&'a Object>> {
    Ok(facts.get(Query::target(target, cluster.namespace()))?.filter(|target| !target.is_terminating()))
}

pub fn class_of<'a>(facts: &'a Facts, cluster: &Object) -> Predicted<&'a Object> {
    let (namespace, name) =
        cluster.class_name().map(|(namespace, name)| (text::name(namespace), text::name(name))).unwrap_or_default();
    facts
        .class_of(cluster)?
        .ok_or_else(|| Unpredicted::Unrenderable(format!("ClusterClass {name} is not found in {namespace}")))
}

/// The state with the one template that the target is rendered from.
pub fn state_of<'a>(facts: &'a Facts, cluster: &Object, class: &Object, target: &Kind) -> Predicted<State<'a>> {
    let (mut state, part) = (State::new(cluster, Some(class)), Part::of_holder(&Reference::new(target, "")));
    if state.own_template(part).is_none_or(|template| template.made_kind() != *target) {
        return Err(Unpredicted::Unrenderable(format!("{class} names no {target}Template")));
    }
    state.find_templates([part], |key| facts.get(Query::of(key)))?;
    Ok(state)
}

pub struct Prediction<'a> {
    renderer: &'a Renderer,
    pub target: &'a Object,
    old_rendering: Json,
    pub result: Object,
    /// What the lock rules say of the write, each on its field of the target.
    pub violations: Vec<Finding>,
    /// Why a part of either rendering is not known, and so was not judged.
    pub unjudged: Option<String>,
}

impl<'a> Prediction<'a> {
    /// Predicts the write that follows from a change of state. With no old one, the whole rendering is applied.
    pub fn new(
        context: &RuleContext<'_>,
        renderer: &'a Renderer,
        target: &'a Object,
        states: Sides<Option<&State<'_>>>,
    ) -> Predicted<Self> {
        let part = Part::of_holder(&target.reference());
        let renderings = states.map(|state| state.map(|state| render(renderer, state, part)).unwrap_or_default());
        let unjudged = why_unjudged(renderer, renderings.as_ref())?;
        let result = topology::after_apply(target, renderings.as_ref());
        let violations = if result == *target { Vec::new() } else { violations(context, target, &result)? };
        Ok(Self { renderer, target, old_rendering: renderings.old, result, violations, unjudged })
    }

    /// For each violation, the edits without which its field would be another, or would not be rendered.
    pub fn causes(&self, states: Sides<&State<'_>>) -> Vec<Vec<Path>> {
        let (mut causes, part) = (vec![Vec::new(); self.violations.len()], Part::of_holder(&self.target.reference()));
        let reverts = if causes.is_empty() { Vec::new() } else { self.renderer.reverts(states) };
        for revert in reverts.iter().filter(|revert| revert.may_reach(part, states)) {
            let undone = render(self.renderer, &revert.apply(states), part);
            if self.renderer.is_out_of_time() {
                break;
            }
            let result = topology::after_apply(self.target, Sides { old: &self.old_rendering, new: &undone });
            let is_to_blame = |field: &Path| self.result.field(field) != self.counterpart(&result, field);
            for (causes, violation) in causes.iter_mut().zip(&self.violations) {
                causes.extend(violation.field.as_ref().is_none_or(is_to_blame).then(|| revert.field.clone()));
            }
        }
        causes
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

/// What the controller applies to the target. It takes an EKS version there one step at a time, so that is left out.
fn render(renderer: &Renderer, state: &State<'_>, part: Part<'_>) -> Json {
    let rendered = renderer.render(state, part, None);
    let mut json = rendered.map(|rendered| rendered.object.json).unwrap_or_default();
    for field in [path!(apiVersion), path!(metadata.name), path!(spec.version), path!(spec.replicas)] {
        json.remove_field(field);
    }
    json
}

/// Why a part of either rendering is not known. If the time has run out, a retry may cure that.
fn why_unjudged(renderer: &Renderer, renderings: Sides<&Json>) -> LookupResult<Option<String>> {
    match renderings.map(unknown::cause).latest().map(str::to_owned) {
        Some(cause) if renderer.is_out_of_time() => Err(LookupError::Failed(cause)),
        cause => Ok(cause),
    }
}

/// Every field of the kind that [`violations`] can report on.
pub fn locked_fields(policy: &Policy, kind: &Kind) -> Vec<Path> {
    let built_in = kind.record().locks.iter().flat_map(|table| table.fields().map(|(field, _)| field));
    let of_policy = policy.locks_of(kind).flat_map(|lock| lock.fields()).map(|field| field.up_to_list());
    built_in.chain(of_policy).chain(kind.record().network.map(|network| network.subnets.clone())).collect()
}

/// The locked fields in which the target's rendering changes, and whether all of it is known.
pub fn edited_locks(
    renderer: &Renderer,
    target: &Reference,
    states: Sides<&State<'_>>,
    locks: &[Path],
) -> (Vec<Path>, Predicted) {
    let renderings = states.map(|state| render(renderer, state, Part::of_holder(target)));
    let doubt = why_unjudged(renderer, renderings.as_ref()).map_err(Unpredicted::Lookup);
    let doubt = doubt.and_then(|cause| cause.map(Unpredicted::Unrenderable).map_or(Ok(()), Err));
    if !renderings.as_ref().differ() {
        return (Vec::new(), doubt);
    }
    // A block that comes or goes takes the defaults of its locked fields with it.
    let is_edited = |lock: &&Path| {
        let mut values = renderings.as_ref();
        for step in lock.steps() {
            match step {
                Step::Key(key) if !values.map(Json::is_null).differ() => values = values.get(key),
                _ => break,
            }
        }
        values.differ()
    };
    (locks.iter().filter(is_edited).cloned().collect(), doubt)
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
    let state = state_of(context.facts, cluster, class, &target.kind)?;
    let violations = Prediction::new(context, &renderer, target, Sides { old: None, new: Some(&state) })?.violations;
    Ok(violations.into_iter().map(|violation| wording::predicted(violation, target, "")).collect())
}
