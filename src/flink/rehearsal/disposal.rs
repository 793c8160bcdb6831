//! Has the operator delete the savepoints that were taken only for a rehearsal, once the job cannot need them.
//!
//! While such a savepoint is the job's newest restore point, the operator may start the job from it. It then stays
//! until the next rehearsal, so at most one is left over.

use serde_json::json;

use super::options::LABEL;
use super::point::RehearsalPoint;
use super::prepared::FlinkRehearsal;
use crate::analysis::plan::{Action, Part, Step};
use crate::analysis::rehearsal::Rehearsal;
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::SignedDuration;
use crate::flink::api::Colour;
use crate::flink::evidence::rest::Checkpoint;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};
use crate::flink::plans::actions::ActionTarget;
use crate::flink::plans::draft::Draft;
use crate::flink::state::directories::is_of_a_rehearsal;
use crate::flink::state::restore_points::starts;
use crate::flink::state::rewind::Rewind;
use crate::snapshot::{Kind, Object, View};

/// A rehearsal that is still running creates its Job within this time after its savepoint has ended.
const TIME_TO_START: SignedDuration = SignedDuration::from_secs(15);

/// The FlinkStateSnapshots that earlier rehearsals have left. Those of an earlier job with the same name are left out,
/// because they may be all that remains of its state.
pub fn of_earlier_rehearsals(target: &ActionTarget) -> Vec<Object> {
    let subject = target.object;
    let jobs = match target.parent {
        Some(_) => Colour::children_of(subject.id()).to_vec(),
        None => vec![subject.id().clone()],
    };
    let mut found = Vec::new();
    for job in &jobs {
        let snapshots = StateSnapshot::since(target.view, job, subject.meta().creation_timestamp).unwrap_or_default();
        let objects = snapshots.into_iter().map(|snapshot| snapshot.object);
        found.extend(objects.filter(|object| object.label(LABEL).is_some()));
    }
    found
}

/// The deletions as the rehearsal's plan announces them, before it is known which of them will be safe.
pub fn announced(rehearsal: &FlinkRehearsal) -> Vec<Step> {
    let why = "Its savepoint is deleted too, if the job has a newer restore point by then. Otherwise it stays until the next \
               rehearsal.";
    candidates(rehearsal).map(|snapshot| Step::new(snapshot, Action::Delete, why)).collect()
}

/// Adds the deletions that are safe now. If the job cannot be read, none is.
pub fn plan(rehearsal: &FlinkRehearsal, view: &View, draft: &mut Draft) {
    let steps = ActionTarget::open(rehearsal.given, view, rehearsal.subject(), None, |target| {
        let mut steps = Vec::new();
        for candidate in candidates(rehearsal) {
            let stored = view.get(candidate.id()).if_present().filter(|stored| !stored.is_terminating());
            let Some(snapshot) = stored.and_then(|stored| StateSnapshot::read(stored, target.job.id())) else {
                continue;
            };
            if snapshot.object.name() == rehearsal.name || !may_be_in_use(view, &snapshot) {
                steps.extend(removal(target, &snapshot));
            }
        }
        Ok(steps)
    });
    draft.steps.extend(steps.unwrap_or_default());
}

fn candidates<'r>(rehearsal: &'r FlinkRehearsal) -> impl Iterator<Item = &'r Object> {
    let own = match &rehearsal.point {
        RehearsalPoint::NewSavepoint { snapshot, .. } => Some(snapshot),
        RehearsalPoint::At(_) => None,
    };
    own.into_iter().chain(&rehearsal.earlier_snapshots)
}

/// Whether another rehearsal may be reading it.
fn may_be_in_use(view: &View, snapshot: &StateSnapshot) -> bool {
    match view.get(&Kind::JOB.named(snapshot.object.namespace(), snapshot.object.name())).known() {
        Ok(Some(job)) => {
            let status = job.part("/status");
            status["succeeded"].is_null() && status["failed"].is_null()
        }
        Ok(None) => !view.is_older(snapshot.tried, TIME_TO_START),
        Err(_) => true,
    }
}

fn removal(target: &ActionTarget, snapshot: &StateSnapshot) -> Vec<Step> {
    let object = &snapshot.object;
    let delete = Step::new(object, Action::Delete, "");
    let path = match &snapshot.outcome {
        Outcome::Pending | Outcome::Retrying(_) => return Vec::new(),
        Outcome::Failed(_) | Outcome::Forgotten | Outcome::Abandoned => return vec![delete],
        Outcome::Completed { path, .. } => path,
    };
    let point = RestorePoint::new(path, Source::Storage, None);
    if !is_of_a_rehearsal(&point) || !is_superseded(target, &point) {
        return Vec::new();
    }
    // `disposeOnDelete` is switched on only now, because the operator never removes the finalizer of such an object
    // once its job is gone. The job that it names deletes the files, and under a parent that job may have changed its
    // colour.
    let dispose =
        json!({"spec": {"jobReference": {"name": target.job.id().name}, "savepoint": {"disposeOnDelete": true}}});
    let switch_on = Step::patch(object, Part::Main, dispose, "");
    if switch_on.changes().is_empty() { vec![delete] } else { vec![switch_on, delete] }
}

/// Whether the job has newer state, and neither Flink nor the operator would start it from this point.
fn is_superseded(target: &ActionTarget, point: &RestorePoint) -> bool {
    let job = &target.job;
    let Some(latest) = job.checkpoints().map(|checkpoints| &checkpoints.latest) else { return false };
    if !job.is_sound() || job.resource.is_behind() || Rewind::of(job).is_some() {
        return false;
    }
    let is_this = |path: Option<&str>| path.is_some_and(|path| point.is_at(path));
    let is_a_start = starts(job).iter().any(|start| point.is_at(&start.path))
        || is_this(latest.restored.as_ref().and_then(|restored| restored.external_path.as_deref()))
        || is_this(target.spec.initial_savepoint())
        || target
            .resources()
            .any(|resource| is_this(resource.spec.initial_savepoint()) || is_this(resource.restore_point()));
    let newest = latest.completed.iter().chain(&latest.savepoint).max_by_key(|checkpoint| checkpoint.id);
    let is_another = |newest: &Checkpoint| !is_this(newest.external_path.as_deref());
    !is_a_start && newest.is_some_and(is_another)
}
