//! `preview` of YuniKorn's ConfigMaps, as the running scheduler and the manifest's would read them.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::recording::faults;
use crate::support::bluegreen;

const QUEUES: &str = "partitions:\n- name: default\n  queues:\n  - name: root\n    queues:\n    - name: batch\n";

fn scheduler(version: &str) -> Value {
    let container = json!({
        "name": "yunikorn-scheduler-k8s",
        "image": format!("apache/yunikorn:scheduler-{version}"),
        "env": [{"name": "NAMESPACE", "value": "yunikorn"}],
    });
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "yunikorn-scheduler", "namespace": "yunikorn"},
        "spec": {"template": {"spec": {"containers": [container]}}},
    })
}

fn config(section: &str, key: &str, value: &str) -> Value {
    let metadata = json!({"name": "yunikorn-configs", "namespace": "yunikorn", "labels": {"app.kubernetes.io/managed-by": "Helm"}});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, section: {key: value}})
}

fn plain(text: &str) -> Value {
    config("data", "queues.yaml", text)
}

/// Release 1.4.0 wants two layers of base64, and every later one wants one.
fn compressed(layers: usize) -> Value {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(QUEUES.as_bytes()).unwrap();
    let bytes = (0..layers).fold(encoder.finish().unwrap(), |bytes, _| BASE64_STANDARD.encode(bytes).into_bytes());
    config("binaryData", "queues.yaml.gz", &String::from_utf8(bytes).unwrap())
}

/// Asserts the one forecast for `manifest`, and returns it.
#[track_caller]
fn expect(live: &[Value], manifest: &[Value], action: &str, warnings: &[&str]) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!(live).to_string()).unwrap();
    let run = bluegreen(["preview", "-f-", "-ojson", "--fail-on=at-risk", "--against"]).arg(file.path());
    let output = run.stdin(json!(manifest).to_string()).output();
    let report = output.expect_status((!warnings.is_empty()).into()).json();
    let forecasts: Vec<_> =
        report["objects"].as_array().unwrap().iter().filter(|it| it["action"].is_string()).collect();
    let outcomes: Vec<_> = forecasts.iter().map(|it| (it["action"].as_str().unwrap(), faults(it))).collect();
    assert_eq!(outcomes, [(action, warnings.to_vec())], "{output}");
    forecasts[0].clone()
}

#[test]
fn a_config_map_is_read_as_the_running_scheduler_would() {
    let live = |version| [scheduler(version), plain(QUEUES)];
    expect(&live("1.6.3"), &live("1.6.3"), "nothing", &[]);
    expect(&live("1.6.3"), &[plain(&QUEUES.replace("batch", "web"))], "reload", &["queue-removed"]);
    expect(&live("1.6.3"), &[plain(&QUEUES.replace("batch", "no spaces"))], "fail", &["queue-config-invalid"]);
    expect(&live("1.6.3"), &[compressed(1)], "reload", &[]);
    let refused = expect(&live("1.4.0"), &[compressed(1)], "fail", &["needs-double-encoding"]);
    assert_eq!(refused["findings"][0]["repairable"], false, "there is nothing to repair yet");
}

#[test]
fn an_upgrade_that_loses_the_config_is_caught() {
    let live = [scheduler("1.4.0"), compressed(2)];
    let lost = expect(&live, &[scheduler("1.6.3")], "fail", &["gzip-double-encoded"]);
    assert_eq!(lost["findings"][0]["severity"], "stuck");
    let both = expect(&live, &[scheduler("1.6.3"), compressed(2)], "fail", &["gzip-double-encoded"; 2]);
    assert_eq!(both["controller"], "YuniKorn 1.4.0, then YuniKorn 1.6.3");
    // The old scheduler reloads the new encoding before it is replaced.
    expect(&live, &[scheduler("1.6.3"), compressed(1)], "fail", &["needs-double-encoding"]);
    expect(&live, &[scheduler("1.6.3"), plain(QUEUES)], "restart", &[]);
}
