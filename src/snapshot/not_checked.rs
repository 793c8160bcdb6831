//! What a report says in place of something that it could not read.

use serde::{Deserialize, Serialize};

use super::Unread;

/// Something that was not read, which is not the same as absent.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NotChecked {
    pub what: String,
    pub why: String,
}

impl NotChecked {
    pub fn new(what: impl Into<String>, why: &Unread) -> Self {
        Self { what: what.into(), why: why.to_string() }
    }
}
