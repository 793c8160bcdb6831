//! The Apache Flink Kubernetes Operator: Blue/Green parents, plain FlinkDeployments and session jobs.
//!
//! Each folder has one job, and builds only on those before it: `api` has the operator's types, `evidence` what
//! surrounds a resource, `model` what the operator does next, `state` what becomes of a job's state, and `causes` and
//! `diagnosis` what is wrong. On those stand `diff`, `preview` and `wait`, then `plans` and `history`, and last
//! `rehearsal`.

mod api;
mod causes;
mod diagnosis;
mod diff;
mod evidence;
mod history;
mod model;
mod plans;
mod preview;
pub mod rehearsal;
mod state;
mod wait;

use std::rc::Rc;

use api::resource::Resource;
pub use api::{BARE_NAME_KINDS, OperatorAssumptions, Version};
use api::{Colour, DEPLOYMENT, KINDS, PARENT};
use evidence::operator::Operator;
use evidence::rest::LiveJob;
use model::bluegreen::ParentFacts;
use plans::actions::inventory;
use preview::admission;
use state::remains::Witnesses;

use crate::analysis::controller::{Actor, Controller, Installation, RepairOptions, Rollout, Scope, Survey};
use crate::analysis::diagnosis::{ControllerActivity, Diagnosis};
use crate::analysis::diff::ObjectDiff;
use crate::analysis::finding::Cause;
use crate::analysis::inspection::InspectedPoint;
use crate::analysis::intent::Intent;
use crate::analysis::order::{ActionRefusal, ResolvedIntent};
use crate::analysis::plan::Plan;
use crate::analysis::preview::{Admission, Applied, Preview};
use crate::analysis::progress::{Gate, Progress, SpecSimilarity};
use crate::analysis::restore_point::RestorePointList;
use crate::analysis::timeline::Timeline;
use crate::base::error::{Error, Result};
use crate::base::words::joined;
use crate::snapshot::{Kind, Listing, Need, Object, ObjectRef, ObjectSet, Read, Unread, View};

/// The label of a canary resource, by which the operator checks that it is still reconciling.
const CANARY: &str = "flink.apache.org/canary";

pub struct Flink {
    pub given: OperatorAssumptions,
}

impl Flink {
    /// The operator that serves `namespace`.
    pub fn installation(view: &View, namespace: &str) -> Result<Installation, Unread> {
        let operator = Operator::find(view, namespace)?;
        let version = operator.version().map(|version| version.to_string());
        Ok(Installation { deployment: operator.deployment.id().clone(), version })
    }

    /// The desired, recorded and running spec of one object.
    pub fn diff(&self, view: &View, id: &ObjectRef) -> Result<ObjectDiff> {
        let object = view.existing(id)?;
        let diff = if id.kind == PARENT {
            diff::bluegreen::parent(&ParentFacts::read(&self.given, view, &object)?)
        } else {
            diff::job::resource(view, &Resource::read(&object)?)
        };
        Ok(ObjectDiff { not_checked: view.not_checked(), ..diff? })
    }

    pub fn restore_points(&self, view: &View, subject: &ObjectRef) -> Result<RestorePointList> {
        inventory::with_earlier_namesakes(&self.given, view, inventory::of_job(&self.given, view, subject)?)
    }

    /// The same for the job of a manifest, which need not be in the cluster.
    pub fn restore_points_of_manifest(&self, view: &View, manifest: &Object) -> Result<RestorePointList> {
        match view.get(manifest.id()).known()? {
            Some(_) => self.restore_points(view, manifest.id()),
            None => inventory::of_manifest(&self.given, view, manifest),
        }
    }

    /// Whether it is of one of the three kinds, and has a job to run.
    pub fn has_job(object: &Object) -> bool {
        KINDS.contains(&object.id().kind) && api::job_spec::of(&object.id().kind, object.value())["job"].is_object()
    }

    /// What the subject's newest restore point holds. `None` if the job has replaced that while it was read.
    pub fn inspect(&self, view: &View, subject: &ObjectRef) -> Result<Option<InspectedPoint>> {
        state::restore_points::inspect_newest(view, &inventory::of_job(&self.given, view, subject)?)
    }

    pub fn history(view: &View, subject: &ObjectRef) -> Result<Timeline> {
        history::timeline(view, subject)
    }

