//! `diagnose` and `repair` on a scheduler's objects in files.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::{Value, json};

use crate::support::{Output, bluegreen, fixture, parse_objects, read_objects};

pub const QUEUES: &str = "partitions:\n- name: default\n  queues:\n  - name: web\n    resources: {max: {vcore: 8}}\n";

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).expect("memory is writable");
    encoder.finish().expect("memory is writable")
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn double(text: &str) -> Value {
    json!({"binaryData": {"queues.yaml.gz": base64(base64(gzip(text)))}})
}

/// The chart's Deployment at that release, and a `yunikorn-configs` with these fields.
pub fn scheduler(release: &str, fields: &Value) -> Vec<Value> {
    let objects = read_objects(fixture("yunikorn/healthy-plain/cluster.yaml"));
    let mut deployment = objects.into_iter().find(|object| object["kind"] == "Deployment").expect("it has one");
    deployment["spec"]["template"]["spec"]["containers"][0]["image"] =
        json!(format!("apache/yunikorn:scheduler-{release}"));
    let mut configs = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "yunikorn-configs", "namespace": "yunikorn"}});
    json_patch::merge(&mut configs, fields);
    vec![deployment, configs]
}

pub fn on(objects: &[Value], args: &str) -> Output {
    bluegreen(args.split(' '))
        .arg("-f-")
        .stdin(json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())
        .output()
}

/// The verdict, then each finding with its severity.
fn diagnosis(objects: &[Value]) -> String {
    let report = on(objects, "diagnose -ojson").json();
    let [subject] = report["subjects"].as_array().expect("a list").as_slice() else {
        panic!("not one subject: {report}")
    };
    let findings = subject["findings"]
        .as_array()
        .expect("a list")
        .iter()
        // The short configs here have no ACL.
        .filter(|found| found["id"] != "queue-config-useless")
        .map(|found| format!(" {}:{}", found["id"], found["severity"]));
    format!("{}{}", subject["verdict"], findings.collect::<String>()).replace('"', "")
}

fn plan(objects: &[Value]) -> Value {
    on(objects, "repair -ojson").json()["plans"][0].take()
}

fn repaired(objects: &[Value], args: &str) -> Vec<Value> {
    [objects, &parse_objects(&on(objects, args).success().stdout)].concat()
}

#[track_caller]
fn assert_repair_recovers(objects: &[Value], text: &str) {
    let after = repaired(objects, "repair -omanifests");
    assert_eq!(on(&after, "scheduler show --raw").success().stdout, text);
    assert_eq!(diagnosis(&after), "healthy");
    assert_eq!(plan(&after)["outcome"], "nothing-to-do");
}

#[track_caller]
fn assert_refused(objects: &[Value], reason: &str) -> Output {
    let output = on(objects, "repair");
    assert!(output.expect_status(1).stdout.contains(reason) && !output.stdout.contains("1. Patch"), "{output}");
    output
}

#[test]
fn every_recorded_case_is_diagnosed_and_settled() {
    let folders = std::fs::read_dir(fixture("yunikorn")).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = folders.filter(|path| path.is_dir()).collect();
    assert_eq!(folders.len(), 16);
    for folder in folders {
        let (objects, case) = (read_objects(folder.join("cluster.yaml")), &read_objects(folder.join("case.json"))[0]);
        let subject = &on(&objects, "diagnose -ojson").json()["subjects"][0];
        assert_eq!(
            [&subject["verdict"], &subject["findings"][0]["id"]],
            [&case["verdict"], &case["cause"]],
            "{folder:?}"
        );

        let shown = on(&objects, "scheduler show -ojson").json();
        let is_built_in = shown["source"].as_str().unwrap().contains("built-in");
        assert_eq!(
            if is_built_in { "" } else { shown["text"].as_str().unwrap() },
            case["effectiveConfig"],
            "{folder:?}"
        );

        match (case["cause"].as_str(), case["intendedConfig"].as_str()) {
            (None | Some("stale-checksum"), _) => assert_eq!(plan(&objects)["outcome"], "nothing-to-do", "{folder:?}"),
            (_, None) => assert_eq!(plan(&objects)["outcome"], "refused", "{folder:?}"),
            (_, Some(intended)) => assert_repair_recovers(&objects, intended),
        }
    }
}

#[test]
fn the_report_and_the_plan_read_well() {
    let file = fixture("yunikorn/double-encoded-wrapped-lines/cluster.yaml");
    insta::assert_snapshot!("diagnosis", bluegreen(["diagnose", "-f"]).arg(&file).output());
    let file = fixture("yunikorn/binary-shadows-data/cluster.yaml");
    insta::assert_snapshot!("shadowed", bluegreen(["repair", "-f"]).arg(&file).output());
}

