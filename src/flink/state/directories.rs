//! Where Flink puts a job's state, and how it names it.

use crate::analysis::restore_point::RestorePoint;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::options::{CHECKPOINT_DIRECTORY, CREATE_SUBDIRECTORY, FlinkOption, SAVEPOINT_DIRECTORY};
use crate::flink::evidence::settings::Settings;

/// The folder in the savepoint directory for the savepoints that `rehearse` takes, and later has deleted.
pub const REHEARSAL_FOLDER: &str = "rehearsals";

pub fn is_of_a_rehearsal(point: &RestorePoint) -> bool {
    point.path.contains(&format!("/{REHEARSAL_FOLDER}/savepoint-"))
}

/// The directory under which each job gets a folder for its checkpoints.
pub fn checkpoint_root(job: &JobEvidence) -> Option<String> {
    root(&job.running_settings, &CHECKPOINT_DIRECTORY)
}

pub fn savepoint_root(job: &JobEvidence) -> Option<String> {
    root(&job.running_settings, &SAVEPOINT_DIRECTORY)
}

/// Where the checkpoints of the job that is deployed now go. Flink's own answer is best, as the job's code
/// can set this too.
pub fn checkpoint_directory(job: &JobEvidence) -> Option<String> {
    let latest = job.checkpoints().and_then(|checkpoints| checkpoints.latest.completed.as_ref());
    let path = latest.and_then(|checkpoint| checkpoint.external_path.as_deref());
    if let Some((directory, _)) = path.and_then(|path| path.rsplit_once("/chk-")) {
        return Some(directory.to_owned());
    }
    let root = checkpoint_root(job)?;
    if has_no_folder_of_its_own(job) {
        return Some(root);
    }
    Some(format!("{root}/{}", job.resource.status.job.job_id.as_ref()?))
}

/// Whether the job that is deployed now is the one that took this restore point.
pub fn is_own(job: &JobEvidence, point: &RestorePoint) -> bool {
    let Some(id) = &job.resource.status.job.job_id else { return false };
    if !point.is_checkpoint() {
        return point.folder().starts_with(&savepoint_prefix(id));
    }
    if has_no_folder_of_its_own(job) {
        return checkpoint_root(job).is_some_and(|root| point.is_at(&format!("{root}/{}", point.folder())));
    }
    point.path.contains(&format!("/{id}/chk-"))
}

/// Flink names a savepoint after the first digits of the id of the job that takes it.
pub fn savepoint_prefix(job_id: &str) -> String {
    format!("savepoint-{job_id:.6}-")
}

fn has_no_folder_of_its_own(job: &JobEvidence) -> bool {
    job.running_settings.option_is(&CREATE_SUBDIRECTORY, "false")
}

/// The directory that an option names.
pub fn root(settings: &Settings, option: &FlinkOption) -> Option<String> {
    let configured = settings.option(option).if_present()?;
    let root = match settings.get("s3.entropy.key").if_present() {
        Some(marker) => without_entropy(&configured, &marker),
        None => configured,
    };
    Some(root.trim_end_matches('/').to_owned())
}

/// Flink puts random characters in the marker's place for data files, and nothing at all for `_metadata`.
fn without_entropy(path: &str, marker: &str) -> String {
    match path.split_once(marker) {
        Some((before, after)) if before.ends_with('/') => format!("{before}{}", after.trim_start_matches('/')),
        Some((before, after)) => format!("{before}{after}"),
        None => path.to_owned(),
    }
}
