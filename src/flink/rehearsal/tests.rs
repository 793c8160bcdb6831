//! Tests the pod and the files that a rehearsal makes, and the reading of the probe's answer.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use strum::VariantNames;

use super::answer::{self, Reason};
use super::options::LABEL;
use super::*;
use crate::analysis::intent::StateChoice;
use crate::base::time::{SignedDuration, Timestamp};
use crate::snapshot::{Basis, Clock, Origin, Snapshot};

const PATH: &str = "s3://state/savepoints/savepoint-1";

/// What a rehearsal of a job that does not exist would make: the pod, and the files that it is given.
fn prepared(edit: &Value) -> Result<(Value, Value), ActionRefusal> {
    let mut manifest = json!({
        "apiVersion": "flink.apache.org/v1beta1",
        "kind": "FlinkDeployment",
        "metadata": {"name": "orders", "namespace": "shop"},
        "spec": {"image": "orders:2", "flinkVersion": "v1_20", "job": {"jarURI": "local:///job.jar", "parallelism": 2}},
    });
    json_patch::merge(&mut manifest["spec"], edit);
    let manifest = Object::from_value(&manifest).unwrap();
    let snapshot = Snapshot::new(Origin::Files, Clock { now: Timestamp::UNIX_EPOCH, basis: Basis::Given });
    let view = View::new(&snapshot).supposing(manifest.id(), None);
    let options = RehearsalOptions {
        manifest,
        session_cluster: None,
        from: Some(StateChoice::Path(PATH.to_owned())),
        opens_functions: false,
        labels: BTreeMap::from([("team".to_owned(), "shop".to_owned())]),
        deadline: SignedDuration::from_mins(1),
        suffix: "1".to_owned(),
    };
    let given = OperatorAssumptions::default();
    let rehearsal = FlinkRehearsal::prepare(&given, &view, &options)?;
    let files = workload::config_map(&rehearsal, &workload::job(&rehearsal)?, PATH)?;
    Ok((rehearsal.pod, files.part("/data")))
}

#[test]
fn nothing_can_take_the_pod_for_one_of_the_jobs() {
    let metadata = json!({
        "labels": {"app": "orders", "tier": "stream", "applicationId": "orders", "queue": "root.a", "azure.workload.identity/use": "true"},
        "annotations": {
            "yunikorn.apache.org/task-groups": "[]",
            "argocd.argoproj.io/tracking-id": "orders",
            "prometheus.io/scrape": "true",
            "iam.amazonaws.com/role": "orders",
        },
    });
    let spec =
        json!({"schedulerName": "yunikorn", "priorityClassName": "high", "subdomain": "orders", "hostNetwork": true});
    let (pod, _) = prepared(&json!({"podTemplate": {"metadata": metadata, "spec": spec}})).unwrap();
    let labels = json!({
        "queue": "root.a",
        "azure.workload.identity/use": "true",
        "team": "shop",
        LABEL: "orders-rehearsal-1",
        "applicationId": "orders-rehearsal-1",
    });
    assert_eq!(pod["metadata"]["labels"], labels);
    assert_eq!(pod["metadata"]["annotations"], json!({"iam.amazonaws.com/role": "orders"}));
    for field in ["priorityClassName", "subdomain", "hostNetwork"] {
        assert_eq!(pod["spec"].get(field), None, "{field}");
    }
    assert!(
        checked_label("component=jobmanager").is_err() && checked_label("yunikorn.apache.org/queue=root.b").is_ok()
    );
}

#[test]
fn only_what_goes_with_the_pod_can_be_written() {
    let mounts = json!([{"name": "jars", "mountPath": "/jars"}, {"name": "state", "mountPath": "/state"}]);
    let spec = json!({
        "initContainers": [{"name": "fetch", "image": "curl", "volumeMounts": mounts}],
        "containers": [
            {"name": "shipper", "image": "shipper", "volumeMounts": [{"name": "logs", "mountPath": "/logs"}]},
            {"name": "flink-main-container", "volumeMounts": mounts, "livenessProbe": {"tcpSocket": {"port": 8081}}},
        ],
        "volumes": [
            {"name": "jars", "emptyDir": {}},
            {"name": "state", "persistentVolumeClaim": {"claimName": "state"}},
            {"name": "logs", "persistentVolumeClaim": {"claimName": "logs"}},
        ],
    });
    let (pod, _) = prepared(&json!({"podTemplate": {"spec": spec}})).unwrap();
    for container in [&pod["spec"]["initContainers"][0], &pod["spec"]["containers"][0]] {
        assert_eq!(container["volumeMounts"][0]["readOnly"], Value::Null);
        assert_eq!(container["volumeMounts"][1]["readOnly"], true);
    }
    let names =
        |list: &str| pod["spec"][list].as_array().unwrap().iter().map(|item| item["name"].clone()).collect::<Value>();
    assert_eq!(names("containers"), json!(["flink-main-container"]));
    assert_eq!(names("volumes"), json!(["jars", "state", "rehearsal"]));
    assert_eq!(pod["spec"]["volumes"][0]["emptyDir"], json!({}));
    assert_eq!(pod["spec"]["containers"][0].get("livenessProbe"), None);
}

