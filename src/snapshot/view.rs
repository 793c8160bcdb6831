//! What a pure judgement sees of a snapshot, and what it would like to see.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use super::kind::{Kind, ObjectRef};
use super::memo::Memo;
use super::need::{Answer, Listing, Need};
use super::not_checked::NotChecked;
use super::object::Object;
use super::object_set::{Filter, ObjectSet};
use super::read::{Read, Unread};
use super::samples::EarlierAnswer;
use super::store::{Depth, Origin, Snapshot};
use super::stored::{Probe, Stored};
use super::trace::{Topic, Trace};
use crate::base::error::{Error, Result};
use crate::base::time::{self, SignedDuration, Timestamp};

/// The key under which [`View::keep`] stores a value among the parsed objects. No object has this address.
const KEPT_VALUE_KEY: usize = 0;

/// The only way in which a judgement reads a snapshot.
///
/// A read that the snapshot cannot answer comes back [`Unread::Pending`] and is noted. The driver fetches what was
/// noted and runs the judgement again, so the code that uses a fact is also the code that asks for it. A read that ends
/// unread is noted too, and so lists itself in [`Self::not_checked`].
#[derive(Clone)]
pub struct View<'s> {
    snapshot: &'s Snapshot,
    /// The objects of a manifest, which this view shows as if they had been applied.
    applied: Option<Rc<ObjectSet>>,
    /// Single changes that it shows on top of that: an object as it would be, or `None` for one that would be gone.
    overlay: BTreeMap<ObjectRef, Option<Object>>,
    /// See [`Self::tentative`].
    is_tentative: bool,
    /// See [`Self::frugal`].
    is_frugal: bool,
    depth: Depth,
    notes: Rc<RefCell<Notes>>,
}

/// What a judgement did with its view.
#[derive(Default)]
pub struct Notes {
    /// The reads of the cluster that have yet to be fetched.
    pub needs: BTreeSet<Need>,
    /// The same for storage.
    pub probes: BTreeSet<Probe>,
    /// Its topics and needs are noted only if the snapshot is followed.
    pub trace: Trace,
    /// The objects that it read by name or by owner, and so may quote.
    pub consulted: Vec<Object>,
    pub parsed: ParsedObjects,
    /// What [`View::read_once`] has made of each read, by the read and by whether the view was frugal.
    derived: Memo<(Need, bool)>,
    unread: BTreeMap<Need, Unread>,
    unchecked: BTreeSet<NotChecked>,
}

/// What objects were parsed into, by their addresses. An object never changes, so this holds for any later view too.
#[derive(Default)]
pub struct ParsedObjects(Memo<usize>);

impl Notes {
    pub fn is_provisional(&self) -> bool {
        !self.needs.is_empty() || !self.probes.is_empty()
    }
}

