//! Writes `lastReconciledSpec`, changing no more of it than each repair needs.

use serde_json::{Value, json};

use crate::base::error::{Error, Result};
use crate::flink::api::spec::{POD_TEMPLATES, is_ignored_pod_field};
use crate::flink::evidence::children::Child;
use crate::flink::model::bluegreen::{ParentFacts, as_template};
use crate::snapshot::Object;

/// The fields of a spec that the operator reads into Java classes. Inside them, an explicit null means unset.
const CLASSES: [&str; 5] = ["job", "jobManager", "taskManager", "resource", "ingress"];

/// The record with the template that `child` really has.
pub fn from_child(facts: &ParentFacts, child: &Child) -> String {
    let spec = facts.parent.object.part("/spec");
    let mut template = child.object.part("/spec");
    as_template(&mut template, child.colour, &facts.parent.template);
    copy_ignored_fields(&spec["template"]["spec"], &mut template);
    edited(facts, |recorded| align(recorded, &template)).unwrap_or_else(|_| new_record(spec, &template))
}

/// The record that equals the parent's present spec, so that the parent has nothing to do.
pub fn of_spec(parent: &Object) -> String {
    new_record(parent.part("/spec"), &parent.part("/spec/template/spec"))
}

fn new_record(mut spec: Value, template: &Value) -> String {
    // The operator fails to read a record that has any other key under `template`.
    spec["template"] = json!({"metadata": spec["template"]["metadata"], "spec": template});
    spec.sort_all_objects();
    json!({"spec": spec}).to_string()
}

/// Makes `recorded` mean what `actual` does, keeping the operator's own nulls and spellings where it does already.
fn align(recorded: &mut Value, actual: &Value) {
    let (Some(fields), Some(wanted)) = (recorded.as_object_mut(), actual.as_object()) else {
        recorded.clone_from(actual);
        return;
    };
    // A field is removed rather than set to null, because an explicit null would override a default.
    fields.retain(|key, value| value.is_null() || wanted.contains_key(key));
    for (key, value) in wanted {
        let field = fields.entry(key).or_insert(Value::Null);
        if CLASSES.contains(&key.as_str()) {
            align(field, value);
        } else if !(key == "cpu" && field.as_f64() == value.as_f64()) && field != value {
            field.clone_from(value);
        }
    }
}

pub fn with_ignored_fields(facts: &ParentFacts) -> Result<String> {
    edited(facts, |template| copy_ignored_fields(&facts.parent.object.part("/spec/template/spec"), template))
}

pub fn suspended(facts: &ParentFacts) -> Result<String> {
    edited(facts, |template| json_patch::merge(template, &json!({"job": {"state": "suspended"}})))
}

fn edited(facts: &ParentFacts, edit: impl FnOnce(&mut Value)) -> Result<String> {
    let unreadable = || Error::refused("lastReconciledSpec cannot be read.");
    let mut record: Value =
        facts.status.recorded().and_then(|record| serde_json::from_str(&record.text).ok()).ok_or_else(unreadable)?;
    edit(record.pointer_mut("/spec/template/spec").ok_or_else(unreadable)?);
    Ok(record.to_string())
}

/// Released operators ignore these fields of a pod template, but the build with FLINK-38517 needs them to match.
fn copy_ignored_fields(from: &Value, to: &mut Value) {
    for pointer in POD_TEMPLATES {
        let Some(pod) = to.pointer_mut(pointer).and_then(Value::as_object_mut) else { continue };
        pod.retain(|key, _| !is_ignored_pod_field(key));
        let wanted = from.pointer(pointer).and_then(Value::as_object).into_iter().flatten();
        pod.extend(
            wanted.filter(|(key, _)| is_ignored_pod_field(key)).map(|(key, value)| (key.clone(), value.clone())),
        );
    }
}
