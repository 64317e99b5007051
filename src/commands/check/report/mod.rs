//! The report of `check`, and its formats.

mod github;
mod groups;
mod markdown;
mod plan;
mod sarif;
mod text;

use serde::Serialize;

use super::diagnostic::{Diagnostic, Level};
use super::plan::Plan;
use crate::commands::terminal::{self, Exit};
use crate::model::plan::Action;
use crate::util::text::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Github,
    Markdown,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    version: u8,
    findings: Vec<Diagnostic>,
    safe_commands: Vec<String>,
    #[serde(flatten)]
    plan: Plan,
    /// Sentences on how the run was made, such as which files it skipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    summary: Summary,
    #[serde(skip)]
    first_file: String,
    #[serde(skip)]
    is_pruned: bool,
    /// The actions of `--fail-on` that the plan has.
    #[serde(skip)]
    failing: Vec<Action>,
}

#[derive(Serialize)]
struct Summary {
    objects: usize,
    refused: usize,
    warnings: usize,
    errors: usize,
    #[serde(skip_serializing_if = "is_zero")]
    removed: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Report {
    pub fn new(objects: usize, mut findings: Vec<Diagnostic>, safe_commands: Vec<String>, plan: Plan) -> Self {
        findings.sort_by_cached_key(|diagnostic| {
            diagnostic.location.as_ref().map(|location| (location.file.clone(), location.line))
        });
        let count = |level| findings.iter().filter(|diagnostic| diagnostic.level == level).count();
        let summary = Summary {
            objects,
            refused: count(Level::Refused),
            warnings: count(Level::Warning),
            errors: count(Level::Error),
            removed: 0,
        };
        Self {
            version: 1,
            findings,
            safe_commands,
            plan,
            notes: Vec::new(),
            summary,
            first_file: String::new(),
            is_pruned: false,
            failing: Vec::new(),
        }
    }

    pub fn with_removed(self, removed: usize, is_pruned: bool) -> Self {
        Self { summary: Summary { removed, ..self.summary }, is_pruned, ..self }
    }

    pub fn with_input(self, first_file: String, notes: Vec<String>) -> Self {
        Self { first_file, notes, ..self }
    }

    pub fn failing_on(self, actions: &[Action]) -> Self {
        Self { failing: actions.iter().copied().filter(|action| self.plan.has(*action)).collect(), ..self }
    }

    pub fn exit(&self, is_strict: bool) -> Exit {
        match self.summary {
            Summary { errors: 1.., .. } => Exit::CouldNotCheck,
            Summary { refused: 1.., .. } => Exit::Problems,
            Summary { warnings: 1.., .. } if is_strict => Exit::Problems,
            _ if !self.failing.is_empty() => Exit::Problems,
            _ => Exit::Fine,
        }
    }

    pub fn render(&self, format: Format) -> anyhow::Result<String> {
        match format {
            Format::Text => Ok(text::render(self)),
            Format::Json => terminal::json(self),
            Format::Sarif => terminal::json(&sarif::log(self)),
            Format::Github => Ok(github::render(self)),
            Format::Markdown => Ok(markdown::render(self)),
        }
    }

    fn safe_way(&self) -> Option<String> {
        let advice = "Delete only the Cluster. Cluster API then deletes the rest in the right order:";
        (!self.safe_commands.is_empty()).then(|| format!("{advice}\n  {}", self.safe_commands.join("\n  ")))
    }

    fn note_lines(&self) -> String {
        self.notes.iter().map(|note| format!("{note}\n")).collect()
    }

    fn closing_lines(&self) -> String {
        let Summary { objects, refused, warnings, errors, removed } = self.summary;
        let counts = [(objects, "object"), (refused, "refusal"), (warnings, "warning"), (errors, "error")];
        let [objects, refused, warnings, errors] = counts.map(|(count, noun)| counted(count, noun));
        let is_pruned = self.is_pruned && removed > 0;
        let pruned = if is_pruned { format!(" and {}", counted(removed, "removal")) } else { String::new() };
        let mut lines = format!("Checked {objects}{pruned}: {refused}, {warnings}, {errors}.\n");
        if removed > 0 && !is_pruned {
            let removed = counted(removed, "object");
            lines += &format!(
                "Not checked: {removed} in --against and not in -f. Add --prune to check removed objects as deletes.\n"
            );
        }
        if !self.failing.is_empty() {
            let names: Vec<_> = self.failing.iter().map(|action| action.name()).collect();
            lines += &format!("The plan has an action that --fail-on lists: {}.\n", names.join(", "));
        }
        lines
    }
}
