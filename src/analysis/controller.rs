//! What a supported controller provides. Every method is a pure function of a [`View`].

use std::collections::BTreeSet;
use std::rc::Rc;

use super::advice::RepairOffer;
use super::cause::Cause;
use super::diagnosis::{ControllerActivity, Diagnosis};
use super::intent::{Intent, Verb};
use super::offers::{Offer, Offers};
use super::order::{ActionRefusal, ResolvedIntent};
use super::plan::Plan;
use super::preview::{Applied, Preview, Reaction};
use super::progress::{Gate, Progress, SpecSimilarity};
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::{Depth, Kind, Listing, Object, ObjectRef, ObjectSet, Unread, View};

pub trait Controller {
    /// The kinds that a target can name.
    fn kinds(&self) -> &'static [Kind];

    fn causes(&self) -> Vec<Cause>;

    /// Every subject in `scope`, for a command with no target.
    fn survey(&self, view: &View, scope: &Scope) -> Survey;

    /// The subject that an object belongs to, if it is one of this controller's.
    fn subject_of(&self, view: &View, object: &Object) -> Option<ObjectRef>;

    /// For a target that does not exist, hints on what is left of it and how to go on. `absent` are the objects tried.
    fn hints_if_gone(&self, _view: &View, _absent: &[ObjectRef]) -> Vec<String> {
        Vec::new()
    }

    /// What is wrong with a subject. Callers use [`Self::diagnose`].
    fn examine(&self, view: &View, subject: &ObjectRef) -> Result<Diagnosis>;

    /// The steps that put it right. Callers use [`Self::plan`].
    fn plan_repair(&self, view: &View, subject: &ObjectRef, options: &RepairOptions) -> Result<Plan, ActionRefusal>;

    /// What the controller does once `applied` is stored, if that is one of its objects. `manifest` is all that is
    /// applied with it, itself included, and `view` supposes none of it. Callers use [`Self::preview`].
    fn foresee(&self, view: &View, manifest: &Rc<ObjectSet>, applied: &Applied) -> Result<Option<Preview>>;

    /// This controller as an [`Actor`], if the user can act on its subjects.
    fn as_actor(&self) -> Option<&dyn Actor> {
        None
    }

    /// The objects whose changes can move a subject on.
    fn watches(&self, subject: &ObjectRef) -> Vec<Listing>;

    /// Whether a preview of this kind gains from a dry run on the server.
    fn wants_dry_run(&self, _kind: &Kind) -> bool {
        false
    }

    /// Asks early for what a diagnosis of a named target will read, which saves it round trips.
    fn prefetch(&self, _view: &View, _target: &ObjectRef) {}

    /// Asks for the lists from which every subject in `scope` can be examined, so that none needs a request of its own.
    fn prefetch_fleet(&self, _view: &View, _scope: &Scope) {}

    /// Asks for what a healthy subject of a fleet needs besides those lists, which saves examining it more than once.
    fn prefetch_member(&self, _view: &View, _subject: &ObjectRef) {}

    /// The diagnosis, with all that could not be read for it, and with no advice that would be refused.
    fn diagnose(&self, view: &View, subject: &ObjectRef) -> Diagnosis {
        let mut diagnosis = self.assess(view, subject);
        if !view.is_provisional() {
            offers(self, view).check_findings(&mut diagnosis.findings);
        }
        diagnosis
    }

    /// Like [`Self::diagnose`], for a report that shows no advice. The advice is therefore not checked.
    fn assess(&self, view: &View, subject: &ObjectRef) -> Diagnosis {
        let mut diagnosis = match self.examine(view, subject) {
            Ok(diagnosis) => Diagnosis { not_checked: view.not_checked(), ..diagnosis },
            Err(why) => Diagnosis::unknown(subject, &why),
        };
        let object = view.tentative().get(subject).if_present();
        diagnosis.labels = object.map(|object| object.meta().labels.clone()).unwrap_or_default();
        diagnosis
    }

