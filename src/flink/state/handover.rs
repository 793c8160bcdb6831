//! Whether a job really started from the savepoint that it was given, and so whether a new colour has the old one's state.

use serde_json::Value;

use super::answer::{Abandoned, Abandonment, Continuity, Loss, Proof};
use super::directories::is_own;
use super::newest::{Newest, first_unread};
use super::restore_points::RestorePoints;
use crate::analysis::finding::Confidence;
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::Resource;
use crate::flink::api::timers::Timer;
use crate::flink::evidence::children::Child;
use crate::flink::evidence::events::Events;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::start_log;
use crate::flink::model::bluegreen::ParentFacts;
use crate::snapshot::Read;

/// A deployment this soon after the object's creation was its first. The autoscaler waits longer.
const AT_CREATION: SignedDuration = SignedDuration::from_mins(2);
/// The API server's default lifetime of an Event. After that, there is no point in requesting a child's Events.
pub(super) const EVENT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// What a job started from in place of its savepoint.
pub enum StartedInsteadFrom {
    Nothing,
    OldState,
}

/// The answer for deleting `old`, which is how the transition to `child` ends. `new` is the evidence on that child.
pub fn continuity(facts: &ParentFacts, old: &Child, child: &Child, new: &JobEvidence) -> Continuity {
    let lost = |why| Continuity::lost(Loss::NotHandedOver(why));
    let template = &facts.parent.template;
    if resumed_stale_state(facts, child).is_some() {
        return lost("it was left from an earlier attempt, and resumed from its own old state");
    }
    if ignored_savepoint(child).is_some() {
        return lost("the operator took it for an earlier one of the same name, and ignored its savepoint");
    }
    let Some(given) = handed_over(facts, child) else {
        if !old.spec.is_stateful() && !template.is_stateful() && is_stateless_by_choice(template.value(), new) {
            return Continuity::Kept(Proof::NothingToLose);
        }
        return match child.spec.initial_savepoint() {
            Some(_) => lost("it was started from the template's initialSavepointPath"),
            None => lost("it was started with no state"),
        };
    };
    if child.is_ready() && has_restored_something_else(child, new, given) {
        return lost("Flink says that it did not start from the savepoint that it was given");
    }
    // A rewind of the new colour does not matter here, as it still has all that the old one handed over.
    let skipped = start_log::skipped_operators(new).unwrap_or_default();
    if !skipped.is_empty() {
        let abandoned = Abandoned { how: Abandonment::Skipped(skipped), directory: None, point: None };
        return Continuity::lost(Loss::Abandoned(abandoned));
    }
    match first_unread(new) {
        Some(gap) => Continuity::Unproven(gap),
        None => Continuity::Kept(Proof::HandedOver(given.to_owned())),
    }
}

/// The savepoint that the controller took of the old colour for `child`. Any path but the template's own is that.
pub fn handed_over<'c>(facts: &ParentFacts, child: &'c Child) -> Option<&'c str> {
    child.spec.initial_savepoint().filter(|path| facts.parent.template.initial_savepoint() != Some(path))
}

/// Whether Flink says that the child restored neither the savepoint that it was given nor any state that followed it.
fn has_restored_something_else(child: &Child, job: &JobEvidence, given: &str) -> bool {
    let Some(checkpoints) = job.checkpoints() else { return false };
    let Some(path) = checkpoints.restored_path() else { return true };
    let point = RestorePoint::new(path, Source::LastStart, None);
    let follows_it =
        point.is_at(given) || point.is_checkpoint() || is_own(job, &point) || child.restore_point() == Some(path);
    !follows_it
}

/// The objection to staying on `old`, if it has left state behind that `new` may still have.
pub fn retreat(facts: &ParentFacts, old: &JobEvidence, new: &Child) -> Option<Continuity> {
    let is_from_elsewhere =
        new.spec.initial_savepoint().is_some_and(|path| facts.parent.template.initial_savepoint() == Some(path));
    match Newest::of(old, &RestorePoints::of(old)) {
        Newest::Unknown(gap) => Some(Continuity::Unproven(gap)),
        Newest::Abandoned(abandoned) => {
            let new_has_it = match &abandoned.how {
                Abandonment::Rewound(rewind) => is_from_elsewhere || Some(rewind.at) > new.created(),
                Abandonment::Skipped(_) => is_from_elsewhere,
                // The old colour is down, and its checkpoints are where it left them.
                Abandonment::Unrecorded => false,
            };
            if new_has_it { Some(Continuity::lost(Loss::Abandoned(abandoned))) } else { None }
        }
        Newest::InRunningJob | Newest::At(_) | Newest::NeverRan => None,
    }
}

