//! What a judgement has read and what has changed since, so that only the judgements that a change touches are made
//! again.

use std::collections::BTreeSet;
use std::hash::Hash;

use super::kind::{Kind, ObjectRef};
use super::need::Need;
use crate::base::digest::digest;

/// Names a set of objects, including those yet to be created, such as the pods of one namespace. It is a digest, and a
/// collision only causes a needless judgement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Topic(u64);

/// What one judgement has read.
#[derive(Default)]
pub struct Trace {
    pub(super) topics: Vec<Topic>,
    /// The requests whose answers it used.
    pub needs: BTreeSet<Need>,
    /// The objects whose earlier versions it would use.
    pub watched: BTreeSet<ObjectRef>,
    /// The requests of which it would use a second answer.
    pub resampled: BTreeSet<Need>,
}

/// What has changed in a snapshot that is followed.
#[derive(Default)]
pub struct Changes {
    pub(super) topics: BTreeSet<Topic>,
    /// The requests whose answer differs from the one before.
    pub needs: BTreeSet<Need>,
}

/// What a snapshot keeps while it is followed.
#[derive(Default)]
pub(super) struct Following {
    pub changes: Changes,
    /// The objects whose earlier versions are kept.
    pub watched: BTreeSet<ObjectRef>,
}

impl Topic {
    pub(super) fn object(id: &ObjectRef) -> Self {
        Self::of(("object", &id.kind.name, &id.namespace, &id.name))
    }

    pub(super) fn dependents(namespace: &str, owner: &str) -> Self {
        Self::of(("dependents", namespace, owner))
    }

    pub(super) fn kind(kind: &Kind, namespace: Option<&str>) -> Self {
        Self::of(("kind", &kind.name, namespace))
    }

    /// The objects of a kind that have this value for a label or field.
    pub(super) fn keyed(kind: &Kind, key: &impl Hash, value: &str) -> Self {
        Self::of(("keyed", &kind.name, key, value))
    }

    fn of(description: impl Hash) -> Self {
        Self(digest(description))
    }
}

impl Trace {
    pub(super) fn compact(&mut self) {
        self.topics.sort_unstable();
        self.topics.dedup();
        self.topics.shrink_to_fit();
    }
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.topics.is_empty() && self.needs.is_empty()
    }

    /// Whether anything has changed that the trace's judgement has read.
    pub fn touch(&self, trace: &Trace) -> bool {
        trace.topics.iter().any(|topic| self.topics.contains(topic)) || !self.needs.is_disjoint(&trace.needs)
    }
}