    /// The plan of a repair, with no advice that would be refused.
    fn plan(&self, view: &View, subject: &ObjectRef, options: &RepairOptions) -> Plan {
        let plan = plan_if_judged(self, view, subject, options)
            .unwrap_or_else(|denial| empty_plan(view, subject).denied(denial));
        with_checked_advice(self, view, plan)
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

/// Plans a repair. A plan with nothing to do is returned only if the subject could be judged.
fn plan_if_judged<C: Controller + ?Sized>(
    controller: &C,
    view: &View,
    subject: &ObjectRef,
    options: &RepairOptions,
) -> Result<Plan, ActionRefusal> {
    let plan = controller.plan_repair(view, subject, options)?;
    if plan.steps.is_empty() && plan.refusals.is_empty() {
        let diagnosis = controller.examine(view, subject)?;
        if diagnosis.motion == ControllerActivity::Unknown {
            return Err(Error::unread(diagnosis.next).into());
        }
    }
    Ok(plan)
}

fn empty_plan(view: &View, subject: &ObjectRef) -> Plan {
    Plan::new(subject, view.get(subject).if_present().and_then(|object| object.meta().uid.clone()))
}

fn plan_of_order<A: Actor + ?Sized>(
    actor: &A,
    view: &View,
    subject: &ObjectRef,
    verb: Verb,
    order: &Result<ResolvedIntent, ActionRefusal>,
) -> Plan {
    let planned = match order {
        Ok(order) => actor.carry_out(view, subject, order),
        Err(denial) => Err(denial.clone()),
    };
    planned.unwrap_or_else(|denial| Plan { intent: Some(verb), ..empty_plan(view, subject) }.denied(denial))
}

/// Checks the plan's advice against the cluster as it will be once the plan is carried out.
fn with_checked_advice<C: Controller + ?Sized>(controller: &C, view: &View, mut plan: Plan) -> Plan {
    let mut afterwards = offers(controller, &plan.outcome(view));
    for refusal in &mut plan.refusals {
        afterwards.check(&mut refusal.remedy);
    }
    afterwards.check(&mut plan.afterwards);
    plan
}

fn offers<'a, 's, C: Controller + ?Sized>(
    controller: &'a C,
    view: &View<'s>,
) -> Offers<impl Fn(&Offer) -> Plan + use<'a, 's, C>> {
    // In a fleet, the advice for a job must not cost requests of its own.
    let view = if view.depth() == Depth::Fleet { view.tentative().frugal() } else { view.tentative() };
    Offers::new(view.may_read_storage(), move |offer: &Offer| plan_offer(controller, &view, offer))
}

fn plan_offer<C: Controller + ?Sized>(controller: &C, view: &View, offer: &Offer) -> Plan {
    match offer {
        Offer::Repair(RepairOffer { subject, only, retry }) => {
            let options = RepairOptions { only: Vec::from_iter(*only), retry: *retry, started: view.now() };
            let planned = controller.plan_repair(view, subject, &options);
            planned.unwrap_or_else(|denial| empty_plan(view, subject).denied(denial))
        }
        Offer::Action(subject, intent) => {
            let Some(actor) = controller.as_actor() else {
                return empty_plan(view, subject).refused(&Error::refused("It has no actions."));
            };
            let view = view.frugal();
            plan_of_order(actor, &view, subject, intent.verb, &actor.order(&view, subject, intent))
        }
    }
}

/// A controller whose specs take a while to come into effect, which `wait` can follow.
pub trait Rollout: Controller {
    /// How far the spec that `object` has now has come.
    fn progress(&self, view: &View, object: &Object, gate: &Gate) -> Progress;

    /// Compares the specs of two versions of an object.
    fn likeness(&self, one: &Object, other: &Object) -> SpecSimilarity;
}

/// A controller whose subjects the user can act on.
pub trait Actor: Controller {
    /// Makes every choice that the intent leaves open.
    fn order(&self, view: &View, subject: &ObjectRef, intent: &Intent) -> Result<ResolvedIntent, ActionRefusal>;

    /// The steps of the order that remain.
    fn carry_out(&self, view: &View, subject: &ObjectRef, order: &ResolvedIntent) -> Result<Plan, ActionRefusal>;

    /// How near the order is to its goal, once its steps are written.
    fn goal(&self, view: &View, subject: &ObjectRef, order: &ResolvedIntent) -> Progress;

    /// The closing steps that remain, as a plan of their own. It is denied while they would disturb the controller.
    fn close(&self, view: &View, subject: &ObjectRef, order: &ResolvedIntent) -> Result<Plan, ActionRefusal>;

    /// The plan of an order, or the one that says why there is none.
    fn plan_action(
        &self,
        view: &View,
        subject: &ObjectRef,
        verb: Verb,
        order: &Result<ResolvedIntent, ActionRefusal>,
    ) -> Plan {
        with_checked_advice(self, view, plan_of_order(self, view, subject, verb, order))
    }
}

/// The namespaces and labels in which a command looks for subjects.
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

/// Where a controller runs, and its release if its Deployment shows that.
pub struct Installation {
    pub deployment: ObjectRef,
    pub version: Option<String>,
}

/// The subjects that were found in a scope.
#[derive(Default)]
pub struct Survey {
    pub subjects: BTreeSet<ObjectRef>,
    /// Kinds that could not be listed, and so may hold further subjects.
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
