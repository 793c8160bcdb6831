//! Tells the items of a list apart by a key field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::path::Segment;

/// Which item of a list this is. Lists may repeat a key, so the repeats are numbered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    fields: Vec<(String, String)>,
    repeat: usize,
}

impl Identity {
    pub(super) fn segment(&self) -> Segment {
        Segment::Item(self.fields.clone())
    }

    pub(super) fn label(&self) -> String {
        self.fields.iter().map(|(_, value)| value.as_str()).collect::<Vec<_>>().join("/")
    }
}

/// A list with the identity of each item.
#[derive(Debug)]
pub(super) struct KeyedList<'a> {
    pub(super) items: Vec<(Identity, &'a Value)>,
    positions: BTreeMap<Identity, usize>,
}

impl<'a> KeyedList<'a> {
    /// Identifies the items of several versions of one list in the same way. Returns `None` if an item lacks the key.
    pub(super) fn align<const N: usize>(key: &str, lists: [&'a [Value]; N]) -> Option<[Self; N]> {
        let mut repeated = BTreeSet::new();
        for list in lists {
            let mut seen = BTreeSet::new();
            for item in list {
                if let Some(duplicate) = seen.replace(field_text(item, key)?) {
                    repeated.insert(duplicate);
                }
            }
        }
        Some(lists.map(|list| Self::new(key, list, &repeated)))
    }

    fn new(key: &str, list: &'a [Value], repeated: &BTreeSet<String>) -> Self {
        let mut repeats = BTreeMap::new();
        let mut items = Vec::with_capacity(list.len());
        for item in list {
            let value = field_text(item, key).unwrap_or_default();
            let is_repeated = repeated.contains(&value);
            let mut fields = vec![(key.to_owned(), value)];
            if is_repeated {
                fields.extend(tie_breaker(key, item));
            }
            let repeat = *repeats.entry(fields.clone()).and_modify(|count| *count += 1).or_insert(0);
            items.push((Identity { fields, repeat }, item));
        }
        let positions = items.iter().map(|(identity, _)| identity.clone()).zip(0..).collect();
        Self { items, positions }
    }

    pub(super) fn position(&self, identity: &Identity) -> Option<usize> {
        self.positions.get(identity).copied()
    }

    pub(super) fn get(&self, identity: &Identity) -> Option<&'a Value> {
        self.position(identity).map(|position| self.items[position].1)
    }

    /// The items that `other` has too, in this list's order.
    pub(super) fn shared_with<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = &'s Identity> {
        self.items.iter().map(|(identity, _)| identity).filter(|identity| other.position(identity).is_some())
    }
}

/// A second field that tells apart items with the same key. DNS listens on port 53 with two protocols, and a pod may
/// spread over one topology both strictly and loosely.
fn tie_breaker(key: &str, item: &Value) -> Option<(String, String)> {
    let (field, default) = match key {
        "port" | "containerPort" => ("protocol", "TCP"),
        "topologyKey" => ("whenUnsatisfiable", ""),
        _ => return None,
    };
    Some((field.to_owned(), field_text(item, field).unwrap_or_else(|| default.to_owned())))
}

pub(super) fn field_text(item: &Value, field: &str) -> Option<String> {
    match &item[field] {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
