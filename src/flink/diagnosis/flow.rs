//! The figures that show how data moves through a running job.

use std::sync::LazyLock;

use regex::Regex;

use crate::analysis::flow::{Flow, Scaling, Trend};
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::evidence::events::Events;
use crate::flink::evidence::lag::SourceThroughput;
use crate::flink::evidence::rest::{Checkpoints, LiveJob};
use crate::flink::evidence::tasks::Tasks;
use crate::snapshot::View;

static RESCALE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Parallelism (\d+ -> \d+)").expect("the pattern is valid"));

pub fn of(view: &View, resource: &Resource, job: &LiveJob) -> Flow {
    if job.state() != JobState::Running {
        return Flow::default();
    }
    let checkpoints = job.checkpoints();
    let flow = Flow {
        checkpoint_at: job.last_checkpoint(),
        checkpoint_duration: checkpoints.and_then(Checkpoints::last_duration),
        checkpoint_interval: checkpoints.and_then(Checkpoints::interval),
        scaling: last_scaling(view, resource),
        ..Flow::default()
    };
    let Some(tasks) = Tasks::of(view, resource, job) else { return flow };
    let blocked = tasks.blocked(job);
    let is_blocked = blocked.is_some();
    let SourceThroughput { records_per_second, lag } = SourceThroughput::of(view, &tasks, !is_blocked);
    let holds_up = is_blocked || tasks.has_back_pressure() || lag.trend == Some(Trend::Growing);
    let slowest = blocked.map(|blocked| blocked.vertex).or(tasks.bottleneck());
    let bottleneck = if holds_up { slowest } else { None };
    Flow {
        records_per_second,
        is_idle: records_per_second.is_some_and(|rate| rate <= 0.0) && !holds_up && !job.checkpoints_are_slow(),
        lag,
        watermark: tasks.watermark(),
        back_pressure: tasks.back_pressure(),
        bottleneck: bottleneck.map(|vertex| vertex.name.clone()),
        ..flow
    }
}

/// The autoscaler's last change. One that only recommends leaves an Event with the same reason, but another message.
fn last_scaling(view: &View, resource: &Resource) -> Option<Scaling> {
    let events = Events::of(&view.tentative().frugal(), &resource.object).ok()?;
    let report = events.latest(&["ScalingReport"])?;
    if !report.message.starts_with("Scaling execution enabled") {
        return None;
    }
    let steps: Vec<_> = RESCALE.captures_iter(&report.message).map(|found| found[1].to_owned()).collect();
    Some(Scaling { at: report.last?, step: format!("parallelism {}", steps.join(", ")) })
}
