//! Flink's two formats for a configuration file.

use super::spec::Spec;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Legacy,
    Standard,
}

impl Dialect {
    /// The file that the operator writes for a cluster, which it picks by `flinkVersion` alone.
    pub fn of(spec: &Spec) -> Option<Self> {
        spec.flink_version().map(|(major, _)| if major < 2 { Self::Legacy } else { Self::Standard })
    }

    pub fn file(self) -> &'static str {
        match self {
            Self::Legacy => "flink-conf.yaml",
            Self::Standard => "config.yaml",
        }
    }
}
