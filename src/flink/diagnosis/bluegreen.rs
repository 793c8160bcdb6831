//! The verdict on a parent: its own causes, and what its children add.

use super::family::{AwaitedChild, Family};
use super::headline;
use super::situation::{OPERATOR_IS_DOWN, Situation};
use crate::analysis::diagnosis::{Diagnosis, Motion, TreeRow};
use crate::analysis::finding::Finding;
use crate::flink::api::Colour;
use crate::flink::api::parent::{Failure, State};
use crate::flink::api::version::Release;
use crate::flink::causes::bluegreen as causes;
use crate::flink::causes::config::ConfigReview;
use crate::flink::causes::marks;
use crate::flink::evidence::children::Child;
use crate::flink::evidence::events::Events;
use crate::flink::evidence::generated;
use crate::flink::evidence::liveness::is_interrupted;
use crate::flink::model::bluegreen::{Class, ParentFacts, Pass, Row};
use crate::snapshot::Need;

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
        for finding in marks::find(&facts.view, &facts.parent.object) {
            let place = diagnosis.findings.iter().take_while(|other| other.severity <= finding.severity).count();
            diagnosis.findings.insert(place, finding);
        }
        if diagnosis.findings.iter().any(Finding::is_repairable) {
            prefetch_repair(facts);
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
    let serving = running.find(|child| facts.other().is_none() || !is_interrupted(&facts.view, child)).or(first);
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
        (_, Ok(operator)) if operator.outage().is_some() => Some(OPERATOR_IS_DOWN),
        _ => None,
    };
    let is_outdated = serving.is_some_and(lags);
    let is_pending = is_outdated && !facts.parent.template.is_suspended() && motion(facts) == Motion::Awaited;
    Situation {
        serving: serving.map(|child| &**child),
        wanted: &facts.parent.template,
        is_outdated,
        pending: is_pending.then_some(&facts.parent.object),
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
            if facts.named().is_some_and(|child| child.is_lagging() || is_interrupted(&facts.view, child)) =>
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

pub fn branch(facts: &ParentFacts, colour: Colour) -> Option<TreeRow> {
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

/// Asks early for what a plan reads beyond a diagnosis, so that the offer of it is planned once and not twice.
fn prefetch_repair(facts: &ParentFacts) {
    for colour in Colour::BOTH {
        let id = colour.child_of(facts.id());
        match facts.child(colour) {
            Some(child) if child.is_working() => facts.view.prefetch(Need::Get(generated::location(&id))),
            Some(_) => {}
            None => drop(Events::of_last_named(&facts.view.tentative(), &id)),
        }
    }
}
