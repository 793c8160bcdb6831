//! The vocabulary of `wait`: how far a spec has come on its way to running.

use super::cause::Cause;
use super::diagnosis::TreeRow;
use crate::base::time::{SignedDuration, Timestamp};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    UnderWay,
    /// The answer rests on something unread.
    Unknown,
    Done,
    /// It will not get there unless somebody steps in.
    Failed,
}

#[derive(Debug, Clone)]
pub struct Progress {
    pub stage: Stage,
    /// The present step or the outcome, in words that do not change with the time.
    pub step: String,
    pub countdown: Option<Countdown>,
    /// The object's own word for its state.
    pub state: String,
    pub tree: Vec<TreeNode>,
    /// What runs, once it is done.
    pub release: Option<Release>,
    /// The path of the savepoint or checkpoint that it has left, once it is done.
    pub saved: Option<String>,
}

/// What it takes for a spec to count as done.
#[derive(Debug, Clone)]
pub struct Gate {
    pub until: Until,
    /// How long the job must run without a restart.
    pub stable_for: Option<SignedDuration>,
    /// Whether a running job counts only once Flink itself has been heard on it.
    pub needs_flink: bool,
    /// When the wait began.
    pub since: Timestamp,
    /// The causes that the user has accepted, which do not fail the wait.
    pub accepted: Vec<Cause>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// The new job runs, though the old one may too.
    Ready,
    Done,
}

#[derive(Debug, Clone)]
pub struct Release {
    pub image: Option<String>,
    /// `None` where that is not known.
    pub start: Option<StartedFrom>,
}

#[derive(Debug, Clone)]
pub enum StartedFrom {
    Nothing,
    Path(String),
    HaData,
}

#[derive(Debug, Clone)]
pub struct Countdown {
    /// Such as `abort`.
    pub event: &'static str,
    pub at: Timestamp,
}

#[derive(Debug, Clone)]
pub struct TreeNode {
    pub branch: TreeRow,
    pub leaves: Vec<TreeRow>,
}

/// How one spec relates to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SpecSimilarity {
    Same,
    /// They run the same job, and differ in how it is rolled out.
    SameJob,
    Different,
}

impl Progress {
    pub fn new(stage: Stage, step: impl Into<String>) -> Self {
        Self {
            stage,
            step: step.into(),
            countdown: None,
            state: String::new(),
            tree: Vec::new(),
            release: None,
            saved: None,
        }
    }

    pub fn under_way(step: impl Into<String>) -> Self {
        Self::new(Stage::UnderWay, step)
    }

    pub fn done(outcome: impl Into<String>) -> Self {
        Self::new(Stage::Done, outcome)
    }

    pub fn failed(reason: impl Into<String>) -> Self {
        Self::new(Stage::Failed, reason)
    }

    pub fn until(self, event: &'static str, at: Option<Timestamp>) -> Self {
        Self { countdown: at.map(|at| Countdown { event, at }), ..self }
    }
}
