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
    /// Differences that do not count, where they were asked for.
    pub cosmetic: Vec<Change>,
    pub not_checked: Vec<NotChecked>,
}

pub struct Change {
    pub difference: Difference,
    pub effect: String,
    /// The field manager that last wrote the live value.
    pub manager: Option<String>,
    pub stages: Option<Stages>,
}

/// A field on its way from the spec, through the record, to the job.
pub struct Stages {
    pub desired: Value,
    pub recorded: Value,
    /// `None` where nothing runs, or it could not be read.
    pub running: Option<Value>,
}

impl Change {
    pub fn new(difference: Difference, effect: impl Into<String>) -> Self {
        Self { difference, effect: effect.into(), manager: None, stages: None }
    }
}

impl Comparison {
    pub fn new(object: &ObjectRef, summary: impl Into<String>) -> Self {
        let (changes, cosmetic, not_checked) = Default::default();
        Self { object: object.clone(), class: None, summary: summary.into(), changes, cosmetic, not_checked }
    }

    pub fn is_changed(&self) -> bool {
        !self.changes.is_empty()
    }
}
