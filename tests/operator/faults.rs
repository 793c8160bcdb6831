//! Drives the operator into each fault, from an empty namespace.
//!
//! The job starts on `pipeline:1`, and the change that goes wrong is to [`NEXT`]. Each function returns once the fault has
//! settled and what provoked it is over, except that an image stays missing until a test [`publish`]es it.

use serde_json::json;

use crate::app::{App, DELETION_DELAY, GRACE, INTERVAL, PARENT, operator_is_at_least};
use crate::flink::Fault;
use crate::view::{BLUE, GREEN, View};

pub const FIRST: &str = "pipeline:1";
pub const NEXT: &str = "pipeline:2";
/// The restore point in the manifest of a job that has yet to run here.
pub const IMPORTED_STATE: &str = "s3://state/savepoints/imported";

pub fn publish(app: &App) {
    app.flink.lift(Fault::ImageMissing, NEXT);
}

pub fn running_on_blue(app: &mut App) {
    app.apply();
    app.until(|view| view.runs(FIRST));
}

pub fn running_on_green(app: &mut App) {
    running_on_blue(app);
    app.edit(&json!({"job": {"parallelism": 4}})).apply();
    app.until(|view| view.is_in("ACTIVE_GREEN") && view.runs(FIRST));
}

/// Applies an edit that the operator passes on to a child, and that the child ignores.
pub fn harmless_edit(app: &mut App) {
    let minutes = app.namespace.get(PARENT)["metadata"]["generation"].take();
    app.edit(&json!({"flinkConfiguration": {"job.autoscaler.stabilization.interval": format!("{minutes} min")}}))
        .apply();
}

/// Has the operator abort the transition to `target`, which must not be ready.
///
/// An edit renews the deadline, so one under a short grace period ends the wait. A short period from the start would
/// race with the steps before this one on a busy machine.
fn run_out_of_time(app: &mut App, target: &str) {
    harmless_edit(app.option(GRACE, "1s"));
    app.until(|view| view.has_error("Aborting deployment") && view.is_suspended(target));
    app.option(GRACE, "10 min").apply();
}

fn apply_missing_image(app: &mut App, target: &str) {
    app.flink.inject(Fault::ImageMissing, NEXT);
    app.image(NEXT).apply();
    app.until(|view| view.cannot_start(target));
}

/// Green cannot pull its image, and the deadline is far off.
pub fn stalled_transition(app: &mut App) {
    running_on_blue(app);
    apply_missing_image(app, GREEN);
}

/// Blue runs on, and green, which never started, is left over.
pub fn aborted_transition(app: &mut App) {
    stalled_transition(app);
    run_out_of_time(app, GREEN);
}

/// Green ran, but began to restart during the deletion delay. Before 1.16 that leaves the ready timestamp set.
pub fn aborted_after_ready(app: &mut App) {
    running_on_blue(app);
    app.image(NEXT).option(DELETION_DELAY, "10 min").apply();
    app.until(|view| view.is_ready(GREEN) && view.has_seen_target_ready());
    app.flink.inject(Fault::JobRestarting, GREEN);
    app.until(|view| view.job_is(GREEN, "RESTARTING"));
    run_out_of_time(app, GREEN);
    app.flink.lift(Fault::JobRestarting, GREEN);
    app.option(DELETION_DELAY, "2s").apply();
}

/// Green has taken over, and blue was deleted but cannot go until [`Fault::CleanupBlocked`] is lifted.
pub fn retired_child_terminating(app: &mut App) {
    running_on_blue(app);
    app.flink.inject(Fault::CleanupBlocked, BLUE);
    app.image(NEXT).apply();
    app.until(|view| view.child(BLUE)["metadata"]["deletionTimestamp"].is_string());
}

/// Green restarted before the retired blue was gone.
///
/// From 1.16 the transition ends with the deletion, so there a status edit reopens it. The abort is the operator's.
pub fn aborted_after_cutover(app: &mut App) {
    retired_child_terminating(app);
    app.flink.inject(Fault::JobRestarting, GREEN);
    app.until(|view| view.job_is(GREEN, "RESTARTING"));
    if operator_is_at_least(16) {
        app.namespace.patch_status(PARENT, &json!({"blueGreenState": "TRANSITIONING_TO_GREEN"}));
    }
    run_out_of_time(app, GREEN);
    app.flink.lift(Fault::JobRestarting, GREEN);
    app.flink.lift(Fault::CleanupBlocked, BLUE);
    app.until(|view| view.lacks(BLUE));
}

/// After an abort, a harmless edit pushed the aborted image onto blue, which was aborted in its turn.
pub fn both_children_suspended(app: &mut App) {
    aborted_transition(app);
    // With no delay, blue's old readiness would end the patch and delete the leftover.
    harmless_edit(app.option(DELETION_DELAY, "10 min"));
    app.until(|view| view.cannot_start(BLUE));
    run_out_of_time(app, BLUE);
    app.option(DELETION_DELAY, "0s").apply();
}

