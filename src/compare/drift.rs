//! The two questions about one object: what would applying a manifest change, and what has changed since the record?

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Map, Value};

use super::apply::{Apply, Versions};
use super::difference::{ClassifiedDifference, Cosmetic, Meaning};
use super::managers::{self, Manager};
use super::path::{FieldPath, PathSet};
use super::record::{self, Record, Source};
use super::schema::Schema;
use super::{crd, defaults, engine, ownership};

/// What applying `manifest` would do to `live`. `defaults` is the schema of its CRD, if that was read. In each
/// difference, `old` is live and `new` is what would be stored.
pub fn on_applying(
    manifest: &Value,
    live: &Value,
    record: Option<&Record>,
    defaults: Option<&Value>,
) -> Vec<ClassifiedDifference> {
    let record = record.filter(|record| !record.is_snapshot());
    let recorded = record.map_or(Value::Null, Record::authored);
    let source = record.map(|record| &record.source);
    if let Some(Source::Ownership(_)) = source {
        let sent = ownership::with_keys_added_by_tools(manifest, live);
        return changes_on_apply(&sent, &recorded, live, source, defaults);
    }
    changes_on_apply(manifest, &recorded, live, source, defaults)
}

pub fn is_custom(object: &Value) -> bool {
    !Schema::of(object).is_built_in()
}

/// The content of `live` after `kubectl apply`.
pub(super) fn merged(manifest: &Value, live: &Value, record: Option<&Record>) -> Value {
    let recorded = record.filter(|record| !record.is_snapshot()).map_or(Value::Null, Record::authored);
    let [manifest, record, current] = [manifest, &recorded, live].map(|object| applicable_content(object, live, None));
    let apply =
        Apply { schema: Schema::of(live), is_untouched: &|_| false, list_key: &|_| None, is_server_side: false };
    apply.merge(&FieldPath::root(), Versions { record: &record, manifest: &manifest, live: &current })
}

/// How `live` has changed since its record was written. In each difference, `old` is recorded and `new` is live.
pub fn since(record: &Record, live: &Value) -> Vec<ClassifiedDifference> {
    let undoing = if record.is_snapshot() {
        // Treating every live section as declared before makes each field that the snapshot lacks count as a change.
        let mut everything = live.clone();
        remove_field(&mut everything, "metadata");
        changes_on_apply(&record.object, &everything, live, None, None)
    } else {
        changes_on_apply(&record.object, &record.object, live, Some(&record.source), None)
    };
    undoing.into_iter().map(ClassifiedDifference::reversed).collect()
}

fn changes_on_apply(
    manifest: &Value,
    recorded: &Value,
    live: &Value,
    source: Option<&Source>,
    defaults: Option<&Value>,
) -> Vec<ClassifiedDifference> {
    let schema = Schema::of(live);
    let annotation = match source {
        Some(Source::Annotation(name)) => Some(name.as_str()),
        _ => None,
    };
    let author = source.and_then(|source| author_of_record(source, live));
    let is_server_side = annotation.is_none() && author.as_ref().is_some_and(|author| author.is_applier);
    let list_key = |path: &FieldPath| {
        if is_server_side && !schema.is_built_in() { managers::list_key(live, path) } else { None }
    };
    let is_untouched = |path: &FieldPath| {
        let owners = managers::owners(live, path);
        !owners.is_empty() && owners.iter().all(|owner| Some(owner) == author.as_ref())
    };
    let apply = Apply { schema, is_untouched: &is_untouched, list_key: &list_key, is_server_side };

    let mut declared = applicable_content(manifest, live, annotation);
    let record = applicable_content(recorded, live, annotation);
    let current = applicable_content(live, live, annotation);
    let mut applied =
        apply.merge(&FieldPath::root(), Versions { record: &record, manifest: &declared, live: &current });
    if let Some(defaults) = defaults {
        crd::fill_defaults(&mut applied, defaults);
        // A CRD may have defaults for the status, but applying a manifest does not set those.
        remove_field(&mut applied, "status");
    }

    let mut found = Vec::new();
    match schema {
        Schema::BuiltIn { kind: "Secret" } => {
            store_string_data(&mut applied);
            let string_data = store_string_data(&mut declared);
            found.extend(unchanged_string_data(&string_data, &declared, &current));
        }
        Schema::BuiltIn { kind: "Pod" } => admit_tolerations(&mut applied, &current),
        // Only the `finalize` subresource changes the spec of a Namespace.
        Schema::BuiltIn { kind: "Namespace" } => applied["spec"] = current["spec"].clone(),
        _ => {}
    }
    found.extend(engine::compare(schema, &current, &applied));
    // Any other difference between the manifest and the object is one that the merge left alone.
    let mut left_alone = engine::compare(schema, &current, &declared);
    let known: PathSet = found.iter().map(|known| &known.difference.path).collect();
    left_alone.retain(|other| !known.overlaps(&other.difference.path));
    for undeclared in left_alone.iter_mut().filter(|weighed| weighed.matters()) {
        undeclared.difference.new = Value::Null;
        undeclared.meaning = Meaning::Cosmetic(Cosmetic::Undeclared);
    }
    found.extend(left_alone);
    found
}

