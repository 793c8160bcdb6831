//! `preview` before an apply and `wait` after it, against what the job then did.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::job::{Job, scenario};
use crate::judge::Judge;

const STABLE_FOR: [&str; 2] = ["--stable-for", "30s"];

/// `wait --stable-for` passes a sound release, but only once it has run for a while.
pub fn expect_stable(job: &Job, judge: &Judge, situation: &str, release: &str) {
    let output = job.wait(&STABLE_FOR);
    let run = job.last_run();
    // Flink calls a task running some seconds before its first record reaches the ledger.
    let has_lasted = Timestamp::now().duration_since(run.started_at) > SignedDuration::from_secs(20);
    let complaint = format!("it should exit 0 once {release} has lasted; the newest run is {run:?}");
    judge.expect_that(situation, &output, output.status == 0 && run.release == release && has_lasted, &complaint);
}

/// `wait --stable-for` fails a release that crashes, and not before it has.
pub fn expect_unstable(job: &Job, judge: &Judge, situation: &str, release: &str) {
    let output = job.wait(&STABLE_FOR);
    let has_crashed = job.runs().iter().any(|run| run.release == release && run.crashed);
    let complaint = format!("it should exit 1 once {release} has crashed; it has: {has_crashed}");
    judge.expect_that(situation, &output, output.status == 1 && has_crashed, &complaint);
}

/// `wait` holds on until the savepoint that a nonce asks for is on storage.
pub fn expect_awaited_savepoint(job: &Job, judge: &Judge) {
    let before = job.storage.savepoints();
    let output = job.edit(&json!({"job": {"savepointTriggerNonce": 1}})).apply().wait(&[]);
    let is_taken = job.storage.savepoints() > before;
    let complaint = format!("it should exit 0 once the savepoint is taken; it is: {is_taken}");
    judge.expect_that("savepoint-nonce-wait", &output, output.status == 0 && is_taken, &complaint);
}

#[test]
#[ignore = "runs with --all"]
fn preview_fails_a_resume_that_starts_empty() {
    scenario(&[], |job, judge| {
        let suspend = |patch| job.edit(patch).apply().await_field(&job.object, "/status/lifecycleState", "SUSPENDED");
        let (running, suspended) = (json!({"job": {"state": "running"}}), json!({"job": {"state": "suspended"}}));
        job.apply().await_run("v1");

        suspend(&suspended);
        judge.expect_status("resume-preview", &job.edit(&running).preview(), 0);
        let (old, new) = job.apply().await_handover("v1");
        new.assert_resumes(&old);

        let mode = |mode| json!({"job": {"upgradeMode": mode}});
        job.edit(&mode("stateless")).apply();
        suspend(&suspended);
        job.edit(&mode("savepoint")).apply();
        let preview = job.edit(&running).preview();
        assert_eq!(job.apply().await_run("v1").restored, 0);
        judge.expect_status("empty-resume-preview", &preview, 1);
    });
}
