//! What a watch or a set of audit logs has shown.

use crate::churn::Churn;
use crate::cli::Exit;
use crate::snapshot::{Clock, NotChecked};

pub struct Observed {
    pub churn: Churn,
    pub clock: Clock,
    /// How much was looked at, such as "3 changes over 1m".
    pub extent: String,
    pub not_checked: Vec<NotChecked>,
    /// `Failed` if the observation ended early.
    pub exit: Exit,
}
