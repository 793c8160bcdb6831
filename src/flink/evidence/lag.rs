//! How fast a job's sources read, how far behind they are, and whether that grows.

use super::tasks::{Aggregate, Tasks, Vertex, query};
use crate::analysis::flow::{Lag, Trend};
use crate::base::time::SignedDuration;
use crate::snapshot::{Need, View};

const RATE: &str = "numRecordsOutPerSecond";
const PENDING: &str = "pendingRecords";
const RECORD_AGE: &str = "currentEmitEventTimeLag";
const WATERMARK_AGE: &str = "watermarkLag";
const IDLE_TIME: &str = "sourceIdleTime";

/// A lag of fewer milliseconds than this is only the usual buffering.
const MIN_LAG_MILLIS: f64 = 5_000.0;
/// A watermark that trails the records by more milliseconds than this is held up by something other than their lag.
const MAX_OUT_OF_ORDER_MILLIS: f64 = 120_000.0;
/// A source reads one partition's batch after another. So within this time, every metric but the watermark goes up
/// and down whatever the trend is.
const SAW_TOOTH: SignedDuration = SignedDuration::from_secs(30);
/// A backlog of this many records is real, because Kafka's source fetches fewer than this ahead.
const LONG_BACKLOG: f64 = 100_000.0;
/// A change by less than this fraction is ignored.
const NOISE: f64 = 0.05;

/// All of a job's sources together.
#[derive(Default)]
pub struct SourceThroughput {
    pub records_per_second: Option<f64>,
    pub lag: Lag,
}

/// One source at one time. Its times are in milliseconds.
#[derive(Default, Clone, Copy)]
struct SourceMetrics {
    rate: Option<f64>,
    /// Kafka's source leaves out the records that it has fetched, so it may say 0 while it is minutes behind.
    pending: Option<f64>,
    record_age: Option<f64>,
    watermark_age: Option<f64>,
}

impl SourceThroughput {
    /// The lag's trend is that of the source that is furthest behind. It takes a second reading, so it is looked for
    /// only if the caller `may_wait`.
    pub fn of(view: &View, tasks: &Tasks, may_wait: bool) -> Self {
        let sources: Vec<_> = tasks.sources().filter_map(|source| read_source(tasks, source)).collect();
        let readings = || sources.iter().map(|(_, reading)| reading);

        let records = total(readings().map(|reading| reading.pending));
        let oldest = readings().filter_map(|reading| reading.record_age).reduce(f64::max);
        let time = oldest.and_then(|millis| SignedDuration::try_from_secs_f64(millis / 1000.0).ok());
        let trend = if may_wait { trend_of_furthest_behind(view, &sources) } else { None };
        let records_per_second = if tasks.is_warm() { total(readings().map(|reading| reading.rate)) } else { None };
        Self { records_per_second, lag: Lag { records, time, trend } }
    }
}

/// The sum of the values that are known, if any is.
fn total(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    values.flatten().reduce(|sum, value| sum + value)
}

fn trend_of_furthest_behind(view: &View, sources: &[(Need, SourceMetrics)]) -> Option<Trend> {
    let furthest = sources.iter().max_by(|(_, one), (_, other)| one.millis_behind().total_cmp(&other.millis_behind()));
    let (need, now) = furthest.filter(|(_, reading)| reading.millis_behind() >= MIN_LAG_MILLIS)?;
    let earlier = view.earlier_answer(need)?;
    let earlier_metrics: Vec<Aggregate> = serde_json::from_str(earlier.text).ok()?;
    now.trend_since(&SourceMetrics::of(&earlier_metrics), earlier.span)
}

/// The source's metrics, with the request that gave them.
fn read_source(tasks: &Tasks, source: &Vertex) -> Option<(Need, SourceMetrics)> {
    let ids = tasks.source_metrics(source, &[RATE, PENDING, RECORD_AGE, WATERMARK_AGE, IDLE_TIME]);
    if ids.is_empty() {
        return None;
    }
    let path = tasks.path(source, &query("/subtasks/metrics", &ids));
    let metrics: Vec<Aggregate> = tasks.api.get(&path).ok()??;
    Some((tasks.api.need(&path), SourceMetrics::of(&metrics)))
}

