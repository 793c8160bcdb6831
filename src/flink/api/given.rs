//! What is known from outside the cluster: the user's flags about the operator, and the journals on their machine.

use super::version::Version;
use crate::analysis::past_action::PastAction;

#[derive(Clone, Default)]
pub struct OperatorAssumptions {
    /// `--operator-version`
    pub version: Option<Version>,
    /// `--operator-restarted`
    pub operator_was_restarted: bool,
    pub past_actions: Vec<PastAction>,
}
