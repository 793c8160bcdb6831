//! Models the operator's retries. It tries a pass that throws again at growing intervals, and then stops for many hours.

use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::duration;
use crate::flink::api::resource::Resource;
use crate::flink::evidence::operator::Operator;
use crate::snapshot::View;

/// The longest that the operator's framework leaves any resource alone.
const RESYNC: SignedDuration = SignedDuration::from_hours(10);
/// With more attempts than this, they never run out in practice.
const MAX_ATTEMPTS: u32 = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retries {
    /// `until` is `None` if they have no limit.
    Continuing { until: Option<Timestamp> },
    /// Only an edit, an event or a restart of the operator brings the next look forward.
    RunOut { since: Timestamp, next_look: Timestamp },
}

/// How the retries stand for a resource that has had its error since `failing_since`. `None` if the error is one that
/// the operator catches, after which it looks again at its usual interval, for ever.
pub fn retries(view: &View, resource: &Resource, failing_since: Timestamp) -> Option<Retries> {
    if !resource.error()?.is("ReconciliationException") {
        return None;
    }
    let operator = Operator::find(view, resource.object.namespace()).ok();
    let option = |name: &str| operator.as_ref()?.option(view, &format!("retry.{name}")).if_present();
    Some(RetryPolicy::read(option).at(failing_since, view.now()))
}

struct RetryPolicy {
    first: SignedDuration,
    multiplier: f64,
    longest: Option<SignedDuration>,
    attempts: Option<u32>,
}

impl RetryPolicy {
    fn read(option: impl Fn(&str) -> Option<String>) -> Self {
        let span = |name| duration::parse(&option(name)?);
        let attempts: i64 = option("max.attempts").and_then(|text| text.parse().ok()).unwrap_or(15);
        Self {
            first: span("initial.interval").unwrap_or(SignedDuration::from_secs(5)),
            multiplier: option("interval.multiplier").and_then(|text| text.parse().ok()).unwrap_or(1.5),
            longest: span("max.interval"),
            attempts: u32::try_from(attempts).ok().filter(|attempts| *attempts <= MAX_ATTEMPTS),
        }
    }

    /// From the first failure to the last retry.
    fn span(&self) -> Option<SignedDuration> {
        let attempts = self.attempts?;
        let longest = self.longest.map_or(f64::INFINITY, |longest| longest.as_secs_f64());
        let mut pause = self.first.as_secs_f64();
        let mut seconds = 0.0;
        for _ in 0..attempts {
            seconds += pause.min(longest);
            pause *= self.multiplier;
        }
        SignedDuration::try_from_secs_f64(seconds).ok()
    }

    fn at(&self, failing_since: Timestamp, now: Timestamp) -> Retries {
        match self.span().map(|span| time::after(failing_since, span)) {
            Some(since) if since < now => {
                let looks = now.duration_since(since).as_secs() / RESYNC.as_secs() + 1;
                let next_look = time::after(since, SignedDuration::from_secs(looks * RESYNC.as_secs()));
                Retries::RunOut { since, next_look }
            }
            until => Retries::Continuing { until },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(options: &[(&str, &str)]) -> RetryPolicy {
        RetryPolicy::read(|name| options.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned()))
    }

    #[test]
    fn the_options_set_how_long_it_tries() {
        let span = |options| policy(options).span().map(time::brief);
        assert_eq!(span(&[]).unwrap(), "1h12m");
        assert_eq!(span(&[("max.attempts", "3"), ("interval.multiplier", "2")]).unwrap(), "35s");
        assert_eq!(span(&[("initial.interval", "1 min"), ("max.interval", "1 min")]).unwrap(), "15m");
        assert_eq!(span(&[("max.attempts", "-1")]), None);
        assert_eq!(span(&[("max.attempts", "5000")]), None);
    }

    #[test]
    fn after_the_last_retry_it_looks_every_ten_hours() {
        let hour = |hours| time::after(Timestamp::UNIX_EPOCH, SignedDuration::from_hours(hours));
        let policy = policy(&[("max.attempts", "1"), ("initial.interval", "2h")]);
        assert_eq!(policy.at(hour(0), hour(1)), Retries::Continuing { until: Some(hour(2)) });
        assert_eq!(policy.at(hour(0), hour(3)), Retries::RunOut { since: hour(2), next_look: hour(12) });
        assert_eq!(policy.at(hour(0), hour(13)), Retries::RunOut { since: hour(2), next_look: hour(22) });
    }
}
