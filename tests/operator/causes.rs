//! Faults whose remedy is the user's: the plugin names them and writes nothing.

use serde_json::json;

use crate::app::{App, DELETION_DELAY, INTERVAL, PARENT, scenario};
use crate::faults::{self, FIRST, NEXT};
use crate::flink::Fault;
use crate::view::{BLUE, GREEN};

#[track_caller]
fn expect_advice_only(app: &App, cause: &str) {
    app.expect_cause(cause);
    app.expect_no_repair();
}

#[test]
fn change_held() {
    scenario(|app| {
        faults::change_dropped_while_down(app);
        app.image("pipeline:3").apply();
        expect_advice_only(app, "change-held-not-ready");
        app.flink.lift(Fault::JobRestarting, BLUE);
        app.expect_recovery();
    });
}

#[test]
fn bad_reschedule_interval() {
    scenario(|app| {
        faults::bad_reschedule_interval(app);
        expect_advice_only(app, "invalid-duration");
        app.option(INTERVAL, "2s").apply();
        app.expect_recovery();
    });
}

#[test]
fn bad_deletion_delay() {
    scenario(|app| {
        faults::running_on_blue(app);
        app.image(NEXT).option(DELETION_DELAY, "1.5s").apply();
        app.until(|view| view.is_ready(GREEN));
        expect_advice_only(app, "invalid-duration");
        app.option(DELETION_DELAY, "2s").apply();
        app.expect_recovery();
    });
}

#[test]
fn children_missing() {
    scenario(|app| {
        faults::running_on_blue(app);
        app.namespace.delete("flinkdep/orders-blue");
        app.until(|view| view.lacks(BLUE));
        expect_advice_only(app, "children-missing");
    });
}

/// The survivor is the leftover of an abort, so its state is old.
#[test]
fn active_child_missing() {
    scenario(|app| {
        faults::aborted_transition(app);
        app.namespace.delete("flinkdep/orders-blue");
        app.until(|view| view.lacks(BLUE));
        expect_advice_only(app, "active-child-missing");
    });
}

#[test]
fn active_child_suspended() {
    scenario(|app| {
        faults::green_stranded(app);
        app.namespace.patch_status(PARENT, &json!({"blueGreenState": "ACTIVE_GREEN"}));
        app.wake(GREEN);
        expect_advice_only(app, "active-child-suspended");
    });
}

#[test]
fn child_identity_broken() {
    scenario(|app| {
        faults::running_on_blue(app);
        let label = json!({"metadata": {"labels": {"flink/blue-green-deployment-type": "blue"}}});
        app.namespace.patch("flinkdep/orders-blue", &label);
        app.until_it_throws();
        app.expect_cause("child-identity-broken");
    });
}

#[test]
fn template_without_a_job() {
    scenario(|app| {
        app.edit(&json!({"job": null})).apply();
        app.until_it_throws();
        expect_advice_only(app, "child-write-refused");
    });
}

/// The child's controller rejects rollback without high availability, and the old job's readiness ends the patch.
#[test]
fn patch_not_applied() {
    scenario(|app| {
        faults::running_on_blue(app);
        let invalid = json!({"kubernetes.operator.deployment.rollback.enabled": "true"});
        app.edit(&json!({"flinkConfiguration": invalid})).apply();
        app.until(|view| view.is("ACTIVE_BLUE", "RUNNING") && view.child(BLUE)["status"]["error"].is_string());
        expect_advice_only(app, "patch-not-applied");
    });
}

#[test]
fn retired_child_left_to_finish() {
    scenario(|app| {
        faults::retired_child_terminating(app);
        app.expect_no_repair();
        app.flink.lift(Fault::CleanupBlocked, BLUE);
        app.expect_recovery();
    });
}

/// No fault at all: each kind of edit once, so that the model meets the rows that they take.
#[test]
fn ordinary_changes() {
    scenario(|app| {
        faults::stalled_transition(app);
        app.image("pipeline:3").option(DELETION_DELAY, "3s").apply();
        app.expect_recovery();

        app.job_state("suspended").apply();
        app.until(|view| view.is_in("ACTIVE_GREEN") && view.is_suspended(GREEN));
        app.job_state("running").apply();
        app.expect_recovery();

        let restore_point = app.flink.restore_point();
        app.image(FIRST)
            .edit(&json!({"job": {"savepointRedeployNonce": 1, "initialSavepointPath": restore_point}}))
            .apply();
        app.until(|view| view.runs(FIRST));
        assert_eq!(app.flink.restore_point(), restore_point);

        faults::publish(app);
        app.image(NEXT).edit(&json!({"job": {"upgradeMode": "stateless", "initialSavepointPath": null}})).apply();
        app.until(|view| view.runs(NEXT));
        assert_eq!(app.flink.restore_point(), None);
    });
}
