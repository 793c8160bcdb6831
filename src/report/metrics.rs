//! The fleet as Prometheus reads it. `docs/monitoring.md` describes each metric.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use crate::analysis::standing::{Sample, Standing};

#[derive(Debug)]
struct Samples(Vec<Sample>);

type Labels<'a> = Vec<(&'static str, &'a str)>;

pub fn encode(samples: Vec<Sample>) -> String {
    let (mut registry, mut encoded) = (Registry::default(), String::new());
    registry.register_collector(Box::new(Samples(samples)));
    text::encode(&mut encoded, &registry).expect("a string takes any text");
    encoded
}

impl Collector for Samples {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut gauge = |name, help, series: &mut dyn Iterator<Item = (Labels, i64)>| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (labels, value) in series {
                family.encode_family(&labels)?.encode_gauge(&value)?;
            }
            Ok(())
        };
        let clusters = || self.0.iter().map(|sample| (vec![("context", &*sample.context)], sample));
        let jobs =
            || self.0.iter().flat_map(|sample| sample.jobs.iter().map(|job| (labels(&sample.context, job), job)));
        gauge(
            "bluegreen_cluster_up",
            "1 while all of the cluster's jobs are seen as they are now; at 0, its other series are the last known",
            &mut clusters().map(|(labels, sample)| (labels, sample.is_up.into())),
        )?;
        gauge(
            "bluegreen_jobs",
            "How many jobs and session clusters are followed",
            &mut clusters().map(|(labels, sample)| (labels, sample.jobs.len().try_into().unwrap_or(i64::MAX))),
        )?;
        gauge(
            "bluegreen_verdict",
            "1 for a job's present verdict and its deepest cause",
            &mut jobs().map(|(mut labels, job)| {
                labels.extend([("verdict", job.verdict.into()), ("cause", job.cause.map_or("", |cause| cause.id))]);
                (labels, 1)
            }),
        )?;
        gauge(
            "bluegreen_processing",
            "Whether a job is processing data; absent where that is not known",
            &mut jobs().filter_map(|(labels, job)| Some((labels, job.is_processing?.into()))),
        )?;
        gauge(
            "bluegreen_problem_start_time_seconds",
            "When a job's worst problem began",
            &mut jobs().filter_map(|(labels, job)| Some((labels, job.since?.as_second()))),
        )?;
        gauge(
            "bluegreen_saved_time_seconds",
            "When a job's newest known savepoint or checkpoint was taken",
            &mut jobs().filter_map(|(labels, job)| Some((labels, job.saved?.as_second()))),
        )
    }
}

fn labels<'a>(context: &'a str, Standing { subject, .. }: &'a Standing) -> Labels<'a> {
    vec![("context", context), ("namespace", &subject.namespace), ("name", &subject.name), ("kind", &subject.kind.name)]
}
