//! Like findings as one group, with one command for all of them.

use std::collections::{BTreeMap, HashMap};

use super::diagnosis::Diagnosis;
use crate::internal::text::shell_word;

/// For each resource, how many objects were examined, and the flag that gives kubectl the same ones.
pub type Census = HashMap<String, (usize, String)>;

/// In the order of each group's first finding.
pub fn groups(findings: &[Diagnosis]) -> Vec<Vec<&Diagnosis>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::new());
    for finding in findings {
        let resource = finding.object.as_ref().map(|object| &object.resource);
        let position =
            *positions.entry((finding.severity, finding.check, resource, &finding.likeness)).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups
}

/// The group's commands in one, which touches no other object. `None` if they act on others than the findings' own.
pub fn command(group: &[&Diagnosis], census: &Census) -> Option<String> {
    let first = group.first()?;
    if group.iter().all(|finding| finding.next == first.next) {
        return Some(first.next.clone());
    }
    let resource = &first.object.as_ref()?.resource;
    let mut names: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in group {
        let object = finding.object.as_ref()?;
        let name = shell_word(&object.name);
        let (verb, rest) = finding.next.split_once(&format!(" {} {name}", shell_word(resource)))?;
        let namespace =
            if object.namespace.is_empty() { String::new() } else { format!(" -n {}", shell_word(&object.namespace)) };
        names.entry((verb, rest.strip_prefix(&namespace)?, namespace)).or_default().push(name);
    }
    let ((verb, rest, _), _) = names.first_key_value()?;
    // kubectl's other verbs take no --all.
    let is_uniform = ["kubectl annotate", "kubectl label"].iter().any(|one| verb.starts_with(one))
        && names.keys().all(|other| (other.0, other.1) == (verb, rest));
    if let Some((_, scope)) = census.get(resource).filter(|(count, _)| is_uniform && *count == group.len()) {
        return Some(format!("{verb} {} --all {scope}{rest}", shell_word(resource)));
    }
    let commands = names.iter().map(|((verb, rest, namespace), names)| {
        format!("{verb} {} {}{namespace}{rest}", shell_word(resource), names.join(" "))
    });
    Some(Vec::from_iter(commands).join(" && "))
}
