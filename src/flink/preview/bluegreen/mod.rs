//! What the controller does with a parent that is about to be applied: the model's step on the supposed object.

mod checks;
mod room;
mod state;

pub use checks::strands_green;
use serde_json::json;

use crate::analysis::diff::Change;
use crate::analysis::preview::{Preview, Reaction};
use crate::base::error::Result;
use crate::compare::FieldPath;
use crate::flink::api::spec::{self, Mode, SpecChange, Weight};
use crate::flink::diagnosis::bluegreen::diagnose;
use crate::flink::model::bluegreen::{Class, ParentFacts, Row};
use crate::flink::model::job::Step;
use crate::snapshot::Object;

pub fn preview(before: Option<&ParentFacts>, after: ParentFacts, manifest: &Object) -> Result<Preview> {
    let after = at_decision(after)?;
    let mut diagnosis = diagnose(&after);
    let mut action = action(before, &after);
    if after.refusal().is_some() {
        action = Reaction::Fail;
        "The operator tries to deploy the template, and cannot.".clone_into(&mut diagnosis.next);
    }
    let start = after.start().filter(|_| action != Reaction::Fail).map(|(_, start)| start).unwrap_or_default();
    let findings = checks::findings(before, &after, manifest, diagnosis.findings);
    let root = FieldPath::root().key("spec").key("template").key("spec");
    let changes = before.map(|before| changes(&root, before, &after, action)).unwrap_or_default();
    Ok(Preview {
        action,
        class: after.class.map(Into::into),
        controller: diagnosis.controller,
        next: diagnosis.next,
        start,
        findings,
        compared: Some((root, changes)),
        not_checked: Vec::new(),
    })
}

/// Takes a pass that does not look at the template as made, so that the step is the one that answers the apply.
fn at_decision(facts: ParentFacts) -> Result<ParentFacts> {
    let passed = facts.pass.as_ref().and_then(|pass| match pass.row {
        Row::Initialize => pass.state,
        Row::PollSavepoint if facts.class != Some(Class::Transition) => pass.otherwise.as_ref()?.state,
        _ => None,
    });
    let Some(state) = passed else { return Ok(facts) };
    let object = facts.parent.object.patched(&json!({"status": {"blueGreenState": state.to_string()}}))?;
    facts.again(&facts.view.supposing(facts.id(), Some(object)))
}

fn action(before: Option<&ParentFacts>, facts: &ParentFacts) -> Reaction {
    let Some(pass) = &facts.pass else { return Reaction::Unknown };
    match (pass.row, facts.class) {
        _ if facts.parent.object.is_terminating() => Reaction::Nothing,
        _ if pass.obstacle.is_some() => Reaction::Fail,
        (Row::FirstDeploy, _) => Reaction::Deploy,
        (Row::DeleteOld, _) if before.is_some_and(|before| before.row() == Some(Row::AwaitDelay)) => {
            Reaction::Transition
        }
        (Row::AwaitResume | Row::Dormant, _) | (_, Some(Class::Ignore)) => Reaction::Nothing,
        (Row::Drop, _) => Reaction::Drop,
        (Row::Hold, _) => Reaction::Hold,
        (Row::TriggerSavepoint | Row::PollSavepoint | Row::StartTransition, _) => Reaction::Transition,
        (_, Some(Class::Suspend)) => Reaction::Suspend,
        (Row::SuspendOrResume, _) if facts.parent.template.is_suspended() => Reaction::PatchInPlace,
        (Row::SuspendOrResume, _) | (_, Some(Class::Resume)) => Reaction::Resume,
        (_, Some(Class::SavepointRedeploy)) => Reaction::Redeploy,
        // The write in place also puts the template's nonce over one that the child was given by hand.
        _ if facts.rewrite().is_some_and(|it| matches!(it.pass.outcome(), Step::Redeploy(_))) => Reaction::Redeploy,
        _ => Reaction::PatchInPlace,
    }
}

/// The edits to the template, then the earlier ones that never ran and go out with them.
fn changes(root: &FieldPath, before: &ParentFacts, after: &ParentFacts, action: Reaction) -> Vec<Change> {
    let template = &after.parent.template;
    let edits = spec::changes(&before.parent.template, template, Mode::Native);
    let unrecorded = after.status.recorded().map(|record| spec::changes(&record.template, template, Mode::Native));
    let (edited, unrecorded) = (spec::paths(&edits), unrecorded.as_deref().map(spec::paths));
    let effect = |edit: &SpecChange| match (action, edit.weight) {
        (Reaction::Unknown, _) => "Not known.",
        (Reaction::Fail, _) => "None: the operator fails first.",
        (Reaction::Deploy, _) => "Goes to blue.",
        _ if unrecorded.as_ref().is_some_and(|changes| !edit.is_among(changes)) => {
            "None: lastReconciledSpec has this value already."
        }
        (Reaction::Nothing, _) => "None for now.",
        (Reaction::Drop, _) => "None: it is marked as done, and never deployed.",
        (Reaction::Hold, _) => "None until the active child is ready.",
        (Reaction::Suspend, _) if edit.is_job_state() => "Suspends the job.",
        (Reaction::Resume, _) if edit.is_job_state() => "Resumes the job.",
        (Reaction::Transition, Weight::Scale | Weight::Upgrade) => "Causes the transition.",
        (Reaction::Redeploy, Weight::SavepointRedeploy) => "Causes the redeploy, with no new savepoint.",
        _ if let Some(effect) = edit.snapshot_effect() => effect,
        (Reaction::Redeploy, _) if after.class != Some(Class::SavepointRedeploy) => {
            "Has the whole template written into the child, with its savepointRedeployNonce."
        }
        (Reaction::Transition | Reaction::Redeploy, _) => "Goes along to the new child.",
        (_, Weight::Ignore) => "Is written into the child, and restarts nothing by itself.",
        _ => "Is written into the child in place, with no transition of its own.",
    };
    let goes_out = !edits.is_empty() && after.start().is_some() && action != Reaction::Fail;
    let running = after.serving().filter(|_| goes_out && !after.is_in_transition());
    let mut undeployed = running.map(|child| after.changes_from(child, template)).unwrap_or_default();
    undeployed.retain(|change| !change.is_among(&edited));
    let carried =
        undeployed.iter().map(|change| change.under(root, "Applied before, but not running. It goes out now."));
    edits.iter().map(|edit| edit.under(root, effect(edit))).chain(carried).collect()
}
