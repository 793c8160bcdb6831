//! Finds out why a child did not start before an abort suspended it. Its pods are gone, so old Events count here.

use super::facts::JobFacts;
use super::findings::defer_to_reason_for_crash;
use super::ids::{CRASH_LOOP, IMAGE_PULL, JOB_FAILING, VALIDATION_ERROR};
use super::{pods, restore};
use crate::analysis::advice::Purpose;
use crate::analysis::finding::{Finding, Severity};
use crate::flink::causes::config::{LegacyConfigFile, Symptom};
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::pod::{Role, Trouble};
use crate::flink::evidence::trace;

pub fn before_suspension(facts: &JobFacts, file: Option<&LegacyConfigFile>) -> Vec<Finding> {
    let own = Events::of(facts.view, &facts.resource.object).unwrap_or_default();
    let of_pods = Events::pod_warnings(facts.view, &facts.id().namespace).unwrap_or_default();
    // Whatever came before the job last ran did not keep it from running.
    let since_it_ran = own.0.iter().take_while(|event| !event.message.ends_with("to RUNNING"));
    let ran = own.0.get(since_it_ran.clone().count()).and_then(|event| event.last);
    let created = facts.resource.created().max(ran);
    let of_pods: Vec<_> =
        of_pods.0.iter().filter(|event| event.last >= created && role_of_pod(facts, event).is_some()).collect();

    let mut findings = pods::from_status(facts);
    if findings.is_empty() {
        findings.extend(since_it_ran.chain(of_pods.iter().copied()).find_map(|event| from_event(facts, event)));
    }
    if let Some(finding) = findings.iter_mut().find(|finding| finding.cause == IMAGE_PULL) {
        let answer = of_pods.iter().find(|event| event.message.starts_with("Failed to pull"));
        finding.evidence.extend(answer.map(|event| event.evidence(facts.view.now()).into()));
        finding.evidence.dedup();
    }
    if ran.is_none() && findings.iter().all(|finding| finding.cause == CRASH_LOOP) {
        for mut finding in facts.review.cluster(facts.resource, file, &Symptom::Crashing(None)) {
            if finding.severity == Severity::Stuck {
                // The next attempt writes the file afresh, so only the lasting fix is of use.
                finding.remedy.retain(|advice| advice.offer.is_none());
                findings.push(finding);
            }
        }
    }
    defer_to_reason_for_crash(&mut findings);
    // Its pods are gone, and their logs with them.
    for finding in &mut findings {
        finding.drop_advice(Purpose::Inspect);
    }
    findings.into_iter().map(|finding| finding.likely().since(None)).collect()
}

fn from_event(facts: &JobFacts, event: &Event) -> Option<Finding> {
    let role = role_of_pod(facts, event).unwrap_or(Role::JobManager);
    let finding = match &*event.reason {
        "ValidationError" => facts.stuck(VALIDATION_ERROR, "The operator refused its spec."),
        "JobException" | "Error" if event.component == "Job" => return Some(from_exception(facts, event)),
        "Failed" if event.message.starts_with("Failed to pull") => pods::describe(facts, role, Trouble::ImagePull),
        "BackOff" if event.message.contains("restarting failed") => pods::describe(facts, role, Trouble::Crash),
        // A healthy start often has one of these too.
        "FailedScheduling" | "FailedMount" if event.count < 2 && event.about != facts.id().name => return None,
        "FailedCreate" => pods::refused(facts, role, &event.message),
        reason => pods::describe(facts, role, Trouble::named(reason)?),
    };
    Some(finding.evidence(event.evidence(facts.view.now())))
}

/// The Event has only the top of the exception. Its causes are known while the suspended job's JobManager is still up.
fn from_exception(facts: &JobFacts, event: &Event) -> Finding {
    let whole = facts.trace();
    if let Some(failure) = whole.and_then(trace::restore_failure).or_else(|| trace::restore_failure(&event.message)) {
        return restore::failed(facts, failure);
    }
    facts
        .stuck(JOB_FAILING, "The job failed before it was ready.")
        .evidence(whole.map_or_else(|| event.evidence(facts.view.now()), trace::top_and_root))
        .advise("Correct what the job failed with.")
}

/// The role of the job's pod that an Event is about. A pod that is gone has left no uid to match, so this goes by its
/// name: `NAME-HASH-HASH` or `NAME-taskmanager-...`.
fn role_of_pod(facts: &JobFacts, event: &Event) -> Option<Role> {
    let suffix = event.about.strip_prefix(&facts.id().name)?.strip_prefix('-')?;
    if suffix.starts_with("taskmanager-") {
        Some(Role::TaskManager)
    } else if suffix.split('-').count() == 2 {
        Some(Role::JobManager)
    } else {
        None
    }
}
