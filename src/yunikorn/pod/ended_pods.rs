//! A queue that is full only because the scheduler still counts pods that have ended.

use std::collections::BTreeMap;

use super::facts::{PATIENCE, Pod};
use crate::analysis::command::Command;
use crate::analysis::finding::Finding;
use crate::base::words::{counted, some_of};
use crate::snapshot::{Kind, Listing, Object, ObjectRef};
use crate::yunikorn::causes::QUEUE_HOLDS_ENDED_PODS;
use crate::yunikorn::deployment::{self, Deployment};
use crate::yunikorn::resources::Resources;
use crate::yunikorn::rest::{Application, PodRequest, Queue, Rest, is_within};

/// Each namespace that is checked takes one request to list its pods.
const MAX_NAMESPACES: usize = 8;

/// `short` is the part of the pod's request for which `queue` has no room.
pub fn holdup(pod: &Pod, rest: &Rest, queue: &Queue, short: &Resources) -> Option<Finding> {
    if !pod.is_overdue() {
        return None;
    }
    let applications = rest.active_applications().ok()?;
    let mut ended = Vec::new();
    let mut really_used = queue.used.clone();
    for (namespace, allocations) in allocations_by_namespace(&applications, queue).into_iter().take(MAX_NAMESPACES) {
        let Ok(pods) = pod.view.tentative().list(&Listing::new(&Kind::POD, Some(&namespace))).all() else { continue };
        for (id, allocation) in allocations {
            // A pod that is missing may have been deleted between the two reads, and so proves nothing.
            let found = pods.iter().find(|other| other.meta().uid.as_ref() == Some(&allocation.allocation_key));
            if found.is_some_and(|found| has_long_ended(pod, found)) {
                really_used = really_used.less(&allocation.resource);
                ended.push(id);
            }
        }
    }
    let first = ended.first()?;
    let would_fit_without_them = short.over(&queue.max.less(&really_used)).is_empty();
    if !would_fit_without_them {
        return None;
    }
    let count = counted(ended.len(), "pod");
    let summary = format!(
        "The YuniKorn queue {} is full of work that has ended: the scheduler still counts {count}.",
        queue.name
    );
    let scheduler = Deployment::find(pod.view).ok().flatten();
    let restart = "If the queue is still full after that, a restart makes the scheduler count anew. Pods that run are not affected:";
    let names: Vec<_> = ended.iter().map(ObjectRef::place).collect();
    let finding = pod
        .stuck(QUEUE_HOLDS_ENDED_PODS, summary)
        .evidence(format!("Ended: {}", some_of(&names)))
        .run("Save any logs that you need, and delete each pod that has ended, such as:", Command::on("delete", first))
        .advice([deployment::restart(scheduler.as_ref(), restart)]);
    Some(finding)
}

/// The pods that the scheduler counts as placed in `queue` or below it.
fn allocations_by_namespace<'a>(
    applications: &'a [Application],
    queue: &Queue,
) -> BTreeMap<String, Vec<(ObjectRef, &'a PodRequest)>> {
    let in_queue = applications.iter().filter(|application| is_within(&application.queue_name, &queue.name));
    let mut by_namespace: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for allocation in in_queue.flat_map(|application| &application.allocations) {
        if let Some(id) = allocation.pod() {
            by_namespace.entry(id.namespace.clone()).or_default().push((id, allocation));
        }
    }
    by_namespace
}

/// Whether `other` ended so long ago that the scheduler should have heard of it.
fn has_long_ended(pod: &Pod, other: &Object) -> bool {
    let has_ended = matches!(other.part("/status/phase").as_str(), Some("Succeeded" | "Failed"));
    let written = other.status_written();
    has_ended && (written.is_none() || pod.view.is_older(written, PATIENCE))
}
