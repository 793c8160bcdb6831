//! A change is on record as reconciled, and never ran.

use super::{
    ABORTED_CHANGE_NOT_RETRIED, CHANGE_DROPPED_NOT_READY, FREEZE, Fault, STALE_FAILING, TRANSITION_START_FAILED,
    UNAPPLIED_CHANGE_ARMED, child_line, look_at,
};
use crate::analysis::finding::{Advice, Finding};
use crate::flink::api::spec::{self, Weight};
use crate::flink::bluegreen::children::Child;
use crate::flink::bluegreen::facts::Case;
use crate::flink::bluegreen::model::Class;
use crate::flink::bluegreen::parent::Failure;
use crate::flink::bluegreen::pass::Row;
use crate::flink::bluegreen::plan::Mend;

impl Case<'_> {
    /// The active child, if it is there to stay and is meant to run.
    pub(super) fn working_child(&self) -> Option<&Child> {
        self.named().filter(|child| self.is_active() && child.is_working())
    }

    /// A target that was created for the template, in a transition that then failed to start.
    pub fn unwatched_target(&self) -> Option<&Child> {
        let is_unwatched = self.row() == Some(Row::Idle) && self.status.failure() == Some(Failure::NotStarted);
        self.other().filter(|target| {
            is_unwatched && target.is_working() && self.changes_from(target, &self.parent.template).is_empty()
        })
    }
}

pub fn lost_change(case: &Case) -> Option<Fault> {
    let failure = case.status.failure().filter(|_| case.is_active() && case.class == Some(Class::Ignore))?;
    let (what, evidence) = if case.children.is_ok() {
        let active = case.working_child().filter(|_| case.row() == Some(Row::Idle))?;
        let changes = Some(case.changes_from(active, &case.parent.template)).filter(|changes| !changes.is_empty())?;
        let image = case.parent.template.short_image();
        let what = if image == active.spec.short_image() { "The last change" } else { image };
        (what, case.change_lines(&changes, &active.colour.to_string()))
    } else {
        ("The last change", Vec::new())
    };
    let is_doubtful = case.children.is_err() || matches!(failure, Failure::Other | Failure::SavepointNotTriggered);
    let found = |cause, summary: String| {
        case.stuck(cause, summary).likely_if(is_doubtful).evidence(case.status_line()).evidence_from(evidence)
    };
    let fault = match failure {
        Failure::Aborted => aborted(
            case,
            found(
                ABORTED_CHANGE_NOT_RETRIED,
                format!("{what} is not running. The operator gave up on it, but recorded it as done."),
            ),
        ),
        Failure::NotStarted => not_started(
            case,
            found(TRANSITION_START_FAILED, format!("{what} was recorded as done, but its transition failed to start.")),
        ),
        _ => {
            let summary = format!(
                "{what} arrived while the active child was not ready. The operator recorded it and never deployed it."
            );
            Fault::from(found(CHANGE_DROPPED_NOT_READY, summary)).mend(
                case,
                "Have the operator see the change again:",
                REDO,
            )
        }
    };
    let unread = Advice::run("Diagnose it with its children before you change anything:", case.command("diagnose"));
    Some(fault.advise(case.children.is_err().then_some(unread)))
}

const REDO: &[Mend] = &[Mend::RemoveLeftover, Mend::RebuildRecord];

fn aborted(case: &Case, finding: Finding) -> Fault {
    let leftover = case.other();
    let endangers_state = leftover.is_some() && case.parent.template.is_stateful();
    let finding = finding
        .evidence_from(leftover.map(child_line))
        .advice(endangers_state.then(|| Advice::say(FREEZE)))
        .advice(leftover.map(|child| look_at(child, "Find out why it did not become ready:")));
    let fault = Fault::from(finding).mend(
        case,
        "Clean up after the abort:",
        &[Mend::RemoveLeftover, Mend::ClearTrigger, Mend::ClearReady],
    );
    let when = if fault.finding.repairable || leftover.is_some() { "Only after that, apply" } else { "Apply" };
    let correct = format!(
        "{when} the corrected manifest. The aborted spec is still armed, so the correction must start a transition: \
         raise restartNonce with it to be sure."
    );
    fault.advise([Advice::say(correct)]).or_retry(
        case,
        "Or, if the cause has passed, try the same spec again:",
        &[Mend::RebuildRecord],
    )
}

fn not_started(case: &Case, finding: Finding) -> Fault {
    match case.unwatched_target() {
        Some(target) => {
            let finding = finding
                .evidence(format!("{}, with the new spec, and no transition is watching it", child_line(target)));
            Fault::from(finding).mend(case, "Let the operator finish that transition:", &[Mend::Adopt])
        }
        None => {
            Fault::from(finding.advise("Remove the cause in the details above; an expired trigger id needs nothing."))
                .mend(case, "Then have the operator see the change again:", REDO)
        }
    }
}

pub fn unapplied_change_armed(case: &Case) -> Option<Fault> {
    case.status.failure()?;
    let active = case.working_child()?;
    let undeployed = case.changes_from(active, &case.status.recorded()?.template);
    spec::heaviest(&undeployed).filter(|weight| *weight > Weight::Ignore)?;
    let summary = match case.class? {
        Class::Ignore => format!(
            "A small edit, such as an autoscaler setting or a suspend, would push the undeployed spec onto {}, in place.",
            active.colour
        ),
        Class::PatchChild | Class::Suspend | Class::Resume => {
            format!(
                "The pending edit looks small to the operator, and pushes the whole undeployed spec onto {}, in place.",
                active.colour
            )
        }
        Class::Transition | Class::SavepointRedeploy => return None,
    };
    let paths: Vec<_> = undeployed.iter().map(|change| change.difference.path.to_string()).collect();
    let finding = case
        .at_risk(UNAPPLIED_CHANGE_ARMED, summary)
        .evidence(format!("Recorded and not running: {}", paths.join(", ")));
    Some(finding.advise("Until the change is retried or reverted, raise restartNonce with every edit.").into())
}

pub fn stale_failing(case: &Case) -> Option<Fault> {
    case.status.failure()?;
    let active =
        case.working_child().filter(|child| case.row() == Some(Row::Idle) && child.is_ready() && !child.is_behind())?;
    if !case.changes_from(active, &case.parent.template).is_empty() {
        return None;
    }
    let finding = case
        .at_risk(
            STALE_FAILING,
            format!(
                "The parent still says FAILING, though {} runs the template. A real failure would go unnoticed.",
                active.colour
            ),
        )
        .since(case.status.heartbeat)
        .evidence(case.status_line());
    Some(Fault::from(finding).mend(case, "Clear it:", &[Mend::ClearFailing]))
}
