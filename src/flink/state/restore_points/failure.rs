//! The restore point on which Flink has just failed for want of a file.

use crate::analysis::restore_point::RestorePoint;
use crate::flink::evidence::job::JobEvidence;

/// `words` name the file, which is often shared and so does not tell the point. Flink says which one it has loaded, and
/// where it cannot be asked, that is the job's newest.
pub fn mark(job: &JobEvidence, points: &mut [RestorePoint], words: String) {
    let restored = job.checkpoints().and_then(|it| it.latest.restored.as_ref()?.external_path.as_deref());
    let failed = match restored {
        Some(path) => points.iter_mut().find(|point| point.is_at(path)),
        None => points.iter_mut().find(|point| point.exists != Some(false)),
    };
    // If it is whole now, the file has been put back.
    if let Some(point) = failed.filter(|point| point.is_whole() != Some(true)) {
        point.failure = Some(words);
    }
}
