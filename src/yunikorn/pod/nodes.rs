//! A pod that its queue would let in, but that waits for a node which is full or is reserved for another pod.

use super::facts::Pod;
use crate::analysis::command::Command;
use crate::analysis::finding::Finding;
use crate::base::words::some_of;
use crate::yunikorn::causes::NODE_RESERVED;
use crate::yunikorn::rest::{Node, PodRequest, Rest};

pub fn holdup(pod: &Pod, rest: &Rest, request: &PodRequest) -> Option<Finding> {
    if !request.required_node_id.is_empty() {
        return of_required_node(pod, rest, request);
    }
    let nodes = rest.nodes().ok()?;
    let with_room: Vec<_> =
        nodes.iter().filter(|node| node.schedulable && node.lacks(&request.resource).is_empty()).collect();
    let is_kept_for_another = |node: &&Node| !node.reservations.is_empty() && !node.is_reserved_for(request);
    let reserved: Vec<_> = with_room.iter().copied().filter(is_kept_for_another).collect();
    // If the scheduler has logged a refusal, the free nodes with room are ones that the pod may not use. It never tries
    // the reserved ones.
    let has_free_node = reserved.len() < with_room.len();
    if reserved.is_empty() || (has_free_node && request.last_refusal().is_none()) {
        return None;
    }
    let finding = reserved_for_others(pod, rest, &reserved);
    if !has_free_node {
        return Some(finding);
    }
    let refusal = request.last_refusal().map(|why| format!("The other nodes with room have turned it down: {why}"));
    Some(finding.likely().evidence_from(refusal))
}

fn of_required_node(pod: &Pod, rest: &Rest, request: &PodRequest) -> Option<Finding> {
    let name = &request.required_node_id;
    let nodes = rest.nodes().ok()?;
    let short = nodes.iter().find(|node| node.id == *name)?.lacks(&request.resource);
    if short.is_empty() {
        return None;
    }
    let lack = match short.get("pods") {
        Some(_) => format!("{name} has all the pods that it can take"),
        None => format!("{name} has no room for its {short}"),
    };
    let finding = pod.required_node_full(name).evidence(lack);
    Some(finding.evidence_from(request.last_note()))
}

fn reserved_for_others(pod: &Pod, rest: &Rest, nodes: &[&Node]) -> Finding {
    let applications = rest.active_applications().unwrap_or_default();
    let mut holders = Vec::new();
    for node in nodes {
        for request in applications.iter().flat_map(|application| &application.requests) {
            if node.is_reserved_for(request)
                && let Some(holder) = request.pod()
            {
                holders.push((node, request, holder));
            }
        }
    }
    let names: Vec<_> = nodes.iter().map(|node| &node.id).collect();
    let places: Vec<_> = holders.iter().map(|(_, _, holder)| holder.place()).collect();
    let whom = if places.is_empty() { "another pod".to_owned() } else { some_of(&places) };
    let summary = format!("{} would have room for the pod, but YuniKorn has reserved it for {whom}.", some_of(&names));
    let finding = pod.waits(NODE_RESERVED, summary);
    let Some((node, request, holder)) = holders.first() else {
        return finding
            .advise("Find the pod that has waited longest. Make room for it, make it smaller, or delete it.");
    };
    finding
        .evidence(format!("{} waits until {} has {} free", holder.place(), node.id, node.lacks(&request.resource)))
        .run("See why that pod waits:", Command::plugin("diagnose", holder))
        .advise(format!("Add a node, make {} smaller, or delete it. Making this pod smaller cannot help.", holder.name))
}
