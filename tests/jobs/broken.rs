//! Restore points that Flink cannot restore, and the ways out that the plugin prints.

use std::fs;
use std::path::{Path, PathBuf};

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::diagnosis::Expected;
use crate::job::{FLINK_2, Job, LAST_STATE, PATIENCE, ROCKSDB, scenario};
use crate::judge::Judge;
use crate::ledger;
use crate::newest::RETAINED;
use crate::server::eventually;
use crate::support::Output;

const QUICK_CHECKPOINTS: &str = "spec: {flinkConfiguration: {execution.checkpointing.interval: 3 s}}";

#[test]
fn on_flink_2_with_ha_the_printed_steps_lead_past_a_missing_file() {
    scenario(&[FLINK_2, LAST_STATE, ROCKSDB, RETAINED, QUICK_CHECKPOINTS], follow_the_steps_past_a_missing_file);
}

#[test]
#[ignore = "runs with --all"]
fn on_flink_1_without_ha_the_printed_steps_lead_past_a_missing_file() {
    scenario(&[ROCKSDB, RETAINED, QUICK_CHECKPOINTS], follow_the_steps_past_a_missing_file);
}

#[test]
#[ignore = "runs with --all"]
fn on_flink_1_with_ha_the_printed_steps_lead_past_a_missing_file() {
    scenario(&[LAST_STATE, ROCKSDB, RETAINED, QUICK_CHECKPOINTS], follow_the_steps_past_a_missing_file);
}

fn follow_the_steps_past_a_missing_file(job: &Job, judge: &Judge) {
    job.apply().await_run("v1");
    let id = job.id();
    let [oldest, previous, newest] = stop_with_three_checkpoints(job, &id);
    let lost = shared_file_of_only(&newest, &previous);
    fs::remove_file(&lost).expect("the volume is writable");
    job.storage.stop_keeping_down(&id);
    let lost_name = name_of(&lost);
    judge.expect("shared-file-missing", Expected::stuck().because("restore-failed").saying(lost_name));

    let inspected = job.with_storage("inspect", &[]);
    assert!(inspected.expect_status(1).stdout.contains(lost_name), "{inspected}");
    let points = job.with_storage("restore-points", &["-ojson"]).success().json()["restorePoints"].take();
    assert_eq!(json!([points[0]["whole"], points[1]["whole"]]), json!([false, true]), "{points:#}");

    let report = job.namespace.plugin(["diagnose", &job.object, "-ojson"]).output();
    let command = advised_restore(&report);
    let command: Vec<_> = command.iter().map(String::as_str).collect();
    let stopped = job.mounted(&[&command[..], &["--yes"]].concat());
    let says_the_cost = ["state-loss", name_of(&previous), "older"].iter().all(|words| stopped.stdout.contains(words));
    assert!(stopped.status == 2 && says_the_cost, "{stopped}");
    let accepted = job.mounted(&[&command[..], &["--yes", "--accept=state-loss"]].concat());
    let report = accepted.success().stdout.lines().find_map(|line| line.split_once(" started from "));
    assert_eq!(report.map(|(_, path)| name_of(Path::new(path))), Some(name_of(&previous)), "{accepted}");

    let restored = job.await_run("v1");
    let counts = count_when_written(job, &oldest)..=count_when_written(job, &previous);
    assert!(counts.contains(&restored.restored), "{restored:?} is not within {counts:?}");
}

/// Fails the task and keeps it from starting, so that the checkpoints stay as they are. Gives their folders, oldest first.
fn stop_with_three_checkpoints(job: &Job, id: &str) -> [PathBuf; 3] {
    // The first checkpoint may be from before the first count.
    eventually(PATIENCE, || match job.storage.checkpoints(id)[..] {
        [oldest, _, _, ..] if oldest > 1 => Ok(()),
        _ => Err("there are too few checkpoints"),
    });
    job.storage.keep_down(id);
    job.storage.crash_once();
    job.await_log("The broker does not answer");
    let [.., oldest, previous, newest] = job.storage.checkpoints(id)[..] else { panic!("three should be retained") };
    [oldest, previous, newest].map(|number| job.storage.checkpoint_folder(id).join(format!("chk-{number}")))
}

