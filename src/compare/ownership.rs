//! A record for Helm and server-side apply, which keep none: the part of an object that the tool owns.

use serde_json::{Map, Value, json};

use super::managers::{self, Manager};
use super::path::Segment;
use super::record::{Record, Source};

/// Parts of the names of the labels and annotations that tools add to every object, and that no manifest has.
const KEYS_ADDED_BY_TOOLS: [&str; 4] =
    ["meta.helm.sh/", "app.kubernetes.io/managed-by", "toolkit.fluxcd.io/", "argocd.argoproj.io/tracking-id"];

impl Record {
    /// The fields that the applier of `live` declared, with the values that they have now. Of several appliers, it
    /// takes the one that owns the most of `manifest`.
    pub fn by_ownership(live: &Value, manifest: &Value) -> Option<Self> {
        let entries = live["metadata"]["managedFields"].as_array()?;
        let managers = entries.iter().filter_map(|entry| Some((managers::manager(entry)?, &entry["fieldsV1"])));
        let appliers = managers.filter(|(manager, _)| applies_manifests(manager));
        let owned_size = |fields: &Value| owned_part(manifest, fields, &[]).map(|part| part.to_string().len());
        let (applier, fields) = appliers.max_by_key(|(_, fields)| owned_size(fields))?;
        let field_sets = entries.iter().map(|entry| &entry["fieldsV1"]);
        let others: Vec<_> = field_sets.filter(|other| !std::ptr::eq(*other, fields)).collect();
        let mut object = owned_part(live, fields, &others)?;
        for map in ["/metadata/labels", "/metadata/annotations"] {
            if let Some(Value::Object(keys)) = object.pointer_mut(map) {
                keys.retain(|key, _| !is_added_by_a_tool(key));
            }
        }
        Some(Self { source: Source::Ownership(applier), object })
    }
}

fn applies_manifests(manager: &Manager) -> bool {
    manager.subresource.is_none() && (manager.is_applier || manager.name.starts_with("helm"))
}

fn is_added_by_a_tool(key: &str) -> bool {
    KEYS_ADDED_BY_TOOLS.iter().any(|part| key.contains(part))
}

/// `manifest` as the tool that manages `live` sends it, with the labels and annotations that the tool adds.
pub fn with_keys_added_by_tools(manifest: &Value, live: &Value) -> Value {
    let mut sent = manifest.clone();
    for map in ["labels", "annotations"] {
        for (key, value) in live["metadata"][map].as_object().into_iter().flatten() {
            if is_added_by_a_tool(key) && manifest["metadata"][map][key].is_null() {
                json_patch::merge(&mut sent, &json!({"metadata": {map: {key: value}}}));
            }
        }
    }
    sent
}

/// The part of `value` that the field set `own` selects. Fields that `others` own too are left out, because they stay
/// when the applier drops them.
fn owned_part(value: &Value, own: &Value, others: &[&Value]) -> Option<Value> {
    if managers::is_empty(own) {
        return if others.is_empty() { Some(value.clone()) } else { None };
    }
    match value {
        Value::Object(fields) => {
            let mut owned = Map::new();
            for (key, field) in fields {
                if let Some(part) = owned_part_of_child(&Segment::Key(key.clone()), field, own, others) {
                    owned.insert(key.clone(), part);
                }
            }
            Some(owned.into())
        }
        Value::Array(items) => {
            let mut owned = Vec::new();
            for (index, item) in items.iter().enumerate() {
                if let Some(part) = owned_part_of_child(&Segment::Index(index), item, own, others) {
                    owned.push(with_key_fields(part, item, own));
                }
            }
            Some(owned.into())
        }
        _ => None,
    }
}

/// As [`owned_part`], for the `child` at `segment`. The field sets are those of its parent.
fn owned_part_of_child(segment: &Segment, child: &Value, own: &Value, others: &[&Value]) -> Option<Value> {
    let own = managers::owned(own, segment, child)?;
    let others: Vec<_> = others.iter().filter_map(|other| managers::owned(other, segment, child)).collect();
    owned_part(child, own, &others)
}

/// Adds the key fields of a list item to its `part`. They identify the item even where other managers own them too.
fn with_key_fields(mut part: Value, item: &Value, list_fields: &Value) -> Value {
    if let Some(fields) = part.as_object_mut() {
        for key in managers::key_fields(list_fields) {
            if let Some(value) = item.get(&key) {
                fields.insert(key, value.clone());
            }
        }
    }
    part
}
