//! A sound job raises no alarm, whatever is done to it in the ordinary way, and the gates let it through.

use serde_json::json;

use crate::gates::expect_stable;
use crate::job::{FLINK_2, Job, LAST_STATE, scenario};
use crate::judge::Judge;

/// Flink derives it from the operator's uid, `count`.
const COUNT_VERTEX: &str = "b71731f1c0df9c3076c4a455334d0ad6";

#[test]
fn flink_1_in_savepoint_mode() {
    scenario(&[], |job, judge| {
        start(job, judge, "flink1-started");

        judge.expect_status("flink1-upgrade-preview", &job.release(&["v2"]).preview(), 0);
        judge.expect_no_alarm("flink1-upgraded", || {
            expect_stable(job.apply(), judge, "flink1-upgrade-wait", "v2");
            let (old, new) = job.await_handover("v2");
            new.assert_resumes(&old);
        });

        judge.expect_no_alarm("flink1-rescaled", || {
            let (old, new) = job.edit(&json!({"job": {"parallelism": 2}})).apply().await_handover("v2");
            new.assert_resumes(&old);
        });

        fail_over(job, judge, "flink1-failed-over", "v2");
    });
}

#[test]
#[ignore = "runs with --all"]
fn flink_2_in_last_state_mode_with_the_adaptive_scheduler() {
    scenario(&[FLINK_2, LAST_STATE], |job, judge| {
        start(job.setting("jobmanager.scheduler", "adaptive"), judge, "flink2-started");

        job.await_checkpoint();
        judge.expect_status("flink2-upgrade-preview", &job.release(&["v2"]).preview(), 0);
        judge.expect_no_alarm("flink2-upgraded", || {
            let (old, new) = job.apply().await_handover("v2");
            new.assert_continues(&old);
        });

        judge.expect_no_alarm("flink2-rescaled-in-place", || {
            let jobmanager = || job.kubectl(&["get", "pods", "--selector=component=jobmanager", "-oname"]).stdout;
            let before = jobmanager();
            job.await_checkpoint();
            job.setting("pipeline.jobvertex-parallelism-overrides", &format!("{COUNT_VERTEX}:2"));
            let (old, new) = job.apply().await_handover("v2");
            new.assert_continues(&old);
            assert_eq!(jobmanager(), before, "the cluster was replaced");
        });

        fail_over(job, judge, "flink2-failed-over", "v2");
    });
}

pub fn start(job: &Job, judge: &Judge, situation: &str) {
    job.apply();
    judge.expect_no_alarm(situation, || assert_eq!(job.await_run("v1").restored, 0));
}

pub fn fail_over(job: &Job, judge: &Judge, situation: &str, release: &str) {
    judge.expect_no_alarm(situation, || {
        job.await_checkpoint();
        job.storage.crash_once();
        let (old, new) = job.await_handover(release);
        assert!(old.crashed);
        new.assert_continues(&old);
        job.await_checkpoint();
    });
}
