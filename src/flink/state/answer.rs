//! The four answers to whether a job keeps its state, each with its reason. `words` turns them into sentences.

use super::rewind::Rewind;
use crate::analysis::restore_point::RestorePoint;
use crate::base::time::Timestamp;
use crate::flink::model::job::WhyEmpty;
use crate::snapshot::{ObjectRef, Unread};

#[derive(Debug, Clone)]
pub enum Continuity {
    Kept(Proof),
    /// The gap is set if even the state that the job starts from may not all be restored.
    Lost(Loss, Option<Gap>),
    Unproven(Gap),
    WillNotStart(Obstacle),
}

/// Why the state is kept.
#[derive(Debug, Clone)]
pub enum Proof {
    /// The job has never had any state.
    NothingToLose,
    /// The job runs, and is replaced only once it has taken a savepoint.
    NewSavepoint,
    /// The job takes checkpoints on time, and goes on from the last. This is the time of that one, if it is known.
    LastCheckpoint(Option<Timestamp>),
    /// The job does not run, and nothing newer than this exists.
    NewestPoint(Box<RestorePoint>),
    HaData,
    /// The new colour was started from this savepoint of the old one.
    HandedOver(String),
    /// Each job of a session cluster comes back from the HA data.
    SessionJobsRecover,
}

/// How much of the state is lost.
#[derive(Debug, Clone)]
pub enum Loss {
    Everything(WhyEmpty),
    /// A job that runs goes back to this point. If its time is not known, it is at least older than `before`.
    ProgressSince {
        point: Box<RestorePoint>,
        before: Option<Timestamp>,
    },
    /// It starts from `point`, which is not its newest.
    OlderPoint {
        point: Box<RestorePoint>,
        newest: Box<RestorePoint>,
        is_surely_older: bool,
    },
    /// It starts from `point`, as its newest state cannot be restored.
    NewestIsUnfit {
        point: Box<RestorePoint>,
        newest: Box<RestorePoint>,
    },
    /// A new job starts empty, beside this state of an earlier one.
    LeftBehind(Box<RestorePoint>),
    Abandoned(Abandoned),
    /// It goes on from its last checkpoint, which is long overdue or was never taken.
    SinceLastCheckpoint(Option<Timestamp>),
    DeletedOnCancel,
    /// The state is in this directory, on a volume or disk that is deleted with the pods.
    Ephemeral {
        directory: String,
        medium: &'static str,
    },
    /// A session cluster restarts without HA. These are the jobs that it is known to run.
    SessionJobs(Vec<String>),
    /// The colour that takes over does not have the state of the one that is deleted. The text says why, as a clause.
    NotHandedOver(&'static str),
    /// An edit starts the new colour again, from a savepoint that it was handed at this time. The old one has worked on.
    EditedLate(Timestamp),
}

/// State that the job has had, and that it does not build on.
#[derive(Debug, Clone)]
pub struct Abandoned {
    pub how: Abandonment,
    /// Where the job wrote its checkpoints.
    pub directory: Option<String>,
    /// The abandoned state itself, if it is known and the job has built no other state since.
    pub point: Option<Box<RestorePoint>>,
}

#[derive(Debug, Clone)]
pub enum Abandonment {
    Rewound(Rewind),
    /// Flink skipped the state of these operators when it started the job.
    Skipped(Vec<String>),
    /// The job ran on from the state that the cluster names, and ended without the operator noting how far it got.
    Unrecorded,
}

/// What is missing for a proof that the state is kept.
#[derive(Debug, Clone)]
pub enum Gap {
    /// What was not read, and why.
    Unread(&'static str, Unread),
    PossibleRewind(Rewind),
    /// The job has run, and its directory shows no complete checkpoint.
    EmptyListing(Option<String>),
    ListingCutShort(String),
    /// The job has no state of its own to compare a path with. This is a later checkpoint beside it, if one was seen.
    ForeignPoint(Option<Box<RestorePoint>>),
    /// These things show that a job of this name has run before, and storage was not read.
    EarlierJob(Vec<String>),
    /// The point may be another job's. The text says why, as a sentence.
    WhoseState(String),
    /// The job was moved to this one, which ran on from its state and is gone.
    SuccessorGone(ObjectRef),
    /// Flink has looked for this path in vain.
    NotFound(String),
    /// Flink has just failed to restore this point, or it is the latest of a running job and is broken.
    Unfit(Box<RestorePoint>),
    HaDataOutOfSight,
    /// The job's latest savepoint failed, and this is the evidence.
    SavepointsFail(String),
    /// A task is blocked, or holds up a checkpoint.
    SavepointWouldWait,
    /// `allowNonRestoredState` is on, and these fields change. The list is empty if the spec that wrote the state is
    /// not known.
    MaySkipState(Vec<String>),
    OlderFlink(Downgrade),
}

/// Why the job cannot start at all.
#[derive(Debug, Clone)]
pub enum Obstacle {
    HaDataGone,
    Missing(String),
    /// Storage shows that this point is damaged, or lacks files.
    Broken(Box<RestorePoint>),
    /// The path is a job's directory, and no checkpoint in it.
    NotAPoint(String),
    /// The job deletes this checkpoint as it takes further ones.
    Replaced(String),
    DeletedOnCancel(String),
    UnreadableFormat(Downgrade),
    /// The same spec has failed on the same state, with these words.
    FailedBefore(String),
}

/// A start on an older version of Flink than the one that wrote the state.
#[derive(Debug, Clone, Copy)]
pub struct Downgrade {
    /// `None` where only the file's format tells that it is newer.
    pub writer: Option<(u32, u32)>,
    pub reader: (u32, u32),
}

impl Continuity {
    pub fn lost(loss: Loss) -> Self {
        Self::Lost(loss, None)
    }

    /// The worse of two answers. A small loss that somebody accepts must not hide a doubt about the rest.
    pub fn or_worse(self, other: Self) -> Self {
        match (self, other) {
            (Self::Lost(loss, None), Self::Unproven(gap)) | (Self::Unproven(gap), Self::Lost(loss, None)) => {
                Self::Lost(loss, Some(gap))
            }
            (one, other) if other.gravity() > one.gravity() => other,
            (one, _) => one,
        }
    }

    fn gravity(&self) -> u8 {
        match self {
            Self::Kept(_) => 0,
            Self::Unproven(_) => 1,
            Self::Lost(..) => 2,
            Self::WillNotStart(_) => 3,
        }
    }
}
