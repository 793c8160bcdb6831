//! Has the API server and its webhooks look at a manifest. Every request here is a dry run, and stores nothing.

use http::{Method, StatusCode};
use serde_json::{Map, Value, json};

use super::request::{ApiRequest, collection_path, object_path};
use super::{Cluster, Failure};
use crate::analysis::preview::Admission;
use crate::snapshot::{Object, Unread};

/// How the server quotes a webhook, and an admission policy.
const DENIALS: [&str; 2] = ["denied the request", "denied request"];

impl Cluster {
    /// The server's answer to `wanted` in place of `live`, and the object with the spec that it would store.
    pub async fn validate(&self, wanted: &Object, live: Option<&Object>) -> (Admission, Object) {
        let id = wanted.id();
        let spec = wanted.part("/spec");
        let (method, path, body) = match live {
            Some(live) if live.part("/spec") == spec => return (Admission::Unchanged, wanted.clone()),
            Some(live) => (Method::PATCH, object_path(id), json!({"spec": merge_patch(&live.part("/spec"), &spec)})),
            None => (Method::POST, collection_path(&id.kind, Some(&id.namespace)), creation(wanted)),
        };
        let verb = if live.is_some() { "patch" } else { "create" };
        let path = format!("{path}?dryRun=All&fieldValidation=Ignore&fieldManager={}", env!("CARGO_PKG_NAME"));
        match self.call_for::<Value>(&ApiRequest::new(method, path, body.to_string().into_bytes())).await {
            Ok(stored) => {
                let mut dropped = Vec::new();
                find_dropped("spec", &spec, &stored["spec"], &mut dropped);
                let admitted = wanted.patched(&json!({"spec": merge_patch(&spec, &stored["spec"])}));
                (Admission::Accepted { dropped }, admitted.unwrap_or_else(|_| wanted.clone()))
            }
            Err(failure) => (admission(failure, &format!("{verb} {}", id.kind.plural)), wanted.clone()),
        }
    }
}

fn admission(failure: Failure, right: &str) -> Admission {
    match failure {
        // A webhook chooses its own status, and may well choose 403.
        Failure::Refused { status, message, .. }
            if status == StatusCode::UNPROCESSABLE_ENTITY || DENIALS.iter().any(|words| message.contains(words)) =>
        {
            Admission::Refused(message)
        }
        refused if refused.is_missing_right() => {
            Admission::NotAsked(Unread::Forbidden(format!("{right}, which a dry run needs")))
        }
        other => Admission::NotAsked(Unread::Failed(other.to_string())),
    }
}

/// A manifest that was dumped from a cluster has metadata that a new object may not.
fn creation(wanted: &Object) -> Value {
    let id = wanted.id();
    let metadata = wanted.part("/metadata");
    json!({
        "apiVersion": id.kind.api_version(),
        "kind": id.kind.name,
        "metadata": {"name": id.name, "labels": metadata["labels"], "annotations": metadata["annotations"]},
        "spec": wanted.part("/spec"),
    })
}

fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let mut patch = Map::new();
    for key in old.keys() {
        if !new.contains_key(key) {
            patch.insert(key.clone(), Value::Null);
        }
    }
    for (key, value) in new {
        if old.get(key) != Some(value) {
            patch.insert(key.clone(), merge_patch(old.get(key).unwrap_or(&Value::Null), value));
        }
    }
    patch.into()
}

/// The fields that were sent with something in them, and did not come back.
fn find_dropped(path: &str, sent: &Value, stored: &Value, dropped: &mut Vec<String>) {
    match (sent, stored) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().for_each(|(key, value)| find_dropped(&format!("{path}.{key}"), value, &stored[key], dropped));
        }
        (Value::Array(sent), Value::Array(stored)) if sent.len() == stored.len() => {
            for (index, (sent, stored)) in sent.iter().zip(stored).enumerate() {
                find_dropped(&format!("{path}[{index}]"), sent, stored, dropped);
            }
        }
        (_, Value::Null) if ![Value::Null, json!({}), json!([])].contains(sent) => dropped.push(path.to_owned()),
        _ => {}
    }
}
