//! Keeps eight bytes for each field of an object. That is enough to tell which fields a write changed.

use serde_json::Value;

use super::hash::hash;
use super::tree::Node;
use super::values::{is_time, is_token, split_off_times};
use crate::base::time::Timestamp;
use crate::compare::{FieldPath, Segment};

/// Patches that keep adding keys must not make an outline grow with the log.
const MAX_PATCHED_FIELDS: usize = 512;
const MAX_SHOWN_CHARS: usize = 80;

/// A hash of a field's path.
pub(super) type FieldId = u32;

/// A hash of a field's value. Its lowest bits say whether that is a time or a token, and whether it is in the status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Digest(u32);

const TIME: u32 = 1;
const TOKEN: u32 = 2;
const IN_STATUS: u32 = 4;

#[derive(Debug)]
pub(super) struct Change {
    pub(super) field: FieldId,
    pub(super) old: Option<Digest>,
    pub(super) new: Option<Digest>,
}

/// How much of an object a body shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Coverage {
    /// All of it, in the API version with this hash.
    Whole(u32),
    /// Some fields, as a patch does.
    Part,
    /// Only the replicas, which a custom resource may keep somewhere else than a `Scale` does.
    Scale,
}

#[derive(Debug)]
pub(super) struct Outline {
    coverage: Coverage,
    /// Sorted by id.
    fields: Vec<(FieldId, Digest)>,
    /// A hash of all values but the times, to which the order of a list makes no difference.
    content: u32,
}

impl Change {
    pub(super) fn only_moves_a_time(&self) -> bool {
        self.replaces_value_with(TIME)
    }

    pub(super) fn renews_a_token(&self) -> bool {
        self.replaces_value_with(TOKEN)
    }

    pub(super) fn is_in_status(&self) -> bool {
        self.new.or(self.old).is_some_and(|Digest(bits)| bits & IN_STATUS != 0)
    }

    fn replaces_value_with(&self, flag: u32) -> bool {
        self.old.is_some() && self.new.is_some_and(|Digest(bits)| bits & flag != 0)
    }
}

impl Outline {
    pub(super) fn of(body: &Node, coverage: Coverage, at: Timestamp) -> Self {
        let mut fields = Vec::new();
        let mut content = 0_u32;
        walk(body, coverage, &mut |PathHash { id, unordered }, trail, leaf| {
            let is_time = matches!(trail.last(), Some(Step::Key(key)) if is_time(key, leaf, at));
            let mut flags = 0;
            if is_time {
                flags |= TIME;
            } else if is_token(leaf) {
                flags |= TOKEN;
            }
            if matches!(trail.first(), Some(Step::Key("status"))) {
                flags |= IN_STATUS;
            }
            let value = hash(leaf);
            fields.push((id, Digest(value << 3 | flags)));
            if is_time {
                return;
            }
            // The shares are added up, so their order makes no difference.
            let share = match leaf {
                Node::List(items) => items.iter().map(|item| hash((unordered, item))).fold(0, u32::wrapping_add),
                _ => (unordered | 1).wrapping_mul(value),
            };
            content = content.wrapping_add(share);
        });
        fields.sort_unstable_by_key(|&(id, _)| id);
        fields.shrink_to_fit();
        Self { coverage, fields, content }
    }

    pub(super) fn has_the_content_of(&self, next: &Self) -> bool {
        self.is_comparable(next) && self.content == next.content
    }

    /// Whether a field that only one of the two has was really added or removed.
    pub(super) fn is_comparable(&self, next: &Self) -> bool {
        matches!(self.coverage, Coverage::Whole(_)) && self.coverage == next.coverage
    }

    /// Moves on to `next`, and returns what that changed.
    pub(super) fn advance(&mut self, next: Self) -> Vec<Change> {
        let differing = next.fields.iter().map(|&(field, new)| Change { field, old: self.get(field), new: Some(new) });
        let mut changes: Vec<_> = differing.filter(|change| change.old != change.new).collect();
        if self.is_comparable(&next) {
            let gone = self.fields.iter().filter(|&&(field, _)| next.get(field).is_none());
            changes.extend(gone.map(|&(field, old)| Change { field, old: Some(old), new: None }));
        }
        if matches!(next.coverage, Coverage::Whole(_)) {
            *self = next;
            return changes;
        }
        // After a partial change the content is unknown, so the next whole body must not seem to have the same.
        if !changes.is_empty() {
            self.content = self.content.wrapping_add(1);
        }
        for (field, digest) in next.fields {
            match self.search(field) {
                Ok(position) => self.fields[position].1 = digest,
                Err(position) if next.coverage == Coverage::Part && self.fields.len() < MAX_PATCHED_FIELDS => {
                    self.fields.insert(position, (field, digest));
                }
                Err(_) => {}
            }
        }
        changes
    }

    fn get(&self, field: FieldId) -> Option<Digest> {
        self.search(field).ok().map(|position| self.fields[position].1)
    }

    fn search(&self, field: FieldId) -> Result<usize, usize> {
        self.fields.binary_search_by_key(&field, |&(id, _)| id)
    }
}

/// A field of a body, found again by its id.
pub(super) struct NamedField {
    pub(super) field: FieldId,
    pub(super) path: FieldPath,
    /// Only a short scalar is kept.
    pub(super) value: Option<Value>,
}

