//! What the user wants done to a job, first as they said it and then with every choice made.

use serde_json::Value;

use super::advice::Advice;
use crate::base::error::Error;
use crate::base::time::Timestamp;
use crate::snapshot::{ObjectRef, Unread};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Verb {
    Savepoint,
    Restore,
    Restart,
    Suspend,
    Resume,
    Abort,
    Promote,
    Rollback,
}

#[derive(Debug, Clone)]
pub struct Intent {
    pub verb: Verb,
    /// The state to start from, where the user chooses it.
    pub state: Option<StateChoice>,
    /// The spec to go back to, where the user names one.
    pub release: Option<ReleaseChoice>,
    /// Whether a savepoint may be taken before state is dropped.
    pub allows_savepoint: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StateChoice {
    Path(String),
    Latest,
    Current,
    BeforeRelease,
}

#[derive(Debug, Clone)]
pub enum ReleaseChoice {
    Image(String),
    /// The object as its manifest has it.
    Manifest(Value),
}

/// An intent with all that must be decided only once. Planning again from it raises no nonce twice, and a second run
/// takes it from the journal of the first.
#[derive(Debug, Clone)]
pub struct Order {
    pub verb: Verb,
    pub started: Timestamp,
    /// The resource whose job it is about. Under a parent, that is one of the children.
    pub job: ObjectRef,
    /// A merge patch to the job's spec.
    pub edit: Value,
    /// Whether the edit goes to the child too, as its parent would not pass it on.
    pub is_direct: bool,
    pub savepoint: Option<SavepointOrder>,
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
pub struct Denial {
    pub why: Error,
    pub remedy: Vec<Advice>,
}

impl Intent {
    pub fn to(verb: Verb) -> Self {
        Self { verb, state: None, release: None, allows_savepoint: true }
    }
}

impl Order {
    /// The path that the job is redeployed from, if it is.
    pub fn restore_point(&self) -> Option<&str> {
        self.edit["job"]["initialSavepointPath"].as_str()
    }
}

impl Denial {
    pub fn new(why: impl Into<String>) -> Self {
        Error::refused(why).into()
    }

    pub fn advice(mut self, advice: impl IntoIterator<Item = Advice>) -> Self {
        self.remedy.extend(advice);
        self
    }
}

impl From<Error> for Denial {
    fn from(why: Error) -> Self {
        Self { why, remedy: Vec::new() }
    }
}

impl From<Unread> for Denial {
    fn from(why: Unread) -> Self {
        Error::from(why).into()
    }
}
