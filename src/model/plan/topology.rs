//! The effects on the control plane and the pools that a ClusterClass makes for a Cluster.

use std::collections::HashMap;

use super::control_plane::{self, Provider};
use super::edits::Planner;
use super::effect::{Action, Cause, Effect, Target};
use super::pool::ON_DELETE;
use super::rollout::{self, Rollout};
use super::template_change::{Side, TemplateChange};
use super::{group, kubeadm};
use crate::model::facts::{LookupResult, try_all};
use crate::model::kinds;
use crate::model::object::{Json, NULL, Object, Path, Reference, diff, marks, path, version};
use crate::model::topology::fields::{TOPOLOGY, VERSION};
use crate::model::topology::{Part, Pool, Workers};

const CONTROL_PLANE: &Path = path!(spec.topology.controlPlane);
const MACHINE_TEMPLATE: [&Path; 2] =
    [path!(spec.controlPlane.machineInfrastructure.ref), path!(spec.controlPlane.machineInfrastructure.templateRef)];

pub fn effects(planner: &Planner<'_>, [old, new]: [&Object; 2]) -> LookupResult<Vec<Effect>> {
    let is_metadata_edit = !std::ptr::eq(old, new) && old.json.get("spec") == new.json.get("spec");
    let keys = [old, new].map(|cluster| {
        cluster
            .class_name()
            .map(|(namespace, name)| (namespace.to_owned(), Reference::new(kinds::CLUSTER_CLASS.kind, name)))
    });
    let ([Some(old_key), Some(new_key)], false) = (keys, is_metadata_edit && !planner.follows_metadata) else {
        return Ok(Vec::new());
    };
    let [before, after] = [old_key, new_key].map(|key| planner.sides(&key));
    let classes = match (before?, after?) {
        ([Some(before), _], [_, Some(after)]) => Some([before, after]),
        _ => None,
    };
    let mut effects = Vec::new();
    if classes.is_none() && diff::differs(old.field(TOPOLOGY), new.field(TOPOLOGY)) {
        effects.push(
            Effect::new(Action::Unknown, Target::Cluster, vec![Cause::at(new, TOPOLOGY)])
                .because("its class is not found"),
        );
    }

    // With no class, nothing names a template, and only the Cluster's own edits are left.
    let [old_class, new_class] = classes.unwrap_or([old, new]);
    let sides = [(old, old_class), (new, new_class)].map(|(cluster, class)| Side { cluster, class, pool: None });
    let of_pools = Workers::BOTH.iter().map(|list| of_workers(planner, sides, list));
    effects.extend(try_all([of_control_plane(planner, sides)].into_iter().chain(of_pools))?.into_iter().flatten());
    Ok(effects)
}

fn version_cause([old, new]: [Side<'_>; 2]) -> Option<Cause> {
    version::differs(old.cluster.field(VERSION), new.cluster.field(VERSION)).then(|| Cause::at(new.cluster, VERSION))
}

fn own_template(planner: &Planner<'_>, sides: [Side<'_>; 2], part: Part) -> LookupResult<TemplateChange> {
    TemplateChange::of(planner, sides, part, sides.map(|side| part.field_in_class(side.class).clone()), false)
}

/// Adds the template's causes to one of the rollout's lists if `is_changed`, or else notes what is unknown of it.
fn add(rollout: &mut Rollout, change: TemplateChange, is_changed: bool, list: fn(&mut Rollout) -> &mut Vec<Cause>) {
    if is_changed {
        let list = list(rollout);
        let new: Vec<_> = change.causes.into_iter().filter(|cause| !list.contains(cause)).collect();
        list.extend(new);
    } else if let Some(why) = change.unknown.filter(|_| !change.causes.is_empty()) {
        rollout.unknown = Some((why, change.causes));
    }
}

