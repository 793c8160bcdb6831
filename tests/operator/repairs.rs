//! Each repair, from the fault to a job that runs the intended spec with all its state.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::app::{App, DELETION_DELAY, GRACE, PARENT, operator_is_at_least, scenario};
use crate::faults::{self, IMPORTED_STATE, NEXT, publish};
use crate::flink::Fault;
use crate::view::{BLUE, GREEN, View};

const CORRECTED: &str = "pipeline:3";

/// Repairs, lets the user do their part, and expects a transition from a savepoint that the repair made possible.
#[track_caller]
fn expect_fresh_transition(app: &mut App, flags: &[&str], user: impl FnOnce(&mut App)) {
    let before = app.flink.now();
    app.repair(flags);
    user(app);
    app.expect_recovery();
    app.flink.assert_restored_from_after(before);
}

fn does_nothing(_: &mut App) {}

fn corrects_the_image(app: &mut App) {
    app.image(CORRECTED).apply();
}

/// The default repair of a job that is down must start nothing, and make the user's next edit safe.
#[track_caller]
fn expect_safe_correction(app: &mut App) {
    let restored = app.flink.restore_point();
    app.repair(&[]);
    let view = app.view();
    assert!(view.children.iter().all(|child| child["spec"]["job"]["state"] == "suspended"), "{view}");
    assert_eq!(app.flink.restore_point(), restored, "the repair started a job");
    corrects_the_image(app);
    app.expect_recovery();
}

/// Only builds from before 1.14 loop (FLINK-38517). On a release, the same manifest must need no repair.
#[test]
fn ignored_fields() {
    scenario(|app| {
        app.edit(&json!({"podTemplate": {"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": {"team": "a"}}}}));
        faults::running_on_blue(app);
        app.image(NEXT).apply();
        if operator_is_at_least(14) {
            return app.expect_recovery();
        }
        app.until(|view| view.is_ready(GREEN));
        app.expect_cause("ignored-fields-loop");
        app.repair(&[]);
        app.until(|view| view.runs(NEXT));
        app.flink.assert_runs_with_all_state(NEXT);
        // The repair lasts for one transition, so the warning stays.
        app.until_diagnosis(|subject| {
            subject["verdict"] == "at-risk" && subject["findings"][0]["id"] == "ignored-fields-loop"
        });
    });
}

#[test]
fn change_dropped() {
    scenario(|app| {
        faults::change_dropped(app);
        app.expect_cause("change-dropped-not-ready");
        expect_fresh_transition(app, &[], does_nothing);
    });
}

#[test]
fn savepoint_failed() {
    scenario(|app| {
        faults::savepoint_failed(app);
        app.expect_cause("transition-start-failed");
        expect_fresh_transition(app, &[], does_nothing);
    });
}

#[test]
fn record_missing() {
    scenario(|app| {
        faults::record_replaced(app, None);
        app.expect_cause("status-corrupt");
        expect_fresh_transition(app, &[], does_nothing);
    });
}

