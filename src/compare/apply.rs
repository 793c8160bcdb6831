//! What `kubectl apply` makes of a live object: a three-way merge of the record, the manifest and the object.

use serde_json::{Map, Value, json};

use super::keyed::KeyedList;
use super::path::FieldPath;
use super::schema::{Schema, Shape};

pub(super) struct Apply<'a> {
    pub(super) schema: Schema<'a>,
    /// Whether nobody has written at a path since the record was applied.
    pub(super) is_untouched: &'a dyn Fn(&FieldPath) -> bool,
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
        match (manifest, live) {
            (Value::Object(declared), Value::Object(fields)) if self.schema.shape(path) != Shape::AtomicMarker => {
                self.merge_object(path, record, declared, fields).into()
            }
            (Value::Array(declared), Value::Array(items)) => {
                let recorded = record.as_array().map_or(&[][..], Vec::as_slice);
                self.merge_list(path, recorded, declared, items).map_or_else(|| manifest.clone(), Value::from)
            }
            _ => manifest.clone(),
        }
    }

    fn merge_object(
        &self,
        path: &FieldPath,
        record: &Value,
        declared: &Map<String, Value>,
        live: &Map<String, Value>,
    ) -> Map<String, Value> {
        let clears_the_rest = !declared.is_empty() && matches!(self.schema.shape(path), Shape::Union | Shape::Unions);
        let mut merged = live.clone();
        merged.retain(|key, _| declared.contains_key(key) || !(clears_the_rest || record.get(key).is_some()));
        if self.is_server_side && !clears_the_rest {
            for (key, value) in live {
                if !merged.contains_key(key)
                    && let Some(kept) = self.kept_for_other_writers(&path.key(key), &record[key], value)
                {
                    merged.insert(key.clone(), kept);
                }
            }
        }
        for (key, manifest) in declared {
            if !manifest.is_null() {
                let versions = Versions { record: &record[key], manifest, live: live.get(key).unwrap_or(&Value::Null) };
                merged.insert(key.clone(), self.merge(&path.key(key), versions));
            } else if self.schema.is_built_in() || record.get(key) != Some(&Value::Null) {
                // For a custom resource, kubectl does not send a null again if the record already has it.
                merged.shift_remove(key);
            }
        }
        merged
    }

    /// What other writers have in a list or map that the manifest has dropped.
    fn kept_for_other_writers(&self, path: &FieldPath, record: &Value, live: &Value) -> Option<Value> {
        if (self.is_untouched)(path) {
            return None;
        }
        let empty = match live {
            Value::Object(_) => json!({}),
            Value::Array(_) => json!([]),
            _ => return None,
        };
        let kept = self.merge(path, Versions { record, manifest: &empty, live });
        if kept == empty { None } else { Some(kept) }
    }

    /// Returns `None` if the manifest's list simply replaces the live one.
    fn merge_list(&self, path: &FieldPath, record: &[Value], declared: &[Value], live: &[Value]) -> Option<Vec<Value>> {
        match self.schema.shape(path) {
            Shape::Keyed(key, _) => self.merge_by_key(path, key, [record, declared, live]),
            Shape::Unions => self.merge_by_key(path, "name", [record, declared, live]),
            Shape::MergedSet => {
                let kept = live.iter().filter(|item| declared.contains(item) || !record.contains(item));
                let added = declared.iter().filter(|item| !live.contains(item));
                Some(kept.chain(added).cloned().collect())
            }
            _ => {
                if let Some(key) = (self.list_key)(path) {
                    return self.merge_by_key(path, &key, [record, declared, live]);
                }
                if !self.schema.is_built_in() && record.len() == live.len() && (self.is_untouched)(path) {
                    return Some(self.replace_keeping_defaults(path, record, declared, live));
                }
                None
            }
        }
    }

    /// Returns `None` if an item lacks the key.
    fn merge_by_key(&self, path: &FieldPath, key: &str, lists: [&[Value]; 3]) -> Option<Vec<Value>> {
        let [record, declared, live] = KeyedList::align(key, lists)?;
        // Declared items take the manifest's order among themselves. Those of other writers stay where they are.
        let mut in_declared_order = declared.shared_with(&live);
        let mut merged = Vec::new();
        for (identity, item) in &live.items {
            if declared.get(identity).is_some() {
                let Some(next) = in_declared_order.next() else { continue };
                let versions = Versions {
                    record: record.get(next).unwrap_or(&Value::Null),
                    manifest: declared.get(next).unwrap_or(&Value::Null),
                    live: live.get(next).unwrap_or(&Value::Null),
                };
                merged.push(self.merge(&path.join(next.segment()), versions));
            } else if record.get(identity).is_none() {
                merged.push((*item).clone());
            }
        }
        let added = declared.items.iter().filter(|(identity, _)| live.get(identity).is_none());
        merged.extend(added.map(|(_, item)| (*item).clone()));
        Some(merged)
    }

    /// A custom resource's list is replaced whole, and then gets the defaults of its CRD, which may not have been read.
    /// If nobody else has written the list, whatever its items have beyond the record is such a default, so it is kept.
    fn replace_keeping_defaults(
        &self,
        path: &FieldPath,
        record: &[Value],
        declared: &[Value],
        live: &[Value],
    ) -> Vec<Value> {
        let mut merged = Vec::with_capacity(declared.len());
        for (index, manifest) in declared.iter().enumerate() {
            let old_index = position_in_record(record, manifest, index);
            merged.push(match (record.get(old_index), live.get(old_index)) {
                (Some(record), Some(live)) => self.merge(&path.index(old_index), Versions { record, manifest, live }),
                _ => manifest.clone(),
            });
        }
        merged
    }
}

/// Where the record has `item`, which the manifest has at `index`. An item that is not found is taken to have stayed.
fn position_in_record(record: &[Value], item: &Value, index: usize) -> usize {
    let is_same = |old: &Value| old == item || (old["name"].is_string() && old["name"] == item["name"]);
    if record.get(index).is_some_and(is_same) {
        return index;
    }
    record.iter().position(is_same).unwrap_or(index)
}
