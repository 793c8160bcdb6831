//! Previews what the controller does with a parent that is about to be applied, by asking the model for its step.

mod checks;
mod room;
mod state;

pub use checks::strands_green;
use serde_json::json;

use crate::analysis::diff::Change;
use crate::analysis::preview::{Preview, Reaction, Start};
use crate::base::error::Result;
use crate::compare::{FieldPath, PathSet};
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
    let start = match after.start() {
        Some((_, start)) if action != Reaction::Fail => start,
        _ => Start::default(),
    };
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

/// Skips a reconciliation that does not look at the template, so that the model's step is the one that reacts to the
/// apply.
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
    if facts.parent.object.is_terminating() {
        return Reaction::Nothing;
    }
    if pass.obstacle.is_some() {
        return Reaction::Fail;
    }
    match (pass.row, facts.class) {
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
        _ => {
            // A write in place also replaces a nonce that the child was given by hand, which redeploys the child.
            let redeploys = facts.rewrite().is_some_and(|rewrite| matches!(rewrite.pass.outcome(), Step::Redeploy(_)));
            if redeploys { Reaction::Redeploy } else { Reaction::PatchInPlace }
        }
    }
}

/// The edits to the template, then the earlier ones that never ran and go out with them.
fn changes(root: &FieldPath, before: &ParentFacts, after: &ParentFacts, action: Reaction) -> Vec<Change> {
    let template = &after.parent.template;
    let edits = spec::changes(&before.parent.template, template, Mode::Native);
    let unrecorded = after.status.recorded().map(|record| spec::changes(&record.template, template, Mode::Native));
    let unrecorded = unrecorded.as_deref().map(spec::paths);
    let mut changes = Vec::new();
    for edit in &edits {
        changes.push(edit.under(root, effect(edit, unrecorded.as_ref(), action, after.class)));
    }
    let goes_out = !edits.is_empty() && after.start().is_some() && action != Reaction::Fail;
    if let Some(running) = after.serving()
        && goes_out
        && !after.is_in_transition()
    {
        let edited = spec::paths(&edits);
        for change in after.changes_from(running, template) {
            if !change.is_among(&edited) {
                changes.push(change.under(root, "Applied before, but not running. It goes out now."));
            }
        }
    }
    changes
}

/// What one edit does. `unrecorded` holds the paths at which the template differs from `lastReconciledSpec`.
fn effect(edit: &SpecChange, unrecorded: Option<&PathSet>, action: Reaction, class: Option<Class>) -> &'static str {
    match action {
        Reaction::Unknown => return "Not known.",
        Reaction::Fail => return "None: the operator fails first.",
        Reaction::Deploy => return "Goes to blue.",
        _ => {}
    }
    if unrecorded.is_some_and(|paths| !edit.is_among(paths)) {
        return "None: lastReconciledSpec has this value already.";
    }
    match (action, edit.weight) {
        (Reaction::Nothing, _) => "None for now.",
        (Reaction::Drop, _) => "None: it is marked as done, and never deployed.",
        (Reaction::Hold, _) => "None until the active child is ready.",
        (Reaction::Suspend, _) if edit.is_job_state() => "Suspends the job.",
        (Reaction::Resume, _) if edit.is_job_state() => "Resumes the job.",
        (Reaction::Transition, Weight::Scale | Weight::Upgrade) => "Causes the transition.",
        (Reaction::Redeploy, Weight::SavepointRedeploy) => "Causes the redeploy, with no new savepoint.",
        _ => edit.snapshot_effect().unwrap_or_else(|| effect_of_passenger(edit, action, class)),
    }
}

/// What becomes of an edit that is not itself the reason for the operator's reaction.
fn effect_of_passenger(edit: &SpecChange, action: Reaction, class: Option<Class>) -> &'static str {
    if action == Reaction::Redeploy && class != Some(Class::SavepointRedeploy) {
        "Has the whole template written into the child, with its savepointRedeployNonce."
    } else if matches!(action, Reaction::Transition | Reaction::Redeploy) {
        "Goes along to the new child."
    } else if edit.weight == Weight::Ignore {
        "Is written into the child, and restarts nothing by itself."
    } else {
        "Is written into the child in place, with no transition of its own."
    }
}
