//! `gotmpl`'s `printf`, charged in advance: widths and repeated arguments can make the output far exceed the input.

use std::sync::LazyLock;

use gotmpl::Value;
use regex::Regex;

use super::metering::spend_on;
use super::print::{to_text, with_printed_floats};
use crate::model::topology::Rendered;
use crate::model::topology::budget::{Budget, VALUE_BYTES};

/// The most that `gotmpl` pads to.
const WIDEST: usize = u16::MAX as usize;
const FINEST: usize = 1000;
/// `% #x` writes five bytes for one.
const MOST_GROWTH: usize = 5;

pub fn printf(budget: &Budget, arguments: &[Value]) -> Rendered<Value> {
    let [Value::String(format), values @ ..] = arguments else { return Err("its format is not a string".to_owned()) };
    let sizes = values.iter().map(|value| spend_on(budget, value, 0)).collect::<Rendered<Vec<_>>>()?;
    let largest = sizes.into_iter().max().unwrap_or(VALUE_BYTES);
    for verb in format.split('%').skip(1) {
        // A width pads each item of a list.
        budget.spend(largest * MOST_GROWTH + width(verb).saturating_mul(largest / VALUE_BYTES))?;
    }
    let arguments = as_go_formats_floats(format, values).map_err(|cause| budget.give_up(cause))?;
    let operands: String = (0..arguments.len()).map(|index| format!(" (index . {index})")).collect();
    let text = gotmpl::execute(&format!("{{{{printf{operands}}}}}"), &Value::List(arguments.into()));
    text.map(|text| Value::String(text.into())).map_err(|error| error.to_string())
}

/// The format and its values, changed so that `gotmpl` gives for a float what Go does.
fn as_go_formats_floats(format: &str, values: &[Value]) -> Rendered<Vec<Value>> {
    static VERB: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| Regex::new(r"(?s)%([-+# 0-9.*\[\]]*)(.)"));
    let verbs = VERB.as_ref().map_err(ToString::to_string)?;
    let (mut values, mut next, mut rewritten, mut copied) = (values.to_vec(), 0, String::new(), 0);
    for found in verbs.captures_iter(format) {
        let (_, [flags, verb]) = found.extract();
        // Rust's formatter panics on a precision near the limit of `gotmpl`.
        let precision = flags.split_once('.').map_or(0, |(_, precision)| width(precision));
        if precision > FINEST && "eEgG".contains(verb) {
            return Err(format!("a precision must be a number of at most {FINEST}"));
        }
        if flags.contains(['*', '[']) && values.iter().any(|value| matches!(value, Value::Float(_))) {
            return Err("the guard cannot format a float with * or an index".to_owned());
        }
        if verb == "%" {
            continue;
        }
        if let Some(value) = values.get_mut(next) {
            let is_wrong_verb = matches!(value, Value::Float(_)) && "cdoqstU".contains(verb);
            if is_wrong_verb {
                *value = Value::String(format!("%!{verb}(float64={})", to_text(value)).into());
                let range = found.get(0).map(|whole| whole.range()).unwrap_or_default();
                rewritten.extend([format.get(copied..range.start).unwrap_or_default(), "%s"]);
                copied = range.end;
            } else if verb == "v" {
                *value = with_printed_floats(value);
            }
        }
        next += 1;
    }
    rewritten += format.get(copied..).unwrap_or_default();
    Ok([Value::String(rewritten.into())].into_iter().chain(values).collect())
}

/// An upper bound on the width and precision of the verb that the text starts with.
fn width(verb: &str) -> usize {
    let flags = verb.split(|character: char| !"0123456789+-# .*[]".contains(character)).next().unwrap_or_default();
    let numbers = flags.split(|character: char| !character.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let stated: usize = numbers.map(|digits| digits.parse().unwrap_or(WIDEST).min(WIDEST)).sum();
    stated + flags.matches('*').count() * WIDEST
}
