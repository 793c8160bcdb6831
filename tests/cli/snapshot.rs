//! `snapshot`, and reading one back.

use serde_json::json;

use crate::recording::{Recording, faults};
use crate::support::{Output, bluegreen, fixture, parse_objects};

fn reading(snapshot: &str, args: &[&str]) -> Output {
    bluegreen(args).args(["-f", "-"]).stdin(snapshot).output()
}

/// A dropped change of one secret, beside another that every copy of the spec shares.
fn with_secrets() -> Recording {
    let mut recording = Recording::named("change-swallowed");
    let text = recording.list().replace("state.backend.type", "s3.secret-key").replace("rocksdb", "hunter2");
    let text = text
        .replace("registry.example.com/streaming/invoice-stream:2.4.", "pg://app:swordfish")
        .replace("fish0", "fish0@db")
        .replace("fish1", "fish1@db");
    recording.objects = parse_objects(&text);
    let event =
        json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e"}, "message": "login with hunter2 failed"});
    recording
        .with(event)
        .with(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"a": "b3BhcXVl"}}))
}

#[test]
fn a_snapshot_gets_the_diagnosis_of_what_it_was_taken_from() {
    for name in [
        "aborted-transition",
        "last-reconciled-spec-corrupt",
        "savepoint-pending",
        "healthy-active-green",
        "no-children",
    ] {
        let recording = Recording::named(name);
        for format in ["json", "yaml"] {
            let saved = reading(&recording.run(&["snapshot", "-o", format]).stdout, &["diagnose", "-o", "json"]).json();
            let direct = recording.run(&["diagnose", "-o", "json"]).json();
            assert_eq!(
                ["at", "subjects", "notChecked"].map(|key| &saved[key]),
                ["at", "subjects", "notChecked"].map(|key| &direct[key]),
                "{name}"
            );
        }
    }
}

#[test]
fn masks_hide_every_copy_and_keep_what_is_equal_and_what_is_not() {
    let snapshot = with_secrets().run(&["snapshot"]).success().stdout.clone();
    for secret in ["hunter2", "swordfish", "b3BhcXVl"] {
        assert!(!snapshot.contains(secret), "{secret} is in {snapshot}");
    }
    let diff = reading(&snapshot, &["diff", "-o", "json"]).json();
    let differences = diff["objects"][0]["differences"].as_array().unwrap();
    assert_eq!(
        differences.iter().map(|difference| &difference["path"]).collect::<Vec<_>>(),
        ["spec.template.spec.image"]
    );
    assert_eq!(
        faults(&reading(&snapshot, &["diagnose", "-o", "json"]).json()["subjects"][0]),
        faults(&with_secrets().subject())
    );
    assert_ne!(snapshot, with_secrets().run(&["snapshot"]).stdout, "masks must not be guessable");
}

#[test]
fn repair_refuses_a_masked_snapshot() {
    let refused = reading(&with_secrets().run(&["snapshot"]).stdout, &["repair", "-o", "manifests"]);
    assert!(refused.expect_status(2).stderr.contains("masked") && refused.stdout.is_empty(), "{refused}");
    let clear = with_secrets().run(&["snapshot", "--show-secrets"]).stdout;
    assert!(reading(&clear, &["repair", "-o", "manifests"]).success().stdout.contains("hunter2"));
}

#[test]
fn every_earlier_format_opens_and_a_later_one_is_refused() {
    for version in 1..=2 {
        let snapshot = std::fs::read_to_string(fixture(format!("snapshot-v{version}.json"))).unwrap();
        let report = reading(&snapshot, &["diagnose", "-o", "json"]).json();
        assert_eq!(faults(&report["subjects"][0])[0], "change-dropped-not-ready");
        assert_eq!(report["subjects"][0]["findings"][0]["confidence"], "certain");
        assert!(report["notChecked"].to_string().contains("forbidden"), "{report:#}");
        let later = snapshot.replace(&format!(r#""formatVersion": {version}"#), r#""formatVersion": 4"#);
        let refused = reading(&later, &["diagnose"]);
        assert!(refused.expect_status(2).stderr.contains("upgrade the plugin"), "{refused}");
    }
}

#[test]
fn a_snapshot_is_not_mixed_with_other_files() {
    let other = fixture("bluegreen/savepoint-failed/cluster.yaml");
    let output = bluegreen(["diagnose", "-f"]).arg(fixture("snapshot-v1.json")).arg("-f").arg(other).output();
    assert!(output.expect_status(2).stderr.contains("by itself"), "{output}");
}
