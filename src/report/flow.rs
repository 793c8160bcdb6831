//! How data moves through a job: as lines of a diagnosis, as columns of a table, and as JSON.

use serde::Serialize;

use crate::analysis::flow::{Flow, Lag};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::terminal::Page;

pub const HEADERS: [&str; 7] = ["RECORDS/S", "LAG", "WATERMARK", "BACKPRESSURE", "CHECKPOINT", "SCALED", "BOTTLENECK"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Json<'a> {
    records_per_second: Option<f64>,
    lag_records: Option<f64>,
    lag_seconds: Option<f64>,
    lag_trend: Option<&'static str>,
    watermark: Option<String>,
    back_pressure: Option<f64>,
    bottleneck: Option<&'a str>,
    checkpoint_at: Option<String>,
    checkpoint_duration_seconds: Option<f64>,
    checkpoint_interval_seconds: Option<f64>,
    scaled_at: Option<String>,
    scaling: Option<&'a str>,
}

/// Returns `None` if nothing is known of the flow.
pub fn json(flow: &Flow) -> Option<Json<'_>> {
    if *flow == Flow::default() {
        return None;
    }
    let seconds = |span: SignedDuration| span.as_secs_f64();
    Some(Json {
        records_per_second: flow.records_per_second,
        lag_records: flow.lag.records,
        lag_seconds: flow.lag.time.map(seconds),
        lag_trend: flow.lag.trend.map(Into::into),
        watermark: flow.watermark.map(time::instant),
        back_pressure: flow.back_pressure,
        bottleneck: flow.bottleneck.as_deref(),
        checkpoint_at: flow.checkpoint_at.map(time::instant),
        checkpoint_duration_seconds: flow.checkpoint_duration.map(seconds),
        checkpoint_interval_seconds: flow.checkpoint_interval.map(seconds),
        scaled_at: flow.scaling.as_ref().map(|scaling| time::instant(scaling.at)),
        scaling: flow.scaling.as_ref().map(|scaling| scaling.step.as_str()),
    })
}

/// Adds the `Progress` and `Autoscaler` lines of a diagnosis.
pub fn add_lines(page: &mut Page, flow: &Flow, now: Timestamp) {
    let mut parts = Vec::new();
    if let Some(rate) = flow.records_per_second {
        if flow.is_idle {
            parts.push("idle, with nothing to read in the last minute".to_owned());
        } else {
            parts.push(format!("{} records/s", amount(rate)));
        }
    }
    if let Some(lag) = lag(&flow.lag) {
        parts.push(match flow.lag.trend {
            Some(trend) => format!("lag {lag}, {}", <&str>::from(trend)),
            None => format!("lag {lag}"),
        });
    }
    if let Some(watermark) = flow.watermark {
        parts.push(format!("watermark {} old", age(watermark, now)));
    }
    if let (Some(ratio), Some(operator)) = (flow.back_pressure, &flow.bottleneck) {
        // A job that is one chain has no task that could be held back, so it has a bottleneck and no back pressure.
        if ratio < 0.01 {
            parts.push(format!("\"{operator}\" is the bottleneck"));
        } else {
            parts.push(format!("back pressure {}, from \"{operator}\"", percent(ratio)));
        }
    }
    if let (Some(took), Some(interval)) = (flow.checkpoint_duration, flow.checkpoint_interval) {
        parts.push(format!(
            "a checkpoint is due every {}, and the last took {}",
            time::brief(interval),
            short_span(took)
        ));
    }
    if !parts.is_empty() {
        page.paragraph("Progress: ", &format!("{}.", parts.join("; ")));
    }
    if let Some(scaling) = &flow.scaling {
        page.paragraph("Autoscaler: ", &format!("{}, {} ago.", scaling.step, age(scaling.at, now)));
    }
}

/// The cells under [`HEADERS`]. None but the last has a space, so that a script can split the row.
pub fn cells(flow: &Flow, now: Timestamp) -> [String; HEADERS.len()] {
    let lag = lag(&flow.lag).map(|lag| lag.replace(' ', "-")).map(|lag| match flow.lag.trend {
        Some(trend) => format!("{lag},{}", <&str>::from(trend)),
        None => lag,
    });
    let checkpoints = flow.checkpoint_duration.zip(flow.checkpoint_interval);
    [
        flow.records_per_second.map(amount),
        lag,
        flow.watermark.map(|watermark| age(watermark, now)),
        flow.back_pressure.map(percent),
        checkpoints.map(|(took, interval)| format!("{}/{}", short_span(took), short_span(interval))),
        flow.scaling.as_ref().map(|scaling| age(scaling.at, now)),
        flow.bottleneck.clone(),
    ]
    .map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
}

/// The time is the better measure, since a count may leave out what the source has fetched.
fn lag(lag: &Lag) -> Option<String> {
    lag.time.map(time::to_the_second).or_else(|| lag.records.map(|records| format!("{} records", amount(records))))
}

fn amount(number: f64) -> String {
    match number {
        1e6.. => format!("{:.1}M", number / 1e6),
        1e4.. => format!("{:.0}k", number / 1e3),
        10.0.. | ..=0.0 => format!("{number:.0}"),
        0.1.. => format!("{number:.1}"),
        _ => format!("{number:.2}"),
    }
}

fn percent(ratio: f64) -> String {
    format!("{:.0}%", ratio * 100.0)
}

fn age(since: Timestamp, now: Timestamp) -> String {
    time::to_the_second(now.duration_since(since).max(SignedDuration::ZERO))
}

fn short_span(span: SignedDuration) -> String {
    if span.as_secs() < 1 { format!("{}ms", span.as_millis()) } else { time::to_the_second(span) }
}
