//! Previews what an edit of a parent costs in state, by the step of the child that it is written to.

use crate::analysis::finding::{Finding, Severity};
use crate::base::time;
use crate::flink::api::Colour;
use crate::flink::api::timers::Timer;
use crate::flink::causes::bluegreen::DELAY_CUT_SHORT;
use crate::flink::model::bluegreen::{ParentFacts, Row};
use crate::flink::model::job::Origin;
use crate::flink::preview::{obstacles, state};
use crate::flink::state::starts;
use crate::snapshot::Object;

pub fn findings(before: Option<&ParentFacts>, after: &ParentFacts, manifest: &Object) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(start) = starts::of_parent(after) {
        let job = Colour::of(&start.holder.object).map_or("The job".to_owned(), |colour| colour.to_string());
        let declared = &manifest.part("/spec/template/spec");
        findings =
            state::ManifestStart { view: &after.view, subject: after.id(), job: &job, declared }.findings(&start);
    }
    findings.extend(obstacle(after));
    if let Some(before) = before {
        findings.extend(unused_path(before, after));
        findings.extend(delay_cut_short(before, after));
    }
    findings
}

fn obstacle(facts: &ParentFacts) -> Option<Finding> {
    let rewrite = facts.rewrite()?;
    obstacles::find(facts.id(), &rewrite.child.colour.to_string(), rewrite.child, &rewrite.pass)
}

fn unused_path(before: &ParentFacts, after: &ParentFacts) -> Option<Finding> {
    if !after.serving()?.was_deployed() {
        return None;
    }
    let origin = match after.rewrite() {
        Some(rewrite) => rewrite.pass.outcome().origin().cloned(),
        None => after.start().and_then(|(_, start)| Some(Origin::InitialSavepoint(start.path()?.to_owned()))),
    };
    state::unused_initial_savepoint(after.id(), &before.parent.template, &after.parent.template, origin.as_ref())
}

/// The delay is read afresh each time, so a shorter one also counts for a transition that is waiting it out.
fn delay_cut_short(before: &ParentFacts, after: &ParentFacts) -> Option<Finding> {
    let old = before.parent.options.get(Timer::Delay)?;
    let new = after.parent.options.get(Timer::Delay)?;
    if new >= old || before.row() != Some(Row::AwaitDelay) {
        return None;
    }
    let colour = after.other()?.colour;
    let now = after.view.now();
    let left = |delay| now.duration_until(time::after(after.status.ready_since.time().unwrap_or(now), delay));
    let (severity, when) = if left(new).is_positive() {
        (Severity::Note, format!("in {}", time::brief(left(new))))
    } else {
        (Severity::AtRisk, "at once".to_owned())
    };
    let summary = format!("With the shorter delay {colour} is deleted {when}, and with it the way back.");
    let finding = Finding::new(DELAY_CUT_SHORT, severity, after.id(), summary)
        .evidence(format!("The present delay keeps it for another {}", time::brief(left(old))))
        .advise("If that is not meant, apply it after the transition.");
    Some(finding)
}
