//! The queues of a config and their limits, for display.

use serde::Serialize;

use super::decode::Located;
use super::problem::{OverLimit, ReadError};
use super::schema::{Limit, Queue, Strings, with_config};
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
        Err(ReadError::Invalid(_)) => Ok(None),
        Err(ReadError::OverLimit(limit)) => Err(limit),
    }
}

fn outline_queue(queue: &Queue<'_>) -> Outline {
    let mut limits = Vec::new();
    if let Some(guaranteed) = amounts(queue.resources.guaranteed.as_ref()) {
        limits.push(format!("guaranteed {guaranteed}"));
    }
    if let Some(max) = amounts(queue.resources.max.as_ref()) {
        limits.push(format!("max {max}"));
    }
    limits.extend(applications(queue.max_applications.value));
    if let Some(template) = &queue.template
        && let Some(max) = amounts(template.resources.max.as_ref())
    {
        limits.push(format!("each new child: max {max}"));
    }
    limits.extend(queue.limits.iter().map(describe_limit));
    Outline { name: queue.name.to_owned(), limits, queues: queue.queues.iter().map(outline_queue).collect() }
}

pub(super) fn describe_limit(Located { value: limit, .. }: &Located<Limit<'_>>) -> String {
    let names: Vec<_> = limit.names().map(|(principal, name)| format!("{principal} {name}")).collect();
    let mut bounds = Vec::new();
    bounds.extend(amounts(limit.max_resources.as_ref()));
    bounds.extend(applications(limit.max_applications));
    format!("{}: {}", names.join(", "), bounds.join(", "))
}

fn amounts(map: Option<&Strings<'_>>) -> Option<String> {
    let mut amounts: Vec<_> = map?.0.iter().map(|(kind, amount)| format!("{kind}={}", amount.value)).collect();
    amounts.sort();
    if amounts.is_empty() { None } else { Some(amounts.join(" ")) }
}

fn applications(most: u64) -> Option<String> {
    if most == 0 { None } else { Some(format!("applications={most}")) }
}
