//! Who wrote a field, according to `metadata.managedFields`.

use std::fmt;

use serde_json::{Map, Value};

use super::keyed::field_text;
use super::path::{FieldPath, Segment};

/// One entry of `managedFields`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manager {
    pub name: String,
    /// When it last wrote any of its fields. Writes through `/scale` leave no time.
    pub time: Option<String>,
    pub subresource: Option<String>,
    /// Whether it wrote by server-side apply.
    pub is_applier: bool,
}

impl Manager {
    /// Whether it is a tool with which people edit an object by hand. A browser's name is `Mozilla`, and Lens's
    /// `node-fetch`.
    pub fn is_by_hand(&self) -> bool {
        let declares = ["kubectl-client-side-apply", "kubectl-last-applied", "kubectl-create"].contains(&&*self.name);
        let tool = self.name.split('-').next().unwrap_or_default();
        let is_interactive = ["kubectl", "oc", "k9s", "dashboard", "headlamp", "Mozilla"].contains(&tool);
        (is_interactive || self.name == "node-fetch") && !declares && !self.is_applier
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if let Some(subresource) = &self.subresource {
            write!(f, " through /{subresource}")?;
        }
        if let Some(time) = &self.time {
            write!(f, " (latest write {time})")?;
        }
        Ok(())
    }
}

/// The managers that own the field at `path` or something inside it, the latest writer first.
///
/// A field that was removed has no owner, unless it was part of a list or map that is owned as a whole.
pub fn owners(object: &Value, path: &FieldPath) -> Vec<Manager> {
    let mut managers: Vec<_> =
        owning_entries(object, path).into_iter().filter_map(|(entry, _)| manager(entry)).collect();
    // The times are all in UTC, so they sort as text. Within one second, the later entry is as good a guess as any.
    managers.sort_by(|one, other| one.time.cmp(&other.time));
    managers.reverse();
    managers
}

/// The field by which the server tells the items of the list at `path` apart, if it does.
pub(super) fn list_key(object: &Value, path: &FieldPath) -> Option<String> {
    let entries = owning_entries(object, path);
    entries.into_iter().flat_map(|(_, fields)| key_fields(fields)).find(|field| field != "protocol")
}

/// The fields that name an item in the field set of a list.
pub(super) fn key_fields(list: &Value) -> impl Iterator<Item = String> {
    let mut names = list.as_object().into_iter().flat_map(Map::keys);
    let key: Option<Map<_, _>> = names.find_map(|name| serde_json::from_str(name.strip_prefix("k:")?).ok());
    key.into_iter().flatten().map(|(field, _)| field)
}

/// Each entry of `managedFields` that owns something at `path`, with its field set there.
fn owning_entries<'a>(object: &'a Value, path: &FieldPath) -> Vec<(&'a Value, &'a Value)> {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    let mut owning: Vec<(&Value, &Value)> = entries.map(|entry| (entry, &entry["fieldsV1"])).collect();
    let mut here = object;
    for segment in path.segments() {
        // A value that has content, while its owners list none of it, is owned as a whole.
        let is_atomic = !is_empty(here) && owning.iter().all(|(_, fields)| is_empty(fields));
        if is_atomic && !std::ptr::eq(here, object) {
            break;
        }
        here = child(here, segment).unwrap_or(&Value::Null);
        owning =
            owning.into_iter().filter_map(|(entry, fields)| Some((entry, owned(fields, segment, here)?))).collect();
    }
    owning
}

pub(super) fn manager(entry: &Value) -> Option<Manager> {
    Some(Manager {
        name: field_text(entry, "manager")?,
        time: field_text(entry, "time"),
        subresource: field_text(entry, "subresource"),
        is_applier: entry["operation"] == "Apply",
    })
}

pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.is_empty(),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}

fn child<'a>(value: &'a Value, segment: &Segment) -> Option<&'a Value> {
    match segment {
        Segment::Key(key) => value.get(key),
        Segment::Index(index) => value.get(index),
        Segment::Item(identity) => value.as_array()?.iter().find(|item| {
            identity.iter().all(|(field, wanted)| field_text(item, field).is_some_and(|text| text == *wanted))
        }),
    }
}

/// The part of a field set that describes `value`, the child at `segment`.
pub(super) fn owned<'a>(fields: &'a Value, segment: &Segment, value: &Value) -> Option<&'a Value> {
    if let Segment::Key(key) = segment {
        return fields.get(format!("f:{key}"));
    }
    let (_, item_fields) = fields.as_object()?.iter().find(|(name, _)| describes_item(name, value))?;
    Some(item_fields)
}

/// A field set names a list item by its key fields, as `k:{"name":"app"}`, or by its value, as `v:"text"`.
fn describes_item(name: &str, item: &Value) -> bool {
    let Some((tag, json)) = name.split_once(':') else { return false };
    match (tag, serde_json::from_str(json)) {
        ("k", Ok(Value::Object(key))) => key.iter().all(|(field, wanted)| item[field] == *wanted),
        ("v", Ok(value)) => value == *item,
        _ => false,
    }
}
