//! A scheduler that schedules nothing: it has no pod, or its process has deadlocked.

use serde_json::Value;

use super::causes::{DEADLOCKED, DOWN};
use super::deployment::{self, Deployment};
use super::rest::Rest;
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{SignedDuration, Timestamp};
use crate::base::words::counted;
use crate::snapshot::{Kind, Listing, Object, ObjectRef, Unread, View};

/// A scheduler gets this long to pull its image and to read a large cluster.
const TIME_TO_START: SignedDuration = SignedDuration::from_mins(2);

/// The outage, if any, that explains why the scheduler gave no answer. `reason` is how the request failed.
pub fn find(
    view: &View,
    rest: &Rest,
    subject: &ObjectRef,
    deployment: Option<&Deployment>,
    reason: &Unread,
) -> Option<Finding> {
    if *reason == Unread::Pending {
        return None;
    }
    if let Some(deployment) = deployment
        && let Some(finding) = down(view, &deployment.object)
    {
        return Some(finding);
    }
    if !matches!(reason, Unread::TimedOut(_)) || !rest.is_deadlocked() {
        return None;
    }
    let summary = "The scheduler has deadlocked, so it schedules no pod. Pods that run are not affected.";
    let advice = "Only a restart ends that. If a partition was renamed or removed, put it back first. Then:";
    let finding = Finding::new(DEADLOCKED, Severity::Stuck, subject, summary)
        .evidence("It answers /ws/v1/history/apps, and hangs on /ws/v1/partitions, which takes its lock.")
        .advice([deployment::restart(deployment, advice)]);
    Some(finding)
}

fn down(view: &View, object: &Object) -> Option<Finding> {
    let id = object.id();
    let value = object.value();
    if value["spec"]["replicas"] == 0 {
        let finding =
            Finding::new(DOWN, Severity::Stuck, id, "The scheduler is scaled to zero, so no pod is scheduled.");
        let scale = Command::on("scale", id).with(["--replicas=1"]);
        return Some(finding.since(object.status_written()).run("Unless that is meant, start it:", scale));
    }
    // A manifest has no status, and says nothing of pods.
    let status = value["status"].as_object().filter(|status| !status.is_empty())?;
    if status.get("readyReplicas").is_some_and(|ready| *ready != 0) {
        return None;
    }
    let pod = newest_pod(view, object);
    let container = pod.as_ref().map_or(&Value::Null, |pod| &pod.value()["status"]["containerStatuses"][0]);
    let waiting = container["state"]["waiting"]["reason"].as_str();
    let restarts = container["restartCount"].as_u64().unwrap_or_default();
    let since = unavailable_since(object, pod.as_ref());
    if waiting != Some("CrashLoopBackOff") && !view.is_older(since, TIME_TO_START) {
        let summary = "The scheduler is starting, and schedules no pod yet.";
        return Some(Finding::new(DOWN, Severity::Note, id, summary).since(since));
    }
    let reason = waiting.unwrap_or("not ready");
    let state = pod.as_ref().map(|pod| format!("{}: {reason}, {}", pod.id(), counted(restarts, "restart")));
    let finding = Finding::new(DOWN, Severity::Stuck, id, "The scheduler has no ready pod, so no pod is scheduled.");
    let (text, command) = match (&pod, container["name"].as_str()) {
        (Some(pod), Some(name)) if restarts > 0 => {
            ("Read why it exits:", Command::on("logs", pod.id()).with(["-c", name, "--previous"]))
        }
        _ => ("See what holds it up:", Command::on("describe", pod.as_ref().unwrap_or(object).id())),
    };
    Some(finding.since(since).evidence_from(state).run(text, command))
}

/// The best guess at when the Deployment last had a ready pod.
fn unavailable_since(deployment: &Object, pod: Option<&Object>) -> Option<Timestamp> {
    false_since(deployment.value(), "Available")
        .or_else(|| false_since(pod?.value(), "Ready"))
        .or_else(|| pod?.meta().creation_timestamp)
        .or(deployment.status_written())
        .or(deployment.meta().creation_timestamp)
}

fn newest_pod(view: &View, deployment: &Object) -> Option<Object> {
    let labels = deployment.value()["spec"]["selector"]["matchLabels"].as_object()?.iter();
    let selector: Vec<_> = labels.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect();
    let pods = view.list(&Listing::new(&Kind::POD, Some(deployment.namespace())).labelled(selector.join(",")));
    pods.any_present().into_iter().max_by_key(|pod| pod.meta().creation_timestamp)
}

fn false_since(object: &Value, condition_type: &str) -> Option<Timestamp> {
    let conditions = object["status"]["conditions"].as_array()?;
    let condition =
        conditions.iter().find(|condition| condition["type"] == condition_type && condition["status"] == "False")?;
    condition["lastTransitionTime"].as_str()?.parse().ok()
}
