//! Makes an order of an intent: which job, which edit, from which state, and by which route.

use serde_json::{Value, json};

use super::target::ActionTarget;
use super::{closing, edit, forecast, parent, previous, relocation, restore_point, savepoint, transition};
use crate::analysis::intent::{Intent, StateChoice, Verb};
use crate::analysis::order::{Denial, Order};
use crate::flink::api::spec::Spec;

pub fn make(target: &ActionTarget, intent: &Intent) -> Result<Order, Denial> {
    let verb = intent.verb;
    if verb != Verb::Restart {
        target.require_job()?;
    }
    let bare = Order::new(verb, target.job.id(), target.view.now());
    match verb {
        Verb::Savepoint => return Ok(Order { savepoint: Some(savepoint::order(target)?), ..bare }),
        Verb::Abort => return Ok(Order { job: transition::kept_by_abort(target)?, ..bare }),
        Verb::Promote => return Ok(Order { job: transition::kept_by_promotion(target)?, ..bare }),
        Verb::Move => return relocation::order(target, intent),
        _ => {}
    }
    let switches = switches(target, intent);
    let routed = |mut edit: Value| {
        for (field, value) in switches.as_object().into_iter().flatten() {
            edit["job"][field] = value.clone();
        }
        let is_direct = parent::needs_direct_route(target, verb, &edit)?;
        let closing = closing::of(target, &edit, &switches);
        Ok::<_, Denial>(Order { edit, closing, is_direct, ..bare.clone() })
    };
    let order = match (verb, &intent.state) {
        (Verb::Suspend, _) if intent.stops_with_savepoint && target.resource().is_suspended() => {
            relocation::final_savepoint(target)?;
            bare.clone()
        }
        (Verb::Suspend, _) => routed(json!({"job": {"state": "suspended"}}))?,
        (Verb::Resume, _) => routed(resume(target)?)?,
        (Verb::Rollback, Some(choice)) => {
            parent::require_rest(target, verb)?;
            let back = running(target, previous::edit(target, intent.release.as_ref())?);
            let upgrade = routed(back.clone())?;
            if *choice == StateChoice::Current && !needs_redeploy(target, &upgrade)? {
                upgrade
            } else {
                routed(redeploy(target, back, &restore_point::choose(target, intent, choice)?))?
            }
        }
        (_, Some(StateChoice::Nothing)) => {
            parent::require_rest(target, verb)?;
            routed(running(target, restart_nonce(target)))?
        }
        (_, Some(choice)) => {
            parent::require_rest(target, verb)?;
            routed(redeploy(target, running(target, json!({})), &restore_point::choose(target, intent, choice)?))?
        }
        (_, None) => routed(restart(target)?)?,
    };
    let is_wanted =
        intent.allows_savepoint && savepoint::can_be_a_way_back(target) && edit::drops_state(target, &order)?;
    let Some(savepoint) = savepoint::order(target).ok().filter(|_| is_wanted) else { return Ok(order) };
    let point_named_by = order.restore_point().and_then(|path| restore_point::witness(target, path));
    Ok(Order { savepoint: Some(savepoint), point_named_by, ..order })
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
        // A parent would give it to the new colour.
        if target.parent.is_some() && target.spec.initial_savepoint().is_some() {
            switches[closing::PATH] = Value::Null;
        }
    }
    switches
}

/// Whether the job is down with state that an ordinary upgrade would not get across, so that it has to be named.
fn needs_redeploy(target: &ActionTarget, upgrade: &Order) -> Result<bool, Denial> {
    let job = &target.job;
    if job.is_sound() || job.may_checkpoint_again() || !target.edited(&upgrade.edit)?.is_stateful() {
        return Ok(false);
    }
    Ok(forecast::of(target, upgrade).is_err() || edit::drops_state(target, upgrade)?)
}

fn running(target: &ActionTarget, mut edit: Value) -> Value {
    if target.spec.is_suspended() {
        edit["job"]["state"] = "running".into();
    }
    edit
}

fn redeploy(target: &ActionTarget, mut edit: Value, path: &str) -> Value {
    let is_same = target.spec.initial_savepoint() == Some(path);
    let waiting = target.spec.redeploy_nonce().filter(|_| is_same && edit::is_waiting(target, Spec::redeploy_nonce));
    edit["job"]["initialSavepointPath"] = path.into();
    edit["job"]["savepointRedeployNonce"] =
        waiting.unwrap_or_else(|| target.next_nonce("/job/savepointRedeployNonce")).into();
    edit
}

fn restart(target: &ActionTarget) -> Result<Value, Denial> {
    if target.spec.is_suspended() {
        return Err(Denial::new("It is suspended.").advice([target.act("To start it:", Intent::to(Verb::Resume))]));
    }
    Ok(restart_nonce(target))
}

fn restart_nonce(target: &ActionTarget) -> Value {
    let waiting = target.spec.restart_nonce().filter(|_| edit::is_waiting(target, Spec::restart_nonce));
    json!({"restartNonce": waiting.unwrap_or_else(|| target.next_nonce("/restartNonce"))})
}

fn resume(target: &ActionTarget) -> Result<Value, Denial> {
    let is_held =
        target.parent.is_some_and(|facts| facts.status.failure().is_some()) && target.resource().spec.is_suspended();
    if is_held && !target.spec.is_suspended() {
        let why = "The template says running already. The operator suspended the job, as it did not become ready.";
        return Err(Denial::new(why).advice([target.diagnose()]));
    }
    Ok(json!({"job": {"state": "running"}}))
}
