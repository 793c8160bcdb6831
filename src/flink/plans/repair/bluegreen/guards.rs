//! What could make a plan harmful: the ground that it starts from, and what it releases.

use super::Planner;
use crate::analysis::hazard::HazardKind;
use crate::analysis::order::Denial;
use crate::analysis::preview::Start;
use crate::base::error::{Error, Result};
use crate::base::words::joined;
use crate::flink::causes::bluegreen::FixableFinding;
use crate::flink::model::bluegreen::{ParentFacts, Row, SkippedCleanup, has_own_state};

/// Refuses where no plan could be trusted.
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
    if let Some(outage) = facts.operator_outage().filter(|_| has_faults) {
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

impl Planner<'_> {
    /// Refuses a plan that has a child created, now or once a held change runs, under a name that the operator remembers.
    pub(super) fn refuse_used_name(&self) -> Result<(), Denial> {
        let after = self.facts()?;
        let colour = match after.start() {
            _ if self.draft.steps.is_empty() => None,
            Some((colour, _)) => Some(colour),
            None if after.row() == Some(Row::Hold) => after.status.state().map(|state| state.colour().other()),
            None => None,
        };
        match colour.and_then(|colour| after.skipped_cleanup(colour)) {
            Some(skipped) => Err(Denial::new(format!("{} {}.", skipped.danger(), skipped.evidence))
                .advice(SkippedCleanup::way_out(&after))),
            None => Ok(()),
        }
    }

    /// Asks the model what the plan releases, and refuses or names what could do harm. State is the seal's matter.
    pub(super) fn weigh_what_is_released(&mut self, after: &ParentFacts) -> Result<()> {
        let is_released = self.edits_status() || self.draft.steps.iter().any(|step| step.wakes);
        let draft = &mut self.draft;
        if let Some((colour, start)) = after.start() {
            let is_onto_leftover = after
                .other()
                .is_some_and(|other| other.colour == colour && (other.was_deployed() || other.object.is_terminating()));
            if is_onto_leftover || after.has_stranded_green() {
                return Err(Error::refused(format!(
                    "Waking the operator now would start {colour}{start}. Run diagnose, and deal with the second child first."
                )));
            }
            if let Some((active, changes)) =
                after.recorded_and_not_running().filter(|(active, _)| active.colour == colour)
            {
                let fields = joined(changes.iter().map(|change| &change.difference.path));
                let why = format!(
                    "{} is restarted in place, with a change that failed or was dropped: {fields}.",
                    active.colour
                );
                draft.hazard(HazardKind::InPlaceRestart, why);
            }
            if matches!(start, Start::OwnState(_)) && after.child(colour).is_some_and(|child| !has_own_state(child)) {
                let why =
                    format!("Nothing shows that {colour} was ever ready, so its state may be as old as its savepoint.");
                draft.warnings.push(why);
            }
            draft
                .irreversible
                .push(format!("The operator then deploys {colour}. Once that has begun, it cannot be taken back."));
        } else if after.row() == Some(Row::Abort) && after.other().is_none() && is_released {
            let why = "The deadline has passed, so the operator suspends the only child, and nothing runs.";
            draft.hazard(HazardKind::Abort, why);
        } else if after.is_in_transition() && is_released {
            let end = "The operator then ends the transition, by deleting the old child or by aborting.";
            draft.irreversible.push(end.to_owned());
        }
        if after.version.is_none() {
            let doubt = "The operator's version is not known. These steps are safe on 1.14, 1.15 and 1.16.";
            draft.warnings.push(doubt.to_owned());
        }
        Ok(())
    }
}
