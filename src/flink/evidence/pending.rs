//! Which differences between a resource's spec and its record are changes that wait, and not the autoscaler's work.

use super::settings::Settings;
use crate::flink::api::resource::{Lifecycle, Resource};
use crate::flink::api::spec::{self, PARALLELISM_OVERRIDES, Spec, SpecChange, Weight};
use crate::snapshot::View;

impl Resource {
    /// Whether a change of spec is waiting to be deployed.
    pub fn has_pending_change(&self, view: &View) -> bool {
        self.is_behind() || matches!(self.record(), Some(Ok(record)) if !self.changes_since(view, &record).is_empty())
    }

    /// The changes from `record` that its controller would act on. Changes that it ignores are never copied to the
    /// record, and the autoscaler's appear only there, so neither says anything.
    pub fn changes_since(&self, view: &View, record: &Spec) -> Vec<SpecChange> {
        let settings = self.settings(view);
        let mut changes = spec::changes(record, &self.spec, self.spec.mode());
        changes.retain(|change| change.weight > Weight::Ignore && !self.is_autoscaled(&settings, change));
        changes
    }

    pub fn settings<'a>(&'a self, view: &'a View<'a>) -> Settings<'a> {
        Settings::of_job(view, self.object.namespace(), &self.spec)
    }

    fn is_autoscaled(&self, settings: &Settings, change: &SpecChange) -> bool {
        // Once the spec is accepted, nobody else can be the author, even if the switch cannot be read.
        let is_settled =
            self.status.observed_generation.is_some() && !self.is_behind() && self.lifecycle != Lifecycle::RolledBack;
        match change.difference.path.keys().collect::<Vec<_>>()[..] {
            ["flinkConfiguration", PARALLELISM_OVERRIDES] => is_settled || settings.is_on("job.autoscaler.enabled"),
            ["flinkConfiguration", key] if !key.starts_with("taskmanager.memory.") => false,
            ["flinkConfiguration", _] | ["taskManager", "resource", "memory"] => {
                match settings.get("job.autoscaler.memory.tuning.enabled").known() {
                    Ok(switch) => switch.is_some_and(|switch| switch.eq_ignore_ascii_case("true")),
                    Err(_) => is_settled,
                }
            }
            _ => false,
        }
    }
}
