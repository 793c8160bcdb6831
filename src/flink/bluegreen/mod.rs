//! FlinkBlueGreenDeployments: a model of their controller, the causes of a standstill, and the repairs.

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
mod plan;
mod preview;
mod progress;
mod template;
mod timing;
mod used_name;

use children::Child;
pub use facts::Case;
use family::{Family, Target};
pub use model::Class;
pub use parent::Record;
use parent::State;
use pass::{Row, Step};
pub use plan::plan;
pub use preview::forecast;
pub use progress::progress;

use super::api::Colour;
use super::api::version::Release;
use super::config::Review;
use crate::analysis::finding::{Branch, Diagnosis, Motion};
use crate::snapshot::NotChecked;

pub fn diagnose(case: &Case) -> Diagnosis {
    let mut diagnosis = Diagnosis::new(case.id(), motion(case), case.next());
    if case.parent.object.is_terminating() {
        diagnosis.motion = Motion::UnderWay;
        "The parent is being deleted, and its children with it.".clone_into(&mut diagnosis.next);
    } else {
        let faults = causes::find(case);
        if let Some(next) = faults.iter().find_map(|fault| fault.next.clone()) {
            diagnosis.next = next;
        }
        diagnosis.findings = faults.into_iter().map(|fault| fault.finding).collect();
        family(case).explain(&mut diagnosis);
    }
    diagnosis.controller = controller(case);
    diagnosis.step = case.step.as_ref().map(Step::json);
    diagnosis.tree = Colour::BOTH.into_iter().filter_map(|colour| branch(case, colour)).collect();
    diagnosis.not_checked.extend(case.children_gap());
    diagnosis.not_checked.extend(causes::ingress_gap(case));
    if let (None, Err(why)) = (&case.version, &case.operator) {
        diagnosis.not_checked.push(NotChecked {
            what: "the operator's version".to_owned(),
            why: format!("{why}; --operator-version sets it"),
        });
    }
    diagnosis
}

pub fn family<'a>(case: &'a Case) -> Family<'a> {
    let awaited = case.named().filter(|child| case.is_in_transition() && !child.is_ready());
    Family {
        review: Review { view: &case.view, operator: case.operator.as_ref().ok(), subject: case.id() },
        template: &case.parent.template,
        children: case.children.iter().flat_map(|children| &children.known).map(|child| &**child).collect(),
        target: awaited.zip(case.status.deadline.time()).map(|(child, deadline)| Target { child, deadline }),
        was_aborted: case.status.failure() == Some(parent::Failure::Aborted),
    }
}

fn motion(case: &Case) -> Motion {
    match case.row() {
        None => Motion::Unknown,
        // Once something was deployed, only the children can say what became of it.
        _ if case.children.is_err() && case.status.has_record() => Motion::Unknown,
        Some(Row::AwaitTarget | Row::AwaitDelay | Row::PollSavepoint) if !case.is_overdue() => Motion::UnderWay,
        _ if case.due().is_some() => Motion::Awaited,
        Some(Row::DeleteOld) => Motion::UnderWay,
        Some(Row::Idle) if case.named().is_some_and(Child::is_lagging) => Motion::UnderWay,
        Some(Row::AwaitResume | Row::Dormant | Row::Idle | Row::Hold) => Motion::Settled,
        // A step is pending, and nothing says since when.
        Some(_) => Motion::Awaited,
    }
}

fn controller(case: &Case) -> String {
    match &case.version {
        Some(version) if version.release() != case.release => {
            format!("operator {version}, behaving as {}", case.release)
        }
        Some(version) if version.is_newer_than_known() => {
            format!("operator {version}, newer than this plugin; assumed {}", Release::V1_16)
        }
        Some(version) => format!("operator {version}"),
        None => format!("operator version unknown; assumed {}", case.release),
    }
}

fn branch(case: &Case, colour: Colour) -> Option<Branch> {
    let state = case.status.state();
    let is_named = state.is_some_and(|state| state != State::Initializing && state.colour() == colour);
    let child = case.child(colour);
    let role = match (state, child) {
        (Some(State::Transitioning(_)), _) if is_named => "target",
        _ if is_named => "active",
        (_, None) => return None,
        (_, Some(child)) if child.object.is_terminating() => "retired",
        (Some(State::Transitioning(_)), Some(child)) if !child.spec.is_suspended() => "old",
        _ if case.named().is_some() && state != Some(State::Initializing) && !causes::holds_the_state(case, colour) => {
            "leftover"
        }
        _ => "inactive",
    };
    let absence = if case.children.is_ok() { "MISSING" } else { "not read" };
    let condition = child.map_or_else(|| absence.to_owned(), |child: &Child| child.condition());
    Some(vec![
        colour.to_string(),
        role.to_owned(),
        condition,
        child.map(|child| child.spec.short_image().to_owned()).unwrap_or_default(),
    ])
}
