//! What could make a plan harmful: the ground that it starts from, and what it releases.

use super::{Planner, wake};
use crate::analysis::finding::{Confidence, Severity};
use crate::analysis::plan::{Hazard, HazardKind, Refusal};
use crate::analysis::preview::Start;
use crate::base::error::{Error, Result};
use crate::flink::bluegreen::causes::{self, FixableFinding};
use crate::flink::bluegreen::facts::ParentFacts;
use crate::flink::bluegreen::pass::Row;
use crate::flink::bluegreen::used_name::SkippedCleanup;
use crate::flink::deployment::causes::SAVEPOINT_IGNORED;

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
    match faults.iter().find(|fault| fault.finding.cause == causes::CHILD_IDENTITY_BROKEN) {
        Some(fault) if fault.finding.severity == Severity::Stuck => {
            Err(Error::refused(format!("{} Run diagnose for the commands that put them right.", fault.finding.summary)))
        }
        _ => Ok(()),
    }
}

impl Planner<'_> {
    /// Refuses a plan that has a child created, now or once a held change runs, under a name that the operator remembers.
    pub(super) fn used_name(&self) -> Option<Refusal> {
        self.plan.steps.first()?;
        let after = self.facts().ok()?;
        let colour = match after.start() {
            Some((colour, _)) => colour,
            None if after.row() == Some(Row::Hold) => after.status.state()?.colour().other(),
            None => return None,
        };
        let skipped = after.skipped_cleanup(colour)?;
        let why = format!("{} {}.", skipped.danger(), skipped.evidence);
        Some(Refusal { cause: None, why, remedy: SkippedCleanup::way_out(&after).into() })
    }

    /// Asks the model what the plan releases, and refuses or names whatever could do harm.
    pub(super) fn add_hazards(
        &mut self,
        found: &[FixableFinding],
        after: &ParentFacts,
        left: &[FixableFinding],
    ) -> Result<()> {
        let is_released = self.edits_status() || self.plan.steps.iter().any(|step| step.wakes);
        let is_left = |cause| left.iter().find(|fault| fault.finding.cause == cause && fault.finding.is_fault());
        let mut hazard = |kind, why: String| self.plan.hazards.push(Hazard { kind, why });
        if let Some((colour, start)) = after.start() {
            let is_onto_leftover = after
                .other()
                .is_some_and(|other| other.colour == colour && (other.was_deployed() || other.object.is_terminating()));
            if is_onto_leftover || is_left(causes::GREEN_STRANDED).is_some() {
                return Err(Error::refused(format!(
                    "Waking the operator now would start {colour}{start}. Run diagnose, and deal with the second child first."
                )));
            }
            if let Some(fault) = is_left(causes::STATE_NOT_CARRIED) {
                hazard(HazardKind::StateLoss, fault.finding.summary.clone());
            }
            if after.row() == Some(Row::Redeploy) && matches!(start, Start::InitialSavepoint(_)) {
                hazard(
                    HazardKind::StateLoss,
                    format!("{colour} starts{start}, which drops all state built since then."),
                );
            }
            if let Some(fault) = is_left(causes::UNAPPLIED_CHANGE_ARMED) {
                hazard(HazardKind::InPlaceRestart, fault.finding.summary.clone());
            }
            let is_doubtful = |fault: &FixableFinding| {
                fault.finding.cause == causes::ABORTED_AFTER_CUTOVER && fault.finding.confidence == Confidence::Likely
            };
            if matches!(start, Start::OwnState(_)) && found.iter().any(is_doubtful) {
                self.plan.warnings.push(format!(
                    "Nothing shows that {colour} was ever ready, so its state may be as old as its savepoint."
                ));
            }
            self.plan
                .irreversible
                .push(format!("The operator then deploys {colour}. Once that has begun, it cannot be taken back."));
        } else if after.row() == Some(Row::Abort) && after.other().is_none() && is_released {
            hazard(
                HazardKind::Abort,
                "The deadline has passed, so the operator suspends the only child, and nothing runs.".to_owned(),
            );
        } else if after.is_in_transition() && is_released {
            if let Some(fault) = is_left(causes::RESUMED_STALE_STATE)
                .or_else(|| is_left(SAVEPOINT_IGNORED))
                .or_else(|| is_left(causes::GREEN_STRANDED))
                .filter(|_| wake::is_asleep(after))
            {
                hazard(HazardKind::StateLoss, fault.finding.summary.clone());
            }
            self.plan
                .irreversible
                .push("The operator then ends the transition, by deleting the old child or by aborting.".to_owned());
        }
        if after.version.is_none() {
            self.plan
                .warnings
                .push("The operator's version is not known. These steps are safe on 1.14, 1.15 and 1.16.".to_owned());
        }
        Ok(())
    }
}
