//! Objects by name, by owner and by label, so that judging one of thousands does not mean looking at them all.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Bound;

use kube::core::{Expression, Selector, SelectorExt};

use super::kind::{Kind, ObjectRef};
use super::need::Listing;
use super::object::Object;
use super::read::Unread;
use super::selector;
use super::trace::Topic;

#[derive(Default)]
pub struct ObjectSet {
    /// By kind and namespace.
    objects: BTreeMap<Kind, BTreeMap<String, ByName>>,
    /// Every observation that names an owner, by namespace and owner's name.
    dependents: BTreeMap<(String, String), Vec<Object>>,
    /// The objects of a kind by their value for a key, built when a selector first asks for that key.
    indexes: RefCell<BTreeMap<(Kind, Key), Index>>,
}

/// Every observation of each object, oldest first.
type ByName = BTreeMap<String, Vec<Object>>;
type Index = BTreeMap<String, Vec<Object>>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Label(String),
    Field(String),
}

/// A listing, with its selectors parsed.
pub(super) struct Filter<'l> {
    listing: &'l Listing,
    labels: Selector,
}

impl ObjectSet {
    pub fn insert(&mut self, object: Object) {
        self.indexes.get_mut().clear();
        self.append(object);
    }

    /// Makes `object` the current observation, and keeps at most `earlier` of those before it.
    pub(super) fn replace(&mut self, object: Object, earlier: usize) {
        let all = self.observations_of(object.id());
        let kept = all[all.len().saturating_sub(earlier)..].to_vec();
        self.remove(object.id());
        for (key, index) in indexes_of(self.indexes.get_mut(), &object) {
            index.entry(key.value(&object)).or_default().push(object.clone());
        }
        for observation in kept {
            self.append(observation);
        }
        self.append(object);
    }

    pub(super) fn remove(&mut self, id: &ObjectRef) {
        let Some(namespaces) = self.objects.get_mut(&id.kind) else { return };
        let Some(names) = namespaces.get_mut(&id.namespace) else { return };
        let observations = names.remove(&id.name).unwrap_or_default();
        if names.is_empty() {
            namespaces.remove(&id.namespace);
        }
        for owner in observations.iter().flat_map(|object| &object.meta().owner_references) {
            remove_from_group(&mut self.dependents, &(id.namespace.clone(), owner.name.clone()), id);
        }
        if let Some(current) = observations.last() {
            for (key, index) in indexes_of(self.indexes.get_mut(), current) {
                remove_from_group(index, &key.value(current), id);
            }
        }
    }

    fn append(&mut self, object: Object) {
        for owner in &object.meta().owner_references {
            let key = (object.namespace().to_owned(), owner.name.clone());
            self.dependents.entry(key).or_default().push(object.clone());
        }
        let ObjectRef { kind, namespace, name } = object.id().clone();
        let names = self.objects.entry(kind).or_default().entry(namespace).or_default();
        names.entry(name).or_insert_with(|| Vec::with_capacity(1)).push(object);
    }

    /// Every topic under which a judgement may have read this object.
    pub(super) fn topics_of(&self, object: &Object) -> Vec<Topic> {
        let ObjectRef { kind, namespace, .. } = object.id();
        let owners = object.meta().owner_references.iter().map(|owner| Topic::dependents(namespace, &owner.name));
        let mut indexes = self.indexes.borrow_mut();
        let keyed = indexes_of(&mut indexes, object).map(|(key, _)| Topic::keyed(kind, key, &key.value(object)));
        let always = [Topic::object(object.id()), Topic::kind(kind, None), Topic::kind(kind, Some(namespace))];
        always.into_iter().chain(owners).chain(keyed).collect()
    }

    /// Every observation of one object, oldest first.
    pub fn observations_of(&self, id: &ObjectRef) -> &[Object] {
        let names = self.objects.get(&id.kind).and_then(|namespaces| namespaces.get(&id.namespace));
        names.and_then(|names| names.get(&id.name)).map_or(&[], Vec::as_slice)
    }

    /// Every observation of every object, the oldest of each first.
    pub fn observations(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().flat_map(BTreeMap::values).flat_map(ByName::values).flatten()
    }

    /// The current observation of every object.
    pub fn current(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().flat_map(BTreeMap::values).flat_map(current_in)
    }

