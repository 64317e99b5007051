//! What a rule says about one place in an object. A finding is data: only `render.rs` joins its parts into text.

mod render;
mod severity;

use std::borrow::Cow;

pub use render::{ASSUMPTION, Medium, Standing, Style, step};
pub use severity::Severity;

use crate::model::object::{Command, Json, Path, cidr};

/// Part of a message. Users' text gets into it only through `util::text`.
pub type Text = Cow<'static, str>;

/// A message shows the parts in the order of these fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// `None` if the finding is about the whole object.
    pub field: Option<Path>,
    /// If the field is a list, the keys of its items that the finding is about. Mostly empty.
    pub item_keys: Vec<&'static str>,
    pub problem: Problem,
    /// What a repair does to the field, as it continues "it is ...".
    pub repair: Option<Text>,
    pub reason: Option<Reason>,
    /// Sentences with further facts.
    pub details: Vec<Text>,
    pub fixes: Vec<Fix>,
    /// Whether the finding holds only because `check` assumes that the previous manifests are running.
    pub assumes_running: bool,
    /// A sentence on what happens if the request goes through.
    pub consequence: Option<&'static str>,
    /// The Clusters that the finding applies to, where the object is shared by several.
    pub affected_clusters: Vec<String>,
    pub severity: Severity,
    /// Whether it refuses even a move or a restore, to which other findings are only warnings.
    pub binds_arriving: bool,
    /// Whether only `check` and `doctor` report it.
    pub is_advice: bool,
    /// These identify a flaw by its place and value, but by no list index. If the stored object has a flaw with the
    /// same fingerprint, the request did not cause it.
    pub fingerprints: Vec<String>,
}

/// What is wrong.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// A locked value is changed. Both values are as a message shows them.
    Changed { was: String, now: String },
    /// A locked block is removed.
    Removed,
    /// A locked block is added.
    Added,
    /// Something that must not be done. `action` continues "cannot be ...". An empty `subject` is the field or the object.
    Denied { subject: Text, action: Text },
    /// A clause with a subject of its own.
    Statement(Text),
    /// Any other problem, as a clause that follows the name of the field or the object.
    Other(Text),
}

/// Why the problem matters.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    /// The punctuation and the conjunction that join it to the problem.
    link: &'static str,
    clause: Text,
}

/// What the user can do about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    /// Whole sentences, or with a snippet the words that lead up to it.
    pub text: Text,
    pub snippet: Option<Snippet>,
    /// The same fix as an edit of the manifests, in whole sentences. A GitOps tool would undo a kubectl command.
    pub manifest_edit: Option<Text>,
}

/// Something for the user to copy.
#[derive(Clone, Debug, PartialEq)]
pub enum Snippet {
    Command(Command),
    /// A label or an annotation as a line of a manifest. The value is YAML.
    Entry {
        key: String,
        value: String,
    },
}

/// Receives findings one by one, so that a huge object cannot fill the memory with them.
pub type Report<'a> = &'a mut dyn FnMut(Finding);

impl Problem {
    pub fn cannot_be(action: impl Into<Text>) -> Self {
        Self::denied("", action)
    }

    pub fn denied(subject: impl Into<Text>, action: impl Into<Text>) -> Self {
        Self::Denied { subject: subject.into(), action: action.into() }
    }

    pub fn statement(clause: impl Into<Text>) -> Self {
        Self::Statement(clause.into())
    }

    /// Empty unless the problem is a plain clause.
    pub fn clause(&self) -> &str {
        if let Self::Statement(clause) | Self::Other(clause) = self { clause } else { "" }
    }

    pub fn of_change(was: &Json, now: &Json) -> Self {
        match (was, now) {
            (Json::Map(_), Json::Null) => Self::Removed,
            (Json::Null, Json::Map(_)) => Self::Added,
            _ => Self::Changed { was: was.to_string(), now: now.to_string() },
        }
    }
}

