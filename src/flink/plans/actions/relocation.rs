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
use crate::flink::state::durability;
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
        draft.steps.extend(note_successor(target.object, &new.id, None));
    }
    let has_stopped = target.spec.is_suspended() && target.resources().all(Resource::is_paused);
    let path = if has_stopped { final_savepoint(target)? } else { FINAL_SAVEPOINT.to_owned() };
    if !has_stopped {
        let why = "The new job is created only once the old one has stopped, so the two never run together.";
        draft.steps.push(Step::new(&target.resource().object, Action::AwaitSavepoint, why));
    }
    let suspended = after_steps(target.view, &draft.steps).existing(target.object.id())?;
    draft.closing.extend(closing::step(&suspended, &order.closing));
    draft.closing.extend(note_takeover(&suspended));
    let object = creation::object(new, &json!({"job": {PATH: path}}))?;
    if creation::add_steps(target.given, target.view, order, new, &object, draft)? {
        warn(target, draft);
        check_reach(target, new, draft)?;
    }
    Ok(())
}

fn note_successor(stopped: &Object, successor: &ObjectRef, taken_over: Option<&str>) -> Option<Step> {
    if marks::moved_to(stopped).as_ref() == Some(successor) {
        return None;
    }
    let mut patch = json!({});
    marks::set(&mut patch, marks::MOVED_TO, Some(&marks::naming(successor)));
    marks::set(&mut patch, marks::TAKEN_OVER, taken_over);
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
    Ok(successor.and_then(|successor| note_successor(&successor, target.object.id(), Some("true"))))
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

fn warn(target: &ActionTarget, draft: &mut Draft) {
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
}

/// The old job is stopped before the new one shows whether it can read the savepoint.
fn check_reach(target: &ActionTarget, new: &NewJob, draft: &mut Draft) -> Result<(), Denial> {
    let namespace = &new.id.namespace;
    let is_elsewhere = namespace != target.object.namespace();
    let Some(directory) = savepoint_root(&target.job).filter(|directory| is_local(directory)) else {
        draft.warnings.extend(
            is_elsewhere.then(|| format!("The job's account in {namespace} must be able to read the savepoint.")),
        );
        return Ok(());
    };
    let doubt = if durability::is_on_another_volume(target.spec, &creation::spec_of(new)?, &directory) {
        "the manifest does not mount the old job's volume there".to_owned()
    } else if is_elsewhere {
        format!("nothing shows that pods in {namespace} have the same volume there")
    } else {
        return Ok(());
    };
    draft.hazard(HazardKind::UncheckedPath, format!("The savepoint goes to {directory}, and {doubt}."));
    Ok(())
}

/// Once the new job has run, the old one's own state is out of date, even if the new one is deleted.
pub fn note_takeover(old: &Object) -> Option<Step> {
    if marks::read(old, marks::TAKEN_OVER).is_some() {
        return None;
    }
    let mut patch = json!({});
    marks::set(&mut patch, marks::TAKEN_OVER, Some("true"));
    Some(Step { overrides: true, ..Step::patch(old, Part::Main, patch, "Notes that the new job has taken over.") })
}

/// Adds to the patch of a move the note that names the new job, and takes that note off a job that starts again.
pub fn leave_note(patch: &mut Value, target: &ActionTarget, order: &Order) {
    if let Some(new) = &order.new_job {
        marks::set(patch, marks::MOVED_TO, Some(&marks::naming(&new.id)));
        marks::set(patch, marks::TAKEN_OVER, None);
    } else if order.verb != Verb::Suspend && marks::moved_to(target.object).is_some() {
        marks::set(patch, marks::MOVED_TO, None);
        marks::set(patch, marks::TAKEN_OVER, None);
    }
}

/// Denies the start of a job that was moved, while its successor runs or has state that it would leave behind.
pub fn require_no_successor(target: &ActionTarget, order: &Order) -> Result<(), Denial> {
    let Some(new) = marks::moved_to(target.object).filter(|_| order.verb != Verb::Suspend) else { return Ok(()) };
    if target.view.get(&new).known()?.is_none() {
        // Its children and pods go some time after it.
        return creation::require_free_name(target.view, &new);
    }
    let has_stopped =
        ActionTarget::open(target.given, target.view, &new, None, |new| Ok(new.resources().all(Resource::is_paused)));
    if order.verb == Verb::Restore && has_stopped.unwrap_or(false) {
        return Ok(());
    }
    let stop = Command::plugin("suspend", &new).with(["--savepoint"]);
    let restore = Command::plugin("restore", target.object.id()).with(["--from", "PATH"]).filling_in("PATH");
    let mut advice = vec![
        Advice::run("If the new job has run, stop it. This prints the path of its savepoint:", stop),
        Advice::run("Start the old job from there:", restore),
    ];
    if marks::read(target.object, marks::TAKEN_OVER).is_none() {
        let text =
            "Or, if it has never run, delete it and repeat this command. The plugin's roles do not have that right:";
        let delete = Command::on("delete", &new).with(["--cascade=foreground"]);
        advice.push(Advice::run(text, delete).to(Purpose::Otherwise));
    }
    let why = format!("It was moved to {new} in namespace {}, and the two must not run together.", new.namespace);
    Err(Denial::new(why).advice(advice))
}
