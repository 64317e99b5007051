//! Puts text that came from users into messages, so that it stays text.

use std::borrow::Cow;

const LONGEST_VALUE: usize = 100;
const LONGEST_CAUSE: usize = 400;

/// How many objects a message names before it counts the rest.
pub const FEW: usize = 3;

/// A value in double quotes, escaped and shortened.
pub fn quoted(value: &str) -> String {
    if value.len() <= LONGEST_VALUE && is_plain(value) {
        return ["\"", value, "\""].concat();
    }
    without_rule_tags(format!("{:?}", shortened(value, LONGEST_VALUE)))
}

/// A name as it is, or quoted if Kubernetes would not accept it as one.
pub fn name(name: &str) -> Cow<'_, str> {
    if is_name(name) { name.into() } else { quoted(name).into() }
}

/// Whether this could name an object, a kind or an API group.
pub fn is_name(text: &str) -> bool {
    text.len() <= 253
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// Free text, such as another program's error, as one line of bounded length.
pub fn one_line(text: &str) -> String {
    if text.len() <= LONGEST_CAUSE && is_plain(text) {
        return text.to_owned();
    }
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    without_rule_tags(printable(&shortened(&words, LONGEST_CAUSE)))
}

/// A policy's `why` as a sentence, unless it is blank.
pub fn sentence(why: &str) -> Option<String> {
    match one_line(why) {
        why if why.is_empty() => None,
        why if why.ends_with(['.', '!', '?']) => Some(why),
        why => Some(why + "."),
    }
}

/// The text with control and invisible characters escaped.
pub fn printable(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            ' '..='~' => result.push(character),
            _ => result.extend(character.escape_debug()),
        }
    }
    result
}

/// One word of a suggested shell command.
pub fn shell_word(word: &str) -> String {
    let word = without_rule_tags(printable(&shortened(word, 2 * LONGEST_CAUSE)));
    // Quoting fails only on NUL, which is escaped by now.
    shlex::try_quote(&word).map(Cow::into_owned).unwrap_or_default()
}

/// The flag that gives kubectl one namespace, or all of them if the name is empty.
pub fn namespace_flag(namespace: &str) -> String {
    if namespace.is_empty() { "-A".to_owned() } else { format!("-n {}", shell_word(namespace)) }
}

/// `1 Cluster` or `2 Clusters`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names out of `total`, and how many more there are.
pub fn first_few(names: impl IntoIterator<Item = String>, total: usize) -> String {
    first_of(names, FEW, total)
}

/// The first `shown` names out of `total`, and how many more there are.
pub fn first_of(names: impl IntoIterator<Item = String>, shown: usize, total: usize) -> String {
    let names: Vec<_> = names.into_iter().take(shown).collect();
    match total.saturating_sub(names.len()) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// The valid name that is closest to a mistyped one, if any is like it.
pub fn nearest<'a>(wrong: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = shortened(wrong, LONGEST_VALUE).to_lowercase();
    let similarity = |name: &str| strsim::jaro_winkler(&wrong, &name.to_lowercase());
    let is_alike = |name: &&str| {
        let name = name.to_lowercase();
        let (shorter, longer) = if name.len() < wrong.len() { (&name, &wrong) } else { (&wrong, &name) };
        let same_start = shorter.bytes().zip(longer.bytes()).take_while(|(a, b)| a == b).count();
        (shorter.len() * 2 >= longer.len() && longer.contains(shorter.as_str()))
            || (same_start >= 4 && same_start * 3 >= shorter.len() * 2)
            || strsim::osa_distance(&wrong, &name) <= (longer.len() / 3).max(1)
    };
    valid.into_iter().filter(is_alike).max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}

/// `; did you mean "name"?` for the nearest valid name, or else a full stop.
pub fn suggestion<'a>(wrong: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wrong, valid).map_or(".".to_owned(), |name| format!("; did you mean {}?", quoted(name)))
}

/// Whether the text needs no escaping. Most values are one such word.
fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\' | b'['))
}

/// Cuts from the middle, since ids and host names often differ only at their ends.
fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.get(..text.floor_char_boundary(limit * 2 / 3));
    let tail = text.get(text.ceil_char_boundary(text.len() - limit / 3)..);
    format!("{}...{}", head.unwrap_or_default(), tail.unwrap_or_default()).into()
}

/// A command's output, with nothing that a CI runner would obey. GitHub's takes `##[` anywhere in a line for a command,
/// and Azure's `##vso[`. `bracket` is the escape for `[` in the output's format.
pub fn without_ci_commands(output: &str, bracket: &str) -> String {
    ["##", "##vso"]
        .iter()
        .fold(output.to_owned(), |text, mark| text.replace(&format!("{mark}["), &format!("{mark}{bracket}")))
}

/// Tools find a rule's id by its tag, `[capi-guard/ID]`, so a user's value must not be able to pose as one.
fn without_rule_tags(text: String) -> String {
    if text.contains("[capi-guard/") { text.replace("[capi-guard/", "\\u{5b}capi-guard/") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_value_keeps_both_ends() {
        let shown = quoted(&format!("start{}end", "é".repeat(5000)));
        assert!(shown.starts_with("\"start") && shown.ends_with("end\""), "{shown}");
        assert!(shown.len() < 110, "{shown}");
    }

    #[test]
    fn terminal_controls_and_rule_tags_are_escaped() {
        assert_eq!(quoted("a\n\"b\""), r#""a\n\"b\"""#);
        assert_eq!(quoted("\u{1b}[2J\u{202e}"), r#""\u{1b}[2J\u{202e}""#);
        assert_eq!(one_line("a\n  b\u{7} [capi-guard/x]"), r"a b\u{7} \u{5b}capi-guard/x]");
    }

    #[test]
    fn only_a_name_with_some_likeness_is_suggested() {
        let kinds = ["Cluster", "AWSCluster", "AWSManagedControlPlane", "AWSMachineTemplate"];
        for (wrong, suggested) in [
            ("awscluster", Some("AWSCluster")),
            ("Clsuter", Some("Cluster")),
            ("ManagedControlPlane", Some("AWSManagedControlPlane")),
            ("KubeadmControlPlane", None),
            ("MachineDeployment", None),
            ("", None),
        ] {
            assert_eq!(nearest(wrong, kinds), suggested, "{wrong}");
        }
    }

    #[test]
    fn a_shell_word_cannot_run_anything() {
        assert_eq!(shell_word("prod"), "prod");
        assert_eq!(shell_word("$(id); x"), "'$(id); x'");
    }
}
