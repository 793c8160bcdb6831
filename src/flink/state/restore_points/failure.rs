//! Marks the restore point that Flink has just failed to restore because a file was missing.

use crate::analysis::restore_point::RestorePoint;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::rest::Checkpoints;

/// Flink's message names the file, but files are often shared, so it does not identify the point. Flink also says which
/// point it has loaded. Where it cannot be asked, the job's newest point is assumed.
pub fn mark(job: &JobEvidence, points: &mut [RestorePoint], message: String) {
    let restored = job.checkpoints().and_then(Checkpoints::restored_path);
    let failed = match restored {
        Some(path) => points.iter_mut().find(|point| point.is_at(path)),
        None => points.iter_mut().find(|point| point.exists != Some(false)),
    };
    // If it is whole now, the file has been put back.
    if let Some(point) = failed
        && point.is_whole() != Some(true)
    {
        point.failure = Some(message);
    }
}
