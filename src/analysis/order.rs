//! An intent with every choice made, or the reason why it is not carried out.

use serde_json::{Value, json};

use super::advice::Advice;
use super::intent::Verb;
use crate::base::error::Error;
use crate::base::time::Timestamp;
use crate::snapshot::{ObjectRef, Unread};

/// An intent together with the choices that must be made only once, such as a nonce or a path. Planning again from it
/// does not raise a nonce twice, and a second run takes it from the journal of the first.
#[derive(Debug, Clone)]
pub struct ResolvedIntent {
    pub verb: Verb,
    pub started: Timestamp,
    /// The resource whose job it is about. Under a parent, that is one of the children.
    pub job: ObjectRef,
    /// A merge patch to the job's spec.
    pub edit: Value,
    /// A merge patch that puts back the fields which the edit changes only for a while, once the controller has acted.
    pub closing: Value,
    /// The job to create, if there is one.
    pub new_job: Option<NewJob>,
    /// Whether the edit goes to the child too, as its parent would not pass it on.
    pub is_direct: bool,
    /// The savepoint to take, if one is taken.
    pub savepoint: Option<SavepointOrder>,
    /// What named the restore point when it was chosen, where the savepoint that is taken first can change that.
    pub point_named_by: Option<PointWitness>,
}

#[derive(Debug, Clone)]
pub struct NewJob {
    pub id: ObjectRef,
    pub manifest: Value,
}

/// Where a chosen restore point was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PointWitness {
    /// The status's history. An entry that leaves it has had its files deleted.
    History,
    /// Flink, which names only its latest savepoint. The files stay when it names another.
    Flink,
}

/// How a savepoint is asked for, and so how it is found again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SavepointOrder {
    /// By a FlinkStateSnapshot of this name.
    Resource(String),
    Nonce(i64),
}

/// Why an intent is not carried out, and what to do in its place.
#[derive(Debug, Clone)]
pub struct ActionRefusal {
    pub why: Error,
    pub remedy: Vec<Advice>,
}

impl ResolvedIntent {
    /// An order with nothing to do yet.
    pub fn new(verb: Verb, job: &ObjectRef, started: Timestamp) -> Self {
        Self {
            verb,
            started,
            job: job.clone(),
            edit: json!({}),
            closing: json!({}),
            new_job: None,
            is_direct: false,
            savepoint: None,
            point_named_by: None,
        }
    }

    /// The subject that has the job in the end.
    pub fn destination<'a>(&'a self, subject: &'a ObjectRef) -> &'a ObjectRef {
        self.new_job.as_ref().map_or(subject, |new| &new.id)
    }

    /// Whether it is `restore --from none`.
    pub fn starts_empty(&self) -> bool {
        self.verb == Verb::Restore && self.restore_point().is_none()
    }

    /// Whether the job must stop with a savepoint, whatever its own upgrade mode is.
    pub fn stops_with_savepoint(&self) -> bool {
        self.verb == Verb::Suspend && self.edit["job"]["upgradeMode"] == "savepoint"
    }

    pub fn may_skip_state(&self) -> bool {
        self.verb == Verb::Restore && self.edit["job"]["allowNonRestoredState"] == true
    }

    pub fn redeploy_nonce(&self) -> Option<i64> {
        self.edit["job"]["savepointRedeployNonce"].as_i64()
    }

    /// The path that the job is redeployed from, if it is.
    pub fn restore_point(&self) -> Option<&str> {
        self.edit["job"]["initialSavepointPath"].as_str()
    }
}

impl ActionRefusal {
    pub fn new(why: impl Into<String>) -> Self {
        Error::refused(why).into()
    }

    pub fn advice(mut self, advice: impl IntoIterator<Item = Advice>) -> Self {
        self.remedy.extend(advice);
        self
    }
}

impl From<Error> for ActionRefusal {
    fn from(why: Error) -> Self {
        Self { why, remedy: Vec::new() }
    }
}

impl From<Unread> for ActionRefusal {
    fn from(why: Unread) -> Self {
        Error::from(why).into()
    }
}
