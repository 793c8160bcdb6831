//! Blue/Green transitions, where the operator promotes any job that it has once seen running.

use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::faults::expect_restart_loop;
use crate::gates::{expect_stable, expect_unstable};
use crate::job::{BLUE_GREEN, FLINK_2, Job, LAST_STATE, scenario};
use crate::sound::start;
use crate::user::User;

#[test]
fn a_sound_release_and_then_one_that_crashes() {
    scenario(&[BLUE_GREEN], |job, judge| {
        start(job.deletion_delay("1 h"), judge, "bluegreen-started");

        judge.expect_status("bluegreen-preview", &job.release(&["v2"]).preview(), 0);
        judge.expect_no_alarm("bluegreen-promoted", || {
            let output = job.apply().wait(&["--until", "ready"]);
            let green = job.namespace.find("flinkdeployment/counter-green").unwrap_or_default();
            let both_run = green["status"]["jobStatus"]["state"] == "RUNNING"
                && job.namespace.find("flinkdeployment/counter-blue").is_some();
            let complaint = "it should exit 0 once green runs, while blue is still there";
            judge.expect_that("bluegreen-until-ready", &output, output.status == 0 && both_run, complaint);

            expect_stable(job.deletion_delay("0 s").apply(), judge, "bluegreen-wait", "v2");
            job.await_field(&job.object, "/status/blueGreenState", "ACTIVE_GREEN");
            let (blue, green) = job.await_handover("v2");
            green.assert_continues(&blue);
        });

        expect_unstable(job.release(&["v3", "CRASH"]).apply(), judge, "bluegreen-crashing-release-wait", "v3");
        expect_restart_loop(job, judge, "bluegreen-restart-loop", "v3");
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_release_that_cannot_restore_is_aborted_before_it_is_corrected() {
    scenario(&[FLINK_2, LAST_STATE, BLUE_GREEN], |job, _| {
        job.apply().await_run("v1");
        job.wait(&[]).success();
        let refused = User::with_role(job, "bluegreen-abort").rehearse(&[]);
        assert!(refused.expect_status(2).stdout.contains("the role bluegreen-rehearse"), "{refused}");

        // The operator would abort only after ten minutes.
        let failed = job.release(&["v2", "OTHER_TYPE"]).apply().wait(&["--timeout=5m"]);
        assert!(failed.expect_status(1).stdout.contains("1. Abort before you edit"), "{failed}");
        assert!(failed.stdout.contains("--retry") && !failed.stdout.contains("abortTimestamp"), "{failed}");
        let corrected = job.release(&["v3"]).preview();
        assert!(corrected.expect_status(1).stdout.contains("edit-in-transition"), "{corrected}");

        job.act("abort", &[]);
        let blue_at_abort = job.runs()[0].reached;
        job.preview().success();
        let green = job.apply().await_run("v3");
        assert!(green.restored >= blue_at_abort, "{green:?} should have what blue counted meanwhile");
        job.wait(&[]).success();

        let listed = job.with_storage("restore-points", &[]);
        let (_, of_earlier_runs) = listed.success().stdout.split_once("Earlier runs").expect("blue is listed");
        assert!(of_earlier_runs.contains("/chk-"), "{listed}");
    });
}

/// Applies a correction against the warning of `preview`, once the transition is over two minutes old.
fn correct_late(job: &Job) {
    thread::sleep(Duration::from_secs(130));
    let corrected = job.release(&["v3"]).preview();
    assert!(corrected.expect_status(1).stdout.contains("edit-in-transition"), "{corrected}");
    let blue_at_edit = job.runs()[0].reached;
    let failed = job.apply().wait(&[]);
    assert!(failed.expect_status(1).stdout.contains("edit-in-transition"), "{failed}");
    let green = job.await_run("v3");
    assert!(green.restored < blue_at_edit, "{green:?} should be behind blue");
}

#[test]
#[ignore = "runs with --all"]
fn a_late_correction_is_reported_while_the_old_colour_can_be_kept() {
    scenario(&[FLINK_2, LAST_STATE, BLUE_GREEN], |job, _| {
        job.deletion_delay("1 h").apply().await_run("v1");
        job.wait(&[]).success();
        correct_late(job.release(&["v2", "OTHER_TYPE"]).apply());

        let refused = job.namespace.plugin(["promote", &job.object, "--yes"]).output();
        assert!(refused.status != 0 && refused.to_string().contains("--accept state-loss"), "{refused}");
        job.act("abort", &[]);
        let blue_at_abort = job.runs()[0].reached;
        job.namespace.plugin(["repair", &job.object, "--retry", "--yes"]).output().success();
        let green = job.await_run("v3");
        assert!(green.restored >= blue_at_abort, "{green:?} should have what blue counted meanwhile");
        job.wait(&["--until=ready"]).success();
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_late_correction_is_reported_after_the_old_colour_has_gone() {
    scenario(&[BLUE_GREEN], |job, _| {
        job.apply().await_run("v1");
        job.wait(&[]).success();
        let image = job.manifest()["spec"]["template"]["spec"]["image"].take();
        job.edit(&json!({"image": "missing:1"})).apply();
        correct_late(job.edit(&json!({"image": image})));

        job.wait(&["--accept=edit-in-transition"]).success();
        let failed = job.wait(&[]);
        assert!(failed.expect_status(1).stdout.contains("restore-points"), "{failed}");
        let fleet = job.namespace.plugin(["status"]).output();
        assert!(fleet.stdout.contains("edit-in-transition"), "{fleet}");
    });
}
