//! All that is concluded of one subject.

use std::collections::BTreeMap;

use serde_json::Value;
use strum::IntoStaticStr;

use super::cause::Cause;
use super::finding::{Finding, Severity};
use super::flow::Flow;
use crate::base::error::Error;
use crate::base::time::Timestamp;
use crate::snapshot::{NotChecked, ObjectRef};

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Stuck,
    AtRisk,
    Unknown,
    Progressing,
    Healthy,
}

/// What the controller is doing about a subject, faults aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ControllerActivity {
    Settled,
    /// It has a step to take and has not taken it yet.
    Awaited,
    UnderWay,
    /// The answer rests on something unread.
    Unknown,
}

/// What a job is doing, in one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Activity {
    Down,
    /// Its tasks run, and no record moves.
    Hung,
    /// It processes data between failures.
    Flapping,
    /// An earlier release runs, and the wanted one will not come by itself.
    Outdated,
    Unknown,
    Starting,
    /// An earlier release runs, and the wanted one is on its way.
    Updating,
    Running,
    Suspended,
    Finished,
}

/// One line of the tree under a subject.
pub type TreeRow = Vec<String>;

#[derive(Debug, Clone)]
pub struct Diagnosis {
    pub subject: ObjectRef,
    pub labels: BTreeMap<String, String>,
    pub motion: ControllerActivity,
    /// The controller and its version, or what was assumed of it.
    pub controller: String,
    /// What to call its kind in a heading.
    pub kind_title: String,
    /// What has happened, and whether data is being processed. Without one, `next` takes its place.
    pub headline: Option<String>,
    /// `None` if the subject is not a job, or if this is not known.
    pub is_processing: Option<bool>,
    /// Whether Flink itself was heard on the job. `None` where there is no job that should run.
    pub is_verified: Option<bool>,
    pub flow: Flow,
    /// `None` if the subject is not a job.
    pub activity: Option<Activity>,
    /// When its newest restore point was taken, as far as that was read.
    pub saved: Option<Timestamp>,
    /// A sentence on trouble that is over.
    pub earlier: Option<String>,
    pub running_image: Option<String>,
    pub wanted_image: Option<String>,
    pub tree: Vec<TreeRow>,
    /// What happens if nobody does anything.
    pub next: String,
    /// The controller's next step for programs to read, in the controller's own terms.
    pub step: Option<Value>,
    /// Worst first, then the cause that explains the others first.
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
}

impl Diagnosis {
    pub fn new(subject: &ObjectRef, motion: ControllerActivity, next: impl Into<String>) -> Self {
        Self {
            subject: subject.clone(),
            labels: BTreeMap::new(),
            motion,
            controller: String::new(),
            kind_title: subject.kind.name.to_string(),
            headline: None,
            is_processing: None,
            is_verified: None,
            flow: Flow::default(),
            activity: None,
            saved: None,
            earlier: None,
            running_image: None,
            wanted_image: None,
            tree: Vec::new(),
            next: next.into(),
            step: None,
            findings: Vec::new(),
            not_checked: Vec::new(),
        }
    }

    /// For a subject that could not be judged at all.
    pub fn unknown(subject: &ObjectRef, why: &Error) -> Self {
        let not_checked = vec![NotChecked::new(format!("{} {}", subject.kind.name, subject.place()), why)];
        Self {
            not_checked,
            is_verified: Some(false),
            activity: Some(Activity::Unknown),
            ..Self::new(subject, ControllerActivity::Unknown, format!("Not known: {why}."))
        }
    }

    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_fault())
    }

    /// The deepest cause of its worst fault.
    pub fn cause(&self) -> Option<Cause> {
        Some(self.faults().next()?.deepest().cause)
    }

    /// Since when its worst fault has lasted.
    pub fn since(&self) -> Option<Timestamp> {
        self.faults().next()?.since
    }

    pub fn verdict(&self) -> Verdict {
        match (self.findings.iter().map(|finding| finding.severity).min(), self.motion) {
            (Some(Severity::Stuck), _) => Verdict::Stuck,
            // What was not read may be worse than the risk that was seen.
            (_, ControllerActivity::Unknown) => Verdict::Unknown,
            (Some(Severity::AtRisk), _) => Verdict::AtRisk,
            (_, ControllerActivity::Awaited | ControllerActivity::UnderWay) => Verdict::Progressing,
            (_, ControllerActivity::Settled) => Verdict::Healthy,
        }
    }
}
