//! Reads the version of Flink from an image's name.

use std::sync::LazyLock;

use regex::Regex;

use super::Spec;

/// Matches `flink:1.20.4` and `orders:7-flink-1.20`, but not `orders:2.4.0`, whose tag is the application's own version.
static FLINK_IN_IMAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(?:^flink:|:(?:[\w.-]*[-_.])?flink[-_]?)v?([12])\.(\d+)").expect("the pattern is valid")
});

impl Spec {
    pub fn flink_in_image(&self) -> Option<(u32, u32)> {
        let found = FLINK_IN_IMAGE.captures(self.short_image())?;
        Some((found[1].parse().ok()?, found[2].parse().ok()?))
    }

    /// The Flink that really runs. `flinkVersion` only tells the operator what to expect.
    pub fn running_flink(&self) -> Option<(u32, u32)> {
        self.flink_in_image().or_else(|| self.flink_version())
    }
}
