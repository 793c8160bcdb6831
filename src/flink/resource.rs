//! A FlinkDeployment or FlinkSessionJob, as its status describes it.

use serde::Deserialize;
use serde_json::Value;
use strum::{Display, EnumString};

use super::spec::{self, PARALLELISM_OVERRIDES, Spec, SpecChange, Weight};
use crate::snapshot::{Object, null_as_default};
use crate::time::Timestamp;

/// What `upgradeSavepointPath` holds when the state is in the HA metadata. It is never a restore point.
const LAST_STATE_PLACEHOLDER: &str = "KUBERNETES_OPERATOR_LAST_STATE";

const NEEDS_MANUAL_RESTORE: [&str; 3] =
    ["Manual restore required.", "HA metadata is not available", "or the configmaps have been deleted."];

#[derive(Debug, Clone)]
pub struct Resource {
    pub object: Object,
    pub spec: Spec,
    pub status: Status,
    pub has_status: bool,
    pub lifecycle: Lifecycle,
}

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
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobStatus {
    pub state: Option<String>,
    pub job_id: Option<String>,
    pub upgrade_savepoint_path: Option<String>,
    update_time: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reconciliation {
    pub state: Option<String>,
    pub last_reconciled_spec: Option<String>,
    pub last_stable_spec: Option<String>,
    reconciliation_timestamp: Option<i64>,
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

impl Resource {
    pub fn read(object: &Object) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Body {
            #[serde(default)]
            spec: Value,
            status: Option<Status>,
        }
        let Body { spec, status } = object.parse()?;
        let spec = Spec::read(spec).map_err(|reason| format!("{} is malformed: {reason}", object.id()))?;
        let (has_status, status) = (status.is_some(), status.unwrap_or_default());
        Ok(Self { object: object.clone(), spec, lifecycle: status.lifecycle(), status, has_status })
    }

    /// The Blue/Green controller's test, which looks at neither the generation nor the error.
    pub fn is_ready(&self) -> bool {
        self.lifecycle == Lifecycle::Stable && self.job_state() == "RUNNING"
    }

    /// Whether a requested suspension has taken effect.
    pub fn is_suspended(&self) -> bool {
        self.lifecycle == Lifecycle::Suspended
    }

    pub fn is_upgrading(&self) -> bool {
        self.lifecycle == Lifecycle::Upgrading
    }

    pub fn job_state(&self) -> &str {
        self.status.job.state.as_deref().unwrap_or_default()
    }

    /// The one word that best says how it is doing.
    pub fn condition(&self) -> String {
        match (self.lifecycle, self.job_state()) {
            _ if self.object.is_terminating() => "TERMINATING".to_owned(),
            (Lifecycle::Stable | Lifecycle::Deployed, state) if !state.is_empty() => state.to_owned(),
            (lifecycle, _) => lifecycle.to_string(),
        }
    }

    /// Whether its controller has yet to accept the latest spec.
    pub fn is_behind(&self) -> bool {
        matches!((self.status.observed_generation, self.object.meta().generation), (Some(seen), Some(latest)) if seen < latest)
    }

    /// Whether it has a past: deployed again, it resumes from its own state instead of `initialSavepointPath`.
    pub fn was_deployed(&self) -> bool {
        self.status.reconciliation.last_reconciled_spec.is_some()
    }

    pub fn created(&self) -> Option<Timestamp> {
        self.object.meta().creation_timestamp
    }

    pub fn reconciled(&self) -> Option<Timestamp> {
        self.status
            .reconciliation
            .reconciliation_timestamp
            .filter(|millis| *millis > 0)
            .and_then(|millis| Timestamp::from_millisecond(millis).ok())
    }

    /// When it last changed state, as far as its status tells.
    pub fn changed(&self) -> Option<Timestamp> {
        let updated = self
            .status
            .job
            .update_time
            .as_ref()
            .and_then(|millis| Timestamp::from_millisecond(millis.parse().ok()?).ok());
        updated.max(self.reconciled()).max(self.created())
    }

    /// The savepoint or checkpoint that it would resume from.
    pub fn restore_point(&self) -> Option<&str> {
        self.status
            .job
            .upgrade_savepoint_path
            .as_deref()
            .filter(|path| !path.is_empty() && *path != LAST_STATE_PLACEHOLDER)
    }

    /// The message of `status.error`, which is usually JSON in a string.
    pub fn error_message(&self) -> Option<String> {
        let error = self.status.error.as_deref().filter(|error| !error.is_empty())?;
        let parsed: Value = serde_json::from_str(error).unwrap_or_default();
        Some(parsed["message"].as_str().unwrap_or(error).to_owned())
    }

    /// Its `lastReconciledSpec`.
    pub fn record(&self) -> Option<Result<Spec, String>> {
        self.status.reconciliation.last_reconciled_spec.as_deref().map(read_record)
    }

    /// The spec that its job was last started from: the record, or after a rollback the last stable spec.
    pub fn deployed(&self) -> Option<Spec> {
        let Reconciliation { last_reconciled_spec, last_stable_spec, .. } = &self.status.reconciliation;
        read_record(
            if self.lifecycle == Lifecycle::RolledBack { last_stable_spec } else { last_reconciled_spec }.as_deref()?,
        )
        .ok()
    }

    /// The changes from `record` that its controller would act on. Changes that it ignores are never copied to the
    /// record, and the autoscaler's appear only there, so neither says anything.
    pub fn changes_since(&self, record: &Spec) -> Vec<SpecChange> {
        let mut changes = spec::changes(record, &self.spec, self.spec.mode());
        changes.retain(|change| change.weight > Weight::Ignore && !self.is_autoscaled(change));
        changes
    }

    fn is_autoscaled(&self, change: &SpecChange) -> bool {
        let is_on = |key: &str| self.spec.settings().get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        // The switch may be in the operator's defaults; but once the spec is accepted, nobody else can be the author.
        let is_settled =
            self.status.observed_generation.is_some() && !self.is_behind() && self.lifecycle != Lifecycle::RolledBack;
        match change.difference.path.keys().collect::<Vec<_>>()[..] {
            ["flinkConfiguration", PARALLELISM_OVERRIDES] => is_settled || is_on("job.autoscaler.enabled"),
            ["flinkConfiguration", key] if !key.starts_with("taskmanager.memory.") => false,
            ["flinkConfiguration", _] | ["taskManager", "resource", "memory"] => {
                is_on("job.autoscaler.memory.tuning.enabled")
            }
            _ => false,
        }
    }
}

impl Status {
    /// The operator recomputes this on every read, so the stored value may be out of date.
    fn lifecycle(&self) -> Lifecycle {
        if let Some(Ok(ending @ (Lifecycle::Deleting | Lifecycle::Deleted))) =
            self.lifecycle_state.as_deref().map(str::parse)
        {
            return ending;
        }
        let error = self.error.as_deref().unwrap_or_default();
        let Some(record) = &self.reconciliation.last_reconciled_spec else {
            return if error.is_empty() { Lifecycle::Created } else { Lifecycle::Failed };
        };
        let is_lost = matches!(self.job_manager.as_deref(), None | Some("MISSING" | "ERROR"))
            && NEEDS_MANUAL_RESTORE.iter().any(|sentence| error.contains(sentence));
        match self.reconciliation.state.as_deref() {
            None | Some("UPGRADING") => Lifecycle::Upgrading,
            Some("ROLLING_BACK") => Lifecycle::RollingBack,
            // Parsing is the slow part, and most records cannot be suspended.
            _ if record.contains("suspended") && read_record(record).is_ok_and(|spec| spec.is_suspended()) => {
                Lifecycle::Suspended
            }
            _ if is_lost || self.job.state.as_deref() == Some("FAILED") => Lifecycle::Failed,
            Some("ROLLED_BACK") => Lifecycle::RolledBack,
            _ if self.reconciliation.last_stable_spec.as_ref() == Some(record) => Lifecycle::Stable,
            _ => Lifecycle::Deployed,
        }
    }
}

/// Before operator 1.1 the record was the bare spec.
fn read_record(text: &str) -> Result<Spec, String> {
    let mut record: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON ({error})"))?;
    Spec::read(record.get_mut("spec").map(Value::take).unwrap_or(record))
}
