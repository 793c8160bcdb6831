//! Jobs that read RUNNING, or will not get there, while something is wrong.

use serde_json::json;

use crate::diagnosis::Expected;
use crate::gates::{expect_awaited_savepoint, expect_unstable};
use crate::job::{FLINK_2, Job, LAST_STATE, scenario};
use crate::judge::Judge;

#[test]
fn a_job_that_reads_running() {
    scenario(&[], |job, judge| {
        // Otherwise the first checkpoint that fails restarts the job.
        job.setting("execution.checkpointing.tolerable-failed-checkpoints", "1000").apply().await_run("v1");
        expect_awaited_savepoint(job, judge);
        savepoints_fail(job, judge);
        checkpoints_fail(job, judge);

        job.release(&["v2", "CRASH"]).apply();
        expect_unstable(job, judge, "crashing-release-wait", "v2");
        expect_restart_loop(job, judge, "restart-loop", "v2");
    });
}

fn savepoints_fail(job: &Job, judge: &Judge) {
    job.storage.block("savepoints");
    job.namespace.apply(&json!({
        "apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkStateSnapshot", "metadata": {"name": "by-hand"},
        "spec": {"jobReference": {"kind": "FlinkDeployment", "name": "counter"}, "savepoint": {"disposeOnDelete": false}},
    }));
    job.await_field("flinkstatesnapshot/by-hand", "/status/error", "IO-problem");
    judge.expect("savepoints-failing", Expected::alarm().because("savepoints-failing"));

    job.storage.unblock("savepoints");
    job.await_field("flinkstatesnapshot/by-hand", "/status/state", "COMPLETED");
    judge.expect("savepoints-recovered", Expected::healthy());
}

fn checkpoints_fail(job: &Job, judge: &Judge) {
    job.storage.block("checkpoints");
    job.await_counts(15);
    judge.expect("checkpoints-failing", Expected::alarm().because("checkpoints-failing"));
    assert_eq!(job.runs().len(), 1, "the job should have run on");

    job.storage.unblock("checkpoints");
    job.await_checkpoint();
    judge.expect("checkpoints-recovered", Expected::healthy());
}

pub fn expect_restart_loop(job: &Job, judge: &Judge, situation: &str, release: &str) {
    job.await_crashes(release, 3);
    judge.expect(situation, Expected::stuck().because("job-failing").saying("NumberFormatException"));
}

#[test]
#[ignore = "runs with --all"]
fn a_job_that_never_runs() {
    scenario(&[], |job, judge| {
        let message = "The setting orders.topic is required";
        job.release(&["v1", "THROW_IN_MAIN"]).apply().await_log(message);
        judge.expect("main-throws", Expected::stuck().saying(message).not_because("job-not-found"));
        judge.expect_status("main-throws-wait", &job.wait(&[]), 1);
        assert!(job.runs().is_empty());
    });
}

#[test]
#[ignore = "runs with --all"]
fn flink_2_is_killed_for_memory_and_then_loops() {
    scenario(&[FLINK_2, LAST_STATE], |job, judge| {
        job.apply().await_run("v1");
        job.await_checkpoint();
        job.kubectl(&["annotate", "pods", "--selector=component=jobmanager", "example.com/out-of-memory=1"]);
        let (old, new) = job.await_handover("v1");
        new.assert_continues(&old);
        // One kill is one failover.
        let noted = Expected::healthy().because("killed-for-memory").saying("memory");
        judge.expect("jobmanager-out-of-memory", noted.not_because("state-rewound"));

        job.storage.crash_every_20_seconds();
        expect_restart_loop(job, judge, "flink2-restart-loop", "v1");
    });
}
