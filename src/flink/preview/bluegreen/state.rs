//! What an edit to a parent costs in state, by the step of the child that it is written to.

use crate::analysis::finding::{Finding, Severity};
use crate::analysis::preview::Start;
use crate::base::time;
use crate::flink::api::resource::Resource;
use crate::flink::api::timers::Timer;
use crate::flink::api::{Colour, DEPLOYMENT};
use crate::flink::causes::bluegreen::{DELAY_CUT_SHORT, STATE_NOT_CARRIED};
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
        findings = state::Change { view: &after.view, subject: after.id(), job: &job, declared }.findings(&start);
    }
    findings.extend(obstacle(after));
    findings.extend(plain_job_left_behind(after));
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

/// The operator adopts nothing: a parent named after a FlinkDeployment starts a second job beside it.
fn plain_job_left_behind(facts: &ParentFacts) -> Option<Finding> {
    if facts.row() != Some(Row::FirstDeploy) || facts.serving().is_some() {
        return None;
    }
    let id = DEPLOYMENT.named(&facts.id().namespace, &facts.id().name);
    let plain = Resource::read(&facts.view.get(&id).if_present()?).ok()?;
    let path = facts.parent.template.initial_savepoint();
    let has_stopped = plain.job_state().has_ended();
    let is_handed_over = has_stopped && !plain.was_left_to_ha() && path.is_some() && plain.restore_point() == path;
    if !plain.was_deployed() || !plain.spec.has_job() || is_handed_over {
        return None;
    }
    let severity = if has_stopped && !plain.spec.is_stateful() { Severity::Note } else { Severity::AtRisk };
    let summary = format!("blue starts{}, and takes nothing over from {id}.", Start::initial(path));
    let finding = Finding::new(STATE_NOT_CARRIED, severity, facts.id(), summary);
    Some(match plain.restore_point() {
        Some(latest) if has_stopped && !plain.was_left_to_ha() => {
            finding.advise(format!("To carry its state over, set the template's job.initialSavepointPath to {latest}."))
        }
        _ => finding
            .evidence_from((!has_stopped).then_some("That job goes on running, so both would process the input"))
            .advise(
                "Suspend it with upgradeMode savepoint first, then set the template's job.initialSavepointPath to its \
             status.jobStatus.upgradeSavepointPath.",
            ),
    })
}

fn unused_path(before: &ParentFacts, after: &ParentFacts) -> Option<Finding> {
    after.serving().filter(|child| child.was_deployed())?;
    let origin = match after.rewrite() {
        Some(rewrite) => rewrite.pass.outcome().origin().cloned(),
        None => after.start().and_then(|(_, start)| Some(Origin::InitialSavepoint(start.path()?.to_owned()))),
    };
    state::unused_initial_savepoint(after.id(), &before.parent.template, &after.parent.template, origin.as_ref())
}

/// The delay is read afresh each time, so a shorter one also counts for a transition that is waiting it out.
fn delay_cut_short(before: &ParentFacts, after: &ParentFacts) -> Option<Finding> {
    let (old, new) = (before.parent.options.get(Timer::Delay)?, after.parent.options.get(Timer::Delay)?);
    if new >= old || before.row() != Some(Row::AwaitDelay) {
        return None;
    }
    let (colour, now) = (after.other()?.colour, after.view.now());
    let left = |delay| now.duration_until(time::after(after.status.ready_since.time().unwrap_or(now), delay));
    let (severity, when) = match left(new) {
        soon if soon.is_positive() => (Severity::Note, format!("in {}", time::brief(soon))),
        _ => (Severity::AtRisk, "at once".to_owned()),
    };
    let summary = format!("With the shorter delay {colour} is deleted {when}, and with it the way back.");
    Some(
        Finding::new(DELAY_CUT_SHORT, severity, after.id(), summary)
            .evidence(format!("The present delay keeps it for another {}", time::brief(left(old))))
            .advise("If that is not meant, apply it after the transition."),
    )
}
