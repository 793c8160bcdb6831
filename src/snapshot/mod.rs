//! Objects, the time, and what could not be read. A cluster and files fill the same type.

mod kind;
mod managed_by;
mod need;
mod not_checked;
mod object;
mod saved;
pub mod selector;
mod view;

use std::collections::BTreeMap;

pub use kind::{Kind, ObjectRef};
pub use need::{Listing, Need, Read, Unread, ownership};
pub use not_checked::NotChecked;
pub use object::{Object, null_as_default};
pub use saved::Saved;
pub use view::View;

use crate::base::time::Timestamp;

pub struct Snapshot {
    pub clock: Clock,
    /// Input that could not be read as an object, each with its place and the reason.
    pub skipped: Vec<String>,
    /// What was diagnosed, if this was read from a snapshot file.
    pub saved: Option<Saved>,
    origin: Origin,
    /// Every observation of each object, oldest first.
    objects: BTreeMap<ObjectRef, Vec<Object>>,
    /// Every observation that names an owner, by namespace and owner's name.
    dependents: BTreeMap<(String, String), Vec<Object>>,
    pub answers: BTreeMap<Need, Result<Option<String>, Unread>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Cluster,
    Files,
}

/// The time to judge by.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub now: Timestamp,
    pub basis: Basis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Given,
    Server,
    NewestInFiles,
    /// The time at which a snapshot file was taken.
    Saved,
}

/// What a successful read brought.
pub enum Answer {
    Objects(Vec<Object>),
    Text(String),
}

impl Snapshot {
    pub fn new(origin: Origin, clock: Clock) -> Self {
        Self {
            clock,
            skipped: Vec::new(),
            saved: None,
            origin,
            objects: BTreeMap::new(),
            dependents: BTreeMap::new(),
            answers: BTreeMap::new(),
        }
    }

    /// The current observation of every object.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().filter_map(|observations| observations.last())
    }

    /// Every observation of every object, the oldest of each first.
    pub fn observations(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().flatten()
    }

    pub fn is_masked(&self) -> bool {
        self.saved.as_ref().is_some_and(|saved| saved.masked)
    }

    /// Every read that has been answered.
    pub fn needs(&self) -> impl Iterator<Item = &Need> {
        self.answers.keys()
    }

    pub fn record(&mut self, need: Need, answer: Result<Answer, Unread>) {
        let outcome = answer.map(|answer| match answer {
            Answer::Text(text) => Some(text),
            Answer::Objects(objects) => {
                if let (Need::Get(id), []) = (&need, &objects[..]) {
                    self.objects.remove(id);
                }
                for object in objects {
                    self.observe(object);
                }
                None
            }
        });
        self.answers.insert(need, outcome);
    }

    pub fn observe(&mut self, object: Object) {
        for owner in &object.meta().owner_references {
            let key = (object.namespace().to_owned(), owner.name.clone());
            self.dependents.entry(key).or_default().push(object.clone());
        }
        self.objects.entry(object.id().clone()).or_default().push(object);
    }

    fn text(&self, need: &Need) -> Option<&str> {
        self.answers.get(need)?.as_ref().ok()?.as_deref()
    }

    /// How `need` ended, by itself or as part of a whole list; `None` if nobody has tried.
    fn outcome(&self, need: &Need) -> Option<Result<(), Unread>> {
        let whole_list = |namespace| self.answers.get(&Need::List(Listing::new(need.kind(), namespace)));
        let covered = !matches!(need, Need::Text(..))
            && [need.namespace(), None].into_iter().any(|scope| whole_list(scope).is_some_and(Result::is_ok));
        if covered {
            return Some(Ok(()));
        }
        self.answers.get(need).map(|outcome| outcome.as_ref().map(drop).map_err(Unread::clone))
    }
}
