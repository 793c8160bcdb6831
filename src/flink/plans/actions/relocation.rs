//! `move`: stops a job with a savepoint, and only then creates its successor from that savepoint.
//!
//! The old object stays, suspended, with a note that names the new one. That keeps a later action from running both.

use serde_json::{Value, json};

use super::closing::{self, PATH};
use super::target::ActionTarget;
use super::{creation, edit};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::order::{Denial, NewJob, Order};
use crate::analysis::plan::{Action, Part, Step, after_steps};
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::flink::api::resource::Resource;
use crate::flink::evidence::marks;
use crate::flink::evidence::storage::is_local;
use crate::flink::plans::draft::Draft;
use crate::flink::state::directories::savepoint_root;
use crate::flink::state::first_start::FINAL_SAVEPOINT;
use crate::flink::state::restore_points::RestorePoints;
use crate::snapshot::{Object, ObjectRef};

pub fn order(target: &ActionTarget, intent: &Intent) -> Result<Order, Denial> {
    let new = creation::new_job(intent)?;
    if new.id == *target.object.id() {
        return Err(Denial::new("The manifest is of this very job. A move needs another name, namespace or kind."));
    }
    creation::require_free_name(target.view, &new.id)?;
    if let Some(successor) = marks::successor(target.view, target.object)? {
        return Err(Denial::new(format!("It has been moved already, to {}.", successor.id())));
    }
    let mut order = Order { new_job: Some(new), ..Order::new(Verb::Move, target.job.id(), target.view.now()) };
    if !target.spec.is_suspended() {
        let switches = json!({"upgradeMode": "savepoint"});
        order.edit = json!({"job": {"state": "suspended", "upgradeMode": "savepoint"}});
        order.closing = closing::of(target, &order.edit, &switches);
    }
    Ok(order)
}

pub fn plan(target: &ActionTarget, order: &Order, draft: &mut Draft) -> Result<(), Denial> {
    let Some(new) = &order.new_job else { return Ok(()) };
    edit::plan(target, &Order { verb: Verb::Suspend, ..order.clone() }, draft)?;
    if draft.steps.is_empty() {
        draft.steps.extend(note_successor(target.object, &new.id));
    }
    let has_stopped = target.spec.is_suspended() && target.resources().all(Resource::is_paused);
    let path = if has_stopped { final_savepoint(target)? } else { FINAL_SAVEPOINT.to_owned() };
    if !has_stopped {
        let why = "The new job is created only once the old one has stopped, so the two never run together.";
        draft.steps.push(Step::new(&target.resource().object, Action::AwaitSavepoint, why));
    }
    let suspended = after_steps(target.view, &draft.steps).existing(target.object.id())?;
    draft.closing.extend(closing::step(&suspended, &order.closing));
    let object = creation::object(new, &json!({"job": {PATH: path}}))?;
    if creation::add_steps(target.given, target.view, order, new, &object, draft)? {
        warn(target, new, draft);
    }
    Ok(())
}

fn note_successor(stopped: &Object, successor: &ObjectRef) -> Option<Step> {
    if marks::moved_to(stopped).as_ref() == Some(successor) {
        return None;
    }
    let mut patch = json!({});
    marks::set(&mut patch, marks::MOVED_TO, Some(&marks::naming(successor)));
    Some(Step::patch(
        stopped,
        Part::Main,
        patch,
        "Notes which job takes its place, so that the two are not run together.",
    ))
}

/// A restore of a job that was moved is the move back, so the other job gets the note.
pub fn note_return(target: &ActionTarget, order: &Order) -> Result<Option<Step>, Denial> {
    if order.verb != Verb::Restore {
        return Ok(None);
    }
    let successor = marks::successor(target.view, target.object)?;
    Ok(successor.and_then(|successor| note_successor(&successor, target.object.id())))
}

/// The savepoint with which a suspended job has stopped.
pub fn final_savepoint(target: &ActionTarget) -> Result<String, Denial> {
    let points = RestorePoints::of(&target.job);
    let is_final = |point: &&RestorePoint| point.source == Source::End && !point.is_checkpoint();
    if let Some(point) = points.known.first().filter(is_final) {
        return Ok(point.path.clone());
    }
    let why = "It is suspended, and did not stop with a savepoint. So nothing holds exactly the state that it had.";
    Err(Denial::new(why)
        .advice([target.act("Start it again, and then repeat this command:", Intent::to(Verb::Resume))]))
}

fn warn(target: &ActionTarget, new: &NewJob, draft: &mut Draft) {
    let old = target.object.id();
    match target.object.managed_by() {
        Some(tool) if tool.syncs_by_itself() && !target.spec.is_suspended() => draft.hazard(
            HazardKind::SyncResumes,
            format!("{tool} may resume {old} {}, and then both jobs run. Pause its sync first.", tool.reverts()),
        ),
        _ => draft.warnings.push(format!(
            "{old} stays, suspended. Take it out of your manifests: an apply that resumes it would run both jobs."
        )),
    }
    if new.id.namespace == old.namespace {
        return;
    }
    match savepoint_root(&target.job) {
        Some(directory) if is_local(&directory) => draft.hazard(
            HazardKind::UncheckedPath,
            format!(
                "The savepoint goes to {directory}, and nothing shows that pods in {} have the same volume there.",
                new.id.namespace
            ),
        ),
        _ => draft
            .warnings
            .push(format!("The job's account in {} must be able to read the savepoint.", new.id.namespace)),
    }
}

/// Adds to the patch of a move the note that names the new job, and takes that note off a job that starts again.
pub fn leave_note(patch: &mut Value, target: &ActionTarget, order: &Order) {
    if let Some(new) = &order.new_job {
        marks::set(patch, marks::MOVED_TO, Some(&marks::naming(&new.id)));
    } else if order.verb != Verb::Suspend && marks::moved_to(target.object).is_some() {
        marks::set(patch, marks::MOVED_TO, None);
    }
}

/// Denies the start of a job that was moved, while its successor runs or has state that it would leave behind.
pub fn require_no_successor(target: &ActionTarget, order: &Order) -> Result<(), Denial> {
    let Some(successor) = marks::successor(target.view, target.object)? else { return Ok(()) };
    let new = successor.id();
    let has_stopped =
        ActionTarget::open(target.given, target.view, new, None, |new| Ok(new.resources().all(Resource::is_paused)));
    if order.verb == Verb::Suspend || (order.verb == Verb::Restore && has_stopped.unwrap_or(false)) {
        return Ok(());
    }
    let stop = Command::plugin("suspend", new).with(["--savepoint"]);
    let restore = Command::plugin("restore", target.object.id()).with(["--from", "PATH"]).filling_in("PATH");
    let why = format!("It was moved to {new} in namespace {}, which has its state now.", new.namespace);
    Err(Denial::new(why).advice([
        Advice::run("To go back with that state, stop the new job. This prints the path of its savepoint:", stop),
        Advice::run("Start the old job from there:", restore),
        Advice::run("Or, if the new job has never run, delete it and repeat this command:", Command::on("delete", new))
            .to(Purpose::Otherwise),
    ]))
}
