//! How data moves through a running job. Each part is `None` where it was not read, or the job does not report it.

use strum::IntoStaticStr;

use crate::base::time::{SignedDuration, Timestamp};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Flow {
    /// How many records its sources have read each second, over the last minute.
    pub records_per_second: Option<f64>,
    /// Whether it is seen to have nothing to read.
    pub is_idle: bool,
    pub lag: Lag,
    /// The lowest watermark that has reached the end of the job.
    pub watermark: Option<Timestamp>,
    /// The share of the time for which its most affected task cannot pass records on, from 0 to 1.
    pub back_pressure: Option<f64>,
    /// The operator that the others wait for.
    pub bottleneck: Option<String>,
    /// When the last checkpoint completed.
    pub checkpoint_at: Option<Timestamp>,
    pub checkpoint_duration: Option<SignedDuration>,
    pub checkpoint_interval: Option<SignedDuration>,
    /// The autoscaler's last step.
    pub scaling: Option<Scaling>,
}

/// How far its sources are behind.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Lag {
    pub records: Option<f64>,
    /// How old the records are that it reads now.
    pub time: Option<SignedDuration>,
    pub trend: Option<Trend>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Trend {
    Growing,
    Steady,
    Shrinking,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Scaling {
    pub at: Timestamp,
    /// Such as `parallelism 2 -> 4`.
    pub step: String,
}
