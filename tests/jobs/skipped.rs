//! With `allowNonRestoredState`, a release whose operator has another uid runs well, and counts from zero.

use serde_json::json;

use crate::diagnosis::Expected;
use crate::job::{BLUE_GREEN, FLINK_2, Job, LAST_STATE, ROCKSDB, scenario};
use crate::judge::Judge;
use crate::support::Output;
use crate::user::User;
use crate::versions::expect_no_way_to_flink_1;

const MAY_SKIP: &str = "spec: {job: {allowNonRestoredState: true}}";

/// Changes the uid in the manifest, which neither `preview` nor an action may then let through.
fn expect_unproven(job: &Job, judge: &Judge, situation: &str) {
    let preview = job.release(&["v2", "OTHER_UID"]).preview_with(&["-ojson"]);
    let findings = preview.json()["objects"][0]["findings"].take();
    let is_named = findings.as_array().into_iter().flatten().any(|finding| finding["id"] == "state-unproven");
    judge.expect_that(situation, &preview, preview.status == 1 && is_named, "it should fail with state-unproven");

    let flags = ["--state=current", "-f", &job.save_manifest()];
    User::administrator(job).expect_hazard("rollback", &flags, "state-unproven");
}

fn expect_skipped(job: &Job, judge: &Judge, situation: &str, wait_flags: &[&str]) {
    assert_eq!(job.await_run("v2").restored, 0, "Flink should have dropped the count");
    judge.expect(situation, Expected::alarm().because("state-skipped"));
    judge.expect_status(&format!("{situation}-wait"), &job.wait(wait_flags), 1);
}

#[test]
fn flink_2_is_kept_from_flink_1_and_then_skips_state() {
    scenario(&[FLINK_2, MAY_SKIP], |job, judge| {
        job.apply().await_run("v1");
        expect_no_way_to_flink_1(job);
        expect_unproven(job, judge, "state-unproven-preview");
        expect_skipped(job.apply(), judge, "state-skipped", &[]);
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_restore_that_skips_state_fails() {
    scenario(&[LAST_STATE, ROCKSDB, MAY_SKIP], |job, judge| {
        job.apply().await_run("v1");
        job.await_checkpoint();
        // Flink skips nothing that it finds through HA data, so this release fails where a redeploy would run.
        job.release(&["v2", "OTHER_UID"]).apply().await_log("There is no operator for the state");
        judge.expect("other-uid-from-ha-data", Expected::stuck().because("restore-failed"));

        let restore = ["--from=latest", "--yes", "-ojson"];
        let held = job.with_storage("restore", &restore);
        assert_eq!(held.expect_status(2).json()["plans"][0]["hazards"][0]["id"], "state-unproven", "{held}");
        let forced = job.with_storage("restore", &[&restore[..], &["--accept=state-unproven,state-loss"]].concat());
        assert_eq!(forced.expect_status(1).json()["plans"][0]["outcome"], "missed", "{forced}");
        expect_skipped(job, judge, "state-skipped-by-a-restore", &[]);
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_colour_that_skipped_state_is_not_promoted() {
    scenario(&[MAY_SKIP, BLUE_GREEN], |job, judge| {
        let blue = job.deletion_delay("1 h").apply().await_run("v1");
        expect_unproven(job, judge, "bluegreen-state-unproven-preview");
        expect_skipped(job.apply(), judge, "bluegreen-state-skipped", &["--until=ready"]);

        User::with_role(job, "bluegreen-promote").expect_hazard("promote", &[], "state-loss");
        User::with_role(job, "bluegreen-abort").act("abort", &[]);
        job.await_only("v1");
        let runs = job.runs();
        assert!(runs.len() == 2 && runs[0].started_at == blue.started_at, "blue should have run on: {runs:#?}");
    });
}

#[test]
#[ignore = "runs with --all"]
fn the_ways_back_after_a_rollback_and_after_a_wrong_restore_work() {
    scenario(&[], |job, _| {
        let earlier = job.save_manifest();
        job.apply().await_run("v1");
        job.wait(&[]).success();
        job.edit(&json!({"job": {"allowNonRestoredState": true}}))
            .release(&["v2", "OTHER_UID"])
            .apply()
            .await_run("v2");
        job.await_checkpoint();

        let accept = "--accept=state-loss,state-unproven";
        let rollback = job.with_storage("rollback", &["--state=before-release", "-f", &earlier, accept, "--yes"]);
        let way_back = last_command(rollback.success());
        assert!(way_back.contains(" rollback ") && way_back.ends_with("-f MANIFEST"), "{rollback}");
        job.await_run("v1");
        job.await_checkpoint();

        // The other release wrote this savepoint, so the job goes down on it.
        let wrong = job.with_storage("restore", &["--from", restore_point_in(way_back), accept, "--yes"]);
        let good = restore_point_in(last_command(wrong.expect_status(1)));
        let last = job.last_run();
        let report = job.with_storage("diagnose", &[]);
        assert!(report.stdout.contains(&format!("--from {good}")), "{report}");
        job.with_storage("restore", &["--from", good, "--yes"]).success();
        job.await_run("v1").assert_continues(&last);
    });
}

fn last_command(output: &Output) -> &str {
    output.stdout.lines().rfind(|line| line.contains("kubectl bluegreen ")).expect("a way back is printed")
}

fn restore_point_in(command: &str) -> &str {
    command.split(' ').skip_while(|word| *word != "--from").nth(1).expect("the way back names a point")
}
