//! What a supported controller provides. Every method is a pure function of a [`View`].

use std::collections::BTreeSet;
use std::rc::Rc;

use super::diagnosis::{Diagnosis, Motion};
use super::finding::Cause;
use super::offers::Offers;
use super::order::{Denial, Intent, Order};
use super::plan::Plan;
use super::preview::{Applied, Preview, Reaction};
use super::progress::{Gate, Likeness, Progress};
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::{Kind, Listing, Object, ObjectRef, ObjectSet, Unread, View};

pub trait Controller {
    /// The kinds that a target can name.
    fn kinds(&self) -> &'static [Kind];

    fn causes(&self) -> Vec<Cause>;

    /// Every subject in `scope`, for a command with no target.
    fn survey(&self, view: &View, scope: &Scope) -> Survey;

    /// The subject that an object belongs to, if it is one of this controller's.
    fn subject_of(&self, view: &View, object: &Object) -> Option<ObjectRef>;

    /// What is wrong with a subject. Callers use [`Self::diagnose`].
    fn examine(&self, view: &View, subject: &ObjectRef) -> Result<Diagnosis>;

    /// The steps that put it right. Callers use [`Self::plan`].
    fn draft_plan(&self, view: &View, subject: &ObjectRef, options: &RepairOptions) -> Result<Plan>;

    /// What the controller does once `applied` is stored, if that is one of its objects. `manifest` is all that is
    /// applied with it, itself included, and `view` supposes none of it. Callers use [`Self::preview`].
    fn foresee(&self, view: &View, manifest: &Rc<ObjectSet>, applied: &Applied) -> Result<Option<Preview>>;

    /// Whether a preview of this kind gains from a dry run on the server.
    fn wants_dry_run(&self, _kind: &Kind) -> bool {
        false
    }

    /// Asks early for what a diagnosis of a named target will read, which saves it round trips.
    fn prefetch(&self, _view: &View, _target: &ObjectRef) {}

    /// Asks for the lists from which every subject in `scope` can be examined, so that none needs a request of its own.
    fn prefetch_fleet(&self, _view: &View, _scope: &Scope) {}

    /// The diagnosis, with all that could not be read for it, and with no offer of a repair that would be refused.
    fn diagnose(&self, view: &View, subject: &ObjectRef) -> Diagnosis {
        let mut diagnosis = match self.examine(view, subject) {
            Ok(diagnosis) => Diagnosis { not_checked: view.not_checked(), ..diagnosis },
            Err(why) => Diagnosis::unknown(subject, &why),
        };
        diagnosis.labels =
            view.tentative().get(subject).if_present().map(|it| it.meta().labels.clone()).unwrap_or_default();
        if !view.is_provisional() {
            offers(self, view).check_findings(&mut diagnosis.findings);
        }
        diagnosis
    }

    /// The plan. "Nothing to do" is an answer only where the subject could be judged.
    fn plan(&self, view: &View, subject: &ObjectRef, options: &RepairOptions) -> Plan {
        let checked = self.draft_plan(view, subject, options).and_then(|plan| {
            if !plan.steps.is_empty() || !plan.refusals.is_empty() {
                return Ok(plan);
            }
            let diagnosis = self.examine(view, subject)?;
            if diagnosis.motion == Motion::Unknown { Err(Error::unread(diagnosis.next)) } else { Ok(plan) }
        });
        let uid = || view.get(subject).if_present().and_then(|object| object.meta().uid.clone());
        let mut plan = checked.unwrap_or_else(|why| Plan::new(subject, uid()).refused(&why));
        let mut afterwards = offers(self, &plan.outcome(view));
        plan.refusals.iter_mut().for_each(|refusal| afterwards.check(&mut refusal.remedy));
        afterwards.check(&mut plan.afterwards);
        plan
    }

    /// The preview, with all that could not be read for it.
    fn preview(&self, view: &View, manifest: &Rc<ObjectSet>, applied: &Applied) -> Option<Preview> {
        let mut preview = match self.foresee(view, manifest, applied) {
            Ok(preview) => Preview { not_checked: view.not_checked(), ..preview? },
            Err(why) => Preview::new(Reaction::Unknown, format!("Not known: {why}.")),
        };
        offers(self, view).check_findings(&mut preview.findings);
        Some(preview)
    }
}

fn offers<'a, 's, C: Controller + ?Sized>(
    controller: &'a C,
    view: &View<'s>,
) -> Offers<impl Fn(&ObjectRef, &RepairOptions) -> Result<Plan> + use<'a, 's, C>> {
    let view = view.tentative();
    Offers::new(view.now(), move |subject: &ObjectRef, options: &RepairOptions| {
        controller.draft_plan(&view, subject, options)
    })
}

/// A controller whose specs take a while to come into effect, which `wait` can follow.
pub trait Rollout: Controller {
    /// How far the spec that `object` has now has come.
    fn progress(&self, view: &View, object: &Object, gate: &Gate) -> Progress;

    /// The objects whose changes can move that on.
    fn watches(&self, id: &ObjectRef) -> Vec<Listing>;

    /// Compares the specs of two versions of an object.
    fn likeness(&self, one: &Object, other: &Object) -> Likeness;
}

/// A controller whose subjects the user can act on.
pub trait Actor: Controller {
    /// Makes every choice that the intent leaves open.
    fn order(&self, view: &View, subject: &ObjectRef, intent: &Intent) -> Result<Order, Denial>;

    /// The steps of the order that remain.
    fn carry_out(&self, view: &View, subject: &ObjectRef, order: &Order) -> Result<Plan, Denial>;

    /// How near the order is to its goal, once its steps are written.
    fn goal(&self, view: &View, subject: &ObjectRef, order: &Order) -> Progress;
}

#[derive(Debug, Clone)]
pub struct Scope {
    /// `None` means every namespace.
    pub namespace: Option<String>,
    pub labels: String,
}

impl Scope {
    pub fn listing(&self, kind: &Kind) -> Listing {
        Listing::new(kind, self.namespace.as_deref()).labelled(&self.labels)
    }
}

#[derive(Default)]
pub struct Survey {
    pub subjects: BTreeSet<ObjectRef>,
    /// Kinds that may hold further subjects.
    pub unread: Vec<(Kind, Unread)>,
}

pub struct RepairOptions {
    /// `--only`; empty means every cause.
    pub only: Vec<Cause>,
    pub retry: bool,
    /// When the repair began. A value to be written is derived from this, so that planning again gives the same one.
    pub started: Timestamp,
}

impl RepairOptions {
    pub fn include(&self, cause: Cause) -> bool {
        self.only.is_empty() || self.only.contains(&cause)
    }
}
