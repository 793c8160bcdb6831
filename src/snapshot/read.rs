//! The three ways in which a read can end.

use crate::base::error::{Error, Result};

/// The result of a read. It is neither a `Result` nor an `Option`, so that no code takes unread for absent by accident.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Read<T> {
    Present(T),
    /// Known not to exist. For a list, known to be empty.
    Absent,
    Unread(Unread),
}

/// Why something is not known. The text says what would settle it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Unread {
    /// It has been asked for in this round. The judgement is made again once the answer is in.
    #[error("not fetched yet")]
    Pending,
    /// It would cost a request for each job, and the command does not go that deep.
    #[error("not asked for")]
    NotAsked,
    #[error("the files hold no {0}")]
    NotInFiles(String),
    #[error("the server has no resource type {0}: its CRD is not installed")]
    NotInstalled(String),
    #[error("forbidden: you lack the right to {0}")]
    Forbidden(String),
    /// The request was sent, and never answered.
    #[error("{0}")]
    TimedOut(String),
    #[error("{0}")]
    Failed(String),
}

impl Unread {
    /// Whether there is an answer that we failed to get. What files lack does not count, since they are judged by
    /// what they hold. Nor does a type that the server lacks, since no such object can exist.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Pending | Self::Forbidden(_) | Self::TimedOut(_) | Self::Failed(_))
    }
}

impl<T> Read<T> {
    /// Fails if it was not read. Use it where a conclusion rests on this read.
    pub fn known(self) -> Result<Option<T>, Unread> {
        match self {
            Self::Present(value) => Ok(Some(value)),
            Self::Absent => Ok(None),
            Self::Unread(why) => Err(why),
        }
    }

    /// For evidence that counts only where it is there. Conclude nothing from `None`.
    pub fn if_present(self) -> Option<T> {
        if let Self::Present(value) = self { Some(value) } else { None }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }
}

impl<T> Read<Vec<T>> {
    /// Fails if it was not read. Use it where a conclusion rests on the list being complete.
    pub fn all(self) -> Result<Vec<T>, Unread> {
        self.known().map(Option::unwrap_or_default)
    }

    /// For evidence that counts only where it is there. Conclude nothing from an empty list.
    pub fn any_present(self) -> Vec<T> {
        self.if_present().unwrap_or_default()
    }
}

impl<T> From<Result<Option<T>, Unread>> for Read<T> {
    fn from(known: Result<Option<T>, Unread>) -> Self {
        match known {
            Ok(Some(value)) => Self::Present(value),
            Ok(None) => Self::Absent,
            Err(why) => Self::Unread(why),
        }
    }
}

impl From<Unread> for Error {
    fn from(why: Unread) -> Self {
        Self::unread(why.to_string())
    }
}
