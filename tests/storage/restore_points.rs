//! `--storage` for a job whose state is on S3.

use serde_json::{Value, json};

use crate::scene::Scene;
use crate::scripted::{Reply, Scripted};
use crate::servers::{self, put};
use crate::state::{FILE_BYTES, metadata};
use crate::support::{Output, Run};

const ID: &str = "0b28c1f4a7d94e6b8c3f5a1d2e7b9c40";

/// A job that has lost its JobManager and its HA data. Its state is under `root`.
fn lost(root: &str, settings: &Value) -> Scene {
    let directories = json!({"state.checkpoints.dir": format!("{root}/checkpoints"), "state.savepoints.dir": format!("{root}/savepoints")});
    let job = json!({"jobId": ID, "state": "RECONCILING", "upgradeSavepointPath": format!("{root}/savepoints/savepoint-aaaaaa-1")});
    Scene::running()
        .deployed(&json!({"flinkConfiguration": directories, "job": {"initialSavepointPath": format!("{root}/gone")}}))
        .deployed(&json!({"serviceAccount": "flink", "flinkConfiguration": settings}))
        .status(&json!({"jobManagerDeploymentStatus": "MISSING", "jobStatus": job}))
        .error("UpgradeFailureException", "HA metadata not available to restore from last state.", None)
}

/// Writes the state of [`lost`] under `folder`, beside another job's.
fn fill(folder: &str) {
    let store = servers::s3();
    let shared = format!("s3://state/{folder}/checkpoints/{ID}/shared/file");
    let points = [
        ("savepoints/savepoint-aaaaaa-1".to_owned(), 1),
        ("savepoints/savepoint-0b28c1-2".to_owned(), 2),
        (format!("checkpoints/{ID}/chk-9"), 9),
        (format!("checkpoints/{ID}/chk-10"), 10),
        ("checkpoints/ffffffffffffffffffffffffffffffff/chk-99".to_owned(), 99),
        ("savepoints/savepoint-ffffff-3".to_owned(), 3),
    ];
    for (point, number) in points {
        put(&store, &format!("{folder}/{point}/_metadata"), metadata(number, &[&shared]));
    }
    for file in ["chk-11/half-written", "shared/file"] {
        put(&store, &format!("{folder}/checkpoints/{ID}/{file}"), vec![0; FILE_BYTES]);
    }
}

fn plugin(scene: &Scene, args: &[&str]) -> Run {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": scene.objects});
    servers::plugin_with_s3_keys(args).args(["-f-", "--at", &scene.at()]).stdin(list.to_string())
}

fn listed(output: &Output) -> Vec<String> {
    let line =
        |point: &Value| format!("{} {}", point["path"].as_str().unwrap().rsplit('/').next().unwrap(), point["exists"]);
    output.json()["restorePoints"].as_array().unwrap().iter().map(line).collect()
}

const LIST: [&str; 3] = ["restore-points", "--storage", "-ojson"];

#[test]
fn the_newest_complete_checkpoint_of_this_job_comes_first() {
    fill("whole");
    for scheme in ["s3", "s3a", "s3p"] {
        let scene = lost(&format!("{scheme}://state/whole"), &json!({}));
        let output = plugin(&scene, &LIST).output();
        let expected =
            ["chk-10 true", "chk-9 true", "savepoint-0b28c1-2 true", "savepoint-aaaaaa-1 true", "gone false"];
        assert_eq!(listed(output.success()), expected);
        assert_eq!(output.json()["newerIn"], Value::Null);
        let report = plugin(&scene, &["diagnose", "--storage", "-ojson"]).output().json();
        let command = report["subjects"][0]["todo"][0]["command"].as_str().unwrap();
        assert!(command.ends_with(&format!("--from {scheme}://state/whole/checkpoints/{ID}/chk-10")), "{command}");
    }
}

#[test]
fn a_checkpoint_that_lacks_a_shared_file_is_passed_over() {
    fill("broken");
    let directory = format!("broken/checkpoints/{ID}");
    let lacking = metadata(10, &[&format!("s3://state/{directory}/shared/gone")]);
    put(&servers::s3(), &format!("{directory}/chk-10/_metadata"), lacking);
    let scene = lost("s3://state/broken", &json!({}));
    let points = plugin(&scene, &LIST).output().success().json()["restorePoints"].take();
    assert_eq!(json!([points[0]["whole"], points[1]["whole"]]), json!([false, true]), "{points:#}");
    let report = plugin(&scene, &["diagnose", "--storage", "-ojson"]).output().json();
    let step = &report["subjects"][0]["todo"][0];
    assert!(step["command"].as_str().unwrap().contains("/chk-9") && step["hazards"] == json!(["state-loss"]), "{step}");
}

#[test]
fn a_savepoint_that_the_cluster_knows_keeps_its_source_and_the_time_of_its_trigger() {
    fill("known");
    let scene = lost("s3://state/known", &json!({}));
    // A scene starts now, so this is a minute before the file was written.
    let (path, triggered) = ("s3://state/known/savepoints/savepoint-0b28c1-2", scene.minute(-1).to_string());
    let status = json!({"state": "COMPLETED", "path": path, "triggerTimestamp": triggered});
    let list = plugin(&scene.state_snapshot("savepoint", 0, &status), &LIST).output().json();
    let point = list["restorePoints"].as_array().unwrap().iter().find(|point| point["path"] == path).unwrap();
    assert!(point["source"].as_str().unwrap().ends_with("savepoint-0"), "{list:#}");
    assert!(point["taken"] == triggered && point["exists"] == true, "{list:#}");
}

#[test]
fn storage_that_cannot_be_read_is_not_checked_and_never_absent() {
    fill("closed");
    let wrong_key =
        plugin(&lost("s3://state/closed", &json!({})), &LIST).env("AWS_SECRET_ACCESS_KEY", "another-secret");
    let others = ["s3://no-such-bucket/a", "hdfs://cluster/a", "file:///not/mounted/here"];
    for run in others.map(|root| plugin(&lost(root, &json!({})), &LIST)).into_iter().chain([wrong_key]) {
        let output = run.output();
        assert_eq!(listed(output.expect_status(2)), ["savepoint-aaaaaa-1 null", "gone null"]);
        assert!(output.json()["newerIn"].is_string() && !output.to_string().contains("another-secret"), "{output}");
    }
}

#[test]
fn the_cluster_chooses_no_endpoint_and_nothing_but_reads_is_sent() {
    fill("own");
    let server = servers::s3_address();
    let (mine, theirs) = (Scripted::start(move |request| request.forward(server)), Scripted::start(|_| Reply::Silence));
    let scene = lost("s3://state/own", &json!({"s3.endpoint": theirs.url, "s3.access-key": "theirs"}));
    plugin(&scene, &["restore-points"]).env("AWS_ENDPOINT_URL", &mine.url).output().success();
    assert!(mine.requests().is_empty(), "storage was read without --storage");

    assert_eq!(listed(&plugin(&scene, &LIST).env("AWS_ENDPOINT_URL", &mine.url).output())[0], "chk-10 true");
    assert!(mine.requests().iter().all(|request| ["GET", "HEAD"].contains(&&*request.method)));
    assert!(theirs.requests().is_empty());
}
