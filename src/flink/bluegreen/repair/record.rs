//! Writes `lastReconciledSpec`, changing no more of it than each repair needs.

use serde_json::{Value, json};

use crate::flink::bluegreen::case::{Case, as_template};
use crate::flink::bluegreen::children::Child;
use crate::flink::spec::{POD_TEMPLATES, is_ignored_pod_field};

/// The parent's spec with the template that `child` really has.
pub fn from_child(case: &Case, child: &Child) -> String {
    let mut template = child.object.value()["spec"].clone();
    as_template(&mut template, child.colour, &case.parent.template);
    copy_ignored_fields(&case.parent.object.value()["spec"]["template"]["spec"], &mut template);
    let mut spec = case.parent.object.value()["spec"].clone();
    // The operator throws on any other key under `template`.
    spec["template"] = json!({"metadata": spec["template"]["metadata"], "spec": template});
    json!({"spec": spec}).to_string()
}

pub fn with_ignored_fields(case: &Case) -> Result<String, String> {
    edited(case, |template| copy_ignored_fields(&case.parent.object.value()["spec"]["template"]["spec"], template))
}

pub fn suspended(case: &Case) -> Result<String, String> {
    edited(case, |template| json_patch::merge(template, &json!({"job": {"state": "suspended"}})))
}

fn edited(case: &Case, edit: impl FnOnce(&mut Value)) -> Result<String, String> {
    let unreadable = || "The record cannot be read.".to_owned();
    let mut record: Value =
        case.status.recorded().and_then(|record| serde_json::from_str(&record.text).ok()).ok_or_else(unreadable)?;
    edit(record.pointer_mut("/spec/template/spec").ok_or_else(unreadable)?);
    Ok(record.to_string())
}

/// Released operators ignore these fields; the build with FLINK-38517 needs them to match.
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
