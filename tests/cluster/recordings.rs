//! The recordings, loaded into the API server, get the same diagnosis there.

use std::io::{BufRead, BufReader};

use crate::recording::Recording;
use crate::server::Namespace;

/// Loading resets creation times, generations and managed fields, on which these rest.
const NOT_LOADABLE: [&str; 8] = [
    "never-reconciled",
    "old-child-terminating",
    "old-child-terminating-main",
    "operator-not-running",
    "operator-not-running-mid-transition",
    "patch-not-applied",
    "rewritten-but-not-woken",
    "savepoint-trigger-failed",
];

#[test]
fn every_loadable_recording_gets_its_labels() {
    let mut recordings = Recording::all();
    recordings.retain(|recording| !NOT_LOADABLE.contains(&&*recording.name));
    std::thread::scope(|scope| {
        for share in recordings.chunks(recordings.len().div_ceil(4)) {
            scope.spawn(move || share.iter().for_each(check));
        }
    });
}

fn check(recording: &Recording) {
    let namespace = Namespace::new("recorded");
    namespace.load_objects(recording.objects.clone());
    let output =
        namespace.plugin(["diagnose", "-o", "json", "--observe=0", "--at", &recording.at.to_string()]).output();
    recording.expect_labels(&output.json()["subjects"][0]);
}

#[test]
fn a_suspicion_is_watched_until_it_is_settled_and_a_healthy_parent_never_is() {
    let healthy = Namespace::new("observe");
    healthy.load_objects(Recording::named("healthy-active-green").objects);
    assert_eq!(healthy.plugin(["diagnose", "--observe=10m"]).output().success().stderr, "");

    let (namespace, recording) = (Namespace::new("observe"), Recording::named("ignored-fields-loop-single-child"));
    namespace.load(&recording.files()[0]);
    let mut running = namespace.plugin(["diagnose", "--observe=10m", "-o", "json"]).spawn();
    let mut announcement = String::new();
    BufReader::new(running.child().stderr.as_mut().unwrap()).read_line(&mut announcement).unwrap();
    assert!(announcement.starts_with("Watching 1 object"), "{announcement}");
    namespace.patch_status(&format!("flinkbgdep/{}", recording.parent_name()), &recording.objects[0]["status"]);
    let finding = &running.wait().json()["subjects"][0]["findings"][0];
    assert_eq!([&finding["id"], &finding["confidence"]], ["ignored-fields-loop", "certain"]);
}