impl<T: Into<Text>> From<T> for Problem {
    fn from(clause: T) -> Self {
        Self::Other(clause.into())
    }
}

impl Fix {
    pub fn new(sentences: impl Into<Text>) -> Self {
        Self { text: sentences.into(), snippet: None, manifest_edit: None }
    }

    pub fn command(lead: impl Into<Text>, command: Command) -> Self {
        Self { snippet: Some(Snippet::Command(command)), ..Self::new(lead) }
    }

    pub fn entry(lead: impl Into<Text>, key: &str, value: &str) -> Self {
        Self { snippet: Some(Snippet::Entry { key: key.to_owned(), value: value.to_owned() }), ..Self::new(lead) }
    }

    pub fn or_in_manifests(self, sentences: impl Into<Text>) -> Self {
        Self { manifest_edit: Some(sentences.into()), ..self }
    }
}

impl Finding {
    pub fn at(field: impl Into<Path>, problem: impl Into<Problem>) -> Self {
        Self { field: Some(field.into()), ..Self::on_object(problem) }
    }

    /// A flaw that is the same one wherever the field has this problem.
    pub fn flaw(field: impl Into<Path>, problem: impl Into<Text>) -> Self {
        let (field, problem) = (field.into(), problem.into());
        Self::at(&field, problem.clone()).with_fingerprint(field, &problem)
    }

    pub fn on_object(problem: impl Into<Problem>) -> Self {
        Self {
            field: None,
            item_keys: Vec::new(),
            problem: problem.into(),
            repair: None,
            reason: None,
            details: Vec::new(),
            fixes: Vec::new(),
            assumes_running: false,
            consequence: None,
            affected_clusters: Vec::new(),
            severity: Severity::Overridable,
            binds_arriving: false,
            is_advice: false,
            fingerprints: Vec::new(),
        }
    }

    pub fn repaired_by(self, repair: impl Into<Text>, severity: Severity) -> Self {
        Self { repair: Some(repair.into()), severity, ..self }
    }

    /// Gives the reason after a colon.
    pub fn because(self, clause: impl Into<Text>) -> Self {
        self.reason(": ", clause)
    }

    /// Gives the reason after a link of the caller's choice, such as `", and "`, or `". "` for a new sentence.
    pub fn reason(self, link: &'static str, clause: impl Into<Text>) -> Self {
        Self { reason: Some(Reason { link, clause: clause.into() }), ..self }
    }

    pub fn details<T: Into<Text>>(mut self, sentences: impl IntoIterator<Item = T>) -> Self {
        self.details.extend(sentences.into_iter().map(Into::into));
        self
    }

    pub fn fix(self, sentences: impl Into<Text>) -> Self {
        self.fixes([Fix::new(sentences)])
    }

    pub fn fix_by(self, lead: impl Into<Text>, command: Command) -> Self {
        self.fixes([Fix::command(lead, command)])
    }

    /// Gives the last fix as an edit of the manifests too.
    pub fn or_in_manifests(mut self, sentences: impl Into<Text>) -> Self {
        let last = self.fixes.pop().map(|fix| fix.or_in_manifests(sentences));
        self.fixes(last)
    }

    pub fn fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.extend(fixes);
        self
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// A warning for a review of the files, on a setting that is common or may well be meant.
    pub fn into_advice(self) -> Self {
        Self { severity: Severity::Warning, is_advice: true, ..self }
    }

    pub fn with_fingerprint(mut self, place: impl std::fmt::Display, value: &str) -> Self {
        self.fingerprints.push(format!("{place}={}", cidr::canonical(value)));
        self
    }

    /// Whether the two would read the same, whatever their fingerprints.
    pub fn repeats(&self, other: &Self) -> bool {
        (&self.field, &self.problem, &self.reason) == (&other.field, &other.problem, &other.reason)
            && (&self.details, &self.fixes) == (&other.details, &other.fixes)
            && (self.consequence, &self.affected_clusters) == (other.consequence, &other.affected_clusters)
    }
}
