//! Flink's two formats for a configuration file.

use serde_json::Value;

use super::java::trim;
use super::spec::Spec;
use super::spec::flatten::{Table, flatten};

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

    /// The text of such a file. Flink parses a list or a map out of a string, so every value is written as one.
    pub fn write(self, settings: &Table) -> String {
        let mut text = String::new();
        for (key, value) in settings {
            let line = match self {
                Self::Legacy => format!("{key}: {value}\n"),
                Self::Standard => format!("{}: {}\n", Value::from(key.as_str()), Value::from(value.as_str())),
            };
            text.push_str(&line);
        }
        text
    }

    /// The settings in such a file; `None` if it should be YAML and is not.
    pub fn parse(self, text: &str) -> Option<Table> {
        if self == Self::Standard {
            return Some(flatten(&serde_yaml::from_str(text).ok()?));
        }
        let pairs = text.lines().filter_map(|line| line.split('#').next()?.split_once(": "));
        Some(pairs.map(|(key, value)| (trim(key).to_owned(), trim(value).to_owned())).collect())
    }
}
