//! Flink leaks a value, the plugin repairs the file, and Flink reads it back. Start these tests with `tests/flink/run`.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/scene.rs"]
mod scene;
#[path = "../support/mod.rs"]
mod support;

use std::{env, fs};

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use scene::Scene;
use serde_json::{Value, json};
use support::{Run, bluegreen, fixture};

const RANDOM_VALUES: usize = 1500;

#[test]
fn measured_values_come_back_as_intended() {
    let rows = fs::read_to_string(fixture("flink-config/values.jsonl")).unwrap();
    let mut rows: Vec<Value> = rows.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
    rows.retain(|row| row["intended"].is_array() || row["intended"].is_object());
    assert_eq!(flink(&rows), rows.iter().map(|row| row["leaked"].clone()).collect::<Vec<_>>());
    round_trip(&rows);
}

#[test]
fn seeded_random_values_come_back_as_intended() {
    let text = || {
        prop_oneof![
            30 => "[ab01 ;:,'\"\\\\\t\\[\\]{}?&*!|>%@~=.é😀\u{a0}\u{2003}-]{0,6}",
            6 => "(null|~|true|yes|010|1\\.10|1e3|<<|file:///a\\.jar)",
            1 => "[a-z]{130,150}",
            1 => "a[#\n\r\u{1}\u{85}\u{2028}]b",
        ]
    };
    let map = || btree_map(text(), text(), 0..3);
    let row = |kind, key, intended| json!({"type": kind, "key": key, "intended": intended});
    let any_row = prop_oneof![
        vec(text(), 0..5).prop_map(move |list| row("list", "pipeline.classpaths", json!(list))),
        map().prop_map(move |map| row("map", "pipeline.global-job-parameters", json!(map))),
        vec(map(), 0..3).prop_map(move |maps| row("list-of-maps", "kubernetes.taskmanager.tolerations", json!(maps))),
    ];
    let mut runner = TestRunner::deterministic();
    round_trip(&(0..RANDOM_VALUES).map(|_| any_row.new_tree(&mut runner).unwrap().current()).collect::<Vec<_>>());
}

fn round_trip(rows: &[Value]) {
    let file = |(row, leaked): (&Value, Value)| {
        format!("a: 1\n{}: {}\nz: 2\n", row["key"].as_str().unwrap(), leaked.as_str().unwrap())
    };
    let leaked: Vec<_> = rows.iter().zip(flink(rows)).map(file).collect();
    let repaired = repair(&leaked);
    let request = |(row, file): (&Value, &String)| json!({"type": row["type"], "key": row["key"], "file": file});
    let read = flink(&rows.iter().zip(&repaired).map(request).collect::<Vec<_>>());
    let mut wrong = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        let is_right = if has_legacy_form(&row["intended"]) {
            read[number] == row["intended"]
        } else {
            repaired[number] == leaked[number]
        };
        if !is_right {
            wrong.push(format!("{:?} became {:?}, read as {}", leaked[number], repaired[number], read[number]));
        }
    }
    assert!(wrong.is_empty(), "{} of {}:\n{}", wrong.len(), rows.len(), wrong.join("\n"));
}

fn has_legacy_form(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(has_legacy_form),
        Value::Object(entries) => entries.iter().all(|(key, value)| has_legacy_form(&json!([key, value]))),
        text => !text.as_str().unwrap().contains(['#', '\n', '\r']),
    }
}

/// Each file after one `repair` of as many clusters.
fn repair(files: &[String]) -> Vec<String> {
    let cluster = |(number, file): (usize, &String)| {
        let mut objects = Scene::running().file(file).objects;
        objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = json!(format!("n{number:05}")));
        objects
    };
    let list = json!({"apiVersion": "v1", "kind": "List", "items": files.iter().enumerate().flat_map(cluster).collect::<Vec<_>>()});
    let report =
        bluegreen(["repair", "-f", "-", "-o", "json", "--show-secrets"]).stdin(list.to_string()).output().json();
    let plans = report["plans"].as_array().unwrap();
    assert_eq!(plans.len(), files.len());
    let result = |(plan, file): (&Value, &String)| {
        plan["steps"][0]["patch"]["data"]["flink-conf.yaml"].as_str().unwrap_or(file).to_owned()
    };
    plans.iter().zip(files).map(result).collect()
}

fn flink(requests: &[Value]) -> Vec<Value> {
    let exported =
        |name| env::var_os(name).unwrap_or_else(|| panic!("{name} is not set: start this tier with its `run` script"));
    let folder = tempfile::tempdir().unwrap();
    let java = Run::new(exported("TEST_JAVA")).env("CLASSPATH", exported("TEST_CLASSPATH"));
    let output = java
        .args(["-Dfile.encoding=UTF-8", "bluegreen.Reader"])
        .arg(folder.path())
        .stdin(json!(requests).to_string())
        .output();
    serde_json::from_value(output.success().json()).unwrap()
}