#[test]
fn whatever_is_whole_is_recovered() {
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::default());
    zlib.write_all(QUEUES.as_bytes()).unwrap();
    let binary = |key: &str, value: &[u8]| json!({"binaryData": {key: base64(value)}});
    let gz = |value: &[u8]| binary("queues.yaml.gz", value);
    for (release, fields, cause) in [
        ("1.9.0", gz(&[gzip(QUEUES), b"\n".to_vec()].concat()), "corrupt-gzip"),
        ("1.4.0", gz(&[gzip(QUEUES), b"\n".to_vec()].concat()), "corrupt-gzip"),
        ("1.4.0", gz(format!("{} ", base64(gzip(QUEUES))).as_bytes()), "corrupt-gzip"),
        ("1.9.0", gz(&zlib.finish().unwrap()), "corrupt-gzip"),
        ("1.9.0", gz(QUEUES.as_bytes()), "corrupt-gzip"),
        ("1.9.0", gz(&gzip(gzip(QUEUES))), "queue-config-invalid"),
        ("1.9.0", binary("queues.yaml", QUEUES.as_bytes()), "wrong-key-suffix"),
        ("1.4.0", binary("queues.yaml.gzip", &gzip(QUEUES)), "wrong-key-suffix"),
        (
            "1.9.0",
            json!({"binaryData": {"queues.yaml.gz": base64(gzip(QUEUES)), "queues.yaml.bak": base64(gzip(QUEUES))}}),
            "wrong-key-suffix",
        ),
        ("1.9.0", json!({"data": {"queues.yaml": base64(QUEUES)}}), "base64-in-data"),
        ("1.2.0", double(QUEUES), "gzip-unsupported"),
    ] {
        let objects = scheduler(release, &fields);
        assert_eq!(diagnosis(&objects), format!("stuck {cause}:stuck"), "{release} {fields}");
        assert_repair_recovers(&objects, QUEUES);
    }
}

#[test]
fn what_is_not_about_encodings_is_found_too() {
    let plain = |text: &str| json!({"data": {"queues.yaml": text}});
    let setting = |key: &str, value: &str| json!({"data": {"queues.yaml": QUEUES, key: value}});
    for (fields, wanted) in [
        (plain("partitions: [{queues: [{name: ROOT}]}]"), "stuck queue-config-unloadable:stuck"),
        (plain("# nothing yet\n"), "stuck queue-config-unloadable:stuck"),
        (plain(&format!("checksum: TODO\n{QUEUES}")), "at-risk stale-checksum:at-risk checksum-hides-edits:at-risk"),
        (plain(""), "healthy"),
        (json!({"binaryData": {"queues.yaml.gz": base64(gzip(""))}}), "at-risk queue-config-empty:at-risk"),
        (setting("service.dispatchTimeout", "300"), "stuck scheduler-setting-invalid:stuck"),
        (setting("service.dispatchTimeout", "300s"), "healthy"),
        (setting("service.enableConfigHotRefresh", "false"), "healthy hot-refresh-disabled:note"),
        (setting("service.policyGroup", "tenants"), "stuck queue-config-unused:stuck"),
        (setting("queues.yaml.bak", "partitions: []"), "healthy"),
        (setting("filler", &"x".repeat(1_000_000)), "at-risk configmap-near-limit:at-risk"),
    ] {
        assert_eq!(diagnosis(&scheduler("1.8.0", &fields)), wanted, "{:.200}", fields.to_string());
    }
}

