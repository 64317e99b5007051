//! Go's regular expressions, for Sprig's `regexReplaceAll` and for schemas. Compiling and searching are charged to the budget before they are done.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use regex_automata::Input;
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{Config, NFA};
use regex_automata::util::captures::Captures;

use super::pattern_syntax::translate;
use crate::model::topology::Rendered;
use crate::model::topology::budget::Budget;
use crate::util::text::quoted;

/// The most memory that one compiled pattern may take. The cache is emptied once it holds this much.
const COMPILED_BYTES: usize = 1 << 20;
/// The parser can build a Unicode class of this size from a few characters.
const PARSED_BYTES: usize = 2 << 10;
/// A search keeps this much for each state and each end of a group.
const SLOT_BYTES: usize = 16;
/// A step of a search copies this many ends of groups in about the time that the rest of it takes.
const SLOTS_PER_STEP: usize = 16;

/// The patterns that have been compiled. `None` stands for one that the guard cannot read.
#[derive(Default)]
pub struct Patterns(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    compiled: HashMap<String, Option<PikeVM>>,
    bytes: usize,
}

impl Patterns {
    pub fn replace_all(&self, budget: &Budget, pattern: &str, text: &str, replacement: &str) -> Rendered<String> {
        let regex = self.compiled(budget, pattern)?;
        let (states, slots) = (regex.get_nfa().states().len(), regex.get_nfa().group_info().slot_len());
        budget.spend(states.saturating_mul(slots * SLOT_BYTES))?;
        let (mut cache, mut groups) = (regex.create_cache(), regex.create_captures());
        let (mut out, mut copied, mut start, mut last_end) = (String::new(), 0, 0, None);
        while let Some(rest) = text.get(start..) {
            // At worst, a search follows every state to the end of the text.
            budget.check_time()?;
            budget.spend(states.saturating_mul(rest.len() + 1).saturating_mul(1 + slots / SLOTS_PER_STEP))?;
            regex.search(&mut cache, &Input::new(text).range(start..), &mut groups);
            let Some(found) = groups.get_match() else { break };
            // Go skips an empty match that directly follows another match.
            if last_end.replace(found.end()) != Some(found.end()) {
                budget.spend(replacement.len() + replacement.matches('$').count().saturating_mul(found.len()))?;
                out += text.get(copied..found.start()).unwrap_or_default();
                expand(replacement, text, &groups, &mut out);
                copied = found.end();
            }
            start = found.end().max(start + rest.chars().next().map_or(1, char::len_utf8));
        }
        Ok(out + text.get(copied..).unwrap_or_default())
    }

    pub fn is_match(&self, budget: &Budget, pattern: &str, text: &str) -> Rendered<bool> {
        let regex = self.compiled(budget, pattern)?;
        budget.check_time()?;
        budget.spend(regex.get_nfa().states().len().saturating_mul(text.len() + 1))?;
        Ok(regex.is_match(&mut regex.create_cache(), text))
    }

    fn compiled(&self, budget: &Budget, pattern: &str) -> Rendered<PikeVM> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let regex = match cache.compiled.get(pattern) {
            Some(known) => known.clone(),
            None => {
                budget.check_time()?;
                budget.spend(pattern.len().saturating_mul(PARSED_BYTES))?;
                let nfa = compile(pattern);
                let bytes = nfa.as_ref().map_or(0, NFA::memory_usage);
                let regex = nfa.and_then(|nfa| PikeVM::new_from_nfa(nfa).ok());
                if cache.bytes > COMPILED_BYTES {
                    *cache = Cache::default();
                }
                cache.bytes += pattern.len() + bytes;
                cache.compiled.insert(pattern.to_owned(), regex.clone());
                budget.spend(bytes)?;
                regex
            }
        };
        regex.ok_or_else(|| {
            budget.give_up(format!("{} is not a regular expression that the guard can read", quoted(pattern)))
        })
    }
}

fn compile(pattern: &str) -> Option<NFA> {
    NFA::compiler().configure(Config::new().nfa_size_limit(Some(COMPILED_BYTES))).build(&translate(pattern)?).ok()
}

/// Appends the replacement, with each `$name` or `${name}` filled in. A `$` that starts neither stands for itself.
fn expand(mut replacement: &str, text: &str, groups: &Captures, out: &mut String) {
    while let Some((before, after)) = replacement.split_once('$') {
        *out += before;
        let Some((name, rest)) = group_name(after) else {
            out.push('$');
            replacement = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        let number = name.parse().ok().filter(|_| name == "0" || !name.starts_with('0'));
        let group = number.map_or_else(|| groups.get_group_by_name(name), |number| groups.get_group(number));
        *out += group.and_then(|group| text.get(group.range())).unwrap_or_default();
        replacement = rest;
    }
    *out += replacement;
}

/// The name after a `$`, and what follows it.
fn group_name(text: &str) -> Option<(&str, &str)> {
    let braced = text.strip_prefix('{');
    let text = braced.unwrap_or(text);
    let (name, rest) =
        text.split_at(text.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(text.len()));
    let rest = if braced.is_some() { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}
