//! Tells the autoscaler's work from the user's changes. The autoscaler edits the spec in the operator's memory, so its
//! values are in `lastReconciledSpec` and `lastStableSpec`, and never in the spec itself.

use serde_json::{Value, json};

use super::settings::Settings;
use crate::flink::api::resource::{Lifecycle, Resource};
use crate::flink::api::spec::{self, PARALLELISM_OVERRIDES, Spec, SpecChange, Weight};
use crate::snapshot::{Read, View};

impl Resource {
    /// Whether a change of spec is waiting to be deployed.
    pub fn has_pending_change(&self, view: &View) -> bool {
        if self.is_behind() {
            return true;
        }
        let Some(Ok(record)) = self.record() else { return false };
        !self.changes_since(view, &record).is_empty()
    }

    /// The changes from `record` that its controller would act on. The record always differs from the spec in the
    /// fields that the controller ignores and in those that the autoscaler sets, so these are left out.
    pub fn changes_since(&self, view: &View, record: &Spec) -> Vec<SpecChange> {
        let settings = self.settings(view);
        let mut changes = spec::changes(record, &self.spec, self.spec.mode());
        changes.retain(|change| change.weight > Weight::Ignore && !self.is_autoscaled(&settings, change));
        changes
    }

    /// A recorded spec as the user applied it. Each field that the autoscaler has changed gets the spec's value back.
    pub fn without_autoscaling(&self, view: &View, record: &Spec) -> Spec {
        let settings = self.settings(view);
        let mut changes = spec::changes(record, &self.spec, self.spec.mode());
        changes.retain(|change| self.is_autoscaled(&settings, change));
        record.edited(|value| {
            for change in &changes {
                undo_autoscaling(value, change, &self.spec);
            }
        })
    }

    /// Whether the autoscaler may have restarted the job.
    pub fn may_be_rescaled(&self, view: &View) -> bool {
        let has_left_traces =
            self.deployed().is_some_and(|record| self.without_autoscaling(view, &record).value() != record.value());
        has_left_traces || autoscaler_switch(&self.settings(view), "enabled") == Read::Present(true)
    }

    pub fn settings<'a>(&'a self, view: &'a View<'a>) -> Settings<'a> {
        Settings::of_job(view, self.object.namespace(), &self.spec)
    }

    fn is_autoscaled(&self, settings: &Settings, change: &SpecChange) -> bool {
        // Once the operator has accepted the spec, only the autoscaler can have made the record differ from it. That
        // holds even if the autoscaler's options cannot be read.
        let is_settled =
            self.status.observed_generation.is_some() && !self.is_behind() && self.lifecycle != Lifecycle::RolledBack;
        let keys: Vec<_> = change.difference.path.keys().collect();
        if keys == ["flinkConfiguration", PARALLELISM_OVERRIDES] {
            return is_settled || autoscaler_switch(settings, "enabled") == Read::Present(true);
        }
        if !is_tuned_memory(&keys) {
            return false;
        }
        match autoscaler_switch(settings, "memory.tuning.enabled") {
            Read::Present(is_on) => is_on,
            Read::Absent => false,
            Read::Unread(_) => is_settled,
        }
    }
}

fn is_tuned_memory(keys: &[&str]) -> bool {
    match keys {
        ["flinkConfiguration", key] => key.starts_with("taskmanager.memory."),
        ["taskManager", "resource", "memory"] | ["taskManager", "resources", "requests" | "limits", "memory"] => true,
        _ => false,
    }
}

/// The autoscaler's options also work under the prefix that they had while it was part of the operator.
fn autoscaler_switch(settings: &Settings, name: &str) -> Read<bool> {
    let mut otherwise = Read::Absent;
    for prefix in ["job.autoscaler", "kubernetes.operator.job.autoscaler"] {
        match settings.get(&format!("{prefix}.{name}")) {
            Read::Present(value) => return Read::Present(value.eq_ignore_ascii_case("true")),
            Read::Absent => {}
            Read::Unread(why) => otherwise = Read::Unread(why),
        }
    }
    otherwise
}

/// Gives one field of `record` the value that it has in `spec`.
fn undo_autoscaling(record: &mut Value, change: &SpecChange, spec: &Spec) {
    let keys: Vec<_> = change.difference.path.keys().collect();
    if let ["flinkConfiguration", key] = keys[..] {
        put_setting_back(record, key, spec);
        return;
    }
    let mut patch = change.difference.new.clone();
    for key in keys.into_iter().rev() {
        patch = json!({key: patch});
    }
    json_patch::merge(record, &patch);
}

/// The autoscaler writes a flat key. If the spec has the setting in nested form, removing the flat key restores that.
fn put_setting_back(record: &mut Value, key: &str, spec: &Spec) {
    let declared = &spec.value()["flinkConfiguration"];
    json_patch::merge(record, &json!({"flinkConfiguration": {key: declared[key]}}));
    if declared.is_null() && record["flinkConfiguration"] == json!({}) {
        json_patch::merge(record, &json!({"flinkConfiguration": null}));
    }
}
