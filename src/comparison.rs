//! The vocabulary of `diff`: an object against the record of what was last reconciled.

use serde_json::Value;

use crate::compare::Difference;
use crate::finding::NotChecked;
use crate::snapshot::ObjectRef;

pub struct Comparison {
    pub object: ObjectRef,
    /// The controller's own word for the change, such as `TRANSITION`.
    pub class: Option<&'static str>,
    pub summary: String,
    pub changes: Vec<Change>,
    pub not_checked: Vec<NotChecked>,
}

pub struct Change {
    pub difference: Difference,
    pub effect: String,
    pub stages: Option<Stages>,
}

/// A field on its way from the spec, through the record, to the job.
pub struct Stages {
    pub desired: Value,
    pub recorded: Value,
    /// `None` where nothing runs, or it could not be read.
    pub running: Option<Value>,
}

impl Comparison {
    pub fn is_changed(&self) -> bool {
        !self.changes.is_empty()
    }
}
