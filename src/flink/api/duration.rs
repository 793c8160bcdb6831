//! Durations as Flink parses them.

use super::java::trim;
use crate::base::time::SignedDuration;

/// Digits, optional spaces and one unit. No unit means milliseconds.
pub fn parse(text: &str) -> Option<SignedDuration> {
    let text = trim(text);
    let end_of_digits = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
    let (digits, unit) = text.split_at(end_of_digits);
    let nanos_per_unit: i128 = match trim(unit).to_lowercase().as_str() {
        "d" | "day" | "days" => 86_400_000_000_000,
        "h" | "hour" | "hours" => 3_600_000_000_000,
        "m" | "min" | "minute" | "minutes" => 60_000_000_000,
        "s" | "sec" | "secs" | "second" | "seconds" => 1_000_000_000,
        "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => 1_000_000,
        "µs" | "micro" | "micros" | "microsecond" | "microseconds" => 1_000,
        "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => 1,
        _ => return None,
    };
    let millis = digits.parse::<i128>().ok()?.checked_mul(nanos_per_unit)? / 1_000_000;
    Some(SignedDuration::from_millis(millis.try_into().ok()?))
}

pub fn has_unit(text: &str) -> bool {
    !trim(text).bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_what_flink_accepts() {
        let millis = ["600", " 10 MIN ", "10m", "1h", "2 days", "45\0s", "1500µs", "0"]
            .map(|text| parse(text).unwrap().as_millis());
        assert_eq!(millis, [600, 600_000, 600_000, 3_600_000, 172_800_000, 45_000, 1, 0]);
    }

    #[test]
    fn refuses_what_flink_refuses() {
        for text in
            ["1h30m", "1.5h", "10mins", "1 hr", "5us", "10\u{a0}min", "-5s", "PT10M", "", "s", "99999999999999999999 d"]
        {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
