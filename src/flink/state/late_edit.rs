//! Detects an edit that starts a transition's new colour again long after it was handed its savepoint. The operator takes
//! no second one, so that colour starts as far behind the old one as the transition is old.

use super::handover::{self, EVENT_LIFETIME};
use super::release;
use crate::analysis::progress::StartedFrom;
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::{SignedDuration, Timestamp};
use crate::flink::api::resource::JobState;
use crate::flink::evidence::children::Child;
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::spec_change::SpecChanged;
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
    let created = child.created()?;
    let has_old_colour = facts.old_colour_at_work().is_some();
    // Once the old colour is gone, only the Events show that it was still there at the edit.
    if !has_old_colour && facts.view.is_older(Some(created), EVENT_LIFETIME) {
        return None;
    }
    let was_edited = child.object.meta().generation > Some(1);
    if !was_edited || !child.is_working() || !is_late(created, child.reconciled()?) {
        return None;
    }
    let job = JobEvidence::gather(&facts.view, child);
    // The evidence on a job at rest in a fleet has no Events.
    let events = Events::of(&facts.view, &child.object).unwrap_or_default();
    let edited = last_restart(&job, &events)?;
    // A child that is left from an earlier attempt is handed its savepoint by an edit.
    let reuse = events.spec_changes().find(|change| change.field("job.initialSavepointPath").is_some());
    let handed_over = reuse.and_then(|change| change.at).unwrap_or(created);
    if !is_late(handed_over, edited) || !has_started_from(&job, given) {
        return None;
    }
    if has_old_colour || had_never_run(&events, edited) { Some(LateEdit { handed_over, edited }) } else { None }
}

fn is_late(handed_over: Timestamp, edited: Timestamp) -> bool {
    edited.duration_since(handed_over) > USUAL_OVERLAP + TIME_TO_APPLY
}

/// When an edit last started the job. Each deployment makes a new ConfigMap, which outlasts the Event.
fn last_restart(job: &JobEvidence, events: &Events) -> Option<Timestamp> {
    match events.spec_changes().find(SpecChanged::starts_the_job) {
        Some(edit) => edit.at,
        None => job.generated().if_present()?.meta().creation_timestamp,
    }
}

fn has_started_from(job: &JobEvidence, savepoint: &str) -> bool {
    let Some(StartedFrom::Path(start)) = release::deployed(job).start else { return false };
    RestorePoint::new(&start, Source::LastStart, None).is_at(savepoint)
}

/// Whether the Events show that the job had not run by then. The operator keeps the old colour until it does.
fn had_never_run(events: &Events, until: Timestamp) -> bool {
    let is_earlier_run = |event: &Event| event.is_change_to(JobState::Running) && event.first < Some(until);
    events.latest(&["Submit"]).is_some() && !events.0.iter().any(is_earlier_run)
}
