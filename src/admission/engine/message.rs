//! Turns a verdict into the lines that a user reads. A refusal shows every finding, or counts those that do not fit.

use std::fmt;

use super::override_advice;
use super::verdict::{Group, Outcome, SHOWN, Verdict};
use crate::admission::exemption::Exemption;
use crate::model::change::Change;
use crate::model::finding::{Finding, Fix, Medium, Problem, Severity, Standing, Style, step};
use crate::model::object::Kind;
use crate::util::text::counted;

/// In bytes. kube-apiserver truncates every warning once all of them, with other webhooks', exceed 4,096 bytes.
const WARNING_BUDGET: usize = 2500;
/// How many affected Clusters a line names. A report of `check` names them all.
const NAMED_CLUSTERS: usize = 5;

/// One finding, or the count of a rule's findings that are not shown.
pub struct Line {
    pub rule: &'static str,
    pub outcome: Outcome,
    pub finding: Finding,
    /// The advice on overrides, which the last line of a refusal has.
    overrides: Vec<Fix>,
    standing: Standing,
}

impl Line {
    pub fn new(rule: &'static str, outcome: Outcome, finding: Finding) -> Self {
        let standing = match outcome {
            Outcome::NotEnforced => Standing::NotEnforced,
            Outcome::Overridden => Standing::Overridden,
            _ => Standing::Enforced,
        };
        Self { rule, outcome, finding, overrides: Vec::new(), standing }
    }

    fn counting(group: &Group, omitted: usize) -> Self {
        let count = Problem::statement(format!("this rule has {}", counted(omitted, "more finding")));
        Self { standing: Standing::Enforced, ..Self::new(group.rule, group.outcome, Finding::on_object(count)) }
    }

    /// The field that the line starts with. Empty for the whole object.
    pub fn label(&self) -> String {
        without_flux_triggers(self.finding.label())
    }

    /// A refusal's text without the label, which kubectl puts in front of a status cause by itself. The first line ends
    /// with the rule's tag, and each command follows on a line of its own. `kind` is that of the refused object.
    pub fn cause(&self, kind: &Kind) -> String {
        let mut text = self.finding.text(self.style(Medium::Refusal, NAMED_CLUSTERS));
        if self.finding.field.is_none() {
            if self.finding.lacks_subject() {
                text = format!("The {kind} {text}");
            } else if let Some(first) = text.get_mut(..1) {
                first.make_ascii_uppercase();
            }
        }
        text.extend([" [capi-guard/", self.rule, "]", &self.finding.steps()]);
        text.extend(self.overrides.iter().map(step));
        without_flux_triggers(text)
    }

    /// The text for a report that shows the field and the rule by itself.
    pub fn report_text(&self, medium: Medium) -> String {
        let text = self.one_line(medium, usize::MAX);
        match self.finding.keys_label() {
            Some(keys) => format!("{keys} {text}"),
            None => text,
        }
    }

    fn one_line(&self, medium: Medium, most_clusters: usize) -> String {
        let mut text = self.finding.text(self.style(medium, most_clusters));
        text.extend(self.overrides.iter().map(|fix| format!(" {}", fix.sentences(medium))));
        without_flux_triggers(text)
    }

    fn style(&self, medium: Medium, most_clusters: usize) -> Style {
        Style { standing: self.standing, medium, most_clusters }
    }

    fn label_and_colon(&self) -> String {
        let label = self.label();
        if label.is_empty() { label } else { label + ": " }
    }
}

/// The label, the text and the rule's tag on one line.
impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.one_line(Medium::OneLine, NAMED_CLUSTERS);
        write!(out, "{}{text} [capi-guard/{}]", self.label_and_colon(), self.rule)
    }
}

/// Flux deletes and recreates an object whose error contains one of these phrases, and a user's value or a policy's
/// `why` may contain one. With a no-break space, the phrase reads the same but does not match.
fn without_flux_triggers(text: String) -> String {
    if !text.contains("immutable") {
        return text;
    }
    text.replace("is immutable", "is\u{a0}immutable").replace("immutable field", "immutable\u{a0}field")
}

/// A line for each finding that `admit` accepts, and for each rule a line that counts the others.
fn lines<'a>(groups: impl Iterator<Item = &'a Group>, mut admit: impl FnMut(&Line) -> bool) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut left = SHOWN;
    for group in groups {
        let before = lines.len();
        let all = group.findings.iter().map(|finding| Line::new(group.rule, group.outcome, finding.clone()));
        lines.extend(all.take_while(&mut admit).take(left));
        let shown = lines.len() - before;
        left -= shown;
        if group.count > shown {
            lines.push(Line::counting(group, group.count - shown));
        }
    }
    lines
}

impl Verdict {
    /// The lines that say why the request is refused. The advice on overrides is on the last line.
    pub fn refusal_lines(&self, change: &Change<'_>) -> Vec<Line> {
        let Some(outcome) = self.blocking() else { return Vec::new() };
        let mut lines = lines(self.with(outcome), |_| true);
        if let Some(last) = lines.last_mut() {
            last.overrides = override_advice::advice(change, self.overrides, &self.with(outcome).collect::<Vec<_>>());
        }
        lines
    }

    /// What is refused, or would be if the policy enforced it.
    pub fn refused_or_unenforced_lines(&self) -> Vec<Line> {
        lines(self.with(Outcome::Refused).chain(self.with(Outcome::NotEnforced)), |_| true)
    }

    /// The lines that do not block the request, for as long as `admit` accepts them.
    pub fn warning_lines(&self, admit: impl FnMut(&Line) -> bool) -> Vec<Line> {
        let blocking = self.blocking();
        let is_quiet = |group: &Group| group.findings.iter().all(|finding| finding.severity == Severity::QuietRepair);
        let shown = self.groups.iter().filter(|group| match group.outcome {
            Outcome::Repaired => blocking.is_none() && !is_quiet(group),
            outcome => Some(outcome) != blocking,
        });
        let mut lines = lines(shown, admit);
        if self.exemption == Some(Exemption::Arriving) {
            let unenforced = lines.iter_mut().filter(|line| line.standing == Standing::NotEnforced);
            unenforced.for_each(|line| line.standing = Standing::Arriving);
        }
        lines
    }

    /// Warnings for kubectl, which does not say which object each belongs to.
    pub fn warnings(&self, change: &Change<'_>) -> Vec<String> {
        let render = |line: &Line| without_flux_triggers(format!("{}: {line}", change.object()));
        let mut left = WARNING_BUDGET;
        let lines = self.warning_lines(|line| {
            left = left.saturating_sub(render(line).len());
            left > 0
        });
        lines.iter().map(render).collect()
    }
}

/// A line that names the object, then the findings. kubectl prints a patch before all of it.
pub fn refusal_message(change: &Change<'_>, lines: &[Line]) -> String {
    let unchecked = lines.iter().any(|line| line.outcome == Outcome::Unchecked);
    let verdict = if unchecked { "could not check" } else { "refuses" };
    let (operation, object) = (change.operation().name(), change.object());
    let mut message = without_flux_triggers(format!("capi-guard {verdict} the {operation} of {object}:"));
    for line in lines {
        message.extend(["\n", &line.label_and_colon(), &line.cause(&object.kind)]);
    }
    message
}
