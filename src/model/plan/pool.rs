//! The effects on a MachineDeployment or a MachinePool.

use super::edits::{Planner, Sides, TAGS, changes_cluster_tags, content_of};
use super::effect::{Action, Cause, Effect, Target};
use super::rollout::{self, Rollout};
use super::{group, kubeadm};
use crate::model::facts::LookupResult;
use crate::model::kinds;
use crate::model::object::{Json, NULL, Object, Path, Reference, diff, marks, path, version};

const REPLICAS: &Path = path!(spec.replicas);
const VERSION: &Path = path!(spec.template.spec.version);
const BOOTSTRAP: &Path = path!(spec.template.spec.bootstrap.configRef);
const INFRASTRUCTURE: &Path = path!(spec.template.spec.infrastructureRef);
const FAILURE_DOMAIN: &Path = path!(spec.template.spec.failureDomain);
const DATA_SECRET: &Path = path!(spec.template.spec.bootstrap.dataSecretName);
const ROLLOUT_AFTER: [&Path; 2] = [path!(spec.rolloutAfter), path!(spec.rollout.after)];
const STRATEGY: [&Path; 2] = [path!(spec.strategy.type), path!(spec.rollout.strategy.type)];

pub const ON_DELETE: &str = "the strategy is OnDelete";

pub fn effects(planner: &Planner<'_>, sides: Sides<'_>) -> LookupResult<Vec<Effect>> {
    let mut present = sides.into_iter().flatten();
    let Some(old) = present.next() else { return Ok(Vec::new()) };
    let new = present.next().unwrap_or(old);
    let name = old.label(marks::TOPOLOGY_DEPLOYMENT).or(old.label(marks::TOPOLOGY_POOL)).unwrap_or(old.name());
    let target = Target::Pool(name.to_owned());
    let replicas = [old, new].map(|side| side.field(REPLICAS));
    let mut rollout = Rollout::new([old, new].map(Object::autoscaler), replicas, Some(1), Cause::at(new, REPLICAS));
    let whole =
        |action| vec![Effect::new(action, target.clone(), vec![Cause::whole(old)]).of_machines(rollout.count_before())];
    match sides {
        [None, _] => return Ok(whole(Action::Create)),
        [_, None] => return Ok(whole(Action::Destroy)),
        _ if new.record().uses_templates => add_for_deployment(planner, [old, new], &mut rollout),
        _ => add_for_machine_pool(planner, [old, new], &mut rollout)?,
    }
    rollout.deferring.extend(edited_in_place(planner, new, new.field(BOOTSTRAP)));
    Ok(rollout.into_effects(&target))
}

pub fn repointed([old, new]: [&Json; 2]) -> bool {
    Reference::read(old) != Reference::read(new)
}

/// The edit of the named template or config, if its content is edited. No controller replaces a machine for that.
pub fn edited_in_place(planner: &Planner<'_>, user: &Object, reference: &Json) -> Option<Cause> {
    let [old, new] = planner.edits.update_of(user.namespace(), &Reference::read(reference)?)?;
    let (field, content) = content_of(new);
    kubeadm::differs([content_of(old).1, content]).then(|| Cause::at(new, field))
}

/// The causes among the fields of a pool's machine template that both kinds of pool have.
fn template_edits([old, new]: [&Object; 2]) -> [Option<Cause>; 3] {
    let at = |field: &Path| [old.field(field), new.field(field)];
    let is_rebootstrapped = repointed(at(BOOTSTRAP));
    // A MachinePool's controller writes the Secret's name itself if there is a config.
    let has_other_secret =
        new.field(BOOTSTRAP).is_blank() && diff::differs(old.field(DATA_SECRET), new.field(DATA_SECRET));
    [
        version::differs(old.field(VERSION), new.field(VERSION)).then_some(VERSION),
        is_rebootstrapped.then_some(BOOTSTRAP).or(has_other_secret.then_some(DATA_SECRET)),
        repointed(at(INFRASTRUCTURE)).then_some(INFRASTRUCTURE),
    ]
    .map(|field| field.map(|field| Cause::at(new, field)))
}

