//! The copies of an object that tools keep in its annotations.

use serde_json::{Map, Value, json};

use super::managers::Manager;

pub const KUBECTL: &str = "kubectl.kubernetes.io/last-applied-configuration";
const REVISION: &str = "deployment.kubernetes.io/revision";
const KAPP: &str = "kapp.k14s.io/original";
/// An operator may change kopf's prefix, which is `kopf.zalando.org` by default.
const KOPF_SUFFIX: &str = "/last-handled-configuration";

/// What an object looked like to the tool that last applied or handled it.
#[derive(Clone, Debug)]
pub struct Record {
    pub source: Source,
    pub object: Value,
}

#[derive(Clone, Debug)]
pub enum Source {
    Annotation(String),
    /// The fields that `managedFields` lists for this applier.
    Ownership(Manager),
}

#[derive(Debug, thiserror::Error)]
#[error("the annotation {annotation} is not a JSON object")]
pub struct Unreadable {
    pub annotation: String,
}

impl Record {
    /// The record in `annotation`, or else that of the first tool that has one here: kubectl, kapp or kopf.
    pub fn find(live: &Value, annotation: Option<&str>) -> Result<Option<Self>, Unreadable> {
        if let Some(annotation) = annotation {
            return Self::from_annotation(live, annotation);
        }
        let kopf = annotations(live).map(|(name, _)| name.as_str()).filter(|name| name.ends_with(KOPF_SUFFIX));
        for name in [KUBECTL, KAPP].into_iter().chain(kopf) {
            if let Some(record) = Self::from_annotation(live, name)? {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// An annotation may hold a whole object, some of its sections, or just its spec.
    fn from_annotation(live: &Value, annotation: &str) -> Result<Option<Self>, Unreadable> {
        let Some(text) = live["metadata"]["annotations"][annotation].as_str().filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let annotation = annotation.to_owned();
        let Ok(fields) = serde_json::from_str::<Map<String, Value>>(text) else {
            return Err(Unreadable { annotation });
        };
        let is_spec = live["spec"].is_object() && !fields.keys().any(|key| live.get(key).is_some());
        let object = if is_spec { json!({"spec": fields}) } else { fields.into() };
        Ok(Some(Self { source: Source::Annotation(annotation), object }))
    }

    pub fn annotation(&self) -> Option<&str> {
        match &self.source {
            Source::Annotation(name) => Some(name),
            Source::Ownership(_) => None,
        }
    }

    /// Whether this is a copy of the stored object, as kopf's is, and not a manifest that declares only some fields.
    pub fn is_snapshot(&self) -> bool {
        self.annotation().is_some_and(|name| name.ends_with(KOPF_SUFFIX))
    }

    /// The manifest as its author wrote it, without the labels that kapp adds each time.
    pub(super) fn authored(&self) -> Value {
        let mut manifest = self.object.clone();
        if self.annotation() == Some(KAPP) {
            remove_kapp_keys(&mut manifest);
        }
        manifest
    }
}

/// Whether an annotation is a tool's note to itself, which changes with every apply.
pub(super) fn is_bookkeeping(annotation: &str) -> bool {
    [KUBECTL, REVISION].contains(&annotation) || annotation.starts_with(KAPP) || annotation.ends_with(KOPF_SUFFIX)
}

fn annotations(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object["metadata"]["annotations"].as_object().into_iter().flatten()
}

/// Returns whether `value` held nothing else, and so was only there for kapp.
fn remove_kapp_keys(value: &mut Value) -> bool {
    let Some(fields) = value.as_object_mut().filter(|fields| !fields.is_empty()) else { return false };
    fields.retain(|key, value| !key.starts_with("kapp.k14s.io/") && !remove_kapp_keys(value));
    fields.is_empty()
}
