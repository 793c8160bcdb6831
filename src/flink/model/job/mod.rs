//! The controllers of FlinkDeployments and FlinkSessionJobs as one pure function, for operators 1.8 to 1.16.
//! `docs/deployment-controller.md` has the same in words.
//!
//! The operator first observes a job and then decides. This models the decision, and takes the status as observed.
//! `input` reads what surrounds the resource, and only once `decide` or `stop` comes to a branch that needs it.

mod decide;
mod input;
mod pass;
mod retries;
mod stop;
pub mod validation;
pub mod words;

use input::PassInput;
pub use pass::{Doubt, Down, Hold, Obstacle, Origin, Pass, Step, Stop, WhyEmpty};
pub use retries::{Retries, retries};

use crate::flink::api::Given;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::{self, Spec};
use crate::snapshot::View;

/// What the operator does next with a resource as it is. One that is at rest costs no request.
pub fn next_pass(given: &Given, view: &View, resource: &Resource) -> Pass {
    let is_accepted = resource.status.observed_generation.is_some() && !resource.is_behind();
    if is_accepted && resource.is_at_rest() && !resource.spec.has_snapshot_nonce() {
        return Pass::of(Step::Rest);
    }
    let Ok(record) = resource.record().transpose() else { return Pass::of(Step::Fail(Obstacle::UnreadableRecord)) };
    let changes = record.as_ref().map(|record| resource.changes_since(view, record)).unwrap_or_default();
    let is_validated = has_passed_validation(resource) && changes.is_empty();
    let accepted = if is_validated { Some(&resource.spec) } else { record.as_ref() };
    PassInput::new(given, view, resource, &resource.spec, record.as_ref()).pass(changes, accepted, is_validated)
}

/// What the operator does once `edited` is stored in place of `live`.
pub fn after_edit(given: &Given, view: &View, live: Option<&Resource>, edited: &Resource) -> Pass {
    let Ok(record) = edited.record().transpose() else { return Pass::of(Step::Fail(Obstacle::UnreadableRecord)) };
    let mut changes = Vec::new();
    if let Some((live, record)) = live.zip(record.as_ref()) {
        let edits = spec::changes(&live.spec, &edited.spec, edited.spec.mode());
        let waiting = live.changes_since(view, record);
        let (edits, waiting) = (spec::paths(&edits), spec::paths(&waiting));
        // Any other difference from the record is the autoscaler's.
        changes = edited.changes_since(view, record);
        changes.retain(|change| change.is_among(&edits) || change.is_among(&waiting));
    }
    let accepted = live.filter(|live| has_passed_validation(live)).map(|live| &live.spec).or(record.as_ref());
    PassInput::new(given, view, edited, &edited.spec, record.as_ref()).pass(changes, accepted, false)
}

/// What the operator does once another controller has replaced the whole spec of `live`.
pub fn after_write(given: &Given, view: &View, live: &Resource, spec: Spec) -> Pass {
    let mut edited = Resource { spec, ..live.clone() };
    // One generation behind, as after any write.
    edited.status.observed_generation = live.object.meta().generation.map(|latest| latest.saturating_sub(1));
    after_edit(given, view, Some(live), &edited)
}

fn has_passed_validation(resource: &Resource) -> bool {
    let is_objected_to = resource.error().is_some_and(|error| error.is("ValidationException"));
    resource.was_deployed() && !resource.is_behind() && !is_objected_to
}
