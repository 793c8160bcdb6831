//! Arithmetic on times and durations, and their forms for people to read.

pub use k8s_openapi::jiff::{SignedDuration, Timestamp};

/// A span in its two largest units, such as `42s`, `10m` or `2h5m`.
pub fn brief(span: SignedDuration) -> String {
    const UNITS: [(i64, &str); 4] = [(86_400, "d"), (3_600, "h"), (60, "m"), (1, "s")];
    let seconds = span.as_secs().max(0);
    let mut units = UNITS.iter().skip_while(|(size, _)| seconds < *size);
    let Some((size, unit)) = units.next() else {
        let millis = span.as_millis();
        return if millis > 0 { format!("{millis}ms") } else { "0s".to_owned() };
    };
    let whole = seconds / size;
    let remainder = seconds % size;
    match units.next() {
        Some((minor_size, minor_unit)) if remainder >= *minor_size => {
            format!("{whole}{unit}{}{minor_unit}", remainder / minor_size)
        }
        _ => format!("{whole}{unit}"),
    }
}

/// An instant to the second, in UTC.
pub fn instant(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// `time + span`, where a span too large for the calendar means "never".
pub fn after(time: Timestamp, span: SignedDuration) -> Timestamp {
    time.checked_add(span).unwrap_or(Timestamp::MAX)
}

/// Java's epoch milliseconds, where zero and below stand for "never".
pub fn from_millis(millis: i64) -> Option<Timestamp> {
    if millis > 0 { Timestamp::from_millisecond(millis).ok() } else { None }
}

/// The same as [`brief`], without the fraction of a second.
pub fn to_the_second(span: SignedDuration) -> String {
    brief(SignedDuration::from_secs(span.as_secs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_keep_their_two_largest_units() {
        let spans = [-5, 0, 42, 600, 605, 7_500, 7_205, 90_000].map(|s| brief(SignedDuration::from_secs(s)));
        assert_eq!(spans, ["0s", "0s", "42s", "10m", "10m5s", "2h5m", "2h", "1d1h"]);
        assert_eq!(brief(SignedDuration::from_millis(600)), "600ms");
    }
}
