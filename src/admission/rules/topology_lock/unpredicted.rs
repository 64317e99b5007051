//! Why there is no prediction, and what becomes of the request then.

use crate::model::facts::{Facts, LookupError, LookupResult};
use crate::model::finding::{Finding, Problem, Report, Severity};

#[derive(Clone)]
pub enum Unpredicted {
    /// A retry may cure this, so the answer is "could not check".
    Lookup(LookupError),
    /// The class cannot be rendered as it is stored. No retry changes that, so this only causes a warning.
    Unrenderable(String),
}

pub type Predicted<T = ()> = Result<T, Unpredicted>;

impl From<LookupError> for Unpredicted {
    fn from(error: LookupError) -> Self {
        Self::Lookup(error)
    }
}

impl Unpredicted {
    pub fn report(self, facts: &Facts, report: Report<'_>) -> LookupResult {
        let cause = match self {
            Self::Lookup(LookupError::Failed(cause)) if facts.has_no_cluster() => cause,
            Self::Lookup(error) => return Err(error),
            Self::Unrenderable(cause) => cause,
        };
        let finding = Finding::on_object(Problem::statement("the guard could not check this request"));
        report(finding.because(cause).with_severity(Severity::Warning));
        Ok(())
    }
}
