//! The Blue/Green options, which the operator reads only from the parent's `spec.configuration`.

use serde_json::Value;

use super::duration;
use super::spec::flatten::{self, Table};
use crate::base::time::SignedDuration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timer {
    /// How long a target has to become ready.
    Grace,
    /// How often the controller polls.
    Interval,
    /// How long both colours run before the old one is deleted.
    Delay,
}

impl Timer {
    pub const ALL: [Self; 3] = [Self::Grace, Self::Interval, Self::Delay];

    pub fn key(self) -> &'static str {
        match self {
            Self::Grace => "kubernetes.operator.bluegreen.abort.grace-period",
            Self::Interval => "kubernetes.operator.bluegreen.reconciliation.reschedule-interval",
            Self::Delay => "kubernetes.operator.bluegreen.deployment-deletion.delay",
        }
    }

    pub fn default(self) -> SignedDuration {
        SignedDuration::from_secs(match self {
            Self::Grace => 600,
            Self::Interval => 15,
            Self::Delay => 0,
        })
    }
}

/// A key that no operator reads. Setting it wakes a parent that has no child to annotate.
pub const WAKE_KEY: &str = "kubectl-bluegreen.wake";

#[derive(Clone)]
pub struct Options(pub Table);

impl Options {
    pub fn read(configuration: &Value) -> Self {
        Self(if configuration.is_object() { flatten::flatten(configuration) } else { Table::new() })
    }

    pub fn text(&self, timer: Timer) -> Option<&str> {
        self.0.get(timer.key()).map(String::as_str)
    }

    /// `None` if the value does not parse, which makes the controller throw wherever it reads it.
    pub fn get(&self, timer: Timer) -> Option<SignedDuration> {
        match self.text(timer) {
            Some(text) => duration::parse(text),
            None => Some(timer.default()),
        }
    }

    pub fn or_default(&self, timer: Timer) -> SignedDuration {
        self.get(timer).unwrap_or(timer.default())
    }
}
