//! One changed field, as `diff` and `preview` report it.

use serde_json::Value;

use crate::compare::Difference;

pub struct Change {
    pub difference: Difference,
    pub effect: String,
    /// The field manager that last wrote the live value.
    pub manager: Option<String>,
    pub stages: Option<Stages>,
    /// Whether no manifest declares the field, and a person's tool has written it.
    pub is_added_by_hand: bool,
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
        Self { difference, effect: effect.into(), manager: None, stages: None, is_added_by_hand: false }
    }
}
