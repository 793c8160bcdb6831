//! What a pod's own object says about its scheduling.

use serde_json::Value;

use crate::analysis::finding::{Cause, Finding, Severity};
use crate::base::time::SignedDuration;
use crate::snapshot::{Kind, Object, View};

/// A shorter wait is no fault. A queue is often full for a moment, as while the pods of an earlier run shut down.
pub(super) const PATIENCE: SignedDuration = SignedDuration::from_mins(1);

/// A pod that names YuniKorn as its scheduler.
pub struct Pod<'a, 's> {
    pub(super) view: &'a View<'s>,
    pub(super) object: &'a Object,
}

impl<'a, 's> Pod<'a, 's> {
    pub fn of(view: &'a View<'s>, object: &'a Object) -> Option<Self> {
        let is_for_yunikorn = object.id().kind == Kind::POD && object.value()["spec"]["schedulerName"] == "yunikorn";
        is_for_yunikorn.then_some(Self { view, object })
    }

    pub fn has_failed(&self) -> bool {
        self.status()["phase"] == "Failed"
    }

    /// The id of the pod's application, as the shim works it out.
    pub(super) fn application_id(&self) -> String {
        let Some(id) = self.setting("app-id", &["applicationId", "spark-app-selector"]) else {
            return format!("yunikorn-{}-autogen", self.object.namespace());
        };
        match id.strip_suffix("-uniqueautogen") {
            Some(stem) => format!("{stem}-{}", self.uid()),
            None => id.to_owned(),
        }
    }

    /// The queue that it asks for. Placement rules decide where it goes.
    pub(super) fn wanted_queue(&self) -> Option<String> {
        let name = self.setting("queue", &["queue"])?.to_lowercase();
        Some(if name.split('.').next() == Some("root") { name } else { format!("root.{name}") })
    }

    /// The value of YuniKorn's label for `key`, or else of its annotation, or else of one of the `older_labels`.
    fn setting(&self, key: &str, older_labels: &[&str]) -> Option<&'a str> {
        let object = self.object;
        let key = format!("yunikorn.apache.org/{key}");
        let current = [object.label(&key), object.value()["metadata"]["annotations"][&key].as_str()];
        let older = older_labels.iter().map(|label| object.label(label));
        current.into_iter().chain(older).flatten().find(|value| !value.is_empty())
    }

    pub(super) fn uid(&self) -> &str {
        self.object.meta().uid.as_deref().unwrap_or_default()
    }

    pub(super) fn status(&self) -> &Value {
        &self.object.value()["status"]
    }

    pub(super) fn node(&self) -> Option<&str> {
        self.object.value()["spec"]["nodeName"].as_str()
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.view.is_older(self.object.meta().creation_timestamp, PATIENCE)
    }

    /// A finding for a holdup that may end by itself. It is only a note until the pod has waited too long.
    pub(super) fn waits(&self, cause: Cause, summary: String) -> Finding {
        let severity = if self.is_overdue() { Severity::Stuck } else { Severity::Note };
        Finding { severity, ..self.stuck(cause, summary) }
    }

    pub(super) fn stuck(&self, cause: Cause, summary: String) -> Finding {
        Finding::new(cause, Severity::Stuck, self.object.id(), summary).since(self.object.meta().creation_timestamp)
    }
}
