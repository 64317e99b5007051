//! `check`: judges a whole set of manifests before anything is applied.

mod base;
mod diagnostic;
mod document;
mod input;
mod judge;
mod manifest;
mod options;
mod plan;
mod policy;
mod read;
pub mod render;
mod report;
mod secrecy;
mod sides;
mod spans;

use std::cell::LazyCell;

use anyhow::{Result, ensure};

use crate::admission::engine::Stage;
use crate::admission::rules::{change_gate, change_notice};
use crate::commands::terminal::{self, Exit};
use crate::io::lookup::Snapshot;
use crate::model::change::UNKNOWN_USER;
use crate::model::facts::Fields;
use crate::model::policy::Level;
use base::Base;
use input::Input;
use judge::delete::Sender;
use judge::{
    Checker, apply, delete, dry_run, effects, gates, prune, references, rendered_dry_run, rendered_schema, topology,
    unseen,
};
use manifest::Manifest;
pub use options::Options;
use plan::Plan;
use report::{Format, Report};

pub async fn run(options: Options) -> Result<(String, Exit)> {
    let from_stdin =
        options.files.iter().chain(&options.against).chain(&options.crds).filter(|path| sides::is_stdin(path));
    ensure!(from_stdin.count() <= 1, "standard input can be read only once");
    // With nothing to compare with, every object would count as new.
    let has_plan = options.live || options.delete || options.base.is_some() || !options.against.is_empty();
    ensure!(
        has_plan || options.fail_on.is_empty(),
        "--fail-on needs a plan, so add --base, --against, --live or --delete"
    );
    let base = options.base.as_deref().map(Base::open).transpose()?;
    let (named, warning) = policy::load(options.common.policy.as_deref(), base.as_ref())?;
    let api = if options.live { Some(options.common.connection.open().await?) } else { None };
    let (policy, mut diagnostics, mut notes) =
        policy::choose(named, options.common.policy.as_deref(), api.as_ref()).await?;
    diagnostics.extend(warning);
    let namespace =
        options.namespace.as_deref().or(api.as_ref().map(|api| &*api.client.namespace)).unwrap_or("default");

    let progress = terminal::progress().with_message("reading");
    let input = Input::read(&options, base.as_ref(), namespace, &policy)?;
    let Input { manifests, against, crds, given, is_whole, .. } = input;
    diagnostics.extend(input.diagnostics);
    notes.extend(input.notes);
    let mut removed = if is_whole.new && !options.delete { prune::removed(&against, &given) } else { Vec::new() };
    let removed_count = removed.len();
    removed.retain(|_| options.prunes());

    progress.set_message("checking");
    // The plan takes the place of the notices that single requests would get.
    let mut without_notices = policy.clone();
    without_notices.rules.insert(change_notice::RULE.id, Level::Off);
    let mut checker = Checker {
        policy: &without_notices,
        stage: if options.validating_only { Stage::Validate } else { Stage::Both },
        user: UNKNOWN_USER.to_owned(),
        time: options.at.unwrap_or_else(jiff::Timestamp::now),
        snapshot: Snapshot::new(api.as_ref(), only_namespace(manifests.iter().chain(&against)), Fields::Managers),
        namesakes: Default::default(),
        diagnostics,
        edits: Vec::new(),
        maybe_kept: Default::default(),
    };
    if let Some(api) = &api {
        checker.user = dry_run::user_name(api).await.unwrap_or(checker.user);
    }
    // With nothing else to go by, what is to be deleted is taken to be running.
    let is_alone = options.delete && !options.live && options.against.is_empty();
    // A live cluster has the real state. The previous manifests then only say what was applied last.
    let stored: &[Manifest] = if is_alone {
        &manifests
    } else if options.live {
        &[]
    } else {
        &against
    };
    checker.store(stored);
    // A later manifest wins.
    let places =
        LazyCell::new(|| against.iter().chain(&manifests).map(|manifest| (manifest.object.key(), manifest)).collect());
    let mut safe_commands = Vec::new();
    if options.delete {
        safe_commands = delete::judge(&mut checker, manifests.iter().collect(), Sender::Kubectl).await;
    } else {
        topology::store_targets(&mut checker, stored).await;
        let applies = apply::prepare(&mut checker, &manifests, &against).await;
        for one in &applies {
            apply::judge(&mut checker, one).await;
        }
        delete::judge(&mut checker, removed, Sender::DeliveryTool).await;
        let scope = references::Scope {
            against: &against,
            given: &given,
            is_live: options.live,
            is_complete: options.prunes() && is_whole.new,
        };
        references::judge(&mut checker, &manifests, scope).await;
        if !options.live && is_whole.new {
            unseen::judge(&mut checker, &policy, &places).await;
        }
        let dry_runs = api.as_ref().filter(|_| !options.no_dry_run);
        if !crds.is_empty() && dry_runs.is_none() {
            let writes = effects::writes(&mut checker, &places).await;
            checker.diagnostics.extend(rendered_schema::violations(&crds, &writes, &places));
        }
        if let Some(api) = dry_runs {
            // The installed guard knows only the present time, and one object at a time.
            let judged_here =
                (options.at.is_some() || change_gate::RULE.is_in_use(&policy)).then_some(change_gate::RULE.id);
            let refusals = dry_run::refusals(api, &applies, &checker.diagnostics, judged_here, &progress).await;
            checker.diagnostics.extend(refusals);
            let writes = effects::writes(&mut checker, &places).await;
            checker.diagnostics.extend(rendered_dry_run::refusals(api, &writes, &places).await);
        }
    }

    let namespace = only_namespace(manifests.iter().chain(&against)).filter(|_| options.live).unwrap_or_default();
    let mut plan = Plan::default();
    if has_plan && (is_whole.old || options.live) && !checker.edits.is_empty() {
        plan = effects::plan(&mut checker, &policy, &places, namespace).await;
        gates::judge(&mut checker, &plan, &places).await;
        if options.output == Format::Json {
            plan.locate(&places);
        }
    }
    let report = Report::new(input.count, checker.diagnostics, safe_commands, plan)
        .with_removed(removed_count, options.prunes())
        .with_input(input.first_file, notes)
        .failing_on(&options.fail_on);
    Ok((report.render(options.output)?, report.exit(options.strict)))
}

fn only_namespace<'a>(manifests: impl Iterator<Item = &'a Manifest>) -> Option<&'a str> {
    let judged = manifests.map(|manifest| &manifest.object).filter(|object| object.kind.is_cluster_api());
    let mut namespaces = judged.map(|object| object.namespace()).filter(|namespace| !namespace.is_empty());
    let first = namespaces.next()?;
    namespaces.all(|namespace| namespace == first).then_some(first)
}
