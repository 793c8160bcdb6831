//! Diagnoses a Blue/Green parent, from its own causes and from what its children add.

use super::family::{AwaitedChild, Family};
use super::headline;
use super::situation::{OPERATOR_IS_DOWN, Situation};
use crate::analysis::diagnosis::{ControllerActivity, Diagnosis, TreeRow};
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
        diagnosis.motion = ControllerActivity::UnderWay;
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
    situation(facts).complete(&facts.view, &mut diagnosis);
    diagnosis
}

/// The child that does the work. One that runs undisturbed is preferred, then one that runs at all, and then any.
fn serving_child<'a>(facts: &'a ParentFacts) -> Option<&'a Child> {
    let candidates = [facts.serving(), facts.named(), facts.other()];
    let mut first_running = None;
    for child in candidates.into_iter().flatten() {
        if child.is_processing() != Some(true) {
            continue;
        }
        if facts.other().is_none() || !is_interrupted(&facts.view, child) {
            return Some(child);
        }
        first_running = first_running.or(Some(child));
    }
    first_running.or(candidates.into_iter().flatten().next())
}

/// Why it cannot be known whether data is being processed, if it cannot.
fn doubt(facts: &ParentFacts, serving: Option<&Child>) -> Option<&'static str> {
    let Ok(children) = &facts.children else { return Some("the children were not read") };
    let has_children = !children.known.is_empty() || !children.mislabelled.is_empty() || !children.unowned.is_empty();
    if serving.is_none() && has_children {
        Some("the operator does not recognise the children")
    } else if facts.operator.as_ref().is_ok_and(|operator| operator.outage().is_some()) {
        Some(OPERATOR_IS_DOWN)
    } else {
        None
    }
}

fn situation<'a>(facts: &'a ParentFacts) -> Situation<'a> {
    let serving = serving_child(facts);
    let doubt = doubt(facts, serving);
    let is_settled = facts.is_active() && facts.class == Some(Class::Ignore) && facts.status.failure().is_none();
    let runs_template =
        |child: &Child| (is_settled && child.is_at_rest()) || facts.changes_from_running(child).is_empty();
    let is_outdated = serving.is_some_and(|child| !runs_template(child));
    let is_pending =
        is_outdated && !facts.parent.template.is_suspended() && motion(facts) == ControllerActivity::Awaited;
    Situation {
        serving: serving.map(|child| &**child),
        wanted: &facts.parent.template,
        is_outdated,
        pending: if is_pending { Some(&facts.parent.object) } else { None },
        doubt,
    }
}

pub fn family<'a>(facts: &'a ParentFacts) -> Family<'a> {
    let awaited = facts.named().filter(|child| facts.is_in_transition() && !child.is_ready());
    let blocking = facts.named().filter(|child| facts.is_active() && child.is_working() && !child.is_ready());
    let heir = facts.named().filter(|child| facts.row() == Some(Row::AwaitDelay) && child.is_ready());
    Family {
        review: ConfigReview {
            spec_place: "the parent's template",
            ..ConfigReview::new(facts.given, &facts.view, facts.operator.as_ref().ok(), facts.id())
        },
        template: &facts.parent.template,
        children: facts.children.iter().flat_map(|children| &children.known).map(|child| &**child).collect(),
        target: awaited.zip(facts.status.deadline.time()).map(|(child, deadline)| AwaitedChild { child, deadline }),
        has_old_colour: facts.old_colour_at_work().is_some(),
        heir: heir.map(|child| child.object.id()),
        blocking: blocking.map(|child| child.object.id()),
        was_aborted: facts.status.failure() == Some(Failure::Aborted),
    }
}

fn motion(facts: &ParentFacts) -> ControllerActivity {
    let Some(row) = facts.row() else { return ControllerActivity::Unknown };
    // Once something was deployed, only the children can say what became of it.
    if facts.children.is_err() && facts.status.has_record() {
        return ControllerActivity::Unknown;
    }
    if matches!(row, Row::AwaitTarget | Row::AwaitDelay | Row::PollSavepoint) && !facts.is_overdue() {
        return ControllerActivity::UnderWay;
    }
    if facts.due().is_some() {
        return ControllerActivity::Awaited;
    }
    match row {
        Row::DeleteOld => ControllerActivity::UnderWay,
        Row::Idle if facts.named().is_some_and(|child| child.is_lagging() || is_interrupted(&facts.view, child)) => {
            ControllerActivity::UnderWay
        }
        Row::AwaitResume | Row::Dormant | Row::Idle | Row::Hold => ControllerActivity::Settled,
        // A step is pending, and nothing says since when.
        _ => ControllerActivity::Awaited,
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

/// One colour's row in the tree. A colour has none if it does not exist, unless the status names it.
pub fn branch(facts: &ParentFacts, colour: Colour) -> Option<TreeRow> {
    let mut cells = vec![colour.to_string(), role(facts, colour)?.to_owned()];
    if let Some(child) = facts.child(colour) {
        cells.push(child.condition());
        let details = headline::images(child).into_iter().chain([headline::from_flink(&facts.view, child)]);
        cells.extend(details.filter(|cell| !cell.is_empty()));
    } else {
        cells.push(if facts.children.is_ok() { "MISSING" } else { "not read" }.to_owned());
    }
    Some(cells.into_iter().collect())
}

fn role(facts: &ParentFacts, colour: Colour) -> Option<&'static str> {
    let state = facts.status.state();
    let is_transitioning = matches!(state, Some(State::Transitioning(_)));
    if state.is_some_and(|state| state != State::Initializing && state.colour() == colour) {
        return Some(if is_transitioning { "target" } else { "active" });
    }
    let child = facts.child(colour)?;
    if child.object.is_terminating() {
        Some("retired")
    } else if is_transitioning && !child.spec.is_suspended() {
        Some("old")
    } else {
        Some("inactive")
    }
}

/// Asks early for what a repair's plan reads beyond the diagnosis. The repair that is offered is then planned only
/// once.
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
