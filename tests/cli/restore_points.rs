//! Which restore points a redeploy is offered from, in which order, and when none is offered.

use serde_json::{Value, json};

use crate::job_manager::JOB_ID;
use crate::running::asking;
use crate::scene::{NOW, Scene, outline};

const ON_STORAGE: &str = "latest --storage";
const NO_HA: &str = "HA metadata not available to restore from last state.";

fn checkpointing(settings: &Value) -> Scene {
    let directories = json!({"state.checkpoints.dir": "s3://state/checkpoints/", "state.savepoints.dir": "s3://state"});
    Scene::running()
        .deployed(&json!({"serviceAccount": "flink", "flinkConfiguration": directories}))
        .deployed(&json!({"flinkConfiguration": settings, "job": {"savepointRedeployNonce": 4, "initialSavepointPath": "s3://state/first"}}))
        .status(&json!({"jobStatus": {"jobId": JOB_ID, "upgradeSavepointPath": "s3://state/upgrade"}}))
        .operator(&["flink-conf.yaml"], "")
}

fn lost(settings: &Value) -> Scene {
    let scene = checkpointing(settings).job("RECONCILING").status(&json!({"jobManagerDeploymentStatus": "MISSING"}));
    scene.error("UpgradeFailureException", NO_HA, None)
}

fn offered(subject: &Value) -> Vec<String> {
    let commands = subject["todo"].as_array().unwrap().iter().filter_map(|step| step["command"].as_str());
    let choices = commands.filter_map(|command| Some(command.split_once(" restore ")?.1.split_once("--from ")?.1));
    choices.map(|choice| choice.replace("s3://state/", "").replace(JOB_ID, "ID")).collect()
}

#[test]
fn the_newest_state_comes_first_and_its_directory_is_named() {
    let subject = lost(&json!({})).completed("savepoint", 2).completed("savepoint", 20).subject();
    assert_eq!(offered(&subject), [ON_STORAGE, "savepoint-20", "upgrade", "savepoint-2"]);
    assert!(
        subject["todo"][0]["text"].as_str().unwrap().contains(&format!("s3://state/checkpoints/{JOB_ID}")),
        "{subject:#}"
    );
}

#[test]
fn every_source_counts() {
    let scene = lost(&json!({}));
    let history =
        json!({"savepointHistory": [{"location": "s3://state/listed", "timeStamp": scene.minute(9).as_millisecond()}]});
    let scene = scene
        .status(
            &json!({"jobStatus": {"upgradeSavepointPath": "KUBERNETES_OPERATOR_LAST_STATE", "savepointInfo": history}}),
        )
        .file("execution.savepoint.path: s3://state/configured\n")
        .config_map(&format!("orders-{JOB_ID}-config-map"), &json!({"checkpointID-0000000000000000912": "x"}));
    assert_eq!(offered(&scene.subject()), ["checkpoints/ID/chk-912", "listed", "configured"]);
    let from_ha_data = lost(&json!({})).file("execution.savepoint.path: KUBERNETES_OPERATOR_LAST_STATE\n");
    assert_eq!(offered(&from_ha_data.subject()), [ON_STORAGE, "upgrade", "first"]);

    let replaced = "UPGRADE change(s) detected (Diff: FlinkDeploymentSpec[job.initialSavepointPath : s3://state/older -> s3://state/first])";
    let scene = lost(&json!({})).event("SpecChanged", replaced, 1, 4);
    assert_eq!(offered(&scene.subject()), [ON_STORAGE, "upgrade", "first", "older"]);

    let held = checkpointing(&json!({})).applied(&json!({"image": "orders:2.5.0"})).job("CANCELLING");
    let report = asking(&held, |flink| flink.state("CANCELLING", 900), &["diagnose", "-ojson"]).json();
    assert_eq!(offered(&report["subjects"][0]), ["checkpoints/ID/chk-29", "upgrade", "first"]);
}

#[test]
fn a_savepoint_is_as_old_as_its_trigger_however_late_its_end_was_noted() {
    let scene = lost(&json!({}));
    let [triggered, noted] = [10, 30].map(|minute| scene.minute(minute).to_string());
    let status = json!({"state": "COMPLETED", "path": "s3://state/late", "triggerTimestamp": triggered, "resultTimestamp": noted});
    let scene = scene.state_snapshot("savepoint", 10, &status).completed("savepoint", 20);
    assert_eq!(offered(&scene.subject()), [ON_STORAGE, "savepoint-20", "late", "upgrade"]);
    let listed = scene.run(&["restore-points", "-ojson"]).json();
    assert_eq!(listed["restorePoints"][1]["taken"], triggered, "{listed:#}");
}

