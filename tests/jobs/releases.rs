//! After each action, the team's next release goes through with its own tool, and keeps the count.

use crate::job::{FLINK_2, Job, scenario};
use crate::shipping::{Shipper, Tool};
use crate::user::User;

fn take_each_action(job: &Job, tool: Tool) {
    let (shipper, user) = (Shipper { tool, namespace: &job.namespace }, User::administrator(job));
    let release = |name: &str| {
        job.release(&[name]);
        shipper.preview(&job.manifest(), "at-risk").success();
        shipper.release(&job.manifest()).success();
        let (old, new) = job.await_handover(name);
        new.assert_resumes(&old);
        job.wait(&[]).success();
    };
    shipper.release(&job.manifest()).success();
    job.await_run("v1");
    job.wait(&[]).success();

    let saved = user.act("suspend", &["--savepoint"])["path"].take();
    let saved_count = job.last_run().reached;
    user.act("resume", &[]);
    job.await_run("v1");
    user.act("rollback", &["--state=current", "-f", &job.release(&["v0"]).save_manifest()]);
    job.await_run("v0");
    release("v2");

    user.act("restore", &["--from", saved.as_str().expect("the path is printed"), "--accept=state-loss"]);
    assert_eq!(job.await_run("v2").restored, saved_count);
    release("v3");

    user.act("restore", &["--from=none", "--accept=state-loss"]);
    assert_eq!(job.await_run("v3").restored, 0);
    release("v4");
}

#[test]
#[ignore = "runs with --all"]
fn helm_3_keeps_the_count() {
    scenario(&[], |job, _| take_each_action(job, Tool::Helm3));
}

#[test]
#[ignore = "runs with --all"]
fn helm_4_keeps_the_count() {
    scenario(&[FLINK_2], |job, _| take_each_action(job, Tool::Helm4));
}

#[test]
#[ignore = "runs with --all"]
fn a_server_side_apply_keeps_the_count() {
    scenario(&[], |job, _| take_each_action(job, Tool::ServerSideApply));
}

#[test]
#[ignore = "runs with --all"]
fn state_is_skipped_for_one_start_only() {
    scenario(&[], |job, _| {
        job.apply().await_run("v1");
        job.release(&["v2", "OTHER_UID"]).apply().await_log("Cannot map checkpoint/savepoint state");
        let flags = ["--from=latest", "--allow-non-restored-state", "--accept=state-unproven", "--yes"];
        let restore = job.with_storage("restore", &flags);
        assert!(restore.success().stdout.contains("Flink skipped the state of"), "{restore}");
        assert_eq!(job.await_run("v2").restored, 0);
        job.namespace.plugin(["diagnose", &job.object]).output().success();

        job.release(&["v3"]).preview().success();
        job.apply().await_log("Cannot map checkpoint/savepoint state");
        assert_eq!(job.last_run().release, "v2", "the next release should not have skipped state");
    });
}
