//! What the user must accept by name before a plan is carried out.

/// A way in which the plan itself could cause an outage, or lose state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hazard {
    pub kind: HazardKind,
    pub why: String,
}

/// Each is named on the command line, after `--accept`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum HazardKind {
    StateLoss,
    StateUnproven,
    Abort,
    InPlaceRestart,
    PendingTransition,
    NewFault,
    SchedulerDeadlock,
    KeyRestored,
    UncheckedPath,
    UndeployedChange,
    SyncRewinds,
    SyncResumes,
    Outage,
    RunningWork,
    QuantityInBytes,
    EphemeralSavepoint,
}
