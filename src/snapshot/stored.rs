//! Reads of the directories in which jobs keep their state. They are never saved in a snapshot file.

use std::rc::Rc;

use super::read::Unread;
use crate::base::time::Timestamp;
use crate::metadata::{Fault, Files, Metadata, MetadataHeader, Presence, Reading};

/// One read of storage. Each has a path as Flink spells it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    Directory(String),
    File(String),
    /// The whole `_metadata` of the restore point in this folder, and the files that it names.
    Contents(String),
}

/// What a [`Probe`] has found.
#[derive(Debug, Clone)]
pub enum Stored {
    /// The names of the folders in a directory.
    Folders(Vec<String>),
    File {
        written: Timestamp,
        /// `None` if it does not begin as a `_metadata` file does.
        header: Option<MetadataHeader>,
    },
    Contents(Rc<Inspection>),
}

/// A restore point, checked in depth.
#[derive(Debug)]
pub struct Inspection {
    pub written: Timestamp,
    pub header: Option<MetadataHeader>,
    pub metadata: Result<Metadata, Fault>,
    pub soundness: Soundness,
}

/// Whether a restore point can be restored. Each reason is a clause, for use within a sentence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Soundness {
    /// Its `_metadata` reads to the end, and every file is there and long enough.
    Whole,
    Broken(String),
    Unknown(String),
}

impl Inspection {
    /// `unlisted` is why some of the files were not looked for.
    pub fn new(written: Timestamp, reading: Reading, unlisted: Option<&Unread>) -> Self {
        let soundness = match &reading.metadata {
            Err(Fault::Damaged(why)) => Soundness::Broken(format!("its _metadata file {why}")),
            Err(Fault::NotUnderstood(why)) => Soundness::Unknown(format!("its _metadata file {why}")),
            Ok(metadata) => Soundness::of_files(&metadata.files, unlisted),
        };
        Self { written, header: reading.header, metadata: reading.metadata, soundness }
    }
}

impl Soundness {
    fn of_files(files: &Files, unlisted: Option<&Unread>) -> Self {
        let missing = files.all().filter(|file| file.presence == Presence::Missing).count();
        let short = files.all().filter(|file| file.is_too_short()).count();
        let unchecked = files.all().filter(|file| file.presence == Presence::NotChecked).count();
        let share = |count| share_of_files(count, files.count());
        match (missing, short, unlisted) {
            (0, 0, None) => Self::Whole,
            (0, 0, Some(why)) => Self::Unknown(format!("{} not checked: {why}", share(unchecked))),
            (_, 0, _) => Self::Broken(format!("{} missing", share(missing))),
            (0, _, _) => Self::Broken(format!("{} too short", share(short))),
            _ => Self::Broken(format!("{} missing or too short", share(missing + short))),
        }
    }

    pub fn is_whole(&self) -> Option<bool> {
        match self {
            Self::Whole => Some(true),
            Self::Broken(_) => Some(false),
            Self::Unknown(_) => None,
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Whole => None,
            Self::Broken(why) | Self::Unknown(why) => Some(why),
        }
    }
}

/// The subject and verb of a clause, such as `2 of its 5 files are`.
fn share_of_files(count: usize, all: usize) -> String {
    match (count, all) {
        (1, 1) => "its one file is".to_owned(),
        (1, all) => format!("1 of its {all} files is"),
        (count, all) => format!("{count} of its {all} files are"),
    }
}
