//! Keeps a snapshot up to date: what is read replaces what was there, and each change is noted.

use std::collections::BTreeSet;

use super::kind::ObjectRef;
use super::need::{Answer, Need};
use super::object::Object;
use super::object_set::Filter;
use super::read::Unread;
use super::store::Snapshot;
use super::trace::{Changes, Following};

/// How many earlier versions of a watched object are kept. It is enough to show that a controller writes it over and
/// over.
const EARLIER_VERSIONS: usize = 4;

impl Snapshot {
    /// Drops every read, and from now on has each judgement leave a trace.
    pub fn follow(&mut self) {
        self.forget();
        self.following = Some(Following::default());
    }

    /// All that has changed since the last call.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.following.get_or_insert_default().changes)
    }

    pub fn keep_versions_of(&mut self, watched: impl IntoIterator<Item = ObjectRef>) {
        self.following.get_or_insert_default().watched.extend(watched);
    }

    /// Keeps the earlier versions of these objects alone.
    pub fn keep_versions_only_of(&mut self, watched: BTreeSet<ObjectRef>) {
        self.following.get_or_insert_default().watched = watched;
    }

    /// Stores the latest version of an object, unless it has that version already.
    pub fn put(&mut self, object: Object) {
        let Following { changes, watched } = self.following.get_or_insert_default();
        let old = self.objects.observations_of(object.id()).last();
        let version = &object.meta().resource_version;
        if version.is_some() && old.is_some_and(|old| old.meta().resource_version == *version) {
            return;
        }
        if let Some(old) = old {
            changes.topics.extend(self.objects.topics_of(old));
        }
        changes.topics.extend(self.objects.topics_of(&object));
        let earlier = if watched.contains(object.id()) { EARLIER_VERSIONS } else { 0 };
        self.objects.replace(object, earlier);
    }

    pub fn delete(&mut self, id: &ObjectRef) {
        let changes = &mut self.following.get_or_insert_default().changes;
        if let Some(old) = self.objects.observations_of(id).last() {
            changes.topics.extend(self.objects.topics_of(old));
        }
        self.objects.remove(id);
    }

    /// Drops an answer that no judgement uses any more, and the objects that no other answer has.
    pub fn release(&mut self, need: &Need) {
        if matches!(self.answers.remove(need), Some(Ok(_))) {
            for object in self.held_only_by(need) {
                self.objects.remove(object.id());
            }
        }
    }

    /// The objects that `need` selects and no other answer does. The answer to `need` must have been removed already.
    fn held_only_by(&self, need: &Need) -> Vec<Object> {
        let mut unused = self.selected_by(need);
        if unused.is_empty() {
            return unused;
        }
        for (other, answer) in &self.answers {
            if other.kind() != need.kind() || answer.is_err() {
                continue;
            }
            match other {
                Need::Get(id) => unused.retain(|object| object.id() != id),
                Need::List(listing) if let Ok(filter) = Filter::of(listing) => {
                    unused.retain(|object| !filter.selects(object));
                }
                _ => {}
            }
        }
        unused
    }

    /// What [`Self::record`] does in a snapshot that is followed.
    pub(super) fn update(&mut self, need: Need, mut answer: Result<Answer, Unread>) {
        let earlier = self.answers.remove(&need);
        // What can no longer be read must not pass for present.
        if let (Some(Ok(_)), Err(_)) = (&earlier, &answer) {
            for object in self.held_only_by(&need) {
                self.delete(object.id());
            }
        }
        if let Ok(Answer::Objects(objects)) = &mut answer {
            self.replace_objects(&need, std::mem::take(objects), earlier.is_none());
        }
        let changes = &mut self.following.get_or_insert_default().changes;
        if earlier.is_some_and(|earlier| !ends_the_same(&earlier, &answer)) {
            changes.needs.insert(need.clone());
        }
        self.answers.insert(need, answer);
    }

    /// Makes `objects` all that `need` selects.
    fn replace_objects(&mut self, need: &Need, objects: Vec<Object>, is_first_answer: bool) {
        let present: BTreeSet<_> = objects.iter().map(Object::id).collect();
        for gone in self.selected_by(need).iter().filter(|old| !present.contains(old.id())) {
            self.delete(gone.id());
        }
        for object in objects {
            // No judgement has relied on a read that is answered for the first time, so this is not noted as a change.
            if is_first_answer && self.objects.observations_of(object.id()).is_empty() {
                self.objects.replace(object, 0);
            } else {
                self.put(object);
            }
        }
    }

    fn selected_by(&self, need: &Need) -> Vec<Object> {
        match need {
            Need::Get(id) => Vec::from_iter(self.objects.observations_of(id).last().cloned()),
            Need::List(listing) if let Ok(filter) = Filter::of(listing) => {
                self.objects.candidates(&filter).into_iter().filter(|object| filter.selects(object)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Two answers with objects count as the same, since changes to objects are noted one by one.
fn ends_the_same(earlier: &Result<Answer, Unread>, later: &Result<Answer, Unread>) -> bool {
    match (earlier, later) {
        (Ok(Answer::Objects(_)), Ok(Answer::Objects(_))) => true,
        (Ok(Answer::Text(old)), Ok(Answer::Text(new))) => old == new,
        (Err(old), Err(new)) => old == new,
        _ => false,
    }
}
