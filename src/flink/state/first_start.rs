//! Judges the first start of a job that has no object yet. The state at stake is that of the job whose place it takes,
//! or else whatever an earlier job of its name has left behind.

use super::answer::{Continuity, Gap, Loss, Obstacle, Proof};
use super::continuity::continuity;
use super::directories::root;
use super::fit;
use super::remains::{self, Remains};
use super::restore_points::RestorePoints;
use super::starts::{self, JudgedStart};
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::error::{Error, Result};
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::Spec;
use crate::flink::api::{OperatorAssumptions, PARENT, job_spec};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::marks;
use crate::flink::evidence::options::SAVEPOINT_DIRECTORY;
use crate::flink::evidence::settings::Settings;
use crate::flink::evidence::start_log::may_skip_state;
use crate::flink::evidence::storage::is_local;
use crate::flink::model::bluegreen::ParentFacts;
use crate::flink::model::job::Origin;
use crate::snapshot::{Object, ObjectRef, View};

/// Stands for the path of the savepoint that a job has yet to stop with.
pub const FINAL_SAVEPOINT: &str = "the old job's last savepoint";

/// The start of `object`, which is about to be created.
pub fn judge(given: &OperatorAssumptions, view: &View, object: &Object) -> Result<JudgedStart> {
    let view = starts::evidence_view(view);
    let spec = job_spec::read(object)?;
    let origin = Origin::initial(spec.initial_savepoint());
    if let Some(old) = predecessor(&view, object.id(), &spec) {
        return Ok(starts::judge(&view, &old, &spec, origin));
    }
    let remains = Remains::of(given, &view, object.id(), &spec);
    let continuity = match spec.initial_savepoint() {
        Some(path) => {
            let point = remains.at(path);
            let skips = may_skip_state(&spec, &Settings::of_job(&view, object.namespace(), &spec));
            let mut answer = from_point(&view, &remains, point.clone());
            if skips {
                answer = answer.or_worse(Continuity::Unproven(Gap::MaySkipState(Vec::new())));
            }
            match fit::older_flink(&spec, None, Some(&point)) {
                Some(downgrade) => answer.or_worse(downgrade),
                None => answer,
            }
        }
        None => from_nothing(&view, &remains),
    };
    Ok(JudgedStart { holder: Resource::undeployed(object, spec.clone()), spec, origin, continuity })
}

/// The start of `object` from the savepoint with which `subject` stops.
pub fn after_move(given: &OperatorAssumptions, view: &View, subject: &Object, object: &Object) -> Result<JudgedStart> {
    let view = starts::evidence_view(view);
    let spec = job_spec::read(object)?;
    let holder = if subject.id().kind == PARENT {
        let facts = ParentFacts::read(given, &view, subject)?;
        let serving = facts.serving().ok_or_else(|| Error::unread(format!("{} has no child", subject.id())))?;
        (**serving).clone()
    } else {
        Resource::read(subject)?
    };
    if let Some(path) = spec.initial_savepoint()
        && path != FINAL_SAVEPOINT
    {
        return Ok(starts::judge(&view, &holder, &spec, Origin::Recorded(path.to_owned())));
    }
    let origin = Origin::NewSavepoint;
    // While the job stops there is nothing to judge. Its savepoint is judged once it is there, before anything is created.
    let mut answer = Continuity::Kept(Proof::NewSavepoint);
    if !job_spec::read(subject)?.is_suspended() {
        let job = JobEvidence::gather(&view, &holder);
        let misfit = fit::objection(&job, &spec, None, &RestorePoints::of(&job));
        answer = continuity(&job, &holder.spec, &origin);
        if let Some(misfit) = misfit {
            answer = answer.or_worse(misfit);
        }
    }
    Ok(JudgedStart { holder, spec, origin, continuity: answer })
}