/// The paths and values of the `wanted` fields that `body` has.
pub(super) fn find_fields(body: &Node, coverage: Coverage, wanted: &[FieldId]) -> Vec<NamedField> {
    let mut named = Vec::new();
    if wanted.is_empty() {
        return named;
    }
    walk(body, coverage, &mut |PathHash { id: field, .. }, trail, leaf| {
        if wanted.contains(&field) {
            let value = match leaf {
                Node::Flag(flag) => Some((*flag).into()),
                Node::Number(number) => Some(number.clone().into()),
                Node::Text(text) if text.len() <= MAX_SHOWN_CHARS => Some(text.as_ref().into()),
                _ => None,
            };
            named.push(NamedField { field, path: trail.iter().map(Step::segment).collect(), value });
        }
    });
    named
}

/// One step of a path. It is a [`Segment`] that borrows its text.
#[derive(Clone, Copy, Hash)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
    Item(&'static str, &'a str),
}

impl Step<'_> {
    fn segment(&self) -> Segment {
        match *self {
            Self::Key(key) => Segment::Key(key.to_owned()),
            Self::Index(index) => Segment::Index(index),
            Self::Item(key, value) => Segment::Item(vec![(key.to_owned(), value.to_owned())]),
        }
    }
}

/// Where a leaf is, as hashes of its path.
#[derive(Clone, Copy, Default)]
struct PathHash {
    id: FieldId,
    /// The same for the path without the positions in lists.
    unordered: FieldId,
}

impl PathHash {
    fn after(self, step: Step) -> Self {
        let id = hash((self.id, step));
        let unordered = if matches!(step, Step::Index(_)) {
            self.unordered
        } else if self.unordered == self.id {
            // No list position has come yet, which saves a second hash.
            id
        } else {
            hash((self.unordered, step))
        };
        Self { id, unordered }
    }
}

/// Calls `visit` with each leaf of a body: a scalar, a list of scalars, or the order of a list of named items.
fn walk(body: &Node, coverage: Coverage, visit: &mut dyn FnMut(PathHash, &[Step], &Node)) {
    let mut walker = Walker { trail: Vec::new(), is_whole: matches!(coverage, Coverage::Whole(_)), visit };
    if coverage == Coverage::Scale {
        let trail = [Step::Key("spec"), Step::Key("replicas")];
        // A `Scale` leaves the field out when it is zero.
        let zero = Node::Number(0.into());
        let replicas = body.get("spec").and_then(|spec| spec.get("replicas")).unwrap_or(&zero);
        (walker.visit)(trail.into_iter().fold(PathHash::default(), PathHash::after), &trail, replicas);
    } else {
        walker.node(PathHash::default(), body);
    }
}

struct Walker<'a, 'v> {
    trail: Vec<Step<'a>>,
    is_whole: bool,
    visit: &'v mut dyn FnMut(PathHash, &[Step], &Node),
}

impl<'a> Walker<'a, '_> {
    fn node(&mut self, place: PathHash, node: &'a Node) {
        match node {
            Node::Null => {}
            Node::Map(fields) => {
                for (key, value) in fields {
                    if !self.is_bookkeeping(key) {
                        self.child(place, Step::Key(key), value);
                    }
                }
            }
            Node::List(items) if matches!(items.first(), None | Some(Node::Map(_))) => self.items(place, items),
            Node::Text(text) if let Some([times, rest]) = split_off_times(text) => {
                (self.visit)(PathHash { id: hash((place.id, TIME)), ..place }, &self.trail, &times);
                (self.visit)(place, &self.trail, &rest);
            }
            leaf => (self.visit)(place, &self.trail, leaf),
        }
    }

    fn items(&mut self, place: PathHash, items: &'a [Node]) {
        let Some((key, names)) = ["name", "type"].into_iter().find_map(|key| Some((key, distinct_names(items, key)?)))
        else {
            for (index, item) in items.iter().enumerate() {
                self.child(place, Step::Index(index), item);
            }
            return;
        };
        for (name, item) in names.iter().zip(items) {
            self.child(place, Step::Item(key, name), item);
        }
        if self.is_whole && names.len() > 1 {
            let order = Node::List(names.into_iter().map(|name| Node::Text(name.into())).collect());
            (self.visit)(place, &self.trail, &order);
        }
    }

    fn child(&mut self, parent: PathHash, step: Step<'a>, node: &'a Node) {
        self.trail.push(step);
        self.node(parent.after(step), node);
        self.trail.pop();
    }

    /// Whether a field is to be skipped, because it only follows other changes or is the lock of a leader election.
    fn is_bookkeeping(&self, key: &str) -> bool {
        match self.trail[..] {
            [] => matches!(key, "apiVersion" | "kind"),
            [Step::Key("metadata")] => matches!(key, "resourceVersion" | "generation"),
            _ => matches!(key, "observedGeneration" | "control-plane.alpha.kubernetes.io/leader"),
        }
    }
}

/// The text under `key` in each item, if every item has one and no two are the same.
fn distinct_names<'a>(items: &'a [Node], key: &str) -> Option<Vec<&'a str>> {
    let names: Vec<_> = items.iter().map(|item| item.text(key)).collect::<Option<_>>()?;
    let mut sorted = names.clone();
    sorted.sort_unstable();
    sorted.is_sorted_by(|one, next| one < next).then_some(names)
}
