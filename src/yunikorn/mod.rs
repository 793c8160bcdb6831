//! Apache YuniKorn: which queue config the scheduler really runs, and how to store the intended one so that it does.
//!
//! `scheduler` reads a Deployment and its ConfigMaps from a view. `layers` and `merged` model the shim, which merges
//! the ConfigMaps. `queues` and `checksum` model the core, which loads the result. `diagnosis` reports on that model.
//! `rewrite` and `repair` change what is stored, and `impact` and `reload` say what a change does. `rest` asks the
//! running scheduler, and `pod` explains why a pod waits for it.

pub mod causes;
pub mod checksum;
mod configmap;
mod controller;
mod deployment;
mod diagnosis;
pub mod encoding;
mod impact;
pub mod layers;
pub mod live;
pub mod merged;
mod outage;
mod pod;
mod preview;
pub mod queues;
mod reload;
mod repair;
pub mod resources;
pub mod rest;
pub mod rewrite;
pub mod scheduler;
mod settings;
mod storage;
pub mod stored;
pub mod version;

use std::collections::BTreeSet;
use std::rc::Rc;

pub use configmap::manifest;
pub use controller::YuniKorn;
use deployment::Deployment;
pub use deployment::USUAL_NAMESPACE;
use layers::Tier;
pub use pod::Pod;
use rewrite::RewriteRequest;
pub use version::Version;

use crate::analysis::controller::{Controller, Installation, RepairOptions, Scope, Survey};
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::finding::{Cause, sort_worst_first};
use crate::analysis::order::ActionRefusal;
use crate::analysis::plan::Plan;
use crate::analysis::preview::{Applied, Preview};
use crate::base::error::{Error, Result};
use crate::snapshot::{Kind, Listing, Object, ObjectRef, ObjectSet, Unread, View};

const KINDS: &[Kind] = &[Kind::CONFIG_MAP, Kind::DEPLOYMENT, Kind::POD];

impl YuniKorn {
    /// The cluster's scheduler.
    pub fn installation(view: &View) -> Result<Installation, Unread> {
        let missing = || Unread::Failed(format!("no scheduler's Deployment is labelled {}", deployment::CHART_LABEL));
        let found = Deployment::find(view)?.ok_or_else(missing)?;
        let version = found.image_version.as_ref().ok().map(ToString::to_string);
        Ok(Installation { deployment: found.object.id().clone(), version })
    }

    /// The plan for a rewrite that the user asked for by name.
    pub fn plan_rewrite(self, view: &View, subject: &ObjectRef, request: RewriteRequest) -> Plan {
        match self.read(view, subject) {
            Ok(scheduler) if request.text.is_some() => repair::plan_for_text(view, &scheduler, request),
            Ok(scheduler) => repair::plan(&scheduler, request),
            Err(why) => Plan::new(subject, None).refused(&why),
        }
    }
}

impl Controller for YuniKorn {
    fn kinds(&self) -> &'static [Kind] {
        KINDS
    }

    fn watches(&self, subject: &ObjectRef) -> Vec<Listing> {
        [Kind::CONFIG_MAP, Kind::DEPLOYMENT].map(|kind| Listing::new(&kind, Some(&subject.namespace))).into()
    }

    fn causes(&self) -> Vec<Cause> {
        causes::ALL.to_vec()
    }

    fn survey(&self, view: &View, scope: &Scope) -> Survey {
        let labels = [&*scope.labels, deployment::CHART_LABEL].join(",");
        let deployments = view.list(&scope.listing(&Kind::DEPLOYMENT).labelled(labels.trim_start_matches(','))).all();
        let reads = Tier::ALL.map(|tier| (Kind::CONFIG_MAP, config_maps(view, scope, tier)));
        let mut survey = Survey::default();
        for (kind, read) in reads.into_iter().chain([(Kind::DEPLOYMENT, deployments)]) {
            match read {
                Ok(objects) => {
                    survey.subjects.extend(objects.iter().filter_map(|object| self.subject_of(view, object)));
                }
                // A scheduler is also found by its ConfigMaps, and without those it has no config to get wrong.
                Err(_) if kind == Kind::DEPLOYMENT => {}
                Err(unread) => survey.unread.push((kind, unread)),
            }
        }
        // ConfigMaps that a scheduler reads from another namespace are examined with it, and not on their own.
        let schedulers = survey.subjects.iter().filter_map(|id| Deployment::of(&view.get(id).if_present()?));
        let claimed: BTreeSet<_> = schedulers.filter_map(|deployment| deployment.config_namespace).collect();
        survey.subjects.retain(|id| id.kind == Kind::DEPLOYMENT || !claimed.contains(&id.namespace));
        survey
    }

    fn subject_of(&self, view: &View, object: &Object) -> Option<ObjectRef> {
        if Pod::of(view, object).is_some() {
            return Some(object.id().clone());
        }
        if object.id().kind != Kind::CONFIG_MAP {
            return Deployment::of(object).map(|_| object.id().clone());
        }
        Tier::named(object.name())?;
        let deployments = Deployment::all_in(&view.tentative(), object.namespace()).unwrap_or_default();
        if let Some(deployment) = deployments.first() {
            return Some(deployment.object.id().clone());
        }
        // Without a Deployment, the stronger ConfigMap stands for the scheduler.
        let stronger = view.get(&Kind::CONFIG_MAP.named(object.namespace(), Tier::Configs.name())).if_present();
        Some(stronger.as_ref().unwrap_or(object).id().clone())
    }

    fn examine(&self, view: &View, subject: &ObjectRef) -> Result<Diagnosis> {
        if subject.kind == Kind::POD {
            let object = view.existing(subject)?;
            let pod = Pod::of(view, &object).ok_or_else(|| Error::input("YuniKorn does not schedule it"))?;
            return Ok(pod.diagnose());
        }
        let scheduler = self.read(view, subject)?;
        let mut diagnosis = diagnosis::diagnose(&scheduler);
        if let Some(actual) = view.actual()
            && scheduler.is_supposed
            && let Ok(before) = self.read(&actual.tentative(), subject)
        {
            diagnosis.findings.extend(impact::findings(view, &before, &scheduler.merged));
            sort_worst_first(&mut diagnosis.findings);
        }
        Ok(diagnosis)
    }

    fn plan_repair(&self, view: &View, subject: &ObjectRef, options: &RepairOptions) -> Result<Plan, ActionRefusal> {
        if subject.kind == Kind::POD {
            return Err(ActionRefusal::new("a pod is not repaired; diagnose says what it waits for"));
        }
        Ok(repair::plan_for_faults(&self.read(view, subject)?, options))
    }

    fn foresee(&self, view: &View, manifest: &Rc<ObjectSet>, applied: &Applied) -> Result<Option<Preview>> {
        Ok(preview::preview(*self, view, manifest, &applied.object))
    }
}

/// The ConfigMaps of one tier in a scope. In a single namespace it reads by name, which needs fewer rights than a list.
fn config_maps(view: &View, scope: &Scope, tier: Tier) -> Result<Vec<Object>, Unread> {
    match &scope.namespace {
        Some(namespace) if scope.labels.is_empty() => {
            view.get(&Kind::CONFIG_MAP.named(namespace, tier.name())).known().map(Vec::from_iter)
        }
        _ => view
            .list(&Listing { fields: format!("metadata.name={}", tier.name()), ..scope.listing(&Kind::CONFIG_MAP) })
            .all(),
    }
}
