//! The functions of Sprig that classes call, with its argument order and results, and those of Go's that print.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use gotmpl::Value::{self, Bool, Int, List, Nil, String as Text};
use gotmpl::{TemplateError, ValueFunc};

use super::constraint;
use super::pattern::Patterns;
use super::print::{print, to_text};
use super::printf::printf;
use super::strings::{self, indent, map_case};
use crate::model::topology::Rendered;
use crate::model::topology::budget::{Budget, VALUE_BYTES};

const NAMES: [&str; 44] = [
    "add",
    "b64enc",
    "coalesce",
    "contains",
    "default",
    "dict",
    "dig",
    "empty",
    "first",
    "get",
    "has",
    "hasKey",
    "hasPrefix",
    "hasSuffix",
    "html",
    "indent",
    "int",
    "join",
    "js",
    "list",
    "lower",
    "nindent",
    "print",
    "printf",
    "println",
    "quote",
    "regexReplaceAll",
    "replace",
    "semverCompare",
    "sha256sum",
    "splitList",
    "squote",
    "substr",
    "ternary",
    "title",
    "toJson",
    "toString",
    "trim",
    "trimPrefix",
    "trimSuffix",
    "trunc",
    "until",
    "upper",
    "urlquery",
];

pub fn functions(budget: &Budget) -> impl Iterator<Item = (String, ValueFunc)> {
    let patterns = Arc::new(Patterns::default());
    NAMES.into_iter().map(move |name| {
        let (budget, patterns) = (budget.clone(), patterns.clone());
        let function = move |arguments: &[Value]| {
            call(&budget, &patterns, name, arguments).map_err(|cause| TemplateError::Exec(format!("{name}: {cause}")))
        };
        (name.to_owned(), Arc::new(function) as ValueFunc)
    })
}

