//! As much of a diagnosis as fits one line. Its times are instants, so it stays the same while nothing happens.

use std::sync::Arc;
use std::time::Duration;

use super::cause::Cause;
use super::controller::Controller;
use super::diagnosis::{Activity, Diagnosis, Verdict};
use super::flow::Flow;
use crate::base::error::Error;
use crate::base::time::Timestamp;
use crate::snapshot::{ObjectRef, View};

#[derive(Debug, Clone, PartialEq)]
pub struct JobSummary {
    pub subject: ObjectRef,
    pub verdict: Verdict,
    pub cause: Option<Cause>,
    pub since: Option<Timestamp>,
    pub activity: Option<Activity>,
    pub is_processing: Option<bool>,
    pub is_verified: Option<bool>,
    pub flow: Flow,
    pub running_image: Option<String>,
    pub wanted_image: Option<String>,
    pub saved: Option<Timestamp>,
    /// How old its evidence is. It is set only at the moment when a followed job is shown.
    pub age: Option<Duration>,
}

/// What is known of one cluster's jobs.
#[derive(Debug, Clone)]
pub struct ClusterSummary {
    pub context: String,
    /// Whether `jobs` is whole and up to date.
    pub is_up: bool,
    pub jobs: Arc<[JobSummary]>,
}

impl JobSummary {
    /// Judges a subject. A standing has no advice, so this skips the planning that checks advice.
    pub fn judge(controller: &dyn Controller, view: &View, subject: &ObjectRef) -> Self {
        let diagnosis = controller.examine(view, subject).unwrap_or_else(|why| Diagnosis::unknown(subject, &why));
        view.quote_nothing();
        Self::from(&diagnosis)
    }

    pub fn unknown(subject: &ObjectRef) -> Self {
        Self::from(&Diagnosis::unknown(subject, &Error::unread("it has not been judged")))
    }

    pub fn is_bad_news(&self) -> bool {
        matches!(self.verdict, Verdict::Stuck | Verdict::AtRisk)
    }

    /// What remains of it once its evidence is too old. Bad news stays, so that no alert resolves by mistake.
    pub fn without_good_news(&self) -> Self {
        let mut rest = Self { flow: Flow::default(), ..self.clone() };
        if self.is_verified.is_some() {
            rest.is_verified = Some(false);
        }
        if !self.is_bad_news() {
            rest.verdict = Verdict::Unknown;
        }
        if !self.is_bad_news() || self.is_processing == Some(true) {
            rest.is_processing = None;
            if self.activity.is_some() {
                rest.activity = Some(Activity::Unknown);
            }
        }
        rest
    }

    /// Whether the two differ only in the figures that move at every poll.
    pub fn tells_the_same_as(&self, other: &Self) -> bool {
        self.verdict == other.verdict
            && self.cause == other.cause
            && self.since == other.since
            && self.activity == other.activity
            && self.is_processing == other.is_processing
            && self.is_verified == other.is_verified
            && self.running_image == other.running_image
            && self.wanted_image == other.wanted_image
    }

    pub fn images(&self) -> impl Iterator<Item = &String> {
        self.running_image.iter().chain(&self.wanted_image)
    }
}

impl From<&Diagnosis> for JobSummary {
    fn from(diagnosis: &Diagnosis) -> Self {
        Self {
            subject: diagnosis.subject.clone(),
            verdict: diagnosis.verdict(),
            cause: diagnosis.cause(),
            since: diagnosis.since(),
            activity: diagnosis.activity,
            is_processing: diagnosis.is_processing,
            is_verified: diagnosis.is_verified,
            flow: diagnosis.flow.clone(),
            running_image: diagnosis.running_image.clone(),
            wanted_image: diagnosis.wanted_image.clone(),
            saved: diagnosis.saved,
            age: None,
        }
    }
}
