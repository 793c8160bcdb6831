//! Recognises the Events that the operator records about a job.

use super::trace;
pub use crate::analysis::events::{Event, Events};
use crate::base::time::{self, Timestamp};
use crate::flink::api::resource::JobState;

impl Event {
    /// Whether it reports an exception in the operator. Up to 1.11 these had the reason `ClusterDeploymentException`.
    pub fn is_operator_error(&self) -> bool {
        ["Error", "ClusterDeploymentException"].contains(&&*self.reason)
    }

    /// Whether it reports the failure of a manual or periodic savepoint, as opposed to that of an upgrade.
    pub fn is_triggered_savepoint_error(&self) -> bool {
        self.reason == "SavepointError" && ["Operator", "Snapshot"].contains(&&*self.component)
    }

    /// Whether it reports that the job reached this state.
    pub fn is_change_to(&self, state: JobState) -> bool {
        self.reason == "JobStatusChanged" && self.message.ends_with(&format!(" to {state}"))
    }

    pub fn is_change_from(&self, state: JobState) -> bool {
        self.reason == "JobStatusChanged" && self.message.contains(&format!(" from {state} "))
    }

    /// The Event as one line of evidence in a report.
    pub fn evidence(&self, now: Timestamp) -> String {
        let times = if self.count > 1 { format!(", {} times", self.count) } else { String::new() };
        let age = match self.last {
            Some(last) => format!(", {} ago", time::brief(now.duration_since(last))),
            None => String::new(),
        };
        format!("{} (Event {}{times}{age})", trace::gist(&self.message), self.reason)
    }
}
