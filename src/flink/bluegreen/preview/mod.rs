//! What the controller does with a parent that is about to be applied: the model's step on the supposed object.

mod checks;

use serde_json::json;

use super::diagnose;
use super::facts::Case;
use super::model::Class;
use super::pass::Row;
use crate::analysis::diff::Change;
use crate::analysis::preview::{Action, Forecast};
use crate::compare::FieldPath;
use crate::flink::Flink;
use crate::flink::api::spec::{self, Mode, SpecChange, Weight};

pub fn forecast(flink: &Flink, before: Option<&Case>, after: Case) -> Result<Forecast, String> {
    let after = at_decision(flink, after)?;
    let mut diagnosis = diagnose(&after);
    let mut action = action(&after);
    if checks::is_refused(&after) {
        action = Action::Fail;
        "The operator tries to deploy the template, and cannot.".clone_into(&mut diagnosis.next);
    }
    let start = after.start().filter(|_| action != Action::Fail).map(|(_, start)| start).unwrap_or_default();
    let findings = checks::findings(&after, diagnosis.findings);
    let root = FieldPath::root().key("spec").key("template").key("spec");
    let changes = before.map(|before| changes(&root, before, &after, action)).unwrap_or_default();
    Ok(Forecast {
        action,
        class: after.class.map(Into::into),
        controller: diagnosis.controller,
        next: diagnosis.next,
        start,
        findings,
        compared: Some((root, changes)),
        not_checked: diagnosis.not_checked,
    })
}

/// Takes a pass that does not look at the template as made, so that the step is the one that answers the apply.
fn at_decision<'a>(flink: &Flink, case: Case<'a>) -> Result<Case<'a>, String> {
    let passed = case.step.as_ref().and_then(|step| match step.row {
        Row::Initialize => step.state,
        Row::PollSavepoint if case.class != Some(Class::Transition) => step.otherwise.as_ref()?.state,
        _ => None,
    });
    let Some(state) = passed else { return Ok(case) };
    let object = case.parent.object.patched(&json!({"status": {"blueGreenState": state.to_string()}}))?;
    Case::read(flink, &case.view.supposing(case.id(), Some(object.clone())), &object)
}

fn action(case: &Case) -> Action {
    let Some(step) = &case.step else { return Action::Unknown };
    match (step.row, case.class) {
        _ if case.parent.object.is_terminating() => Action::Nothing,
        _ if step.obstacle.is_some() => Action::Fail,
        (Row::FirstDeploy, _) => Action::Deploy,
        (Row::AwaitResume | Row::Dormant, _) | (_, Some(Class::Ignore)) => Action::Nothing,
        (Row::Drop, _) => Action::Drop,
        (Row::Hold, _) => Action::Hold,
        (Row::TriggerSavepoint | Row::PollSavepoint | Row::StartTransition, _) => Action::Transition,
        (_, Some(Class::Suspend)) => Action::Suspend,
        (Row::SuspendOrResume, _) if case.parent.template.is_suspended() => Action::PatchInPlace,
        (Row::SuspendOrResume, _) | (_, Some(Class::Resume)) => Action::Resume,
        (_, Some(Class::SavepointRedeploy)) => Action::Redeploy,
        _ => Action::PatchInPlace,
    }
}

/// The edits to the template, then the earlier ones that never ran and go out with them.
fn changes(root: &FieldPath, before: &Case, after: &Case, action: Action) -> Vec<Change> {
    let template = &after.parent.template;
    let edits = spec::changes(&before.parent.template, template, Mode::Native);
    let unrecorded = after.status.recorded().map(|record| spec::changes(&record.template, template, Mode::Native));
    let effect = |edit: &SpecChange| match (action, edit.weight) {
        (Action::Unknown, _) => "Not known.",
        (Action::Fail, _) => "None: the operator fails first.",
        (Action::Deploy, _) => "Goes to blue.",
        _ if unrecorded.as_ref().is_some_and(|changes| !edit.is_among(changes)) => "None: this is the value on record.",
        (Action::Nothing, _) => "None for now.",
        (Action::Drop, _) => "None: it is recorded, and never deployed.",
        (Action::Hold, _) => "None until the active child is ready.",
        (Action::Suspend, _) if edit.is_job_state() => "Suspends the job.",
        (Action::Resume, _) if edit.is_job_state() => "Resumes the job.",
        (Action::Transition, Weight::Scale | Weight::Upgrade) => "Causes the transition.",
        (Action::Redeploy, Weight::SavepointRedeploy) => "Causes the redeploy, with no new savepoint.",
        (Action::Transition | Action::Redeploy, _) => "Goes along to the new child.",
        (_, Weight::Ignore) => "Is written into the child, and restarts nothing by itself.",
        _ => "Is written into the child in place, with no transition of its own.",
    };
    let goes_out = !edits.is_empty() && after.start().is_some() && action != Action::Fail;
    let running = after.serving().filter(|_| goes_out && !after.is_in_transition());
    let mut undeployed = running.map(|child| after.changes_from(child, template)).unwrap_or_default();
    undeployed.retain(|change| !change.is_among(&edits));
    let carried =
        undeployed.iter().map(|change| change.under(root, "Applied before, but not running. It goes out now."));
    edits.iter().map(|edit| edit.under(root, effect(edit))).chain(carried).collect()
}
