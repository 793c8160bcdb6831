//! The result of one pass of the controller of a FlinkDeployment or FlinkSessionJob.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use strum::IntoStaticStr;

use super::validation::Objection;
use crate::analysis::preview::Start;
use crate::flink::api::spec::SpecChange;

pub struct Pass {
    /// If the spec is refused, this is what the operator does with the recorded one.
    pub step: Step,
    /// For a hold that has nothing to do with the change, the step that follows it.
    pub afterwards: Option<Step>,
    /// What the validator has against the spec.
    pub objections: Vec<Objection>,
    /// The differences from the record that the operator acts on.
    pub changes: Vec<SpecChange>,
    /// What the step depends on and could not be read. The likelier answer was assumed.
    pub doubts: BTreeSet<Doubt>,
}

/// What the operator does. An upgrade takes it two or three passes, and the step of the first describes them all.
#[derive(Debug, Clone, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Step {
    /// Nothing is started or stopped. An edit that needs no restart is in effect at once.
    Rest,
    /// The spec is suspended, and so is the job. Any change waits for the resume.
    StaySuspended,
    Delete,
    /// The first deployment of a job.
    Deploy(Origin),
    /// The first deployment of a session cluster, or the return of its lost JobManager.
    StartCluster,
    /// Only HA brings a session cluster's jobs back.
    RestartCluster {
        keeps_jobs: bool,
    },
    /// A rollback has already brought this very spec back.
    Adopt,
    Rescale,
    Upgrade(Stop, Origin),
    /// The origin is what the job will start from when it is resumed.
    Suspend(Stop, Origin),
    /// Starts a job that was stopped, by a suspension or by the first half of an upgrade.
    Resume(Origin),
    /// Drops the job and its HA data. If the spec is suspended, the origin is kept for when it is resumed.
    Redeploy(Origin),
    /// To the last stable spec. There is no origin for a session cluster.
    RollBack(Option<(Stop, Origin)>),
    /// Replaces a JobManager Deployment that has gone.
    Recover(Origin),
    RestartFailed(Origin),
    TakeSavepoint,
    TakeCheckpoint,
    /// The job is down, and the operator leaves it so.
    LeaveDown(Down),
    Hold(Hold),
    /// It fails each time, until somebody steps in.
    Fail(Obstacle),
}

/// How the old job ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Stop {
    /// It has ended already, or never started.
    Ended,
    /// Cancelled, and its HA data deleted.
    Discard,
    Savepoint,
    /// Cancelled, which leaves its last checkpoint.
    Cancel,
    /// Its JobManager is deleted, and its HA data kept.
    KeepHaData,
}

/// The state from which a job starts.
#[derive(Debug, Clone, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Origin {
    Empty(WhyEmpty),
    InitialSavepoint(String),
    NewSavepoint,
    /// The savepoint or checkpoint that the status names.
    Recorded(String),
    /// The last checkpoint that the job has when it is cancelled.
    LastCheckpoint,
    HaData,
    /// HA data that is not there, so the job does not start.
    Lost,
}

/// Why a job starts empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhyEmpty {
    NoInitialSavepoint,
    Stateless,
    StoppedStateless,
    NothingRecorded,
    NoCheckpointInHaData,
}

/// Why the operator waits before it applies a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Hold {
    /// `savepointInfo.triggerId` is set.
    PendingSavepoint,
    Cancelling,
    /// The job is not running, and there is no state that the operator is sure of.
    NoSafeState,
    SessionClusterMissing,
    SessionClusterNotReady,
}

/// Why the operator leaves a job down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Down {
    /// `job.restart.failed` is off.
    FailedJob,
    /// The JobManager is missing, and `jm-deployment-recovery.enabled` is off.
    RecoveryOff,
    /// The JobManager is missing, and its state was not in HA.
    NoHa,
}

/// Why every pass fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Obstacle {
    UnreadableRecord,
    /// The operator's "Manual restore required".
    UnknownState,
    /// A session job has to be cancelled, and its status has no id to cancel it by. 1.16 gets past that.
    NoJobId,
}

/// Something that the step depends on, and that could not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Doubt {
    HaData,
    /// Whether the JobManager has ever started.
    JobManager,
    SessionCluster,
    /// The operator asks Flink for the age of the last checkpoint, and takes a savepoint if it is too old.
    CheckpointAge,
}

impl Pass {
    pub(super) fn of(step: Step) -> Self {
        Self { step, afterwards: None, objections: Vec::new(), changes: Vec::new(), doubts: BTreeSet::new() }
    }

    /// The step that is taken in the end, after any hold.
    pub fn outcome(&self) -> &Step {
        self.afterwards.as_ref().unwrap_or(&self.step)
    }

    pub fn is_refused(&self) -> bool {
        self.objections.iter().any(|objection| objection.is_certain)
    }

    pub fn json(&self) -> Value {
        let reason: Option<&str> = match self.step {
            Step::LeaveDown(down) => Some(down.into()),
            Step::Hold(hold) => Some(hold.into()),
            Step::Fail(obstacle) => Some(obstacle.into()),
            _ => None,
        };
        let origin = self.step.origin();
        json!({
            "action": <&str>::from(&self.step),
            "reason": reason,
            "refused": self.is_refused(),
            "stop": self.step.stop().map(<&str>::from),
            "from": origin.map(<&str>::from),
            "path": origin.and_then(Origin::path),
            "assumed": self.doubts.iter().map(<&str>::from).collect::<Vec<_>>(),
        })
    }
}

impl Step {
    pub fn stop(&self) -> Option<Stop> {
        match self {
            Self::Upgrade(stop, _) | Self::Suspend(stop, _) | Self::RollBack(Some((stop, _))) => Some(*stop),
            Self::Redeploy(_) => Some(Stop::Discard),
            _ => None,
        }
    }

    /// What the job starts from, now or when it is resumed.
    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Deploy(origin)
            | Self::Upgrade(_, origin)
            | Self::Suspend(_, origin)
            | Self::Resume(origin)
            | Self::Redeploy(origin)
            | Self::RollBack(Some((_, origin)))
            | Self::Recover(origin)
            | Self::RestartFailed(origin) => Some(origin),
            _ => None,
        }
    }
}

impl Origin {
    pub fn initial(path: Option<&str>) -> Self {
        match path {
            Some(path) => Self::InitialSavepoint(path.to_owned()),
            None => Self::Empty(WhyEmpty::NoInitialSavepoint),
        }
    }

    pub fn path(&self) -> Option<&str> {
        match self {
            Self::InitialSavepoint(path) | Self::Recorded(path) => Some(path),
            _ => None,
        }
    }

    /// In the coarser words of a preview.
    pub fn start(&self) -> Start {
        match self {
            Self::Empty(_) => Start::Empty,
            Self::InitialSavepoint(path) => Start::InitialSavepoint(path.clone()),
            Self::NewSavepoint => Start::NewSavepoint,
            Self::Recorded(path) => Start::OwnState(Some(path.clone())),
            Self::LastCheckpoint | Self::HaData => Start::OwnState(None),
            Self::Lost => Start::Lost,
        }
    }
}