/// A metric's id is the name of its operator, a dot, and its own name.
fn metric_named<'m>(metrics: &'m [Aggregate], name: &str) -> Option<&'m Aggregate> {
    metrics.iter().find(|metric| metric.id.split_once('.').is_some_and(|(_, own)| own == name))
}

impl SourceMetrics {
    fn of(metrics: &[Aggregate]) -> Self {
        let min = |name| metric_named(metrics, name)?.min.as_f64();
        let max = |name| metric_named(metrics, name)?.max.as_f64();
        let sum = |name| metric_named(metrics, name)?.sum.as_f64();
        // The age is -1 until a record with a timestamp has come, and keeps its last value once records stop coming.
        let mut record_age = max(RECORD_AGE).filter(|age| *age >= 0.0);
        let is_idle = min(IDLE_TIME) > Some(MIN_LAG_MILLIS);
        if is_idle && record_age.is_some() {
            record_age = Some(0.0);
        }
        Self { rate: sum(RATE), pending: sum(PENDING), record_age, watermark_age: max(WATERMARK_AGE) }
    }

    /// The age of its records, or else how long it would take to read those that wait.
    fn millis_behind(&self) -> f64 {
        match (self.record_age, self.pending, self.rate) {
            (Some(age), ..) => age,
            (None, Some(pending), Some(rate)) if rate > 0.0 => pending / rate * 1000.0,
            _ => 0.0,
        }
    }

    fn trend_since(&self, earlier: &Self, span: SignedDuration) -> Option<Trend> {
        let growth = self.growth_since(earlier, span)?;
        if growth > NOISE {
            // A backlog that was written in a burst gets older while it gets smaller. Only a long one is counted reliably.
            let is_backlog_shrinking = self.pending > Some(LONG_BACKLOG) && earlier.pending > self.pending;
            if is_backlog_shrinking { None } else { Some(Trend::Growing) }
        } else if growth < -NOISE {
            Some(Trend::Shrinking)
        } else {
            Some(Trend::Steady)
        }
    }

    /// How many seconds of lag were added in each second of `span`, by the most reliable metric that there is.
    fn growth_since(&self, earlier: &Self, span: SignedDuration) -> Option<f64> {
        let millis = span.as_secs_f64() * 1000.0;
        if let (Some(now), Some(before)) = (self.watermark_age, earlier.watermark_age) {
            let follows_records = now < self.millis_behind() * (1.0 + NOISE) + MAX_OUT_OF_ORDER_MILLIS;
            if follows_records {
                return Some((now - before) / millis);
            }
        }
        if span < SAW_TOOTH {
            return None;
        }
        if let (Some(now), Some(before)) = (self.record_age, earlier.record_age) {
            return Some((now - before) / millis);
        }
        Some((self.pending? - earlier.pending?) / (self.rate? * span.as_secs_f64()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ages of the records and of the watermark are in seconds.
    fn trend(seconds: i64, [before, after]: [(f64, Option<f64>); 2]) -> Option<Trend> {
        let reading = |(records, watermark): (f64, Option<f64>)| SourceMetrics {
            record_age: Some(records * 1000.0),
            watermark_age: watermark.map(|age| age * 1000.0),
            ..SourceMetrics::default()
        };
        reading(after).trend_since(&reading(before), SignedDuration::from_secs(seconds))
    }

    /// The first two pairs were read off Flink 1.20, behind a slow sink and while it caught up.
    #[test]
    fn the_watermark_tells_the_trend_where_the_records_go_the_wrong_way() {
        assert_eq!(trend(11, [(61.9, Some(62.9)), (53.2, Some(69.0))]), Some(Trend::Growing));
        assert_eq!(trend(11, [(64.6, Some(80.9)), (67.6, Some(68.6))]), Some(Trend::Shrinking));
        assert_eq!(trend(11, [(60.0, Some(61.0)), (60.1, Some(61.2))]), Some(Trend::Steady));
    }

    #[test]
    fn without_a_watermark_that_follows_the_records_it_takes_longer_to_tell() {
        assert_eq!(trend(11, [(61.9, None), (53.2, None)]), None);
        assert_eq!(trend(33, [(45.3, None), (65.7, None)]), Some(Trend::Growing));
        assert_eq!(trend(33, [(90.0, Some(900.0)), (30.0, Some(933.0))]), Some(Trend::Shrinking));
    }
}
