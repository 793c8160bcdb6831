//! The vocabulary of `restore-points`.

use std::rc::Rc;

use crate::base::time::{SignedDuration, Timestamp};
use crate::metadata::Operator;
use crate::snapshot::{Inspection, MetadataHeader, NotChecked, ObjectRef, Soundness};

/// The `what` of a [`NotChecked`] for a state directory that could not be read.
pub const STORAGE: &str = "storage";

#[derive(Debug, Clone)]
pub struct RestorePoint {
    pub path: String,
    pub source: Source,
    pub taken: Option<Timestamp>,
    /// The image of the job that wrote it.
    pub image: Option<String>,
    /// `None` unless storage was read.
    pub exists: Option<bool>,
    /// What its `_metadata` begins with, where that was read.
    pub header: Option<MetadataHeader>,
    /// `None` unless it was checked in depth.
    pub contents: Option<Rc<Inspection>>,
    /// Flink's words, if it has just failed to restore this for want of a file, and storage does not show it whole.
    pub failure: Option<String>,
}

/// Where a restore point is known from.
#[derive(Debug, Clone, PartialEq, Eq, strum::Display)]
pub enum Source {
    #[strum(to_string = "its latest checkpoint")]
    Checkpoint,
    #[strum(to_string = "its latest savepoint")]
    Savepoint,
    /// The HA data holds only a number, so the path is worked out from Flink's layout.
    #[strum(to_string = "by its HA data")]
    HaData,
    #[strum(to_string = "where it ended")]
    End,
    #[strum(to_string = "{0}")]
    Snapshot(ObjectRef),
    #[strum(to_string = "savepoint history")]
    History,
    #[strum(to_string = "where it last started")]
    LastStart,
    #[strum(to_string = "initialSavepointPath")]
    Initial,
    #[strum(to_string = "an earlier initialSavepointPath")]
    EarlierInitial,
    #[strum(to_string = "found on storage")]
    Storage,
    /// It is left from a job that is gone. The text says which run wrote it, and whose that was.
    #[strum(to_string = "{0}")]
    Run(String),
}

impl Source {
    /// Whether a point from this source is the job's newest state.
    pub fn is_newest(&self) -> bool {
        matches!(self, Self::Checkpoint | Self::HaData | Self::End)
    }
}

/// All that one job can be started from.
pub struct RestorePointList {
    pub subject: ObjectRef,
    /// The resource that runs the job; `None` if the subject is not in the cluster.
    pub job: Option<ObjectRef>,
    /// Newest state first.
    pub points: Vec<RestorePoint>,
    /// The newest points of other runs in the same directories: an earlier namesake's, or for a job that is gone, other
    /// jobs'.
    pub beside: Vec<RestorePoint>,
    /// Why the first of `points` may not be the job's.
    pub doubt: Option<String>,
    /// A directory that was not listed, and may well hold newer state than any of those.
    pub newer_in: Option<String>,
    pub not_checked: Vec<NotChecked>,
}

impl RestorePointList {
    pub fn unread_storage(&self) -> Option<&NotChecked> {
        self.not_checked.iter().find(|gap| gap.what == STORAGE)
    }
}

impl RestorePoint {
    pub fn new(path: &str, source: Source, taken: Option<Timestamp>) -> Self {
        Self {
            path: path.to_owned(),
            source,
            taken,
            image: None,
            exists: None,
            header: None,
            contents: None,
            failure: None,
        }
    }

    /// Whether all its files are there; `None` unless storage has shown one or the other.
    pub fn is_whole(&self) -> Option<bool> {
        self.contents.as_ref()?.soundness.is_whole()
    }

    /// Whether storage shows that Flink cannot restore it. One that was not checked or not understood is not broken.
    pub fn is_broken(&self) -> bool {
        self.damage().is_some()
    }

    /// Why it is broken, as a clause.
    pub fn damage(&self) -> Option<&str> {
        match &self.contents.as_ref()?.soundness {
            Soundness::Broken(why) => Some(why),
            Soundness::Whole | Soundness::Unknown(_) => None,
        }
    }

    /// Whether it exists and cannot be restored, as storage or Flink's own attempt shows.
    pub fn is_unfit(&self) -> bool {
        self.is_broken() || self.failure.is_some()
    }

    /// How much older it is than `other`, if both times are known and it is older.
    pub fn older_than(&self, other: &Self) -> Option<SignedDuration> {
        Some(self.taken?.duration_until(other.taken?)).filter(SignedDuration::is_positive)
    }

    /// `None` unless its `_metadata` was read to the end.
    pub fn operators(&self) -> Option<&[Operator]> {
        Some(&self.contents.as_ref()?.metadata.as_ref().ok()?.operators)
    }

    pub fn kind(&self) -> &'static str {
        if self.is_checkpoint() { "checkpoint" } else { "savepoint" }
    }

    pub fn is_checkpoint(&self) -> bool {
        self.folder().starts_with("chk-")
    }

    /// Whether the path ends in a job's id, and so is the directory of its checkpoints.
    pub fn is_job_directory(&self) -> bool {
        self.folder().len() == 32
            && self.folder().bytes().all(|digit| digit.is_ascii_hexdigit())
            && self.exists != Some(true)
    }

    /// Its place among the checkpoints and savepoints of its job.
    pub fn number(&self) -> Option<u64> {
        let in_name = self.folder().strip_prefix("chk-").and_then(|number| number.parse().ok());
        in_name.or(self.header.map(|header| header.checkpoint_id))
    }

    /// Its path without the last part.
    pub fn directory(&self) -> &str {
        self.path.trim_end_matches('/').rsplit_once('/').map_or("", |(directory, _)| directory)
    }

    /// The last part of its path.
    pub fn folder(&self) -> &str {
        self.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    /// Whether `path` names it too. Flink and the operator spell a local path in several ways.
    pub fn is_at(&self, path: &str) -> bool {
        path_parts(&self.path).eq(path_parts(path))
    }
}

fn path_parts(path: &str) -> impl Iterator<Item = &str> {
    let path = path.trim_start_matches("file:").trim_end_matches("/_metadata");
    path.split('/').filter(|part| !part.is_empty())
}