#[test]
fn the_pod_has_the_access_that_the_configuration_gives_a_job_manager() {
    let main = |name: &str| json!({"spec": {"containers": [{"name": "flink-main-container", "env": [{"name": name, "value": "1"}]}]}});
    let (pod, _) = prepared(&json!({
        "serviceAccount": "orders",
        "podTemplate": main("COMMON"),
        "jobManager": {"podTemplate": main("OWN"), "resource": {"memory": "2048m", "cpu": 0.5}},
        "flinkConfiguration": {
            "kubernetes.operator.pod-template.merge-arrays-by-name": "true",
            "containerized.master.env.REGION": "north",
            "kubernetes.env.secretKeyRef": "env:PASSWORD,secret:db,key:password",
            "kubernetes.secrets": "trust:/opt/trust",
            "kubernetes.container.image.pull-secrets": "first;second",
        },
    }))
    .unwrap();
    let container = &pod["spec"]["containers"][0];
    let variables = json!([
        {"name": "COMMON", "value": "1"},
        {"name": "OWN", "value": "1"},
        {"name": "REGION", "value": "north"},
        {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}},
    ]);
    assert_eq!(container["env"], variables);
    assert_eq!(container["volumeMounts"][0]["mountPath"], "/opt/trust");
    assert_eq!(container["resources"]["limits"], json!({"cpu": "0.5", "memory": "2048Mi"}));
    assert_eq!(pod["spec"]["serviceAccountName"], "orders");
    assert_eq!(pod["spec"]["imagePullSecrets"], json!([{"name": "first"}, {"name": "second"}]));
}

#[test]
fn the_probe_gets_the_releases_settings_and_no_way_to_its_cluster() {
    let settings = json!({"high-availability.type": "kubernetes", "pipeline.operator-chaining.enabled": false, "taskmanager.numberOfTaskSlots": 4});
    let (_, files) = prepared(&json!({"flinkConfiguration": settings, "taskManager": {"replicas": 3}})).unwrap();
    let text = files["flink-conf.yaml"].as_str().unwrap();
    assert!(
        text.contains("pipeline.operator-chaining.enabled: false\n") && text.contains("parallelism.default: 12\n"),
        "{text}"
    );
    assert!(!text.contains("high-availability"), "{text}");
}

#[test]
fn what_the_probe_cannot_run_is_refused_with_the_reason() {
    let why = |edit: Value| prepared(&edit).unwrap_err().why.to_string();
    assert!(why(json!({"job": {"args": ["-py", "/job.py"]}})).contains("Python"));
    assert!(why(json!({"flinkVersion": "v1_18"})).contains("1.19 or later"));
    assert!(why(json!({"image": null})).contains("no image"));
}

#[test]
fn the_probe_and_the_plugin_know_the_same_reasons() {
    let lines = include_str!("probe/main/probe/Reason.java").lines().map(|line| line.trim().trim_end_matches(','));
    let constants = lines.filter(|line| !line.is_empty() && line.chars().all(|c| c.is_ascii_uppercase() || c == '_'));
    let in_java: Vec<_> = constants.map(|name| name.to_lowercase().replace('_', "-")).collect();
    assert_eq!(in_java, Reason::VARIANTS);
}

#[test]
fn an_answer_counts_only_if_it_is_whole() {
    use std::io::Write;

    use base64::Engine;

    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(br#"{"flinkVersion": "2.2.1", "operators": [], "newOperators": []}"#).unwrap();
    let text = base64::prelude::BASE64_STANDARD.encode(packer.finish().unwrap());
    let (first, rest) = text.split_at(40);
    let log = format!("the job's own line\nmark {first}\nanother\nmark {rest}\n");
    assert_eq!(answer::read(&log, "mark").unwrap().flink_version.as_deref(), Some("2.2.1"));
    assert!(answer::read(&format!("mark {first}\n"), "mark").is_none());
    assert!(answer::read(&log, "other").is_none());
}
