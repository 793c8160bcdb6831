//! What a pure judgement sees of a snapshot, and what it would like to see.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use kube::core::SelectorExt;

use super::{Kind, Listing, Need, Object, ObjectRef, Origin, Read, Snapshot, Unread, ownership, selector};
use crate::base::time::{self, SignedDuration, Timestamp};

/// A read that the snapshot cannot answer comes back [`Unread::Pending`] and is noted. The driver fetches what was
/// noted and runs the judgement again, so the code that uses a fact is also the code that asks for it.
#[derive(Clone)]
pub struct View<'s> {
    snapshot: &'s Snapshot,
    /// Supposed changes: an object as it would be, or `None` for one that would be gone.
    overlay: BTreeMap<ObjectRef, Option<Object>>,
    requests: Rc<RefCell<Requests>>,
}

#[derive(Default)]
pub struct Requests {
    pub needs: BTreeSet<Need>,
    /// Objects whose next change would settle a suspicion.
    pub watched: BTreeSet<ObjectRef>,
}

impl<'s> View<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        Self { snapshot, overlay: BTreeMap::new(), requests: Rc::default() }
    }

    pub fn into_requests(self) -> Requests {
        self.requests.take()
    }

    pub fn now(&self) -> Timestamp {
        self.snapshot.clock.now
    }

    /// Whether `time` is known, and more than `span` ago.
    pub fn is_older(&self, time: Option<Timestamp>, span: SignedDuration) -> bool {
        time.is_some_and(|time| self.now().duration_since(time) > span)
    }

    /// Such as `5m ago`.
    pub fn ago(&self, time: Option<Timestamp>) -> String {
        time.map_or_else(
            || "at an unknown time".to_owned(),
            |time| format!("{} ago", time::brief(self.now().duration_since(time))),
        )
    }

    /// Whether some input was skipped as malformed, so that an object which seems absent may not be.
    pub fn has_gaps(&self) -> bool {
        !self.snapshot.skipped.is_empty()
    }

    /// This view if `id` were `object`, or were gone.
    pub fn supposing(&self, id: &ObjectRef, object: Option<Object>) -> Self {
        let mut view = self.clone();
        view.overlay.insert(id.clone(), object);
        view
    }

    /// This view without what it supposes, if it supposes anything.
    pub fn actual(&self) -> Option<Self> {
        (!self.overlay.is_empty()).then(|| Self { overlay: BTreeMap::new(), ..self.clone() })
    }

    /// This view if all of `objects` were stored.
    pub fn supposing_all<'o>(&self, objects: impl IntoIterator<Item = &'o Object>) -> Self {
        let mut view = self.clone();
        view.overlay.extend(objects.into_iter().map(|object| (object.id().clone(), Some(object.clone()))));
        view
    }

    pub fn get(&self, id: &ObjectRef) -> Read<Object> {
        match self.current(id) {
            None if !self.overlay.contains_key(id) => self.require(Need::Get(id.clone())).map(|()| None),
            known => Ok(known),
        }
    }

    /// Whether [`Self::get`] would answer without a request.
    pub fn has_read(&self, id: &ObjectRef) -> bool {
        self.current(id).is_some() || self.snapshot.outcome(&Need::Get(id.clone())).is_some()
    }

    /// Whether [`Self::list`] would answer without a request.
    pub fn has_listed(&self, listing: &Listing) -> bool {
        self.snapshot.outcome(&Need::List(listing.clone())).is_some()
    }

    pub fn list(&self, listing: &Listing) -> Result<Vec<Object>, Unread> {
        self.require(Need::List(listing.clone()))?;
        let labels = selector::parse(&listing.labels).map_err(Unread::Failed)?;
        let in_scope = |id: &&ObjectRef| {
            id.kind == listing.kind && listing.namespace.as_ref().is_none_or(|namespace| *namespace == id.namespace)
        };
        let first = listing.kind.named(listing.namespace.as_deref().unwrap_or_default(), "");
        let stored = self.snapshot.objects.range(first..).map(|(id, _)| id).take_while(in_scope);
        let ids: BTreeSet<_> = stored.chain(self.overlay.keys().filter(in_scope)).collect();
        let selected = |object: &Object| labels.matches(&object.meta().labels) && has_fields(object, &listing.fields);
        Ok(ids.into_iter().filter_map(|id| self.current(id)).filter(selected).collect())
    }

    /// Asks for what lets [`Self::owned_by`] do without a whole list, which pays for a few owners and not for many.
    pub fn prefetch_owned(&self, namespace: &str, kind: &Kind, expected: &[ObjectRef]) {
        drop(self.require(Need::Owners(Listing::new(kind, Some(namespace)))));
        for id in expected {
            drop(self.get(id));
        }
    }

    /// The objects of `kind` that name `owner` by kind and name, whatever the uid. Those `expected` are read either way.
    pub fn owned_by(&self, owner: &ObjectRef, kind: &Kind, expected: &[ObjectRef]) -> Result<Vec<Object>, Unread> {
        let listing = Listing::new(kind, Some(&owner.namespace));
        match self.get_owned(owner, &listing, expected) {
            Some(Ok(())) => {}
            Some(Err(Unread::Pending)) => return Err(Unread::Pending),
            // The right to list does not include the right to get.
            Some(Err(_)) | None => self.require(Need::List(listing))?,
        }
        let stored = self.snapshot.dependents.get(&(owner.namespace.clone(), owner.name.clone())).into_iter().flatten();
        let ids: BTreeSet<_> =
            stored.map(Object::id).chain(self.overlay.keys()).filter(|id| id.kind == *kind).collect();
        let is_owned = |object: &Object| {
            let mut owners = object.meta().owner_references.iter();
            object.namespace() == owner.namespace
                && owners.any(|by| by.kind == owner.kind.name && by.name == owner.name)
        };
        Ok(ids.into_iter().filter_map(|id| self.current(id)).filter(is_owned).collect())
    }

    /// The text behind a subresource of `id`; absent if the object is.
    pub fn text(&self, id: &ObjectRef, subresource: &str) -> Read<&'s str> {
        let need = Need::Text(id.clone(), subresource.to_owned());
        self.require(need.clone())?;
        Ok(self.snapshot.text(&need))
    }

    /// The observations of `id` before the current one, oldest first.
    pub fn earlier(&self, id: &ObjectRef) -> &'s [Object] {
        self.snapshot.objects.get(id).and_then(|all| all.split_last()).map_or(&[], |(_, earlier)| earlier)
    }

    /// Asks for further readings of `id`. The judgement must stand without them, since files have none.
    pub fn watch(&self, id: &ObjectRef) {
        self.requests.borrow_mut().watched.insert(id.clone());
    }

    /// Reads `owner`'s objects by name, if their names have been fetched.
    fn get_owned(&self, owner: &ObjectRef, listing: &Listing, expected: &[ObjectRef]) -> Option<Result<(), Unread>> {
        let opening = ownership(&owner.kind.name, &owner.name, "");
        let names =
            self.snapshot.text(&Need::Owners(listing.clone()))?.lines().filter_map(|line| line.strip_prefix(&opening));
        let ids = names.map(|name| listing.kind.named(&owner.namespace, name)).chain(expected.iter().cloned());
        let reads: Vec<_> = ids.map(|id| self.get(&id).map(drop)).collect();
        Some(reads.into_iter().collect())
    }

    fn current(&self, id: &ObjectRef) -> Option<Object> {
        self.overlay.get(id).cloned().unwrap_or_else(|| self.snapshot.objects.get(id)?.last().cloned())
    }

    fn require(&self, need: Need) -> Result<(), Unread> {
        if let Some(outcome) = self.snapshot.outcome(&need) {
            return outcome;
        }
        if self.snapshot.origin == Origin::Cluster {
            self.requests.borrow_mut().needs.insert(need);
            return Err(Unread::Pending);
        }
        let kind = need.kind();
        match (&need, need.namespace()) {
            (Need::Text(..), _) => Err(Unread::NotInFiles(format!("text from a {}", kind.name))),
            (_, Some(namespace)) => Err(Unread::NotInFiles(format!("{} in namespace {namespace}", kind.name))),
            (_, None) if self.holds_any(kind) => Ok(()),
            (_, None) => Err(Unread::NotInFiles(kind.name.to_string())),
        }
    }

    fn holds_any(&self, kind: &Kind) -> bool {
        self.snapshot.objects.range(kind.named("", "")..).next().is_some_and(|(id, _)| id.kind == *kind)
    }
}

fn has_fields(object: &Object, selector: &str) -> bool {
    let mut terms = selector.split(',').filter_map(|term| term.split_once('='));
    terms.all(|(path, wanted)| path.split('.').fold(object.value(), |value, key| &value[key]) == wanted)
}
