//! A pod's holdup, by its Events. Each reason is told once, and once more when it ends.

use super::Pod;
use crate::analysis::events::{Event, Events};
use crate::analysis::finding::Finding;
use crate::yunikorn::resources::Resources;
use crate::yunikorn::rest::Rest;

const GANG_TIMEOUT: &str = "ResourceReservationTimeout";
const OVER_QUEUE: [&str; 2] = [" does not fit in queue '", " has become schedulable in queue "];
const OVER_USER: [&str; 2] = [" exceeds the available user quota ", " fits in the available user quota"];

pub fn holdup(pod: &Pod, events: &Events) -> Option<Finding> {
    let of_queue = || {
        let (queue, amounts) = lasting(events, OVER_QUEUE)?.split_once("' ")?;
        let (short, left) = shortfall(amounts)?;
        Some(pod.queue_full(queue, &short).evidence(format!("Its Event says that {left} was left.")))
    };
    let of_user = || {
        let (short, left) = shortfall(lasting(events, OVER_USER)?)?;
        Some(pod.user_limit("its user or their group").evidence(format!("It asks for {short}, and {left} was left.")))
    };
    let of_gang = || Some(pod.gang_waiting().likely().evidence(&events.latest(&["GangScheduling"])?.message));
    let of_node = || {
        let (event, rest) =
            events.0.iter().find_map(|it| Some((it, it.message.split_once(" with required node '")?.1)))?;
        Some(pod.required_node_full(rest.split_once('\'')?.0).evidence(&event.message))
    };
    of_user().or_else(of_queue).or_else(of_gang).or_else(of_node)
}

/// Why the scheduler has failed the pod, if it has. The status cuts the reason short.
pub fn failure(pod: &Pod, rest: &Rest, events: &Events) -> Option<Finding> {
    let reason = pod.status()["reason"].as_str().filter(|it| ["ApplicationRejected", GANG_TIMEOUT].contains(it))?;
    let told = events.latest(&["ApplicationFailed"]).map(|event| &*event.message);
    let words = told.or(pod.status()["message"].as_str()).unwrap_or(reason);
    Some(if reason == GANG_TIMEOUT { pod.gang_timed_out(words) } else { pod.rejected(rest, words) })
}

/// The scheduler's last complaint, for where no rule explains it.
pub fn last_complaint(events: &Events) -> Option<&str> {
    let is_a_complaint = |event: &&Event| event.is_warning || event.message.starts_with("Unschedulable request");
    Some(&events.0.iter().find(is_a_complaint)?.message)
}

pub fn refusal_by_nodes(events: &Events) -> Option<&str> {
    let told = events.0.iter().find_map(|event| event.message.strip_prefix("Unschedulable request '"))?;
    Some(told.split_once("': ")?.1)
}

/// What follows the words of the newest Event that tells of a holdup, unless a later one tells of its end.
fn lasting<'e>(events: &'e Events, [begins, ends]: [&str; 2]) -> Option<&'e str> {
    let newest = events.0.iter().find(|event| event.message.contains(begins) || event.message.contains(ends))?;
    Some(newest.message.split_once(begins)?.1)
}

/// From `(requested map[...], available map[...])`: what does not fit, and how much of that is left.
fn shortfall(text: &str) -> Option<(Resources, Resources)> {
    let after = |word| Resources::from_go(text.split_once(word)?.1);
    let (requested, available) = (after("requested ")?, after("available ")?);
    let short = Some(requested.over(&available)).filter(|short| !short.is_empty()).unwrap_or(requested);
    let left = available.like(&short);
    Some((short, left))
}
