//! Why a FlinkDeployment or FlinkSessionJob is not ready, alone and beneath a parent.

use serde_json::{Value, json};

use crate::recording::Recording;
use crate::scene::{NOW, Scene, outline};
use crate::scenes::{self, Table};

#[track_caller]
pub fn check(table: &Table) {
    let found: Vec<_> = table.iter().map(|(_, scene)| outline(&scene.subject())).collect();
    let rows = table.iter().zip(&found).enumerate();
    let wrong: Vec<_> = rows
        .filter(|(_, ((wanted, _), found))| wanted != found)
        .map(|(row, ((wanted, _), found))| (row, wanted, found))
        .collect();
    assert!(wrong.is_empty(), "(row, wanted, found): {wrong:#?}");
}

#[test]
fn every_cause_fires_and_its_look_alikes_do_not() {
    check(&[scenes::pods(), scenes::capacity(), scenes::jobs(), scenes::specs(), scenes::session_jobs()].concat());
}

#[test]
fn a_failing_job_shows_its_root_exception() {
    let trace =
        "java.lang.RuntimeException: wrapped\n\tat a.B.c(B.java:1)\nCaused by: java.io.IOException: broker down";
    let subject = Scene::running().job("RESTARTING").event("JobException", trace, 4, NOW - 1).subject();
    assert_eq!(
        subject["findings"][0]["evidence"][1],
        "java.io.IOException: broker down (Event JobException, 4 times, 1m ago)"
    );
}

#[test]
fn a_blocked_finalizer_names_what_holds_it() {
    let option = "kubernetes.operator.job.savepoint-on-deletion";
    let waiting = Scene::running().deployed(&json!({"flinkConfiguration": {option: "true"}})).job("RESTARTING");
    assert!(waiting.deleted().run(&["diagnose"]).stdout.contains(&format!("{option} is on")));
    let mut hosting = Scene::running().hosting_a_job();
    hosting.objects.swap(0, 1);
    assert!(hosting.deleted().run(&["diagnose"]).stdout.contains("Session jobs on this cluster: report"));
}

/// The name of the child that is not ready.
fn unready(recording: &Recording) -> String {
    let is_unready = |object: &&Value| object["status"]["jobStatus"]["state"] != "RUNNING";
    recording.objects[1..].iter().find(is_unready).unwrap()["metadata"]["name"].as_str().unwrap().to_owned()
}

#[test]
fn a_target_that_cannot_start_is_a_risk_with_the_time_that_is_left() {
    let recording = Recording::named("transition-in-progress");
    let (target, deadline) = (unready(&recording), recording.at + k8s_openapi::jiff::SignedDuration::from_mins(7));
    let mut objects = Scene::running().crashing("Error", 1).file("pipeline.jars: ['local:///job.jar']\n").objects;
    objects[1]["metadata"]["labels"]["app"] = json!(target);
    objects[2]["metadata"]["name"] = json!(format!("flink-config-{target}"));
    let recording = recording
        .status(&json!({"abortTimestamp": deadline.to_string()}))
        .with(objects[1].clone())
        .with(objects[2].clone());

    let subject = recording.subject();
    assert_eq!(outline(&subject), "at-risk: target-cannot-start(yaml-dialect-leak, crash-loop)");
    assert!(subject["findings"][0]["summary"].as_str().unwrap().contains(&format!("aborts {target} in 7m")));
    let plan = recording.run(&["repair"]).stdout;
    for words in ["1. Patch configmap/", "2. Delete pod/", " in 7m", "--subresource=status", "abortTimestamp"] {
        assert!(plan.contains(words), "{words}: {plan}");
    }
}

#[test]
fn an_abort_is_explained_by_the_old_events_of_that_very_child() {
    let mut recording = Recording::named("aborted-transition").later(50);
    let green = recording.object("green").clone();
    let because = |about: &Value| {
        let mut event = Scene::running().event_about(about, "ErrImagePull", "manifest unknown", 1, 0).objects.remove(1);
        event["lastTimestamp"] = green["metadata"]["creationTimestamp"].clone();
        outline(&recording.clone().with(event).subject())
    };
    assert!(because(&green).starts_with("stuck: aborted-change-not-retried(image-pull),"), "{}", because(&green));
    let mut namesake = green.clone();
    namesake["metadata"]["uid"] = json!("an-earlier-one");
    assert!(because(&namesake).starts_with("stuck: aborted-change-not-retried,"));
}

#[test]
fn the_given_operator_version_counts_for_a_plain_job_too() {
    let output = Scene::running().run(&["diagnose", "--operator-version", "1.14.0"]);
    assert!(output.success().stdout.contains("operator 1.14.0"), "{output}");
}
