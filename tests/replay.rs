//! Replays passes recorded from real operators, so that the models are held to them without Java or a cluster.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "support/decisions.rs"]
mod decisions;
#[path = "support/passes.rs"]
mod passes;
mod support;

fn versions(folder: &str) -> Vec<String> {
    let files = std::fs::read_dir(support::fixture(folder)).unwrap().map(|file| file.unwrap().file_name());
    let versions: Vec<_> = files.map(|name| name.to_str().unwrap().replace(".jsonl.gz", "")).collect();
    assert!(!versions.is_empty());
    versions
}

#[test]
fn the_blue_green_model_predicts_every_recorded_pass() {
    for version in versions("passes") {
        passes::assert_predicted(&passes::read_fixture(&version), &version);
    }
}

#[test]
fn the_deployment_model_predicts_every_recorded_pass() {
    for version in versions("decisions") {
        decisions::assert_predicted(&decisions::read_fixture(&version), &version);
    }
}

#[test]
fn the_recording_has_every_action_and_every_way_to_stop_a_job() {
    let recorded = decisions::actions(&decisions::read_fixture("1.16.1"));
    let stops = ["ended", "discard", "savepoint", "cancel", "keep-ha-data"];
    let others = "rest hold fail deploy resume redeploy rescale roll-back recover restart-failed start-cluster \
                  restart-cluster take-savepoint take-checkpoint suspend";
    for action in stops.map(|stop| format!("upgrade {stop}")).iter().map(String::as_str).chain(others.split(' ')) {
        assert!(recorded.iter().any(|done| done.starts_with(action)), "{action}");
    }
}
