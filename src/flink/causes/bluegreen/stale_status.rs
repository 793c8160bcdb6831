//! Finds traces of an earlier transition that mislead the next one.

use super::fixable::FixableFinding;
use super::fixes::Fix;
use super::ids::{STALE_READINESS, STALE_READY_TIMESTAMP, STALE_SAVEPOINT_TRIGGER};
use super::wrong_state::keep_old_child;
use crate::base::time;
use crate::flink::api::timers::Timer;
use crate::flink::evidence::children::Child;
use crate::flink::model::bluegreen::{ParentFacts, Row};

pub fn stale_savepoint_trigger(facts: &ParentFacts) -> Option<FixableFinding> {
    let trigger = facts.stale_trigger()?;
    let summary =
        "The next transition would take no savepoint. It would reuse an old one, or fail once Flink has forgotten it.";
    let finding =
        facts.at_risk(STALE_SAVEPOINT_TRIGGER, summary).evidence(format!("savepointTriggerId is still {trigger}"));
    Some(FixableFinding::from(finding).fix(facts, "Clear the old trigger id:", &[Fix::ClearTrigger]))
}

pub fn stale_ready_timestamp(facts: &ParentFacts) -> Option<FixableFinding> {
    let ready = facts.status.ready_since.time()?;
    let delay = facts.parent.options.get(Timer::Delay).filter(time::SignedDuration::is_positive)?;
    let transition = if facts.is_in_transition() {
        if !facts.other().is_some_and(Child::is_working) {
            return None;
        }
        let target = facts.named()?;
        // If the target's spec has never changed, the earlier of the two times counts. A later deployment is then the
        // autoscaler's, and a later creation is that of a restored backup.
        let changed = if target.object.meta().generation > Some(1) {
            target.reconciled().or(target.created())
        } else {
            target.reconciled().into_iter().chain(target.created()).min()
        };
        if ready >= changed? {
            return None;
        }
        "This"
    } else {
        "The next"
    };
    let summary = format!(
        "{transition} transition skips its deletion delay of {}: the old child goes as soon as the new one is ready.",
        time::brief(delay)
    );
    let finding = facts
        .at_risk(STALE_READY_TIMESTAMP, summary)
        .evidence(format!("deploymentReadyTimestamp is left from {}", facts.view.ago(Some(ready))));
    Some(FixableFinding::from(finding).fix(facts, "Clear the old timestamp:", &[Fix::ClearReady]))
}

pub fn stale_readiness(facts: &ParentFacts) -> Option<FixableFinding> {
    let target = facts.named()?;
    if !target.is_behind() || !matches!(facts.row(), Some(Row::AwaitDelay | Row::DeleteOld)) {
        return None;
    }
    let old = facts.other().filter(|old| old.is_working())?;
    let summary = format!(
        "{} counts as ready on its previous spec, so {} may be deleted before the new spec has run (FLINK-41074).",
        target.colour, old.colour
    );
    let seen = target.status.observed_generation?;
    let latest = target.object.meta().generation?;
    let finding = facts
        .at_risk(STALE_READINESS, summary)
        .evidence(format!("{} is at generation {latest} and has observed {seen}", target.colour));
    Some(finding.advice([keep_old_child(facts, old.colour)]).into())
}