/// It searches the bytes of both `_metadata` files, so that it owes nothing to the plugin's reader.
fn shared_file_of_only(checkpoint: &Path, other: &Path) -> PathBuf {
    let is_named_by = |folder: &Path, file: &Path| {
        let metadata = fs::read(folder.join("_metadata")).expect("the checkpoint is complete");
        String::from_utf8_lossy(&metadata).contains(name_of(file))
    };
    let shared = fs::read_dir(checkpoint.with_file_name("shared")).expect("the checkpoints are incremental");
    let mut files = shared.flatten().map(|file| file.path());
    files.find(|file| is_named_by(checkpoint, file) && !is_named_by(other, file)).expect("each checkpoint adds a file")
}

/// The plugin's arguments in the one `restore` that a diagnosis advises.
pub fn advised_restore(report: &Output) -> Vec<String> {
    let steps = report.json()["subjects"][0]["todo"].take();
    let commands = steps.as_array().into_iter().flatten().filter_map(|step| step["command"].as_str());
    let restores: Vec<_> = commands.filter(|command| command.starts_with("kubectl bluegreen restore ")).collect();
    let [command] = restores[..] else { panic!("one restore should be advised\n{report}") };
    shlex::split(command).expect("a shell can read it").split_off(2)
}

fn count_when_written(job: &Job, checkpoint: &Path) -> u64 {
    let written = fs::metadata(checkpoint.join("_metadata")).and_then(|file| file.modified()).expect("it is retained");
    ledger::count_at(&job.storage.ledger(), Timestamp::try_from(written).expect("it is recent"))
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).expect("Flink's names are plain")
}

#[test]
#[ignore = "runs with --all"]
fn a_checkpoint_that_flink_wrote_broken_after_a_claim_is_found_and_the_advice_mends_it() {
    scenario(&[FLINK_2, ROCKSDB], |job, judge| {
        job.setting("kubernetes.operator.savepoint.format.type", "NATIVE")
            .setting("execution.state-recovery.claim-mode", "CLAIM")
            // Without compaction, every later checkpoint goes on using the savepoint's files.
            .setting("state.backend.rocksdb.compaction.style", "NONE");
        job.apply().await_run("v1");
        job.await_checkpoint();
        job.release(&["v2"]).apply().await_run("v2");
        job.await_checkpoint();
        let id = job.id();
        job.storage.keep_down(&id);
        job.storage.crash_once();
        job.await_log("The broker does not answer");
        let last = job.last_run();

        let number = job.storage.checkpoints(&id).pop().expect("one is retained");
        let path = format!("/mnt/data/checkpoints/{id}/chk-{number}");
        let page = job.mounted(&["inspect", &path]);
        judge.expect_that("claimed", &page, page.status == 1 && page.stdout.contains("FLINK-39964"), "it is broken");

        // Only a new JobManager reads `_metadata`. The present one still knows where the files are.
        job.edit(&json!({"job": {"initialSavepointPath": path, "savepointRedeployNonce": 1}})).apply();
        job.await_log("FileNotFoundException");
        judge.expect("claimed-and-restored", Expected::stuck().because("restore-failed"));

        let report = job.mounted(&["inspect", &path, "-ojson"]).json();
        let folder = job.storage.checkpoint_folder(&id).join(format!("chk-{number}"));
        copy_missing_files_from_savepoints(job, &report, &folder);
        job.mounted(&["inspect", &path]).success();
        job.await_run("v2").assert_continues(&last);
    });
}

fn copy_missing_files_from_savepoints(job: &Job, report: &Value, checkpoint: &Path) {
    let savepoints = fs::read_dir(job.storage.folder().join("savepoints")).expect("the upgrade took a savepoint");
    let savepoints: Vec<_> = savepoints.flatten().map(|folder| folder.path()).collect();
    for file in report["files"].as_array().into_iter().flatten().filter(|file| file["present"] == false) {
        let name = name_of(Path::new(file["path"].as_str().expect("a file has a path")));
        let original = savepoints.iter().map(|folder| folder.join(name)).find(|file| file.exists());
        fs::copy(original.expect("the savepoint has it"), checkpoint.join(name)).expect("the volume is writable");
    }
}

#[test]
#[ignore = "runs with --all"]
fn the_state_of_flink_2_names_the_operator_that_a_release_lacks() {
    scenario(&[FLINK_2], |job, _| {
        job.apply().await_run("v1");
        let root = "Cannot map checkpoint/savepoint state";
        job.release(&["v2", "OTHER_UID"]).apply().await_log(root);
        job.await_diagnosis_with_storage(Expected::stuck().saying(r#"is "count", with the uid "count""#));
    });
}
