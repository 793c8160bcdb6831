//! The settings that the shim parses. One that fails makes it ignore the whole update, queues included.

use std::sync::LazyLock;

use regex::Regex;

use super::version::Version;

pub const POLICY_GROUP: &str = "service.policyGroup";
pub const HOT_REFRESH: &str = "service.enableConfigHotRefresh";

/// The shim reads these only when it starts, and ignores a later change.
pub const READ_AT_START: [&str; 15] = [
    "service.clusterId",
    POLICY_GROUP,
    "service.schedulingInterval",
    "service.volumeBindTimeout",
    "service.eventChannelCapacity",
    "service.dispatchTimeout",
    "service.disableGangScheduling",
    "service.nodeInstanceTypeNodeLabelKey",
    "service.placeholderImage",
    "service.placeholderRunAsUser",
    "service.placeholderRunAsGroup",
    "service.placeholderFsGroup",
    "kubernetes.qps",
    "kubernetes.burst",
    "admissionController.filtering.generateUniqueAppId",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum SettingType {
    #[strum(to_string = "a duration with a unit, such as 30s or 1m30s")]
    Duration,
    #[strum(to_string = "a whole number of 32 bits")]
    Int32,
    #[strum(to_string = "a whole number of 64 bits")]
    Int64,
    #[strum(to_string = "true or false")]
    Bool,
}

/// The settings that a release parses, each with its type.
pub fn typed(version: Version) -> impl Iterator<Item = (&'static str, SettingType)> {
    let settings = [
        ("service.schedulingInterval", SettingType::Duration, true),
        ("service.volumeBindTimeout", SettingType::Duration, true),
        ("service.dispatchTimeout", SettingType::Duration, true),
        ("service.eventChannelCapacity", SettingType::Int32, true),
        ("service.disableGangScheduling", SettingType::Bool, true),
        (HOT_REFRESH, SettingType::Bool, true),
        ("service.placeholderRunAsUser", SettingType::Int64, version >= Version::V1_9),
        ("service.placeholderRunAsGroup", SettingType::Int64, version >= Version::V1_9),
        ("service.placeholderFsGroup", SettingType::Int64, version >= Version::V1_9),
        ("kubernetes.qps", SettingType::Int32, true),
        ("kubernetes.burst", SettingType::Int32, true),
        ("log.level", SettingType::Int32, version < Version::V1_4),
        ("admissionController.filtering.generateUniqueAppId", SettingType::Bool, version >= Version::V1_4),
    ];
    settings.into_iter().filter(|(_, _, is_parsed)| *is_parsed).map(|(key, wanted, _)| (key, wanted))
}

impl SettingType {
    pub fn accepts(self, value: &str) -> bool {
        match self {
            Self::Duration => is_go_duration(value),
            Self::Int32 => value.parse::<i32>().is_ok(),
            Self::Int64 => value.parse::<i64>().is_ok(),
            Self::Bool => go_bool(value).is_some(),
        }
    }
}

pub fn go_bool(value: &str) -> Option<bool> {
    match value {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Whether Go parses `value` as a duration. The parser in kube-rs accepts more, such as `1m0` and an empty text.
fn is_go_duration(value: &str) -> bool {
    static TERM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([0-9]+\.?[0-9]*|\.[0-9]+)([^0-9.]+)").expect("a valid pattern"));
    let mut rest = value.strip_prefix(['+', '-']).unwrap_or(value);
    if rest == "0" {
        return true;
    }
    let mut seconds = 0.0;
    while let Some((term, [number, unit])) = TERM.captures(rest).map(|found| found.extract()) {
        let scale = match unit {
            "ns" => 1e-9,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1e-6,
            "ms" => 1e-3,
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            _ => return false,
        };
        seconds += scale * number.parse().unwrap_or(f64::INFINITY);
        rest = &rest[term.len()..];
        if rest.is_empty() {
            return seconds * 1e9 <= 2_f64.powi(63);
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_parse_as_in_go() {
        for (kind, good, bad) in [
            (
                SettingType::Duration,
                &["0", "-1.5h", "1m30s", ".5s", "1.s", "10µs"][..],
                &["", "10", "1d", "1s ", ".s", "3000000h"][..],
            ),
            (SettingType::Int32, &["+5", "-1", "010"], &["", "1e3", "1_0", "0x1", "5\n", "2147483648"]),
            (SettingType::Bool, &["T", "0", "False"], &["yes", "tRUE", ""]),
        ] {
            for value in good.iter().chain(bad) {
                assert_eq!(kind.accepts(value), good.contains(value), "{value:?}");
            }
        }
    }

    #[test]
    fn the_log_level_is_a_number_only_before_1_4() {
        let has_level = |version| typed(version).any(|(key, _)| key == "log.level");
        assert!(has_level(Version::V1_3) && !has_level(Version::V1_4));
    }
}
