//! A snapshot of a cluster holds what was read there, and what was not.

use serde_json::json;

use crate::recording::Recording;
use crate::server::Namespace;
use crate::support::bluegreen;

#[test]
fn a_snapshot_gives_the_same_report_without_the_cluster() {
    let (namespace, recording) = (Namespace::new("snapshot"), Recording::named("change-swallowed"));
    namespace.load_objects([recording.objects.clone(), Recording::named("savepoint-failed").objects].concat());
    let role = |resources: &[&str]| json!([{"apiGroups": ["flink.apache.org"], "resources": resources, "verbs": ["get", "list"]}]);
    let readers = [
        namespace.kubeconfig.clone(),
        namespace.service_account("reader", &role(&["flinkbluegreendeployments", "flinkdeployments"])),
        namespace.service_account("parents-only", &role(&["flinkbluegreendeployments"])),
    ];
    for kubeconfig in readers {
        for target in [vec![], vec![recording.parent_name()]] {
            let run = |args: &[&str]| namespace.plugin_as(&kubeconfig, args).arg("--deep").args(&target).output();
            let snapshot = run(&["snapshot"]);
            let mut live = run(&["diagnose", "-o", "json", "--at", snapshot.json()["at"].as_str().unwrap()]).json();
            for subject in live["subjects"].as_array_mut().unwrap() {
                assert_eq!(subject["context"].take(), "test");
            }
            let saved = bluegreen(["diagnose", "-f", "-", "-o", "json"]).stdin(snapshot.stdout).output().json();
            assert_eq!([&saved["subjects"], &saved["notChecked"]], [&live["subjects"], &live["notChecked"]]);
            assert_eq!(saved["subjects"].as_array().unwrap().len(), 2 - target.len());
        }
    }
    let asked_for_secret = |event: &serde_json::Value| {
        event["objectRef"]["resource"] == "secrets"
            && event["userAgent"].as_str().unwrap().starts_with("kubectl-bluegreen")
    };
    assert!(!namespace.audit_events().iter().any(asked_for_secret));
}
