//! What a broken restore point changes for a job. Its storage is a local folder.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::job_manager::JOB_ID;
use crate::scene::{NOW, Scene};
use crate::server::Namespace;
use crate::state::{FILE_BYTES, Sample, date, metadata, write};
use crate::support::Output;

/// The volume of a job that has taken checkpoints a minute apart. Each has a shared file of its own, and all have `base`.
struct Volume(TempDir);

impl Volume {
    fn with_checkpoints(count: u64) -> Self {
        let volume = Self(tempfile::tempdir().unwrap());
        let now = SystemTime::now();
        for number in 1..=count {
            let files = ["base".to_owned(), number.to_string()].map(|name| volume.path(&format!("shared/{name}")));
            for file in &files {
                write(file, &[0; FILE_BYTES]);
            }
            let file = volume.path(&format!("chk-{number}/_metadata"));
            write(&file, &metadata(number, &files.each_ref().map(|file| file.to_str().unwrap())));
            date(&file, now - Duration::from_mins(count - number));
        }
        volume
    }

    fn path(&self, inner: &str) -> PathBuf {
        self.0.path().join(JOB_ID).join(inner)
    }

    fn scene(&self) -> Scene {
        let settings = json!({
            "state.checkpoints.dir": self.0.path(), "state.savepoints.dir": self.0.path(),
            "jobmanager.memory.process.size": "1g",
        });
        let scene = Scene::running().deployed(&json!({"serviceAccount": "flink", "flinkConfiguration": settings}));
        scene.status(&json!({"jobStatus": {"jobId": JOB_ID}}))
    }

    fn failed_job(&self, words: &str) -> Namespace {
        let ended =
            json!({"jobManagerDeploymentStatus": "MISSING", "jobStatus": {"upgradeSavepointPath": self.path("chk-3")}});
        let namespace = Namespace::new("broken");
        namespace.load_objects(self.scene().job("FAILED").status(&ended).event("JobException", words, 1, NOW).objects);
        namespace
    }

    fn job_that_lacks_a_file(&self) -> Namespace {
        let file = self.path("shared/3");
        fs::remove_file(&file).unwrap();
        self.failed_job(&format!(
            "a.FlinkException: Could not restore keyed state backend\n\
             Caused by: java.io.FileNotFoundException: {} (No such file or directory)",
            file.display()
        ))
    }
}

fn run(job: &Namespace, args: &[&str]) -> Output {
    job.plugin(args).arg("orders").output()
}

fn wholeness(job: &Namespace) -> Value {
    let list = run(job, &["restore-points", "--storage", "-ojson"]).json();
    list["restorePoints"].as_array().unwrap().iter().map(|point| point["whole"].clone()).collect()
}

fn restore(job: &Namespace, flags: &[&str]) -> Output {
    run(job, &[&["restore", "-opatch"], flags].concat())
}

#[track_caller]
fn expect_words(output: &Output, status: i32, words: &[&str]) {
    let said = output.expect_status(status).to_string();
    assert!(words.iter().all(|words| said.contains(words)), "{words:?} should be in\n{said}");
}

#[test]
fn only_the_point_that_would_be_chosen_is_checked_in_depth() {
    let volume = Volume::with_checkpoints(3);
    let job = volume.failed_job("a.SQLException: down");
    assert_eq!(wholeness(&job), json!([true, null, null]));
    expect_words(&restore(&job, &["--from=latest", "--storage"]), 0, &["chk-3"]);
    expect_words(&run(&job, &["inspect"]), 0, &["chk-3", "all its 2 files"]);
}

#[test]
fn a_broken_point_is_marked_passed_over_at_a_cost_and_refused_by_name() {
    let volume = Volume::with_checkpoints(3);
    let job = volume.failed_job("a.SQLException: down");
    fs::write(volume.path("chk-3/_metadata"), [0x49, 0x60]).unwrap();
    expect_words(&run(&job, &["restore-points", "--storage"]), 0, &["BROKEN", "Next comes chk-2, which is 1m"]);
    expect_words(&restore(&job, &["--from=latest", "--storage"]), 2, &["state-loss", "cut short", "chk-2"]);
    expect_words(&restore(&job, &["--from=latest", "--storage", "--accept=state-loss"]), 0, &["chk-2"]);

    let named = format!("--from={}", volume.path("chk-3").display());
    let refused = restore(&job, &[&named, "--storage", "--accept=state-loss,state-unproven"]);
    expect_words(&refused, 1, &["cannot be restored", "bluegreen inspect"]);
}

#[test]
fn a_file_that_all_checkpoints_share_leaves_none_to_choose() {
    let volume = Volume::with_checkpoints(3);
    let job = volume.failed_job("a.SQLException: down");
    fs::remove_file(volume.path("shared/base")).unwrap();
    expect_words(&run(&job, &["restore-points", "--storage"]), 1, &["None of these can be restored"]);
    expect_words(&restore(&job, &["--from=latest", "--storage"]), 1, &["No restore point can be used"]);
}

#[test]
fn a_point_that_is_not_understood_is_still_chosen() {
    let volume = Volume::with_checkpoints(3);
    let job = volume.failed_job("a.SQLException: down");
    let mut bytes = metadata(3, &[]);
    bytes[48] = 99;
    fs::write(volume.path("chk-3/_metadata"), bytes).unwrap();
    expect_words(&run(&job, &["restore-points", "--storage"]), 0, &["unknown kind of stream"]);
    expect_words(&restore(&job, &["--from=latest", "--storage"]), 0, &["chk-3"]);
}

#[test]
fn a_point_on_which_flink_has_just_failed_is_not_chosen_again_until_the_file_is_back() {
    let volume = Volume::with_checkpoints(3);
    let job = volume.job_that_lacks_a_file();
    expect_words(&run(&job, &["restore-points"]), 1, &["FAILED TO RESTORE", "--storage"]);
    expect_words(&restore(&job, &["--from=latest"]), 1, &["has just failed", "--from latest --storage"]);
    let named = format!("--from={}", volume.path("chk-3").display());
    expect_words(&restore(&job, &[&named]), 2, &["state-unproven", "has just failed"]);
    expect_words(&run(&job, &["restart", "-opatch"]), 2, &["state-unproven", "has just failed"]);
    expect_words(&run(&job, &["diagnose", "--storage"]), 1, &["chk-2 --storage", "--accept state-loss"]);

    write(&volume.path("shared/3"), &[0; FILE_BYTES]);
    expect_words(&restore(&job, &["--from=latest", "--storage"]), 0, &["chk-3"]);
}

#[test]
fn a_failed_restore_names_the_operator() {
    let volume = Volume::with_checkpoints(3);
    Sample::named("2.2-finished-checkpoint").copy_to(&volume.path("chk-3"));
    let job = volume.failed_job("Cannot map checkpoint/savepoint state for operator b71731f1c0df9c3076c4a455334d0ad6");
    expect_words(&run(&job, &["diagnose", "--storage"]), 1, &["Count größe", "the uid \"count\""]);
}
