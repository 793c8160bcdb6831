//! `history`, and the line that a healthy job's report has of it.

use serde_json::json;

use crate::real::recorded;
use crate::running::asking;
use crate::scene::Scene;
use crate::support::bluegreen;

const THROWN: &str = "java.lang.IllegalStateException: bad record";

fn upgrade(from: &str, to: &str) -> String {
    format!("UPGRADE change(s) detected (Diff: FlinkDeploymentSpec[image : {from} -> {to}]), starting reconciliation.")
}

#[test]
fn a_real_upgrade_and_a_lost_jobmanager_read_as_one_story() {
    let output = bluegreen(["history", "-f-"]).env("COLUMNS", "80").stdin(recorded("state-rewound")).output();
    insta::assert_snapshot!(output.success().stdout);
}

#[test]
fn a_parents_timeline_names_the_colour_and_the_state_of_the_cutover() {
    let report = bluegreen(["history", "-f-", "-ojson"]).stdin(recorded("bluegreen-promoted")).output().json();
    let release = report["entries"].as_array().unwrap().iter().rfind(|entry| entry["type"] == "release").unwrap();
    assert!(
        release["object"] == "counter-green" && release["startedFrom"].as_str().unwrap().contains("/savepoint-"),
        "{release}"
    );
}

#[test]
fn each_release_has_the_state_that_it_started_from() {
    let saved = |scene: Scene, minute| {
        scene.completed("savepoint", minute).and(&json!({"metadata": {"labels": {"snapshot.trigger-type": "UPGRADE"}}}))
    };
    let scene = Scene::running()
        .status(&json!({"jobStatus": {"upgradeSavepointPath": "s3://state/savepoint-21"}}))
        .repeated("Submit", "Starting deployment", 3, (1, 22))
        .event("SpecChanged", &upgrade("orders:2.2.0", "orders:2.3.0"), 1, 10)
        .event("SpecChanged", &upgrade("orders:2.3.0", "orders:2.4.0"), 1, 20);
    let report = saved(saved(scene, 11), 21).run(&["history", "-ojson"]).json();
    let releases = report["entries"].as_array().unwrap().iter().filter(|entry| entry["type"] == "release");
    assert_eq!(
        releases.map(|entry| entry["text"].as_str().unwrap()).collect::<Vec<_>>(),
        [
            "Deployed orders:2.2.0; from which state is not known",
            "Deployed orders:2.3.0 from s3://state/savepoint-11",
            "Deployed orders:2.4.0 from s3://state/savepoint-21",
        ]
    );
}

#[test]
fn repeats_are_folded_and_since_leaves_out_what_was_over() {
    let history = |flags: &[&str]| {
        asking(&Scene::running(), |flink| flink.failed(THROWN, &[600, 620, 640]), &[&["history"], flags].concat())
    };
    let all = history(&[]).stdout;
    assert!(all.matches(THROWN).count() == 1 && all.contains("(3 times, until"), "{all}");
    assert!(!history(&["--since=5m"]).success().stdout.contains(THROWN));
    assert!(history(&["--since=yesterday"]).expect_status(2).stderr.contains("such as 90m"));
}

#[test]
fn a_healthy_job_mentions_an_outage_that_is_over() {
    let change = |scene: Scene, states: &str, minute| {
        scene.event("JobStatusChanged", &format!("Job status changed from {states}"), 1, minute)
    };
    let interrupted =
        |minute| change(change(Scene::running(), "RUNNING to RESTARTING", minute), "RESTARTING to RUNNING", minute + 4);
    let report = interrupted(20).run(&["diagnose"]);
    assert!(report.success().stdout.contains("Earlier: It was down for 4m, until 16m ago"), "{report}");
    for scene in [interrupted(0), interrupted(20).judged_at(2_000), Scene::running()] {
        assert!(!scene.run(&["diagnose"]).success().stdout.contains("Earlier"));
    }
}

#[test]
fn an_event_that_spans_a_release_is_told_on_both_sides_of_it() {
    let scene =
        Scene::running().repeated("Submit", "Starting deployment", 2, (1, 20)).repeated("Note", "Seen", 3, (2, 21));
    let seen = |flags: &[&str]| {
        let report = scene.run(&[&["history", "-ojson"], flags].concat()).json();
        let texts = report["entries"].as_array().unwrap().iter().map(|entry| entry["text"].as_str().unwrap());
        texts.filter(|text| text.starts_with("Note: ")).map(|text| text.replace("Note: ", "")).collect::<Vec<_>>()
    };
    assert_eq!(seen(&["--since=2d"]), ["Seen", "Seen (and 1 more time since the first)"]);
    assert_eq!(
        seen(&[&scene.minute(10).strftime("--since=%H:%M").to_string()]),
        ["Seen (and 1 more time since the first)"]
    );
}
