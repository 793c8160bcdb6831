//! Each action leaves the count where it promised, and acts once though it is killed after each write.

use serde_json::Value;

use crate::diagnosis::Expected;
use crate::job::{BLUE_GREEN, FLINK_2, Job, LAST_STATE, ROCKSDB, SESSION_CLUSTER, SESSION_JOB, manifest, scenario};
use crate::ledger::Run;

/// Runs an action that must start exactly one run, and gives its plan, the run before it and the new one.
#[track_caller]
fn handover(job: &Job, release: &str, verb: &str, flags: &[&str]) -> (Value, Run, Run) {
    let others = |runs: Vec<Run>| runs.into_iter().filter(|run| run.release == release).count();
    let before = others(job.runs());
    let plan = job.act(verb, flags);
    let new = job.await_run(release);
    let mut runs = job.runs();
    assert_eq!(others(runs.clone()), before + 1, "{runs:#?}");
    (plan, runs.remove(runs.len() - 2), new)
}

fn path(value: &Value) -> &str {
    value.as_str().expect("a path is printed")
}

fn savepoint_and_restore(job: &Job) {
    let earliest = job.last_run().reached;
    let saved = job.act("savepoint", &[])["path"].take();
    let counts = earliest..=job.last_run().reached;
    job.kubectl(&["delete", "flinkstatesnapshots", "--selector=snapshot.trigger-type=MANUAL"]);
    assert!(job.storage.has(path(&saved)), "the files should outlive their object");

    job.await_counts(5);
    let (plan, _, new) = handover(job, "v1", "restore", &["--from", path(&saved), "--accept=state-loss"]);
    assert!(counts.contains(&new.restored), "{new:?} is not within {counts:?}");
    assert!(job.storage.has(path(&plan["wayBack"])) && path(&plan["result"]).contains("Flink confirms"), "{plan:#}");
}

fn suspend_and_resume(job: &Job) -> (Run, Run) {
    job.act("suspend", &[]);
    let (_, old, new) = handover(job, "v1", "resume", &[]);
    (old, new)
}

#[test]
#[ignore = "runs with --all"]
fn a_plain_job_is_restored_restarted_and_rolled_back() {
    scenario(&[], |job, judge| {
        job.apply().await_run("v1");
        savepoint_and_restore(job);
        let (_, old, new) = handover(job, "v1", "restart", &[]);
        new.assert_resumes(&old);
        let (old, new) = suspend_and_resume(job);
        new.assert_resumes(&old);

        let earlier = job.save_manifest();
        let release = job.release(&["v2", "CRASH"]).apply().await_run("v2");
        job.await_crashes("v2", 1);
        let flags = ["--state=before-release", "-f", &earlier, "--accept=state-loss", "--no-savepoint"];
        assert_eq!(handover(job, "v1", "rollback", &flags).2.restored, release.restored);

        job.release(&["v3", "OTHER_UID"]).apply().await_log("Cannot map checkpoint/savepoint state");
        let (_, old, new) = handover(job, "v1", "rollback", &["--state=current"]);
        new.assert_resumes(&old);
        judge.expect("rolled-back", Expected::healthy());
    });
}

#[test]
#[ignore = "runs with --all"]
fn flink_2_with_ha_is_rolled_back_while_it_crashes() {
    scenario(&[FLINK_2, LAST_STATE, ROCKSDB], |job, judge| {
        job.apply().await_run("v1");
        // Flink's REST API may tell of the first checkpoint some seconds after it is on storage.
        job.wait(&[]).success();
        let (old, new) = suspend_and_resume(job);
        new.assert_continues(&old);

        let earlier = job.save_manifest();
        job.await_checkpoint();
        let release = job.release(&["v2", "CRASH"]).apply().await_run("v2");
        job.await_crashes("v2", 1);
        let (_, _, new) = handover(job, "v1", "rollback", &["--state=current", "-f", &earlier]);
        assert!(new.restored > release.restored, "{new:?} lacks what {release:?} wrote");
        judge.expect("flink2-rolled-back", Expected::healthy());
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_session_job_is_restored_and_suspended() {
    scenario(&[SESSION_JOB], |job, _| {
        job.namespace.apply(&manifest(&[SESSION_CLUSTER]));
        job.apply().await_run("v1");
        savepoint_and_restore(job);
        let (old, new) = suspend_and_resume(job);
        new.assert_resumes(&old);
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_release_is_aborted_then_promoted_then_rolled_back() {
    scenario(&[BLUE_GREEN], |job, judge| {
        let blue = job.deletion_delay("1 h").apply().await_run("v1");
        let earlier = job.save_manifest();
        job.release(&["v2"]).apply().await_run("v2");
        job.act("abort", &[]);
        let runs = job.runs();
        assert!(runs.len() == 2 && runs[0].started_at == blue.started_at, "{runs:#?}");
        judge.expect("aborted-by-hand", Expected::stuck().because("aborted-change-not-retried"));
        judge.expect_status("revert-after-abort-preview", &job.release(&["v1"]).preview(), 0);
        let later = job.runs();
        assert!(later[1].reached == runs[1].reached && later[0].reached >= runs[0].reached, "{later:#?}");

        let saved = job.act("savepoint", &[])["path"].take();
        let green = job.release(&["v3"]).apply().await_run("v3");
        assert!(green.restored >= later[0].reached, "{green:?} should have the state of blue, which ran on");
        job.wait(&["--until=ready"]).success();
        job.act("promote", &[]);
        assert!(job.namespace.find("flinkdeployment/counter-blue").is_none());

        let points = job.with_storage("restore-points", &["-ojson"]).json()["restorePoints"].take();
        let of_blue = points.as_array().into_iter().flatten().find(|point| point["path"] == saved);
        assert!(
            of_blue.is_some_and(|point| point["exists"] == true) && points[0]["kind"] == "checkpoint",
            "{points:#}"
        );

        job.storage.crash_every_20_seconds();
        job.await_crashes("v3", 2);
        judge.expect("promoted-release-loops", Expected::stuck().because("job-failing"));
        job.storage.stop_crashing();
        let (_, _, new) =
            handover(job, "v1", "rollback", &["--state=before-release", "-f", &earlier, "--accept=state-loss"]);
        assert_eq!(new.restored, green.restored);
    });
}

#[test]
#[ignore = "runs with --all"]
fn an_abort_that_races_the_cutover_leaves_one_job_counting() {
    scenario(&[BLUE_GREEN], |job, _| {
        let mut serving = job.apply().await_run("v1").release;
        for (release, delay) in [("v2", "2 s"), ("v3", "0 s")] {
            let is_blue = job.namespace.find("flinkdeployment/counter-blue").is_some();
            let target = format!("flinkdeployment/counter-{}", if is_blue { "green" } else { "blue" });
            job.deletion_delay(delay).release(&[release]).apply();
            job.kubectl(&["wait", "--for=create", &target, "--timeout=8m"]);
            job.kubectl(&["wait", "--for=jsonpath={.status.jobStatus.state}=RUNNING", &target, "--timeout=8m"]);
            let abort = job.namespace.plugin(["abort", &job.object, "--yes"]).output();
            if abort.status != 0 {
                job.namespace.plugin(["repair", &job.object, "--yes"]).output();
                job.wait(&[]).success();
                release.clone_into(&mut serving);
            }
            job.await_only(&serving);
        }
    });
}