#[test]
fn record_corrupt() {
    scenario(|app| {
        faults::record_replaced(app, Some(r#"{"spec":{"template":"#));
        app.expect_cause("status-corrupt");
        expect_fresh_transition(app, &[], does_nothing);
    });
}

#[test]
fn abort_then_correction() {
    scenario(|app| {
        faults::aborted_transition(app);
        app.expect_cause("aborted-change-not-retried");
        expect_fresh_transition(app, &[], |app| {
            let view = app.view();
            assert!(view.lacks(GREEN) && view.is_ready(BLUE), "{view}");
            corrects_the_image(app);
        });
    });
}

#[test]
fn abort_then_retry() {
    scenario(|app| {
        faults::aborted_transition(app);
        app.expect_cause("leftover-child");
        publish(app);
        expect_fresh_transition(app, &["--retry"], does_nothing);
    });
}

#[test]
fn abort_after_ready_then_retry() {
    scenario(|app| {
        faults::aborted_after_ready(app);
        app.expect_cause(if operator_is_at_least(16) { "aborted-change-not-retried" } else { "stale-ready-timestamp" });
        expect_fresh_transition(app, &["--retry"], does_nothing);
    });
}

#[test]
fn green_stranded_then_correction() {
    scenario(|app| {
        faults::green_stranded(app);
        app.expect_cause("green-stranded");
        expect_safe_correction(app);
    });
}

#[test]
fn green_stranded_then_retry() {
    scenario(|app| {
        faults::green_stranded(app);
        publish(app);
        app.repair(&["--retry"]);
        app.expect_recovery();
    });
}

#[test]
fn aborted_after_cutover_then_correction() {
    scenario(|app| {
        faults::aborted_after_cutover(app);
        app.expect_cause("aborted-after-cutover");
        expect_safe_correction(app);
    });
}

#[test]
fn aborted_after_cutover_then_retry() {
    scenario(|app| {
        faults::aborted_after_cutover(app);
        app.repair(&["--retry"]);
        app.expect_recovery();
    });
}

#[test]
fn both_suspended_then_correction() {
    scenario(|app| {
        faults::both_children_suspended(app);
        app.expect_cause("both-children-suspended");
        expect_safe_correction(app);
    });
}

#[test]
fn both_suspended_then_retry() {
    scenario(|app| {
        faults::both_children_suspended(app);
        publish(app);
        app.repair(&["--retry"]);
        app.expect_recovery();
    });
}

#[test]
fn first_deploy_aborted_then_correction() {
    scenario(|app| {
        faults::first_deploy_aborted(app);
        app.expect_cause("first-deploy-aborted");
        expect_safe_correction(app);
        assert_eq!(app.flink.restore_point().as_deref(), Some(IMPORTED_STATE));
    });
}

#[test]
fn first_deploy_aborted_then_retry() {
    scenario(|app| {
        faults::first_deploy_aborted(app);
        publish(app);
        app.repair(&["--retry"]);
        app.expect_recovery();
        assert_eq!(app.flink.restore_point().as_deref(), Some(IMPORTED_STATE));
    });
}

#[test]
fn initializing_ignored() {
    scenario(|app| {
        faults::initializing_ignored(app);
        app.expect_cause("initializing-ignored");
        publish(app);
        app.repair(&[]);
        app.expect_recovery();
        assert_eq!(app.flink.restore_point().as_deref(), Some(IMPORTED_STATE));
    });
}

#[test]
fn savepoint_pending() {
    scenario(|app| {
        faults::savepoint_pending(app);
        app.expect_cause("savepoint-pending");
        app.expect_no_repair();
        expect_fresh_transition(app, &["--retry"], does_nothing);
    });
}

#[test]
fn stale_savepoint_trigger() {
    scenario(|app| {
        faults::stale_savepoint_trigger(app);
        app.expect_cause("stale-savepoint-trigger");
        expect_fresh_transition(app, &[], corrects_the_image);
    });
}

#[test]
fn stale_failing() {
    scenario(|app| {
        faults::stale_failing(app);
        app.expect_cause("stale-failing");
        app.repair(&[]);
        // The operator must also agree once it looks.
        app.wake(BLUE);
        app.expect_recovery();
    });
}

#[test]
fn target_child_missing() {
    scenario(|app| {
        faults::target_child_missing(app);
        app.expect_cause("target-child-missing");
        publish(app);
        expect_fresh_transition(app, &["--retry"], does_nothing);
    });
}

#[test]
fn suspended_target_promoted() {
    scenario(|app| {
        faults::target_suspended_by_hand(app);
        app.expect_cause("suspended-target-promoted");
        expect_fresh_transition(app, &[], corrects_the_image);
    });
}

#[test]
fn bad_grace_period() {
    scenario(|app| {
        faults::bad_grace_period(app);
        app.expect_cause("invalid-duration");
        app.repair(&["--retry"]);
        app.option(GRACE, "10 min").apply();
        app.expect_recovery();
    });
}

#[test]
fn savepoint_refused_once() {
    scenario(|app| {
        faults::savepoint_refused(app);
        app.expect_cause("savepoint-trigger-failed");
        expect_fresh_transition(app, &[], does_nothing);
    });
}

/// Someone put the record right by hand, and the controller has not looked since.
#[test]
fn rewritten_but_not_woken() {
    scenario(|app| {
        faults::change_dropped(app);
        let record = app.view().status["lastReconciledSpec"].as_str().unwrap().replace(NEXT, faults::FIRST);
        app.namespace.patch_status(PARENT, &json!({"lastReconciledSpec": record}));
        app.expect_cause("operator-not-reconciling");
        expect_fresh_transition(app, &[], does_nothing);
    });
}

#[test]
fn a_fault_that_returns_is_no_success() {
    scenario(|app| {
        faults::savepoint_failed(app);
        app.flink.inject(Fault::SavepointFails, BLUE);
        let output = app.plugin("repair", &["--yes", "-ojson"]);
        assert_eq!(output.expect_status(1).json()["plans"][0]["outcome"], "not-helped");
        assert!(!output.stderr.contains("bluegreen undo"), "{output}");
    });
}

#[test]
fn stale_ready_timestamp_during_the_delay() {
    scenario(|app| {
        faults::running_on_blue(app);
        let stale = (Timestamp::now() - SignedDuration::from_mins(1)).to_string();
        app.namespace.patch_status(PARENT, &json!({"deploymentReadyTimestamp": stale}));
        app.option(DELETION_DELAY, "1 h").image(NEXT).apply();
        app.until(|view| view.is_ready(GREEN));
        app.expect_cause("stale-ready-timestamp");
        let output = app.plugin("repair", &["--yes", "--timeout=15s", "-ojson"]);
        assert_eq!(output.success().json()["plans"][0]["outcome"], "under-way");
        app.until(View::has_seen_target_ready);
        app.option(DELETION_DELAY, "0 s").apply();
        app.expect_recovery();
    });
}

/// A correction arrives while the active job is down, so that no repair can come before it.
fn hold_a_correction(app: &mut App) {
    faults::aborted_transition(app);
    app.flink.inject(Fault::JobRestarting, BLUE);
    app.until(|view| view.job_is(BLUE, "RESTARTING"));
    corrects_the_image(app);
    app.expect_cause("change-held-not-ready");
}

#[test]
fn held_change_by_the_first_advice() {
    scenario(|app| {
        hold_a_correction(app);
        let report = app.plugin("diagnose", &["-ojson"]).json();
        let words = shlex::split(report["subjects"][0]["todo"][0]["command"].as_str().unwrap()).unwrap();
        app.namespace.kubectl(&words[1..]).output().success();
        let before = app.flink.now();
        app.flink.lift(Fault::JobRestarting, BLUE);
        app.expect_recovery();
        app.flink.assert_restored_from_after(before);
    });
}

#[test]
fn held_change_without_it_is_told_afterwards() {
    scenario(|app| {
        hold_a_correction(app);
        app.flink.lift(Fault::JobRestarting, BLUE);
        app.until(|view| view.runs(CORRECTED));
        app.expect_cause("resumed-stale-state");
    });
}
