//! Finds the start of a job that a change leads to, as the models predict it, and judges what becomes of the state.

use super::answer::{Continuity, Gap, Loss, Proof};
use super::continuity::continuity;
use super::{fit, handover, late_edit};
use crate::analysis::preview::Start;
use crate::flink::api::resource::{JobManager, Resource};
use crate::flink::api::spec::Spec;
use crate::flink::api::{Colour, PARENT, SESSION_JOB};
use crate::flink::evidence::children::Child;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::marks;
use crate::flink::model::bluegreen::{Class, ParentFacts, Rewrite, Row, is_newer};
use crate::flink::model::job::{Origin, Pass, Step, WhyEmpty};
use crate::snapshot::{Listing, ObjectRef, View};

pub struct JudgedStart {
    /// The resource whose state is at stake, as it is before the change.
    pub holder: Resource,
    pub spec: Spec,
    pub origin: Origin,
    pub continuity: Continuity,
}

/// The start that `pass` makes of `spec`, in place of `live`. For a suspension, that is the start of the resume.
pub fn of_pass(view: &View, live: &Resource, spec: &Spec, pass: &Pass) -> Option<JudgedStart> {
    if pass.is_refused() {
        return None;
    }
    if let Step::RestartCluster { keeps_jobs } = pass.outcome() {
        let continuity = of_session_jobs(&evidence_view(view), live, spec, *keeps_jobs);
        return Some(JudgedStart { holder: live.clone(), spec: spec.clone(), origin: Origin::HaData, continuity });
    }
    Some(judge(view, live, spec, pass.outcome().origin()?.clone()))
}

/// The start that a parent's next pass leads to.
pub fn of_parent(facts: &ParentFacts) -> Option<JudgedStart> {
    if facts.row() == Some(Row::Hold) {
        // It runs by itself as soon as the active child is ready.
        return once_ready(facts);
    }
    let (_, start) = facts.start()?;
    let Some(rewrite) = facts.rewrite() else {
        let template = &facts.parent.template;
        let origin = match start {
            Start::Undisturbed => return None,
            Start::NewSavepoint => Origin::NewSavepoint,
            Start::InitialSavepoint(path) => Origin::InitialSavepoint(path),
            Start::OwnState(_) | Start::Empty | Start::Lost => {
                Origin::Empty(if template.is_stateful() { WhyEmpty::NoInitialSavepoint } else { WhyEmpty::Stateless })
            }
        };
        return Some(into_other_colour(facts, facts.serving()?, template, origin));
    };
    // If the other colour does the work, it is that one's state which counts.
    match facts.serving().filter(|serving| serving.is_working() && serving.colour != rewrite.child.colour) {
        Some(serving) => of_rewrite_beside_serving(facts, serving, &rewrite, &start),
        None => of_pass(&facts.view, rewrite.child, &rewrite.spec, &rewrite.pass),
    }
}

/// The start that a parent's pending change leads to once the active child is ready.
pub fn once_ready(facts: &ParentFacts) -> Option<JudgedStart> {
    let template = &facts.parent.template;
    let origin = match facts.class? {
        Class::Ignore => return None,
        Class::SavepointRedeploy => Origin::initial(template.initial_savepoint()),
        Class::PatchChild | Class::Transition | Class::Suspend | Class::Resume => {
            if template.is_stateful() {
                Origin::NewSavepoint
            } else {
                Origin::Empty(WhyEmpty::Stateless)
            }
        }
    };
    Some(judge(&facts.view, facts.serving()?, template, origin))
}

/// The end of a transition, in which the old colour is deleted with no savepoint.
pub fn of_cutover(facts: &ParentFacts) -> Option<JudgedStart> {
    if !facts.is_in_transition() {
        return None;
    }
    let new = facts.named().filter(|new| new.is_working())?;
    let old = match facts.other() {
        Some(old) if old.is_working() && is_newer(new, old) => old,
        _ => facts.green_being_replaced()?,
    };
    let view = evidence_view(&facts.view);
    let mut continuity = handover::continuity(facts, old, new, &JobEvidence::gather(&view, new));
    if let Some(edit) = late_edit::made(facts, new) {
        continuity = continuity.or_worse(Continuity::lost(Loss::EditedLate(edit.handed_over)));
    }
    let origin = Origin::initial(new.spec.initial_savepoint());
    Some(JudgedStart { holder: (**old).clone(), spec: new.spec.clone(), origin, continuity })
}

/// The deletion of a colour that runs, where it may be the only one that has the job's state.
pub fn of_retreat(facts: &ParentFacts, deleted: &ObjectRef) -> Option<JudgedStart> {
    let colour = Colour::of(&facts.view.get(deleted).if_present()?)?;
    let new = facts.child(colour).filter(|new| new.is_processing() == Some(true))?;
    let old = facts.child(colour.other()).filter(|old| old.is_working())?;
    let view = evidence_view(&facts.view);
    let continuity = handover::retreat(facts, &JobEvidence::gather(&view, old), new)?;
    Some(JudgedStart { holder: (**new).clone(), spec: old.spec.clone(), origin: Origin::LastCheckpoint, continuity })
}

