//! Imports point one way.

use regex::Regex;
use testbed::{read, repo};
use walkdir::WalkDir;

#[test]
fn a_module_imports_only_those_above_it() {
    let root = read("src/lib.rs");
    let order: Vec<_> = root.lines().filter_map(|line| line.strip_prefix("    pub mod ")?.strip_suffix(';')).collect();
    let import = Regex::new(r"crate::(?:internal::)?(\{[^}]*\}|\w+)").unwrap();
    let mut seen = 0;
    for (position, module) in order.iter().enumerate() {
        let files = [format!("src/{module}"), format!("src/{module}.rs")].map(|path| WalkDir::new(repo(&path)));
        for file in files.into_iter().flatten().flatten().map(|entry| entry.into_path()) {
            if file.extension().is_none_or(|extension| extension != "rs") || file.ends_with("tests.rs") {
                continue;
            }
            for names in import.captures_iter(&std::fs::read_to_string(&file).unwrap()) {
                for name in names[1].trim_matches(['{', '}']).split(',').map(str::trim) {
                    assert!(order[..=position].contains(&name), "{} imports {name}", file.display());
                    seen += 1;
                }
            }
        }
    }
    assert!(seen > 100, "only {seen} imports were found");
}
