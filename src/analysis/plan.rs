//! The vocabulary of a repair or an action. Preview, dry run, write and undo all use the same value.

use std::time::Duration;

use serde_json::Value;

use super::advice::Advice;
use super::cause::Cause;
use super::hazard::{Hazard, HazardKind};
use super::intent::Verb;
use super::order::ActionRefusal;
use super::preview::Start;
use crate::base::error::{Error, ErrorKind};
use crate::compare::hand_back::HandBack;
use crate::compare::{self, Difference};
use crate::snapshot::{Object, ObjectRef, View};

/// The steps of a repair or an action, and all that the user must know before confirming them.
///
/// A planner must be resumable: asked again after any step, it gives the steps that remain.
#[derive(Debug, Clone)]
pub struct Plan {
    pub subject: ObjectRef,
    pub subject_uid: Option<String>,
    /// What the user asked for, unless it is a repair.
    pub intent: Option<Verb>,
    /// The causes that will be gone afterwards.
    pub fixes: Vec<Cause>,
    pub steps: Vec<Step>,
    /// The steps that tidy up, once the others have had their effect.
    pub closing: Vec<Step>,
    /// The start of a job that it sets off, if it does.
    pub start: Option<PlannedStart>,
    /// Each needs `--accept`.
    pub hazards: Vec<Hazard>,
    pub warnings: Vec<String>,
    /// What `undo` cannot take back, besides deletions.
    pub irreversible: Vec<String>,
    /// The faults that will still be there, each as a sentence.
    pub remaining: Vec<String>,
    /// What is left for the user afterwards.
    pub afterwards: Vec<Advice>,
    /// Faults that this plan leaves alone.
    pub refusals: Vec<Refusal>,
    /// For a refusal that leaves the user to choose between two versions, how those differ.
    pub conflicts: Vec<Difference>,
    /// Whether it is refused because something could not be read, and not for what was read.
    pub is_unknown: bool,
    /// The same action as a change to the user's manifests.
    pub for_git: Option<GitChange>,
}

/// How a plan starts a job. It is part of what the user confirms, and must be the same just before each write.
#[derive(Debug, Clone)]
pub struct PlannedStart {
    /// The savepoint or checkpoint, unless the job starts with no state or with whatever it has when it is stopped.
    pub path: Option<String>,
    /// The spec that will run.
    pub spec: Value,
    /// What proves that the job keeps its state. Without that, the plan has a hazard.
    pub proof: Option<String>,
    /// If one of these causes shows afterwards, the start has lost state, though the job may well run.
    pub signs_of_loss: &'static [Cause],
}

#[derive(Debug, Clone)]
pub struct GitChange {
    /// A whole object, or a merge patch that names its object.
    pub document: Value,
    /// What the change alone does not do.
    pub caveats: Vec<String>,
}

/// One write or wait of a plan.
#[derive(Debug, Clone)]
pub struct Step {
    /// As it was read, or as the earlier steps leave it.
    pub object: Object,
    pub action: Action,
    pub why: String,
    /// What the controller will do once it sees this step.
    pub then: String,
    /// The same as data, where it is part of what the user confirms.
    pub consequence: Option<Consequence>,
    /// What to show as the step's diff, where the patch itself would say little.
    pub shown_as: Option<Vec<Difference>>,
    /// Whether the step exists only to make the controller reconcile.
    pub wakes: bool,
    /// Whether it is to be written even if the controller has changed these fields since the plan was confirmed.
    pub overrides: bool,
    /// How long to wait before reading for this step, so that a reconciliation that is under way has ended.
    pub settle: Duration,
    /// Where the state is that this step drops.
    pub way_back: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Consequence {
    /// What the controller does in its next reconciliation, by the model's name for that.
    pub pass: &'static str,
    pub start: Option<Start>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    /// A JSON merge patch.
    Patch {
        part: Part,
        patch: Value,
    },
    /// An edit of `managedFields` alone. Its patch depends on how they stand when it is sent.
    HandBack(HandBack),
    Create,
    Delete,
    AwaitGone,
    /// Until the object's job has taken the savepoint that an earlier step asked for.
    AwaitSavepoint,
}

impl Action {
    pub fn only_waits(&self) -> bool {
        matches!(self, Self::AwaitGone | Self::AwaitSavepoint)
    }
}

/// Which part of an object a patch goes to: the object itself, or its status subresource.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Main,
    Status,
}

/// Why a fault is left alone, or without a `cause`, why there is no plan at all.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub cause: Option<Cause>,
    pub why: String,
    pub remedy: Vec<Advice>,
}

/// How a repair or an action ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    NothingToDo,
    /// There is a fault, and no step that may be taken for the user.
    Refused,
    /// No plan can be made without something that could not be read.
    Unknown,
    /// Shown and not sent: files, or a client-side dry run.
    Planned,
    /// The server would accept every step.
    DryRun,
    Declined,
    /// Written, and not watched.
    Applied,
    Recovered,
    UnderWay,
    /// What the plan meant to fix is gone, and the rest is up to the user.
    Partial,
    NotHelped,
    Failed,
    /// An action has reached its goal.
    Done,
    /// An action was written, and its goal missed.
    Missed,
    TimedOut,
}

