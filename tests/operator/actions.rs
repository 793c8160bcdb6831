//! The actions that edit a job's spec, each killed after every write.

use serde_json::json;

use crate::app::{App, PATIENCE, scenario};
use crate::faults::{self, FIRST, NEXT};
use crate::flink::{Event, Fault, Flink, Moment, What};
use crate::killing::killed_after_each_write;
use crate::plain;
use crate::server::{Namespace, eventually};
use crate::view::GREEN;

const ACCEPT_LOSS: &str = "--accept=state-loss";

/// The one job that has started since.
#[track_caller]
fn only_start(flink: &Flink, since: Moment) -> Event {
    let starts = eventually(PATIENCE, || {
        Some(flink.since(since, What::Started)).filter(|it| !it.is_empty()).ok_or("no job started")
    });
    assert_eq!(starts.len(), 1, "{starts:#?}");
    starts[0].clone()
}

/// Green took over, and now keeps restarting. Gives the savepoint of the cutover.
fn crashing_release(app: &mut App) -> Option<String> {
    faults::running_on_blue(app);
    app.image(NEXT).apply();
    app.until(|view| view.runs(NEXT));
    app.flink.inject(Fault::JobRestarting, NEXT);
    app.until(|view| view.job_is(GREEN, "RESTARTING"));
    app.flink.restore_point()
}

/// Runs an action on a plain or session job, which must succeed.
#[track_caller]
fn act(namespace: &Namespace, args: &[&str]) -> serde_json::Value {
    let (output, killed) = killed_after_each_write(namespace, &[args, &["-ojson"]].concat());
    assert!(output.status == 0 && killed > 0, "{output}");
    output.json()["plans"][0].take()
}

#[test]
fn a_parent_is_restarted_suspended_resumed_and_restored() {
    scenario(|app| {
        faults::running_on_blue(app);
        let saved = app.act("savepoint", &["-ojson"], 1).json()["plans"][0]["path"].as_str().map(str::to_owned);
        let before = app.flink.now();
        app.act("restart", &[], 1);
        assert_eq!(only_start(&app.flink, before).cluster, GREEN);
        let rollback =
            |app: &App| app.plugin("rollback", &["--state=before-release", "--image=pipeline:0", "--dry-run"]);
        let warned = rollback(app);
        assert!(warned.success().stdout.contains("restart after the release"), "{warned}");
        app.act("suspend", &[], 1);
        assert!(app.flink.running().is_empty());
        app.act("resume", &[], 1);
        app.expect_recovery();

        let before = app.flink.now();
        let from = format!("--from={}", saved.as_deref().expect("the path is printed"));
        app.plugin("restore", &[&from, "--yes", "--accept=unchecked-path"]).expect_status(2);
        let restore = app.act("restore", &[&from, "--accept=unchecked-path", "-ojson", ACCEPT_LOSS], 3);
        app.until(|view| view.runs(FIRST) && view.lacks(GREEN));
        assert_eq!(only_start(&app.flink, before).savepoint, saved);
        assert_eq!(restore.json()["plans"][0]["wayBack"], json!(app.flink.since(before, What::Saved)[0].savepoint));
        let refused = rollback(app);
        assert!(refused.expect_status(1).stdout.contains("last started by a restore"), "{refused}");
    });
}

#[test]
fn a_crashing_release_is_rolled_back_with_its_state() {
    scenario(|app| {
        crashing_release(app);
        let unknown = app.plugin("rollback", &["--state=current", "--yes"]);
        assert!(unknown.expect_status(1).stdout.contains("no longer holds the previous spec"), "{unknown}");
        let before = app.flink.now();
        app.act("rollback", &["--state=current", "--image", FIRST], 3);
        assert_eq!(only_start(&app.flink, before).image, FIRST);
        app.image(FIRST).gate().success();
        app.expect_recovery();
    });
}

#[test]
fn a_crashing_release_is_rolled_back_to_the_cutover() {
    scenario(|app| {
        let (cutover, before) = (crashing_release(app), app.flink.now());
        app.act("rollback", &["--state=before-release", "--image", FIRST, ACCEPT_LOSS], 4);
        app.until(|view| view.runs(FIRST) && view.is_ready(GREEN));
        // The parent's next write in place must not deploy it from there once more.
        faults::harmless_edit(app.image(FIRST));
        app.plugin("wait", &[]).success();
        assert_eq!(only_start(&app.flink, before).savepoint, cutover);
    });
}

#[test]
fn a_plain_job_and_a_session_job_keep_their_state() {
    plain::scenario(|site| {
        site.application().apply("deploy empty").until("RUNNING");
        site.session_cluster().apply("deploy").until("READY");
        site.session_job().apply("deploy empty").until("RUNNING");
        for job in ["flinkdep/orders", "sessionjob/report"] {
            let saved = act(&site.namespace, &["savepoint", job])["path"].take();
            for verbs in [&["restart"][..], &["suspend", "resume"]] {
                let before = site.flink.now();
                for verb in verbs {
                    act(&site.namespace, &[verb, job]);
                }
                assert_eq!(
                    only_start(&site.flink, before).savepoint,
                    site.flink.since(before, What::Saved)[0].savepoint
                );
            }
            let (before, path) = (site.flink.now(), saved.as_str().expect("the path is printed"));
            act(&site.namespace, &["restore", job, "--from", path, ACCEPT_LOSS]);
            assert_eq!(only_start(&site.flink, before).savepoint.as_deref(), Some(path));
        }
    });
}

#[test]
fn a_rollback_finds_the_last_stable_spec() {
    plain::scenario(|site| {
        let mut job = site.application();
        job.apply("deploy empty").until("RUNNING");
        site.flink.inject(Fault::ImageMissing, NEXT);
        job.edit(&json!({"image": NEXT, "jobManager": {"resource": {"cpu": 2}}}))
            .apply("upgrade new-savepoint")
            .until("ERROR");
        act(&site.namespace, &["rollback", "orders", "--state=current"]);
        site.flink.assert_runs_with_all_state(FIRST);
        let spec = site.namespace.get("flinkdep/orders")["spec"].take();
        assert_eq!(
            (&spec["jobManager"]["resource"]["cpu"], &spec["job"]["upgradeMode"]),
            (&json!(1), &json!("savepoint"))
        );
    });
}

#[test]
fn no_state_is_dropped_if_the_way_back_fails() {
    plain::scenario(|site| {
        site.application().apply("deploy empty").until("RUNNING");
        site.flink.inject(Fault::SavepointFails, "orders");
        let restore = ["restore", "orders", "--from=s3://state/old", "--accept=state-loss,unchecked-path", "--yes"];
        let output = site.namespace.plugin(restore).output();
        assert!(output.expect_status(2).stderr.contains("--no-savepoint"), "{output}");
        assert!(site.namespace.get("flinkdep/orders")["spec"]["job"]["savepointRedeployNonce"].is_null());
        site.namespace.plugin(["savepoint", "orders", "--yes"]).output().expect_status(1);
    });
}

#[test]
fn the_edit_that_wakes_the_operator_restarts_nothing() {
    plain::scenario(|site| {
        let mut job = site.application();
        job.apply("deploy empty").until("RUNNING");
        let before = site.flink.now();
        job.option("wake", "2026-12-25T03:10:00Z").apply("patch-in-place").until("RUNNING");
        assert!(site.flink.since(before, What::Stopped).is_empty());
    });
}