impl<'s> View<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        Self {
            snapshot,
            applied: None,
            overlay: BTreeMap::new(),
            is_tentative: false,
            is_frugal: false,
            depth: snapshot.depth,
            notes: Rc::default(),
        }
    }

    /// A new view that need not parse again what an earlier one has.
    pub fn with_parsed(snapshot: &'s Snapshot, parsed: ParsedObjects) -> Self {
        let view = Self::new(snapshot);
        view.notes.borrow_mut().parsed = parsed;
        view
    }

    pub fn into_notes(self) -> Notes {
        let mut notes = self.notes.take();
        notes.trace.compact();
        notes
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
        match time {
            Some(time) => format!("{} ago", time::brief(self.now().duration_since(time))),
            None => "at an unknown time".to_owned(),
        }
    }

    /// Whether some input was skipped as malformed, so that an object which seems absent may not be.
    pub fn has_gaps(&self) -> bool {
        !self.snapshot.skipped.is_empty()
    }

    /// All that could not be read through this view so far.
    pub fn not_checked(&self) -> Vec<NotChecked> {
        let notes = self.notes.borrow();
        NotChecked::of_reads(&notes.unread).into_iter().chain(notes.unchecked.iter().cloned()).collect()
    }

    /// A view whose unread reads are not listed. It is for a read that has a fallback, or whose caller says in its own
    /// words, with [`Self::leave_unchecked`], what it lacks.
    pub fn tentative(&self) -> Self {
        Self { is_tentative: true, ..self.clone() }
    }

    pub fn depth(&self) -> Depth {
        self.depth
    }

    pub fn may_ask_flink(&self) -> bool {
        self.depth > Depth::Status && !self.snapshot.is_shallow
    }

    /// A view that goes [`Depth::Deep`] whatever the command does, unless it is frugal.
    pub fn thorough(&self) -> Self {
        Self { depth: if self.is_frugal { self.depth } else { Depth::Deep }, ..self.clone() }
    }

    /// A view that makes no request of its own unless the command goes [`Depth::Deep`].
    pub fn frugal(&self) -> Self {
        Self { is_frugal: self.depth() < Depth::Deep, ..self.clone() }
    }

    /// Lists something as not checked.
    pub fn leave_unchecked(&self, what: impl Into<String>, why: impl fmt::Display) {
        self.list_as(NotChecked::new(what, why));
    }

    /// Like [`Self::leave_unchecked`], for a read that would add detail and that no verdict rests on.
    pub fn do_without(&self, what: impl Into<String>, why: &Unread) {
        if !matches!(why, Unread::NotAsked) {
            self.list_as(NotChecked::unread(what, why));
        }
    }

    fn list_as(&self, gap: NotChecked) {
        if !self.is_tentative {
            self.notes.borrow_mut().unchecked.insert(gap);
        }
    }

    /// This view as it would be if `id` were `object`, or were gone.
    pub fn supposing(&self, id: &ObjectRef, object: Option<Object>) -> Self {
        let mut view = self.clone();
        view.overlay.insert(id.clone(), object);
        view
    }

    /// This view as it would be if all of `manifest` were applied.
    pub fn supposing_all(&self, manifest: &Rc<ObjectSet>) -> Self {
        Self { applied: Some(Rc::clone(manifest)), ..self.clone() }
    }

    /// This view without what it supposes, if it supposes anything.
    pub fn actual(&self) -> Option<Self> {
        if !self.is_supposing() {
            return None;
        }
        Some(Self { applied: None, overlay: BTreeMap::new(), ..self.clone() })
    }

    /// What `parse` makes of `object`, worked out once in a judgement. Each `T` must have only one such function.
    pub fn parse_once<T: Clone + 'static>(&self, object: &Object, parse: fn(&Object) -> Result<T>) -> Result<T> {
        if let Some((_, known)) = self.notes.borrow().parsed.0.get::<(Object, T)>(object.address()) {
            return Ok(known);
        }
        let value = parse(object)?;
        // The object is kept too, so that no other can come to have its address.
        self.notes.borrow_mut().parsed.0.insert(object.address(), (object.clone(), value.clone()));
        Ok(value)
    }

    /// Keeps something that took long to work out, for this judgement and its later rounds. It replaces any earlier
    /// `T`.
    pub fn keep<T: Clone + 'static>(&self, value: T) {
        self.notes.borrow_mut().parsed.0.insert(KEPT_VALUE_KEY, value);
    }

    /// What [`Self::keep`] was last given. The caller must check that it still applies.
    pub fn kept<T: Clone + 'static>(&self) -> Option<T> {
        self.notes.borrow().parsed.0.get(KEPT_VALUE_KEY)
    }

    /// What `read` makes of `need`, worked out once in a judgement. Each `T` must have only one such function.
    ///
    /// A failure is not kept, since a tentative view leaves it out of [`Self::not_checked`] and another view must list
    /// it.
    pub fn read_once<T: Clone + 'static>(
        &self,
        need: Need,
        read: impl FnOnce() -> Result<T, Unread>,
    ) -> Result<T, Unread> {
        if self.is_supposing() {
            return read();
        }
        let key = (need, self.is_frugal);
        if let Some(known) = self.notes.borrow().derived.get(key.clone()) {
            return Ok(known);
        }
        let value = read()?;
        self.notes.borrow_mut().derived.insert(key, value.clone());
        Ok(value)
    }

    pub fn get(&self, id: &ObjectRef) -> Read<Object> {
        self.trace(|| Topic::object(id));
        self.trace_use(|| Need::Get(id.clone()));
        if let Some(object) = self.current(id) {
            self.notes.borrow_mut().consulted.push(object.clone());
            return Read::Present(object);
        }
        if self.overlay.contains_key(id) {
            return Read::Absent;
        }
        match self.require(Need::Get(id.clone())) {
            Ok(()) => Read::Absent,
            Err(why) => Read::Unread(why),
        }
    }

    /// Like [`Self::get`], and fails unless the object is there.
    pub fn existing(&self, id: &ObjectRef) -> Result<Object> {
        match self.get(id) {
            Read::Present(object) => Ok(object),
            Read::Absent => Err(Error::unread(format!("{id} no longer exists"))),
            Read::Unread(why) => Err(Error::unread(format!("{id} could not be read: {why}"))),
        }
    }

    pub fn list(&self, listing: &Listing) -> Read<Vec<Object>> {
        self.list_within(listing, listing)
    }

    /// What `listing` selects: out of `wider` if that is at hand, and otherwise by a request of its own.
    pub fn list_part_of(&self, wider: &Listing, listing: &Listing) -> Read<Vec<Object>> {
        self.list_within(self.at_hand(wider).as_ref().unwrap_or(listing), listing)
    }

    /// The same listing for all namespaces, or else `listing` itself, if that has been read.
    ///
    /// One that failed counts only in a frugal view. Any other view goes on to make a narrower read, which may succeed.
    pub fn at_hand(&self, listing: &Listing) -> Option<Listing> {
        let everywhere = Listing { namespace: None, ..listing.clone() };
        [everywhere, listing.clone()].into_iter().find(|listing| {
            self.snapshot.outcome(&Need::List(listing.clone())).is_some_and(|read| read.is_ok() || self.is_frugal)
        })
    }

    /// What `listing` selects, out of a read of `wider`.
    pub fn list_within(&self, wider: &Listing, listing: &Listing) -> Read<Vec<Object>> {
        present_unless_empty(self.select_within(wider, listing))
    }

    fn select_within(&self, wider: &Listing, listing: &Listing) -> Result<Vec<Object>, Unread> {
        self.require(Need::List(wider.clone()))?;
        let filter = Filter::of(listing)?;
        self.trace(|| filter.topic());
        let candidates: Vec<_> = self.sets().flat_map(|set| set.candidates(&filter)).collect();
        Ok(self.current_among(&candidates, |object| filter.selects(object)))
    }

    /// The objects of `kind` that name `owner` by kind and name, whatever the uid. The `expected` ones are read even if
    /// they are not known to name it.
    pub fn owned_by(&self, owner: &ObjectRef, kind: &Kind, expected: &[ObjectRef]) -> Read<Vec<Object>> {
        self.trace(|| Topic::dependents(&owner.namespace, &owner.name));
        let listing = Listing::new(kind, Some(&owner.namespace));
        let read = match self.tentative().get_owned(owner, &listing, expected) {
            Some(by_name @ (Ok(()) | Err(Unread::Pending))) => by_name,
            // If a read by name has failed, the list may still succeed, since it takes another right.
            Some(Err(_)) | None => self.require(Need::List(listing)),
        };
        if let Err(why) = read {
            return Read::Unread(why);
        }
        let is_owned = |object: &Object| {
            let mut references = object.meta().owner_references.iter();
            object.id().kind == *kind
                && object.namespace() == owner.namespace
                && references.any(|reference| reference.kind == owner.kind.name && reference.name == owner.name)
        };
        let dependents = self.current_among(self.sets().flat_map(|set| set.dependents_of(owner)), is_owned);
        self.notes.borrow_mut().consulted.extend(dependents.iter().cloned());
        present_unless_empty(Ok(dependents))
    }

    /// A log, or a Service's answer. It is absent if the pod or the Service is.
    pub fn text(&self, need: &Need) -> Read<&'s str> {
        if let Err(why) = self.require(need.clone()) {
            return Read::Unread(why);
        }
        match self.snapshot.answer(need) {
            Some(Answer::Text(text)) => Read::Present(text),
            _ => Read::Absent,
        }
    }

    pub fn may_read_storage(&self) -> bool {
        self.snapshot.storage.is_some()
    }

    pub fn stored(&self, probe: Probe) -> Read<Stored> {
        let Some(storage) = &self.snapshot.storage else { return Read::Unread(Unread::NotAsked) };
        if let Some(found) = storage.get(&probe) {
            return found.clone();
        }
        self.notes.borrow_mut().probes.insert(probe);
        Read::Unread(Unread::Pending)
    }

    /// Asks now for what will be read later, which saves a round trip.
    pub fn prefetch(&self, need: Need) {
        drop(self.tentative().require(need));
    }

    /// Whether [`Self::get`] would answer without a request.
    pub fn has_read(&self, id: &ObjectRef) -> bool {
        self.trace(|| Topic::object(id));
        self.current(id).is_some() || self.snapshot.outcome(&Need::Get(id.clone())).is_some()
    }

    /// Whether [`Self::list`] would answer without a request.
    pub fn has_listed(&self, listing: &Listing) -> bool {
        self.snapshot.outcome(&Need::List(listing.clone())).is_some()
    }

    /// The observations of `id` before the current one, oldest first.
    pub fn earlier(&self, id: &ObjectRef) -> &'s [Object] {
        self.snapshot.objects.observations_of(id).split_last().map_or(&[], |(_, earlier)| earlier)
    }

    /// Asks for further readings of `id`. The judgement must stand without them, since files have none.
    pub fn watch(&self, id: &ObjectRef) {
        if !self.is_tentative {
            self.notes.borrow_mut().trace.watched.insert(id.clone());
        }
    }

    /// What `need` was answered with a while ago. Where it was not, a command that goes deep may wait and ask again.
    pub fn earlier_answer(&self, need: &Need) -> Option<EarlierAnswer<'s>> {
        let earlier = self.snapshot.samples.oldest(need);
        if earlier.is_none() && self.depth == Depth::Deep {
            self.notes.borrow_mut().trace.resampled.insert(need.clone());
        }
        earlier
    }

    /// Whether a read has yet to be fetched, so that this judgement will be thrown away and made again.
    pub fn is_provisional(&self) -> bool {
        self.notes.borrow().is_provisional()
    }

    /// Says that the judgement quotes nothing of what it has read, so that nobody need search that for secrets.
    pub fn quote_nothing(&self) {
        self.notes.borrow_mut().consulted.clear();
    }

    /// Reads `owner`'s objects by name, or returns `None` if [`Need::Owners`] has not been prefetched. For a few owners
    /// that is cheaper than listing every object.
    fn get_owned(&self, owner: &ObjectRef, listing: &Listing, expected: &[ObjectRef]) -> Option<Result<(), Unread>> {
        let Answer::Owners(all) = self.snapshot.answer(&Need::Owners(listing.clone()))? else { return None };
        let links = all.iter().filter(|link| link.owner_kind == owner.kind.name && link.owner == owner.name);
        let ids = links.map(|link| listing.kind.named(&owner.namespace, &link.dependent));
        // Every object is asked for, even after one is unread, so that all are fetched in the same round.
        let mut outcome = Ok(());
        for id in ids.chain(expected.iter().cloned()) {
            let read = self.get(&id).known();
            outcome = outcome.and(read.map(drop));
        }
        Some(outcome)
    }

    fn is_supposing(&self) -> bool {
        self.applied.is_some() || !self.overlay.is_empty()
    }

    /// The supposed manifest if there is one, and then the snapshot's own objects.
    fn sets(&self) -> impl Iterator<Item = &ObjectSet> {
        self.applied.as_deref().into_iter().chain([&self.snapshot.objects])
    }

    fn current(&self, id: &ObjectRef) -> Option<Object> {
        match self.overlay.get(id) {
            Some(supposed) => supposed.clone(),
            None => self.sets().find_map(|set| set.observations_of(id).last().cloned()),
        }
    }

    /// The current form of each candidate or supposed object that is wanted, in order.
    fn current_among<'o>(
        &'o self,
        candidates: impl IntoIterator<Item = &'o Object>,
        is_wanted: impl Fn(&Object) -> bool,
    ) -> Vec<Object> {
        let ids: BTreeSet<_> = candidates.into_iter().map(Object::id).chain(self.overlay.keys()).collect();
        ids.into_iter().filter_map(|id| self.current(id)).filter(is_wanted).collect()
    }

    /// Notes a topic that the judgement depends on, if the snapshot is followed.
    fn trace(&self, topic: impl FnOnce() -> Topic) {
        if self.snapshot.following.is_some() {
            self.notes.borrow_mut().trace.topics.push(topic());
        }
    }

    /// Notes that the judgement uses the answer to a request, if the snapshot is followed and has that answer.
    fn trace_use(&self, need: impl FnOnce() -> Need) {
        if self.snapshot.following.is_none() {
            return;
        }
        let need = need();
        if self.snapshot.answers.contains_key(&need) {
            self.notes.borrow_mut().trace.needs.insert(need);
        }
    }

    /// Whether `need` has been read. If not, it is noted: to be fetched, or to be listed as not checked.
    fn require(&self, need: Need) -> Result<(), Unread> {
        self.trace_use(|| need.clone());
        let outcome = self.snapshot.outcome(&need).unwrap_or_else(|| self.untried(&need));
        match &outcome {
            Err(Unread::Pending) => {
                self.notes.borrow_mut().needs.insert(need);
            }
            Err(why) if !self.is_tentative => {
                self.notes.borrow_mut().unread.insert(need, why.clone());
            }
            _ => {}
        }
        outcome
    }

    /// The outcome of a read that the snapshot has no answer to.
    fn untried(&self, need: &Need) -> Result<(), Unread> {
        if self.snapshot.origin == Origin::Cluster {
            return Err(if self.is_frugal { Unread::NotAsked } else { Unread::Pending });
        }
        let kind = need.kind();
        if need.is_text() {
            return Err(Unread::NotInFiles(format!("text from a {}", kind.name)));
        }
        if let Some(namespace) = need.namespace() {
            return Err(Unread::NotInFiles(format!("{} in namespace {namespace}", kind.name)));
        }
        // Files that hold any object of a kind answer a read of all namespaces.
        let has_any = self.snapshot.objects.of_kind(kind, None).next().is_some();
        if has_any { Ok(()) } else { Err(Unread::NotInFiles(kind.name.to_string())) }
    }
}

fn present_unless_empty(listed: Result<Vec<Object>, Unread>) -> Read<Vec<Object>> {
    match listed {
        Ok(objects) if objects.is_empty() => Read::Absent,
        Ok(objects) => Read::Present(objects),
        Err(why) => Read::Unread(why),
    }
}
