//! How long a diagnosis may keep looking.

use std::time::Duration;

use crate::cluster::parse_duration;

#[derive(Clone, Copy, clap::Args)]
pub struct Observe {
    /// How long to keep looking when one look is not enough, as for a lag that may be growing; 0 never waits
    #[arg(long = "observe", value_name = "DURATION", default_value = "20s", value_parser = parse_duration)]
    pub limit: Duration,
}
