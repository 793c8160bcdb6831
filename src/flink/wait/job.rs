//! Judges by its status how far the spec of a FlinkDeployment or FlinkSessionJob has come.

use crate::analysis::progress::Progress;
use crate::base::time::SignedDuration;
use crate::flink::api::OperatorAssumptions;
use crate::flink::api::resource::{JobState, Lifecycle, Resource};
use crate::flink::model::job::{Step, next_pass};
use crate::snapshot::View;

/// The operator is rate limited, and pauses for up to 35 seconds.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_secs(45);

/// `name` is what the steps call it.
pub fn judge(given: &OperatorAssumptions, view: &View, resource: &Resource, name: &str) -> Progress {
    let condition = resource.condition();
    let error = resource.error_message().map(|error| format!(": {}", error.trim_end_matches('.'))).unwrap_or_default();
    let waiting = |goal| Progress::under_way(format!("Waiting for {name} to {goal}; it is {condition}{error}."));
    let is_taken_up = resource.was_deployed() && !resource.has_pending_change(view);
    if resource.object.is_terminating() {
        return Progress::failed(format!("Deletion of {name} has begun."));
    }
    if is_refused(view, resource) {
        return Progress::failed(format!("The operator refuses the spec of {name}{error}."));
    }
    // The operator takes up no other change while a job stays suspended.
    if resource.is_paused() && resource.has_status {
        return Progress::done("Suspended, as asked.");
    }
    if resource.spec.is_suspended() {
        return waiting("be suspended");
    }
    match resource.lifecycle {
        Lifecycle::Stable | Lifecycle::RolledBack | Lifecycle::Suspended if !is_taken_up => {
            Progress::under_way(format!("Waiting for {name} to take up the new spec{error}."))
        }
        Lifecycle::RollingBack | Lifecycle::RolledBack if is_taken_up => {
            Progress::failed(format!("The operator rolled {name} back to its last stable spec."))
        }
        Lifecycle::Stable if resource.job_state() == JobState::Finished => {
            Progress::done(format!("The spec has run: {name} has finished."))
        }
        Lifecycle::Stable if resource.is_up() => Progress::done(format!("The spec is running: {name} is ready.")),
        Lifecycle::Failed
            if is_taken_up && !matches!(next_pass(given, view, resource).step, Step::RestartFailed(_)) =>
        {
            Progress::failed(format!("The spec was deployed, and {name} has failed{error}."))
        }
        Lifecycle::Deployed if resource.job_state() == JobState::Running => waiting("be marked stable by the operator"),
        _ => waiting("be ready"),
    }
}

/// A refusal leaves `observedGeneration` behind, so only the times tell whether it was of this spec or an earlier one.
fn is_refused(view: &View, resource: &Resource) -> bool {
    let is_objected_to = resource.error().is_some_and(|error| error.is("ValidationException"));
    let is_news = resource.object.spec_written().is_none_or(|written| {
        // The operator does not write the same refusal twice, so an old one counts once it has had time to look.
        resource.object.status_written() >= Some(written) || view.is_older(Some(written), LONGEST_PAUSE)
    });
    is_objected_to && is_news && !resource.is_upgrading() && (resource.is_behind() || !resource.was_deployed())
}
