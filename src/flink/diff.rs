//! `diff` for Flink objects: the desired, the recorded and the running spec, by the operator's own comparison.

use serde_json::Value;

use super::bluegreen::{Case, Class, Record};
use super::resource::{Lifecycle, Resource};
use super::spec::{self, Mode, SpecChange, Weight};
use crate::compare::{Difference, FieldPath};
use crate::comparison::{Change, Comparison, Stages};

pub fn parent(case: &Case) -> Result<Comparison, String> {
    let id = case.parent.object.id();
    let (record, class) = match (&case.status.record, case.class) {
        (Record::Read(record), Some(class)) => (&record.template, class),
        (Record::Unreadable(reason), _) => {
            return Err(format!("{id}: its lastReconciledSpec cannot be read: {reason}; run diagnose"));
        }
        _ => return Err(format!("{id} has no lastReconciledSpec to compare with; run diagnose")),
    };
    let unrecorded = spec::changes(record, &case.parent.template, Mode::Native);
    let undeployed = case.serving().map(|child| case.changes_from_running(child));
    let effect = |change: &SpecChange| match (class, change.weight) {
        (Class::Suspend | Class::Resume, _) if change.is_job_state() => describe(class),
        (Class::Suspend | Class::Resume, _) => {
            "rides along with the change of job.state: applied in place, with no transition"
        }
        (_, Weight::Ignore) => describe(Class::PatchChild),
        (_, Weight::SavepointRedeploy) => describe(Class::SavepointRedeploy),
        (_, Weight::Scale | Weight::Upgrade) => describe(Class::Transition),
    };
    let missed = if case.is_in_transition() {
        "recorded; the transition to it is under way"
    } else {
        "none: recorded as reconciled, but not running"
    };
    let changes = merge(&["spec", "template", "spec"], &unrecorded, undeployed.as_deref(), effect, missed);
    let summary = match (class, changes.is_empty(), &undeployed) {
        (Class::Ignore, true, Some(_)) => "The template, the record and the running child agree.".to_owned(),
        (Class::Ignore, true, None) => "The template and the record agree.".to_owned(),
        (Class::Ignore, false, _) => {
            "The template equals the record, so the operator sees no change, yet the running child differs.".to_owned()
        }
        _ => format!("The template differs from the record, which {}.", describe(class)),
    };
    let not_checked = Vec::from_iter(case.children_gap());
    Ok(Comparison { class: Some(class.into()), changes, not_checked, ..Comparison::new(id, summary) })
}

pub fn resource(resource: &Resource) -> Result<Comparison, String> {
    let id = resource.object.id();
    let record = resource
        .record()
        .ok_or_else(|| format!("{id} has no lastReconciledSpec to compare with: it was never deployed"))?;
    let record = record.map_err(|reason| format!("{id}: its lastReconciledSpec cannot be read: {reason}"))?;
    let unrecorded = resource.changes_since(&record);
    let undeployed = resource.deployed().map(|deployed| resource.changes_since(&deployed));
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
        (Weight::Ignore, _) => "The spec and the record agree in everything that the operator acts on.",
        _ => "The spec differs from the record.",
    };
    Ok(Comparison { class: Some(weight.into()), changes, ..Comparison::new(id, summary) })
}

fn describe(class: Class) -> &'static str {
    match class {
        Class::Ignore => "has no effect",
        Class::PatchChild => "patches the active child in place",
        Class::Transition => "starts a Blue/Green transition",
        Class::SavepointRedeploy => "starts a transition from initialSavepointPath, with no new savepoint",
        Class::Suspend => "suspends the active child",
        Class::Resume => "resumes the active child",
    }
}

/// Joins, by path, the changes from the record and those from what runs.
fn merge(
    prefix: &[&str],
    unrecorded: &[SpecChange],
    undeployed: Option<&[SpecChange]>,
    effect: impl Fn(&SpecChange) -> &'static str,
    missed: &str,
) -> Vec<Change> {
    let old_at = |changes: &[SpecChange], path: &FieldPath| -> Option<Value> {
        changes.iter().find(|change| change.difference.path == *path).map(|change| change.difference.old.clone())
    };
    let only_undeployed =
        undeployed.into_iter().flatten().filter(|change| old_at(unrecorded, &change.difference.path).is_none());
    let effects =
        unrecorded.iter().map(|change| (change, effect(change))).chain(only_undeployed.map(|change| (change, missed)));
    let root = prefix.iter().fold(FieldPath::root(), |path, key| path.key(*key));
    let change = |(change, effect): (&SpecChange, &str)| {
        let Difference { path, new, .. } = &change.difference;
        let stages = Stages {
            desired: new.clone(),
            recorded: old_at(unrecorded, path).unwrap_or_else(|| new.clone()),
            running: undeployed.map(|changes| old_at(changes, path).unwrap_or_else(|| new.clone())),
        };
        Change { stages: Some(stages), ..change.under(&root, effect) }
    };
    effects.map(change).collect()
}
