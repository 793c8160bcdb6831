//! An edit that starts a transition's new colour again, long after that colour was handed its savepoint.

use serde_json::{Value, json};

use crate::recording::{Recording, faults};

const CAUSE: &str = "edit-in-transition";
const EDITED: &str = "2026-12-25T12:08:00Z";
pub const LONG_BEFORE: &str = "2026-12-25T11:48:00Z";
pub const JUST_BEFORE: &str = "2026-12-25T12:06:30Z";

fn with_event(mut recording: Recording, reason: &str, message: &str, at: &str) -> Recording {
    let green = recording.object("green")["metadata"].clone();
    let name = format!("event.{}", recording.objects.len());
    recording.with(json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": name},
        "involvedObject": {"kind": "FlinkDeployment", "name": green["name"], "uid": green["uid"]},
        "reason": reason, "message": message, "count": 1, "firstTimestamp": at, "lastTimestamp": at,
    }))
}

fn with_change(recording: Recording, change: &str, at: &str) -> Recording {
    let message = format!("UPGRADE change(s) detected (Diff: FlinkDeploymentSpec[{change}]), starting reconciliation.");
    with_event(recording, "SpecChanged", &message, at)
}

/// A transition whose green was `created` then.
fn begun(created: &str) -> Recording {
    let transition = Recording::named("transition-respecified")
        .patch("green", &json!({"metadata": {"creationTimestamp": created}}))
        .patch("blue", &json!({"metadata": {"creationTimestamp": "2026-12-25T11:00:00Z"}}));
    with_event(transition, "Submit", "Starting deployment", created)
}

/// The same, once green has been given another image.
pub fn edited(created: &str) -> Recording {
    with_change(begun(created), "image : a:1 -> a:2", EDITED)
}

fn after_cutover(recording: Recording) -> Recording {
    recording.without("blue").status(&json!({"blueGreenState": "ACTIVE_GREEN"}))
}

fn finding(recording: &Recording) -> Option<Value> {
    recording.subject()["findings"].as_array().unwrap().iter().find(|finding| finding["id"] == CAUSE).cloned()
}

#[test]
fn while_the_old_colour_works_the_advice_is_to_stay_on_it() {
    let late = edited(LONG_BEFORE);
    assert!(faults(&late.subject()).contains(&CAUSE));
    let finding = finding(&late).unwrap();
    assert!(finding["summary"].as_str().unwrap().contains("20m behind blue"), "{finding:#}");
    assert!(finding["remedy"].as_str().unwrap().starts_with("Stay on blue"), "{finding:#}");
}

#[test]
fn afterwards_it_says_where_the_old_colours_state_is() {
    let finding = finding(&after_cutover(edited(LONG_BEFORE))).unwrap();
    assert_eq!(finding["severity"], "at-risk");
    let remedy = finding["remedy"].as_str().unwrap();
    assert!(remedy.contains("the last checkpoint of blue (run b7909a)"), "{finding:#}");
}

#[test]
fn an_edit_after_the_colour_has_taken_over_is_not_in_the_transition() {
    let ran = "Job status changed from CREATED to RUNNING";
    let taken_over = with_event(edited(LONG_BEFORE), "JobStatusChanged", ran, "2026-12-25T11:49:00Z");
    assert_eq!(finding(&after_cutover(taken_over)), None);
}

#[test]
fn a_colour_that_went_on_from_its_own_state_is_not_behind() {
    let own =
        json!({"status": {"jobStatus": {"upgradeSavepointPath": "s3://example-flink/savepoints/savepoint-0aa0aa-1"}}});
    assert_eq!(finding(&edited(LONG_BEFORE).patch("green", &own)), None);
}

#[test]
fn a_reused_colour_is_as_old_as_the_savepoint_that_it_was_last_handed() {
    let reused = with_change(edited(LONG_BEFORE), "job.initialSavepointPath : s3://a -> s3://b", JUST_BEFORE);
    assert_eq!(finding(&reused), None);
}

#[test]
fn an_edit_that_restarts_nothing_takes_nothing_back() {
    let rescale =
        "SCALE change(s) detected (Diff: FlinkDeploymentSpec[job.parallelism : 4 -> 6]), starting reconciliation.";
    assert_eq!(finding(&with_event(begun(LONG_BEFORE), "SpecChanged", rescale, EDITED)), None);
}
