//! FlinkBlueGreenDeployments: a model of their controller, the causes of a standstill, and the repairs.
//!
//! `model` says what the controller's next pass does with a parent and its children. `facts` holds that together with
//! all that was read, and the causes, the plan, the preview and the progress each go by those facts.

pub mod causes;
mod children;
mod describe;
pub mod diff;
mod facts;
mod family;
mod looping;
mod model;
mod options;
mod parent;
mod pass;
pub mod plan;
mod preview;
mod progress;
mod start;
mod template;
mod timing;
mod used_name;

pub use children::Child;
pub use facts::ParentFacts;
use family::{AwaitedChild, Family};
pub use model::Class;
pub use options::Timer;
pub use parent::{Failure, ParentJobState, Record, Stamp, State};
use pass::Pass;
pub use pass::Row;
pub use plan::plan;
pub use preview::preview;
pub use progress::progress;
pub use template::{as_template, for_child};
pub use used_name::SkippedCleanup;

use super::api::Colour;
use super::api::version::Release;
use super::config::ConfigReview;
use super::deployment::headline::{self, Situation};
use crate::analysis::diagnosis::{Diagnosis, Motion, TreeRow};
use crate::analysis::finding::Finding;

pub fn diagnose(facts: &ParentFacts) -> Diagnosis {
    let mut diagnosis = Diagnosis::new(facts.id(), motion(facts), facts.next());
    if facts.parent.object.is_terminating() {
        diagnosis.motion = Motion::UnderWay;
        "The parent is being deleted, and its children with it.".clone_into(&mut diagnosis.next);
    } else {
        let faults = causes::find(facts);
        if let Some(next) = faults.iter().find_map(|fault| fault.next.clone()) {
            diagnosis.next = next;
        }
        diagnosis.findings = faults.into_iter().map(|fault| fault.finding).collect();
        family(facts).explain(&mut diagnosis);
        if diagnosis.findings.iter().any(Finding::is_repairable) {
            plan::prefetch(facts);
        }
    }
    diagnosis.controller = controller(facts);
    diagnosis.step = facts.pass.as_ref().map(Pass::json);
    diagnosis.tree = Colour::BOTH.into_iter().filter_map(|colour| branch(facts, colour)).collect();
    "Blue/Green".clone_into(&mut diagnosis.kind_title);
    situation(facts).tell(&facts.view, &mut diagnosis);
    diagnosis
}

fn situation<'a>(facts: &'a ParentFacts) -> Situation<'a> {
    let candidates = || [facts.serving(), facts.named(), facts.other()].into_iter().flatten();
    let mut running = candidates().filter(|child| child.is_processing() == Some(true)).peekable();
    let first = running.peek().copied().or(candidates().next());
    let serving =
        running.find(|child| facts.other().is_none() || !headline::is_interrupted(&facts.view, child)).or(first);
    let is_settled = facts.is_active() && facts.class == Some(Class::Ignore) && facts.status.failure().is_none();
    let lags = |child: &Child| !(is_settled && child.is_at_rest() || facts.changes_from_running(child).is_empty());
    let doubt = match (&facts.children, &facts.operator) {
        (Err(_), _) => Some("the children were not read"),
        (Ok(children), _)
            if serving.is_none()
                && !(children.known.is_empty() && children.misfits.is_empty() && children.strays.is_empty()) =>
        {
            Some("the operator does not recognise the children")
        }
        (_, Ok(operator)) if operator.outage().is_some() => Some(headline::OPERATOR_IS_DOWN),
        _ => None,
    };
    Situation {
        serving: serving.map(|child| &**child),
        wanted: &facts.parent.template,
        is_outdated: serving.is_some_and(lags),
        doubt,
    }
}

pub fn family<'a>(facts: &'a ParentFacts) -> Family<'a> {
    let awaited = facts.named().filter(|child| facts.is_in_transition() && !child.is_ready());
    let blocking = facts.named().filter(|child| facts.is_active() && child.is_working() && !child.is_ready());
    Family {
        review: ConfigReview {
            spec_place: "the parent's template",
            ..ConfigReview::new(facts.given, &facts.view, facts.operator.as_ref().ok(), facts.id())
        },
        template: &facts.parent.template,
        children: facts.children.iter().flat_map(|children| &children.known).map(|child| &**child).collect(),
        target: awaited.zip(facts.status.deadline.time()).map(|(child, deadline)| AwaitedChild { child, deadline }),
        newest: facts.named().map(|child| child.object.id()),
        has_old_colour: facts.is_in_transition() && facts.other().is_some_and(Child::is_working),
        heir: facts
            .named()
            .filter(|child| facts.row() == Some(Row::AwaitDelay) && child.is_ready())
            .map(|child| child.object.id()),
        blocking: blocking.map(|child| child.object.id()),
        was_aborted: facts.status.failure() == Some(Failure::Aborted),
    }
}

fn motion(facts: &ParentFacts) -> Motion {
    match facts.row() {
        None => Motion::Unknown,
        // Once something was deployed, only the children can say what became of it.
        _ if facts.children.is_err() && facts.status.has_record() => Motion::Unknown,
        Some(Row::AwaitTarget | Row::AwaitDelay | Row::PollSavepoint) if !facts.is_overdue() => Motion::UnderWay,
        _ if facts.due().is_some() => Motion::Awaited,
        Some(Row::DeleteOld) => Motion::UnderWay,
        Some(Row::Idle)
            if facts
                .named()
                .is_some_and(|child| child.is_lagging() || headline::is_interrupted(&facts.view, child)) =>
        {
            Motion::UnderWay
        }
        Some(Row::AwaitResume | Row::Dormant | Row::Idle | Row::Hold) => Motion::Settled,
        // A step is pending, and nothing says since when.
        Some(_) => Motion::Awaited,
    }
}

fn controller(facts: &ParentFacts) -> String {
    match &facts.version {
        Some(version) if version.release() != facts.release => {
            format!("operator {version}, behaving as {}", facts.release)
        }
        Some(version) if version.is_newer_than_known() => {
            format!("operator {version}, newer than this plugin; assumed {}", Release::V1_16)
        }
        Some(version) => format!("operator {version}"),
        None => format!("operator {} assumed", facts.release),
    }
}

fn branch(facts: &ParentFacts, colour: Colour) -> Option<TreeRow> {
    let state = facts.status.state();
    let is_named = state.is_some_and(|state| state != State::Initializing && state.colour() == colour);
    let child = facts.child(colour);
    let role = match (state, child) {
        (Some(State::Transitioning(_)), _) if is_named => "target",
        _ if is_named => "active",
        (_, None) => return None,
        (_, Some(child)) if child.object.is_terminating() => "retired",
        (Some(State::Transitioning(_)), Some(child)) if !child.spec.is_suspended() => "old",
        _ => "inactive",
    };
    let absence = if facts.children.is_ok() { "MISSING" } else { "not read" };
    let condition = child.map_or_else(|| absence.to_owned(), |child: &Child| child.condition());
    let images = child.into_iter().flat_map(|child| headline::images(child));
    let news = child.map(|child| headline::from_flink(&facts.view, child));
    let cells = images.chain(news).filter(|cell| !cell.is_empty());
    Some([colour.to_string(), role.to_owned(), condition].into_iter().chain(cells).collect())
}
