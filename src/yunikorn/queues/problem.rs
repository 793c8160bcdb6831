//! What is wrong with a text, and where.

use std::fmt;

use serde::Serialize;

use super::names::DEFAULT_PARTITION;
use crate::base::words::excerpt;

pub(super) const MAX_DEPTH: usize = 400;
pub(super) const MAX_SCALAR: usize = 1 << 20;
/// What a parsed text may occupy, with each alias counted at its full size.
pub(super) const MAX_FOOTPRINT: usize = 96 << 20;
const MAX_PROBLEMS: usize = 50;
const MAX_QUOTE: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub line: Option<u32>,
    pub partition: Option<String>,
    /// The queue's full name, such as `root.batch.nightly`.
    #[serde(rename = "path")]
    pub queue: Option<String>,
    pub message: String,
}

impl Problem {
    /// A problem on a line, or with the text as a whole if `line` is 0.
    pub(super) fn at(line: u32, message: impl Into<String>) -> Self {
        Self { line: (line > 0).then_some(line), partition: None, queue: None, message: message.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut place = Vec::new();
        if let Some(line) = self.line {
            place.push(format!("line {line}"));
        }
        if let Some(name) = &self.partition
            && name != DEFAULT_PARTITION
        {
            place.push(format!("partition {name}"));
        }
        if let Some(path) = &self.queue {
            place.push(format!("queue {path}"));
        }
        if place.is_empty() { f.write_str(&self.message) } else { write!(f, "{}: {}", place.join(", "), self.message) }
    }
}

/// A text that the plugin declines to judge. The scheduler may well accept it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OverLimit {
    #[error("the text is larger than the limit of {} MiB", crate::yunikorn::encoding::MAX_TEXT >> 20)]
    Size,
    #[error("the YAML is nested deeper than the limit of {MAX_DEPTH} levels")]
    Depth,
    #[error("one YAML value is longer than the limit of {} MiB", MAX_SCALAR >> 20)]
    Scalar,
    #[error("parsed, with its aliases expanded, the config is larger than the limit of {} MiB", MAX_FOOTPRINT >> 20)]
    Footprint,
}

/// Why reading a text ended early.
#[derive(Debug)]
pub(super) enum ReadError {
    Invalid(Vec<Problem>),
    OverLimit(OverLimit),
}

impl From<Problem> for ReadError {
    fn from(problem: Problem) -> Self {
        Self::Invalid(vec![problem])
    }
}

impl From<OverLimit> for ReadError {
    fn from(limit: OverLimit) -> Self {
        Self::OverLimit(limit)
    }
}

/// Whether there are so many problems that listing more would not help.
pub(super) fn has_enough(problems: &[Problem]) -> bool {
    problems.len() >= MAX_PROBLEMS
}

/// A value as a message shows it: in quotes, escaped, and short.
pub(super) fn quote(value: &str) -> String {
    format!("{:?}", shorten(value))
}

pub(super) fn shorten(value: &str) -> String {
    excerpt(value, MAX_QUOTE)
}

/// Collects problems, and notes with each the partition and the queue that were being checked.
#[derive(Default)]
pub(super) struct Reporter<'a> {
    pub partition: &'a str,
    path: Vec<&'a str>,
    pub problems: Vec<Problem>,
}

impl<'a> Reporter<'a> {
    pub fn report(&mut self, line: u32, message: impl Into<String>) {
        if has_enough(&self.problems) {
            return;
        }
        let queue = if self.path.is_empty() { None } else { Some(self.path()) };
        self.problems.push(Problem { partition: Some(shorten(self.partition)), queue, ..Problem::at(line, message) });
    }

    /// Runs `visit` with `queue` added to the path.
    pub fn inside<T>(&mut self, queue: &'a str, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(queue);
        let result = visit(self);
        self.path.pop();
        result
    }

    fn path(&self) -> String {
        self.path.iter().map(|name| shorten(name)).collect::<Vec<_>>().join(".")
    }
}
