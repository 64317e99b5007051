//! Rewrites a regular expression from Go's syntax into Rust's.
//!
//! The two agree on the operators. But Go's `\d`, `\s`, `\w` and `\b` know only ASCII, and Go takes literally much that
//! has a meaning in Rust, such as `\<`, a lone `{`, and `[` or `&&` in a class.

use std::sync::LazyLock;

use regex::Regex;

/// `None` if the pattern has something that Go refuses, or that Rust cannot express.
pub fn translate(pattern: &str) -> Option<String> {
    let (mut rest, mut out) = (Rest(pattern), String::new());
    while let Some(next) = rest.next() {
        match next {
            '\\' if rest.skip("Q") => {
                let quoted;
                (quoted, rest.0) = rest.0.split_once("\\E").unwrap_or((rest.0, ""));
                out.extend(quoted.chars().map(literal));
            }
            '\\' if rest.0.starts_with(['A', 'z', 'b', 'B']) => out += &format!("(?-u:\\{})", rest.next()?),
            '\\' => out += &rest.named_class().or_else(|| rest.escaped().map(literal))?,
            '[' => out += &rest.class()?,
            '{' => out += &rest.take(&COUNT).map_or_else(|| literal('{'), |count| format!("{{{count}")),
            '(' if rest.skip("?)") => {}
            '(' if rest.0.starts_with('?') => out += &format!("({}", rest.take(&GROUP)?),
            '(' | ')' | '|' | '*' | '+' | '?' | '.' | '^' | '$' => out.push(next),
            other => out += &literal(other),
        }
    }
    Some(out)
}

type Token = LazyLock<Option<Regex>>;

static COUNT: Token = LazyLock::new(|| Regex::new(r"^(0|[1-9][0-9]*)(,(0|[1-9][0-9]*)?)?\}").ok());
static GROUP: Token = LazyLock::new(|| Regex::new(r"^\?(P?<[0-9A-Za-z_]+>|[imsU]*(-[imsU]+)?[:)])").ok());
static POSIX_CLASS: Token = LazyLock::new(|| Regex::new(r"^\[:\^?[a-z]+:\]").ok());
static UNICODE_CLASS: Token = LazyLock::new(|| Regex::new(r"^[pP]([A-Z]|\{\^?[A-Za-z_]+\})").ok());
static OCTAL: Token = LazyLock::new(|| Regex::new(r"^(0[0-7]{0,2}|[1-7][0-7]{1,2})").ok());
static HEX: Token = LazyLock::new(|| Regex::new(r"^x([0-9A-Fa-f]{2}|\{[0-9A-Fa-f]+\})").ok());

fn literal(character: char) -> String {
    format!("\\x{{{:x}}}", u32::from(character))
}

/// What is left of the pattern.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn next(&mut self) -> Option<char> {
        let mut characters = self.0.chars();
        let next = characters.next();
        self.0 = characters.as_str();
        next
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn take(&mut self, token: &Token) -> Option<&'a str> {
        let found = token.as_ref()?.find(self.0)?.as_str();
        self.skip(found).then_some(found)
    }

    /// A class like `\d` or `\pL`, after its backslash.
    fn named_class(&mut self) -> Option<String> {
        if let Some(class) = self.take(&UNICODE_CLASS) {
            return Some(if class.contains('^') {
                format!("[^\\{}]", class.replace('^', ""))
            } else {
                format!("\\{class}")
            });
        }
        [("d", "D", "0-9"), ("s", "S", r"\t\n\f\r "), ("w", "W", "0-9A-Za-z_")].into_iter().find_map(
            |(name, negation, members)| match self.skip(name) {
                true => Some(format!("[{members}]")),
                false => self.skip(negation).then(|| format!("[^{members}]")),
            },
        )
    }

    /// A single character, after its backslash.
    fn escaped(&mut self) -> Option<char> {
        let code = |digits: &str, radix| char::from_u32(u32::from_str_radix(digits, radix).ok()?);
        if let Some(digits) = self.take(&OCTAL) {
            return code(digits, 8);
        }
        if let Some(digits) = self.take(&HEX) {
            return code(digits.trim_matches(['x', '{', '}']), 16);
        }
        let next = self.next()?;
        let controls = [('a', '\x07'), ('f', '\x0c'), ('n', '\n'), ('r', '\r'), ('t', '\t'), ('v', '\x0b')];
        let control = controls.into_iter().find_map(|(name, control)| (name == next).then_some(control));
        control.or((next.is_ascii() && !next.is_ascii_alphanumeric()).then_some(next))
    }

    /// A class in brackets, after the opening one.
    fn class(&mut self) -> Option<String> {
        let opening = if self.skip("^") { "[^" } else { "[" };
        let mut members = String::new();
        // A bracket that comes first is a member.
        while members.is_empty() || !self.skip("]") {
            if let Some(class) = self.take(&POSIX_CLASS) {
                members += class;
                continue;
            }
            let first = match self.next()? {
                '\\' if let Some(class) = self.named_class() => {
                    members += &class;
                    continue;
                }
                '\\' => self.escaped()?,
                other => other,
            };
            members += &literal(first);
            if !self.0.starts_with("-]") && self.skip("-") {
                let last = if self.skip("\\") { self.escaped() } else { self.next() };
                members += &format!("-{}", literal(last?));
            }
        }
        Some(format!("{opening}{members}]"))
    }
}
