//! `diff` for a parent: its template, its `lastReconciledSpec` and the spec of the child that runs.

use super::{Case, Class, Record};
use crate::analysis::diff::Comparison;
use crate::flink::api::spec::{self, Mode, SpecChange, Weight};
use crate::flink::deployment::diff::merge;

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
