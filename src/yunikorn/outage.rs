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

/// Time to pull its image and read a large cluster.
const STARTING: SignedDuration = SignedDuration::from_mins(2);

/// For a scheduler whose answer to a question is unread for this `reason`.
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
    deployment.and_then(|deployment| down(view, &deployment.object)).or_else(|| {
        let summary = "The scheduler has deadlocked, so it schedules no pod. Pods that run are not affected.";
        (matches!(reason, Unread::TimedOut(_)) && rest.is_deadlocked()).then(|| {
            let advice = "Only a restart ends that. If a partition was renamed or removed, put it back first. Then:";
            Finding::new(DEADLOCKED, Severity::Stuck, subject, summary)
                .evidence("It answers /ws/v1/history/apps, and hangs on /ws/v1/partitions, which takes its lock.")
                .advice([deployment::restart(deployment, advice)])
        })
    })
}

fn down(view: &View, object: &Object) -> Option<Finding> {
    let (id, value) = (object.id(), object.value());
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
    let (waiting, restarts) = (container["state"]["waiting"]["reason"].as_str(), container["restartCount"].as_u64());
    let since = false_since(value, "Available")
        .or_else(|| false_since(pod.as_ref()?.value(), "Ready"))
        .or(pod.as_ref().and_then(|pod| pod.meta().creation_timestamp))
        .or(object.status_written())
        .or(object.meta().creation_timestamp);
    if waiting != Some("CrashLoopBackOff") && !view.is_older(since, STARTING) {
        return Some(
            Finding::new(DOWN, Severity::Note, id, "The scheduler is starting, and schedules no pod yet.").since(since),
        );
    }
    let state = pod.as_ref().map(|pod| {
        format!(
            "{}: {}, {}",
            pod.id(),
            waiting.unwrap_or("not ready"),
            counted(restarts.unwrap_or_default(), "restart")
        )
    });
    let finding = Finding::new(DOWN, Severity::Stuck, id, "The scheduler has no ready pod, so no pod is scheduled.");
    let (text, command) = match (&pod, container["name"].as_str()) {
        (Some(pod), Some(name)) if restarts > Some(0) => {
            ("Read why it exits:", Command::on("logs", pod.id()).with(["-c", name, "--previous"]))
        }
        _ => ("See what holds it up:", Command::on("describe", pod.as_ref().unwrap_or(object).id())),
    };
    Some(finding.since(since).evidence_from(state).run(text, command))
}

fn newest_pod(view: &View, deployment: &Object) -> Option<Object> {
    let labels = deployment.value()["spec"]["selector"]["matchLabels"].as_object()?.iter();
    let selector: Vec<_> = labels.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect();
    let pods = view.list(&Listing::new(&Kind::POD, Some(deployment.namespace())).labelled(selector.join(",")));
    pods.any_present().into_iter().max_by_key(|pod| pod.meta().creation_timestamp)
}

fn false_since(object: &Value, condition: &str) -> Option<Timestamp> {
    let mut conditions = object["status"]["conditions"].as_array()?.iter();
    conditions.find(|it| it["type"] == condition && it["status"] == "False")?["lastTransitionTime"]
        .as_str()?
        .parse()
        .ok()
}
