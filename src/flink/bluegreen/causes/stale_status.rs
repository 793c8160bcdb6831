//! Traces of an earlier transition that mislead the next one.

use super::wrong_state::keep_old_child;
use super::{Fault, STALE_READINESS, STALE_READY_TIMESTAMP, STALE_SAVEPOINT_TRIGGER};
use crate::base::time;
use crate::flink::bluegreen::children::Child;
use crate::flink::bluegreen::facts::Case;
use crate::flink::bluegreen::options::Timer;
use crate::flink::bluegreen::pass::Row;
use crate::flink::bluegreen::plan::Mend;

pub fn stale_savepoint_trigger(case: &Case) -> Option<Fault> {
    let trigger = case.status.trigger.as_ref().filter(|_| case.is_active())?;
    // This is also how the parent looks for an instant after every savepoint.
    let has_just_ended = case.row()? == Row::StartTransition
        && case.spec_written() <= case.status.heartbeat
        && case.status_edited().is_none();
    if has_just_ended && !case.is_overdue() {
        return None;
    }
    let finding = case
        .at_risk(STALE_SAVEPOINT_TRIGGER, "The next transition would take no savepoint. It would reuse an old one, or fail once Flink has forgotten it.")
        .evidence(format!("savepointTriggerId is still {trigger}"));
    Some(Fault::from(finding).mend(case, "Clear it:", &[Mend::ClearTrigger]))
}

pub fn stale_ready_timestamp(case: &Case) -> Option<Fault> {
    let ready = case.status.ready_since.time()?;
    let delay = case.parent.options.get(Timer::Delay).filter(time::SignedDuration::is_positive)?;
    let transition = if case.is_in_transition() {
        let target = case.named().filter(|_| case.other().is_some_and(Child::is_working))?;
        let deployed = [target.reconciled(), target.created()].into_iter().flatten();
        // With an unchanged spec, a later deployment is the autoscaler's, and a later creation a restored backup.
        let changed = if target.object.meta().generation > Some(1) {
            target.reconciled().or(target.created())
        } else {
            deployed.min()
        };
        changed.filter(|changed| ready < *changed).map(|_| "This")?
    } else {
        "The next"
    };
    let summary = format!(
        "{transition} transition skips its deletion delay of {}: the old child goes as soon as the new one is ready.",
        time::brief(delay)
    );
    let finding = case
        .at_risk(STALE_READY_TIMESTAMP, summary)
        .evidence(format!("deploymentReadyTimestamp is left from {}", case.view.ago(Some(ready))));
    Some(Fault::from(finding).mend(case, "Clear it:", &[Mend::ClearReady]))
}

pub fn stale_readiness(case: &Case) -> Option<Fault> {
    let target = case
        .named()
        .filter(|target| target.is_behind() && matches!(case.row(), Some(Row::AwaitDelay | Row::DeleteOld)))?;
    let old = case.other().filter(|old| old.is_working())?;
    let summary = format!(
        "{} counts as ready on its previous spec, so {} may be deleted before the new spec has run (FLINK-41074).",
        target.colour, old.colour
    );
    let (seen, latest) = (target.status.observed_generation?, target.object.meta().generation?);
    let finding = case
        .at_risk(STALE_READINESS, summary)
        .evidence(format!("{} is at generation {latest} and has observed {seen}", target.colour));
    Some(finding.advice([keep_old_child(case, old.colour)]).into())
}
