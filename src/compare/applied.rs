//! The object that the server would store for a manifest, for a controller's model to look at.

use serde_json::{Value, json};

use super::difference::ClassifiedDifference;
use super::path::FieldPath;
use super::record::Record;
use super::schema::Schema;
use super::{drift, engine, managers};
use crate::base::error::Result;
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::snapshot::{Object, ObjectRef};

/// The sections that a manifest declares whole.
const SECTIONS: [&str; 3] = ["spec", "data", "binaryData"];

/// `live` with `manifest` applied. Its metadata and status are as they were.
pub fn over(manifest: &Object, live: &Object) -> Result<Object> {
    let record = Record::find(live.value(), None).ok().flatten();
    let merged = drift::merged(manifest.value(), live.value(), record.as_ref());
    let mut object = live.value().as_object().cloned().unwrap_or_default();
    for section in SECTIONS {
        if let Some(value) = merged.get(section) {
            object.insert(section.to_owned(), value.clone());
        } else {
            object.shift_remove(section);
        }
    }
    Object::of_kind(live.id().kind.clone(), &Value::from(object).to_string())
}

/// Where the specs of two versions of an object differ in meaning.
pub fn differing_fields(one: &Object, other: &Object) -> Vec<FieldPath> {
    let [ours, theirs] = [one, other].map(|object| json!({"spec": object.value()["spec"]}));
    let found = engine::compare(Schema::of(one.value()), &ours, &theirs).into_iter();
    found.filter(ClassifiedDifference::matters).map(|weighed| weighed.difference.path).collect()
}

/// What the server would store at `id` if `manifest` were applied just after `now`.
pub fn stored(manifest: &Object, id: &ObjectRef, live: Option<&Object>, now: Timestamp) -> Result<Object> {
    let Some(live) = live else {
        let time = just_after(now);
        let metadata = json!({"namespace": id.namespace, "generation": 1, "creationTimestamp": time});
        let created = manifest.patched(&json!({"metadata": metadata, "status": null}))?;
        return Object::of_kind(id.kind.clone(), &created.json());
    };
    written(over(manifest, live)?, live, now)
}

/// Gives `applied`, an edit of `live`, the generation and the `managedFields` entry of a write just after `now`.
pub fn written(applied: Object, live: &Object, now: Timestamp) -> Result<Object> {
    if applied.part("/spec") == live.part("/spec") {
        return Ok(applied);
    }
    let mut writers = live.part("/metadata/managedFields").as_array().cloned().unwrap_or_default();
    writers.push(
        json!({"manager": "preview", "operation": "Update", "time": just_after(now), "fieldsV1": {"f:spec": {}}}),
    );
    let generation = live.meta().generation.unwrap_or(1).saturating_add(1);
    applied.patched(&json!({"metadata": {"generation": generation, "managedFields": writers}}))
}

/// The server's clock is known only to the second.
fn just_after(now: Timestamp) -> String {
    time::instant(time::after(now, SignedDuration::from_secs(1)))
}

/// `manifest` with a null for each field that it has dropped. Helm and server-side apply remove such fields, but leave
/// no annotation that says which fields were theirs. So every field counts as theirs unless only kubectl wrote it.
pub fn with_removals(manifest: &Object, live: &Object) -> Object {
    let has_record = matches!(Record::find(live.value(), None), Ok(Some(record)) if !record.is_snapshot());
    // A workload's spec is full of the server's defaults, which would wrongly count as dropped.
    if has_record || live.managed_by().is_none() || live.id().kind.group == "apps" {
        return manifest.clone();
    }
    let mut declared = manifest.value().clone();
    for section in SECTIONS.into_iter().filter(|section| live.value()[section].is_object()) {
        mark_removals(live, &FieldPath::root().key(section), &live.value()[section], &mut declared[section]);
    }
    Object::of_kind(manifest.id().kind.clone(), &declared.to_string()).unwrap_or_else(|_| manifest.clone())
}

fn mark_removals(live: &Object, path: &FieldPath, stored: &Value, declared: &mut Value) {
    let (Some(stored), Some(declared)) = (stored.as_object(), declared.as_object_mut()) else { return };
    for (key, value) in stored {
        let path = path.key(key);
        if let Some(inner) = declared.get_mut(key) {
            mark_removals(live, &path, value, inner);
        } else if belongs_to_applier(live, &path) {
            declared.insert(key.clone(), Value::Null);
        }
    }
}

fn belongs_to_applier(live: &Object, path: &FieldPath) -> bool {
    live.meta().writers.is_empty()
        || managers::owners(live.value(), path).iter().any(|owner| !owner.name.starts_with("kubectl-"))
}