    /// What the operator does if `applied` is stored. `declared` is that object as the user wrote it.
    fn reaction(&self, view: &View, manifest: &Rc<ObjectSet>, applied: &Object, declared: &Object) -> Result<Preview> {
        let live = view.get(applied.id()).known()?;
        let after = view.supposing_all(manifest);
        // A live object that is malformed is no reason to refuse the manifest that corrects it.
        if applied.id().kind == PARENT {
            let before = live.and_then(|live| ParentFacts::read(&self.given, view, &live).ok());
            preview::bluegreen::preview(before.as_ref(), ParentFacts::read(&self.given, &after, applied)?, declared)
        } else {
            let before = live.and_then(|live| Resource::read(&live).ok());
            preview::job::preview(&self.given, &after, before.as_ref(), &Resource::read(applied)?, declared)
        }
    }
}

impl Controller for Flink {
    fn kinds(&self) -> &'static [Kind] {
        KINDS
    }

    fn causes(&self) -> Vec<Cause> {
        let shared = |cause: &&Cause| causes::bluegreen::ALL.contains(cause);
        let plain = causes::job::ALL.iter().filter(|cause| !shared(cause));
        causes::bluegreen::ALL.iter().chain(plain).chain(causes::config::ALL).copied().collect()
    }

    fn survey(&self, view: &View, scope: &Scope) -> Survey {
        let mut survey = Survey::default();
        for kind in KINDS {
            match view.list(&scope.listing(kind)).all() {
                Ok(objects) => {
                    survey.subjects.extend(objects.iter().filter_map(|object| self.subject_of(view, object)));
                }
                // Operators before 1.14 do not have the Blue/Green kind.
                Err(Unread::NotInstalled(_)) if *kind == PARENT => {}
                Err(unread) => survey.unread.push((kind.clone(), unread)),
            }
        }
        // If the operator is looked up now, no subject has to be judged a second time once it has been read.
        if let Some(subject) = survey.subjects.first() {
            diagnosis::job::prefetch_all(view, scope, subject);
        }
        survey
    }

    fn subject_of(&self, view: &View, object: &Object) -> Option<ObjectRef> {
        let id = object.id();
        if !KINDS.contains(&id.kind) {
            return None;
        }
        Some(parent_of(view, object).unwrap_or_else(|| id.clone()))
    }

    fn hints_if_gone(&self, view: &View, absent: &[ObjectRef]) -> Vec<String> {
        if !absent.iter().any(|id| KINDS.contains(&id.kind)) {
            return Vec::new();
        }
        let mut signs = Vec::new();
        for id in absent.iter().filter(|id| KINDS.contains(&id.kind)) {
            for sign in Witnesses::of(&self.given, view, id).signs(view) {
                if !signs.contains(&sign) {
                    signs.push(sign);
                }
            }
        }
        if !signs.is_empty() {
            return vec![
                format!("a job of that name has left {}", joined(signs)),
                "do not apply its manifest, which starts it empty".to_owned(),
                "`kubectl bluegreen restore -f MANIFEST --from latest` brings it back with its state".to_owned(),
            ];
        }
        vec!["if it was deleted, `kubectl bluegreen restore-points -f MANIFEST` looks for its state".to_owned()]
    }

    fn examine(&self, view: &View, subject: &ObjectRef) -> Result<Diagnosis> {
        let object = view.existing(subject)?;
        if object.is_only_a_manifest() {
            return Err(Error::unread(
                "this is a manifest, which says nothing of any cluster; `preview -f` says what applying it would do",
            ));
        }
        Ok(if object.label(CANARY) == Some("true") {
            Diagnosis::new(subject, ControllerActivity::Settled, "It is the operator's canary, which runs no job.")
        } else if subject.kind == PARENT {
            diagnosis::bluegreen::diagnose(&ParentFacts::read(&self.given, view, &object)?)
        } else {
            diagnosis::job::diagnose(&self.given, view, &view.parse_once(&object, Resource::read)?)
        })
    }

    fn plan_repair(&self, view: &View, subject: &ObjectRef, options: &RepairOptions) -> Result<Plan, ActionRefusal> {
        let object = view.existing(subject)?;
        if subject.kind == PARENT {
            plans::repair::bluegreen::plan(&ParentFacts::read(&self.given, view, &object)?, options)
        } else {
            plans::repair::job::plan(&self.given, view, &Resource::read(&object)?, options)
        }
    }

    fn foresee(&self, view: &View, manifest: &Rc<ObjectSet>, applied: &Applied) -> Result<Option<Preview>> {
        let Applied { object, admission, manifest: declared } = applied;
        if !KINDS.contains(&object.id().kind) {
            return Ok(None);
        }
        let version = self.given.version.clone().or_else(|| Operator::find(view, object.namespace()).ok()?.version());
        let review = admission::AdmissionReview::new(view, object, admission, version.as_ref());
        let filled = match admission {
            Admission::NotAsked(_) => admission::filled_in_like_a_neighbour(view, object),
            _ => None,
        };
        let reaction = self.reaction(view, manifest, filled.as_ref().unwrap_or(object), declared);
        let reaction = reaction.and_then(|reaction| preview::with_past(&self.given, view, object, declared, reaction));
        review.amend(reaction.map(|reaction| preview::readiness::amend(view, object, reaction))).map(Some)
    }

    fn as_actor(&self) -> Option<&dyn Actor> {
        Some(self)
    }

    fn watches(&self, subject: &ObjectRef) -> Vec<Listing> {
        wait::watches(subject)
    }

    fn wants_dry_run(&self, kind: &Kind) -> bool {
        KINDS.contains(kind)
    }

    fn prefetch_fleet(&self, view: &View, scope: &Scope) {
        diagnosis::job::prefetch_fleet(view, scope);
    }

    fn prefetch_member(&self, view: &View, subject: &ObjectRef) {
        if !view.may_ask_flink() {
            return;
        }
        let jobs = if subject.kind == PARENT { Colour::children_of(subject).to_vec() } else { vec![subject.clone()] };
        for id in &jobs {
            if let Some(object) = view.get(id).if_present()
                && let Ok(job) = view.parse_once(&object, Resource::read)
            {
                LiveJob::prefetch(view, &job);
            }
        }
    }

    fn prefetch(&self, view: &View, target: &ObjectRef) {
        drop(Operator::find(view, &target.namespace));
        diagnosis::job::prefetch(view, target);
        if target.kind == PARENT {
            view.prefetch(Need::Owners(Listing::new(&DEPLOYMENT, Some(&target.namespace))));
            for child in Colour::children_of(target) {
                view.prefetch(Need::Get(child));
            }
        }
    }
}

