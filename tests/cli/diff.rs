//! `diff` on Flink objects.

use serde_json::{Value, json};

use crate::recording::Recording;
use crate::support::{bluegreen, fixture};

fn compared(recording: &Recording) -> Value {
    recording.run(&["diff", "-o", "json"]).json()["objects"][0].clone()
}

/// The class, then the path of each difference.
fn outline(object: &Value) -> Vec<&str> {
    let paths = object["differences"].as_array().unwrap().iter().map(|difference| &difference["path"]);
    std::iter::once(&object["class"]).chain(paths).map(|text| text.as_str().unwrap()).collect()
}

#[test]
fn every_pair_of_specs_gets_the_class_that_the_operator_gave_it() {
    let text = std::fs::read_to_string(fixture("bluegreen/spec-pairs.jsonl")).unwrap();
    let pairs: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let parent = |pair: &Value| {
        let status =
            json!({"blueGreenState": "ACTIVE_BLUE", "lastReconciledSpec": json!({"spec": pair["old"]}).to_string()});
        let (api_version, kind) = ("flink.apache.org/v1beta1", "FlinkBlueGreenDeployment");
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": pair["name"]}, "spec": pair["new"], "status": status}).to_string()
    };
    let report = bluegreen(["diff", "-f", "-", "-o", "json"])
        .stdin(pairs.iter().map(parent).collect::<String>())
        .output()
        .json();
    for pair in &pairs {
        let object =
            report["objects"].as_array().unwrap().iter().find(|object| object["name"] == pair["name"]).unwrap();
        assert_eq!(
            (&object["class"], &object["changed"]),
            (&pair["verdict"], &json!(pair["verdict"] != "IGNORE")),
            "{object:#}"
        );
    }
}

#[test]
fn the_nulls_and_defaults_of_a_healthy_record_are_no_changes() {
    for recording in Recording::all()
        .into_iter()
        .filter(|recording| recording.case["verdict"] == "healthy" && recording.objects.len() > 1)
    {
        recording.run(&["diff"]).success();
        recording.without("parent").run(&["diff"]).success();
    }
}

#[test]
fn a_change_that_was_recorded_and_never_ran_is_a_difference() {
    let object = compared(&Recording::named("change-swallowed"));
    assert_eq!((outline(&object), &object["changed"]), (vec!["IGNORE", "spec.template.spec.image"], &json!(true)));
    insta::assert_snapshot!(Recording::named("second-change-while-failing").run(&["diff"]));
}

#[test]
fn deployments_and_session_jobs_are_classed_by_their_own_controller() {
    let edited = |spec: Value| {
        Recording::named("healthy-active-green")
            .without("parent")
            .patch("green", &json!({"spec": spec, "metadata": {"generation": 2}}))
    };
    let overrides = json!({"flinkConfiguration": {"pipeline.jobvertex-parallelism-overrides": "a:2"}});
    assert_eq!(outline(&compared(&edited(json!({"job": {"parallelism": 9}})))), ["UPGRADE", "spec.job.parallelism"]);
    assert_eq!(compared(&edited(overrides))["class"], "SCALE");
    assert_eq!(outline(&compared(&edited(json!({"job": {"allowNonRestoredState": true}})))), ["IGNORE"]);
    let session_job =
        edited(json!({"job": {"savepointRedeployNonce": 1}})).patch("green", &json!({"kind": "FlinkSessionJob"}));
    assert_eq!(compared(&session_job)["class"], "SAVEPOINT_REDEPLOY");
}

#[test]
fn the_autoscalers_overrides_are_no_changes() {
    let mut recording = Recording::named("healthy-active-green");
    for field in ["lastReconciledSpec", "lastStableSpec"] {
        let record = &mut recording.object("green")["status"]["reconciliationStatus"][field];
        let scaled = r#""flinkConfiguration":{"pipeline.jobvertex-parallelism-overrides":"a:8","#;
        *record = record.as_str().unwrap().replace(r#""flinkConfiguration":{"#, scaled).into();
    }
    recording.run(&["diff"]).success();
    recording.without("parent").run(&["diff"]).success();
}

#[test]
fn secrets_are_masked_unless_asked_for() {
    let container = json!({"name": "flink-main-container", "env": [{"name": "DB_PASSWORD", "value": "hunter2"}]});
    let secrets = json!({"flinkConfiguration": {"s3": {"secret-key": "hunter2"}}, "job": {"args": ["--token", "hunter2"]}, "podTemplate": {"spec": {"containers": [container]}}});
    let recording = Recording::named("second-change-while-failing").template(&secrets);
    for command in [&["diff"][..], &["diff", "-o", "json"], &["diagnose"], &["diagnose", "-o", "yaml"]] {
        let masked = recording.run(command).stdout;
        assert!(masked.contains("***") && !masked.contains("hunter2"), "{masked}");
        assert!(recording.run(&[command, &["--show-secrets"]].concat()).stdout.contains("hunter2"));
    }
}
