//! Jobs that cannot get their state back, or get an old one.

use crate::diagnosis::Expected;
use crate::job::{CHECKPOINT_INTERVAL, FLINK_2, Job, LAST_STATE, scenario};

/// Gives a job with HA a new JobManager that knows of no checkpoint, and that cannot take one either.
pub fn rewind_and_keep_down(job: &Job) {
    job.storage.keep_down(&job.id());
    job.kubectl(&["delete", "configmaps", "--selector=app=counter,configmap-type=high-availability"]);
    job.kubectl(&["delete", "pods", "--selector=component=jobmanager"]);
    // The old TaskManager may refuse the job before it gets as far as failing by itself.
    job.await_any_event(&["The broker does not answer", "different set of library BLOBs"]);
}

#[test]
fn without_ha_a_new_jobmanager_rewinds_and_another_uid_cannot_restore() {
    scenario(&[], |job, judge| {
        job.apply().await_run("v1");
        job.release(&["v2"]).apply().await_run("v2");
        job.await_checkpoint();
        job.await_counts(10);

        job.kubectl(&["delete", "pods", "--selector=component=jobmanager"]);
        let (upgraded, replaced) = job.await_handover("v2");
        assert_eq!(replaced.restored, upgraded.restored, "the job should be back at the upgrade's savepoint");
        judge.expect("state-rewound", Expected::alarm().because("state-rewound"));

        let root = "Cannot map checkpoint/savepoint state";
        job.release(&["v3", "OTHER_UID"]).apply().await_log(root);
        judge.expect("other-uid", Expected::stuck().saying(root).not_because("job-not-found").without_a_redeploy());
        // Flink 1 stores no uids, so the state can only confirm one.
        job.await_diagnosis_with_storage(Expected::stuck().because("restore-failed").saying("inspect --uid"));
        let guess = job.with_storage("inspect", &["--uid=count"]);
        judge.expect_that("other-uid-guess", &guess, guess.stdout.contains("uid count"), "it should find the uid");
        judge.expect_status("other-uid-wait", &job.wait(&[]), 1);
        assert_eq!(job.last_run().release, "v2");
    });
}

#[test]
fn with_ha_flink_2_cannot_restore_another_type_and_loses_its_ha_data() {
    scenario(&[FLINK_2, LAST_STATE], |job, judge| {
        job.apply().await_run("v1");
        job.await_checkpoint();

        let root = "StateMigrationException";
        job.release(&["v2", "OTHER_TYPE"]).apply().await_log(root);
        judge.expect("other-type", Expected::stuck().saying(root).without_a_redeploy());
        judge.expect("other-type-operator", Expected::stuck().saying("of the task \"count -> Sink"));
        assert_eq!(job.last_run().release, "v1");

        let (old, new) = job.release(&["v3"]).apply().await_handover("v3");
        new.assert_continues(&old);
        job.await_checkpoint();
        judge.expect("other-type-corrected", Expected::healthy());

        // The operator would deploy again from HA data that it still finds, and a live JobManager would write it anew.
        let id = job.id();
        job.kubectl(&["delete", "configmaps,deployments", "--selector=app=counter"]);
        job.await_field(&job.object, "/status/error", "HA metadata");
        judge.expect("ha-data-lost", Expected::stuck().saying(&format!("/mnt/data/checkpoints/{id}")));
        assert!(job.storage.last_checkpoint(&id).is_some(), "that directory should hold a checkpoint");
        assert_eq!(job.last_run().started_at, new.started_at, "the job should have stayed down");

        let last = job.last_run();
        job.with_storage("restore", &["--from=/mnt/data/savepoints/none", "--yes"]).expect_status(1);
        let directory = format!("--from=/mnt/data/checkpoints/{id}");
        assert!(job.with_storage("restore", &[&directory, "--dry-run"]).success().stdout.contains("/chk-"));
        job.namespace.plugin(["restore", &job.object, &directory, "--yes"]).output().expect_status(1);
        let restore = job.with_storage("restore", &["--from=latest", "--yes"]);
        assert!(restore.success().stdout.contains("Flink confirms"), "{restore}");
        let restored = job.await_run("v3");
        restored.assert_continues(&last);
        assert!(last.reached - restored.restored <= 2 * CHECKPOINT_INTERVAL, "{restored:?} repeats much of {last:?}");
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_new_jobmanager_that_finds_its_ha_data_gone_rewinds_and_a_rollback_keeps_the_newest_state() {
    scenario(&[], |job, judge| {
        let earlier = job.with_ha().save_manifest();
        job.apply().await_run("v1");
        let upgraded = job.release(&["v2"]).apply().await_run("v2");
        job.await_counts(5 * CHECKPOINT_INTERVAL);
        job.await_checkpoint();
        let checkpointed = job.last_run().reached;

        rewind_and_keep_down(job);
        let rewound = Expected::stuck().because("state-rewound").saying("--from latest --storage");
        judge.expect("ha-data-lost-under-a-new-jobmanager", rewound);

        let run = |args: &[&str]| job.namespace.plugin([args, &[&job.object]].concat()).output();
        let points = run(&["restore-points"]);
        assert!(!points.success().stdout.contains("by its HA data"), "{points}");
        let rollback = ["--state=current", "-f", &earlier, "--yes"];
        for blind in [run(&["restart", "--yes"]), run(&[&["rollback"], &rollback[..]].concat())] {
            assert!(blind.expect_status(2).stdout.contains("Hazard state-loss"), "{blind}");
        }
        job.with_storage("rollback", &rollback).success();
        let restored = job.await_run("v1");
        assert!(
            restored.restored > upgraded.restored + 3 * CHECKPOINT_INTERVAL,
            "{restored:?} is back at {upgraded:?}"
        );
        assert!(checkpointed <= restored.restored + 2 * CHECKPOINT_INTERVAL, "{restored:?} is far from {checkpointed}");

        // With a new TaskManager too, it runs again as if nothing had happened.
        job.await_checkpoint();
        job.kubectl(&["delete", "configmaps", "--selector=app=counter,configmap-type=high-availability"]);
        job.kubectl(&["delete", "pods", "--selector=app=counter"]);
        assert_eq!(job.await_run("v1").restored, restored.restored);
        judge.expect("rewound-with-ha", Expected::alarm().because("state-rewound").saying("HA data was gone"));
    });
}

#[test]
#[ignore = "runs with --all"]
fn with_ha_a_mistyped_path_is_named_and_the_way_back_works() {
    scenario(&[LAST_STATE], |job, judge| {
        job.apply().await_run("v1");
        job.await_checkpoint();
        let earlier = job.last_run().reached;
        job.await_counts(2 * CHECKPOINT_INTERVAL);
        let rollback = ["rollback", &job.object, "--state=before-release", "--image=counter:0", "--dry-run"];
        job.namespace.plugin(rollback).output().expect_status(1);

        let blindly = ["--from=/mnt/data/typo", "--accept=state-loss,unchecked-path", "--no-savepoint", "--no-wait"];
        let plan = job.act("restore", &blindly);
        let root = "Cannot find checkpoint or savepoint";
        job.await_log(root);
        // The status says so too only if the operator has not taken the failed job for a stable one.
        job.await_event("Job Not Found");
        judge.expect("mistyped-path", Expected::stuck().because("restore-failed").saying(root));

        let way_back = plan["wayBack"].as_str().expect("the way back is printed");
        job.with_storage("restore", &["--from", way_back, "--accept=state-loss", "--yes"]).success();
        assert!(job.await_run("v1").restored >= earlier);
    });
}