/// Green was suspended, then resumed on an image that is missing.
pub fn green_stranded(app: &mut App) {
    running_on_green(app);
    app.job_state("suspended").apply();
    app.until(|view| view.is_suspended(GREEN) && view.is_in("ACTIVE_GREEN"));
    apply_missing_image(app.job_state("running"), GREEN);
    run_out_of_time(app, GREEN);
}

pub fn first_deploy_aborted(app: &mut App) {
    apply_missing_image(app.edit(&json!({"job": {"initialSavepointPath": IMPORTED_STATE}})), BLUE);
    run_out_of_time(app, BLUE);
}

/// After an aborted first deployment the user suspends and resumes, in the hope of a retry.
pub fn initializing_ignored(app: &mut App) {
    first_deploy_aborted(app);
    app.job_state("suspended").apply();
    app.until(|view| view.is("INITIALIZING_BLUE", "SUSPENDED"));
    app.job_state("running").apply();
    app.until_pass(|pass| pass.parent["spec"]["template"]["spec"]["job"]["state"] == "running");
}

/// The change arrives while blue restarts, and blue goes on restarting.
pub fn change_dropped_while_down(app: &mut App) {
    active_child_restarting(app);
    app.image(NEXT).apply();
    app.until(|view| view.has_error("is not READY"));
}

pub fn change_dropped(app: &mut App) {
    change_dropped_while_down(app);
    app.flink.lift(Fault::JobRestarting, BLUE);
    app.until(|view| view.is_ready(BLUE));
}

pub fn active_child_restarting(app: &mut App) {
    running_on_blue(app);
    app.flink.inject(Fault::JobRestarting, BLUE);
    app.until(|view| view.job_is(BLUE, "RESTARTING"));
}

/// Applies the change while blue's savepoints have this fault.
fn change_under(app: &mut App, fault: Fault, reached: impl Fn(&View) -> bool) {
    running_on_blue(app);
    app.flink.inject(fault, BLUE);
    app.image(NEXT).apply();
    app.until(reached);
    app.flink.lift(fault, BLUE);
}

pub fn savepoint_failed(app: &mut App) {
    change_under(app, Fault::SavepointFails, |view| view.has_error("Could not start Transition"));
}

pub fn savepoint_refused(app: &mut App) {
    change_under(app, Fault::SavepointRefused, |view| view.has_error("Could not trigger Savepoint"));
}

pub fn savepoint_pending(app: &mut App) {
    app.edit(&json!({"flinkConfiguration": {"execution.checkpointing.timeout": "5s"}}));
    change_under(app, Fault::SavepointHangs, |view| view.is_in("SAVEPOINTING_BLUE"));
}

/// The change was reverted while its savepoint was under way.
pub fn stale_savepoint_trigger(app: &mut App) {
    running_on_blue(app);
    app.flink.inject(Fault::SavepointSlow, BLUE);
    app.image(NEXT).apply();
    app.until(|view| view.is_in("SAVEPOINTING_BLUE"));
    app.image(FIRST).apply();
    app.until_pass(|pass| pass.parent["spec"]["template"]["spec"]["image"] == FIRST);
    app.flink.lift(Fault::SavepointSlow, BLUE);
    app.until(|view| view.is_in("ACTIVE_BLUE"));
}

/// A change that failed before it was recorded has been reverted.
pub fn stale_failing(app: &mut App) {
    running_on_blue(app);
    app.flink.inject(Fault::SavepointRefused, BLUE);
    app.image(NEXT).apply();
    app.until(|view| view.has_error("Could not trigger Savepoint"));
    app.image(FIRST).apply();
    app.until_pass(|pass| pass.parent["spec"]["template"]["spec"]["image"] == FIRST);
    app.flink.lift(Fault::SavepointRefused, BLUE);
}

/// No operator writes such a record, so a status edit does, as a person's might. A change follows.
pub fn record_replaced(app: &mut App, record: Option<&str>) {
    running_on_blue(app);
    app.namespace.patch_status(PARENT, &json!({"lastReconciledSpec": record}));
    app.image(NEXT).apply();
    app.until_it_throws();
}

/// The user deleted a target that would not start.
pub fn target_child_missing(app: &mut App) {
    stalled_transition(app);
    app.namespace.delete("flinkdep/orders-green");
    app.until(|view| view.lacks(GREEN));
}

/// The user suspended a target that would not start.
pub fn target_suspended_by_hand(app: &mut App) {
    stalled_transition(app);
    app.namespace.patch("flinkdep/orders-green", &json!({"spec": {"job": {"state": "suspended"}}}));
    app.until(|view| view.is("ACTIVE_GREEN", "SUSPENDED"));
}

/// Green was created, but the grace period did not parse, so nothing watches it.
pub fn bad_grace_period(app: &mut App) {
    running_on_blue(app);
    app.image(NEXT).option(GRACE, "10mins").apply();
    app.until(|view| view.has_error("Could not start Transition") && view.is_ready(GREEN));
}

pub fn bad_reschedule_interval(app: &mut App) {
    running_on_blue(app);
    app.image(NEXT).option(INTERVAL, "1m30s").apply();
    app.until_it_throws();
}
