//! The recent answers to requests for metrics, such as a job's lag, which show a trend. A snapshot file stores none.

use std::collections::BTreeMap;

use super::need::Need;
use crate::base::time::{SignedDuration, Timestamp};

/// It is long enough to outlast the ups and downs of a source's lag, and short enough to show a change of trend soon.
const KEPT_FOR: SignedDuration = SignedDuration::from_secs(100);

#[derive(Default)]
pub struct Samples(BTreeMap<Need, Vec<(Timestamp, String)>>);

/// An answer from before the present one.
pub struct EarlierAnswer<'s> {
    pub text: &'s str,
    /// How long before the present answer it came.
    pub span: SignedDuration,
}

impl Samples {
    pub fn add(&mut self, need: &Need, at: Timestamp, text: &str) {
        let is_recent = |(taken, _): &(Timestamp, String)| at.duration_since(*taken) <= KEPT_FOR;
        if !self.0.contains_key(need) {
            self.0.retain(|_, answers| answers.iter().any(is_recent));
        }
        let answers = self.0.entry(need.clone()).or_default();
        answers.retain(is_recent);
        // If the text is the same as before, it came out of Flink's cache and is no new reading.
        if answers.last().is_none_or(|(_, last)| last != text) {
            answers.push((at, text.to_owned()));
        }
    }

    /// The oldest answer that is kept, if there is a later one to compare it with.
    pub fn oldest(&self, need: &Need) -> Option<EarlierAnswer<'_>> {
        let [(first, text), .., (last, _)] = &self.0.get(need)?[..] else { return None };
        Some(EarlierAnswer { text, span: last.duration_since(*first) })
    }
}
