//! What the operator's own health check, where it is on, has noted in a status.

use serde_json::Value;

use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::Resource;
use crate::snapshot::View;

/// An older record is ignored, because it stays in the status when the check is switched off or can no longer be made.
const MAX_AGE: SignedDuration = SignedDuration::from_mins(15);

/// A current record that calls the job unhealthy.
pub struct Unhealthy {
    pub reason: String,
    /// When a checkpoint was last seen to complete.
    pub last_checkpoint: Option<Timestamp>,
}

impl Unhealthy {
    pub fn of(view: &View, resource: &Resource) -> Option<Self> {
        let record: Value = serde_json::from_str(resource.status.cluster_info.health.as_deref()?).ok()?;
        let instant = |field: &str| time::from_millis(record[field].as_i64()?);
        // Before 1.12 the result is a bare flag.
        let result = record.get("healthResult").unwrap_or(&record);
        let written = instant("timeStamp");
        let is_current = written >= resource.reconciled() && !view.is_older(written, MAX_AGE);
        if result["healthy"] != false || !is_current {
            return None;
        }
        Some(Self {
            reason: result["error"].as_str().unwrap_or("too many restarts, or no checkpoint").to_owned(),
            last_checkpoint: instant("numCompletedCheckpointsIncreasedTimeStamp"),
        })
    }

    pub fn is_about_restarts(&self) -> bool {
        self.reason.to_lowercase().contains("restart")
    }

    pub fn line(&self) -> String {
        format!("The operator's health check says: {}", self.reason)
    }
}
