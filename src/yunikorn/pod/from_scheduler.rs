//! Finds what holds a pod up by asking the scheduler for its present state.

use super::facts::Pod;
use super::{ended_pods, nodes};
use crate::analysis::finding::Finding;
use crate::base::words::counted;
use crate::snapshot::Unread;
use crate::yunikorn::rest::{Application, PodRequest, Queue, Rest};

const OVER_USER_LIMIT: &str = "Not enough user quota";

pub fn holdup(pod: &Pod, rest: &Rest, application: &Application) -> Result<Option<Finding>, Unread> {
    let queues = rest.queue_and_ancestors(&application.queue_name)?;
    let placeholders: Vec<_> = application.requests.iter().filter(|request| request.placeholder).collect();
    // While any placeholder of its gang waits, a real pod is held up by that and not by its own request.
    let finding = if let Some(own) = own_request(pod, application)
        && (own.placeholder || placeholders.is_empty())
    {
        holdup_of_request(pod, rest, application, &queues, own)
    } else {
        holdup_of_gang(pod, rest, application, &queues, &placeholders)
    };
    let Some(mut finding) = finding else { return Ok(None) };
    if let Some(wanted) = pod.wanted_queue()
        && wanted != application.queue_name
    {
        finding =
            finding.evidence(format!("The pod names {wanted}, but its application is in {}.", application.queue_name));
    }
    Ok(Some(finding))
}

fn own_request<'a>(pod: &Pod, application: &'a Application) -> Option<&'a PodRequest> {
    application.requests.iter().find(|request| request.allocation_key == pod.uid())
}

fn holdup_of_gang(
    pod: &Pod,
    rest: &Rest,
    application: &Application,
    queues: &[Queue],
    placeholders: &[&PodRequest],
) -> Option<Finding> {
    let first = placeholders.first()?;
    let waiting = format!(
        "Waiting: {}, the first of the task group {}",
        counted(placeholders.len(), "placeholder"),
        first.task_group_name
    );
    let finding = pod.gang_waiting().evidence(waiting);
    Some(match holdup_of_request(pod, rest, application, queues, first) {
        Some(cause) => Finding { because: vec![cause], ..finding },
        None => finding.evidence_from(first.last_refusal()),
    })
}

/// It first checks for what no wait can cure, and then for the rest in the order in which the scheduler does.
fn holdup_of_request(
    pod: &Pod,
    rest: &Rest,
    application: &Application,
    queues: &[Queue],
    request: &PodRequest,
) -> Option<Finding> {
    if let Some(own_queue) = queues.first()
        && !own_queue.is_leaf
    {
        return Some(pod.not_a_leaf(&own_queue.name));
    }
    for queue in queues.iter().filter(|queue| !queue.is_root()) {
        let excess = request.resource.over(&queue.max);
        if !excess.is_empty() {
            return Some(pod.never_fits(queue, &excess));
        }
    }
    for queue in queues {
        let has_no_place = application.has_yet_to_start() && !queue.starting.contains(&application.id);
        if has_no_place && queue.has_max_applications() {
            return Some(pod.max_applications(queue));
        }
    }
    if request.last_refusal() == Some(OVER_USER_LIMIT) {
        let whose = format!("the user {} or their group in {}", application.user, application.queue_name);
        return Some(pod.user_limit(&whose));
    }
    for queue in queues {
        if let Some(short) = queue.lacks(&request.resource) {
            let finding =
                ended_pods::holdup(pod, rest, queue, &short).unwrap_or_else(|| pod.queue_full(&queue.name, &short));
            return Some(finding.evidence(queue.describe_use(&short)));
        }
    }
    nodes::holdup(pod, rest, request)
}

/// The scheduler's last note on the pod. It is shown when no rule explains the wait.
pub fn last_note(pod: &Pod, application: &Application) -> Option<String> {
    let own = own_request(pod, application)?;
    own.last_refusal().or(own.last_note()).map(str::to_owned)
}

/// Why the pod's application was rejected, if it was. A later pod of such an application gets no Event and no status,
/// and the scheduler does not find its application.
pub fn rejection(pod: &Pod, rest: &Rest, why_not_found: &Unread) -> Option<String> {
    if !matches!(why_not_found, Unread::Failed(_)) {
        return None;
    }
    let id = pod.application_id();
    let rejected = rest.rejected_applications().ok()?.into_iter().filter(|application| application.id == id);
    Some(rejected.max_by_key(|application| application.submission_time)?.rejected_message)
}