/// Whether a stateless job is meant to be so. That mode is the operator's default, and on a job that takes
/// checkpoints, a missing `upgradeMode` was more likely forgotten than chosen.
pub fn is_stateless_by_choice(declared: &Value, job: &JobEvidence) -> bool {
    if !declared["job"]["upgradeMode"].is_null() {
        return true;
    }
    match job.takes_checkpoints() {
        Read::Present(()) => false,
        Read::Absent => true,
        Read::Unread(why) => !why.is_failure(),
    }
}

/// What the job started from, if the operator ignored its `initialSavepointPath`. That shows in an object that nobody
/// has edited, and whose first deployment the operator treated as an upgrade.
pub fn ignored_savepoint(resource: &Resource) -> Option<StartedInsteadFrom> {
    let given = resource.spec.initial_savepoint()?;
    let used = resource.status.job.upgrade_savepoint_path.as_deref();
    let deployed_after = resource.reconciled()?.duration_since(resource.created()?);
    let is_unedited = resource.object.meta().generation == Some(1) && !resource.spec.is_suspended();
    if !is_unedited || used == Some(given) || deployed_after.is_negative() || !resource.was_upgraded() {
        return None;
    }
    match used {
        None => Some(StartedInsteadFrom::Nothing),
        Some(_) if deployed_after <= AT_CREATION => Some(StartedInsteadFrom::OldState),
        Some(_) => None,
    }
}

/// How sure it is that `child` was handed one savepoint and restored an older one, if there is a sign of that.
pub fn resumed_stale_state(facts: &ParentFacts, child: &Child) -> Option<Confidence> {
    let given = child.spec.initial_savepoint()?;
    let used = child.status.job.upgrade_savepoint_path.as_deref()?;
    let is_same = RestorePoint::new(given, Source::Initial, None).is_at(used);
    if is_same || !child.spec.is_stateful() || child.spec.is_suspended() {
        return None;
    }
    // A path that came into the spec after the deployment was never meant for it.
    if child.deployed().is_some_and(|deployed| deployed.initial_savepoint() == Some(used)) {
        return None;
    }
    let is_own = |job: &str| child.status.job.job_id.as_ref().is_some_and(|id| id.starts_with(job));
    let is_of_same_job = source_job(used).is_some_and(|job| Some(job) == source_job(given) && !is_own(job));
    if is_of_same_job || was_resumed_for(facts, child, given) {
        return Some(Confidence::Certain);
    }
    // A child that is reused was created, aborted and written again. That makes three generations, and the abort takes
    // a whole grace period.
    let grace = facts.parent.options.or_default(Timer::Grace);
    let existed_for = facts.status.deadline.time()?.duration_since(child.created()?).saturating_sub(grace);
    let seems_reused = child.object.meta().generation >= Some(3) && existed_for >= grace;
    if seems_reused { Some(Confidence::Likely) } else { None }
}

/// Whether its last change of spec both resumed it and gave it this savepoint, as the Event of that change tells.
fn was_resumed_for(facts: &ParentFacts, child: &Child, given: &str) -> bool {
    let may_be_reused =
        child.object.meta().generation >= Some(3) && facts.parent.template.initial_savepoint() != Some(given);
    if !may_be_reused || facts.view.is_older(child.reconciled(), EVENT_LIFETIME) {
        return false;
    }
    let events = Events::of(&facts.view, &child.object).unwrap_or_default();
    let Some(edit) = events.last_edit() else { return false };
    let new_value = |name| edit.field(name).and_then(|field| field.new);
    new_value("job.state") == Some("running") && new_value("job.initialSavepointPath") == Some(given)
}

/// The first digits of the id of the job that took a savepoint, which Flink puts into its name.
pub fn source_job(path: &str) -> Option<&str> {
    let folder = path.trim_end_matches('/').rsplit('/').next()?;
    folder.strip_prefix("savepoint-")?.split('-').next()
}
