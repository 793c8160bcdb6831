//! What scripts and later releases rely on. A line may be added to these files, and none may change or go.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::recording::Recording;
use crate::support::{Output, bluegreen, fixture};

/// Fields whose values are words of ours.
const WORDS: [&str; 12] = [
    "action",
    "atSource",
    "class",
    "confidence",
    "id",
    "outcome",
    "row",
    "schemaVersion",
    "severity",
    "source",
    "subresource",
    "verdict",
];
/// Fields that hold a part of the user's object.
const FOREIGN: [&str; 5] = ["old", "new", "recorded", "running", "patch"];

/// Each field as `PATH TYPE`, and each word as `PATH = WORD`.
fn outline(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    let key = path.rsplit('.').next().unwrap();
    match value {
        _ if FOREIGN.contains(&key) => drop(lines.insert(path.to_owned())),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| outline(&format!("{path}.{key}"), field, lines)),
        Value::Array(items) => items.iter().for_each(|item| outline(&format!("{path}[]"), item, lines)),
        Value::Null => {}
        _ if WORDS.contains(&key) && !path.starts_with("scheduler") => drop(lines.insert(format!("{path} = {value}"))),
        Value::Bool(_) => drop(lines.insert(format!("{path} boolean"))),
        Value::Number(_) => drop(lines.insert(format!("{path} number"))),
        Value::String(_) => drop(lines.insert(format!("{path} string"))),
    }
}

fn preview(recording: &Recording, edit: &Value) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let live = folder.path().join("live.json");
    fs::write(&live, recording.list()).unwrap();
    let mut manifest = recording.clone().template(edit).object("parent").take();
    json_patch::merge(&mut manifest, &json!({"status": null, "metadata": {"managedFields": null}}));
    bluegreen(["preview", "-ojson", "-f-", "--against"]).arg(live).stdin(manifest.to_string()).output()
}

#[test]
fn the_json_keeps_its_fields_and_words() {
    let mut lines = BTreeSet::new();
    let mut note = |command: &str, output: Output| outline(command, &output.json(), &mut lines);
    for recording in Recording::all() {
        note("diagnose", recording.run(&["diagnose", "-ojson"]));
        note("repair", recording.run(&["repair", "--retry", "-ojson"]));
    }
    for name in ["change-swallowed", "healthy-active-green", "change-swallowed-child-still-down", "healthy-suspended"] {
        let recording = Recording::named(name);
        note("diff", recording.run(&["diff", "-ojson"]));
        let redeploy = json!({"job": {"savepointRedeployNonce": 1, "initialSavepointPath": "s3://b/s"}});
        for edit in [json!({"image": "next:3"}), json!({"job": {"state": "suspended"}}), redeploy] {
            note("preview", preview(&recording, &edit));
        }
    }
    let scheduler = fixture("yunikorn/stale-checksum/cluster.yaml");
    for verb in ["show", "validate", "checksum"] {
        note(&format!("scheduler {verb}"), bluegreen(["scheduler", verb, "-ojson", "-f"]).arg(&scheduler).output());
    }
    note("undo --list", bluegreen(["undo", "--list", "-ojson", "--journal-dir"]).arg(fixture("journals/v1")).output());
    insta::assert_snapshot!(Vec::from_iter(lines).join("\n"));
}

/// Each file holds every kind of read of its format, and every way in which one can end.
#[test]
fn a_snapshot_is_written_as_it_is_read() {
    for version in 2..=3 {
        let golden = fixture(format!("golden/snapshot-{version}.json"));
        let written = bluegreen(["snapshot", "--show-secrets", "-f"]).arg(&golden).output();
        let stored = fs::read_to_string(golden).unwrap();
        assert_eq!(written.stdout, stored.replace(&format!(r#""formatVersion": {version}"#), r#""formatVersion": 3"#));
    }
}