impl Plan {
    pub fn new(subject: &ObjectRef, subject_uid: Option<String>) -> Self {
        Self {
            subject: subject.clone(),
            subject_uid,
            intent: None,
            fixes: Vec::new(),
            steps: Vec::new(),
            closing: Vec::new(),
            start: None,
            hazards: Vec::new(),
            warnings: Vec::new(),
            irreversible: Vec::new(),
            remaining: Vec::new(),
            afterwards: Vec::new(),
            refusals: Vec::new(),
            conflicts: Vec::new(),
            is_unknown: false,
            for_git: None,
        }
    }

    /// This plan with nothing to do but say why.
    pub fn refused(self, why: &Error) -> Self {
        self.denied(why.clone().into())
    }

    pub fn denied(self, ActionRefusal { why, remedy }: ActionRefusal) -> Self {
        let refusals = vec![Refusal { cause: None, why: why.to_string(), remedy }];
        let is_unknown = why.kind != ErrorKind::Refused;
        Self { intent: self.intent, refusals, is_unknown, ..Self::new(&self.subject, self.subject_uid) }
    }

    pub fn hazard(&mut self, kind: HazardKind, why: impl Into<String>) {
        self.hazards.push(Hazard { kind, why: why.into() });
    }

    /// The kinds of its hazards, each once, in the order in which they are shown.
    pub fn hazard_kinds(&self) -> Vec<HazardKind> {
        let mut kinds = Vec::new();
        for hazard in &self.hazards {
            if !kinds.contains(&hazard.kind) {
                kinds.push(hazard.kind);
            }
        }
        kinds
    }

    /// The view once every step is done and before the controller has reacted.
    pub fn outcome<'s>(&self, view: &View<'s>) -> View<'s> {
        after_steps(view, &self.steps)
    }
}

/// The view once these steps are done.
pub fn after_steps<'s>(view: &View<'s>, steps: &[Step]) -> View<'s> {
    let mut view = view.clone();
    for step in steps {
        // These two change no value, and hold their object as it was before the other steps.
        if !matches!(step.action, Action::HandBack(_) | Action::AwaitSavepoint) {
            view = view.supposing(step.object.id(), step.result());
        }
    }
    view
}

impl Step {
    pub fn new(object: &Object, action: Action, why: impl Into<String>) -> Self {
        Self {
            object: object.clone(),
            action,
            why: why.into(),
            then: String::new(),
            consequence: None,
            shown_as: None,
            wakes: false,
            overrides: false,
            settle: Duration::ZERO,
            way_back: None,
        }
    }

    pub fn patch(object: &Object, part: Part, patch: Value, why: impl Into<String>) -> Self {
        Self::new(object, Action::Patch { part, patch }, why)
    }

    pub fn then(self, then: impl Into<String>) -> Self {
        Self { then: then.into(), ..self }
    }

    pub fn title(&self) -> String {
        let id = self.object.id();
        match self.action {
            Action::Patch { ref patch, .. } if self.wakes && patch["spec"].is_null() => format!("Annotate {id}"),
            Action::Patch { part: Part::Main, .. } => format!("Patch {id}"),
            Action::Patch { part: Part::Status, .. } => format!("Patch the status of {id}"),
            Action::HandBack(_) => format!("Give up ownership of the fields in {id}"),
            Action::Create => format!("Create {id}"),
            Action::Delete => format!("Delete {id}"),
            Action::AwaitSavepoint => format!("Wait for the savepoint of {id}"),
            Action::AwaitGone => format!("Wait until {id} is gone"),
        }
    }

    /// The differences to show for this step.
    pub fn changes(&self) -> Vec<Difference> {
        if let Some(shown) = &self.shown_as {
            return shown.clone();
        }
        let Some(result) = self.result() else { return Vec::new() };
        compare::differences(&self.object.part(""), &result.part(""))
    }

    /// The object after this step; `None` if it is gone.
    pub fn result(&self) -> Option<Object> {
        match &self.action {
            Action::Patch { patch, .. } => self.object.patched(patch).ok(),
            Action::HandBack(_) | Action::Create | Action::AwaitSavepoint => Some(self.object.clone()),
            Action::Delete | Action::AwaitGone => None,
        }
    }

    /// The merge patch that it sends, if it sends one.
    pub fn merge_patch(&self) -> Option<(Part, Value)> {
        match &self.action {
            Action::Patch { part, patch } => Some((*part, patch.clone())),
            Action::HandBack(hand_back) => Some((Part::Main, hand_back.patch(self.object.value())?)),
            Action::Create | Action::Delete | Action::AwaitGone | Action::AwaitSavepoint => None,
        }
    }

    /// The patch that takes this step back.
    pub fn inverse(&self) -> Option<Value> {
        let Action::Patch { patch, .. } = &self.action else { return None };
        Some(values_under(patch, self.object.value()))
    }

    /// Whether `other` writes the same to the same object, over the same values, with the same consequence.
    pub fn is_same(&self, other: &Self) -> bool {
        // An object that the plan has yet to create has no uid.
        let uid = &self.object.meta().uid;
        let is_same_object =
            self.object.id() == other.object.id() && (uid.is_none() || *uid == other.object.meta().uid);
        is_same_object
            && self.action == other.action
            && self.consequence == other.consequence
            && (self.overrides || self.inverse() == other.inverse())
    }
}

/// What `object` holds in the fields that `patch` names, as a patch of the same shape.
pub fn values_under(patch: &Value, object: &Value) -> Value {
    match patch {
        Value::Object(fields) => {
            fields.iter().map(|(key, inner)| (key.clone(), values_under(inner, &object[key]))).collect()
        }
        _ => object.clone(),
    }
}
