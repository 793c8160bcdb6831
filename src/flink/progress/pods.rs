//! A cluster's pods, as lines of the live tree.

use serde_json::Value;

use crate::finding::Branch;
use crate::snapshot::{Kind, Listing, Object, ObjectRef, View};

/// A large job's sound pods are counted, not listed.
const MAX_LISTED: usize = 4;
const READY: &str = "Ready";

/// One list serves every cluster in the namespace.
pub fn listing(namespace: &str) -> Listing {
    Listing::new(&Kind::POD, Some(namespace)).labelled("component in (jobmanager,taskmanager)")
}

/// Pods only adorn the tree, so there are none if they cannot be read.
pub fn of(view: &View, cluster: &ObjectRef) -> Vec<Branch> {
    let mut pods = view.list(&listing(&cluster.namespace)).unwrap_or_default();
    pods.retain(|pod| pod.label("app") == Some(&cluster.name));
    pods.sort_by_cached_key(|pod| (pod.label("component") != Some("jobmanager"), state(pod) == READY));
    let (listed, rest) = pods.split_at(if pods.len() > MAX_LISTED + 1 { MAX_LISTED } else { pods.len() });
    let line = |pod: &Object| {
        let restarts: u64 =
            containers(pod).filter_map(|container| container["restartCount"].as_u64()).fold(0, u64::saturating_add);
        let restarts = if restarts == 0 { String::new() } else { format!("restarts: {restarts}") };
        vec![pod.name().to_owned(), state(pod), restarts]
    };
    let ready = rest.iter().filter(|pod| state(pod) == READY).count();
    let summary = (!rest.is_empty()).then(|| vec![format!("{} more", rest.len()), format!("{ready} ready")]);
    listed.iter().map(line).chain(summary).collect()
}

fn containers(pod: &Object) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses"]
        .iter()
        .filter_map(|key| pod.value()["status"][key].as_array())
        .flatten()
}

fn state(pod: &Object) -> String {
    let status = &pod.value()["status"];
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    let unscheduled =
        conditions.find(|condition| condition["type"] == "PodScheduled" && condition["status"] == "False");
    let waiting = containers(pod).find_map(|container| container["state"]["waiting"]["reason"].as_str());
    let is_ready = status["containerStatuses"]
        .as_array()
        .is_some_and(|containers| containers.iter().all(|container| container["ready"] == true));
    let word = (pod.is_terminating().then_some("Terminating"))
        .or(waiting)
        .or(unscheduled.and_then(|condition| condition["reason"].as_str()))
        .or(is_ready.then_some(READY))
        .or(status["phase"].as_str());
    word.unwrap_or("Pending").to_owned()
}
