//! Reports an error from the operator that no other check explains.

use serde_json::{Value, json};

use super::facts::JobFacts;
use super::findings::stuck_if;
use super::ids::OPERATOR_ERROR;
use super::{lifetime, pods};
use crate::analysis::advice::{Advice, Purpose, RepairOffer};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::model::job::{Retries, retries};
use crate::secrets::Secrets;

/// This is more than two of the operator's default reconcile intervals.
const PATIENCE: SignedDuration = SignedDuration::from_mins(3);
/// An Event that has been counted this often tells of an error that repeats.
const REPEATED_COUNT: u64 = 3;

pub fn unexplained(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let line = facts.error_line();
    let shows_it =
        |finding: &Finding| finding.evidence.iter().any(|fact| Some(fact.text(Secrets::Shown)) == line.as_deref());
    if found.iter().any(|finding| finding.severity == Severity::Stuck || shows_it(finding)) {
        return None;
    }
    // Other checks judge these errors, and have found them to be harmless or out of date.
    let is_judged_elsewhere = facts.is_said_to_be_missing()
        || facts.error.is("ValidationException")
        || pods::trouble_in(&facts.error).is_some();
    let in_status = if is_judged_elsewhere { None } else { line };
    let event = facts
        .since_deployed(&facts.history)
        .find(|event| event.is_operator_error() && event.last >= resource.object.spec_written());
    let is_lasting = if resource.is_at_rest() {
        false
    } else if let Some(event) = event {
        event.count >= REPEATED_COUNT && (in_status.is_some() || !facts.view.is_older(event.last, PATIENCE))
    } else {
        // The operator clears the error of a job that is up as soon as one reconciliation succeeds.
        resource.is_up() && in_status.is_some() && !was_written_recently(facts)
    };
    if !is_lasting {
        let note = facts.finding(OPERATOR_ERROR, Severity::Note, "Its status holds an error from the operator.");
        return Some(note.evidence(in_status?));
    }
    let is_pending = resource.has_pending_change(facts.view);
    let consequence = if is_pending { "the latest change is not deployed" } else { "it is not looked after" };
    let since =
        event.and_then(|event| event.first).or(resource.object.spec_written().max(resource.object.status_written()));
    let finding = facts
        .finding(
            OPERATOR_ERROR,
            stuck_if(is_pending || !resource.is_up(), Severity::AtRisk),
            format!("The operator fails each time that it handles this resource, so {consequence}."),
        )
        .since(since)
        .evidence_from(in_status.or_else(|| event.map(|event| event.evidence(facts.view.now()))))
        .advice([lifetime::operator_log(facts)])
        .advise("Correct what the error names.");
    Some(with_wake(facts, finding))
}

fn was_written_recently(facts: &JobFacts) -> bool {
    let written = facts.resource.object.spec_written().max(facts.resource.object.status_written());
    written.is_some() && !facts.view.is_older(written, PATIENCE)
}

/// Adds how to get the operator to look again, if it has stopped retrying since `finding` began.
pub fn with_wake(facts: &JobFacts, finding: Finding) -> Finding {
    let state = finding.since.and_then(|since| retries(facts.view, facts.resource, since));
    let Some(Retries::RunOut { since, next_look }) = state else { return finding };
    let evidence = format!(
        "The operator stopped retrying {}, and looks again at {}",
        facts.view.ago(Some(since)),
        time::instant(next_look)
    );
    let text = "If the fix is not in the spec, wake the operator afterwards:";
    let id = facts.id();
    let wake = if facts.review.subject == id {
        Advice::repair(text, Command::plugin("repair", id), RepairOffer::on(id)).to(Purpose::Change)
    } else {
        Advice::run(text, Command::patch(id, &wake_patch(facts.view.now())))
    };
    finding.evidence(evidence).advice([wake])
}

/// A patch that makes the operator reconcile, and does nothing else. Only a change of the spec wakes the operator, and
/// it ignores an unknown option that has its own prefix.
pub fn wake_patch(now: Timestamp) -> Value {
    json!({"spec": {"flinkConfiguration": {"kubernetes.operator.wake": time::instant(now)}}})
}