fn of_control_plane(planner: &Planner<'_>, sides: [Side<'_>; 2]) -> LookupResult<Vec<Effect>> {
    let [_, new] = sides;
    let at = |field: &Path| sides.map(|side| side.cluster.field(CONTROL_PLANE).field(field));
    let cause = |field: &Path| Cause::at(new.cluster, CONTROL_PLANE.join(field));
    let mut rollout = Rollout::new(Default::default(), at(path!(replicas)), None, cause(path!(replicas)));
    let machine_fields = sides.map(|side| side.class.versioned(MACHINE_TEMPLATE).0.clone());
    let machines = TemplateChange::of(planner, sides, Part::ControlPlane, machine_fields, false);
    let (plane, machines) = (own_template(planner, sides, Part::ControlPlane)?, machines?);
    let Some(kind) = Reference::read(Part::ControlPlane.template_ref(new.class)).map(|template| template.made_kind())
    else {
        return Ok(rollout.into_effects(&Target::ControlPlane));
    };

    let mut effects = Vec::new();
    match Provider::of(&kind) {
        Provider::Eks => {
            let versions = sides.map(|side| side.cluster.field(VERSION));
            effects.extend(control_plane::upgrade(versions, Cause::at(new.cluster, VERSION)));
            effects.extend(control_plane::lost_addons(plane.specs().map(|spec| spec.get("addons")), &plane.causes));
            add(&mut rollout, plane, false, |rollout| &mut rollout.replacing);
        }
        Provider::Kubeadm => {
            rollout.replacing.extend(version_cause(sides));
            rollout
                .replacing
                .extend(rollout::is_requested(at(path!(rollout.after))).then(|| cause(path!(rollout.after))));
            let is_changed =
                !kubeadm::replacing_fields(plane.specs().map(|spec| spec.get("kubeadmConfigSpec"))).is_empty();
            add(&mut rollout, plane, is_changed, |rollout| &mut rollout.replacing);
            let is_changed = kubeadm::differs(machines.specs());
            add(&mut rollout, machines, is_changed, |rollout| &mut rollout.replacing);
        }
        Provider::Other => {
            let may_differ = |change: &TemplateChange| change.unknown.is_some() || kubeadm::differs(change.specs());
            let of_templates = [plane, machines].into_iter().filter(may_differ).flat_map(|change| change.causes);
            let causes: Vec<_> = version_cause(sides).into_iter().chain(of_templates).collect();
            rollout.unknown = (!causes.is_empty()).then(|| (control_plane::not_predicted(&kind), causes));
        }
    }
    effects.extend(rollout.into_effects(&Target::ControlPlane));
    Ok(effects)
}

/// Each pool of the list, and whether an annotation holds back its upgrade.
fn pools_of<'a>(list: &'static Workers, cluster: &'a Object) -> impl Iterator<Item = (Pool<'a>, bool)> {
    list.pools_of(cluster).scan(false, |is_behind_a_hold, pool| {
        let has = |key| pool.entry.field(path!(metadata.annotations)).entry(key).is_some();
        *is_behind_a_hold |= has(marks::HOLD_UPGRADE_SEQUENCE);
        Some((pool, *is_behind_a_hold || has(marks::DEFER_UPGRADE)))
    })
}

fn of_workers(planner: &Planner<'_>, [old, new]: [Side<'_>; 2], list: &'static Workers) -> LookupResult<Vec<Effect>> {
    let whole = |action, pool: Pool<'_>| {
        let effect =
            Effect::new(action, Target::Pool(pool.name().to_owned()), vec![Cause::at(new.cluster, pool.field())]);
        effect.of_machines(pool.entry.get("replicas").as_integer())
    };
    let mut earlier: HashMap<_, _> =
        pools_of(list, old.cluster).map(|(pool, is_held)| (pool.name(), (pool, is_held))).collect();
    let of_each = pools_of(list, new.cluster).map(|(pool, is_held)| match earlier.remove(pool.name()) {
        None => Ok(vec![whole(Action::Create, pool)]),
        Some((before, was_held)) => of_pool(planner, [old, new], [before, pool], [was_held, is_held]),
    });
    let mut effects: Vec<_> = try_all(of_each)?.into_iter().flatten().collect();
    let dropped = list.pools_of(old.cluster).filter(|pool| earlier.contains_key(pool.name()));
    effects.extend(dropped.map(|pool| whole(Action::Destroy, pool)));
    Ok(effects)
}

/// Where the class names one of the pool's two templates.
fn template_field(class: &Object, pool: Pool<'_>, key: &str) -> Path {
    let definition = pool.list.in_class.index(pool.definition(class).0);
    if class.is_v1beta1() {
        definition.key("template").key(key).key("ref")
    } else {
        definition.key(key).key("templateRef")
    }
}

/// A setting of the pool's entry, or else of its definition in the class.
fn setting<'a>(class: &'a Object, pool: Pool<'a>, fields: &[&Path]) -> &'a Json {
    let values = [pool.entry, pool.definition(class).1]
        .into_iter()
        .flat_map(|json| fields.iter().map(|field| json.field(field)));
    values.into_iter().find(|value| !value.is_blank()).unwrap_or(&NULL)
}

