//! The status of a FlinkDeployment or FlinkSessionJob, as the operator writes it and reads it back.

use serde::Deserialize;
use serde_json::Value;
use strum::{Display, EnumString};

use crate::base::error::{Error, Result};
use crate::base::time::{self, Timestamp};
use crate::flink::api::kinds::DEPLOYMENT;
use crate::flink::api::spec::Spec;
use crate::snapshot::{Kind, null_as_default};

const NEEDS_MANUAL_RESTORE: [&str; 3] =
    ["Manual restore required.", "HA metadata is not available", "or the configmaps have been deleted."];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub error: Option<String>,
    pub observed_generation: Option<i64>,
    lifecycle_state: Option<String>,
    #[serde(rename = "jobManagerDeploymentStatus")]
    pub job_manager: Option<String>,
    #[serde(rename = "jobStatus", deserialize_with = "null_as_default")]
    pub job: JobStatus,
    #[serde(rename = "reconciliationStatus", deserialize_with = "null_as_default")]
    pub reconciliation: Reconciliation,
    #[serde(deserialize_with = "null_as_default")]
    pub cluster_info: ClusterInfo,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct ClusterInfo {
    #[serde(rename = "ClusterHealthInfo")]
    pub health: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobStatus {
    pub state: JobState,
    pub job_id: Option<String>,
    pub upgrade_savepoint_path: Option<String>,
    start_time: Option<String>,
    update_time: Option<String>,
    #[serde(rename = "savepointInfo", deserialize_with = "null_as_default")]
    pub savepoints: SnapshotInfo,
    #[serde(rename = "checkpointInfo", deserialize_with = "null_as_default")]
    pub checkpoints: SnapshotInfo,
}

/// What the operator notes of savepoints or checkpoints where there are no FlinkStateSnapshots.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SnapshotInfo {
    pub last_savepoint: Option<Savepoint>,
    #[serde(deserialize_with = "null_as_default")]
    pub savepoint_history: Vec<Savepoint>,
    trigger_id: Option<String>,
    trigger_type: Option<String>,
    trigger_timestamp: Option<i64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Savepoint {
    pub location: Option<String>,
    time_stamp: Option<i64>,
    pub trigger_nonce: Option<i64>,
}

impl JobStatus {
    pub fn started(&self) -> Option<Timestamp> {
        time::from_millis(self.start_time.as_ref()?.parse().ok()?)
    }

    pub fn last_savepoint(&self) -> Option<&str> {
        self.savepoints.last_savepoint.as_ref()?.location.as_deref()
    }

    /// When the operator last saw it change state.
    pub fn updated(&self) -> Option<Timestamp> {
        time::from_millis(self.update_time.as_ref()?.parse().ok()?)
    }
}

impl SnapshotInfo {
    pub fn is_pending(&self) -> bool {
        self.trigger_id.as_ref().is_some_and(|id| !id.is_empty())
    }

    pub fn is_manual(&self) -> bool {
        self.trigger_type.as_deref() == Some("MANUAL")
    }

    pub fn triggered(&self) -> Option<Timestamp> {
        time::from_millis(self.trigger_timestamp?)
    }
}

impl Savepoint {
    pub fn taken(&self) -> Option<Timestamp> {
        time::from_millis(self.time_stamp?)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reconciliation {
    pub state: Option<String>,
    pub last_reconciled_spec: Option<String>,
    pub last_stable_spec: Option<String>,
    #[serde(rename = "reconciliationTimestamp")]
    pub(super) timestamp: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Lifecycle {
    Created,
    Suspended,
    Upgrading,
    Deployed,
    Stable,
    RollingBack,
    RolledBack,
    Failed,
    Deleting,
    Deleted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum JobManager {
    Missing,
    Deploying,
    DeployedNotReady,
    Ready,
    Error,
}

/// Flink's states of a job, and what the operator writes when it does not know.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum JobState {
    #[default]
    #[strum(serialize = "")]
    Unset,
    Initializing,
    Created,
    Running,
    Failing,
    Restarting,
    Cancelling,
    Suspended,
    Reconciling,
    Failed,
    Canceled,
    Finished,
    /// A state that is newer than this plugin.
    Unknown,
}

impl JobState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Failed | Self::Canceled | Self::Finished)
    }
}

impl<'de> Deserialize<'de> for JobState {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(null_as_default::<_, String>(input)?.parse().unwrap_or(Self::Unknown))
    }
}