/// The field manager that wrote the record.
fn author_of_record(source: &Source, live: &Value) -> Option<Manager> {
    match source {
        Source::Annotation(name) => {
            let path = FieldPath::root().key("metadata").key("annotations").key(name);
            managers::owners(live, &path).into_iter().next()
        }
        Source::Ownership(applier) => Some(applier.clone()),
    }
}

fn remove_field(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}

/// The part of `object` that a manifest can change, under the name of `live`. The record's `annotation` is left out.
fn applicable_content(object: &Value, live: &Value, annotation: Option<&str>) -> Value {
    let mut content = object.as_object().cloned().unwrap_or_default();
    content.retain(|key, _| !matches!(key.as_str(), "apiVersion" | "kind" | "status"));
    let mut metadata = object["metadata"].as_object().cloned().unwrap_or_default();
    metadata.retain(|key, _| matches!(key.as_str(), "labels" | "finalizers" | "ownerReferences"));
    // kubectl always sends annotations, its record among them, so it never removes the whole map.
    let mut annotations = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|name, _| !record::is_bookkeeping(name) && Some(name.as_str()) != annotation);
    metadata.insert("annotations".into(), annotations.into());
    metadata.insert("name".into(), live["metadata"]["name"].clone());
    content.insert("metadata".into(), metadata.into());
    if live["apiVersion"] == "autoscaling/v2"
        && let Some(Value::Object(spec)) = content.get_mut("spec")
        && let Some(percent) = spec.shift_remove("targetCPUUtilizationPercentage")
    {
        // The one built-in kind whose served versions differ: a record in v1 is read back in v2.
        spec.insert("metrics".into(), defaults::cpu_metrics(&percent));
    }
    content.into()
}

/// Moves a Secret's `stringData` into `data`, as the server does, and returns it.
fn store_string_data(secret: &mut Value) -> Map<String, Value> {
    let Some(Value::Object(texts)) = remove_field(secret, "stringData") else {
        return Map::new();
    };
    let mut data = secret["data"].as_object().cloned().unwrap_or_default();
    for (key, value) in &texts {
        let stored = match value {
            Value::Null => continue,
            Value::String(text) => BASE64_STANDARD.encode(text).into(),
            other => other.clone(),
        };
        data.insert(key.clone(), stored);
    }
    secret["data"] = data.into();
    texts
}

/// A cosmetic difference for each entry of `stringData` that the live Secret already has under `data`.
fn unchanged_string_data(texts: &Map<String, Value>, declared: &Value, live: &Value) -> Vec<ClassifiedDifference> {
    let mut unchanged = Vec::new();
    for (key, text) in texts {
        if declared["data"][key] == live["data"][key] {
            let path = FieldPath::root().key("stringData").key(key);
            unchanged.push(ClassifiedDifference::new(&path, None, Some(text), Meaning::Cosmetic(Cosmetic::StringData)));
        }
    }
    unchanged
}

/// Admission gives every Pod two tolerations, and gives them back when an update leaves them out.
fn admit_tolerations(pod: &mut Value, live: &Value) {
    let Some(Value::Array(tolerations)) = pod.pointer_mut("/spec/tolerations") else { return };
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        if !tolerations.iter().any(|toleration| toleration["key"] == key) {
            let had = live["spec"]["tolerations"].as_array().into_iter().flatten();
            tolerations.extend(had.filter(|toleration| toleration["key"] == key).cloned());
        }
    }
}
