//! Compares the desired, the recorded and the running spec of a FlinkDeployment or FlinkSessionJob, as the operator
//! does.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::analysis::diff::{Change, ObjectDiff, Stages};
use crate::base::error::{Error, Result};
use crate::compare::{Difference, FieldPath};
use crate::flink::api::resource::{Lifecycle, Resource};
use crate::flink::api::spec::{self, SpecChange, Weight};
use crate::snapshot::View;

pub fn resource(view: &View, resource: &Resource) -> Result<ObjectDiff> {
    let id = resource.object.id();
    let record = resource.record().ok_or_else(|| {
        Error::input(format!("{id} has no lastReconciledSpec to compare with: it was never deployed"))
    })?;
    let record = record.map_err(|error| error.about(format!("{id}: its lastReconciledSpec cannot be read")))?;
    let unrecorded = resource.changes_since(view, &record);
    let undeployed = resource.deployed().map(|deployed| resource.changes_since(view, &deployed));
    let weight = spec::heaviest(&unrecorded).unwrap_or(Weight::Ignore);
    let effect = |change: &SpecChange| match change.weight {
        Weight::Ignore => "none",
        Weight::Scale => "rescales in place where Flink can, else restarts the job",
        Weight::Upgrade => "restarts the job, by its upgradeMode",
        Weight::SavepointRedeploy => "restarts the job from initialSavepointPath, dropping its present state",
    };
    let changes = merge(&["spec"], &unrecorded, undeployed.as_deref(), effect, "none: this was tried and rolled back");
    let summary = match (weight, resource.lifecycle) {
        (Weight::Ignore, Lifecycle::RolledBack) => "The spec was rolled back; the last stable spec is running.",
        (Weight::Ignore, _) => "The spec and lastReconciledSpec agree in everything that the operator acts on.",
        _ => "The spec differs from lastReconciledSpec.",
    };
    Ok(ObjectDiff { class: Some(weight.into()), changes, ..ObjectDiff::new(id, summary) })
}

/// Joins, by path, the changes from the recorded spec and those from the running one. `effect` describes the former,
/// and `missed` those that are recorded but not running.
pub fn merge(
    prefix: &[&str],
    unrecorded: &[SpecChange],
    undeployed: Option<&[SpecChange]>,
    effect: impl Fn(&SpecChange) -> &'static str,
    missed: &str,
) -> Vec<Change> {
    let recorded = old_values(unrecorded);
    let running = undeployed.map(old_values);
    let mut effects: Vec<(&SpecChange, &str)> = unrecorded.iter().map(|change| (change, effect(change))).collect();
    for change in undeployed.unwrap_or_default() {
        if !recorded.contains_key(&change.difference.path) {
            effects.push((change, missed));
        }
    }
    let root = prefix.iter().fold(FieldPath::root(), |path, key| path.key(*key));
    let mut changes = Vec::new();
    for (change, effect) in effects {
        let Difference { path, new, .. } = &change.difference;
        let value_in = |old: &BTreeMap<_, &Value>| old.get(path).copied().unwrap_or(new).clone();
        let stages =
            Stages { desired: new.clone(), recorded: value_in(&recorded), running: running.as_ref().map(value_in) };
        changes.push(Change { stages: Some(stages), ..change.under(&root, effect) });
    }
    changes
}

fn old_values(changes: &[SpecChange]) -> BTreeMap<&FieldPath, &Value> {
    changes.iter().map(|change| (&change.difference.path, &change.difference.old)).collect()
}
