//! The job's volume: its ledger, checkpoints and savepoints, and the files by which a test makes it fail.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::job::PATIENCE;
use crate::server::{eventually, exported};
use crate::support::program;

const MOUNT: &str = "/mnt/data/";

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
        path.contains(MOUNT) && self.local(path).join("_metadata").exists()
    }

    /// Where a path of the job's pods is on this machine.
    pub fn local(&self, path: &str) -> PathBuf {
        self.0.join(path.split_once(MOUNT).expect("the path is on the volume").1)
    }

    /// Those of every file under a path of the job's pods.
    pub fn checksums(&self, path: &str) -> String {
        let script = "find . -type f -exec sha256sum {} + | sort";
        let listed = program("sh").args(["-c", script]).current_dir(self.local(path)).output();
        assert!(listed.success().stdout.contains("_metadata"), "{listed}");
        listed.stdout
    }

    pub fn rehearsal_savepoints(&self) -> usize {
        complete_in(&self.0.join("savepoints/rehearsals")).count()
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

    /// From its next start on. A redeploy gives the job another id, and so ends it.
    pub fn keep_down(&self, job_id: &str) {
        fs::write(self.folder().join(format!("down-{job_id}")), "").unwrap();
    }

    pub fn stop_keeping_down(&self, job_id: &str) {
        fs::remove_file(self.0.join(format!("down-{job_id}"))).expect("the job was kept down");
    }

    pub fn stop_crashing(&self) {
        fs::remove_file(self.0.join("crash")).expect("the job was crashing");
    }

    pub fn savepoints(&self) -> usize {
        complete_in(&self.0.join("savepoints")).count()
    }

    /// When the newest checkpoint of a job id was completed.
    pub fn last_checkpoint(&self, job_id: &str) -> Option<SystemTime> {
        let written = |folder: PathBuf| folder.join("_metadata").metadata().and_then(|file| file.modified()).ok();
        complete_in(&self.checkpoint_folder(job_id)).filter_map(written).max()
    }

    /// The numbers of a job id's complete checkpoints, lowest first.
    pub fn checkpoints(&self, job_id: &str) -> Vec<u64> {
        let number = |folder: PathBuf| folder.file_name()?.to_str()?.strip_prefix("chk-")?.parse().ok();
        let mut numbers: Vec<_> = complete_in(&self.checkpoint_folder(job_id)).filter_map(number).collect();
        numbers.sort_unstable();
        numbers
    }

    /// How many files the incremental checkpoints of a job id have in common.
    pub fn shared_files(&self, job_id: &str) -> usize {
        fs::read_dir(self.checkpoint_folder(job_id).join("shared")).map_or(0, Iterator::count)
    }

    /// Leaves what checkpoints do that were begun and never completed.
    pub fn leave_empty_checkpoints(&self, job_id: &str, numbers: impl Iterator<Item = u64>) {
        for number in numbers {
            let folder = self.checkpoint_folder(job_id).join(format!("chk-{number}"));
            fs::create_dir_all(folder).expect("the volume is writable");
        }
    }

    /// Dates the files as a copy would that has just ended, and that took the newest state first.
    pub fn date_as_copied(&self, job_id: &str) {
        let checkpoint = |number| self.checkpoint_folder(job_id).join(format!("chk-{number}"));
        let checkpoints = self.checkpoints(job_id).into_iter().map(checkpoint);
        let mut time = SystemTime::now();
        for folder in complete_in(&self.0.join("savepoints")).chain(checkpoints) {
            let file = File::open(folder.join("_metadata"));
            file.and_then(|file| file.set_modified(time)).expect("the volume is writable");
            time -= Duration::from_secs(1);
        }
    }

    pub fn checkpoint_folder(&self, job_id: &str) -> PathBuf {
        self.0.join("checkpoints").join(job_id)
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
fn complete_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let snapshots = fs::read_dir(folder).into_iter().flatten().flatten();
    snapshots.map(|snapshot| snapshot.path()).filter(|snapshot| snapshot.join("_metadata").exists())
}
