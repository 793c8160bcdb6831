//! `diff` for a parent: its template, its `lastReconciledSpec` and the spec of the child that runs.

use super::job::merge;
use crate::analysis::diff::ObjectDiff;
use crate::base::error::{Error, Result};
use crate::flink::api::parent::Record;
use crate::flink::api::spec::{self, Mode, SpecChange, Weight};
use crate::flink::model::bluegreen::{Class, ParentFacts, Row};

pub fn parent(facts: &ParentFacts) -> Result<ObjectDiff> {
    let id = facts.parent.object.id();
    if let Record::Unreadable(reason) = &facts.status.record {
        return Err(Error::input(format!("{id}: its lastReconciledSpec cannot be read: {reason}")).hint("run diagnose"));
    }
    let (Record::Read(record), Some(class)) = (&facts.status.record, facts.class) else {
        return Err(Error::input(format!("{id} has no lastReconciledSpec to compare with")).hint("run diagnose"));
    };
    let unrecorded = spec::changes(&record.template, &facts.parent.template, Mode::Native);
    let undeployed = facts.serving().map(|child| facts.changes_from_running(child));
    let missed = if facts.is_in_transition() {
        "recorded; the transition to it is under way"
    } else {
        "none: recorded as reconciled, but not running"
    };
    let effect_of = |change: &SpecChange| effect(class, change);
    let changes = merge(&["spec", "template", "spec"], &unrecorded, undeployed.as_deref(), effect_of, missed);
    let summary = if class == Class::Ignore {
        summary_without_change(facts, changes.is_empty(), undeployed.is_some()).to_owned()
    } else if matches!(facts.row(), Some(Row::Hold | Row::Drop)) {
        format!("The template differs from lastReconciledSpec. Next: {}", facts.next_pass())
    } else {
        format!("The template differs from lastReconciledSpec, which {}.", describe(class))
    };
    Ok(ObjectDiff {
        class: Some(class.into()),
        changes,
        is_partial: facts.children.is_err(),
        ..ObjectDiff::new(id, summary)
    })
}

/// The summary for a parent in which the operator sees no change.
fn summary_without_change(facts: &ParentFacts, all_agree: bool, has_running_child: bool) -> &'static str {
    if !all_agree {
        "The template equals lastReconciledSpec, so the operator sees no change, yet the running child differs."
    } else if has_running_child {
        "The template, lastReconciledSpec and the running child agree."
    } else if facts.children.is_err() {
        "The template is what the operator last saw. Whether it runs is not known: the children were not read."
    } else {
        "The template and lastReconciledSpec agree."
    }
}

/// The effect of one change, when the operator puts all of them together in `class`.
fn effect(class: Class, change: &SpecChange) -> &'static str {
    if matches!(class, Class::Suspend | Class::Resume) {
        if change.is_job_state() {
            return describe(class);
        }
        return "rides along with the change of job.state: applied in place, with no transition";
    }
    match change.weight {
        Weight::Ignore => describe(Class::PatchChild),
        Weight::SavepointRedeploy => describe(Class::SavepointRedeploy),
        Weight::Scale | Weight::Upgrade => describe(Class::Transition),
    }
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
