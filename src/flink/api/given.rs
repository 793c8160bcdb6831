//! What the user has told us of the operator, in place of what we would read.

use super::Version;

#[derive(Clone, Default)]
pub struct Given {
    /// `--operator-version`
    pub version: Option<Version>,
    /// `--operator-restarted`
    pub operator_was_restarted: bool,
}
