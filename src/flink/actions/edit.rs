//! The plan of every action that is an edit of the job's spec.

use serde_json::Value;

use super::case::Case;
use super::{forecast, gitops, parent, savepoint, state};
use crate::analysis::finding::Cause;
use crate::analysis::order::{Denial, Order, Verb};
use crate::analysis::plan::{HazardKind, Part, Plan, Step};
use crate::base::words::joined;
use crate::flink::api::resource::Lifecycle;
use crate::flink::api::spec::{Spec, SpecChange, Weight};
use crate::flink::deployment::causes::{CRASH_LOOP, IMAGE_PULL, RESTORE_FAILED};

const NOT_CURED_BY_A_RESTART: [Cause; 3] = [RESTORE_FAILED, CRASH_LOOP, IMAGE_PULL];

pub fn plan(case: &Case, order: &Order, plan: &mut Plan) -> Result<(), Denial> {
    plan.for_git = Some(gitops::change(case, order));
    let own = Step::patch(case.object, Part::Main, case.patch(&order.edit), purpose(order));
    let mut writes = Vec::from_iter((!case.holds(&order.edit)?).then_some(own));
    if !writes.is_empty() {
        parent::require_room(case, order)?;
        gitops::warn(case, order, plan);
    }
    if order.is_direct {
        writes.extend(parent::direct_steps(case, order)?);
    }
    let Some(last) = writes.last_mut() else { return Ok(()) };
    let forecast = match (forecast::of(case, order), &order.savepoint) {
        // A job reads as not ready for a moment while its savepoint is noted. The edit comes after the wait for that
        // savepoint, and is judged again then.
        (Err(_), Some(savepoint)) if savepoint::is_pending(case, savepoint)? => None,
        (forecast, _) => Some(forecast?),
    };
    if let Some(forecast) = &forecast {
        last.then.clone_from(&forecast.then);
        plan.warnings.extend(forecast.warnings.iter().cloned());
    }
    let loss = forecast.map_or_else(
        || Some("The job's state is dropped once its savepoint is taken.".to_owned()),
        |forecast| (!forecast.keeps_state()).then(|| forecast.loss(case)),
    );
    match (order.restore_point(), &loss) {
        (Some(path), _) => state::weigh(case, path, plan)?,
        (None, Some(loss)) => plan.hazard(HazardKind::StateLoss, loss),
        (None, None) if case.is_rewound() => plan.hazard(
            HazardKind::StateLoss,
            "A new JobManager has taken the job back to old state, and this goes on from there. \
             `restore --from latest --storage` starts it from its newest.",
        ),
        (None, None) => {}
    }
    announce_undeployed(case, order, plan);
    if order.verb == Verb::Restart
        && let Some(fault) = case.findings.iter().find(|it| it.is_fault() && NOT_CURED_BY_A_RESTART.contains(&it.cause))
    {
        plan.warnings
            .push(format!("{} A restart with the same spec and state is likely to end the same way.", fault.summary));
    }
    warn_of_restart(case, order, plan);

    plan.steps.extend(parent::retirement(case));
    let drops_state = order.restore_point().is_some() || loss.is_some();
    let way_back = match &order.savepoint {
        Some(savepoint) => {
            // Flink names only its latest savepoint, so ours may have hidden the path since that was judged.
            if savepoint::was_asked_for(case, savepoint)? {
                plan.hazards.retain(|hazard| hazard.kind != HazardKind::UncheckedPath);
            }
            savepoint::secure(case, savepoint, plan)?
        }
        None if drops_state => state::way_back(case, order, plan),
        None => None,
    };
    plan.steps.extend(writes.into_iter().map(|step| Step { way_back: way_back.clone(), ..step }));
    Ok(())
}

fn purpose(order: &Order) -> &'static str {
    match (order.verb, order.restore_point()) {
        (Verb::Suspend, _) => "Suspends the job.",
        (Verb::Resume, _) => "Resumes the job.",
        (Verb::Restart, _) => "Restarts the job.",
        (Verb::Rollback, None) => "Puts the earlier spec back.",
        (Verb::Rollback, Some(_)) => "Puts the earlier spec back, and has it deployed from this restore point.",
        _ => "Has the job deployed from this restore point.",
    }
}

/// Whether a nonce is in the spec, and the operator has yet to act on it.
pub fn is_waiting(case: &Case, nonce: fn(&Spec) -> Option<i64>) -> bool {
    case.resource().record().and_then(Result::ok).is_some_and(|record| nonce(&record) != nonce(case.spec))
        && case.parent.is_none_or(|facts| facts.status.failure().is_none() && facts.start().is_some())
}

/// A parent restarts its job by a cutover, which nothing tells from that of a release.
fn warn_of_restart(case: &Case, order: &Order, plan: &mut Plan) {
    let child = &case.resource().spec;
    let is_to_cutover = order.restore_point().is_some_and(|path| child.initial_savepoint() == Some(path));
    if order.verb == Verb::Rollback && case.parent.is_some() && is_to_cutover && child.restart_nonce().is_some() {
        let why =
            "This is the savepoint of the last cutover. If that was a restart after the release, the release wrote it.";
        plan.warnings.push(why.to_owned());
    }
}

/// What was applied and does not run goes out with any edit.
fn announce_undeployed(case: &Case, order: &Order, plan: &mut Plan) {
    let resource = case.resource();
    let (mut changes, was_given_up) = match case.parent {
        Some(facts) => (parent::undeployed(case), facts.status.failure().is_some()),
        None => (
            resource.deployed().map(|deployed| resource.changes_since(case.view, &deployed)).unwrap_or_default(),
            resource.lifecycle == Lifecycle::RolledBack,
        ),
    };
    changes.retain(|change| change.weight > Weight::Ignore && !change.is_job_state() && !is_in(&order.edit, change));
    if changes.is_empty() {
        return;
    }
    let paths = joined(changes.iter().map(|change| &change.difference.path));
    if was_given_up && order.verb != Verb::Rollback {
        let why = format!(
            "This also deploys a change that failed or was dropped: {paths}. `rollback --state current` takes that out of the spec first."
        );
        plan.hazard(HazardKind::UndeployedChange, why);
    } else {
        plan.warnings.push(format!("This also deploys what was applied and is not running yet: {paths}."));
    }
}

fn is_in(edit: &Value, change: &SpecChange) -> bool {
    let below = |edit, key| if Value::is_object(edit) { Value::get(edit, key) } else { Some(edit) };
    change.difference.path.keys().try_fold(edit, below).is_some()
}
