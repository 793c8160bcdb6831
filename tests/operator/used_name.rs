//! A child that went without its cleanup lives on in the operator's memory, and spoils the next of its name.

use std::time::Duration;

use serde_json::json;

use crate::app::{
    App, DELETION_DELAY, PARENT, operator_is_at_least, restart_operator, scenario, scenario_with_restart,
};
use crate::faults::{self, NEXT};
use crate::flink::Fault;
use crate::server::eventually;
use crate::view::{BLUE, GREEN};

const THIRD: &str = "pipeline:3";

/// The next release is written onto the old blue while that is still terminating, which drops its finalizer.
fn release_onto_terminating_blue(app: &mut App) {
    faults::retired_child_terminating(app);
    if !operator_is_at_least(16) {
        // These stay in the transition until blue is gone, so somebody ends it by hand.
        app.namespace.patch_status(PARENT, &json!({"blueGreenState": "ACTIVE_GREEN", "savepointTriggerId": null}));
    }
    app.until(|view| view.is_in("ACTIVE_GREEN"));
    app.image(THIRD).apply();
    app.until(|view| view.is_in("TRANSITIONING_TO_BLUE") && view.lacks(BLUE));
    app.flink.lift(Fault::CleanupBlocked, BLUE);
}

#[track_caller]
fn expect_refusal(app: &App) {
    let refusal = app.plugin("repair", &["--retry", "--yes"]);
    assert!(refusal.expect_status(1).stdout.contains("kubectl rollout restart"), "{refusal}");
    app.expect_no_repair();
    app.plugin("abort", &["--yes"]).expect_status(1);
}

/// With no garbage collector here, nothing else removes what the skipped cleanup left.
fn collect_garbage(app: &App, child: &str) {
    app.namespace.kubectl(["delete", "deployment,pod", "-l", &format!("app={child}")]).output().success();
}

#[test]
fn the_repair_waits_for_a_restart_of_the_operator() {
    scenario_with_restart(|app| {
        release_onto_terminating_blue(app);
        app.expect_cause("target-child-missing");
        expect_refusal(app);
        collect_garbage(app, BLUE);

        let before = app.flink.now();
        restart_operator();
        app.repair(&["--retry"]);
        app.expect_recovery();
        app.flink.assert_restored_from_after(before);
    });
}

#[test]
fn a_finalizer_that_was_removed_by_hand_is_refused_too() {
    scenario(|app| {
        faults::stalled_transition(app);
        app.flink.inject(Fault::CleanupBlocked, GREEN);
        app.namespace.delete("flinkdep/orders-green");
        eventually(Duration::from_mins(1), || {
            let count =
                app.namespace.kubectl(["get", "events", "--field-selector=reason=Cleanup", "-ojson"]).output().json();
            if count["items"][0]["count"].as_u64() > Some(2) { Ok(()) } else { Err("the cleanup is not tried again") }
        });
        app.namespace.patch("flinkdep/orders-green", &json!({"metadata": {"finalizers": null}}));
        app.until(|view| view.lacks(GREEN));
        app.flink.lift(Fault::CleanupBlocked, GREEN);
        faults::publish(app);
        app.expect_cause("target-child-missing");
        expect_refusal(app);
    });
}

#[test]
fn a_job_that_ignored_its_savepoint_is_never_called_healthy() {
    scenario(|app| {
        release_onto_terminating_blue(app);
        app.option(DELETION_DELAY, "10 min").apply();
        app.plugin("repair", &["--retry", "--yes", "--no-wait", "--operator-restarted"]).success();
        app.until(|view| view.is_ready(BLUE));
        app.expect_cause("savepoint-ignored");
        assert_eq!(app.view().child(GREEN)["spec"]["image"], NEXT);

        app.option(DELETION_DELAY, "0s").apply();
        app.until(|view| view.runs(THIRD));
        app.expect_cause("savepoint-ignored");
    });
}
