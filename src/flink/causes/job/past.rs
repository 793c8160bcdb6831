//! Why a child did not start before an abort suspended it. Its pods are gone, so here old Events do count.

use super::facts::JobFacts;
use super::{CRASH_LOOP, IMAGE_PULL, JOB_FAILING, VALIDATION_ERROR, pods, restore};
use crate::analysis::advice::Purpose;
use crate::analysis::finding::{Finding, Severity};
use crate::flink::causes::config::{File, Symptom};
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::pod::{Role, Trouble};
use crate::flink::evidence::trace;

pub fn before_suspension(facts: &JobFacts, file: Option<&File>) -> Vec<Finding> {
    let own = Events::of(facts.view, &facts.resource.object).unwrap_or_default();
    let of_pods = Events::pod_warnings(facts.view, &facts.id().namespace).unwrap_or_default();
    // Whatever came before the job last ran did not keep it from running.
    let since_it_ran = own.0.iter().take_while(|event| !event.message.ends_with("to RUNNING"));
    let ran = own.0.get(since_it_ran.clone().count()).and_then(|event| event.last);
    let born = facts.resource.created().max(ran);
    let of_pods: Vec<_> = of_pods.0.iter().filter(|event| event.last >= born && role(facts, event).is_some()).collect();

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
        let causes = facts.review.cluster(facts.resource, file, &Symptom::Crashing(None));
        findings.extend(causes.into_iter().filter(|finding| finding.severity == Severity::Stuck).map(|mut finding| {
            // The next attempt writes the file afresh, so only the lasting fix is of use.
            finding.remedy.retain(|advice| advice.offer.is_none());
            finding
        }));
    }
    super::defer_to_reason_for_crash(&mut findings);
    // Its pods are gone, and their logs with them.
    for finding in &mut findings {
        finding.drop_advice(Purpose::Inspect);
    }
    findings.into_iter().map(|finding| finding.likely().since(None)).collect()
}

fn from_event(facts: &JobFacts, event: &Event) -> Option<Finding> {
    let role = role(facts, event).unwrap_or(Role::JobManager);
    let finding = match &*event.reason {
        "ValidationError" => facts.stuck(VALIDATION_ERROR, "The operator refused its spec."),
        "JobException" | "Error" if event.component == "Job" => match trace::restore_failure(&event.message) {
            Some(line) => return Some(restore::failed(facts, line)),
            None => facts
                .stuck(JOB_FAILING, "The job failed before it was ready.")
                .advise("Correct what the job failed with."),
        },
        "Failed" if event.message.starts_with("Failed to pull") => pods::describe(facts, role, Trouble::ImagePull),
        "BackOff" if event.message.contains("restarting failed") => pods::describe(facts, role, Trouble::Crash),
        // Each happens once in many a sound start.
        "FailedScheduling" | "FailedMount" if event.count < 2 && event.about != facts.id().name => return None,
        "FailedCreate" => super::capacity::refused(facts, role, &event.message),
        reason => pods::describe(facts, role, Trouble::named(reason)?),
    };
    Some(finding.evidence(event.evidence(facts.view.now())))
}

/// A pod that is gone has left no uid to match, only its name: `NAME-HASH-HASH` or `NAME-taskmanager-...`.
fn role(facts: &JobFacts, event: &Event) -> Option<Role> {
    let suffix = event.about.strip_prefix(&facts.id().name)?.strip_prefix('-')?;
    if suffix.starts_with("taskmanager-") {
        Some(Role::TaskManager)
    } else {
        (suffix.split('-').count() == 2).then_some(Role::JobManager)
    }
}
