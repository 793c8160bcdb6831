//! The queues of a config and their limits, for display.

use serde::Serialize;

use super::decode::Located;
use super::problem::{OverLimit, Stop};
use super::schema::{Limit, Queue, Strings};
use super::with_config;
use crate::yunikorn::version::Version;

/// A partition or a queue.
#[derive(Debug, Serialize)]
pub struct Outline {
    pub name: String,
    /// Such as `max vcore=8` or `user ann: 5 applications`.
    pub limits: Vec<String>,
    pub queues: Vec<Outline>,
}

/// The partitions, or nothing if the text does not parse. It need not be valid.
pub fn outline(text: &[u8], version: Version) -> Result<Option<Vec<Outline>>, OverLimit> {
    let outlined = with_config(text, version, |config| {
        let partitions = config.partitions.iter().map(|partition| Outline {
            name: partition.name.to_owned(),
            limits: partition.limits.iter().map(describe_limit).collect(),
            queues: partition.root.iter().map(outline_queue).collect(),
        });
        partitions.collect()
    });
    match outlined {
        Ok(partitions) => Ok(Some(partitions)),
        Err(Stop::Invalid(_)) => Ok(None),
        Err(Stop::OverLimit(limit)) => Err(limit),
    }
}

fn outline_queue(queue: &Queue<'_>) -> Outline {
    let own = [
        amounts(queue.resources.guaranteed.as_ref()).map(|amounts| format!("guaranteed {amounts}")),
        amounts(queue.resources.max.as_ref()).map(|amounts| format!("max {amounts}")),
        applications(queue.max_applications.value),
        queue
            .template
            .as_ref()
            .and_then(|template| amounts(template.resources.max.as_ref()))
            .map(|max| format!("each new child: max {max}")),
    ];
    Outline {
        name: queue.name.to_owned(),
        limits: own.into_iter().flatten().chain(queue.limits.iter().map(describe_limit)).collect(),
        queues: queue.queues.iter().map(outline_queue).collect(),
    }
}

pub(super) fn describe_limit(Located { value: limit, .. }: &Located<Limit<'_>>) -> String {
    let names: Vec<_> = limit.names().map(|(principal, name)| format!("{principal} {name}")).collect();
    let bounds: Vec<_> =
        amounts(limit.max_resources.as_ref()).into_iter().chain(applications(limit.max_applications)).collect();
    format!("{}: {}", names.join(", "), bounds.join(", "))
}

fn amounts(map: Option<&Strings<'_>>) -> Option<String> {
    let mut amounts: Vec<_> = map?.0.iter().map(|(kind, amount)| format!("{kind}={}", amount.value)).collect();
    amounts.sort();
    (!amounts.is_empty()).then(|| amounts.join(" "))
}

fn applications(most: u64) -> Option<String> {
    (most > 0).then(|| format!("applications={most}"))
}
