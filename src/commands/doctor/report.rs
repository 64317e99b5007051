//! The report of `doctor`, as text or JSON.

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::diagnosis::{Diagnosis, Health, NextStep, Node};
use super::grouping::{self, ExaminedCounts};
use super::inventory::Inventory;
use crate::commands::terminal::Exit;
use crate::util::text::{FEW, counted};

#[derive(Serialize)]
pub struct Report {
    version: u8,
    findings: Vec<Diagnosis>,
    #[serde(flatten)]
    inventory: Inventory,
    notes: Vec<String>,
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
    pub fn new(inventory: Inventory, mut findings: Vec<Diagnosis>, notes: Vec<String>) -> Self {
        let clusters = inventory.clusters.len();
        findings.sort_by_key(|diagnosis| diagnosis.severity);
        let [broken, refused, unchecked, warnings] =
            [Health::Broken, Health::Refused, Health::Unchecked, Health::Warning]
                .map(|severity| findings.iter().filter(|diagnosis| diagnosis.severity == severity).count());
        Self {
            version: 1,
            findings,
            inventory,
            notes,
            summary: Summary { clusters, broken, refused, unchecked, warnings },
        }
    }

    pub fn exit(&self) -> Exit {
        match self.findings.first().map(|worst| worst.severity) {
            Some(Health::Broken | Health::Refused) => Exit::Problems,
            Some(Health::Unchecked) => Exit::CouldNotCheck,
            Some(Health::Warning) | None => Exit::Fine,
        }
    }

    /// With colours, which the output stream drops unless it is a terminal.
    pub fn text(&self, lists_all: bool, examined: &ExaminedCounts) -> String {
        let mut text = String::new();
        for group in grouping::groups(&self.findings) {
            match &group[..] {
                [first, ..] if group.len() > FEW && !lists_all => text += &of_group(first, &group, examined),
                _ => text.extend(group.iter().map(|one| entry(one, &headline(one), &one.details, &one.next))),
            }
        }
        let gates: String = self.inventory.gates.iter().map(|gate| &*gate.line).collect();
        let overrides: String = self.inventory.overrides.iter().map(|entry| &*entry.line).collect();
        for (title, lines) in [("Gates", gates), ("Overrides", overrides)] {
            text.extend((!lines.is_empty()).then(|| format!("{title}:\n{lines}\n")));
        }
        text.extend(self.notes.iter().map(|note| format!("{note}\n")));
        let Summary { clusters, broken, refused, unchecked, warnings } = self.summary;
        let (clusters, warnings) = (counted(clusters, "Cluster"), counted(warnings, "warning"));
        text + &format!("Examined {clusters}: {broken} broken, {refused} refused, {unchecked} unchecked, {warnings}.\n")
    }
}

fn headline(finding: &Diagnosis) -> String {
    let object = finding.object.as_ref().map(|object| format!("{}: ", object.shown));
    object.unwrap_or_default() + &finding.message
}

fn of_group(first: &Diagnosis, group: &[&Diagnosis], examined: &ExaminedCounts) -> String {
    let shown = group.iter().take(FEW).map(|one| Node { text: headline(one), children: one.details.clone() });
    let more = Node::from(format!("and {} more, which --all lists", group.len() - FEW));
    let next = grouping::next_step(group, examined).unwrap_or_else(|| first.next.clone());
    entry(first, &format!("{} similar findings", group.len()), &shown.chain([more]).collect::<Vec<_>>(), &next)
}

fn entry(Diagnosis { severity, check, .. }: &Diagnosis, headline: &str, details: &[Node], next: &NextStep) -> String {
    let (name, colour) = match severity {
        Health::Broken => ("broken", AnsiColor::Red),
        Health::Refused => ("refused", AnsiColor::Red),
        Health::Unchecked => ("unchecked", AnsiColor::Magenta),
        Health::Warning => ("warning", AnsiColor::Yellow),
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let mut text = format!("{style}{name}[{check}]{style:#}: {headline}\n");
    draw(details, "  ", &mut text);
    text + &format!("  next: {next}\n\n")
}

fn draw(nodes: &[Node], indent: &str, text: &mut String) {
    for (index, node) in nodes.iter().enumerate() {
        let (branch, stem) = if index + 1 == nodes.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        text.extend([indent, branch, &node.text, "\n"]);
        draw(&node.children, &format!("{indent}{stem}"), text);
    }
}