impl Rollout for Flink {
    fn progress(&self, view: &View, object: &Object, gate: &Gate) -> Progress {
        wait::note_operator_outage(view, object.id(), wait::progress(&self.given, view, object, gate))
    }

    fn likeness(&self, one: &Object, other: &Object) -> SpecSimilarity {
        wait::likeness(one, other)
    }
}

impl Actor for Flink {
    fn order(&self, view: &View, subject: &ObjectRef, intent: &Intent) -> Result<ResolvedIntent, ActionRefusal> {
        plans::actions::order(&self.given, view, subject, intent)
    }

    fn carry_out(&self, view: &View, subject: &ObjectRef, order: &ResolvedIntent) -> Result<Plan, ActionRefusal> {
        plans::actions::carry_out(&self.given, view, subject, order)
    }

    fn close(&self, view: &View, subject: &ObjectRef, order: &ResolvedIntent) -> Result<Plan, ActionRefusal> {
        plans::actions::close(&self.given, view, subject, order)
    }

    fn goal(&self, view: &View, subject: &ObjectRef, order: &ResolvedIntent) -> Progress {
        plans::actions::goal(&self.given, view, subject, order)
    }
}

fn parent_of(view: &View, child: &Object) -> Option<ObjectRef> {
    let id = child.id();
    if id.kind != DEPLOYMENT {
        return None;
    }
    let name = match child.meta().owner_references.iter().find(|owner| owner.kind == PARENT.name) {
        Some(owner) => &*owner.name,
        // A child that has lost its owner reference is still diagnosed with its parent.
        None => id.name.strip_suffix(&format!("-{}", Colour::of(child)?))?,
    };
    let parent = PARENT.named(&id.namespace, name);
    match view.get(&parent) {
        // A parent that could not be read stays the subject, because a healthy child does not prove it healthy.
        Read::Present(_) | Read::Unread(Unread::Forbidden(_) | Unread::TimedOut(_) | Unread::Failed(_)) => Some(parent),
        Read::Absent | Read::Unread(_) => None,
    }
}

#[cfg(test)]
mod tests;
