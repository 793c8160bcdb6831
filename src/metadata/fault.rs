//! The two ways in which a `_metadata` file can be unreadable.

/// Why a file was not read to its end. The messages quote only numbers from the file, and so none of the user's data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    /// Flink could not load it either.
    Damaged(String),
    /// A Flink that is newer than this reader may have written it, so it may well be sound.
    NotUnderstood(String),
}
