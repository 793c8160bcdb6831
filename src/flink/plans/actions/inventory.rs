//! Lists the savepoints and checkpoints that a job could be restored from, for `restore-points`.

use super::target::ActionTarget;
use crate::analysis::restore_point::RestorePointList;
use crate::base::error::Result;
use crate::flink::api::{OperatorAssumptions, job_spec};
use crate::flink::state::remains::Remains;
use crate::flink::state::restore_points::RestorePoints;
use crate::snapshot::{Object, ObjectRef, View};

pub fn of_job(given: &OperatorAssumptions, view: &View, subject: &ObjectRef) -> Result<RestorePointList> {
    let listed = ActionTarget::open(given, view, subject, None, |target| {
        target.require_job()?;
        let points = RestorePoints::of(&target.job);
        let newer_in = points.newer_in(&target.job);
        Ok(RestorePointList {
            subject: subject.clone(),
            job: Some(target.job.id().clone()),
            points: points.known,
            beside: Vec::new(),
            doubt: None,
            newer_in,
            not_checked: view.not_checked(),
        })
    });
    listed.map_err(|denial| denial.why)
}

/// Adds the restore points of earlier runs under the same name. Each deployment has a new job id, so nothing in the
/// status leads to them.
pub fn with_earlier_namesakes(
    given: &OperatorAssumptions,
    view: &View,
    inventory: RestorePointList,
) -> Result<RestorePointList> {
    let object = view.existing(&inventory.subject)?;
    let view = view.tentative();
    let remains = Remains::of(given, &view, object.id(), &job_spec::read(&object)?);
    let beside = remains.apart_from(&inventory.points, object.meta().creation_timestamp);
    Ok(RestorePointList { beside, ..inventory })
}

/// The restore points of a job that is not in the cluster.
pub fn of_manifest(given: &OperatorAssumptions, view: &View, manifest: &Object) -> Result<RestorePointList> {
    Ok(Remains::of(given, view, manifest.id(), &job_spec::read(manifest)?).inventory())
}
