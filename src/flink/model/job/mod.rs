//! The controllers of FlinkDeployments and FlinkSessionJobs as one pure function, for operators 1.8 to 1.16.
//! `docs/operator.md` has the same in words.
//!
//! The operator first observes a job and then decides. This models the decision, and takes the status as observed.
//! One reconciliation of one object is called a pass. `input` reads what surrounds the resource, and does so only
//! once `decide` or `stop` comes to a branch that needs it.

mod decide;
mod input;
mod pass;
mod retries;
mod stop;
pub mod validation;
pub mod words;

use input::JobPassInput;
pub use pass::{Doubt, Down, Hold, Obstacle, Origin, Pass, Step, Stop, WhyEmpty};
pub use retries::{Retries, retries};

use crate::flink::api::OperatorAssumptions;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::{self, Spec, SpecChange};
use crate::snapshot::View;

/// What the operator does next with a resource as it is. One that is at rest costs no request.
pub fn next_pass(given: &OperatorAssumptions, view: &View, resource: &Resource) -> Pass {
    let is_accepted = resource.status.observed_generation.is_some() && !resource.is_behind();
    if is_accepted && resource.is_at_rest() && !resource.spec.has_snapshot_nonce() {
        return Pass::of(Step::Rest);
    }
    let Ok(record) = resource.record().transpose() else { return Pass::of(Step::Fail(Obstacle::UnreadableRecord)) };
    let changes = record.as_ref().map(|record| resource.changes_since(view, record)).unwrap_or_default();
    let is_validated = has_passed_validation(resource) && changes.is_empty();
    let input = JobPassInput::new(given, view, resource, &resource.spec, record.as_ref());
    let objections = if is_validated { Vec::new() } else { input.objections(record.as_ref()) };
    input.pass(changes, objections)
}

/// What the operator does once `edited` is stored in place of `live`.
pub fn after_edit(given: &OperatorAssumptions, view: &View, live: Option<&Resource>, edited: &Resource) -> Pass {
    let Ok(record) = edited.record().transpose() else { return Pass::of(Step::Fail(Obstacle::UnreadableRecord)) };
    let changes = match (live, &record) {
        (Some(live), Some(record)) => changes_after_edit(view, live, edited, record),
        _ => Vec::new(),
    };
    let accepted = match live {
        Some(live) if has_passed_validation(live) => Some(&live.spec),
        _ => record.as_ref(),
    };
    let input = JobPassInput::new(given, view, edited, &edited.spec, record.as_ref());
    let objections = input.objections(accepted);
    input.pass(changes, objections)
}

/// The differences from the record that the edit makes, or that were waiting before it. Any other is the autoscaler's.
fn changes_after_edit(view: &View, live: &Resource, edited: &Resource, record: &Spec) -> Vec<SpecChange> {
    let edits = spec::changes(&live.spec, &edited.spec, edited.spec.mode());
    let edited_paths = spec::paths(&edits);
    let waiting = live.changes_since(view, record);
    let waiting_paths = spec::paths(&waiting);
    let mut changes = edited.changes_since(view, record);
    changes.retain(|change| change.is_among(&edited_paths) || change.is_among(&waiting_paths));
    changes
}

/// What the operator does once another controller has replaced the whole spec of `live`.
pub fn after_write(given: &OperatorAssumptions, view: &View, live: &Resource, spec: Spec) -> Pass {
    let mut edited = Resource { spec, ..live.clone() };
    // After any write, the status is one generation behind.
    edited.status.observed_generation = live.object.meta().generation.map(|latest| latest.saturating_sub(1));
    after_edit(given, view, Some(live), &edited)
}

fn has_passed_validation(resource: &Resource) -> bool {
    let is_objected_to = resource.error().is_some_and(|error| error.is("ValidationException"));
    resource.was_deployed() && !resource.is_behind() && !is_objected_to
}
