//! Which restore points a redeploy is offered from, in which order, and when none is offered.

use serde_json::{Value, json};

use crate::job_manager::JOB_ID;
use crate::running::asking;
use crate::scene::{NOW, Scene, outline};

const NO_HA: &str = "HA metadata not available to restore from last state.";

fn checkpointing(settings: &Value) -> Scene {
    Scene::running()
        .deployed(&json!({"flinkConfiguration": {"state.checkpoints.dir": "s3://state/checkpoints/"}}))
        .deployed(&json!({"flinkConfiguration": settings, "job": {"savepointRedeployNonce": 4, "initialSavepointPath": "s3://state/first"}}))
        .status(&json!({"jobStatus": {"jobId": JOB_ID, "upgradeSavepointPath": "s3://state/upgrade"}}))
        .operator(&["flink-conf.yaml"], "")
}

fn lost(settings: &Value) -> Scene {
    let scene = checkpointing(settings).job("RECONCILING").status(&json!({"jobManagerDeploymentStatus": "MISSING"}));
    scene.error("UpgradeFailureException", NO_HA, None)
}

fn offered(subject: &Value) -> Vec<String> {
    let patches =
        subject["todo"].as_array().unwrap().iter().filter_map(|step| shlex::split(step["command"].as_str()?)?.pop());
    let jobs = patches.filter_map(|patch| Some(serde_json::from_str::<Value>(&patch).ok()?["spec"]["job"].take()));
    let path = |job: Value| {
        assert_eq!(job["savepointRedeployNonce"], 5);
        job["initialSavepointPath"].as_str().unwrap().replace("s3://state/", "").replace(JOB_ID, "ID")
    };
    jobs.map(path).collect()
}

#[test]
fn the_newest_state_comes_first_and_its_directory_is_named() {
    let subject = lost(&json!({})).completed("savepoint", 2).completed("savepoint", 20).subject();
    assert_eq!(offered(&subject), ["PATH", "savepoint-20", "upgrade", "savepoint-2"]);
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

    let replaced = "UPGRADE change(s) detected (Diff: FlinkDeploymentSpec[job.initialSavepointPath : s3://state/older -> s3://state/first])";
    let scene = lost(&json!({})).event("SpecChanged", replaced, 1, 4);
    assert_eq!(offered(&scene.subject()), ["PATH", "upgrade", "first", "older"]);

    let held = checkpointing(&json!({})).applied(&json!({"image": "orders:2.5.0"})).job("CANCELLING");
    let report = asking(&held, |flink| flink.state("CANCELLING", 900), &["diagnose", "-ojson"]).json();
    assert_eq!(offered(&report["subjects"][0]), ["checkpoints/ID/chk-29", "upgrade", "first"]);
}

#[test]
fn what_is_a_namesakes_or_deleted_is_left_out() {
    assert_eq!(offered(&lost(&json!({})).completed("savepoint", -9).subject()), ["PATH", "upgrade", "first"]);
    let with_checkpoints = |settings| lost(settings).completed("checkpoint", 20).completed("checkpoint", 30).subject();
    let (by_hand, periodic) = (json!({}), json!({"execution.checkpointing.interval": "1 min"}));
    assert_eq!(offered(&with_checkpoints(&by_hand)), ["PATH", "checkpoint-30", "upgrade", "first"]);
    assert_eq!(offered(&with_checkpoints(&periodic)), ["PATH", "upgrade", "first"]);
    assert_eq!(offered(&lost(&json!({"execution.state-recovery.claim-mode": "CLAIM"})).subject()), ["PATH"]);
}

#[test]
fn a_redeploy_is_offered_only_where_it_can_cure() {
    let failing = |words: &str| checkpointing(&json!({})).job("FAILED").event("JobException", words, 1, NOW).subject();
    assert_eq!(offered(&failing("Cannot map checkpoint/savepoint state for operator 7df1")), [""; 0]);
    assert_eq!(offered(&failing("Cannot find checkpoint or savepoint file/directory 's3://state/upgrade'")), ["first"]);

    let crashing = || lost(&json!({})).status(&json!({"jobManagerDeploymentStatus": "ERROR"})).crashing("Error", 1);
    assert_eq!(outline(&crashing().subject()), "stuck: ha-metadata-missing, crash-loop");
    assert_eq!(offered(&crashing().subject()), [""; 0]);
    assert_eq!(offered(&crashing().applied(&json!({"image": "orders:2.5.1"})).subject()), ["PATH", "upgrade", "first"]);
}

#[test]
fn a_tool_that_would_put_the_old_nonce_back_is_named_first() {
    let tracked = json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "jobs"}}});
    let subject = lost(&json!({})).patch(&tracked).subject();
    assert!(subject["todo"][0]["text"].as_str().unwrap().contains("Argo CD"), "{subject:#}");
}

#[test]
fn a_failed_job_is_not_restarted_where_that_would_start_it_empty() {
    let failed = |path: Value| checkpointing(&json!({})).job("FAILED").status(&json!({"jobStatus": {"upgradeSavepointPath": path}})).file("");
    let restart = failed(json!("s3://state/chk-9")).run(&["diagnose"]).stdout;
    assert!(restart.contains("again, from s3://state/chk-9") && restart.contains("restartNonce"), "{restart}");
    assert_eq!(offered(&failed(Value::Null).subject()), ["PATH", "first"]);
}