/// A write to a child that has been deployed before, while the other colour does the work.
fn of_rewrite_beside_serving(
    facts: &ParentFacts,
    serving: &Child,
    rewrite: &Rewrite,
    start: &Start,
) -> Option<JudgedStart> {
    if *start == Start::NewSavepoint {
        return Some(into_other_colour(facts, serving, &rewrite.spec, Origin::NewSavepoint));
    }
    let mut own = of_pass(&facts.view, rewrite.child, &rewrite.spec, &rewrite.pass)?;
    if matches!(own.origin, Origin::InitialSavepoint(_) | Origin::Empty(_)) {
        return Some(judge(&facts.view, serving, &rewrite.spec, own.origin));
    }
    if facts.is_in_transition()
        && let Some(handed_over) = late_edit::foreseen(facts, rewrite.child)
    {
        own.continuity = own.continuity.or_worse(Continuity::lost(Loss::EditedLate(handed_over)));
    }
    // The target of a transition goes on from what it was handed. Any other child was handed nothing recent.
    let inherited = match of_cutover(facts) {
        Some(cutover) => cutover.continuity,
        None if facts.is_in_transition() => return Some(own),
        None => {
            Continuity::lost(Loss::NotHandedOver("it is left from an earlier attempt, and resumes its own old state"))
        }
    };
    own.continuity = own.continuity.or_worse(inherited);
    Some(own)
}

fn into_other_colour(facts: &ParentFacts, serving: &Child, spec: &Spec, origin: Origin) -> JudgedStart {
    let mut start = judge(&facts.view, serving, spec, origin);
    let takes_old_savepoint = facts.row() == Some(Row::StartTransition) && facts.stale_trigger().is_some();
    if takes_old_savepoint && start.origin == Origin::NewSavepoint {
        let stale =
            Loss::NotHandedOver("the operator takes no savepoint for it, and uses that of an earlier transition");
        start.continuity = Continuity::lost(stale).or_worse(start.continuity);
    }
    start
}

pub(super) fn judge(view: &View, holder: &Resource, spec: &Spec, origin: Origin) -> JudgedStart {
    let view = evidence_view(view);
    let is_from_path = origin.path().is_some();
    // If the job was moved, its newest state is that of the job that took its place.
    let successor = if is_from_path { successor(&view, holder) } else { None };
    let job = JobEvidence::gather(&view, successor.as_ref().unwrap_or(holder));
    let mut continuity = continuity(&job, spec, &origin);
    if let Some(gone) = taken_over_by(&view, holder)
        && is_from_path
        && successor.is_none()
    {
        continuity = Continuity::Unproven(Gap::SuccessorGone(gone)).or_worse(continuity);
    }
    JudgedStart { holder: holder.clone(), spec: spec.clone(), origin, continuity }
}

/// The job that has taken the state of `moved` further, if `move` has made one and that has been deployed.
pub fn successor(view: &View, moved: &Resource) -> Option<Resource> {
    let view = view.tentative();
    let id = marks::moved_to(&view.get(&moved.subject()).if_present()?)?;
    // The children of a parent that was deleted linger for a moment.
    view.get(&id).if_present()?;
    let ids = if id.kind == PARENT { Colour::children_of(&id).to_vec() } else { vec![id] };
    let jobs = ids.iter().filter_map(|id| Resource::read(&view.get(id).if_present()?).ok());
    jobs.filter(Resource::was_deployed).max_by_key(Resource::changed)
}

fn taken_over_by(view: &View, moved: &Resource) -> Option<ObjectRef> {
    let object = view.tentative().get(&moved.subject()).if_present()?;
    marks::read(&object, marks::TAKEN_OVER)?;
    marks::moved_to(&object)
}

/// The restart of a session cluster takes no savepoint of any of its jobs.
fn of_session_jobs(view: &View, cluster: &Resource, spec: &Spec, has_ha: bool) -> Continuity {
    let listed = view.list(&Listing::new(&SESSION_JOB, Some(cluster.object.namespace()))).all();
    let mut jobs: Vec<_> = listed.iter().flatten().filter_map(|object| Resource::read(object).ok()).collect();
    jobs.retain(|job| job.cluster() == *cluster.object.id() && job.was_deployed());
    let running: Vec<_> = jobs.iter().filter(|job| !job.is_suspended() && !job.job_state().has_ended()).collect();
    if has_ha {
        let mut answer = match listed {
            Err(why) if why.is_failure() => Continuity::Unproven(Gap::Unread("Its FlinkSessionJobs", why)),
            _ => Continuity::Kept(Proof::SessionJobsRecover),
        };
        for job in running.iter().filter(|job| job.spec.is_stateful()) {
            answer = answer.or_worse(judge(view, job, &job.spec, Origin::HaData).continuity);
        }
        if !running.is_empty()
            && let Some(downgrade) = fit::older_flink(spec, cluster.deployed().as_ref(), None)
        {
            answer = answer.or_worse(downgrade);
        }
        return answer;
    }
    // A cluster with no FlinkSessionJob gets its jobs some other way. One that is down has lost them already.
    let is_down = matches!(cluster.job_manager(), Some(JobManager::Missing | JobManager::Error));
    if running.is_empty() && (is_down || !jobs.is_empty()) {
        return Continuity::Kept(Proof::NothingToLose);
    }
    Continuity::lost(Loss::SessionJobs(running.iter().map(|job| job.object.name().to_owned()).collect()))
}

/// The view for gathering evidence. It shows the cluster as it is, and not as the change would leave it. It also reads
/// everything, however shallow the command otherwise is.
pub(super) fn evidence_view<'s>(view: &View<'s>) -> View<'s> {
    view.actual().as_ref().unwrap_or(view).thorough()
}
