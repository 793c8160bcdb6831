//! `diff` for a parent: its template, its `lastReconciledSpec` and the spec of the child that runs.

use super::job::merge;
use crate::analysis::diff::ObjectDiff;
use crate::base::error::{Error, Result};
use crate::flink::api::parent::Record;
use crate::flink::api::spec::{self, Mode, SpecChange, Weight};
use crate::flink::model::bluegreen::{Class, ParentFacts, Row};

pub fn parent(facts: &ParentFacts) -> Result<ObjectDiff> {
    let id = facts.parent.object.id();
    let (record, class) = match (&facts.status.record, facts.class) {
        (Record::Read(record), Some(class)) => (&record.template, class),
        (Record::Unreadable(reason), _) => {
            return Err(
                Error::input(format!("{id}: its lastReconciledSpec cannot be read: {reason}")).hint("run diagnose")
            );
        }
        _ => return Err(Error::input(format!("{id} has no lastReconciledSpec to compare with")).hint("run diagnose")),
    };
    let unrecorded = spec::changes(record, &facts.parent.template, Mode::Native);
    let undeployed = facts.serving().map(|child| facts.changes_from_running(child));
    let effect = |change: &SpecChange| match (class, change.weight) {
        (Class::Suspend | Class::Resume, _) if change.is_job_state() => describe(class),
        (Class::Suspend | Class::Resume, _) => {
            "rides along with the change of job.state: applied in place, with no transition"
        }
        (_, Weight::Ignore) => describe(Class::PatchChild),
        (_, Weight::SavepointRedeploy) => describe(Class::SavepointRedeploy),
        (_, Weight::Scale | Weight::Upgrade) => describe(Class::Transition),
    };
    let missed = if facts.is_in_transition() {
        "recorded; the transition to it is under way"
    } else {
        "none: recorded as reconciled, but not running"
    };
    let changes = merge(&["spec", "template", "spec"], &unrecorded, undeployed.as_deref(), effect, missed);
    let summary = match (class, changes.is_empty(), &undeployed) {
        (Class::Ignore, true, Some(_)) => "The template, lastReconciledSpec and the running child agree.".to_owned(),
        (Class::Ignore, true, None) if facts.children.is_err() => {
            "The template is what the operator last saw. Whether it runs is not known: the children were not read."
                .to_owned()
        }
        (Class::Ignore, true, None) => "The template and lastReconciledSpec agree.".to_owned(),
        (Class::Ignore, false, _) => {
            "The template equals lastReconciledSpec, so the operator sees no change, yet the running child differs."
                .to_owned()
        }
        _ if matches!(facts.row(), Some(Row::Hold | Row::Drop)) => {
            format!("The template differs from lastReconciledSpec. Next: {}", facts.next_pass())
        }
        _ => format!("The template differs from lastReconciledSpec, which {}.", describe(class)),
    };
    Ok(ObjectDiff {
        class: Some(class.into()),
        changes,
        is_partial: facts.children.is_err(),
        ..ObjectDiff::new(id, summary)
    })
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
