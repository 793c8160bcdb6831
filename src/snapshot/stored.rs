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
    File {
        written: Timestamp,
        /// `None` if it does not begin as a `_metadata` file does.
        header: Option<MetadataHeader>,
    },
}

/// The first bytes of a `_metadata` file. They hold nothing of the user's data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MetadataHeader {
    pub format_version: u32,
    /// Checkpoints and savepoints of a job share one counter, which goes on across a restore.
    pub checkpoint_id: u64,
}

impl MetadataHeader {
    pub const LENGTH: u64 = 16;
    const MAGIC: [u8; 4] = [0x49, 0x60, 0x67, 0x2d];

    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (version, rest) = bytes.strip_prefix(&Self::MAGIC)?.split_first_chunk()?;
        Some(Self {
            format_version: u32::from_be_bytes(*version),
            checkpoint_id: u64::from_be_bytes(*rest.first_chunk()?),
        })
    }
}
