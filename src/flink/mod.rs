//! The Apache Flink Kubernetes Operator.

mod api;
mod bluegreen;
mod config;
mod deployment;
mod evidence;
mod preview;
mod progress;

use api::resource::Resource;
pub use api::{BARE_NAME_KINDS, Version};
use api::{Colour, DEPLOYMENT, KINDS, PARENT};
use evidence::operator::Operator;

use crate::analysis::controller::{Controller, RepairOptions, Scope, Survey};
use crate::analysis::diff::ObjectDiff;
use crate::analysis::finding::{Cause, Diagnosis};
use crate::analysis::plan::Plan;
use crate::analysis::preview::Preview;
use crate::secrets::Secrets;
use crate::snapshot::{Kind, Object, ObjectRef, Unread, View};

pub struct Flink {
    /// `--operator-version`
    version: Option<Version>,
    /// `--operator-restarted`
    pub operator_was_restarted: bool,
    secrets: Secrets,
}

impl Flink {
    pub fn new(version: Option<Version>, secrets: Secrets) -> Self {
        Self { version, operator_was_restarted: false, secrets }
    }

    /// The desired, recorded and running spec of one object.
    pub fn diff(&self, view: &View, id: &ObjectRef) -> Result<ObjectDiff, String> {
        let object = fetch(view, id)?;
        if id.kind == PARENT {
            bluegreen::diff::parent(&bluegreen::ParentFacts::read(self, view, &object)?)
        } else {
            deployment::diff::resource(&Resource::read(&object)?)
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
            match view.list(&scope.listing(kind)) {
                Ok(objects) => {
                    survey.subjects.extend(objects.iter().filter_map(|object| self.subject_of(view, object)));
                }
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

    fn diagnose(&self, view: &View, subject: &ObjectRef) -> Diagnosis {
        let diagnosis = fetch(view, subject).and_then(|object| {
            if subject.kind == PARENT {
                bluegreen::ParentFacts::read(self, view, &object).map(|facts| bluegreen::diagnose(&facts))
            } else {
                Resource::read(&object).map(|resource| deployment::diagnose(view, &resource))
            }
        });
        diagnosis.unwrap_or_else(|reason| Diagnosis::unknown(subject, reason))
    }

    fn plan(&self, view: &View, subject: &ObjectRef, options: &RepairOptions) -> Plan {
        let object = match fetch(view, subject) {
            Ok(object) => object,
            Err(reason) => return Plan::new(subject, None).refused(reason),
        };
        let plan = if subject.kind == PARENT {
            bluegreen::ParentFacts::read(self, view, &object).map(|facts| bluegreen::plan(self, &facts, options))
        } else {
            Resource::read(&object).map(|resource| deployment::plan(view, &resource, options))
        };
        plan.unwrap_or_else(|reason| Plan::new(subject, object.meta().uid.clone()).refused(reason))
    }

    fn preview(&self, view: &View, manifest: &[Object], applied: &Object) -> Option<Preview> {
        let forecast = || preview::preview(self, view, manifest, applied).unwrap_or_else(|why| Preview::unknown(&why));
        KINDS.contains(&applied.id().kind).then(forecast)
    }

    fn prefetch(&self, view: &View, target: &ObjectRef) {
        drop(Operator::find(view, &target.namespace));
        deployment::prefetch(view, target);
        if target.kind == PARENT {
            view.prefetch_owned(&target.namespace, &DEPLOYMENT, &Colour::children_of(target));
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
        Ok(found) => found.map(|_| parent),
        // A sound child says nothing of a parent that could not be read.
        Err(Unread::Forbidden(_) | Unread::Failed(_)) => Some(parent),
        Err(_) => None,
    }
}

fn fetch(view: &View, id: &ObjectRef) -> Result<Object, String> {
    view.get(id)
        .map_err(|unread| format!("{id} could not be read: {unread}"))?
        .ok_or_else(|| format!("{id} no longer exists"))
}
