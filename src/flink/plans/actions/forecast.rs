//! Predicts what the operator does with an order, and refuses the order if that is not what it asks for.

use super::parent;
use super::target::ActionTarget;
use crate::analysis::advice::Advice;
use crate::analysis::intent::Intent;
use crate::analysis::order::{ActionRefusal, ResolvedIntent};
use crate::analysis::plan::{Part, Step as PlanStep};
use crate::analysis::preview::Start;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::Spec;
use crate::flink::model::bluegreen::{ParentFacts, Row, SkippedCleanup};
use crate::flink::model::job::{self, Hold, Origin, Pass, Step, words};
use crate::flink::plans::effect;
use crate::flink::preview::bluegreen::strands_green;

pub struct Forecast {
    /// What the operator does, in words.
    pub then: String,
    /// Where the job starts from. For a suspension, this is where a later resume starts from.
    start: Start,
    pub warnings: Vec<String>,
}

/// The forecast for an order, or a denial if the job would start or stop in another way than was asked.
pub fn of(target: &ActionTarget, order: &ResolvedIntent) -> Result<Forecast, ActionRefusal> {
    let forecast = match target.parent {
        Some(_) if order.is_direct => of_write(target, parent::spec_for_child(target, order)?)?,
        Some(_) => of_template(target, order)?,
        None => of_write(target, target.edited(&order.edit)?)?,
    };
    if let Some(path) = order.restore_point() {
        if forecast.start != Start::InitialSavepoint(path.to_owned()) {
            let why = format!("The job would not start from {path}. {}", forecast.then);
            return Err(ActionRefusal::new(why).advice([target.diagnose()]));
        }
        return Ok(forecast);
    }
    if order.starts_empty() && forecast.start != Start::Empty {
        let why = format!("The operator would not start the job without state. {}", forecast.then);
        let anew = "Delete the job, and create it again with `kubectl bluegreen restore -f MANIFEST --from none`.";
        return Err(ActionRefusal::new(why).advice([Advice::say(anew)]));
    }
    if order.stops_with_savepoint() && forecast.start != Start::NewSavepoint {
        let why = format!("Only a running job can stop with a savepoint, and it is {}.", target.resource().condition());
        return Err(ActionRefusal::new(why).advice([target.list_restore_points()]));
    }
    Ok(forecast)
}

fn of_write(target: &ActionTarget, spec: Spec) -> Result<Forecast, ActionRefusal> {
    let pass = job::after_write(target.given, target.view, target.resource(), spec.clone());
    of_pass(target, &Resource { spec, ..target.resource().clone() }, &pass)
}

fn of_pass(target: &ActionTarget, after: &Resource, pass: &Pass) -> Result<Forecast, ActionRefusal> {
    if let Some(objection) = pass.objections.iter().find(|objection| objection.is_certain) {
        return Err(refused_spec(&objection.reason));
    }
    let then = words::next(after, pass, true);
    if matches!(pass.step, Step::Hold(Hold::SessionClusterMissing | Hold::SessionClusterNotReady)) {
        return Err(ActionRefusal::new("Its session cluster is not ready.").advice([target.diagnose()]));
    }
    let outcome = pass.outcome();
    if matches!(outcome, Step::Hold(_) | Step::Fail(_)) || outcome.origin() == Some(&Origin::Lost) {
        let why = format!(
            "The job is not running, and the operator does not know its state. This is what it would do: {then}"
        );
        let restore = target.act("Start it from its newest state:", Intent::restore_latest_on_storage());
        return Err(ActionRefusal::new(why).advice([restore, target.diagnose()]));
    }
    let start = outcome.origin().map(Origin::start).unwrap_or_default();
    let mut warnings = Vec::new();
    if start == Start::NewSavepoint && target.job.keeps_failing() {
        let doubt = "The job may fail before that savepoint is taken. The operator then tries again, or uses its last checkpoint.";
        warnings.push(doubt.to_owned());
    }
    Ok(Forecast { then, start, warnings })
}

fn of_template(target: &ActionTarget, order: &ResolvedIntent) -> Result<Forecast, ActionRefusal> {
    let mut steps = Vec::from_iter(parent::await_terminating_child(target));
    steps.push(PlanStep::patch(target.object, Part::Main, target.patch(&order.edit), ""));
    let after = effect::parent_after(target.given, target.view, target.object, &steps)?;
    if let Some(skipped) = after.start().and_then(|(colour, _)| after.skipped_cleanup(colour)) {
        let why = format!("{} {}.", skipped.danger(), skipped.evidence);
        return Err(ActionRefusal::new(why).advice([SkippedCleanup::restart(&after)]));
    }
    if let Some(reason) = after.refusal() {
        return Err(refused_spec(&reason).advice([target.diagnose()]));
    }
    if let Some(why) = blockage(&after) {
        return Err(ActionRefusal::new(why).advice([target.diagnose()]));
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

/// Why the parent would not pass the edit on to a child, or would do so without a new savepoint.
fn blockage(after: &ParentFacts) -> Option<String> {
    let is_passed_on =
        after.pass.as_ref().is_some_and(|pass| pass.obstacle.is_none() && !matches!(pass.row, Row::Drop | Row::Hold));
    if !is_passed_on {
        return Some(after.next_pass());
    }
    let starts_transition =
        matches!(after.row(), Some(Row::TriggerSavepoint | Row::PollSavepoint | Row::StartTransition));
    if starts_transition && after.stale_trigger().is_some() {
        let why = "The status holds the savepoint request of an earlier transition, so the operator would take no new savepoint.";
        return Some(why.to_owned());
    }
    None
}

fn refused_spec(reason: &str) -> ActionRefusal {
    ActionRefusal::new(format!("The operator would refuse the spec: {}.", reason.trim_end_matches('.')))
}