#[test]
fn a_nonce_that_the_operator_records_does_not_put_the_start_before_newer_savepoints() {
    let (own, start) = (format!("savepoint-{JOB_ID:.6}-new"), format!("savepoint-{JOB_ID:.6}-old"));
    let first = |start: &str, started: Option<i64>| {
        let scene = lost(&json!({}));
        let at = |minute| scene.minute(minute).as_millisecond();
        let history = json!({"savepointHistory": [{"location": format!("s3://state/{own}"), "timeStamp": at(20)}]});
        let job = json!({
            "savepointInfo": history, "upgradeSavepointPath": format!("s3://state/{start}"),
            "startTime": started.map(|minute| at(minute).to_string()),
        });
        let status = json!({"jobStatus": job, "reconciliationStatus": {"reconciliationTimestamp": at(21)}});
        offered(&scene.status(&status).subject()).remove(1)
    };
    assert_eq!(first("upgrade", None), own);
    assert_eq!(first("upgrade", Some(25)), own, "a JobManager that has started over");
    assert_eq!(first(&start, Some(6)), own, "an operator that keeps the job's id");
    assert_eq!(first(&start, Some(22)), start, "the same after a restore");
}

#[test]
fn what_is_a_namesakes_or_deleted_is_left_out() {
    assert_eq!(offered(&lost(&json!({})).completed("savepoint", -9).subject()), [ON_STORAGE, "upgrade", "first"]);
    let with_checkpoints = |settings| lost(settings).completed("checkpoint", 20).completed("checkpoint", 30).subject();
    let (by_hand, periodic) = (json!({}), json!({"execution.checkpointing.interval": "1 min"}));
    assert_eq!(offered(&with_checkpoints(&by_hand)), [ON_STORAGE, "checkpoint-30", "upgrade", "first"]);
    assert_eq!(offered(&with_checkpoints(&periodic)), [ON_STORAGE, "upgrade", "first"]);
    assert_eq!(offered(&lost(&json!({"execution.state-recovery.claim-mode": "CLAIM"})).subject()), [ON_STORAGE]);
}

#[test]
fn a_redeploy_is_offered_only_where_it_can_cure() {
    let failing = |words: &str| checkpointing(&json!({})).job("FAILED").event("JobException", words, 1, NOW).subject();
    assert_eq!(offered(&failing("Cannot map checkpoint/savepoint state for operator 7df1")), [""; 0]);
    assert_eq!(
        offered(&failing("Cannot find checkpoint or savepoint file/directory 's3://state/upgrade'")),
        [ON_STORAGE, "first"]
    );

    let crashing = || lost(&json!({})).status(&json!({"jobManagerDeploymentStatus": "ERROR"})).crashing("Error", 1);
    assert_eq!(outline(&crashing().subject()), "stuck: ha-metadata-missing, crash-loop");
    assert_eq!(offered(&crashing().subject()), [""; 0]);
    assert_eq!(
        offered(&crashing().applied(&json!({"image": "orders:2.5.1"})).subject()),
        [ON_STORAGE, "upgrade", "first"]
    );
}

#[test]
fn a_tool_that_would_put_the_old_nonce_back_is_named_first() {
    let tracked = json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "jobs"}}});
    let subject = lost(&json!({})).patch(&tracked).subject();
    assert!(subject["todo"][0]["text"].as_str().unwrap().contains("Argo CD"), "{subject:#}");
}

#[test]
fn a_failed_job_is_not_restarted_where_that_would_start_it_empty() {
    let failed = |path: Value| {
        let valid = checkpointing(
            &json!({"state.savepoints.dir": "s3://state/savepoints", "jobmanager.memory.process.size": "1g"}),
        );
        valid
            .deployed(&json!({"serviceAccount": "flink"}))
            .job("FAILED")
            .status(&json!({"jobStatus": {"upgradeSavepointPath": path}}))
            .file("")
    };
    let restart = failed(json!("s3://state/chk-9")).run(&["diagnose"]).stdout;
    assert!(restart.contains("again, from s3://state/chk-9") && restart.contains("bluegreen restart"), "{restart}");
    assert_eq!(offered(&failed(Value::Null).subject()), [ON_STORAGE, "first"]);
}

#[test]
fn the_list_says_what_is_known_of_each_and_where_newer_state_may_be() {
    let scene = lost(&json!({})).completed("savepoint", 20);
    let scene = scene.event(
        "SpecChanged",
        "UPGRADE change(s) detected (Diff: FlinkDeploymentSpec[image : orders:2.3.0 -> orders:2.4.0])",
        1,
        4,
    );
    insta::assert_snapshot!(scene.run(&["restore-points"]));
    let none = Scene::running().run(&["restore-points", "-ojson"]);
    assert_eq!(none.expect_status(1).json()["restorePoints"], json!([]));
}
