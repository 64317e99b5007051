//! The examples of the manual, so that tests can follow them.

use crate::Output;

/// The fenced blocks of one language under a heading, or in the whole page if that is empty.
pub fn blocks(page: &str, heading: &str, language: &str) -> Vec<String> {
    let text = crate::read(page);
    let section = match heading {
        "" => Some(&*text),
        _ => text.split("\n## ").find(|section| section.lines().next() == Some(heading)),
    };
    let fenced = section.unwrap_or_else(|| panic!("{page} has no {heading}")).split("```").skip(1).step_by(2);
    let blocks: Vec<_> =
        fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).map(String::from).collect();
    assert!(!blocks.is_empty(), "{page} has no {language} under {heading}");
    blocks
}

/// Runs each `$` line of a section's console blocks, and compares what it prints.
pub fn replay(page: &str, heading: &str, run: impl Fn(&str) -> Output) {
    for block in blocks(page, heading, "console") {
        for exchange in format!("\n{block}").split("\n$ ").skip(1) {
            let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
            assert_shows(&run(&format!("exec 2>&1; {command}")).stdout, shown);
        }
    }
}

/// Checks that the output has these lines, but for times. A line of `...` stands for any lines.
#[track_caller]
pub fn assert_shows(output: &str, shown: &str) {
    let timeless = |text: &str| {
        let is_time = |word: &str| word.contains('T') && word.contains(':') && word.starts_with("20");
        text.split([' ', '@']).map(|word| if is_time(word) { "TIME" } else { word }).collect::<Vec<_>>().join(" ")
    };
    let (output, shown) = (timeless(output), timeless(shown));
    let mut rest = &*output;
    for part in shown.split("...\n") {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("the manual shows\n{part}\nbut the output is\n{output}")).1;
    }
}
