//! A job that did not start from the savepoint that it was given.

use super::SAVEPOINT_IGNORED;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::Resource;
use crate::snapshot::ObjectRef;

/// A deployment this soon after the object's creation was its first. The autoscaler waits longer.
const AT_CREATION: SignedDuration = SignedDuration::from_mins(2);

/// An object that nobody has edited, and whose first deployment the operator took for an upgrade. `name` is what the
/// finding calls its job.
pub fn savepoint_ignored(resource: &Resource, subject: &ObjectRef, name: &str) -> Option<Finding> {
    let given = resource.spec.initial_savepoint()?;
    let used = resource.status.job.upgrade_savepoint_path.as_deref();
    let deployed_after = resource.reconciled()?.duration_since(resource.created()?);
    let is_unedited = resource.object.meta().generation == Some(1) && !resource.spec.is_suspended();
    if !is_unedited || used == Some(given) || deployed_after.is_negative() || !resource.was_upgraded() {
        return None;
    }
    let (start, evidence) = match used {
        None => ("with no state", "No restore point is in its status".to_owned()),
        Some(_) if deployed_after > AT_CREATION => return None,
        Some(_) => ("from old state", format!("It restored {}", resource.restore_point().unwrap_or("its HA metadata"))),
    };
    let summary = format!(
        "{name} started {start}, not from its savepoint: the operator took it for an earlier one of the same name."
    );
    let finding = Finding::new(SAVEPOINT_IGNORED, Severity::AtRisk, subject, summary)
        .likely_if(used.is_some())
        .since(resource.reconciled());
    Some(finding.evidence(format!("It was given {given}")).evidence(evidence))
}