fn of_pool(
    planner: &Planner<'_>,
    sides: [Side<'_>; 2],
    pools: [Pool<'_>; 2],
    [was_held, is_held]: [bool; 2],
) -> LookupResult<Vec<Effect>> {
    let ([old, new], [before, pool]) = (sides, pools);
    let sides = [Side { pool: Some(before), ..old }, Side { pool: Some(pool), ..new }];
    let at = |field: &Path| pools.map(|pool| pool.entry.field(field));
    let cause = |field: &Path| Cause::at(new.cluster, pool.field().join(field));
    let autoscalers = [before.autoscaler(Some(old.class)), pool.autoscaler(Some(new.class))];
    let mut rollout = Rollout::new(autoscalers, at(path!(replicas)), None, cause(path!(replicas)));
    let mut by_version = version_cause(sides);
    if is_held {
        let caveat = Some("an annotation holds back the pool's upgrade");
        rollout.deferring.extend(by_version.take().map(|cause| Cause { caveat, ..cause }));
    } else if was_held {
        let why = "the pool is replaced if an upgrade has been waiting for it".to_owned();
        rollout.unknown = Some((why, vec![cause(path!(metadata.annotations))]));
    }

    let fields = |key| [template_field(old.class, before, key), template_field(new.class, pool, key)];
    let template = |key, is_needed| TemplateChange::of(planner, sides, Part::Infrastructure, fields(key), is_needed);
    let (bootstrap, machines) = (template("bootstrap", false), template("infrastructure", pool.list.are_machine_pools));
    let (bootstrap, machines) = (bootstrap?, machines?);
    let is_rebootstrapped = kubeadm::differs(bootstrap.specs());
    if pool.list.are_machine_pools {
        // The topology controller edits a MachinePool's config in place.
        add(&mut rollout, bootstrap, is_rebootstrapped, |rollout| &mut rollout.deferring);
        let [_, field] = fields("infrastructure");
        add_for_group(
            planner,
            [old, new],
            Reference::read(new.class.field(&field)),
            machines,
            by_version,
            &mut rollout,
        )?;
    } else {
        rollout.replacing.extend(by_version);
        rollout.replacing.extend(rollout::is_requested(at(path!(rollout.after))).then(|| cause(path!(rollout.after))));
        let zone = path!(failureDomain);
        if setting(old.class, before, &[zone]) != setting(new.class, pool, &[zone]) {
            let in_class = || Cause::at(new.class, pool.list.in_class.index(pool.definition(new.class).0).join(zone));
            rollout.replacing.push(if before.entry.field(zone) == pool.entry.field(zone) {
                in_class()
            } else {
                cause(zone)
            });
        }
        add(&mut rollout, bootstrap, is_rebootstrapped, |rollout| &mut rollout.replacing);
        let is_changed = kubeadm::differs(machines.specs());
        add(&mut rollout, machines, is_changed, |rollout| &mut rollout.replacing);
        let strategy = setting(new.class, pool, &[path!(rollout.strategy.type), path!(strategy.type)]);
        rollout.held_by = (strategy.text() == "OnDelete").then_some(ON_DELETE);
    }
    Ok(rollout.into_effects(&Target::Pool(pool.name().to_owned())))
}

fn add_for_group(
    planner: &Planner<'_>,
    sides: [Side<'_>; 2],
    template: Option<Reference>,
    group: TemplateChange,
    by_version: Option<Cause>,
    rollout: &mut Rollout,
) -> LookupResult {
    let Some(kind) = template.map(|template| template.made_kind()) else { return Ok(()) };
    let Some(refresh) = kind.record().refresh else {
        let causes: Vec<_> = by_version.into_iter().chain(group.causes).collect();
        rollout.unknown = (!causes.is_empty()).then(|| (control_plane::not_predicted(&kind), causes));
        return Ok(());
    };
    let [_, spec] = group.specs();
    rollout.held_by = group::held_by(spec);
    rollout.replacing.extend(by_version.filter(|_| group::follows_version(refresh, spec)));
    let has_own_tags = group::are_tags_changed(refresh, group.specs(), [&NULL; 2]);
    for holder in try_all(Part::BOTH.map(|part| own_template(planner, sides, part)))? {
        let is_retagged =
            group::are_tags_changed(refresh, [spec; 2], holder.specs().map(|spec| spec.get("additionalTags")));
        rollout.replacing.extend(holder.causes.into_iter().filter(|_| is_retagged));
    }
    let is_changed = has_own_tags || group::refreshing_keys(refresh, group.specs()).next().is_some();
    add(rollout, group, is_changed, |rollout| &mut rollout.replacing);
    Ok(())
}
