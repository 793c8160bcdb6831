//! Savepoints that fail while the job runs, whether asked for by hand or periodic.

use super::{SAVEPOINTS_FAILING, UPGRADE_SAVEPOINT_FAILED};
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::Timestamp;
use crate::flink::api::resource::{JobState, Savepoint};
use crate::flink::deployment::facts::DeploymentFacts;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};
use crate::flink::evidence::trace;

pub fn failing(facts: &DeploymentFacts, found: &[Finding]) -> Option<Finding> {
    if facts.resource.job_state() != JobState::Running || UPGRADE_SAVEPOINT_FAILED.is_in(found) {
        return None;
    }
    let (evidence, since) = in_snapshots(facts).or_else(|| in_status(facts))?;
    let summary = "Its latest savepoint failed. An upgrade or a suspension that needs one is likely to fail too.";
    Some(
        facts
            .finding(SAVEPOINTS_FAILING, Severity::AtRisk, summary)
            .since(since)
            .evidence(evidence)
            .advice(facts.job_manager_log("The JobManager logs why:"))
            .advise("Check the savepoint directory and the job's rights to it. Then take a savepoint, to be sure."),
    )
}

fn in_snapshots(facts: &DeploymentFacts) -> Option<(String, Option<Timestamp>)> {
    let savepoints: Vec<_> = facts.snapshots().into_iter().filter(|snapshot| snapshot.is_savepoint).collect();
    let completed = |snapshot: &StateSnapshot| match snapshot.outcome {
        Outcome::Completed { at, .. } => at.or(snapshot.created()),
        _ => None,
    };
    let by_flink = facts.live().and_then(|job| job.checkpoints()?.latest.savepoint.as_ref()?.trigger_timestamp);
    let success = savepoints.iter().filter_map(completed).max().max(by_flink);
    let started = facts.resource.status.job.started();
    let failed: Vec<_> =
        savepoints.iter().filter(|it| it.error().is_some() && it.tried > success && it.created() >= started).collect();
    let (newest, oldest) = (failed.first()?, failed.last()?);
    let error = trace::of_chain(&newest.error()?.chain).unwrap_or_else(|| "it gives no reason".to_owned());
    let others = if failed.len() > 1 { format!(", like {} before it", failed.len() - 1) } else { String::new() };
    Some((format!("{}{others}: {error}", newest.object.id()), oldest.created()))
}

/// Without snapshot resources, a failure leaves only an Event, or a nonce that counts as done and has no savepoint.
fn in_status(facts: &DeploymentFacts) -> Option<(String, Option<Timestamp>)> {
    let (resource, info) = (facts.resource, &facts.resource.status.job.savepoints);
    let success = info.last_savepoint.as_ref().and_then(Savepoint::taken);
    let mut events = facts.history.0.iter();
    if let Some(event) = events
        .find(|event| event.is_triggered_savepoint_error() && event.last > success.max(resource.status.job.started()))
    {
        return Some((event.evidence(facts.view.now()), event.first.max(success)));
    }
    let (asked, taken) = (resource.spec.savepoint_nonce()?, info.last_savepoint.as_ref()?.trigger_nonce?);
    let is_given_up =
        asked != taken && resource.deployed()?.savepoint_nonce() == Some(asked) && facts.snapshots().is_empty();
    let evidence =
        format!("savepointTriggerNonce {asked} counts as done, and the last savepoint is that of nonce {taken}");
    is_given_up.then_some((evidence, resource.reconciled()))
}
