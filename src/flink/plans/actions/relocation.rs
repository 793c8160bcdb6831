//! Plans `move`, which stops a job with a savepoint, and only then creates its successor from that savepoint.
//!
//! The old object stays, suspended, with a note that names the new one. That keeps a later action from running both.

use serde_json::json;

use super::fields::PATH;
use super::target::ActionTarget;
use super::{closing, creation, edit, move_notes};
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::order::{ActionRefusal, NewJob, ResolvedIntent};
use crate::analysis::plan::{Action, Step, after_steps};
use crate::analysis::restore_point::Source;
use crate::flink::api::resource::Resource;
use crate::flink::evidence::marks;
use crate::flink::evidence::storage::is_local;
use crate::flink::plans::draft::Draft;
use crate::flink::state::directories::savepoint_root;
use crate::flink::state::durability;
use crate::flink::state::first_start::FINAL_SAVEPOINT;
use crate::flink::state::restore_points::RestorePoints;

pub fn order(target: &ActionTarget, intent: &Intent) -> Result<ResolvedIntent, ActionRefusal> {
    let new = creation::new_job(intent)?;
    if new.id == *target.object.id() {
        return Err(ActionRefusal::new(
            "The manifest is of this very job. A move needs another name, namespace or kind.",
        ));
    }
    creation::require_free_name(target.view, &new.id)?;
    if let Some(successor) = marks::successor(target.view, target.object)? {
        return Err(ActionRefusal::new(format!("It has been moved already, to {}.", successor.id())));
    }
    let mut order =
        ResolvedIntent { new_job: Some(new), ..ResolvedIntent::new(Verb::Move, target.job.id(), target.view.now()) };
    if !target.spec.is_suspended() {
        let switches = json!({"upgradeMode": "savepoint"});
        order.edit = json!({"job": {"state": "suspended", "upgradeMode": "savepoint"}});
        order.closing = closing::patch(target, &order.edit, &switches);
    }
    Ok(order)
}

pub fn plan(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) -> Result<(), ActionRefusal> {
    let Some(new) = &order.new_job else { return Ok(()) };
    edit::plan(target, &ResolvedIntent { verb: Verb::Suspend, ..order.clone() }, draft)?;
    if draft.steps.is_empty() {
        draft.steps.extend(move_notes::note_successor(target.object, &new.id, None));
    }
    let has_stopped = target.spec.is_suspended() && target.resources().all(Resource::is_paused);
    let path = if has_stopped { final_savepoint(target)? } else { FINAL_SAVEPOINT.to_owned() };
    if !has_stopped {
        let why = "The new job is created only once the old one has stopped, so the two never run together.";
        draft.steps.push(Step::new(&target.resource().object, Action::AwaitSavepoint, why));
    }
    let suspended = after_steps(target.view, &draft.steps).existing(target.object.id())?;
    draft.closing.extend(closing::step(&suspended, &order.closing));
    draft.closing.extend(move_notes::note_takeover(&suspended));
    let object = creation::object(new, &json!({"job": {PATH: path}}))?;
    if creation::add_steps(target.given, target.view, order, new, &object, draft)? {
        warn_of_resume(target, draft);
        check_savepoint_is_reachable(target, new, draft)?;
    }
    Ok(())
}

/// The savepoint with which a suspended job has stopped.
pub fn final_savepoint(target: &ActionTarget) -> Result<String, ActionRefusal> {
    let points = RestorePoints::of(&target.job);
    if let Some(point) = points.known.first()
        && point.source == Source::End
        && !point.is_checkpoint()
    {
        return Ok(point.path.clone());
    }
    let why = "It is suspended, and did not stop with a savepoint. So nothing holds exactly the state that it had.";
    Err(ActionRefusal::new(why)
        .advice([target.act("Start it again, and then repeat this command:", Intent::to(Verb::Resume))]))
}

fn warn_of_resume(target: &ActionTarget, draft: &mut Draft) {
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

/// Warns if the new job may be unable to read the savepoint. By the time that shows, the old job has been stopped.
fn check_savepoint_is_reachable(target: &ActionTarget, new: &NewJob, draft: &mut Draft) -> Result<(), ActionRefusal> {
    let namespace = &new.id.namespace;
    let is_elsewhere = namespace != target.object.namespace();
    let Some(directory) = savepoint_root(&target.job).filter(|directory| is_local(directory)) else {
        if is_elsewhere {
            draft.warnings.push(format!("The job's account in {namespace} must be able to read the savepoint."));
        }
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
