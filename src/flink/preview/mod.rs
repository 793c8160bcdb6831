//! `preview`: what the operator does with a manifest, what stands in its way, and what it costs in state.

pub mod admission;
pub mod bluegreen;
pub mod job;
mod new_job;
mod obstacles;
mod ownership;
pub mod readiness;
mod state;

use crate::analysis::finding::{Finding, sort_worst_first};
use crate::analysis::preview::{Preview, Reaction, Start};
use crate::base::error::Result;
use crate::flink::api::{OperatorAssumptions, job_spec};
use crate::flink::causes::marks;
use crate::snapshot::{Object, View};

/// Adds the findings that come from the object's past, which are the same for all three kinds. `declared` is `applied`
/// as the user wrote it.
pub fn with_past(
    given: &OperatorAssumptions,
    view: &View,
    applied: &Object,
    declared: &Object,
    mut preview: Preview,
) -> Result<Preview> {
    let mut findings: Vec<Finding> = Vec::new();
    match view.get(applied.id()).known()? {
        Some(live) => {
            // An ownership conflict is what keeps a moved job from resuming, so the user is not told how to get round
            // it.
            let resumed = marks::runs_beside_successor(view, applied);
            findings.extend(resumed.or_else(|| ownership::review(view, &live, applied)));
            findings.extend(marks::unfinished(&live));
            note_unchecked_fit(view, &live, applied, &preview.start);
        }
        None if preview.action == Reaction::Fail => {}
        None => findings = new_job::findings(given, view, applied, declared)?,
    }
    findings.retain(|finding| !finding.cause.is_in(&preview.findings));
    preview.findings.extend(findings);
    sort_worst_first(&mut preview.findings);
    Ok(preview)
}

/// Lists as not checked whether new code fits the state. Only running that code can show it.
fn note_unchecked_fit(view: &View, live: &Object, applied: &Object, start: &Start) {
    const CODE: [&str; 5] = ["/image", "/flinkVersion", "/job/jarURI", "/job/entryClass", "/job/args"];
    let [old, new] = [live, applied].map(|object| job_spec::of(&object.id().kind, object.value()));
    let is_new_code = CODE.iter().any(|field| old.pointer(field) != new.pointer(field));
    if is_new_code && matches!(start, Start::NewSavepoint | Start::InitialSavepoint(_) | Start::OwnState(_)) {
        let how = format!("`kubectl bluegreen rehearse -f MANIFEST -n {} --open` checks that", applied.namespace());
        view.leave_unchecked(format!("whether the new code of {} fits its state", applied.name()), how);
    }
}
