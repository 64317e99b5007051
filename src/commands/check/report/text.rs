//! The report as text with colours, which the output stream drops unless it is a terminal.

use annotate_snippets::{AnnotationKind, Element, Group, Origin, Renderer, Snippet};

use super::{Report, plan};
use crate::commands::check::diagnostic::{Diagnostic, Level};
use crate::util::text::printable;

pub fn render(report: &Report) -> String {
    let mut text: String = report.findings.iter().map(|diagnostic| finding(diagnostic) + "\n\n").collect();
    text.extend(report.safe_way().map(|commands| commands + "\n\n"));
    text.extend(Some(plan::render(&report.plan)).filter(|plan| !plan.is_empty()).map(|plan| plan + "\n"));
    text + &report.closing_lines() + &report.note_lines()
}

fn finding(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.level {
        Level::Error => annotate_snippets::Level::ERROR,
        Level::Refused => annotate_snippets::Level::ERROR.with_name("refused"),
        Level::Warning => annotate_snippets::Level::WARNING,
    };
    let mut title = level.primary_title(diagnostic.sentence());
    if let Some(rule) = diagnostic.rule {
        title = title.id(format!("capi-guard/{rule}"));
    }
    let snippet = diagnostic.location.as_ref().map(|location| {
        let file = printable(&location.file);
        let Some(excerpt) = &location.excerpt else {
            return Element::from(Origin::path(file).line(location.line).char_column(location.column));
        };
        let underline = AnnotationKind::Primary.span(excerpt.underline.clone());
        Snippet::source(&excerpt.source).path(file).line_start(location.line).annotation(underline).into()
    });
    Renderer::styled().render(&[Group::with_title(title).elements(snippet)])
}
