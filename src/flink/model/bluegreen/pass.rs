//! The result of one pass of the Blue/Green controller.

use serde_json::{Value, json};
use strum::IntoStaticStr;

use crate::flink::api::Colour;
use crate::flink::api::parent::{ParentJobState, State};
use crate::flink::api::timers::Timer;

/// A row of the controller's decision table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
pub enum Row {
    #[strum(serialize = "G1")]
    Initialize,
    #[strum(serialize = "G2")]
    Confused,
    #[strum(serialize = "I1")]
    AwaitResume,
    #[strum(serialize = "I2")]
    FirstDeploy,
    #[strum(serialize = "I3")]
    Dormant,
    #[strum(serialize = "A1")]
    NoRecord,
    #[strum(serialize = "A2")]
    Idle,
    #[strum(serialize = "A3")]
    SuspendOrResume,
    #[strum(serialize = "A4")]
    Drop,
    #[strum(serialize = "A5")]
    Hold,
    #[strum(serialize = "A6")]
    TriggerSavepoint,
    #[strum(serialize = "A7")]
    StartTransition,
    #[strum(serialize = "A8")]
    Redeploy,
    #[strum(serialize = "A9")]
    PatchInPlace,
    #[strum(serialize = "S1")]
    SourceMissing,
    #[strum(serialize = "S2")]
    PollSavepoint,
    #[strum(serialize = "S3")]
    SavepointEnded,
    #[strum(serialize = "T1")]
    TargetMissing,
    #[strum(serialize = "T2")]
    Repatch,
    #[strum(serialize = "T3")]
    FinishSuspended,
    #[strum(serialize = "T4")]
    Finish,
    #[strum(serialize = "T5")]
    AwaitDelay,
    #[strum(serialize = "T6")]
    DeleteOld,
    #[strum(serialize = "T7")]
    NoDeadline,
    #[strum(serialize = "T8")]
    AwaitTarget,
    #[strum(serialize = "T9")]
    Abort,
}

/// Why a pass is bound to go wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Children,
    Status,
    NoJob,
    /// The child has a savepoint to carry over, but no `lastReconciledSpec` from which to read its configuration.
    NeverDeployed,
    BadDuration(Timer),
}

/// One pass of the controller.
#[derive(Debug, Clone)]
pub struct Pass {
    pub row: Row,
    pub obstacle: Option<Obstacle>,
    /// A pass that throws writes no status and no Event, though what it did to a child remains.
    pub throws: bool,
    /// The status after the pass.
    pub state: Option<State>,
    pub job_state: Option<ParentJobState>,
    /// Whether the template is recorded as reconciled.
    pub records: bool,
    /// The child that is written from the whole template.
    pub writes: Option<Colour>,
    pub suspends: Option<Colour>,
    pub deletes: Option<Colour>,
    /// The pass that happens instead if Flink or the API server gives the other possible answer.
    pub otherwise: Option<Box<Pass>>,
}

impl Pass {
    pub(super) fn or(self, otherwise: Self) -> Self {
        Self { otherwise: Some(Box::new(otherwise)), ..self }
    }

    pub fn json(&self) -> Value {
        let colour = |colour: Option<Colour>| colour.map(|colour| colour.to_string());
        json!({
            "row": <&str>::from(self.row),
            "throws": self.throws,
            "state": self.state.map(|state| state.to_string()),
            "jobState": self.job_state.map(|state| state.to_string()),
            "records": self.records,
            "writes": colour(self.writes),
            "suspends": colour(self.suspends),
            "deletes": colour(self.deletes),
            "otherwise": self.otherwise.as_deref().map(Self::json),
        })
    }
}
