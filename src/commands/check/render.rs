//! `render`: prints the objects that classes produce. It reads its input as `check` does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};

use super::diagnostic::{Diagnostic, Level};
use super::manifest::Manifest;
use super::read::{self, Crds, Linter, Previous};
use crate::commands::terminal::{self, Connection, LOOKUP_TIMEOUT};
use crate::io::lookup::{self, Snapshot};
use crate::model::facts::{Facts, Fields, LookupError, LookupResult, Query, try_all};
use crate::model::kinds::{self, Role};
use crate::model::object::{Json, Object, path};
use crate::model::policy::Policy;
use crate::model::topology::{Part, Renderer, State, unknown};
use crate::util::text;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The names of the Clusters to render [default: those in the files, and with --live those that use a class in the files]
    #[arg(value_name = "CLUSTER")]
    clusters: Vec<String>,
    /// The manifests to read: a file, a folder (read recursively), or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", required_unless_present = "live")]
    files: Vec<PathBuf>,
    /// Read from the cluster whatever the files do not hold. With no files, render the Clusters of the namespace
    #[arg(long)]
    live: bool,
    /// The namespace for objects that do not state one [default: the context's with --live, or else default]
    #[arg(short, long, value_name = "NAME", value_parser = terminal::namespace)]
    namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(options: Options) -> Result<String> {
    let api = if options.live { Some(options.connection.open().await?) } else { None };
    let namespace =
        options.namespace.as_deref().or(api.as_ref().map(|api| &*api.client.namespace)).unwrap_or("default");
    let (manifests, names) = read_input(&options, namespace)?;
    let mut snapshot = Snapshot::new(api.as_ref(), Some(namespace), Fields::Spec);
    for manifest in manifests.iter().filter(|manifest| manifest.object.kind.is_cluster_api()) {
        let stored = snapshot.stored(&manifest.object).await.map_err(|failure| anyhow!(failure.cause))?;
        snapshot.put(Arc::new(as_stored(&manifest.object, stored.as_deref())));
    }
    let find =
        |facts: &Facts| Ok(clusters(facts, &manifests, &names, namespace)?.into_iter().cloned().collect::<Vec<_>>());
    let mut clusters = finished(lookup::resolve(&snapshot, LOOKUP_TIMEOUT, find).await)?;
    if let Some(name) = names.iter().find(|name| !clusters.iter().any(|cluster| cluster.name() == **name)) {
        bail!("found no Cluster named {} that has a class", text::name(name));
    }
    ensure!(!clusters.is_empty(), "found no Cluster that has a class");
    clusters.sort_by_cached_key(Object::full_name);
    clusters.dedup();

    let (renderer, mut objects) = (Renderer::new(Instant::now() + LOOKUP_TIMEOUT), Vec::new());
    for cluster in &clusters {
        let rendered =
            finished(lookup::resolve(&snapshot, LOOKUP_TIMEOUT, |facts| render(facts, &renderer, cluster)).await)?;
        objects.extend(rendered.map_err(|cause| anyhow!("cannot render {cluster}: {cause}"))?);
    }
    Ok(serde_saphyr::to_string_multiple(&objects)?)
}

/// Returns the manifests and the names of Clusters. `-f *.yaml` leaves paths among the names, so a word that names no
/// Cluster in the files is read as a path if there is one.
fn read_input<'a>(options: &'a Options, namespace: &str) -> Result<(Vec<Manifest>, Vec<&'a str>)> {
    let mut input = read::input(&options.files, namespace);
    let known: HashSet<_> =
        input.manifests.iter().filter(|one| one.object.role() == Role::Cluster).map(|one| one.object.name()).collect();
    let is_path = |word: &&str| !options.files.is_empty() && !known.contains(word) && Path::new(word).exists();
    let (paths, names): (Vec<_>, Vec<_>) = options.clusters.iter().map(String::as_str).partition(is_path);
    let more = read::input(&paths.into_iter().map(PathBuf::from).collect::<Vec<_>>(), namespace);
    input.manifests.extend(more.manifests);
    let mut mistakes: Vec<Diagnostic> = input.errors.into_iter().chain(more.errors).collect();
    let (policy, crds, previous) = (&Policy::built_in(), &Crds::default(), &Previous::default());
    let linter = Linter { namespace: options.namespace.as_deref(), policy, crds, previous };
    let (manifests, _) = linter.usable(input.manifests, &mut mistakes);
    if let Some(mistake) = mistakes.iter().find(|mistake| mistake.level == Level::Error) {
        let place = mistake.location.as_ref().map(|at| format!("{}:{}: ", at.file, at.line)).unwrap_or_default();
        bail!("{place}{}", mistake.sentence());
    }
    Ok((manifests, names))
}

/// A manifest with its defaults, and with what a patch can read that only the stored object has.
fn as_stored(manifest: &Object, stored: Option<&Object>) -> Object {
    let mut object = manifest.clone();
    object.apply_defaults();
    for field in [path!(metadata.uid), path!(spec.controlPlaneRef)] {
        if let Some(stored) = stored.map(|stored| stored.field(field)).filter(|value| !value.is_null()) {
            object.json.set_field(field, stored.clone());
        }
    }
    object
}

fn clusters<'a>(
    facts: &'a Facts,
    manifests: &[Manifest],
    names: &[&str],
    namespace: &str,
) -> LookupResult<Vec<&'a Object>> {
    let with_role =
        |role| manifests.iter().map(|manifest| &manifest.object).filter(move |object| object.role() == role);
    let whole_namespace =
        (manifests.is_empty() || !names.is_empty()).then(|| Query::all(kinds::CLUSTER.kind, namespace));
    let mut clusters =
        facts.all_of(with_role(Role::Cluster).map(|cluster| Query::of(&cluster.key())).chain(whole_namespace))?;
    clusters
        .extend(try_all(with_role(Role::ClusterClass).map(|class| facts.clusters_of(class)))?.into_iter().flatten());
    clusters.retain(|cluster| cluster.class_name().is_some() && (names.is_empty() || names.contains(&cluster.name())));
    Ok(clusters)
}

fn finished<T>(result: LookupResult<T>) -> Result<T> {
    result.map_err(|error| match error {
        LookupError::Failed(cause) => anyhow!(cause),
        LookupError::Pending => anyhow!("a lookup was not made"),
    })
}

/// The inner error says why the Cluster cannot be rendered whole.
fn render(facts: &Facts, renderer: &Renderer, cluster: &Object) -> LookupResult<Result<Vec<Json>, String>> {
    let Some(class) = facts.class_of(cluster)? else { return Ok(Err("its ClusterClass is not found".to_owned())) };
    let mut state = State::new(cluster, Some(class));
    state.find_templates(Part::all_of(cluster), |key| facts.get(Query::of(key)))?;
    let mut objects = Vec::new();
    for part in Part::all_of(cluster) {
        let component = renderer.render(&state, part, None).filter(|_| state.template_keys(part).next().is_some());
        let Some(component) = component else {
            return Ok(Err(format!("{class} names no template for {}", part.field_in_cluster())));
        };
        objects.extend(component.slots().into_iter().flatten().map(|object| object.json.clone()));
    }
    let cause = objects.iter().find_map(unknown::cause).map(str::to_owned);
    Ok(cause.map_or(Ok(objects), Err))
}
