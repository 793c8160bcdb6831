//! Detects an edit that starts a transition's new colour again long after it was handed its savepoint. The operator takes
//! no second one, so that colour starts as far behind the old one as the transition is old.

use super::earlier_run::{self, RunInEvents};
use super::handover::{self, EVENT_LIFETIME};
use super::release;
use crate::analysis::progress::StartedFrom;
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::{SignedDuration, Timestamp};
use crate::flink::evidence::children::Child;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::model::bluegreen::ParentFacts;

/// Every transition repeats the records that arrive while the new colour starts. This much is not worth a warning.
const USUAL_OVERLAP: SignedDuration = SignedDuration::from_mins(1);
/// An edit that has passed `preview` needs this long to be applied and taken up, and must not be a fault afterwards.
const TIME_TO_APPLY: SignedDuration = SignedDuration::from_mins(1);

pub struct LateEdit {
    pub handed_over: Timestamp,
    pub edited: Timestamp,
}

/// When `target` was handed its savepoint, if an edit that starts it again now would come late.
pub fn foreseen(facts: &ParentFacts, target: &Child) -> Option<Timestamp> {
    if target.is_ready() || !facts.parent.template.is_stateful() {
        return None;
    }
    target.created().filter(|created| facts.view.is_older(Some(*created), USUAL_OVERLAP))
}

/// The late edit from which `child` has its present run, if there was one.
pub fn made(facts: &ParentFacts, child: &Child) -> Option<LateEdit> {
    let given = handover::handed_over(facts, child)?;
    // Only an Event tells of the edit, so there is no point in reading more of a child that cannot have one.
    if facts.view.is_older(child.reconciled(), EVENT_LIFETIME) || !child.is_working() || !child.was_upgraded() {
        return None;
    }
    let job = JobEvidence::gather(&facts.view, child);
    let edited = job.history.last_edit()?.at?;
    // A child that is left from an earlier attempt is handed its savepoint by an edit.
    let reuse = job.history.spec_changes().find(|change| change.field("job.initialSavepointPath").is_some());
    let handed_over = reuse.map_or(child.created(), |change| change.at)?;
    if edited.duration_since(handed_over) <= USUAL_OVERLAP + TIME_TO_APPLY {
        return None;
    }
    let StartedFrom::Path(start) = release::deployed(&job).start? else { return None };
    if !RestorePoint::new(&start, Source::LastStart, None).is_at(given) {
        return None;
    }
    if facts.old_colour_at_work().is_none() && !was_awaited_until(&job, edited) {
        return None;
    }
    Some(LateEdit { handed_over, edited })
}

/// Whether the Events show that the job had never run by then. The operator keeps the old colour until it does.
fn was_awaited_until(job: &JobEvidence, until: Timestamp) -> bool {
    let may_have_expired = job.view.is_older(job.resource.created(), EVENT_LIFETIME);
    !may_have_expired && earlier_run::any_run_in_events(job, until) == RunInEvents::DidNotRun
}
