//! Recordings of the real operator get the diagnosis that they are labelled with.

use serde_json::json;

use crate::recording::{Recording, faults};
use crate::support::bluegreen;

#[test]
fn every_recording_gets_its_verdict_cause_and_exit_status() {
    for recording in Recording::all() {
        let files = recording.files().into_iter().flat_map(|path| ["-f".into(), path]);
        let output = bluegreen(["diagnose", "-o", "json", "--at", &recording.at.to_string()]).args(files).output();
        let subject = &output.json()["subjects"][0];
        if recording.case["verdictFromFiles"] == "unknown" {
            assert_eq!((output.status, &subject["verdict"]), (2, &json!("unknown")));
        } else {
            recording.expect_labels(subject);
            output.expect_status((recording.case["verdict"] == "stuck").into());
        }
    }
}

#[test]
fn the_labels_hold_with_one_reading_no_managed_fields_and_the_version_given() {
    for mut recording in Recording::all().into_iter().filter(|recording| recording.case["verdictFromFiles"].is_null()) {
        for object in &mut recording.objects {
            object["metadata"].as_object_mut().unwrap().remove("managedFields");
        }
        recording.expect_labels(&recording.subject());
        // On that build, a healthy parent with the ignored fields is rightly at risk.
        if recording.case["operator"] != "pre-38517-fix" || recording.case["verdict"] != "healthy" {
            let version = recording.case["operator"].as_str().unwrap();
            recording.expect_labels(
                &recording.run(&["diagnose", "-o", "json", "--operator-version", version]).json()["subjects"][0],
            );
        }
    }
}

#[test]
fn a_parent_alone_says_nothing_of_its_children() {
    for recording in Recording::all().into_iter().filter(|recording| recording.objects.len() > 1) {
        let subject = recording.clone().without("blue").without("green").subject();
        assert!(
            ["unknown", "stuck"].contains(&subject["verdict"].as_str().unwrap()),
            "{}: {subject:#}",
            recording.name
        );
        if recording.case["cause"].is_null() {
            assert_eq!(faults(&subject), [""; 0], "{}", recording.name);
        }
    }
}
