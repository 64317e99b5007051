//! The fixtures of `tests/fixtures`, in both API versions.

use capi_guard::finding::Weight;
use capi_guard::object::FieldPath;
use capi_guard::rules::locks::TABLES;
use serde_json::Value;
use testbed::fixtures::{Edit, Fixture};

use crate::admission::{Answer, update};

fn judge(fixture: &Fixture, in_version: fn(&Value) -> Value) -> Answer {
    // A changed region also leaves every zone outside it, which is another rule's business.
    let policy = if fixture.rule == "network-layout" { "" } else { "rules: {network-layout: off}" };
    update(&in_version(&fixture.old().unwrap_or_default()), &in_version(&fixture.requested())).under(policy).validate()
}

#[test]
fn each_fixture_gets_exactly_its_findings() {
    for fixture in Fixture::all() {
        for answer in [Value::clone, Value::as_v1beta1].map(|version| judge(&fixture, version)) {
            let [refused, warned] = [&fixture.refused, &fixture.warned]
                .map(|fields| fields.iter().map(|field| (fixture.rule, field.as_str())).collect::<Vec<_>>());
            let context = format!("{}: {}", fixture.case, answer.text());
            assert_eq!(answer.is_allowed(), refused.is_empty(), "{context}");
            assert_eq!((answer.refusals(), answer.warned_of()), (refused, warned), "{context}");
            answer.says(&fixture.says);
        }
    }
}

#[test]
fn each_lock_has_a_fixture_that_breaks_it_and_one_that_spares_it() {
    let fixtures = Fixture::all();
    let answers: Vec<_> = fixtures.iter().map(|fixture| (fixture.requested(), judge(fixture, Value::clone))).collect();
    for table in TABLES {
        for (block, lock) in table.blocks.iter().flat_map(|block| table.locks.iter().map(move |lock| (block, lock))) {
            let field = FieldPath::of_keys(block.split('.').chain(lock.keys.iter().copied())).to_string();
            let of_kind =
                || fixtures.iter().zip(&answers).filter(|(_, (object, _))| object["kind"] == *table.kind.name);
            let breaks = |answer: &Answer| {
                let text = answer.text();
                text.contains(&format!("{field}: "))
                    && text.contains(lock.why)
                    && answer.is_allowed() == (lock.weight == Weight::Advice)
                    && text.contains("To override") == (lock.weight == Weight::Liftable)
            };
            assert!(of_kind().any(|(_, (_, answer))| breaks(answer)), "nothing breaks {field} ({})", lock.when.doc);
            assert!(of_kind().any(|(fixture, _)| fixture.spares == field), "nothing spares {field}");
        }
    }
}
