//! Checks restore points in depth. That reads a whole `_metadata` and lists all its directories, so it is done only for
//! those that would be chosen.

use super::stored;
use crate::analysis::restore_point::RestorePoint;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::storage::StateDirectories;
use crate::flink::state::directories::is_own;
use crate::snapshot::Read;

/// How many points are checked side by side. Each batch costs a round of reading, and the next is tried only if none of
/// it could be used. One lost file can break all the checkpoints of a job.
const BATCHES: [usize; 3] = [1, 3, 28];

/// Fills in all that storage shows of the point: whether it exists, its operators, and whether it is whole.
pub fn examine(storage: &StateDirectories, point: &mut RestorePoint) {
    // Both are requested in the same round. If the point does not exist, that wastes only one request.
    let inspected = storage.inspected(&point.path);
    stored::look_up(storage, point);
    if point.exists != Some(true) {
        return;
    }
    match inspected {
        Read::Present(inspection) => point.contents = Some(inspection),
        // The job has replaced the checkpoint in between.
        Read::Absent => point.exists = Some(false),
        Read::Unread(_) => {}
    }
    if point.is_whole() == Some(true) {
        point.failure = None;
    }
}

/// Examines the points, which are newest first, up to the first that is neither gone nor broken.
pub fn examine_until_usable<'p>(storage: &StateDirectories, points: impl IntoIterator<Item = &'p mut RestorePoint>) {
    let mut candidates = points.into_iter().filter(|point| point.exists != Some(false));
    for size in BATCHES {
        let mut has_usable = false;
        for point in candidates.by_ref().take(size) {
            examine(storage, point);
            has_usable |= point.exists != Some(false) && !point.is_broken();
        }
        if has_usable {
            return;
        }
    }
}

/// Examines a job's points up to the first usable one. A job that takes checkpoints is deleting its older ones file by
/// file, which would look like damage, so of its checkpoints only the newest is examined.
pub fn examine_newest(job: &JobEvidence, points: &mut [RestorePoint]) {
    let is_own_checkpoint = |point: &RestorePoint| point.is_checkpoint() && is_own(job, point);
    let newest = points.iter().filter(|point| is_own_checkpoint(point)).filter_map(RestorePoint::number).max();
    let is_deleting = job.may_checkpoint_again();
    let may_be_going = |point: &RestorePoint| is_deleting && is_own_checkpoint(point) && point.number() < newest;
    examine_until_usable(&stored::directories(job), points.iter_mut().filter(|point| !may_be_going(point)));
}
