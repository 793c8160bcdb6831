//! What the models say of an order: what the operator does, and from which state the job starts.

use super::case::Case;
use super::parent;
use crate::analysis::finding::Severity;
use crate::analysis::order::{Denial, Order};
use crate::analysis::preview::{Reaction, Start};
use crate::compare::applied;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::Spec;
use crate::flink::bluegreen::causes::{GREEN_STRANDED, STALE_SAVEPOINT_TRIGGER};
use crate::flink::bluegreen::{self, ParentFacts, SkippedCleanup};
use crate::flink::deployment::causes::JOB_FAILING;
use crate::flink::deployment::model::{self, Hold, Origin, Pass, Step};
use crate::flink::deployment::preview::words;

pub struct Forecast {
    pub then: String,
    /// For a suspension, the start of the resume.
    pub start: Start,
    pub warnings: Vec<String>,
}

impl Forecast {
    pub fn keeps_state(&self) -> bool {
        !matches!(self.start, Start::Empty | Start::InitialSavepoint(_))
    }

    pub fn loss(&self, case: &Case) -> String {
        match &self.start {
            _ if !case.spec.has_job() => "Without HA, the restart ends every job on this cluster.".to_owned(),
            Start::InitialSavepoint(path) => format!("The job starts from {path}, and loses all state since."),
            _ if case.spec.is_stateful() => "The job's state is not carried over: it starts with none.".to_owned(),
            _ => "The job starts with no state, as job.upgradeMode is stateless.".to_owned(),
        }
    }
}

/// It is denied where the operator would not do as the order means.
pub fn of(case: &Case, order: &Order) -> Result<Forecast, Denial> {
    let forecast = match case.parent {
        Some(_) if order.is_direct => of_write(case, case.resource(), parent::spec_for_child(case, order)?)?,
        Some(facts) => of_template(case, facts, order)?,
        None => of_write(case, case.resource(), case.edited(&order.edit)?)?,
    };
    match order.restore_point() {
        Some(path) if forecast.start != Start::InitialSavepoint(path.to_owned()) => {
            let why = format!("The job would not start from {path}. {}", forecast.then);
            Err(Denial::new(why).advice([case.diagnose()]))
        }
        _ => Ok(forecast),
    }
}

fn of_write(case: &Case, live: &Resource, spec: Spec) -> Result<Forecast, Denial> {
    let pass = model::after_write(case.given, case.view, live, spec.clone());
    of_pass(case, &Resource { spec, ..live.clone() }, &pass)
}

fn of_pass(case: &Case, after: &Resource, pass: &Pass) -> Result<Forecast, Denial> {
    if let Some(objection) = pass.objections.iter().find(|objection| objection.is_certain) {
        return Err(Denial::new(format!(
            "The operator would refuse the spec: {}.",
            objection.reason.trim_end_matches('.')
        )));
    }
    let then = words::next(after, pass, true);
    let start = match (&pass.step, pass.outcome()) {
        (Step::Hold(Hold::SessionClusterMissing | Hold::SessionClusterNotReady), _) => {
            return Err(Denial::new("Its session cluster is not ready.").advice([case.diagnose()]));
        }
        (_, step) if matches!(step, Step::Hold(_) | Step::Fail(_)) || step.origin() == Some(&Origin::Lost) => {
            let restore = case.run("Start it from its newest state:", "restore", ["--from", "latest", "--storage"]);
            let why = format!(
                "The job is not running, and the operator does not know its state. This is what it would do: {then}"
            );
            return Err(Denial::new(why).advice([restore]));
        }
        (_, Step::RestartCluster { keeps_jobs: false }) => Start::Empty,
        // A first start loses nothing.
        (_, Step::Deploy(Origin::Empty(_))) => Start::Undisturbed,
        (_, step) => step.origin().map(Origin::start).unwrap_or_default(),
    };
    let is_doubtful = start == Start::NewSavepoint && case.has(JOB_FAILING);
    let doubt =
        "The job may fail before that savepoint is taken. The operator then tries again, or uses its last checkpoint.";
    Ok(Forecast { then, start, warnings: Vec::from_iter(is_doubtful.then(|| doubt.to_owned())) })
}

fn of_template(case: &Case, facts: &ParentFacts, order: &Order) -> Result<Forecast, Denial> {
    let edited = applied::written(case.object.patched(&case.patch(&order.edit))?, case.object, case.view.now())?;
    let mut view = case.view.supposing(facts.id(), Some(edited));
    if let Some(wait) = parent::retirement(case) {
        view = view.supposing(wait.object.id(), None);
    }
    let after = ParentFacts::read(case.given, &view, &view.existing(facts.id())?)?;
    if let Some(skipped) = after.start().and_then(|(colour, _)| after.skipped_cleanup(colour)) {
        let why = format!("{} {}.", skipped.danger(), skipped.evidence);
        return Err(Denial::new(why).advice([SkippedCleanup::restart(&after)]));
    }
    let in_place = after.rewrite().map(|rewrite| {
        of_pass(case, &Resource { spec: rewrite.spec.clone(), ..(**rewrite.child).clone() }, &rewrite.pass)
    });
    let preview = bluegreen::preview(Some(facts), after)?;
    let mut faults = preview.findings.iter().filter(|finding| finding.is_fault());
    let is_blocked = matches!(preview.action, Reaction::Fail | Reaction::Drop | Reaction::Hold | Reaction::Unknown);
    let uses_old_savepoint = preview.action == Reaction::Transition && STALE_SAVEPOINT_TRIGGER.is_in(&preview.findings);
    if is_blocked || uses_old_savepoint {
        let reason = faults.find(|it| it.severity == Severity::Stuck || it.cause == STALE_SAVEPOINT_TRIGGER);
        let why = reason.map_or(&preview.next, |finding| &finding.summary);
        return Err(Denial::new(why).advice([case.diagnose()]));
    }
    let warnings = faults.filter(|finding| finding.cause == GREEN_STRANDED).map(|it| it.summary.clone()).collect();
    let start = in_place.transpose()?.map_or(preview.start, |forecast| forecast.start);
    Ok(Forecast { then: preview.next, start, warnings })
}
