//! Operations on text as Go does them: by bytes, and letter for letter.

use crate::model::topology::Rendered;
use crate::model::topology::budget::Budget;

pub fn indent(budget: &Budget, spaces: usize, lines: &str) -> Rendered<String> {
    budget.spend(spaces.saturating_mul(lines.split('\n').count()))?;
    let padding = " ".repeat(spaces);
    Ok(format!("{padding}{}", lines.replace('\n', &format!("\n{padding}"))))
}

/// Go maps letter for letter, so `ß` stays.
pub fn map_case<I: ExactSizeIterator<Item = char>>(letter: char, map: fn(char) -> I) -> char {
    Some(map(letter)).filter(|mapped| mapped.len() == 1).and_then(Iterator::last).unwrap_or(letter)
}

pub fn title(text: &str) -> String {
    let mut starts_word = true;
    let mapped = |letter: char| {
        let is_separator = letter.is_whitespace() || (letter.is_ascii() && !letter.is_alphanumeric() && letter != '_');
        if std::mem::replace(&mut starts_word, is_separator) { map_case(letter, char::to_uppercase) } else { letter }
    };
    text.chars().map(mapped).collect()
}

/// The first bytes, or for a negative count the last.
pub fn trunc(count: i64, text: &str) -> Rendered<String> {
    let length = text.len() as i64;
    if count < 0 { slice(text, length.saturating_add(count).max(0), length) } else { slice(text, 0, count.min(length)) }
}

pub fn substr(start: i64, end: i64, text: &str) -> Rendered<String> {
    let length = text.len() as i64;
    if start < 0 {
        slice(text, 0, end)
    } else {
        slice(text, start, if (0..=length).contains(&end) { end } else { length })
    }
}

fn slice(text: &str, start: i64, end: i64) -> Rendered<String> {
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    let bytes = range.and_then(|(start, end)| text.as_bytes().get(start..end)).ok_or("its bounds are out of range")?;
    Ok(String::from_utf8_lossy(bytes).into_owned())
}

pub fn split<'a>(separator: &str, text: &'a str) -> Vec<&'a str> {
    if separator.is_empty() { text.matches(|_| true).collect() } else { text.split(separator).collect() }
}

/// An integer in Go's syntax, or a decimal number without its fraction. Any other text is 0.
pub fn to_integer(text: &str) -> i64 {
    let (sign, number) = text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest));
    let is_decimal = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
    let whole = number.split_once('.').filter(|(whole, fraction)| is_decimal(whole) && is_decimal(fraction));
    let whole = whole.map_or(number, |(whole, _)| whole).to_ascii_lowercase();
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8)].into_iter();
    let prefixed = prefixes.filter_map(|(prefix, radix)| Some((whole.strip_prefix(prefix)?, radix))).next();
    let (digits, radix) = prefixed.unwrap_or((&whole, 10));
    // An underscore may stand between digits, or after a prefix.
    if whole.split('_').any(str::is_empty) {
        return 0;
    }
    let digits = digits.replace('_', "");
    let magnitude = u64::from_str_radix(&digits, radix).ok().filter(|_| !digits.starts_with('+'));
    magnitude.and_then(|magnitude| i64::try_from(i128::from(magnitude) * sign).ok()).unwrap_or_default()
}