#[test]
fn the_scheduler_reads_the_namespace_in_its_variable() {
    let mut objects = scheduler("1.8.0", &json!({"data": {"queues.yaml": QUEUES}}));
    objects[0]["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "NAMESPACE", "value": "elsewhere"}]);
    assert_eq!(diagnosis(&objects), "unknown");
    let elsewhere = json!({"metadata": {"namespace": "elsewhere"}, "data": {"queues.yaml": "partitions: 1"}});
    let unrelated = json!({"metadata": {"namespace": "elsewhere", "name": "other"}});
    assert_eq!(
        diagnosis(&[objects.clone(), scheduler("", &unrelated).split_off(1)].concat()),
        "stuck queue-config-unused:stuck"
    );
    assert_eq!(
        diagnosis(&[objects, scheduler("", &elsewhere).split_off(1)].concat()),
        "stuck queue-config-invalid:stuck"
    );
}

#[test]
fn a_plain_copy_goes_with_its_diff_shown_and_other_keys_stay() {
    let mut objects = scheduler("1.7.0", &double(QUEUES));
    objects[1]["data"] = json!({"queues.yaml": QUEUES.replace("vcore: 8", "vcore: 2"), "log.level": "INFO"});
    let shown = on(&objects, "repair").stdout;
    assert!(
        shown.contains("-     resources: {max: {vcore: 2}}") && shown.contains("+     resources: {max: {vcore: 8}}"),
        "{shown}"
    );
    assert_eq!(repaired(&objects, "repair -omanifests")[2]["data"], json!({"log.level": "INFO"}));
}

#[test]
fn on_1_4_a_text_too_large_for_apply_is_encoded_twice() {
    let text = format!("{QUEUES}{}", "# filler\n".repeat(40_000));
    let after = repaired(
        &scheduler("1.4.0", &json!({"binaryData": {"queues.yaml.gz": base64(gzip(&text))}})),
        "repair -omanifests",
    );
    assert_eq!(on(&after, "scheduler show --raw").stdout, text);
    assert_eq!(diagnosis(&after), "at-risk gzip-double-encoded:at-risk");
}

#[test]
fn a_repair_that_could_do_harm_is_refused() {
    assert_refused(&scheduler("1.5.2", &double(&QUEUES.replace("web", "a:b"))), "is invalid for 1.5.2");
    assert_refused(&scheduler("1.7.0", &double("partitions: [{queues: [{name: ROOT}]}]")), "cannot load it");
    let whole = gzip(QUEUES);
    assert_refused(
        &scheduler("1.7.0", &json!({"binaryData": {"queues.yaml.gz": base64(&whole[..whole.len() - 2])}})),
        "cut short",
    );
    let mut immutable = scheduler("1.7.0", &double(QUEUES));
    immutable[1]["immutable"] = json!(true);
    assert_refused(&immutable, "is immutable");
    let huge = format!("{QUEUES}{}", "# filler\n".repeat(120_000));
    assert_refused(&scheduler("1.3.0", &double(&huge)), "the limit for a ConfigMap");
}

#[test]
fn without_a_deployment_a_write_needs_the_release() {
    let objects = scheduler("", &double(QUEUES)).split_off(1);
    assert_eq!(diagnosis(&objects), "stuck gzip-double-encoded:stuck");
    assert!(on(&objects, "diagnose").stdout.contains("judged for current releases"));
    assert_refused(&objects, "--scheduler-version");
    assert_eq!(repaired(&objects, "repair -omanifests --scheduler-version=1.4.0")[1]["data"]["queues.yaml"], QUEUES);
}

#[test]
fn a_deployment_alone_says_nothing_of_its_config() {
    assert_eq!(diagnosis(&scheduler("1.7.0", &json!({}))[..1]), "unknown");
}

#[test]
fn hazards_and_restarts_are_named() {
    let gpu = QUEUES.replace("default", "gpu");
    let deadlock = plan(&scheduler("1.7.0", &double(&gpu)));
    assert_eq!(deadlock["hazards"][0]["id"], "scheduler-deadlock");
    assert!(deadlock["afterwards"].to_string().contains("Do not restart the scheduler on this config"));
    assert_eq!(plan(&scheduler("1.3.0", &double(&gpu)))["hazards"], json!([]));

    let mut cold = scheduler("1.7.0", &double(&gpu));
    cold[1]["data"] = json!({"service.enableConfigHotRefresh": "false"});
    assert_eq!(plan(&cold)["hazards"], json!([]));
    assert!(plan(&cold)["afterwards"].to_string().contains("rollout restart"));

    let helm = json!({"app.kubernetes.io/managed-by": "Helm"});
    let moved = json!({"metadata": {"labels": helm}, "data": {"queues.yaml.gz": base64(gzip(QUEUES))}});
    assert_eq!(plan(&scheduler("1.7.0", &moved))["hazards"][0]["id"], "key-restored");
}

#[test]
fn a_checksum_is_corrected_only_when_asked() {
    let folder = fixture("yunikorn/stale-checksum");
    let after = repaired(&read_objects(folder.join("cluster.yaml")), "repair -omanifests --only=stale-checksum");
    assert_eq!(on(&after, "scheduler show --raw").stdout, read_objects(folder.join("case.json"))[0]["intendedConfig"]);

    let hiding = scheduler(
        "1.7.0",
        &json!({"binaryData": {"queues.yaml.gz": base64(gzip(format!("checksum: TODO\n{QUEUES}")))}}),
    );
    assert_eq!(diagnosis(&repaired(&hiding, "repair -omanifests --only=checksum-hides-edits")), "healthy");
}

#[test]
fn a_gzip_bomb_is_not_judged() {
    let objects =
        scheduler("1.7.0", &json!({"binaryData": {"queues.yaml.gz": base64(gzip(vec![b' '; 1 << 20]).repeat(65))}}));
    let output = on(&objects, "diagnose");
    assert!(output.expect_status(2).stdout.contains("larger than the limit of 64 MiB"), "{output}");
}
