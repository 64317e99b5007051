//! The report of `check`, as text or JSON.

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};
use serde::Serialize;

use super::problem::{Level, Problem};
use crate::internal::terminal::Exit;
use crate::internal::text::{counted, printable};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    version: u8,
    findings: Vec<Problem>,
    safe_commands: Vec<String>,
    summary: Summary,
}

#[derive(Serialize)]
struct Summary {
    objects: usize,
    refused: usize,
    warnings: usize,
    errors: usize,
}

impl Report {
    pub fn new(objects: usize, mut findings: Vec<Problem>, safe_commands: Vec<String>) -> Self {
        findings.sort_by_cached_key(|problem| problem.location.as_ref().map(|place| (place.file.clone(), place.line)));
        let count = |level| findings.iter().filter(|problem| problem.level == level).count();
        let summary = Summary {
            objects,
            refused: count(Level::Refused),
            warnings: count(Level::Warning),
            errors: count(Level::Error),
        };
        Self { version: 1, findings, safe_commands, summary }
    }

    pub fn exit(&self) -> Exit {
        match self.summary {
            Summary { errors: 1.., .. } => Exit::CouldNotCheck,
            Summary { refused: 1.., .. } => Exit::Problems,
            _ => Exit::Fine,
        }
    }

    /// With colours, which the output stream drops unless it is a terminal.
    pub fn text(&self) -> String {
        let mut text: String = self.findings.iter().map(|problem| render(problem) + "\n\n").collect();
        if !self.safe_commands.is_empty() {
            text += "Delete only the Cluster, and Cluster API removes the rest in order:\n";
            text.extend(self.safe_commands.iter().map(|command| format!("  {command}\n")));
            text += "\n";
        }
        let Summary { objects, refused, warnings, errors } = self.summary;
        let counts = [(objects, "object"), (refused, "refusal"), (warnings, "warning"), (errors, "error")];
        let [objects, refused, warnings, errors] = counts.map(|(count, noun)| counted(count, noun));
        text + &format!("Checked {objects}: {refused}, {warnings}, {errors}.\n")
    }
}

fn render(problem: &Problem) -> String {
    let level = match problem.level {
        Level::Error => annotate_snippets::Level::ERROR,
        Level::Refused => annotate_snippets::Level::ERROR.with_name("refused"),
        Level::Warning => annotate_snippets::Level::WARNING,
    };
    let object = problem.object.as_ref().map(|object| &*object.shown);
    let field = problem.field.as_ref().map(ToString::to_string);
    let parts: Vec<_> = [object, field.as_deref(), Some(&problem.message)].into_iter().flatten().collect();
    let mut title = level.primary_title(parts.join(": "));
    if let Some(rule) = problem.rule {
        title = title.id(format!("capi-guard/{rule}"));
    }
    let snippet = problem.location.as_ref().map(|place| {
        let underline = AnnotationKind::Primary.span(place.underline.clone());
        Snippet::source(&place.source).path(printable(&place.file)).line_start(place.line).annotation(underline)
    });
    Renderer::styled().render(&[Group::with_title(title).elements(snippet)])
}
