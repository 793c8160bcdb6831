//! The annotations by which a job that was moved names its successor. They keep a later action from running both jobs.

use serde_json::{Value, json};

use super::creation;
use super::target::ActionTarget;
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::intent::Verb;
use crate::analysis::order::{ActionRefusal, ResolvedIntent};
use crate::analysis::plan::{Part, Step};
use crate::flink::api::resource::Resource;
use crate::flink::evidence::marks;
use crate::snapshot::{Object, ObjectRef};

/// The step that notes on a stopped job which job takes its place, unless that is noted already.
pub fn note_successor(stopped: &Object, successor: &ObjectRef, taken_over: Option<&str>) -> Option<Step> {
    if marks::moved_to(stopped).as_ref() == Some(successor) {
        return None;
    }
    let mut patch = json!({});
    marks::set(&mut patch, marks::MOVED_TO, Some(&marks::naming(successor)));
    marks::set(&mut patch, marks::TAKEN_OVER, taken_over);
    let why = "Notes which job takes its place, so that the two are not run together.";
    Some(Step::patch(stopped, Part::Main, patch, why))
}

/// Restoring a job that was moved takes the move back, so its successor is noted as moved in turn.
pub fn note_return(target: &ActionTarget, order: &ResolvedIntent) -> Result<Option<Step>, ActionRefusal> {
    if order.verb != Verb::Restore {
        return Ok(None);
    }
    let successor = marks::successor(target.view, target.object)?;
    Ok(successor.and_then(|successor| note_successor(&successor, target.object.id(), Some("true"))))
}

/// Notes that the new job has run. The old job's state is out of date from then on, even if the new job is deleted.
pub fn note_takeover(old: &Object) -> Option<Step> {
    if marks::read(old, marks::TAKEN_OVER).is_some() {
        return None;
    }
    let mut patch = json!({});
    marks::set(&mut patch, marks::TAKEN_OVER, Some("true"));
    Some(Step { overrides: true, ..Step::patch(old, Part::Main, patch, "Notes that the new job has taken over.") })
}

/// Adds to the patch of a move the note that names the new job, and takes that note off a job that starts again.
pub fn leave_note(patch: &mut Value, target: &ActionTarget, order: &ResolvedIntent) {
    if let Some(new) = &order.new_job {
        marks::set(patch, marks::MOVED_TO, Some(&marks::naming(&new.id)));
        marks::set(patch, marks::TAKEN_OVER, None);
    } else if order.verb != Verb::Suspend && marks::moved_to(target.object).is_some() {
        marks::set(patch, marks::MOVED_TO, None);
        marks::set(patch, marks::TAKEN_OVER, None);
    }
}

/// Denies the start of a job that was moved, while its successor runs or has state that it would leave behind.
pub fn require_no_successor(target: &ActionTarget, order: &ResolvedIntent) -> Result<(), ActionRefusal> {
    if order.verb == Verb::Suspend {
        return Ok(());
    }
    let Some(new) = marks::moved_to(target.object) else { return Ok(()) };
    if target.view.get(&new).known()?.is_none() {
        // The successor is deleted, but its children and pods may still be running.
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
    Err(ActionRefusal::new(why).advice(advice))
}
