//! YuniKorn's ConfigMaps on a real API server. No scheduler runs there, so its REST answers are scripted.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use crate::server::Namespace;
use crate::support::{Output, bluegreen, fixture, read_objects};

const CONFIGS: &str = "configmap/yunikorn-configs";
const BUILT_IN_CHECKSUM: &str = "FD5D3726DF0F02416E02F3919D78F61B15D14425A34142D93B24C137ED056946";

/// A namespace with the objects of a recorded case, and the text that was meant.
fn load(case: &str) -> (Namespace, Value) {
    let (namespace, folder) = (Namespace::new("yunikorn"), fixture("yunikorn").join(case));
    namespace.load_objects(
        read_objects(folder.join("cluster.yaml")).into_iter().filter(|object| object["kind"] != "Namespace").collect(),
    );
    (namespace, read_objects(folder.join("case.json"))[0]["intendedConfig"].take())
}

fn run(namespace: &Namespace, args: &str) -> Output {
    namespace.plugin(args.split(' ')).output()
}

fn contents(namespace: &Namespace) -> Value {
    let object = namespace.get(CONFIGS);
    json!([object["data"], object["binaryData"]])
}

fn store_double(namespace: &Namespace, text: &str) {
    let manifest = bluegreen(["scheduler", "encode", "--to=double", "--force", "-f-", "-ojson"]).stdin(text).output();
    namespace.patch(CONFIGS, &manifest.success().json());
}

/// Serves `answer(request line, body)` on loopback for as long as the tests run, and gives the flag that points there.
fn scheduler_url(answer: impl Fn(&str, &str) -> String + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
    let flag = format!("--scheduler-url=http://{}", listener.local_addr().expect("it is bound"));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head: Vec<_> =
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            assert!(head.iter().all(|line| !line.starts_with("authorization")), "the cluster's credentials leaked");
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
            let body = answer(&head[0], &std::io::read_to_string(reader.take(length)).expect("the body is text"));
            write!(&stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                .ok();
        }
    });
    flag
}

fn running(checksum: &str) -> String {
    format!("partitions:\n    - name: default\n      queues: []\nchecksum: {checksum}\nextra:\n    \"\": \"\"\n")
}

#[test]
fn each_encoding_is_repaired_read_again_and_undone() {
    for case in [
        "double-encoded-on-1-7",
        "double-encoded-on-1-4",
        "single-encoded-on-1-4",
        "gzip-on-1-3",
        "base64-under-data",
        "binary-key-not-gz",
    ] {
        let (namespace, intended) = load(case);
        namespace.patch(CONFIGS, &json!({"data": {"other": "kept"}, "binaryData": {"other.bin": "AAE="}}));
        let before = contents(&namespace);

        let repair = run(&namespace, "repair configmap/yunikorn-configs --yes -ojson").success().json();
        assert_eq!(repair["plans"][0]["outcome"], "recovered", "{case}");
        assert_eq!(run(&namespace, "scheduler show --raw").stdout, intended, "{case}");
        let after = contents(&namespace);
        assert_eq!([&after[0]["other"], &after[1]["other.bin"]], ["kept", "AAE="], "{case}");
        let is_our_write = |event: &&Value| {
            let uri = event["requestURI"].as_str().unwrap();
            event["stage"] == "ResponseComplete"
                && uri.contains("fieldManager=kubectl-bluegreen")
                && !uri.contains("dryRun")
        };
        assert_eq!(namespace.audit_events().iter().filter(is_our_write).count(), 1, "{case}");

        run(&namespace, "undo --yes").success();
        assert_eq!(contents(&namespace), before, "{case}");
    }
}

#[test]
fn encode_in_place_keeps_the_text_and_can_be_undone() {
    let (namespace, intended) = load("healthy-plain");
    let before = contents(&namespace);
    run(&namespace, "scheduler encode --to=gzip").expect_status(2);
    run(&namespace, "scheduler encode --to=double --yes").expect_status(1);
    run(&namespace, "scheduler encode --to=gzip --dry-run=server").success();
    assert_eq!(contents(&namespace), before);

    run(&namespace, "scheduler encode --to=gzip --yes").success();
    assert!(contents(&namespace)[1]["queues.yaml.gz"].is_string());
    assert_eq!(run(&namespace, "scheduler show --raw").stdout, intended);
    run(&namespace, "undo --yes").success();
    assert_eq!(contents(&namespace), before);

    run(&namespace, "scheduler encode --to=double --force --yes").success();
    run(&namespace, "scheduler encode --to=plain --yes").success();
    assert_eq!(contents(&namespace), before);
}

#[test]
fn checksum_write_is_a_repair() {
    let (namespace, _) = load("stale-checksum");
    run(&namespace, "scheduler checksum").expect_status(1);
    run(&namespace, "scheduler checksum --write --yes").success();
    run(&namespace, "scheduler checksum").success();
}

#[test]
fn a_scheduler_that_does_not_answer_is_not_checked() {
    let (namespace, _) = load("healthy-gzip");
    namespace.kubectl(["create", "service", "clusterip", "yunikorn-service", "--tcp=9080"]).output().success();
    namespace.apply(&json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "yunikorn-service"}}));
    let report = run(&namespace, "diagnose -ojson").success().json();
    assert_eq!(report["subjects"][0]["verdict"], "healthy");
    assert!(report["notChecked"].to_string().contains("no endpoints available"), "{report}");
    assert!(
        run(&namespace, "scheduler validate --server-side").expect_status(2).stdout.contains("no endpoints available")
    );
}