    /// The current observations of one kind, in one namespace or in all.
    pub fn of_kind<'s>(&'s self, kind: &'s Kind, namespace: Option<&'s str>) -> impl Iterator<Item = &'s Object> {
        let bound = namespace.map_or(Bound::Unbounded, Bound::Included);
        let in_scope = self.objects.get(kind).into_iter().flat_map(move |all| all.range::<str, _>((bound, bound)));
        in_scope.flat_map(|(_, names)| current_in(names))
    }

    /// Every observation that has named an owner of this name.
    pub(super) fn dependents_of(&self, owner: &ObjectRef) -> &[Object] {
        self.dependents.get(&(owner.namespace.clone(), owner.name.clone())).map_or(&[], Vec::as_slice)
    }

    /// The objects that `filter` selects and perhaps others, out of an index if the filter allows that.
    pub(super) fn candidates(&self, filter: &Filter) -> Vec<Object> {
        let Listing { kind, namespace, .. } = filter.listing;
        let Some((key, value)) = filter.equality() else {
            return self.of_kind(kind, namespace.as_deref()).cloned().collect();
        };
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry((kind.clone(), key.clone())).or_insert_with(|| self.build_index(kind, &key));
        index.get(&value).cloned().unwrap_or_default()
    }

    fn build_index(&self, kind: &Kind, key: &Key) -> Index {
        let mut index = Index::new();
        for object in self.of_kind(kind, None) {
            index.entry(key.value(object)).or_default().push(object.clone());
        }
        index
    }
}

impl FromIterator<Object> for ObjectSet {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        let mut set = Self::default();
        for object in objects {
            set.insert(object);
        }
        set
    }
}

fn current_in(names: &ByName) -> impl Iterator<Item = &Object> {
    names.values().filter_map(|observations| observations.last())
}

/// The indexes that have been built for the kind of `object`.
fn indexes_of<'i>(
    indexes: &'i mut BTreeMap<(Kind, Key), Index>,
    object: &'i Object,
) -> impl Iterator<Item = (&'i Key, &'i mut Index)> {
    indexes.iter_mut().filter(|((kind, _), _)| *kind == object.id().kind).map(|((_, key), index)| (key, index))
}

fn remove_from_group<K: Ord>(groups: &mut BTreeMap<K, Vec<Object>>, key: &K, id: &ObjectRef) {
    let Some(group) = groups.get_mut(key) else { return };
    group.retain(|object| object.id() != id);
    if group.is_empty() {
        groups.remove(key);
    }
}

impl Key {
    fn value(&self, object: &Object) -> String {
        self.of(object).unwrap_or_default().into_owned()
    }

    fn of<'o>(&self, object: &'o Object) -> Option<Cow<'o, str>> {
        match self {
            Self::Label(key) => object.label(key).map(Cow::from),
            Self::Field(path) => object.field(path),
        }
    }
}

impl<'l> Filter<'l> {
    pub(super) fn of(listing: &'l Listing) -> Result<Self, Unread> {
        let labels = selector::parse(&listing.labels).map_err(|error| Unread::Failed(error.to_string()))?;
        Ok(Self { listing, labels })
    }

    pub(super) fn selects(&self, object: &Object) -> bool {
        let Listing { kind, namespace, .. } = self.listing;
        object.id().kind == *kind
            && namespace.as_ref().is_none_or(|namespace| namespace == object.namespace())
            && self.labels.matches(&object.meta().labels)
            && self.fields().all(|(key, wanted)| key.of(object).is_some_and(|value| value == wanted))
    }

    /// The topic of the objects that it selects. Changes are noted under it only while the index exists that
    /// [`ObjectSet::candidates`] builds for this filter.
    pub(super) fn topic(&self) -> Topic {
        let Listing { kind, namespace, .. } = self.listing;
        match self.equality() {
            Some((key, value)) => Topic::keyed(kind, &key, &value),
            None => Topic::kind(kind, namespace.as_deref()),
        }
    }

    fn fields(&self) -> impl Iterator<Item = (Key, String)> {
        let terms = self.listing.fields.split(',').filter_map(|term| term.split_once('='));
        terms.map(|(path, value)| (Key::Field(path.to_owned()), value.to_owned()))
    }

    /// A key and the value that every selected object has for it. Of several fields, the last is taken to select
    /// fewest.
    fn equality(&self) -> Option<(Key, String)> {
        let mut labels = self.labels.clone().into_iter().filter_map(|term| match term {
            Expression::Equal(key, value) => Some((Key::Label(key), value)),
            _ => None,
        });
        self.fields().last().or_else(|| labels.next())
    }
}
