//! What the operator's Events tell.

use super::trace;
pub use crate::analysis::events::{Event, Events};
use crate::base::time::{self, Timestamp};
use crate::flink::api::resource::JobState;

impl Event {
    /// Whether it tells that the operator threw. Up to 1.11 that has a reason of its own.
    pub fn is_operator_error(&self) -> bool {
        ["Error", "ClusterDeploymentException"].contains(&&*self.reason)
    }

    /// Whether a savepoint failed that was asked for by a nonce or a schedule, and not by an upgrade.
    pub fn is_triggered_savepoint_error(&self) -> bool {
        self.reason == "SavepointError" && ["Operator", "Snapshot"].contains(&&*self.component)
    }

    /// Whether it tells of the job reaching this state.
    pub fn is_change_to(&self, state: JobState) -> bool {
        self.reason == "JobStatusChanged" && self.message.ends_with(&format!(" to {state}"))
    }

    pub fn is_change_from(&self, state: JobState) -> bool {
        self.reason == "JobStatusChanged" && self.message.contains(&format!(" from {state} "))
    }

    pub fn evidence(&self, now: Timestamp) -> String {
        let times = if self.count > 1 { format!(", {} times", self.count) } else { String::new() };
        let age = self.last.map(|last| format!(", {} ago", time::brief(now.duration_since(last)))).unwrap_or_default();
        format!("{} (Event {}{times}{age})", trace::gist(&self.message), self.reason)
    }
}