#[test]
fn the_running_checksum_is_held_against_ours() {
    let (namespace, _) = load("healthy-gzip");
    let ours = run(&namespace, "scheduler checksum -ojson").json()["released"].as_str().unwrap().to_owned();
    let subject = |checksum: &str, at: &str| {
        let answer = running(checksum);
        run(&namespace, &format!("diagnose -ojson {}{at}", scheduler_url(move |_, _| answer.clone()))).json()["subjects"][0].take()
    };
    let later = " --at=2100-01-01T00:00:00Z";
    assert_eq!(subject(&ours, later)["verdict"], "healthy");
    assert_eq!(subject(BUILT_IN_CHECKSUM, " --at=2000-01-01T00:00:00Z")["verdict"], "progressing");
    assert_eq!(subject(BUILT_IN_CHECKSUM, later)["findings"][0]["id"], "queue-config-not-live");
}

#[test]
fn a_repair_that_the_scheduler_does_not_load_has_not_helped() {
    let (namespace, _) = load("double-encoded-on-1-7");
    let url = scheduler_url(|_, _| running(BUILT_IN_CHECKSUM));
    let repair = run(&namespace, &format!("repair configmap/yunikorn-configs --yes --timeout=1s -ojson {url}"));
    assert_eq!(repair.expect_status(1).json()["plans"][0]["outcome"], "not-helped");
}

#[test]
fn a_deadlock_needs_consent_in_a_repair_and_in_its_undo() {
    let (namespace, _) = load("double-encoded-on-1-7");
    store_double(&namespace, "partitions: [{name: gpu, queues: []}]");
    let before = contents(&namespace);
    assert!(
        run(&namespace, "repair configmap/yunikorn-configs --yes")
            .expect_status(2)
            .stderr
            .contains("--accept scheduler-deadlock")
    );
    assert_eq!(contents(&namespace), before);
    run(&namespace, "repair configmap/yunikorn-configs --yes --accept=scheduler-deadlock").success();
    assert!(run(&namespace, "undo --yes").expect_status(2).stdout.contains("partition-removed"));
}

#[test]
fn the_right_to_read_the_config_maps_is_enough_to_diagnose() {
    let (namespace, _) = load("double-encoded-on-1-7");
    let reader = namespace
        .service_account("reader", &json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]));
    let report = namespace
        .plugin_as(&reader, ["diagnose", "configmap/yunikorn-configs", "-ojson"])
        .output()
        .expect_status(1)
        .json();
    assert_eq!(report["subjects"][0]["controller"], "YuniKorn 1.9.0 assumed");
    assert!(report["notChecked"].to_string().contains("get services/proxy"), "{report}");
}

#[test]
fn an_image_without_a_release_is_asked_for_it() {
    let (namespace, _) = load("healthy-gzip");
    namespace
        .kubectl(["set", "image", "deployment/yunikorn-scheduler", "*=apache/yunikorn:scheduler-latest"])
        .output()
        .success();
    let url = scheduler_url(|_, _| json!([{"rmBuildInformation": [{"buildVersion": "1.4.0"}]}]).to_string());
    assert_eq!(
        run(&namespace, &format!("diagnose -ojson {url}")).json()["subjects"][0]["findings"][0]["id"],
        "needs-double-encoding"
    );
    assert_eq!(
        run(&namespace, "diagnose -ojson").json()["subjects"][0]["controller"],
        "YuniKorn 1.8.0, going by its chart"
    );
}

#[test]
fn server_side_validation_posts_the_plain_text() {
    let (namespace, intended) = load("healthy-gzip");
    let url = scheduler_url(move |request, body| match request {
        "POST /ws/v1/validate-conf HTTP/1.1" if intended == body => {
            r#"{"allowed":true,"checksum":"0A","checksumMatch":false}"#.to_owned()
        }
        _ => r#"{"allowed":false,"reason":"not today"}"#.to_owned(),
    });
    let allowed = run(&namespace, &format!("scheduler validate --server-side {url}"));
    assert!(allowed.success().stdout.contains("allowed; checksum 0A; checksumMatch false"), "{allowed}");
    let without_cluster =
        bluegreen(["scheduler", "validate", "--server-side", "-f-", &url]).stdin("partitions: []").output();
    assert!(without_cluster.expect_status(1).stdout.contains("rejected: not today"), "{without_cluster}");
}

#[test]
fn a_scheduler_that_hangs_after_losing_a_partition_has_deadlocked() {
    let (namespace, _) = load("double-encoded-on-1-7");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let diagnose = format!("diagnose --request-timeout=2s --scheduler-url=http://{}", silent.local_addr().unwrap());
    assert!(!run(&namespace, &diagnose).stdout.contains("partition-removed"));
    store_double(&namespace, "partitions: [{name: default, queues: []}, {name: gpu, queues: []}]");
    assert!(run(&namespace, &diagnose).stdout.contains("partition-removed"));
    assert!(run(&namespace, "repair configmap/yunikorn-configs --dry-run").stdout.contains("rollout restart"));
}
