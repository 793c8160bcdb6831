//! The recordings, loaded into the API server, get the same diagnosis there.

use crate::recording::Recording;
use crate::server::Namespace;

/// Loading resets creation times, generations and managed fields, on which these rest.
const NOT_LOADABLE: [&str; 5] = [
    "never-reconciled",
    "old-child-terminating",
    "old-child-terminating-main",
    "operator-not-running",
    "operator-not-running-mid-transition",
];

#[test]
fn every_loadable_recording_gets_its_labels() {
    for recording in Recording::all().into_iter().filter(|recording| !NOT_LOADABLE.contains(&&*recording.name)) {
        let namespace = Namespace::new("recorded");
        namespace.load_objects(recording.objects.clone());
        let output =
            namespace.plugin(["diagnose", "-o", "json", "--observe=0", "--at", &recording.at.to_string()]).output();
        recording.expect_labels(&output.json()["subjects"][0]);
    }
}