/// `status.error`, which is usually JSON in a string.
#[derive(Debug, Default)]
pub struct StatusError {
    class: String,
    /// The reason that the kubelet or the Deployment gave, such as `ImagePullBackOff`.
    pub reason: Option<String>,
    /// Its message, and then those of its first causes.
    pub chain: Vec<String>,
}

impl StatusError {
    pub fn read(error: &str) -> Self {
        let parsed: Value = serde_json::from_str(error).unwrap_or_default();
        let class = text_in(&parsed["type"]);
        let message = text_in(&parsed["message"]).or_else(|| class.clone()).unwrap_or_else(|| error.to_owned());
        let causes = parsed["throwableList"].as_array().into_iter().flatten();
        let mut chain = vec![message];
        chain.extend(causes.filter_map(describe_cause));
        Self { class: class.unwrap_or_default(), reason: text_in(&parsed["additionalMetadata"]["reason"]), chain }
    }

    /// Whether its Java class has this name.
    pub fn is(&self, class: &str) -> bool {
        self.class.rsplit('.').next() == Some(class)
    }

    pub fn mentions(&self, words: &str) -> bool {
        self.chain.iter().any(|text| text.contains(words))
    }
}

fn text_in(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// An entry of `throwableList` as `type: message`, or as whichever of the two it has.
fn describe_cause(cause: &Value) -> Option<String> {
    match (cause["type"].as_str(), cause["message"].as_str()) {
        (Some(class), Some(message)) => Some(format!("{class}: {message}")),
        (class, message) => class.or(message).map(str::to_owned),
    }
}

impl Status {
    /// The operator recomputes this on every read, so the stored value may be out of date.
    pub(super) fn lifecycle(&self, kind: &Kind) -> Lifecycle {
        let stored = self.lifecycle_state.as_deref().and_then(|state| state.parse().ok());
        if let Some(ending @ (Lifecycle::Deleting | Lifecycle::Deleted)) = stored {
            return ending;
        }
        let error = self.error.as_deref().unwrap_or_default();
        let Some(record) = &self.reconciliation.last_reconciled_spec else {
            return if error.is_empty() { Lifecycle::Created } else { Lifecycle::Failed };
        };
        let state = match self.reconciliation.state.as_deref() {
            None | Some("UPGRADING") => return Lifecycle::Upgrading,
            Some("ROLLING_BACK") => return Lifecycle::RollingBack,
            Some(state) => state,
        };
        // Parsing is slow, and a search for the word rules most records out.
        if record.contains("suspended") && read_record(record).is_ok_and(|spec| spec.is_suspended()) {
            return Lifecycle::Suspended;
        }
        let needs_manual_restore = *kind == DEPLOYMENT
            && matches!(self.job_manager.as_deref(), None | Some("MISSING" | "ERROR"))
            && NEEDS_MANUAL_RESTORE.iter().any(|sentence| error.contains(sentence));
        if needs_manual_restore || self.job.state == JobState::Failed {
            Lifecycle::Failed
        } else if state == "ROLLED_BACK" {
            Lifecycle::RolledBack
        } else if self.reconciliation.last_stable_spec.as_ref() == Some(record) {
            Lifecycle::Stable
        } else {
            Lifecycle::Deployed
        }
    }
}

/// Parses a `lastReconciledSpec` or `lastStableSpec`. Operators before 1.1 wrote the bare spec, without a wrapper.
pub(super) fn read_record(text: &str) -> Result<Spec> {
    let mut record: Value =
        serde_json::from_str(text).map_err(|error| Error::input(format!("it is not JSON ({error})")))?;
    Spec::read(record.get_mut("spec").map(Value::take).unwrap_or(record))
}