/// The job in the cluster whose place a new one with this id and spec is meant to take.
pub fn predecessor(view: &View, id: &ObjectRef, spec: &Spec) -> Option<Resource> {
    let start = spec.initial_savepoint().map(|path| RestorePoint::new(path, Source::Initial, None));
    let mut replaced = Vec::new();
    for old in remains::jobs_in_sight(view, &id.namespace) {
        let subject = old.subject();
        let has_same_name = subject.namespace == id.namespace && subject.name == id.name;
        let is_source = start.as_ref().is_some_and(|start| has_written(&old, start));
        let is_waiting_for_it =
            old.is_paused() && (was_moved_to(view, &subject, id) || runs_the_same_program(view, &old, id, spec));
        if subject != *id && (has_same_name || is_source || is_waiting_for_it) {
            replaced.push(old);
        }
    }
    replaced.into_iter().max_by_key(|old| (!old.is_paused(), old.changed()))
}

fn has_written(job: &Resource, point: &RestorePoint) -> bool {
    job.status.job.job_id.as_deref().is_some_and(|job_id| remains::run_key_of(job_id) == remains::run_key(point))
}

fn was_moved_to(view: &View, old: &ObjectRef, new: &ObjectRef) -> bool {
    let moved_to = view.tentative().get(old).if_present().and_then(|object| marks::moved_to(&object));
    moved_to.as_ref() == Some(new)
}

/// Whether the two run the same program with the same arguments, and keep their savepoints in one place.
fn runs_the_same_program(view: &View, old: &Resource, id: &ObjectRef, spec: &Spec) -> bool {
    let is_same = |field: &&str| old.spec.value()["job"][field] == spec.value()["job"][field];
    if !["jarURI", "entryClass", "args"].iter().all(is_same) {
        return false;
    }
    let view = view.tentative();
    let directory = |namespace, spec| root(&Settings::of_job(&view, namespace, spec), &SAVEPOINT_DIRECTORY);
    let Some(own) = directory(&id.namespace, spec) else { return false };
    // In another namespace, the same local path is on another volume.
    let is_in_reach = old.object.namespace() == id.namespace || !is_local(&own);
    is_in_reach && directory(old.object.namespace(), &old.spec) == Some(own)
}

fn from_nothing(view: &View, remains: &Remains) -> Continuity {
    if let Some(newest) = remains.points().next()
        && !remains.may_be_of_others()
    {
        return Continuity::lost(Loss::LeftBehind(newest.clone().into()));
    }
    kept_unless_state_is_unseen(view, remains, Proof::NothingToLose)
}

fn from_point(view: &View, remains: &Remains, point: RestorePoint) -> Continuity {
    if point.is_job_directory() {
        return Continuity::WillNotStart(Obstacle::NotAPoint(point.path));
    }
    if point.exists == Some(false) {
        return Continuity::WillNotStart(Obstacle::Missing(point.path));
    }
    if point.is_broken() {
        return Continuity::WillNotStart(Obstacle::Broken(point.into()));
    }
    if let Some(why) = remains.doubt_about(&point) {
        return Continuity::Unproven(Gap::WhoseState(why));
    }
    let is_listed = remains.points().any(|known| known.is_at(&point.path));
    let is_newer = |newest: &&RestorePoint| {
        let is_later = is_listed || point.taken.is_none() || newest.taken > point.taken;
        is_later && !newest.is_at(&point.path) && !remains.may_be_of_others()
    };
    let Some(newest) = remains.points().next().filter(is_newer) else {
        return kept_unless_state_is_unseen(view, remains, Proof::NewestPoint(point.into()));
    };
    let newest = Box::new(newest.clone());
    if newest.is_unfit() {
        return Continuity::lost(Loss::NewestIsUnfit { point: point.into(), newest });
    }
    let is_surely_older = is_listed || point.taken.is_some();
    Continuity::lost(Loss::OlderPoint { point: point.into(), newest, is_surely_older })
}

fn kept_unless_state_is_unseen(view: &View, remains: &Remains, proof: Proof) -> Continuity {
    match unseen_state(view, remains) {
        Some(gap) => Continuity::Unproven(gap),
        None => Continuity::Kept(proof),
    }
}

/// Why an earlier job of the name may have left newer state than any that was seen.
fn unseen_state(view: &View, remains: &Remains) -> Option<Gap> {
    if view.may_read_storage() {
        return remains.gap.clone();
    }
    let signs = remains.witnesses.signs(view);
    if signs.is_empty() { remains.witnesses.gap.clone() } else { Some(Gap::EarlierJob(signs)) }
}
