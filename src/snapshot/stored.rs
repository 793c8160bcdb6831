//! Reads of the directories in which jobs keep their state. They are never saved in a snapshot file.

use crate::base::time::Timestamp;

/// Each has a path as Flink spells it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    Directory(String),
    File(String),
}

#[derive(Debug, Clone)]
pub enum Stored {
    /// The names of the folders in a directory.
    Folders(Vec<String>),
    /// When a file was written.
    File(Timestamp),
}
