//! Finds a spec that the operator refuses.

use super::facts::JobFacts;
use super::ids::{UNSUPPORTED_FLINK_VERSION, VALIDATION_ERROR};
use crate::analysis::finding::{Finding, Severity};
use crate::flink::api::resource::{Lifecycle, Resource};
use crate::flink::api::spec::Spec;
use crate::snapshot::ObjectRef;

const OLDEST_SUPPORTED: (u32, u32) = (1, 15);

pub fn validation_error(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let is_refused = !resource.was_deployed() || resource.has_pending_change(facts.view);
    // The operator clears the error only once a spec is stable, so a corrected one may still carry it.
    let is_error_current = facts.error.is("ValidationException") && (is_refused || resource.is_up());
    let error = if is_error_current { facts.error_line() } else { None };
    let event = facts.events.latest(&["ValidationError"]).filter(|event| {
        is_refused
            && resource.lifecycle != Lifecycle::Upgrading
            && event.last >= resource.object.spec_written().max(resource.reconciled())
    });
    let evidence = error.or_else(|| event.map(|event| event.evidence(facts.view.now())))?;
    let outcome =
        if resource.is_up() { "The old spec runs on, and still reads STABLE." } else { "It is not deployed." };
    let finding = facts.stuck(VALIDATION_ERROR, format!("The operator refuses the spec. {outcome}"));
    let finding = finding.since(resource.object.spec_written().or(resource.changed())).evidence(evidence);
    Some(finding.advise(format!("Correct that field in {}.", facts.review.spec_place)))
}

/// With a version that it does not support, the operator writes an Event and does nothing else.
pub fn refused_version(facts: &JobFacts) -> Option<Finding> {
    let Resource { spec, has_status, .. } = facts.resource;
    let event = facts.event_line(&["UnsupportedFlinkVersion"]);
    let is_waiting = !has_status || facts.resource.is_behind();
    if facts.is_session_job() || !(event.is_some() || is_waiting) {
        return None;
    }
    let finding =
        Finding { severity: Severity::Stuck, ..unsupported_version(facts.id(), spec)? }.since(facts.resource.changed());
    Some(finding.likely_if(event.is_none()).evidence_from(event))
}

pub fn unsupported_version(object: &ObjectRef, spec: &Spec) -> Option<Finding> {
    let written = spec.value()["flinkVersion"].as_str();
    let is_unsupported = written.is_none() || spec.flink_version().is_some_and(|version| version < OLDEST_SUPPORTED);
    if !is_unsupported {
        return None;
    }
    let summary = "The operator does not support this flinkVersion, and ignores the resource altogether.";
    let finding = Finding::new(UNSUPPORTED_FLINK_VERSION, Severity::AtRisk, object, summary)
        .evidence(format!("flinkVersion is {}", written.unwrap_or("not set")))
        .advise("Set flinkVersion to the image's Flink version, which must be v1_15 or later.");
    Some(finding)
}
