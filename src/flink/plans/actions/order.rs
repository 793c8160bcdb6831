//! Turns an intent into an order, by choosing the job, the edit, the state to start from, and the route of the edit.

use serde_json::{Value, json};

use super::target::ActionTarget;
use super::{closing, edit, fields, forecast, parent, previous, relocation, restore_point, savepoint, transition};
use crate::analysis::intent::{Intent, StateChoice, Verb};
use crate::analysis::order::{ActionRefusal, ResolvedIntent};
use crate::flink::api::spec::Spec;

pub fn make(target: &ActionTarget, intent: &Intent) -> Result<ResolvedIntent, ActionRefusal> {
    let verb = intent.verb;
    if verb != Verb::Restart {
        target.require_job()?;
    }
    let bare = ResolvedIntent::new(verb, target.job.id(), target.view.now());
    match verb {
        Verb::Savepoint => Ok(ResolvedIntent { savepoint: Some(savepoint::order(target)?), ..bare }),
        Verb::Abort => Ok(ResolvedIntent { job: transition::kept_by_abort(target)?, ..bare }),
        Verb::Promote => Ok(ResolvedIntent { job: transition::kept_by_promotion(target)?, ..bare }),
        Verb::Move => relocation::order(target, intent),
        Verb::Restore | Verb::Restart | Verb::Suspend | Verb::Resume | Verb::Rollback => {
            let order = order_edit(target, intent, bare)?;
            with_safety_savepoint(target, intent, order)
        }
    }
}

fn order_edit(target: &ActionTarget, intent: &Intent, bare: ResolvedIntent) -> Result<ResolvedIntent, ActionRefusal> {
    let verb = intent.verb;
    let edit = match (verb, &intent.state) {
        (Verb::Suspend, _) => {
            if intent.stops_with_savepoint && target.resource().is_suspended() {
                relocation::final_savepoint(target)?;
                return Ok(bare);
            }
            json!({"job": {"state": "suspended"}})
        }
        (Verb::Resume, _) => resume(target)?,
        (Verb::Rollback, Some(choice)) => {
            parent::require_no_transition(target, verb)?;
            let back = with_state_running(target, previous::edit(target, intent.release.as_ref())?);
            let upgrade = with_edit(target, intent, bare.clone(), back.clone())?;
            if *choice == StateChoice::Current && !needs_redeploy(target, &upgrade)? {
                return Ok(upgrade);
            }
            with_redeploy(target, back, &restore_point::choose(target, intent, choice)?)
        }
        (_, Some(StateChoice::Nothing)) => {
            parent::require_no_transition(target, verb)?;
            with_state_running(target, restart_nonce(target))
        }
        (_, Some(choice)) => {
            parent::require_no_transition(target, verb)?;
            let edit = with_state_running(target, json!({}));
            with_redeploy(target, edit, &restore_point::choose(target, intent, choice)?)
        }
        (_, None) => restart(target)?,
    };
    with_edit(target, intent, bare, edit)
}

/// Completes an order with its edit, the route that the edit takes, and the patch that undoes its temporary fields.
fn with_edit(
    target: &ActionTarget,
    intent: &Intent,
    bare: ResolvedIntent,
    mut edit: Value,
) -> Result<ResolvedIntent, ActionRefusal> {
    let switches = switches(target, intent);
    for (field, value) in switches.as_object().into_iter().flatten() {
        edit["job"][field] = value.clone();
    }
    let is_direct = parent::needs_direct_route(target, intent.verb, &edit)?;
    let closing = closing::patch(target, &edit, &switches);
    Ok(ResolvedIntent { edit, closing, is_direct, ..bare })
}

/// Has a savepoint taken first, if the order drops state and the job is able to take one.
fn with_safety_savepoint(
    target: &ActionTarget,
    intent: &Intent,
    order: ResolvedIntent,
) -> Result<ResolvedIntent, ActionRefusal> {
    let is_wanted =
        intent.allows_savepoint && savepoint::can_be_a_way_back(target) && edit::drops_state(target, &order)?;
    let Ok(savepoint) = savepoint::order(target) else { return Ok(order) };
    if !is_wanted {
        return Ok(order);
    }
    let point_named_by = order.restore_point().and_then(|path| restore_point::witness(target, path));
    Ok(ResolvedIntent { savepoint: Some(savepoint), point_named_by, ..order })
}

/// The fields under `job` that the intent needs for this one stop or start.
fn switches(target: &ActionTarget, intent: &Intent) -> Value {
    let mut switches = json!({});
    if intent.may_skip_state {
        switches["allowNonRestoredState"] = true.into();
    }
    if intent.stops_with_savepoint {
        switches["upgradeMode"] = "savepoint".into();
    }
    // The operator refuses a redeploy that has no path, so this is an upgrade that carries nothing over.
    if intent.state == Some(StateChoice::Nothing) {
        switches["upgradeMode"] = "stateless".into();
        // A parent would start the new colour from that path.
        if target.parent.is_some() && target.spec.initial_savepoint().is_some() {
            switches[fields::PATH] = Value::Null;
        }
    }
    switches
}

/// Whether the job is down, and an ordinary upgrade would not keep its state. The restore point must then be named.
fn needs_redeploy(target: &ActionTarget, upgrade: &ResolvedIntent) -> Result<bool, ActionRefusal> {
    let job = &target.job;
    if job.is_sound() || job.may_checkpoint_again() || !target.edited(&upgrade.edit)?.is_stateful() {
        return Ok(false);
    }
    Ok(forecast::of(target, upgrade).is_err() || edit::drops_state(target, upgrade)?)
}

fn with_state_running(target: &ActionTarget, mut edit: Value) -> Value {
    if target.spec.is_suspended() {
        edit["job"]["state"] = "running".into();
    }
    edit
}

/// Adds a redeploy from `path` to the edit. If the same redeploy is pending already, its nonce is used again.
fn with_redeploy(target: &ActionTarget, mut edit: Value, path: &str) -> Value {
    let is_same_path = target.spec.initial_savepoint() == Some(path);
    let nonce = match target.spec.redeploy_nonce() {
        Some(pending) if is_same_path && edit::is_nonce_pending(target, Spec::redeploy_nonce) => pending,
        _ => target.next_nonce("/job/savepointRedeployNonce"),
    };
    edit["job"][fields::PATH] = path.into();
    edit["job"][fields::NONCE] = nonce.into();
    edit
}

fn restart(target: &ActionTarget) -> Result<Value, ActionRefusal> {
    if target.spec.is_suspended() {
        return Err(
            ActionRefusal::new("It is suspended.").advice([target.act("To start it:", Intent::to(Verb::Resume))])
        );
    }
    Ok(restart_nonce(target))
}

/// The edit that restarts the job. If a restart is pending already, its nonce is used again.
fn restart_nonce(target: &ActionTarget) -> Value {
    let nonce = match target.spec.restart_nonce() {
        Some(pending) if edit::is_nonce_pending(target, Spec::restart_nonce) => pending,
        _ => target.next_nonce("/restartNonce"),
    };
    json!({"restartNonce": nonce})
}

fn resume(target: &ActionTarget) -> Result<Value, ActionRefusal> {
    let is_held =
        target.parent.is_some_and(|facts| facts.status.failure().is_some()) && target.resource().spec.is_suspended();
    if is_held && !target.spec.is_suspended() {
        let why = "The template says running already. The operator suspended the job, as it did not become ready.";
        return Err(ActionRefusal::new(why).advice([target.diagnose()]));
    }
    Ok(json!({"job": {"state": "running"}}))
}
