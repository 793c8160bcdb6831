//! The autoscaler's overrides are in the operator's records and not in the spec, and they are no release.

use serde_json::json;

use crate::diagnosis::Expected;
use crate::job::{AUTOSCALED, Job, scenario};
use crate::ledger::Run;
use crate::user::User;

const OVERRIDES: &str = "pipeline.jobvertex-parallelism-overrides";
const GOOD_IMAGE: &str = "registry.example.com/counter-flink1:v1";
const BAD_IMAGE: &str = "registry.example.com/counter-flink1:bad";

/// Waits for the autoscaler to restart the job, and for the operator to call that stable.
fn await_rescale(job: &Job) {
    let (old, new) = job.await_handover("v1");
    new.assert_resumes(&old);
    job.await_field(&job.object, "/status/reconciliationStatus/lastStableSpec", OVERRIDES);
}

fn release_the_bad_image(job: &Job) -> Run {
    let release = job.edit(&json!({"image": BAD_IMAGE})).apply().await_run("v1");
    job.await_field(&job.object, "/status/reconciliationStatus/lastStableSpec", BAD_IMAGE);
    release
}

/// Gives the run that a rollback started.
#[track_caller]
fn await_the_good_image(job: &Job) -> Run {
    let images = job.kubectl(&["get", "pods", "-ojsonpath={.items[*].spec.containers[*].image}"]).stdout;
    assert!(images.contains(GOOD_IMAGE) && !images.contains(BAD_IMAGE), "the pods run {images}");
    let spec = job.namespace.get(&job.object)["spec"].take();
    assert!(!spec.to_string().contains(OVERRIDES), "the spec has the autoscaler's overrides: {spec:#}");
    job.await_run("v1")
}

/// Runs a rollback that may be refused, and gives its run if it was not.
#[track_caller]
fn roll_back_unless_refused(job: &Job, flags: &[&str]) -> Option<Run> {
    let user = User::administrator(job);
    if user.run("rollback", &[flags, &["--dry-run"]].concat()).status == 1 {
        user.expect_refusal("rollback", flags);
        return None;
    }
    user.act("rollback", flags);
    Some(await_the_good_image(job))
}

#[test]
#[ignore = "runs with --all"]
fn a_rollback_of_a_rescaled_job_brings_the_old_image_back() {
    scenario(&[AUTOSCALED], |job, judge| {
        job.apply().await_run("v1");
        await_rescale(job);
        judge.expect("autoscaled", Expected::healthy());

        let release = release_the_bad_image(job);
        let flags = ["--state=before-release", "--image", GOOD_IMAGE, "--accept=state-loss"];
        User::administrator(job).act("rollback", &flags);
        assert_eq!(await_the_good_image(job).restored, release.restored);

        // Both records now have the bad image, so only an Event could still name the earlier one.
        let release = release_the_bad_image(job);
        if let Some(run) = roll_back_unless_refused(job, &["--state=current"]) {
            assert!(run.restored >= release.reached, "{run:?} lacks what {release:?} wrote");
        }
    });
}

#[test]
#[ignore = "runs with --all"]
fn the_savepoint_of_a_rescale_is_not_the_one_from_before_the_release() {
    scenario(&[AUTOSCALED], |job, _| {
        job.setting("job.autoscaler.enabled", "false").apply().await_run("v1");
        let release = release_the_bad_image(job.setting("job.autoscaler.enabled", "true"));
        await_rescale(job);

        let flags = ["--state=before-release", "--image", GOOD_IMAGE, "--accept=state-loss"];
        let run = roll_back_unless_refused(job, &flags).unwrap_or_else(|| {
            let oldest = ["--sort-by=.metadata.creationTimestamp", "-ojsonpath={.items[0].status.path}"];
            let path = job.kubectl(&[&["get", "flinkstatesnapshots"], &oldest[..]].concat()).stdout;
            User::administrator(job).act("rollback", &[&flags[..], &["--from", &path]].concat());
            await_the_good_image(job)
        });
        assert_eq!(run.restored, release.restored, "{run:?} has state that the bad release wrote");
    });
}
