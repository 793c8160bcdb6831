//! Whether a child can safely be created under a name that an earlier one had.
//!
//! The operator keeps each FlinkDeployment's status in memory, by name, and forgets it only at the end of its cleanup.
//! If a child goes without that, the next of its name is taken for it and ignores the savepoint that it was given.
//! No object shows that memory, so this goes by the traces of a skipped cleanup.

use super::facts::ParentFacts;
use super::pass::Row;
use crate::analysis::advice::Advice;
use crate::base::time::{SignedDuration, Timestamp};
use crate::flink::api::Colour;
use crate::flink::api::timers::Timer;
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::operator::Operator;

/// A cleanup that ran this often was failing. A healthy one may run twice, when the operator's own cache lags.
const FAILING_CLEANUP_RUNS: u64 = 3;
/// A pass that deploys sets the deadline and writes its heartbeat within this, however busy the operator is.
const ONE_PASS: SignedDuration = SignedDuration::from_secs(1);

/// A child that seems to have gone without its cleanup, which the running operator may still remember.
pub struct SkippedCleanup {
    pub colour: Colour,
    pub evidence: String,
}

impl ParentFacts<'_> {
    /// Why a new child of this colour would not be new to the operator, if there is a sign of that.
    pub fn skipped_cleanup(&self, colour: Colour) -> Option<SkippedCleanup> {
        let id = colour.child_of(self.id());
        let template = &self.parent.template;
        // A child that a plan has yet to delete is not gone, and will have its cleanup.
        let actual = self.view.actual().unwrap_or_else(|| self.view.clone());
        let has_state = template.is_stateful() || template.initial_savepoint().is_some();
        if !has_state || self.given.operator_was_restarted || !actual.get(&id).is_absent() {
            return None;
        }
        let events = Events::of_last_named(&self.view, &id).unwrap_or_default();
        let cleanup = events.latest(&["Cleanup"]);
        let overwritten = self.overwritten_at(colour, cleanup);
        let (evidence, last_seen) = match (cleanup, overwritten) {
            (Some(cleanup), _) if cleanup.count >= FAILING_CLEANUP_RUNS => {
                (format!("The cleanup of the last {colour} was tried {} times", cleanup.count), cleanup.last?)
            }
            (_, Some(written)) => {
                (format!("{colour} went as the operator wrote it, as a child does that is still terminating"), written)
            }
            (None, None) => (format!("The last {colour} has Events, and none of a cleanup"), events.0.first()?.last?),
            (Some(_), None) => return None,
        };
        let last_seen = overwritten.unwrap_or(last_seen).max(last_seen);
        let started = self.operator.as_ref().ok().and_then(|operator| operator.started(&self.view));
        // An operator that has restarted since then has forgotten the child.
        if started > Some(last_seen) {
            return None;
        }
        Some(SkippedCleanup { colour, evidence })
    }

    /// When the operator wrote a target that it never saw again. Its write drops the finalizer of a child that is
    /// terminating, which then goes at once.
    fn overwritten_at(&self, colour: Colour, cleanup: Option<&Event>) -> Option<Timestamp> {
        let is_first_transition = colour == Colour::Green && self.parent.object.meta().generation? <= 2;
        if self.row() != Some(Row::TargetMissing) || is_first_transition {
            return None;
        }
        let grace = self.status.recorded()?.options.or_default(Timer::Grace);
        let written = self.status.deadline.time()?.checked_sub(grace).ok()?;
        let was_seen_again = self.status.heartbeat?.duration_since(written) > ONE_PASS;
        let was_deleted_later = cleanup.and_then(|cleanup| cleanup.first).is_some_and(|began| began > written);
        if was_seen_again || was_deleted_later { None } else { Some(written) }
    }
}

impl SkippedCleanup {
    pub fn danger(&self) -> String {
        let colour = self.colour;
        format!(
            "The last {colour} seems to have gone without its cleanup. Until the operator restarts, it takes a new \
             {colour} for that one, and starts it with old state or none."
        )
    }

    /// The advice to restart the operator, which makes it forget the old child.
    pub fn restart(facts: &ParentFacts) -> Advice {
        let text = "Restart the operator, which leaves running jobs alone";
        match &facts.operator {
            Ok(operator) => Advice::run(format!("{text}:"), operator.restart()),
            Err(_) => Advice::run(format!("{text}. This finds its pods:"), Operator::search()),
        }
    }

    /// The restart, then the repair. Where the operator's pods cannot be read, the user has to vouch for the restart.
    pub fn way_out(facts: &ParentFacts) -> [Advice; 2] {
        let can_tell = facts.operator.as_ref().is_ok_and(|operator| operator.started(&facts.view).is_some());
        let mut repair = facts.command("repair");
        if !can_tell {
            repair = repair.with(["--operator-restarted"]);
        }
        [Self::restart(facts), Advice::run("Only once its old pod is gone:", repair)]
    }
}
