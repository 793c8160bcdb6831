//! `--storage` against a real S3 server. Start it with `tests/storage/run`.
//!
//! Every run has a key and an endpoint, so that none can fall back on a machine's metadata address.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/scene.rs"]
mod scene;
#[path = "../support/scripted.rs"]
mod scripted;
#[path = "../support/mod.rs"]
mod support;

use std::env;

use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3Builder;
use scene::Scene;
use scripted::{Reply, Scripted};
use serde_json::{Value, json};
use support::{Output, Run, bluegreen};

const ID: &str = "0b28c1f4a7d94e6b8c3f5a1d2e7b9c40";

fn setting(name: &str) -> String {
    env::var(format!("TEST_S3_{name}")).expect("start this tier with its `run` script")
}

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
    #[expect(deprecated, reason = "it is the provider that the plugin uses")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let builder =
        AmazonS3Builder::new().with_bucket_name("state").with_endpoint(setting("ENDPOINT")).with_allow_http(true);
    let store = builder.with_access_key_id(setting("KEY")).with_secret_access_key(setting("SECRET")).build().unwrap();
    let files = [
        "savepoints/savepoint-aaaaaa-1/_metadata".to_owned(),
        "savepoints/savepoint-0b28c1-2/_metadata".to_owned(),
        format!("checkpoints/{ID}/chk-9/_metadata"),
        format!("checkpoints/{ID}/chk-10/_metadata"),
        format!("checkpoints/{ID}/chk-11/half-written"),
        format!("checkpoints/{ID}/shared/file"),
        "checkpoints/ffffffffffffffffffffffffffffffff/chk-99/_metadata".to_owned(),
        "savepoints/savepoint-ffffff-3/_metadata".to_owned(),
    ];
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for file in files {
        runtime.block_on(store.put(&format!("{folder}/{file}").into(), "x".into())).unwrap();
    }
}

fn plugin(scene: &Scene, args: &[&str]) -> Run {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": scene.objects});
    bluegreen(args)
        .args(["-f-", "--at", &scene.at()])
        .stdin(list.to_string())
        .env("AWS_ENDPOINT", setting("ENDPOINT"))
        .env("AWS_ALLOW_HTTP", "true")
        .env("AWS_ACCESS_KEY_ID", setting("KEY"))
        .env("AWS_SECRET_ACCESS_KEY", setting("SECRET"))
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
    let server = setting("ENDPOINT").trim_start_matches("http://").parse().unwrap();
    let (mine, theirs) = (Scripted::start(move |request| request.forward(server)), Scripted::start(|_| Reply::Silence));
    let scene = lost("s3://state/own", &json!({"s3.endpoint": theirs.url, "s3.access-key": "theirs"}));
    plugin(&scene, &["restore-points"]).env("AWS_ENDPOINT", &mine.url).output().success();
    assert!(mine.requests().is_empty(), "storage was read without --storage");

    assert_eq!(listed(&plugin(&scene, &LIST).env("AWS_ENDPOINT", &mine.url).output())[0], "chk-10 true");
    assert!(mine.requests().iter().all(|request| ["GET", "HEAD"].contains(&&*request.method)));
    assert!(theirs.requests().is_empty());
}
