//! What `kubectl apply` makes of a live object: a three-way merge of the record, the manifest and the object.

use serde_json::{Map, Value, json};

use super::FieldPath;
use super::keyed::Keyed;
use super::schema::{Schema, Shape};

pub(super) struct Apply<'a> {
    pub(super) schema: Schema<'a>,
    /// Whether nobody has written at a path since the record was applied.
    pub(super) untouched: &'a dyn Fn(&FieldPath) -> bool,
    /// The key by which a server-side apply merges the custom resource's list at a path.
    pub(super) list_key: &'a dyn Fn(&FieldPath) -> Option<String>,
    /// Whether a list or map that the manifest drops keeps what other writers put into it.
    pub(super) is_server_side: bool,
}

/// Three versions of one value. What is missing from the record or the live object is null.
#[derive(Clone, Copy)]
pub(super) struct Versions<'a> {
    pub(super) record: &'a Value,
    pub(super) manifest: &'a Value,
    pub(super) live: &'a Value,
}

impl Apply<'_> {
    pub(super) fn merge(&self, path: &FieldPath, versions: Versions) -> Value {
        let Versions { record, manifest, live } = versions;
        let merged = match (manifest, live) {
            (Value::Object(_), _) if self.schema.shape(path) == Shape::AtomicMarker => None,
            (Value::Object(declared), Value::Object(fields)) => {
                Some(self.object(path, record, declared, fields).into())
            }
            (Value::Array(declared), Value::Array(items)) => {
                self.list(path, record.as_array().map_or(&[], Vec::as_slice), declared, items).map(Value::from)
            }
            _ => None,
        };
        merged.unwrap_or_else(|| manifest.clone())
    }

    fn object(
        &self,
        path: &FieldPath,
        record: &Value,
        declared: &Map<String, Value>,
        live: &Map<String, Value>,
    ) -> Map<String, Value> {
        let clears_the_rest = !declared.is_empty() && matches!(self.schema.shape(path), Shape::Union | Shape::Unions);
        let mut merged = live.clone();
        merged.retain(|key, _| declared.contains_key(key) || !(clears_the_rest || record.get(key).is_some()));
        let dropped = live.iter().filter(|(key, _)| self.is_server_side && !merged.contains_key(*key));
        let left: Vec<_> = dropped
            .filter_map(|(key, live)| Some((key.clone(), self.left_of(&path.key(key), &record[key], live)?)))
            .collect();
        merged.extend(left.into_iter().filter(|_| !clears_the_rest));
        for (key, manifest) in declared {
            if !manifest.is_null() {
                let versions = Versions { record: &record[key], manifest, live: live.get(key).unwrap_or(&Value::Null) };
                merged.insert(key.clone(), self.merge(&path.key(key), versions));
            } else if self.schema.is_built_in() || record.get(key) != Some(&Value::Null) {
                // For a custom resource kubectl sends a null once only.
                merged.shift_remove(key);
            }
        }
        merged
    }

    /// What other writers have in a list or map that the manifest has dropped.
    fn left_of(&self, path: &FieldPath, record: &Value, live: &Value) -> Option<Value> {
        let empty = match live {
            _ if (self.untouched)(path) => return None,
            Value::Object(_) => json!({}),
            Value::Array(_) => json!([]),
            _ => return None,
        };
        Some(self.merge(path, Versions { record, manifest: &empty, live })).filter(|left| *left != empty)
    }

    /// `None` for a list that the manifest's replaces.
    fn list(&self, path: &FieldPath, record: &[Value], declared: &[Value], live: &[Value]) -> Option<Vec<Value>> {
        match self.schema.shape(path) {
            Shape::Keyed(key, _) => Some(self.keyed(path, &Keyed::align(key, [record, declared, live])?)),
            Shape::Unions => Some(self.keyed(path, &Keyed::align("name", [record, declared, live])?)),
            Shape::MergedSet => {
                let kept = live.iter().filter(|item| declared.contains(item) || !record.contains(item));
                Some(kept.chain(declared.iter().filter(|item| !live.contains(item))).cloned().collect())
            }
            _ if let Some(key) = (self.list_key)(path) => {
                Some(self.keyed(path, &Keyed::align(&key, [record, declared, live])?))
            }
            _ if !self.schema.is_built_in() && record.len() == live.len() && (self.untouched)(path) => {
                Some(self.defaulted_again(path, record, declared, live))
            }
            _ => None,
        }
    }

    fn keyed(&self, path: &FieldPath, [record, declared, live]: &[Keyed; 3]) -> Vec<Value> {
        // Declared items take the manifest's order among themselves. Those of other writers stay where they are.
        let mut reordered = declared.shared_with(live);
        let mut merged = Vec::new();
        for (identity, item) in &live.items {
            if declared.get(identity).is_some() {
                merged.extend(reordered.next().map(|next| {
                    let [record, manifest, live] =
                        [record, declared, live].map(|l| l.get(next).unwrap_or(&Value::Null));
                    self.merge(&path.join(next.segment()), Versions { record, manifest, live })
                }));
            } else if record.get(identity).is_none() {
                merged.push((*item).clone());
            }
        }
        let added = declared.items.iter().filter(|(identity, _)| live.get(identity).is_none());
        merged.extend(added.map(|(_, item)| (*item).clone()));
        merged
    }

    /// A custom resource's list is replaced whole, and then gets the defaults of its CRD, which we have not read.
    /// But what the items have beyond the record, with no other writer, is what the server put there last time.
    fn defaulted_again(&self, path: &FieldPath, record: &[Value], declared: &[Value], live: &[Value]) -> Vec<Value> {
        let merge = |(index, manifest): (usize, &Value)| {
            let same = |old: &Value| old == manifest || (old["name"].is_string() && old["name"] == manifest["name"]);
            let in_place = record.get(index).is_some_and(same);
            let was = if in_place { index } else { record.iter().position(same).unwrap_or(index) };
            match (record.get(was), live.get(was)) {
                (Some(record), Some(live)) => self.merge(&path.index(was), Versions { record, manifest, live }),
                _ => manifest.clone(),
            }
        };
        declared.iter().enumerate().map(merge).collect()
    }
}
