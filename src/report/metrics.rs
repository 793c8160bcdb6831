//! The fleet as Prometheus reads it. `docs/monitoring.md` describes each metric.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeGaugeValue, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use crate::analysis::summary::{ClusterSummary, JobSummary};
use crate::base::time::{SignedDuration, Timestamp};

#[derive(Debug)]
struct Samples(Vec<ClusterSummary>);

type Labels<'a> = Vec<(&'static str, &'a str)>;

/// A metric with one series for each job that has a value for it.
struct JobGauge<T> {
    name: &'static str,
    help: &'static str,
    value: fn(&JobSummary) -> Option<T>,
}

const INTEGER_GAUGES: [JobGauge<i64>; 7] = [
    JobGauge {
        name: "bluegreen_processing",
        help: "Whether a job is processing data; absent where that is not known",
        value: |job| job.is_processing.map(Into::into),
    },
    JobGauge {
        name: "bluegreen_verified",
        help: "Whether Flink itself was heard on a job that should run",
        value: |job| job.is_verified.map(Into::into),
    },
    JobGauge {
        name: "bluegreen_problem_start_time_seconds",
        help: "When a job's worst problem began",
        value: |job| job.since.map(Timestamp::as_second),
    },
    JobGauge {
        name: "bluegreen_saved_time_seconds",
        help: "When a job's newest known savepoint or checkpoint was taken",
        value: |job| job.saved.map(Timestamp::as_second),
    },
    JobGauge {
        name: "bluegreen_checkpoint_time_seconds",
        help: "When a running job last completed a checkpoint",
        value: |job| job.flow.checkpoint_at.map(Timestamp::as_second),
    },
    JobGauge {
        name: "bluegreen_watermark_time_seconds",
        help: "The lowest watermark at the end of a job",
        value: |job| job.flow.watermark.map(Timestamp::as_second),
    },
    JobGauge {
        name: "bluegreen_scaled_time_seconds",
        help: "When the autoscaler last changed a job's parallelism",
        value: |job| job.flow.scaling.as_ref().map(|scaling| scaling.at.as_second()),
    },
];

const FLOAT_GAUGES: [JobGauge<f64>; 7] = [
    JobGauge {
        name: "bluegreen_verdict_age_seconds",
        help: "How old the evidence for a job's verdict is; at 60 its good news expires",
        value: |job| job.age.map(|age| (age.as_secs_f64() * 10.0).round() / 10.0),
    },
    JobGauge {
        name: "bluegreen_checkpoint_duration_seconds",
        help: "How long a job's last checkpoint took",
        value: |job| job.flow.checkpoint_duration.map(seconds),
    },
    JobGauge {
        name: "bluegreen_checkpoint_interval_seconds",
        help: "How often a job takes a checkpoint",
        value: |job| job.flow.checkpoint_interval.map(seconds),
    },
    JobGauge {
        name: "bluegreen_records_per_second",
        help: "What a job's sources have read, over the last minute",
        value: |job| job.flow.records_per_second,
    },
    JobGauge {
        name: "bluegreen_lag_records",
        help: "How many records wait to be read by a job's sources",
        value: |job| job.flow.lag.records,
    },
    JobGauge {
        name: "bluegreen_lag_seconds",
        help: "How old the records are that a job's sources read now",
        value: |job| job.flow.lag.time.map(seconds),
    },
    JobGauge {
        name: "bluegreen_back_pressure_ratio",
        help: "The share of the time for which a job's most affected task is held back",
        value: |job| job.flow.back_pressure,
    },
];

pub fn encode(samples: Vec<ClusterSummary>) -> String {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(Samples(samples)));
    let mut encoded = String::new();
    text::encode(&mut encoded, &registry).expect("a string takes any text");
    encoded
}

impl Collector for Samples {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let clusters = || self.0.iter().map(|sample| (vec![("context", &*sample.context)], sample));
        gauge(
            &mut encoder,
            "bluegreen_cluster_up",
            "1 while all of the cluster's jobs are seen as they are now; at 0, good news expires and bad news stays",
            clusters().map(|(labels, sample)| (labels, i64::from(sample.is_up))),
        )?;
        gauge(
            &mut encoder,
            "bluegreen_jobs",
            "How many jobs and session clusters are followed",
            clusters().map(|(labels, sample)| (labels, sample.jobs.len().try_into().unwrap_or(i64::MAX))),
        )?;
        let verdicts = self.jobs().map(|(mut labels, job)| {
            labels.extend([("verdict", job.verdict.into()), ("cause", job.cause.map_or("", |cause| cause.id))]);
            (labels, 1_i64)
        });
        gauge(&mut encoder, "bluegreen_verdict", "1 for a job's present verdict and its deepest cause", verdicts)?;
        self.encode_each(&mut encoder, &INTEGER_GAUGES)?;
        self.encode_each(&mut encoder, &FLOAT_GAUGES)
    }
}

impl Samples {
    fn jobs(&self) -> impl Iterator<Item = (Labels<'_>, &JobSummary)> {
        self.0.iter().flat_map(|sample| sample.jobs.iter().map(|job| (labels(&sample.context, job), job)))
    }

    fn encode_each<T: EncodeGaugeValue>(&self, encoder: &mut DescriptorEncoder, all: &[JobGauge<T>]) -> fmt::Result {
        for JobGauge { name, help, value } in all {
            gauge(encoder, name, help, self.jobs().filter_map(|(labels, job)| Some((labels, value(job)?))))?;
        }
        Ok(())
    }
}

fn gauge<'a>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    series: impl Iterator<Item = (Labels<'a>, impl EncodeGaugeValue)>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
    for (labels, value) in series {
        family.encode_family(&labels)?.encode_gauge(&value)?;
    }
    Ok(())
}

fn labels<'a>(context: &'a str, JobSummary { subject, .. }: &'a JobSummary) -> Labels<'a> {
    vec![("context", context), ("namespace", &subject.namespace), ("name", &subject.name), ("kind", &subject.kind.name)]
}

fn seconds(span: SignedDuration) -> f64 {
    span.as_secs_f64()
}
