//! What a snapshot file adds to its objects and reads.

use serde::{Deserialize, Serialize};

use super::{NotChecked, ObjectRef};

/// What was diagnosed. The objects alone do not say, since a list also brings the neighbours.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    pub masked: bool,
    pub subjects: Vec<ObjectRef>,
    pub not_checked: Vec<NotChecked>,
}
