//! Finds what holds a pod up from its Events. The scheduler sends one Event when a holdup begins, and one when it ends.

use super::facts::Pod;
use crate::analysis::events::{Event, Events};
use crate::analysis::finding::Finding;
use crate::yunikorn::resources::Resources;
use crate::yunikorn::rest::Rest;

const GANG_TIMEOUT: &str = "ResourceReservationTimeout";
// The words of the Event at the beginning of a holdup, and of the one at its end.
const OVER_QUEUE: [&str; 2] = [" does not fit in queue '", " has become schedulable in queue "];
const OVER_USER: [&str; 2] = [" exceeds the available user quota ", " fits in the available user quota"];

pub fn holdup(pod: &Pod, events: &Events) -> Option<Finding> {
    over_user_limit(pod, events)
        .or_else(|| over_queue_max(pod, events))
        .or_else(|| gang_waiting(pod, events))
        .or_else(|| required_node_full(pod, events))
}

fn over_user_limit(pod: &Pod, events: &Events) -> Option<Finding> {
    let (short, left) = shortfall(ongoing_holdup(events, OVER_USER)?)?;
    Some(pod.user_limit("its user or their group").evidence(format!("It asks for {short}, and {left} was left.")))
}

fn over_queue_max(pod: &Pod, events: &Events) -> Option<Finding> {
    let (queue, amounts) = ongoing_holdup(events, OVER_QUEUE)?.split_once("' ")?;
    let (short, left) = shortfall(amounts)?;
    Some(pod.queue_full(queue, &short).evidence(format!("Its Event says that {left} was left.")))
}

fn gang_waiting(pod: &Pod, events: &Events) -> Option<Finding> {
    let event = events.latest(&["GangScheduling"])?;
    Some(pod.gang_waiting().likely().evidence(&event.message))
}

fn required_node_full(pod: &Pod, events: &Events) -> Option<Finding> {
    for event in &events.0 {
        if let Some((_, rest)) = event.message.split_once(" with required node '") {
            let (node, _) = rest.split_once('\'')?;
            return Some(pod.required_node_full(node).evidence(&event.message));
        }
    }
    None
}

/// Why the scheduler has failed the pod, if it has. The Event is preferred, because the status cuts the reason short.
pub fn failure(pod: &Pod, rest: &Rest, events: &Events) -> Option<Finding> {
    let reason = pod.status()["reason"].as_str()?;
    if reason != "ApplicationRejected" && reason != GANG_TIMEOUT {
        return None;
    }
    let from_event = events.latest(&["ApplicationFailed"]).map(|event| &*event.message);
    let words = from_event.or(pod.status()["message"].as_str()).unwrap_or(reason);
    Some(if reason == GANG_TIMEOUT { pod.gang_timed_out(words) } else { pod.rejected(rest, words) })
}

/// The scheduler's last complaint. It is shown when no rule explains the wait.
pub fn last_complaint(events: &Events) -> Option<&str> {
    let is_a_complaint = |event: &&Event| event.is_warning || event.message.starts_with("Unschedulable request");
    Some(&events.0.iter().find(is_a_complaint)?.message)
}

pub fn refusal_by_nodes(events: &Events) -> Option<&str> {
    let told = events.0.iter().find_map(|event| event.message.strip_prefix("Unschedulable request '"))?;
    Some(told.split_once("': ")?.1)
}

/// The rest of the message of the newest Event that `begins` a holdup, unless a later Event `ends` it.
fn ongoing_holdup<'e>(events: &'e Events, [begins, ends]: [&str; 2]) -> Option<&'e str> {
    let newest = events.0.iter().find(|event| event.message.contains(begins) || event.message.contains(ends))?;
    Some(newest.message.split_once(begins)?.1)
}

/// Parses `(requested map[...], available map[...])` into the amounts that do not fit, and how much of each is left.
fn shortfall(text: &str) -> Option<(Resources, Resources)> {
    let after = |word| Resources::from_go(text.split_once(word)?.1);
    let requested = after("requested ")?;
    let available = after("available ")?;
    let excess = requested.over(&available);
    let short = if excess.is_empty() { requested } else { excess };
    let left = available.of_kinds_in(&short);
    Some((short, left))
}
