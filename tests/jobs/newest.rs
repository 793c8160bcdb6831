//! `restore` starts the job from the state that was meant, and does not destroy that state on its way.

use serde_json::json;

use crate::job::{CHECKPOINT_INTERVAL, FLINK_2, Job, LAST_STATE, PATIENCE, ROCKSDB, scenario};
use crate::server::eventually;
use crate::user::User;

/// A patch that leaves older checkpoints to be mistaken for the newest.
pub const RETAINED: &str = "spec: {flinkConfiguration: {execution.checkpointing.num-retained: '3'}}";

/// The job must be down, with [`ROCKSDB`] and [`RETAINED`]. It had counted to `saved` at about its last checkpoint; a
/// TaskManager that has lost its JobManager counts on for a while, and none of that is saved.
pub fn restore_latest_from_a_cluttered_copy(job: &Job, release: &str, saved: u64) {
    let (id, last) = (job.id(), job.last_run());
    let [_, .., newest] = job.storage.checkpoints(&id)[..] else { panic!("the job should have several checkpoints") };
    assert!(job.storage.shared_files(&id) > 0, "the checkpoints should be incremental");
    job.storage.leave_empty_checkpoints(&id, newest + 1..=newest + 25);
    job.storage.date_as_copied(&id);

    let output = job.with_storage("restore", &["--from=latest", "--yes"]);
    let report = output.success().stdout.lines().find_map(|line| line.split_once(" started from "));
    let is_newest = report.is_some_and(|(_, path)| path.ends_with(&format!("/{id}/chk-{newest}")));
    assert!(is_newest, "Flink did not start it from chk-{newest}\n{output}");
    let restored = job.await_run(release);
    restored.assert_continues(&last);
    assert!(saved <= restored.restored + CHECKPOINT_INTERVAL, "{restored:?} is far from {saved}");
}

#[test]
#[ignore = "runs with --all"]
fn latest_is_the_newest_checkpoint_of_a_job_that_lost_its_ha_data() {
    scenario(&[FLINK_2, LAST_STATE, ROCKSDB, RETAINED], |job, _| {
        job.apply().await_run("v1");
        job.act("savepoint", &[]);
        job.await_counts(4 * CHECKPOINT_INTERVAL);
        let saved = job.last_run().reached;
        job.await_checkpoint();
        job.kubectl(&["delete", "configmaps,deployments", "--selector=app=counter"]);
        job.await_field(&job.object, "/status/error", "HA metadata");
        restore_latest_from_a_cluttered_copy(job, "v1", saved);
    });
}

#[test]
#[ignore = "runs with --all"]
fn no_way_back_is_taken_that_would_make_the_operator_delete_the_target() {
    scenario(&[], |job, _| {
        let user = User::administrator(job);
        job.setting("kubernetes.operator.snapshot.resource.enabled", "false")
            .setting("kubernetes.operator.savepoint.history.max.age", "10 s");
        let earliest = job.apply().await_run("v1").reached;
        let saved = user.act("savepoint", &[])["path"].take();
        let (target, counts) = (saved.as_str().expect("a path is printed"), earliest..=job.last_run().reached);
        job.await_field(&job.object, "/status/jobStatus/savepointInfo/savepointHistory", target);
        // The entry is now too old for the history, and stays only because it is the newest.
        job.await_counts(15);

        let restore = ["--from", target, "--accept=state-loss"];
        user.expect_refusal("restore", &restore);
        assert!(job.storage.has(target) && job.runs().len() == 1);

        user.act("restore", &[&restore[..], &["--no-savepoint"]].concat());
        let restored = job.await_run("v1");
        assert!(counts.contains(&restored.restored), "{restored:?} is not within {counts:?}");

        // This shows that the refusal had its ground.
        job.edit(&json!({"job": {"savepointTriggerNonce": -1}})).apply();
        eventually(PATIENCE, || if job.storage.has(target) { Err("the operator keeps the target") } else { Ok(()) });
    });
}
