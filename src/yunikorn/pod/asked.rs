//! A pod's holdup, by what the scheduler has at this moment.

use super::{Pod, ended, nodes};
use crate::analysis::finding::Finding;
use crate::base::words::counted;
use crate::snapshot::Unread;
use crate::yunikorn::rest::{Application, Queue, Request, Rest};

const OVER_USER_LIMIT: &str = "Not enough user quota";

pub fn holdup(pod: &Pod, rest: &Rest, application: &Application) -> Result<Option<Finding>, Unread> {
    let queues = rest.lineage(&application.queue_name)?;
    let own = application.requests.iter().find(|request| request.allocation_key == pod.uid());
    let placeholders: Vec<_> = application.requests.iter().filter(|request| request.placeholder).collect();
    let finding = match (own, placeholders.first()) {
        (Some(request), None) | (Some(request @ Request { placeholder: true, .. }), _) => {
            of_request(pod, rest, application, &queues, request)
        }
        (_, Some(first)) => {
            let waiting = format!(
                "Waiting: {}, the first of the task group {}",
                counted(placeholders.len(), "placeholder"),
                first.task_group_name
            );
            let because = Vec::from_iter(of_request(pod, rest, application, &queues, first));
            let refusal = first.last_refusal().filter(|_| because.is_empty());
            Some(Finding { because, ..pod.gang_waiting().evidence(waiting).evidence_from(refusal) })
        }
        (None, None) => None,
    };
    let diverted = pod
        .wanted_queue()
        .filter(|wanted| *wanted != application.queue_name)
        .map(|wanted| format!("The pod names {wanted}, but its application is in {}.", application.queue_name));
    Ok(finding.map(|finding| finding.evidence_from(diverted)))
}

/// The checks come in the scheduler's order, after those that no wait can cure.
fn of_request(
    pod: &Pod,
    rest: &Rest,
    application: &Application,
    queues: &[Queue],
    request: &Request,
) -> Option<Finding> {
    let no_leaf = queues.first().filter(|queue| !queue.is_leaf).map(|queue| pod.not_a_leaf(&queue.name));
    let too_large = || {
        let mut excesses =
            queues.iter().filter(|queue| !queue.is_root()).map(|it| (it, request.resource.over(&it.max)));
        excesses.find(|(_, excess)| !excess.is_empty()).map(|(queue, excess)| pod.never_fits(queue, &excess))
    };
    let crowded = || {
        let has_no_place = |queue: &&Queue| application.has_yet_to_start() && !queue.starting.contains(&application.id);
        queues.iter().filter(has_no_place).find(|queue| queue.is_crowded()).map(|queue| pod.max_applications(queue))
    };
    let limited = || {
        let whose = format!("the user {} or their group in {}", application.user, application.queue_name);
        (request.last_refusal() == Some(OVER_USER_LIMIT)).then(|| pod.user_limit(&whose))
    };
    let full = || {
        let (queue, short) = queues.iter().find_map(|queue| Some((queue, queue.lacks(&request.resource)?)))?;
        let finding = ended::holdup(pod, rest, queue, &short).unwrap_or_else(|| pod.queue_full(&queue.name, &short));
        Some(finding.evidence(queue.describe_use(&short)))
    };
    no_leaf
        .or_else(too_large)
        .or_else(crowded)
        .or_else(limited)
        .or_else(full)
        .or_else(|| nodes::holdup(pod, rest, request))
}

/// The scheduler's last note on the pod, for where no rule explains it.
pub fn last_note(pod: &Pod, application: &Application) -> Option<String> {
    let own = application.requests.iter().find(|request| request.allocation_key == pod.uid())?;
    own.last_refusal().or(own.last_note()).map(str::to_owned)
}

/// A later pod of a rejected application gets no Event and no status, and its application is not found.
pub fn rejection(pod: &Pod, rest: &Rest, why_not_found: &Unread) -> Option<String> {
    if !matches!(why_not_found, Unread::Failed(_)) {
        return None;
    }
    let id = pod.application_id();
    let rejected = rest.rejected_applications().ok()?.into_iter().filter(|application| application.id == id);
    Some(rejected.max_by_key(|application| application.submission_time)?.rejected_message)
}
