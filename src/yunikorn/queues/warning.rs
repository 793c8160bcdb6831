//! What a valid config can still do wrong, and what comes of that.

use serde::Serialize;

use super::problem::Problem;
use crate::yunikorn::version::Version;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub effect: Effect,
    #[serde(flatten)]
    pub problem: Problem,
}

/// What a problem does to the scheduler. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    StartFails,
    NoPartitions,
    RulesDropped,
    QuotaDropped,
    NeedsLdap,
    NoDefaultPartition,
    NobodyMaySubmit,
    FitsNoPod,
    GuaranteesNothing,
    LimitsNothing,
}

impl Effect {
    /// Whether the scheduler loads the config as it is written, although nobody can mean it that way.
    pub fn is_useless(self) -> bool {
        self > Self::NeedsLdap
    }

    /// Whether it is certain that the scheduler exits or hangs, fails pods, or runs without quotas that the text has.
    pub fn is_unsafe(self) -> bool {
        self <= Self::NobodyMaySubmit && self != Self::NeedsLdap
    }

    /// Whether it comes from an amount of memory that has no unit.
    pub fn is_quantity_in_bytes(self) -> bool {
        matches!(self, Self::FitsNoPod | Self::GuaranteesNothing)
    }

    pub fn consequence(self, version: Version) -> &'static str {
        match self {
            Self::StartFails => {
                "A running scheduler refuses the reload and keeps its old queues; a restarted one exits."
            }
            Self::NoPartitions if version.deadlocks_on_removed_partition() => {
                "A running scheduler deadlocks on the reload; a restarted one schedules nothing and refuses every reload."
            }
            Self::NoPartitions => "The scheduler schedules nothing and refuses every later reload.",
            Self::RulesDropped => {
                "A running scheduler refuses the reload. A restarted one has no placement rules, so it rejects every application and fails their running pods."
            }
            Self::QuotaDropped => {
                "Before 1.6.0 the scheduler then silently skips that queue's resources and properties."
            }
            Self::NeedsLdap => "The scheduler exits at start-up unless its LDAP secret is mounted.",
            Self::NoDefaultPartition => {
                "Pods go only to that one, so a restarted scheduler rejects every application, and can fail their running pods."
            }
            Self::NobodyMaySubmit => "The scheduler rejects every application. submitacl: '*' on root admits everyone.",
            Self::FitsNoPod => "Pods wait there for ever.",
            Self::GuaranteesNothing => "So little guarantees no pod its place.",
            Self::LimitsNothing => "No pod asks for a resource of that name, so the amount does nothing.",
        }
    }
}