/// The budget has been charged for the arguments. A function charges more only if its result can be much larger.
fn call(budget: &Budget, patterns: &Patterns, name: &str, arguments: &[Value]) -> Rendered<Value> {
    let text = |text: &str| Text(text.into());
    Ok(match (name, arguments) {
        ("add", _) => Int(arguments.iter().map(to_integer).fold(0, i64::wrapping_add)),
        ("b64enc", [Text(whole)]) => text(&BASE64_STANDARD.encode(&**whole)),
        ("coalesce", _) => arguments.iter().find(|value| value.is_truthy()).cloned().unwrap_or(Nil),
        ("contains", [Text(part), Text(whole)]) => Bool(whole.contains(&**part)),
        ("default", [default, given @ ..]) => {
            given.first().filter(|value| value.is_truthy()).unwrap_or(default).clone()
        }
        ("dict", _) => {
            let entry =
                |pair: &[Value]| Some((to_text(pair.first()?).into(), pair.get(1).cloned().unwrap_or(text(""))));
            Value::Map(Arc::new(arguments.chunks(2).filter_map(entry).collect()))
        }
        ("dig", [keys @ .., default, map]) if !keys.is_empty() => dig(keys, default, map)?,
        ("empty", [value]) => Bool(!value.is_truthy()),
        ("first", [List(items)]) => items.first().cloned().unwrap_or(Nil),
        ("get", [map @ (Value::Map(_) | Nil), Text(key)]) => map.field(key).cloned().unwrap_or(text("")),
        ("has", [_, Nil]) => Bool(false),
        ("has", [wanted, List(items)]) => Bool(items.contains(wanted)),
        ("hasKey", [map @ (Value::Map(_) | Nil), Text(key)]) => Bool(map.field(key).is_some()),
        ("hasPrefix", [Text(prefix), Text(whole)]) => Bool(whole.starts_with(&**prefix)),
        ("hasSuffix", [Text(suffix), Text(whole)]) => Bool(whole.ends_with(&**suffix)),
        ("int", [value]) => Int(to_integer(value)),
        ("indent", [Int(spaces @ 0..), Text(lines)]) => text(&indent(budget, *spaces as usize, lines)?),
        ("nindent", [Int(spaces @ 0..), Text(lines)]) => {
            text(&format!("\n{}", indent(budget, *spaces as usize, lines)?))
        }
        ("join", [Text(separator), list]) => {
            let items = if let List(items) = list { items } else { std::slice::from_ref(list) };
            budget.spend(separator.len().saturating_mul(items.len()))?;
            text(&printed(items).collect::<Vec<_>>().join(separator))
        }
        ("list", _) => List(arguments.into()),
        ("lower", [Text(whole)]) => {
            text(&whole.chars().map(|letter| map_case(letter, char::to_lowercase)).collect::<String>())
        }
        ("upper", [Text(whole)]) => {
            text(&whole.chars().map(|letter| map_case(letter, char::to_uppercase)).collect::<String>())
        }
        ("print", _) => text(&print(arguments)),
        ("println", _) => text(&(arguments.iter().map(to_text).collect::<Vec<_>>().join(" ") + "\n")),
        ("html" | "js" | "urlquery", _) => {
            let escaped = gotmpl::execute(&format!("{{{{{name} .}}}}"), &text(&print(arguments)));
            text(&escaped.map_err(|error| error.to_string())?)
        }
        ("printf", _) => printf(budget, arguments)?,
        ("quote", _) => {
            let quote = |item: String| Ok(printf(budget, &[text("%q"), text(&item)])?.to_string());
            text(&printed(arguments).map(quote).collect::<Rendered<Vec<_>>>()?.join(" "))
        }
        ("regexReplaceAll", [Text(pattern), Text(whole), Text(new)]) => {
            text(&patterns.replace_all(budget, pattern, whole, new)?)
        }
        ("replace", [Text(old), Text(new), Text(whole)]) => {
            budget.spend(whole.matches(&**old).count().saturating_mul(new.len()))?;
            text(&whole.replace(&**old, new))
        }
        ("semverCompare", [Text(wanted), Text(version)]) => Bool(constraint::is_met(wanted, version)?),
        ("sha256sum", [Text(whole)]) => text(
            &digest(&SHA256, whole.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
        ),
        ("splitList", [Text(separator), Text(whole)]) => {
            budget.spend(whole.matches(&**separator).count().saturating_mul(VALUE_BYTES))?;
            List(strings::split(separator, whole).into_iter().map(text).collect())
        }
        ("squote", _) => text(&printed(arguments).map(|item| format!("'{item}'")).collect::<Vec<_>>().join(" ")),
        ("substr", [Int(start), Int(end), Text(whole)]) => text(&strings::substr(*start, *end, whole)?),
        ("ternary", [yes, no, Bool(condition)]) => if *condition { yes } else { no }.clone(),
        ("toJson", [value]) => text(&escaped_as_go_does(&to_json(value).to_string())),
        ("title", [Text(whole)]) => text(&strings::title(whole)),
        ("toString", [value]) => text(&to_text(value)),
        ("trim", [Text(whole)]) => text(whole.trim()),
        ("trimPrefix", [Text(prefix), Text(whole)]) => text(whole.strip_prefix(&**prefix).unwrap_or(whole)),
        ("trimSuffix", [Text(suffix), Text(whole)]) => text(whole.strip_suffix(&**suffix).unwrap_or(whole)),
        ("trunc", [Int(count), Text(whole)]) => text(&strings::trunc(*count, whole)?),
        ("until", [Int(count)]) => {
            budget.spend((count.unsigned_abs() as usize).saturating_mul(VALUE_BYTES))?;
            List((0..count.saturating_abs()).map(|step| Int(step * count.signum())).collect())
        }
        _ => {
            let types: Vec<_> = arguments.iter().map(Value::type_name).collect();
            return Err(format!("cannot be called with ({})", types.join(", ")));
        }
    })
}

fn printed(values: &[Value]) -> impl Iterator<Item = String> {
    values.iter().filter(|value| !matches!(value, Nil)).map(to_text)
}

fn to_integer(value: &Value) -> i64 {
    match value {
        Bool(value) => i64::from(*value),
        Text(text) => strings::to_integer(text),
        number => number.as_int().unwrap_or_default(),
    }
}

fn dig(keys: &[Value], default: &Value, map: &Value) -> Rendered<Value> {
    let mut value = map;
    for key in keys {
        let (Value::Map(_), Text(key)) = (value, key) else {
            return Err("it needs maps, and keys that are strings".to_owned());
        };
        let Some(inner) = value.field(key) else { return Ok(default.clone()) };
        value = inner;
    }
    Ok(value.clone())
}

fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Bool(value) => (*value).into(),
        Int(number) => (*number).into(),
        Value::Float(number) if *number == (*number as i64) as f64 => (*number as i64).into(),
        Value::Float(number) => (*number).into(),
        Text(text) => (**text).into(),
        List(items) => items.iter().map(to_json).collect(),
        Value::Map(map) => map.iter().map(|(key, value)| (&**key, to_json(value))).collect(),
        _ => serde_json::Value::Null,
    }
}

fn escaped_as_go_does(json: &str) -> String {
    json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
}
