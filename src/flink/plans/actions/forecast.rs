//! What the models say the operator does with an order, and whether that is what the order means.

use super::parent;
use super::target::ActionTarget;
use crate::analysis::advice::Advice;
use crate::analysis::intent::Intent;
use crate::analysis::order::{Denial, Order};
use crate::analysis::plan::{Part, Step as PlanStep};
use crate::analysis::preview::Start;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::Spec;
use crate::flink::model::bluegreen::{ParentFacts, Row, SkippedCleanup};
use crate::flink::model::job::{self, Hold, Origin, Pass, Step, words};
use crate::flink::plans::effect;
use crate::flink::preview::bluegreen::strands_green;

pub struct Forecast {
    pub then: String,
    /// For a suspension, the start of the resume.
    start: Start,
    pub warnings: Vec<String>,
}

/// It is denied where the operator would not do as the order means.
pub fn of(target: &ActionTarget, order: &Order) -> Result<Forecast, Denial> {
    let forecast = match target.parent {
        Some(_) if order.is_direct => of_write(target, parent::spec_for_child(target, order)?)?,
        Some(_) => of_template(target, order)?,
        None => of_write(target, target.edited(&order.edit)?)?,
    };
    match order.restore_point() {
        Some(path) if forecast.start != Start::InitialSavepoint(path.to_owned()) => {
            let why = format!("The job would not start from {path}. {}", forecast.then);
            Err(Denial::new(why).advice([target.diagnose()]))
        }
        None if order.starts_empty() && forecast.start != Start::Empty => {
            let why = format!("The operator would not start the job without state. {}", forecast.then);
            let anew = "Delete the job, and create it again with `kubectl bluegreen restore -f MANIFEST --from none`.";
            Err(Denial::new(why).advice([Advice::say(anew)]))
        }
        None if order.stops_with_savepoint() && forecast.start != Start::NewSavepoint => {
            let why =
                format!("Only a running job can stop with a savepoint, and it is {}.", target.resource().condition());
            Err(Denial::new(why).advice([target.run(
                "These are the restore points that it has:",
                "restore-points",
                [],
            )]))
        }
        _ => Ok(forecast),
    }
}

fn of_write(target: &ActionTarget, spec: Spec) -> Result<Forecast, Denial> {
    let pass = job::after_write(target.given, target.view, target.resource(), spec.clone());
    of_pass(target, &Resource { spec, ..target.resource().clone() }, &pass)
}

fn of_pass(target: &ActionTarget, after: &Resource, pass: &Pass) -> Result<Forecast, Denial> {
    if let Some(objection) = pass.objections.iter().find(|objection| objection.is_certain) {
        return Err(refused_spec(&objection.reason));
    }
    let then = words::next(after, pass, true);
    let start = match (&pass.step, pass.outcome()) {
        (Step::Hold(Hold::SessionClusterMissing | Hold::SessionClusterNotReady), _) => {
            return Err(Denial::new("Its session cluster is not ready.").advice([target.diagnose()]));
        }
        (_, step) if matches!(step, Step::Hold(_) | Step::Fail(_)) || step.origin() == Some(&Origin::Lost) => {
            let why = format!(
                "The job is not running, and the operator does not know its state. This is what it would do: {then}"
            );
            let restore = target.act("Start it from its newest state:", Intent::restore_latest_on_storage());
            return Err(Denial::new(why).advice([restore, target.diagnose()]));
        }
        (_, step) => step.origin().map(Origin::start).unwrap_or_default(),
    };
    let is_doubtful = start == Start::NewSavepoint && target.job.keeps_failing();
    let doubt =
        "The job may fail before that savepoint is taken. The operator then tries again, or uses its last checkpoint.";
    Ok(Forecast { then, start, warnings: Vec::from_iter(is_doubtful.then(|| doubt.to_owned())) })
}

fn of_template(target: &ActionTarget, order: &Order) -> Result<Forecast, Denial> {
    let edit = PlanStep::patch(target.object, Part::Main, target.patch(&order.edit), "");
    let steps: Vec<_> = parent::retirement(target).into_iter().chain([edit]).collect();
    let after = effect::parent_after(target.given, target.view, target.object, &steps)?;
    if let Some(skipped) = after.start().and_then(|(colour, _)| after.skipped_cleanup(colour)) {
        let why = format!("{} {}.", skipped.danger(), skipped.evidence);
        return Err(Denial::new(why).advice([SkippedCleanup::restart(&after)]));
    }
    if let Some(reason) = after.refusal() {
        return Err(refused_spec(&reason).advice([target.diagnose()]));
    }
    if let Some(why) = blockage(&after) {
        return Err(Denial::new(why).advice([target.diagnose()]));
    }
    let start = match after.rewrite() {
        Some(rewrite) => {
            of_pass(target, &Resource { spec: rewrite.spec, ..(**rewrite.child).clone() }, &rewrite.pass)?.start
        }
        None => after.start().map(|(_, start)| start).unwrap_or_default(),
    };
    let warnings = Vec::from_iter(strands_green(&after).map(|finding| finding.summary));
    Ok(Forecast { then: after.next(), start, warnings })
}

/// Why the parent would not pass the edit on as it is meant.
fn blockage(after: &ParentFacts) -> Option<String> {
    let is_passed_on =
        after.pass.as_ref().is_some_and(|pass| pass.obstacle.is_none() && !matches!(pass.row, Row::Drop | Row::Hold));
    if !is_passed_on {
        return Some(after.next_pass());
    }
    let starts_transition =
        matches!(after.row(), Some(Row::TriggerSavepoint | Row::PollSavepoint | Row::StartTransition));
    let stale =
        "The status holds the savepoint request of an earlier transition, so the operator would take no new savepoint.";
    (starts_transition && after.stale_trigger().is_some()).then(|| stale.to_owned())
}

fn refused_spec(reason: &str) -> Denial {
    Denial::new(format!("The operator would refuse the spec: {}.", reason.trim_end_matches('.')))
}
