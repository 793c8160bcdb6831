//! A FlinkDeployment or FlinkSessionJob, as its status describes it.

mod status;

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
pub use status::{JobManager, JobState, Lifecycle, Savepoint, Status, StatusError};
use status::{Reconciliation, read_record};

use super::kinds::{DEPLOYMENT, PARENT};
use super::spec::{Spec, UpgradeMode};
use crate::base::error::Result;
use crate::base::time::{self, Timestamp};
use crate::snapshot::{Object, ObjectRef};

/// What `upgradeSavepointPath` holds when the state is in the HA metadata. It is never a restore point.
pub const LAST_STATE_PLACEHOLDER: &str = "KUBERNETES_OPERATOR_LAST_STATE";
/// Flink's path for a checkpoint that it keeps in memory.
const NOT_ADDRESSABLE: &str = "<checkpoint-not-externally-addressable>";

#[derive(Debug, Clone)]
pub struct Resource {
    pub object: Object,
    pub spec: Spec,
    pub status: Status,
    pub has_status: bool,
    pub lifecycle: Lifecycle,
}

impl Resource {
    pub fn read(object: &Object) -> Result<Self> {
        #[derive(Deserialize)]
        struct Body {
            #[serde(default)]
            spec: Value,
            status: Option<Status>,
        }
        let Body { spec, status } = object.parse()?;
        let spec = Spec::read(spec).map_err(|reason| object.malformed(reason))?;
        let has_status = status.is_some();
        let status = status.unwrap_or_default();
        let lifecycle = status.lifecycle(&object.id().kind);
        Ok(Self { object: object.clone(), spec, status, has_status, lifecycle })
    }

    /// The job that `object` will run once it has been created.
    pub fn undeployed(object: &Object, spec: Spec) -> Self {
        let status = Status::default();
        Self { object: object.clone(), spec, lifecycle: Lifecycle::Created, status, has_status: false }
    }

    /// Whether the Blue/Green controller counts it as ready. That test looks at neither the generation nor the error.
    pub fn is_ready(&self) -> bool {
        self.lifecycle == Lifecycle::Stable && self.job_state() == JobState::Running
    }

    /// Whether it runs a stable spec, or has run one to its end.
    pub fn is_up(&self) -> bool {
        if self.lifecycle != Lifecycle::Stable {
            return false;
        }
        if !self.spec.has_job() {
            return self.is_served();
        }
        match self.job_state() {
            JobState::Finished => true,
            JobState::Running => self.is_served(),
            _ => false,
        }
    }

    /// Whether its JobManager is ready. A session job's status says nothing of a JobManager, which counts as ready.
    pub fn is_served(&self) -> bool {
        matches!(self.job_manager(), None | Some(JobManager::Ready))
    }

    /// Whether it is suspended, or was never started, as its spec asks.
    pub fn is_paused(&self) -> bool {
        self.spec.is_suspended() && matches!(self.lifecycle, Lifecycle::Suspended | Lifecycle::Created)
    }

    /// Whether its status leaves nothing to look into.
    pub fn is_at_rest(&self) -> bool {
        let is_quiet = match self.error() {
            Some(error) => self.is_paused() && !error.is("ValidationException"),
            None => self.is_paused() || (self.is_up() && !self.is_behind()),
        };
        is_quiet && !self.object.is_terminating()
    }

    pub fn job_manager(&self) -> Option<JobManager> {
        self.status.job_manager.as_deref()?.parse().ok()
    }

    /// The FlinkDeployment that runs its job: itself, unless it is a session job.
    pub fn cluster(&self) -> ObjectRef {
        DEPLOYMENT.named(self.object.namespace(), self.spec.session_cluster().unwrap_or(self.object.name()))
    }

    /// The Blue/Green deployment that owns it.
    pub fn parent(&self) -> Option<ObjectRef> {
        let owner = self.object.meta().owner_references.iter().find(|owner| owner.kind == PARENT.name)?;
        Some(PARENT.named(self.object.namespace(), &owner.name))
    }

    /// The object that the user applies: its parent if it has one, or else itself.
    pub fn subject(&self) -> ObjectRef {
        self.parent().unwrap_or_else(|| self.object.id().clone())
    }

    /// Whether the operator has marked the deployed spec as stable. It does so once it has seen the job run, and for a
    /// redeploy at once.
    pub fn was_marked_stable(&self) -> bool {
        let record = &self.status.reconciliation;
        record.last_stable_spec.is_some() && record.last_stable_spec == record.last_reconciled_spec
    }

    /// Whether it was last deployed to recover its state from the HA data. Such a deployment keeps the job's id.
    pub fn was_started_from_ha(&self) -> bool {
        self.status.job.upgrade_savepoint_path.as_deref() == Some(LAST_STATE_PLACEHOLDER)
    }

    /// Whether `savepointRedeployNonce` asks for a redeploy that has not been made.
    pub fn awaits_redeploy(&self) -> bool {
        let nonce = self.spec.redeploy_nonce();
        nonce.is_some() && matches!(self.record(), Some(Ok(record)) if record.redeploy_nonce() != nonce)
    }

    /// Whether a `savepointRedeployNonce` has been set. `restore` takes the nonce out of the spec again, and then only
    /// the deployed spec has it.
    pub fn was_redeployed(&self) -> bool {
        self.spec.redeploy_nonce().or_else(|| self.deployed()?.redeploy_nonce()).is_some()
    }

