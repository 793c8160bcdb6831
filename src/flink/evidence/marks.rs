//! The annotations that actions leave on a job, so that a later command knows of them on any machine.

use serde_json::{Value, json};

use crate::flink::api::KINDS;
use crate::snapshot::{Object, ObjectRef, Unread, View};

/// On a job for which an action has switched on something that drops state: the merge patch that switches it off again.
pub const PUT_BACK: &str = "kubectl-bluegreen/put-back";
/// On a job that `move` has stopped: `KIND/NAMESPACE/NAME` of the one that took its place.
pub const MOVED_TO: &str = "kubectl-bluegreen/moved-to";
/// Added beside [`MOVED_TO`] once the other job has been seen to run.
pub const TAKEN_OVER: &str = "kubectl-bluegreen/taken-over";
/// On a job that an action has created: the path that it was started from, or `none`.
pub const CREATED_FROM: &str = "kubectl-bluegreen/created-from";

pub fn put_back(object: &Object) -> Option<Value> {
    serde_json::from_str(&read(object, PUT_BACK)?).ok().filter(Value::is_object)
}

pub fn moved_to(object: &Object) -> Option<ObjectRef> {
    let text = read(object, MOVED_TO)?;
    let [kind, namespace, name] = text.split('/').collect::<Vec<_>>()[..] else { return None };
    Some(KINDS.iter().find(|known| known.name == kind)?.named(namespace, name))
}

/// The job that has taken its place, if that still exists.
pub fn successor(view: &View, object: &Object) -> Result<Option<Object>, Unread> {
    let Some(id) = moved_to(object) else { return Ok(None) };
    view.get(&id).known()
}

/// The value of [`MOVED_TO`] that names this job.
pub fn naming(id: &ObjectRef) -> String {
    format!("{}/{}", id.kind.name, id.place())
}

pub fn read(object: &Object, key: &str) -> Option<String> {
    // Few objects have the annotation, and checking the keys avoids parsing all the others.
    if !object.meta().annotation_keys.iter().any(|known| known == key) {
        return None;
    }
    Some(object.part("/metadata/annotations")[key].as_str()?.to_owned())
}

/// Makes a merge patch set the annotation, or remove it if `text` is `None`.
pub fn set(patch: &mut Value, key: &str, text: Option<&str>) {
    patch["metadata"]["annotations"][key] = json!(text);
}
