//! Makes an order of an intent: which job, which edit, from which state, and by which route.

use serde_json::{Value, json};

use super::case::Case;
use super::{edit, forecast, parent, previous, savepoint, state, transition};
use crate::analysis::order::{Denial, Intent, Order, StateChoice, Verb};
use crate::analysis::preview::Start;
use crate::flink::api::spec::Spec;

pub fn make(case: &Case, intent: &Intent) -> Result<Order, Denial> {
    let verb = intent.verb;
    if verb != Verb::Restart {
        case.require_job()?;
    }
    let (started, job) = (case.view.now(), case.job.id().clone());
    let bare = Order { verb, started, job, edit: json!({}), is_direct: false, savepoint: None };
    match verb {
        Verb::Savepoint => return Ok(Order { savepoint: Some(savepoint::order(case)?), ..bare }),
        Verb::Abort => return Ok(Order { job: transition::kept_by_abort(case)?, ..bare }),
        Verb::Promote => return Ok(Order { job: transition::kept_by_promotion(case)?, ..bare }),
        _ => {}
    }
    let routed = |edit: Value| {
        let is_direct = parent::needs_direct_route(case, verb, &edit)?;
        Ok::<_, Denial>(Order { edit, is_direct, ..bare.clone() })
    };
    let order = match (verb, &intent.state) {
        (Verb::Suspend, _) => routed(json!({"job": {"state": "suspended"}}))?,
        (Verb::Resume, _) => routed(resume(case)?)?,
        (Verb::Rollback, Some(choice)) => {
            parent::require_rest(case, verb)?;
            let back = running(case, previous::edit(case, intent.release.as_ref())?);
            let upgrade = routed(back.clone())?;
            if *choice == StateChoice::Current && carries_state(case, &upgrade) {
                upgrade
            } else {
                routed(redeploy(case, back, &state::choose(case, choice)?))?
            }
        }
        (_, Some(choice)) => {
            parent::require_rest(case, verb)?;
            routed(redeploy(case, running(case, json!({})), &state::choose(case, choice)?))?
        }
        (_, None) => routed(restart(case)?)?,
    };
    let drops_state = order.restore_point().is_some()
        || matches!(forecast::of(case, &order), Ok(forecast) if !forecast.keeps_state() && !case.holds(&order.edit)?);
    let savepoint = savepoint::order(case).ok().filter(|_| savepoint::is_likely_to_succeed(case));
    Ok(Order { savepoint: savepoint.filter(|_| drops_state && intent.allows_savepoint), ..order })
}

/// Whether an ordinary upgrade gets the job's state across, or there is none that was meant to be kept.
fn carries_state(case: &Case, upgrade: &Order) -> bool {
    if case.is_rewound() {
        return false;
    }
    match forecast::of(case, upgrade) {
        Ok(forecast) if forecast.start == Start::Empty => {
            case.is_sound() || case.edited(&upgrade.edit).is_ok_and(|spec| !spec.is_stateful())
        }
        Ok(_) => true,
        Err(_) => case.is_sound(),
    }
}

fn running(case: &Case, mut edit: Value) -> Value {
    if case.spec.is_suspended() {
        edit["job"]["state"] = "running".into();
    }
    edit
}

fn redeploy(case: &Case, mut edit: Value, path: &str) -> Value {
    let is_same = case.spec.initial_savepoint() == Some(path);
    let waiting = case.spec.redeploy_nonce().filter(|_| is_same && edit::is_waiting(case, Spec::redeploy_nonce));
    edit["job"]["initialSavepointPath"] = path.into();
    edit["job"]["savepointRedeployNonce"] =
        waiting.unwrap_or_else(|| case.next_nonce("/job/savepointRedeployNonce")).into();
    edit
}

fn restart(case: &Case) -> Result<Value, Denial> {
    if case.spec.is_suspended() {
        return Err(Denial::new("It is suspended.").advice([case.run("To start it:", "resume", [])]));
    }
    let waiting = case.spec.restart_nonce().filter(|_| edit::is_waiting(case, Spec::restart_nonce));
    Ok(json!({"restartNonce": waiting.unwrap_or_else(|| case.next_nonce("/restartNonce"))}))
}

fn resume(case: &Case) -> Result<Value, Denial> {
    let is_held =
        case.parent.is_some_and(|facts| facts.status.failure().is_some()) && case.resource().spec.is_suspended();
    if is_held && !case.spec.is_suspended() {
        let why = "The template says running already. The operator suspended the job, as it did not become ready.";
        return Err(Denial::new(why).advice([case.diagnose()]));
    }
    Ok(json!({"job": {"state": "running"}}))
}
