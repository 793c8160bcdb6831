//! The checks that keep a repair of a Blue/Green parent from doing harm.

use crate::analysis::hazard::HazardKind;
use crate::analysis::order::ActionRefusal;
use crate::analysis::plan::{Action, Part, Step};
use crate::analysis::preview::Start;
use crate::base::error::{Error, Result};
use crate::base::words::joined;
use crate::flink::causes::bluegreen::FixableFinding;
use crate::flink::model::bluegreen::{ParentFacts, Row, SkippedCleanup, has_own_state};
use crate::flink::plans::draft::Draft;

/// Refuses to repair a parent that is in a state where no plan could be trusted.
pub fn refuse_if_unsafe(facts: &ParentFacts, faults: &[FixableFinding]) -> Result<()> {
    let has_faults = faults.iter().any(|fault| fault.finding.is_fault());
    if facts.parent.object.is_terminating() {
        return Err(Error::refused("The parent is being deleted."));
    }
    if facts.pass.is_none() || (facts.children.is_err() && facts.status.has_record()) {
        return Err(match &facts.children {
            Err(why) => why.with_hint(&facts.id().namespace).about("The children could not be read"),
            Ok(_) => Error::unread(facts.next_pass()),
        });
    }
    if let Some(outage) = facts.operator_outage()
        && has_faults
    {
        return Err(Error::refused(format!(
            "The operator is not reconciling this parent: {outage}. Get it running first, then diagnose again."
        )));
    }
    if facts.has_unrecognised_child() {
        return Err(Error::refused(
            "The operator does not recognise a child by its name, label or owner. Run diagnose for the commands that put \
             that right.",
        ));
    }
    Ok(())
}

pub fn is_status_edit(step: &Step) -> bool {
    matches!(step.action, Action::Patch { part: Part::Status, .. })
}

/// Refuses steps that have a child created under a name that the operator still remembers. That may happen at once, or
/// when a held change runs. `after` is the parent once the steps are done.
pub fn refuse_used_name(after: &ParentFacts, steps: &[Step]) -> Result<(), ActionRefusal> {
    let start = after.start();
    if steps.is_empty() {
        return Ok(());
    }
    let colour = match start {
        Some((colour, _)) => Some(colour),
        None if after.row() == Some(Row::Hold) => after.status.state().map(|state| state.colour().other()),
        None => None,
    };
    let Some(skipped) = colour.and_then(|colour| after.skipped_cleanup(colour)) else { return Ok(()) };
    let why = format!("{} {}.", skipped.danger(), skipped.evidence);
    Err(ActionRefusal::new(why).advice(SkippedCleanup::way_out(after)))
}

/// Asks the model what the operator does after the draft's steps, and refuses or warns of what could do harm. The
/// effect on state is judged later, when the draft is sealed.
pub fn check_operator_reaction(draft: &mut Draft, after: &ParentFacts) -> Result<()> {
    let sets_operator_going = draft.steps.iter().any(|step| is_status_edit(step) || step.wakes);
    if let Some((colour, start)) = after.start() {
        let is_onto_leftover = after
            .other()
            .is_some_and(|other| other.colour == colour && (other.was_deployed() || other.object.is_terminating()));
        if is_onto_leftover || after.has_stranded_green() {
            return Err(Error::refused(format!(
                "Waking the operator now would start {colour}{start}. Run diagnose, and deal with the second child first."
            )));
        }
        if let Some((active, changes)) = after.recorded_and_not_running()
            && active.colour == colour
        {
            let fields = joined(changes.iter().map(|change| &change.difference.path));
            let why = format!("{colour} is restarted in place, with a change that failed or was dropped: {fields}.");
            draft.hazard(HazardKind::InPlaceRestart, why);
        }
        if matches!(start, Start::OwnState(_)) && after.child(colour).is_some_and(|child| !has_own_state(child)) {
            let why =
                format!("Nothing shows that {colour} was ever ready, so its state may be as old as its savepoint.");
            draft.warnings.push(why);
        }
        let deploy = format!("The operator then deploys {colour}. Once that has begun, it cannot be taken back.");
        draft.irreversible.push(deploy);
    } else if after.row() == Some(Row::Abort) && after.other().is_none() && sets_operator_going {
        let why = "The deadline has passed, so the operator suspends the only child, and nothing runs.";
        draft.hazard(HazardKind::Abort, why);
    } else if after.is_in_transition() && sets_operator_going {
        let end = "The operator then ends the transition, by deleting the old child or by aborting.";
        draft.irreversible.push(end.to_owned());
    }
    if after.version.is_none() {
        let doubt = "The operator's version is not known. These steps are safe on 1.14, 1.15 and 1.16.";
        draft.warnings.push(doubt.to_owned());
    }
    Ok(())
}
