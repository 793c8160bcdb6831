//! The snapshot itself: the objects, the answer to each read, and the time and depth to judge by.

use std::collections::BTreeMap;

use super::kind::ObjectRef;
use super::need::{Answer, Listing, Need};
use super::not_checked::NotChecked;
use super::object_set::ObjectSet;
use super::read::{Read, Unread};
use super::samples::Samples;
use super::stored::{Probe, Stored};
use super::trace::Following;
use crate::base::error::Error;
use crate::base::time::Timestamp;

pub struct Snapshot {
    pub clock: Clock,
    pub objects: ObjectSet,
    /// Input that could not be read as an object.
    pub skipped: Vec<Error>,
    /// What was diagnosed, if this was read from a snapshot file.
    pub saved: Option<Saved>,
    pub depth: Depth,
    /// Whether the user has chosen to go by the API server's objects alone, so that Flink is not asked.
    pub is_shallow: bool,
    /// What was found on storage; `None` unless the user lets us look.
    pub storage: Option<BTreeMap<Probe, Read<Stored>>>,
    pub samples: Samples,
    pub(super) origin: Origin,
    /// How each read has ended. The objects that an answer brought are moved out of it, into `objects`.
    pub(super) answers: BTreeMap<Need, Result<Answer, Unread>>,
    /// `None` unless the snapshot is kept up to date by watches.
    pub(super) following: Option<Following>,
}

/// What a snapshot file adds to its objects and reads. The objects alone do not say what was diagnosed, since a list
/// also brings the neighbours.
#[derive(Clone)]
pub struct Saved {
    pub masked: bool,
    pub subjects: Vec<ObjectRef>,
    pub not_checked: Vec<NotChecked>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Cluster,
    Files,
}

/// How much may be read of a job whose status shows nothing wrong.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Only what the API server's objects say.
    #[default]
    Status,
    /// Also what a fixed number of lists bring for a whole fleet, and the least that Flink must say to prove the job
    /// healthy.
    Fleet,
    /// Also whatever takes requests of its own.
    Deep,
}

/// The time to judge by.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub now: Timestamp,
    pub basis: Basis,
}

/// Where the time of a [`Clock`] comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Given,
    Server,
    NewestInFiles,
    /// The time at which a snapshot file was taken.
    Saved,
}

impl Snapshot {
    pub fn new(origin: Origin, clock: Clock) -> Self {
        Self {
            clock,
            objects: ObjectSet::default(),
            skipped: Vec::new(),
            saved: None,
            depth: Depth::default(),
            is_shallow: false,
            storage: None,
            samples: Samples::default(),
            origin,
            answers: BTreeMap::new(),
            following: None,
        }
    }

    /// Drops every read, and keeps the settings by which it is judged.
    pub fn forget(&mut self) {
        let storage = self.storage.as_ref().map(|_| BTreeMap::new());
        *self = Self { depth: self.depth, is_shallow: self.is_shallow, storage, ..Self::new(self.origin, self.clock) };
    }

    pub fn is_masked(&self) -> bool {
        self.saved.as_ref().is_some_and(|saved| saved.masked)
    }

    /// Every read that has been tried, and how it ended.
    pub fn answers(&self) -> impl Iterator<Item = (&Need, &Result<Answer, Unread>)> {
        self.answers.iter()
    }

    pub fn record(&mut self, need: Need, mut answer: Result<Answer, Unread>) {
        if self.following.is_some() {
            self.update(need, answer);
            return;
        }
        if let Ok(Answer::Objects(objects)) = &mut answer {
            if let Need::Get(id) = &need
                && objects.is_empty()
            {
                self.objects.remove(id);
            }
            for object in std::mem::take(objects) {
                self.objects.insert(object);
            }
        }
        self.answers.insert(need, answer);
    }

    /// Why `need` brought nothing, if it has been tried.
    pub fn failure(&self, need: &Need) -> Option<&Unread> {
        self.answers.get(need)?.as_ref().err()
    }

    pub(super) fn answer(&self, need: &Need) -> Option<&Answer> {
        self.answers.get(need)?.as_ref().ok()
    }

    /// How `need` ended, by itself or as part of a whole list. Returns `None` if it has not been tried.
    pub(super) fn outcome(&self, need: &Need) -> Option<Result<(), Unread>> {
        let is_listed = |namespace| self.answer(&Need::List(Listing::new(need.kind(), namespace))).is_some();
        if !need.is_text() && (is_listed(need.namespace()) || is_listed(None)) {
            return Some(Ok(()));
        }
        match self.answers.get(need)? {
            Ok(_) => Some(Ok(())),
            Err(why) => Some(Err(why.clone())),
        }
    }
}
