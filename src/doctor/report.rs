//! The report of `doctor`, as text or JSON.

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::diagnosis::{Diagnosis, Node, Severity};
use crate::internal::terminal::Exit;
use crate::internal::text::counted;

#[derive(Serialize)]
pub struct Report {
    version: u8,
    findings: Vec<Diagnosis>,
    summary: Summary,
}

#[derive(Serialize)]
struct Summary {
    clusters: usize,
    broken: usize,
    refused: usize,
    unchecked: usize,
    warnings: usize,
}

impl Report {
    pub fn new(clusters: usize, mut findings: Vec<Diagnosis>) -> Self {
        findings.sort_by_key(|diagnosis| diagnosis.severity);
        let [broken, refused, unchecked, warnings] =
            [Severity::Broken, Severity::Refused, Severity::Unchecked, Severity::Warning]
                .map(|severity| findings.iter().filter(|diagnosis| diagnosis.severity == severity).count());
        Self { version: 1, findings, summary: Summary { clusters, broken, refused, unchecked, warnings } }
    }

    pub fn exit(&self) -> Exit {
        match self.findings.first().map(|worst| worst.severity) {
            Some(Severity::Broken | Severity::Refused) => Exit::Problems,
            Some(Severity::Unchecked) => Exit::CouldNotCheck,
            Some(Severity::Warning) | None => Exit::Fine,
        }
    }

    /// With colours, which the output stream drops unless it is a terminal.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for Diagnosis { severity, check, object, message, details, next } in &self.findings {
            let (name, colour) = match severity {
                Severity::Broken => ("broken", AnsiColor::Red),
                Severity::Refused => ("refused", AnsiColor::Red),
                Severity::Unchecked => ("unchecked", AnsiColor::Magenta),
                Severity::Warning => ("warning", AnsiColor::Yellow),
            };
            let style = Style::new().bold().fg_color(Some(colour.into()));
            let object = object.as_ref().map(|object| format!("{}: ", object.shown)).unwrap_or_default();
            text += &format!("{style}{name}[{check}]{style:#}: {object}{message}\n");
            draw(details, "  ", &mut text);
            text += &format!("  next: {next}\n\n");
        }
        let Summary { clusters, broken, refused, unchecked, warnings } = self.summary;
        let (clusters, warnings) = (counted(clusters, "Cluster"), counted(warnings, "warning"));
        text + &format!("Examined {clusters}: {broken} broken, {refused} refused, {unchecked} unchecked, {warnings}.\n")
    }
}

fn draw(nodes: &[Node], indent: &str, text: &mut String) {
    for (index, node) in nodes.iter().enumerate() {
        let (branch, stem) = if index + 1 == nodes.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        text.extend([indent, branch, &node.text, "\n"]);
        draw(&node.children, &format!("{indent}{stem}"), text);
    }
}
