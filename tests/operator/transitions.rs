//! `abort` and `promote`, each killed after every write.

use std::thread;
use std::time::Duration;

use crate::app::{App, DELETION_DELAY, PARENT, scenario};
use crate::faults::{self, FIRST, NEXT};
use crate::flink::{Fault, What};
use crate::view::{BLUE, GREEN};

fn both_running(app: &mut App) {
    faults::running_on_blue(app);
    app.image(NEXT).option(DELETION_DELAY, "10 min").apply();
    app.until(|view| view.is_ready(GREEN) && view.has_seen_target_ready());
}

/// Blue's first job runs on alone, also after a sync of the aborted manifest. The revert is safe.
fn expect_abort(app: &mut App, writes: usize) {
    app.act("abort", &[], writes);
    let passes = app.flink.passes().len();
    app.apply();
    app.wake(BLUE);
    app.until(|view| app.flink.passes().len() > passes && view.is_in("ACTIVE_BLUE") && view.lacks(GREEN));
    let running = app.flink.running();
    assert!(running.len() == 1 && running[0].job == app.flink.events()[0].job, "{running:?}");
    assert!(app.plugin("abort", &["--yes"]).success().stdout.contains("nothing to write"));

    let before = app.flink.now();
    app.image(FIRST).option(DELETION_DELAY, "0s").gate().success();
    app.apply();
    app.until(|view| view.runs(FIRST));
    app.flink.assert_restored_from_after(before);
}

#[test]
fn a_target_that_cannot_start_is_aborted() {
    scenario(|app| {
        faults::stalled_transition(app);
        expect_abort(app, 2);
    });
}

#[test]
fn a_target_that_runs_is_aborted_where_a_revert_would_not_do() {
    scenario(|app| {
        both_running(app);
        let revert = app.image(FIRST).gate();
        assert!(revert.expect_status(1).stdout.contains("bluegreen abort"), "{revert}");
        assert!(
            app.plugin("rollback", &["--state=current", "--yes"]).expect_status(1).stdout.contains("bluegreen abort")
        );
        expect_abort(app.image(NEXT), 2);
    });
}

#[test]
fn a_target_that_crashes_is_aborted() {
    scenario(|app| {
        both_running(app);
        app.flink.inject(Fault::JobRestarting, NEXT);
        app.until(|view| view.job_is(GREEN, "RESTARTING"));
        app.plugin("promote", &["--yes"]).expect_status(1);
        expect_abort(app, 2);
    });
}

#[test]
fn a_transition_is_aborted_during_its_savepoint() {
    scenario(|app| {
        faults::running_on_blue(app);
        app.flink.inject(Fault::SavepointHangs, BLUE);
        app.image(NEXT).apply();
        app.until(|view| view.is_in("SAVEPOINTING_BLUE"));
        app.flink.lift(Fault::SavepointHangs, BLUE);
        expect_abort(app, 1);
    });
}

#[test]
fn what_the_operators_own_abort_leaves_is_cleared() {
    scenario(|app| {
        faults::aborted_transition(app);
        expect_abort(app, 1);
    });
}

#[test]
fn an_abort_that_races_the_cutover_leaves_a_job() {
    scenario(|app| {
        faults::running_on_blue(app);
        for (release, millis) in (2..).zip([0, 400, 700, 850, 1000, 1300]) {
            let (old, image) = (app.flink.running().remove(0), format!("pipeline:{release}"));
            app.image(&image).option(DELETION_DELAY, "1s").apply();
            app.until_pass(|pass| {
                pass.children
                    .iter()
                    .any(|it| it["spec"]["image"] == *image && it["status"]["lifecycleState"] == "STABLE")
            });
            thread::sleep(Duration::from_millis(millis));
            let abort = app.plugin("abort", &["--yes"]);
            if abort.status != 0 {
                app.plugin("repair", &["--yes"]);
                app.until(|view| view.children.len() == 1 && (view.is_in("ACTIVE_BLUE") || view.is_in("ACTIVE_GREEN")));
            }
            let running = app.flink.running();
            assert!(running.len() == 1 && (abort.status != 0 || running[0].job == old.job), "{abort}{running:?}");
        }
    });
}

#[test]
fn a_promotion_leaves_the_delay_for_the_next_release() {
    scenario(|app| {
        both_running(app);
        let (spec, before) = (app.namespace.get(PARENT)["spec"].take(), app.flink.now());
        app.act("promote", &[], 2);
        assert!(app.view().runs(NEXT) && app.flink.since(before, What::Started).is_empty());
        assert_eq!(app.namespace.get(PARENT)["spec"], spec);

        app.image("pipeline:3").apply();
        app.until(|view| view.is_ready(BLUE) && view.has_seen_target_ready());
        app.until_diagnosis(|subject| subject["step"]["row"] == "T5" && subject["verdict"] == "progressing");
    });
}

#[test]
fn a_deleted_target_stays_gone_until_a_retry() {
    scenario(|app| {
        both_running(app);
        app.namespace.delete("flinkdep/orders-green");
        app.until(|view| view.lacks(GREEN));
        let before = app.flink.now();
        app.repair(&[]);
        assert!(app.view().is_in("ACTIVE_BLUE") && app.flink.since(before, What::Started).is_empty());
        app.option(DELETION_DELAY, "0s").apply();
        app.repair(&["--retry"]);
        app.until(|view| view.runs(NEXT));
        app.flink.assert_restored_from_after(before);
    });
}
