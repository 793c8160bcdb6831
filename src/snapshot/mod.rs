//! What is known of a cluster at one time: its objects, and how each read of it ended.
//!
//! A cluster and files fill the same [`Snapshot`]. A judgement sees it through a [`View`], which tells present, absent
//! and unread apart, and notes both what the judgement still needs and what it had to do without.

mod followed;
mod kind;
mod managed_by;
mod memo;
mod need;
mod not_checked;
mod object;
mod object_set;
mod packed;
mod read;
mod samples;
pub mod selector;
mod stored;
mod trace;
mod view;

use std::collections::BTreeMap;

pub use kind::{Kind, ObjectRef};
pub use managed_by::Tool;
pub use need::{Answer, CUT, Listing, LogPart, Need, Ownership};
pub use not_checked::NotChecked;
pub use object::{Object, ObjectReader, null_as_default};
pub use object_set::ObjectSet;
pub use read::{Read, Unread};
pub use samples::{EarlierAnswer, Samples};
pub use stored::{Inspection, Probe, Soundness, Stored};
pub use trace::{Changes, Trace};
pub use view::{ParsedObjects, View};

use crate::base::error::Error;
use crate::base::time::Timestamp;
pub use crate::metadata::MetadataHeader;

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
    origin: Origin,
    /// The objects that an answer brought are in `objects` alone.
    answers: BTreeMap<Need, Result<Answer, Unread>>,
    following: Option<followed::Following>,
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
    #[default]
    Status,
    /// What a fixed number of lists bring for a whole fleet, and the least that Flink must say to prove the job sound.
    Fleet,
    /// Whatever takes requests of its own.
    Deep,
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

impl Snapshot {
    pub fn new(origin: Origin, clock: Clock) -> Self {
        let (objects, skipped, saved, depth, storage, samples, answers, following) = Default::default();
        Self { clock, objects, skipped, saved, depth, is_shallow: false, storage, samples, origin, answers, following }
    }

    /// Drops every read, and keeps how it is judged.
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
            return self.update(need, answer);
        }
        if let Ok(Answer::Objects(objects)) = &mut answer {
            if let (Need::Get(id), []) = (&need, &objects[..]) {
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

    fn answer(&self, need: &Need) -> Option<&Answer> {
        self.answers.get(need)?.as_ref().ok()
    }

    /// How `need` ended, by itself or as part of a whole list; `None` if nobody has tried.
    fn outcome(&self, need: &Need) -> Option<Result<(), Unread>> {
        let is_listed = |namespace| self.answer(&Need::List(Listing::new(need.kind(), namespace))).is_some();
        if !need.is_text() && [need.namespace(), None].into_iter().any(is_listed) {
            return Some(Ok(()));
        }
        self.answers.get(need).map(|outcome| outcome.as_ref().map(drop).map_err(Unread::clone))
    }
}