    /// Whether its job has ended, and not by a failure.
    pub fn has_stopped_in_order(&self) -> bool {
        self.job_state().has_ended() && self.job_state() != JobState::Failed
    }

    /// Whether a requested suspension has taken effect.
    pub fn is_suspended(&self) -> bool {
        self.lifecycle == Lifecycle::Suspended
    }

    pub fn is_upgrading(&self) -> bool {
        self.lifecycle == Lifecycle::Upgrading
    }

    pub fn job_state(&self) -> JobState {
        self.status.job.state
    }

    /// The one word that best says how it is doing.
    pub fn condition(&self) -> String {
        if self.object.is_terminating() {
            return "TERMINATING".to_owned();
        }
        let is_deployed = matches!(self.lifecycle, Lifecycle::Stable | Lifecycle::Deployed);
        if is_deployed && self.job_state() != JobState::Unset {
            self.job_state().to_string()
        } else {
            self.lifecycle.to_string()
        }
    }

    /// Whether its controller has yet to accept the latest spec.
    pub fn is_behind(&self) -> bool {
        match (self.status.observed_generation, self.object.meta().generation) {
            (Some(observed), Some(latest)) => observed < latest,
            _ => false,
        }
    }

    /// Whether the operator has ever deployed it. If so, it resumes from its own state and ignores `initialSavepointPath`.
    pub fn was_deployed(&self) -> bool {
        self.status.reconciliation.last_reconciled_spec.is_some()
    }

    /// Whether the operator treated its last deployment as an upgrade, and so noted where the job started from.
    /// Operators before 1.10 did not note that. They are recognised by the copy of the metadata in their record.
    pub fn was_upgraded(&self) -> bool {
        let text = self.status.reconciliation.last_reconciled_spec.as_deref().unwrap_or_default();
        let meta = &serde_json::from_str::<Value>(text).unwrap_or_default()["resource_metadata"];
        meta["firstDeployment"] == false && meta["metadata"].is_null() && !self.is_upgrading()
    }

    /// Whether the operator has stopped its job by deleting the JobManager, so that the latest state is in HA data.
    pub fn was_left_to_ha(&self) -> bool {
        let Some(Ok(record)) = self.record() else { return false };
        let is_stopped = record.is_suspended() || self.lifecycle == Lifecycle::RollingBack;
        is_stopped && record.upgrade_mode() == UpgradeMode::LastState
    }

    pub fn created(&self) -> Option<Timestamp> {
        self.object.meta().creation_timestamp
    }

    pub fn reconciled(&self) -> Option<Timestamp> {
        time::from_millis(self.status.reconciliation.timestamp?)
    }

    /// When it last changed state, as far as its status tells.
    pub fn changed(&self) -> Option<Timestamp> {
        self.status.job.updated().max(self.reconciled()).max(self.created())
    }

    /// The savepoint or checkpoint that it would resume from.
    pub fn restore_point(&self) -> Option<&str> {
        self.status.job.upgrade_savepoint_path.as_deref().filter(|path| is_restore_point(path))
    }

    pub fn error_message(&self) -> Option<String> {
        self.error()?.chain.into_iter().next()
    }

    pub fn error(&self) -> Option<StatusError> {
        self.status.error.as_deref().filter(|error| !error.is_empty()).map(StatusError::read)
    }

    /// Its `lastReconciledSpec`.
    pub fn record(&self) -> Option<Result<Spec>> {
        self.status.reconciliation.last_reconciled_spec.as_deref().map(read_record)
    }

    /// Its `lastStableSpec`, if it has a readable one.
    pub fn last_stable(&self) -> Option<Spec> {
        read_record(self.status.reconciliation.last_stable_spec.as_deref()?).ok()
    }

    /// The spec that its job was last started from: the record, or after a rollback the last stable spec.
    pub fn deployed(&self) -> Option<Spec> {
        let Reconciliation { last_reconciled_spec, last_stable_spec, .. } = &self.status.reconciliation;
        let text = if self.lifecycle == Lifecycle::RolledBack { last_stable_spec } else { last_reconciled_spec };
        read_record(text.as_deref()?).ok()
    }

    /// The deployed spec, or its own spec if there is none. At rest the two agree, so the record need not be parsed.
    pub fn running_spec(&self) -> Cow<'_, Spec> {
        let deployed = if self.is_at_rest() { None } else { self.deployed() };
        deployed.map_or(Cow::Borrowed(&self.spec), Cow::Owned)
    }

    /// Whether its job processes data, if its status tells.
    pub fn is_processing(&self) -> Option<bool> {
        let state = self.job_state();
        if state == JobState::Running {
            // The status of an object that is being deleted is no longer kept up to date.
            let can_be_believed = self.is_served() && !self.object.is_terminating();
            return if can_be_believed { Some(true) } else { None };
        }
        let may_be_served = self.is_served() || self.job_manager() == Some(JobManager::DeployedNotReady);
        let may_run_unobserved = state == JobState::Reconciling
            && may_be_served
            && self.lifecycle == Lifecycle::Stable
            && self.error().is_none();
        let is_running_session_cluster = !self.spec.has_job() && self.is_up();
        if may_run_unobserved || is_running_session_cluster { None } else { Some(false) }
    }
}

pub fn is_restore_point(path: &str) -> bool {
    !["", LAST_STATE_PLACEHOLDER, NOT_ADDRESSABLE].contains(&path)
}
