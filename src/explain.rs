//! The rules as text, for `explain` and the manual.

use crate::finding::Weight;
use crate::object::{FieldPath, Kind};
use crate::rules::locks::TABLES;
use crate::rules::{self, Rule};

pub fn overview() -> String {
    let rows: String = rules::ALL.iter().map(|rule| format!("{:<21}{}\n", rule.id, rule.summary)).collect();
    rows + "\nFor one in full: capi-guard explain RULE\n"
}

/// One rule in full, as Markdown.
pub fn rule(rule: &Rule) -> String {
    let names = |kinds: &[&Kind]| kinds.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let mut page = format!("## {}\n\n{}\n\n{}\n\n", rule.id, rule.summary, rule.doc);
    if *rule == rules::IMMUTABLE_FIELD {
        page += &lock_table();
    }
    page += "Applies to:\n\n";
    page.extend(rule.hooks.iter().map(|(operation, kinds)| format!("- {} of {}\n", operation.name(), names(kinds))));
    if !rule.reads.is_empty() {
        page += &format!("\nLooks up: {}.\n", names(rule.reads));
    }
    page
}

fn lock_table() -> String {
    let mut page = "| Kind | Field | Locked | Override |\n|---|---|---|---|\n".to_owned();
    for table in TABLES {
        for lock in table.locks {
            let field = match table.blocks {
                [block] => format!("`{}`", FieldPath::of_keys(block.split('.').chain(lock.keys.iter().copied()))),
                _ => format!("both load balancers' `{}`", lock.keys.join(".")),
            };
            let lifted = match lock.weight {
                Weight::Firm => "no: upstream enforces it too",
                Weight::Advice => "only warns",
                _ => "yes",
            };
            page += &format!("| {} | {field} | {} | {lifted} |\n", table.kind, lock.when.doc);
        }
    }
    page + "\n"
}
