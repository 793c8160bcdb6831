//! The Apache Flink Kubernetes Operator: Blue/Green parents, plain FlinkDeployments and session jobs.
//!
//! Each folder builds on those before it: `api` for the operator's types, `evidence` for what surrounds a resource,
//! `config` for the generated configuration, then `deployment` and `bluegreen`, one for each of its controllers,
//! and last `actions`, for what the user decides to do, and `history`, for what has happened.

mod actions;
mod api;
mod bluegreen;
mod config;
mod deployment;
mod evidence;
mod history;
mod progress;

use std::rc::Rc;

use api::resource::Resource;
pub use api::{BARE_NAME_KINDS, Given, Version};
use api::{Colour, DEPLOYMENT, KINDS, PARENT};
use bluegreen::ParentFacts;
use deployment::preview::admission;
use evidence::operator::Operator;

use crate::analysis::controller::{Controller, RepairOptions, Scope, Survey};
use crate::analysis::diagnosis::{Diagnosis, Motion};
use crate::analysis::diff::ObjectDiff;
use crate::analysis::finding::Cause;
use crate::analysis::plan::Plan;
use crate::analysis::preview::{Admission, Applied, Preview};
use crate::base::error::Result;
use crate::snapshot::{Kind, Listing, Need, Object, ObjectRef, ObjectSet, Read, Unread, View};

/// The label of an object by which the operator checks that it is still reconciling.
const CANARY: &str = "flink.apache.org/canary";

pub struct Flink {
    pub given: Given,
}

impl Flink {
    /// The desired, recorded and running spec of one object.
    pub fn diff(&self, view: &View, id: &ObjectRef) -> Result<ObjectDiff> {
        let object = view.existing(id)?;
        let diff = if id.kind == PARENT {
            bluegreen::diff::parent(&ParentFacts::read(&self.given, view, &object)?)
        } else {
            deployment::diff::resource(view, &Resource::read(&object)?)
        };
        Ok(ObjectDiff { not_checked: view.not_checked(), ..diff? })
    }

    /// What the operator does if `applied` is stored.
    fn reaction(&self, view: &View, manifest: &Rc<ObjectSet>, applied: &Object) -> Result<Preview> {
        let live = view.get(applied.id()).known()?;
        let after = view.supposing_all(manifest);
        // A live object that is malformed is no reason to refuse the manifest that corrects it.
        if applied.id().kind == PARENT {
            let before = live.and_then(|live| ParentFacts::read(&self.given, view, &live).ok());
            bluegreen::preview(before.as_ref(), ParentFacts::read(&self.given, &after, applied)?)
        } else {
            let before = live.and_then(|live| Resource::read(&live).ok());
            deployment::preview::preview(&self.given, &after, before.as_ref(), &Resource::read(applied)?)
        }
    }
}

impl Controller for Flink {
    fn kinds(&self) -> &'static [Kind] {
        KINDS
    }

    fn causes(&self) -> Vec<Cause> {
        let shared = |cause: &&Cause| bluegreen::causes::ALL.contains(cause);
        let plain = deployment::causes::ALL.iter().filter(|cause| !shared(cause));
        bluegreen::causes::ALL.iter().chain(plain).chain(config::ALL).copied().collect()
    }

    fn survey(&self, view: &View, scope: &Scope) -> Survey {
        let mut survey = Survey::default();
        for kind in KINDS {
            match view.list(&scope.listing(kind)).all() {
                Ok(objects) => {
                    survey.subjects.extend(objects.iter().filter_map(|object| self.subject_of(view, object)));
                }
                // Operators before 1.14 do not have it.
                Err(Unread::NotInstalled(_)) if *kind == PARENT => {}
                Err(unread) => survey.unread.push((kind.clone(), unread)),
            }
        }
        // Found now, the operator does not cost every subject a second judgement.
        if let Some(subject) = survey.subjects.first() {
            deployment::prefetch_all(view, scope, subject);
        }
        survey
    }

    fn subject_of(&self, view: &View, object: &Object) -> Option<ObjectRef> {
        let id = object.id();
        KINDS.contains(&id.kind).then(|| parent_of(view, object).unwrap_or_else(|| id.clone()))
    }

    fn examine(&self, view: &View, subject: &ObjectRef) -> Result<Diagnosis> {
        let object = view.existing(subject)?;
        Ok(if object.label(CANARY) == Some("true") {
            Diagnosis::new(subject, Motion::Settled, "It is the operator's canary, which runs no job.")
        } else if subject.kind == PARENT {
            bluegreen::diagnose(&ParentFacts::read(&self.given, view, &object)?)
        } else {
            deployment::diagnose(&self.given, view, &Resource::read(&object)?)
        })
    }

    fn draft_plan(&self, view: &View, subject: &ObjectRef, options: &RepairOptions) -> Result<Plan> {
        let object = view.existing(subject)?;
        if subject.kind == PARENT {
            bluegreen::plan(&ParentFacts::read(&self.given, view, &object)?, options)
        } else {
            Ok(deployment::plan(&self.given, view, &Resource::read(&object)?, options))
        }
    }

    fn foresee(&self, view: &View, manifest: &Rc<ObjectSet>, applied: &Applied) -> Result<Option<Preview>> {
        let Applied { object, admission } = applied;
        if !KINDS.contains(&object.id().kind) {
            return Ok(None);
        }
        let version = self.given.version.clone().or_else(|| Operator::find(view, object.namespace()).ok()?.version());
        let review = admission::Review::new(view, object, admission, version.as_ref());
        let filled = match admission {
            Admission::NotAsked(_) => admission::filled_in_like_a_neighbour(view, object),
            _ => None,
        };
        review.amend(self.reaction(view, manifest, filled.as_ref().unwrap_or(object))).map(Some)
    }

    fn wants_dry_run(&self, kind: &Kind) -> bool {
        KINDS.contains(kind)
    }

    fn prefetch_fleet(&self, view: &View, scope: &Scope) {
        deployment::prefetch_fleet(view, scope);
    }

    fn prefetch(&self, view: &View, target: &ObjectRef) {
        drop(Operator::find(view, &target.namespace));
        deployment::prefetch(view, target);
        if target.kind == PARENT {
            view.prefetch(Need::Owners(Listing::new(&DEPLOYMENT, Some(&target.namespace))));
            for child in Colour::children_of(target) {
                view.prefetch(Need::Get(child));
            }
        }
    }
}

fn parent_of(view: &View, child: &Object) -> Option<ObjectRef> {
    let id = Some(child.id()).filter(|id| id.kind == DEPLOYMENT)?;
    let owner = child.meta().owner_references.iter().find(|owner| owner.kind == PARENT.name).map(|owner| &*owner.name);
    // A child that has lost its owner reference still belongs in its parent's story.
    let namesake = || id.name.strip_suffix(&format!("-{}", Colour::of(child)?));
    let parent = PARENT.named(&id.namespace, owner.or_else(namesake)?);
    match view.get(&parent) {
        // A sound child says nothing of a parent that could not be read.
        Read::Present(_) | Read::Unread(Unread::Forbidden(_) | Unread::TimedOut(_) | Unread::Failed(_)) => Some(parent),
        Read::Absent | Read::Unread(_) => None,
    }
}
