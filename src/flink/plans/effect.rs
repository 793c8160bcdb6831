//! Finds the starts of jobs that a list of steps causes. They are derived from the writes, so that no planner can
//! forget to declare one.

use crate::analysis::plan::{Action, Part, Step, after_steps};
use crate::base::error::Result;
use crate::compare::applied;
use crate::flink::api::resource::Resource;
use crate::flink::api::{DEPLOYMENT, KINDS, OperatorAssumptions, PARENT, SESSION_JOB};
use crate::flink::model::bluegreen::ParentFacts;
use crate::flink::model::job;
use crate::flink::state::first_start;
use crate::flink::state::starts::{self, JudgedStart};
use crate::snapshot::{Object, View};

pub fn starts(
    given: &OperatorAssumptions,
    view: &View,
    subject: &Object,
    all_steps: &[Step],
) -> Result<Vec<JudgedStart>> {
    // Only the steps after the last wait for a savepoint count. The operator has finished with the earlier ones by
    // then.
    let steps = all_steps.rsplit(|step| step.action == Action::AwaitSavepoint).next().unwrap_or_default();
    let awaits_savepoint = steps.len() < all_steps.len();
    let mut found = Vec::new();
    for step in steps {
        found.extend(of_job(given, view, step)?);
        found.extend(of_new_job(given, view, subject, step)?);
    }
    let steps: Vec<_> = steps.iter().filter(|step| is_seen_by_the_operator(step)).cloned().collect();
    if subject.id().kind != PARENT || !steps.iter().any(concerns_the_parent) {
        return Ok(found);
    }
    let deletion = steps.iter().find(|step| step.action == Action::Delete && step.object.id().kind == DEPLOYMENT);
    if let Some(deletion) = deletion {
        found.extend(starts::of_retreat(&ParentFacts::read(given, view, subject)?, deletion.object.id()));
    }
    let after = parent_after(given, view, subject, &steps)?;
    if let Some(start) = starts::of_parent(&after) {
        found.push(start);
    } else if awaits_savepoint {
        // While the operator records a savepoint, the child briefly reads as not ready.
        found.extend(starts::once_ready(&after));
    } else if steps.iter().any(may_end_a_transition) {
        found.extend(starts::of_cutover(&after));
    }
    Ok(found)
}

/// The parent once the steps are done, and before its controller has seen them.
pub fn parent_after<'a>(
    given: &'a OperatorAssumptions,
    view: &View<'a>,
    parent: &Object,
    steps: &[Step],
) -> Result<ParentFacts<'a>> {
    let after = after_steps(view, steps);
    let written = applied::written(after.existing(parent.id())?, parent, view.now())?;
    ParentFacts::read(given, &after.supposing(parent.id(), Some(written.clone())), &written)
}

fn of_job(given: &OperatorAssumptions, view: &View, step: &Step) -> Result<Option<JudgedStart>> {
    if ![DEPLOYMENT, SESSION_JOB].contains(&step.object.id().kind) {
        return Ok(None);
    }
    let Some(edited) = step.result() else { return Ok(None) };
    if edited.part("/spec") == step.object.part("/spec") {
        return Ok(None);
    }
    let live = Resource::read(&step.object)?;
    let spec = Resource::read(&edited)?.spec;
    let pass = job::after_write(given, view, &live, spec.clone());
    Ok(starts::of_pass(view, &live, &spec, &pass))
}

/// A job that is created takes over from the plan's subject, unless it is that subject itself.
fn of_new_job(given: &OperatorAssumptions, view: &View, subject: &Object, step: &Step) -> Result<Option<JudgedStart>> {
    if step.action != Action::Create || !KINDS.contains(&step.object.id().kind) {
        return Ok(None);
    }
    if step.object.id() == subject.id() {
        return first_start::judge(given, view, &step.object).map(Some);
    }
    first_start::after_move(given, view, subject, &step.object).map(Some)
}

/// Whether it changes an object that the operator has already.
fn is_seen_by_the_operator(step: &Step) -> bool {
    let is_new_job = step.action == Action::Create && KINDS.contains(&step.object.id().kind);
    !is_new_job && !matches!(step.action, Action::HandBack(_))
}

/// Any write to a child wakes its parent too.
fn concerns_the_parent(step: &Step) -> bool {
    [PARENT, DEPLOYMENT].contains(&step.object.id().kind) && !step.action.only_waits()
}

fn may_end_a_transition(step: &Step) -> bool {
    step.wakes || matches!(step.action, Action::Patch { part: Part::Status, .. })
}
