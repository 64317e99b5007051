//! The report as a comment on a pull request. All that users wrote stands in code blocks, where GitHub renders no
//! markup and notifies nobody.

use super::{Report, plan};
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::util::text::{counted, printable};

/// GitHub takes 65,536 characters. This leaves room for the headings, and for a line that a workflow adds.
const ROOM: usize = 60_000;

pub fn render(report: &Report) -> String {
    let mut text = format!("## capi-guard\n\n{}", report.closing_lines());
    let plan = plan::lines(&report.plan);
    let mut findings: Vec<_> = report.findings.iter().collect();
    // If some must be left out, those are the warnings.
    findings.sort_by_key(|diagnostic| diagnostic.level == Level::Warning);
    let notes = report.notes.iter().cloned().chain(findings.into_iter().map(line)).chain(report.safe_way());
    let findings: Vec<_> = notes.map(|entry| entry + "\n").collect();
    if !findings.is_empty() {
        let for_the_plan = plan.iter().map(String::len).sum::<usize>().min(ROOM / 2);
        text += &format!("\n### Findings\n\n{}", block(&findings, ROOM - for_the_plan));
    }
    if !plan.is_empty() {
        let block = block(&plan, ROOM.saturating_sub(text.len()));
        text += &format!("\n### Plan\n\n{}\n\n{block}", plan::summary(&report.plan));
    }
    text
}

fn line(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.level {
        Level::Error => "error",
        Level::Refused => "refused",
        Level::Warning => "warning",
    };
    let rule = diagnostic.rule.map(|rule| format!("[capi-guard/{rule}]")).unwrap_or_default();
    let place =
        diagnostic.location.as_ref().map(|at| format!("{}:{}: ", printable(&at.file), at.line)).unwrap_or_default();
    format!("{level}{rule}: {place}{}", diagnostic.sentence())
}

/// As many whole lines as fit. Each starts with a word of ours, so none can close the block.
fn block(lines: &[String], mut room: usize) -> String {
    let fits = |line: &&String| room.checked_sub(line.len()).map(|left| room = left).is_some();
    let shown: Vec<_> = lines.iter().take_while(fits).map(String::as_str).collect();
    let more = match lines.len() - shown.len() {
        0 => String::new(),
        more => format!("\nThis leaves out {}. The text and JSON reports are complete.\n", counted(more, "more line")),
    };
    format!("```text\n{}```\n{more}", shown.concat())
}
