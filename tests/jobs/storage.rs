//! The job's volume: its ledger, checkpoints and savepoints, and the files by which a test makes it fail.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::job::PATIENCE;
use crate::server::{eventually, exported};

pub struct Storage(PathBuf);

impl Storage {
    pub fn of(namespace: &str) -> Self {
        Self(exported("TEST_DATA").join(namespace))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Whether there is a whole restore point at a path as the job's pods have it.
    pub fn has(&self, path: &str) -> bool {
        path.split_once("/mnt/data/").is_some_and(|(_, inner)| self.0.join(inner).join("_metadata").exists())
    }

    pub fn ledger(&self) -> PathBuf {
        self.0.join("ledger")
    }

    pub fn crash_once(&self) {
        fs::write(self.0.join("crash-once"), "").expect("the volume is writable");
    }

    pub fn crash_every_20_seconds(&self) {
        fs::write(self.0.join("crash"), "").expect("the volume is writable");
    }

    pub fn stop_crashing(&self) {
        fs::remove_file(self.0.join("crash")).expect("the job was crashing");
    }

    pub fn savepoints(&self) -> usize {
        completed_in(&self.0.join("savepoints")).count()
    }

    /// When the newest checkpoint of a job id was completed.
    pub fn last_checkpoint(&self, job_id: &str) -> Option<SystemTime> {
        completed_in(&self.0.join("checkpoints").join(job_id)).max()
    }

    /// Puts a file in a folder's place, so that not even root can write under it.
    pub fn block(&self, folder: &str) {
        let path = self.0.join(folder);
        fs::create_dir_all(&path).expect("the volume is writable");
        fs::rename(&path, path.with_extension("aside")).expect("the folder can be moved");
        // Flink may make the folder again in between.
        eventually(PATIENCE, || {
            fs::remove_dir_all(&path).ok();
            fs::write(&path, "")
        });
    }

    pub fn unblock(&self, folder: &str) {
        let path = self.0.join(folder);
        fs::remove_file(&path).expect("the folder was blocked");
        eventually(PATIENCE, || {
            fs::remove_dir_all(&path).ok();
            fs::rename(path.with_extension("aside"), &path)
        });
    }
}

/// Flink writes a snapshot's `_metadata` last.
fn completed_in(folder: &Path) -> impl Iterator<Item = SystemTime> {
    let snapshots = fs::read_dir(folder).into_iter().flatten().flatten();
    snapshots.filter_map(|snapshot| snapshot.path().join("_metadata").metadata().and_then(|file| file.modified()).ok())
}
