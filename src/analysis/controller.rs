//! What a supported controller provides. Every method is a pure function of a [`View`].

use std::collections::BTreeSet;

use super::finding::{Cause, Diagnosis};
use super::plan::Plan;
use super::preview::Preview;
use super::progress::{Likeness, Progress};
use crate::base::time::Timestamp;
use crate::snapshot::{Kind, Listing, Object, ObjectRef, Unread, View};

pub trait Controller {
    /// The kinds that a target can name.
    fn kinds(&self) -> &'static [Kind];

    fn causes(&self) -> Vec<Cause>;

    /// Every subject in `scope`, for a command with no target.
    fn survey(&self, view: &View, scope: &Scope) -> Survey;

    /// The subject that an object belongs to, if it is one of this domain's.
    fn subject_of(&self, view: &View, object: &Object) -> Option<ObjectRef>;

    fn diagnose(&self, view: &View, subject: &ObjectRef) -> Diagnosis;

    fn plan(&self, view: &View, subject: &ObjectRef, options: &RepairOptions) -> Plan;

    /// What the controller does once `applied` is stored, if that is one of this domain's objects. `manifest` is all
    /// that is applied with it, itself included, and `view` supposes none of it.
    fn preview(&self, view: &View, manifest: &[Object], applied: &Object) -> Option<Preview>;

    /// Asks early for what a diagnosis of a named target will read, which saves it round trips.
    fn prefetch(&self, _view: &View, _target: &ObjectRef) {}
}

/// A domain whose specs take a while to come into effect, which `wait` can follow.
pub trait Rollout: Controller {
    /// How far the spec that `object` has now has come.
    fn progress(&self, view: &View, object: &Object) -> Progress;

    /// The objects whose changes can move that on.
    fn watches(&self, id: &ObjectRef) -> Vec<Listing>;

    /// Compares the specs of two versions of an object.
    fn likeness(&self, one: &Object, other: &Object) -> Likeness;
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