fn add_for_deployment(planner: &Planner<'_>, [old, new]: [&Object; 2], rollout: &mut Rollout) {
    rollout.replacing.extend(template_edits([old, new]).into_iter().flatten());
    if diff::differs(old.field(FAILURE_DOMAIN), new.field(FAILURE_DOMAIN)) {
        rollout.replacing.push(Cause::at(new, FAILURE_DOMAIN));
    }
    let [(_, was), (field, now)] = [old, new].map(|side| side.versioned(ROLLOUT_AFTER));
    rollout.replacing.extend(rollout::is_requested([was, now]).then(|| Cause::at(new, field)));
    rollout.deferring.extend(edited_in_place(planner, new, new.field(INFRASTRUCTURE)));
    let is_on_delete = new.versioned(STRATEGY).1.text() == "OnDelete";
    rollout.held_by = is_on_delete.then_some(ON_DELETE).or(new.is_paused().then_some("the pool is paused"));
}

fn add_for_machine_pool(planner: &Planner<'_>, [old, new]: [&Object; 2], rollout: &mut Rollout) -> LookupResult {
    let [by_version, by_bootstrap, by_group] = template_edits([old, new]);
    rollout.replacing.extend(by_group);
    let Some(reference) = Reference::read(new.field(INFRASTRUCTURE)) else { return Ok(()) };
    let holder = edited_tag_holder(planner, new)?;
    let is_group_edited = planner.edits.update_of(new.namespace(), &reference).is_some();
    if by_version.is_none() && by_bootstrap.is_none() && holder.is_none() && !is_group_edited {
        return Ok(());
    }

    let groups = planner.sides(&(new.namespace().to_owned(), reference.clone()))?;
    let (Some(refresh), [Some(old_group), Some(new_group)]) = (reference.record().refresh, groups) else {
        let causes: Vec<_> = by_version.into_iter().chain(by_bootstrap).collect();
        rollout.unknown = (!causes.is_empty())
            .then(|| (format!("the guard cannot tell how {reference} reacts to this change"), causes));
        return Ok(());
    };
    let specs = [old_group, new_group].map(|group| group.json.get("spec"));
    let [_, spec] = specs;
    rollout.held_by = group::held_by(spec);
    rollout
        .replacing
        .extend(group::refreshing_keys(refresh, specs).map(|key| Cause::at(new_group, path!(spec).key(key))));
    rollout.replacing.extend(by_version.filter(|_| group::follows_version(refresh, spec)));
    if refresh.is_by_capa { &mut rollout.replacing } else { &mut rollout.deferring }.extend(by_bootstrap);
    if group::are_tags_changed(refresh, specs, holder.map_or([&NULL; 2], |sides| sides.map(|side| side.field(TAGS)))) {
        let edited = [Some([old_group, new_group]), holder].into_iter().flatten();
        let edited = edited.filter(|[old, new]| diff::differs(old.field(TAGS), new.field(TAGS)));
        rollout.replacing.extend(edited.map(|[_, new]| Cause::at(new, TAGS)));
    }
    Ok(())
}

/// The AWSCluster or control plane of the pool's Cluster, if its tags are edited.
fn edited_tag_holder<'a>(planner: &Planner<'a>, pool: &Object) -> LookupResult<Option<[&'a Object; 2]>> {
    let Some(name) = pool.cluster_name().filter(|_| planner.edits.has_cluster_tags) else { return Ok(None) };
    let [_, cluster] = planner.sides(&(pool.namespace().to_owned(), Reference::new(kinds::CLUSTER.kind, &name)))?;
    let parts = cluster.into_iter().flat_map(Object::references);
    let mut edited = parts.filter_map(|part| planner.edits.update_of(pool.namespace(), &part));
    Ok(edited.find(|sides| changes_cluster_tags(sides.map(Some))))
}
