//! Targets and scopes, spelled as in kubectl.

use serde_json::json;

use crate::server::Namespace;
use crate::setting::{expect_error, load, loaded};
use crate::support::Run;

/// The `NAMESPACE/NAME` of each subject.
fn subjects(run: Run) -> Vec<String> {
    let report = run.arg("-ojson").output().success().json();
    let place = |subject: &serde_json::Value| ["namespace", "name"].map(|key| subject[key].as_str().unwrap()).join("/");
    report["subjects"].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn every_spelling_and_a_childs_name_lead_to_the_parent() {
    let namespace = loaded("healthy-active-blue");
    load(&namespace, "healthy-active-blue", "refunds");
    for target in [
        "orders",
        "flinkbgdep/orders",
        "flinkbgdep orders",
        "FlinkBlueGreenDeployment/orders",
        "flinkbluegreendeployments.v1beta1.flink.apache.org/orders",
        "orders-blue",
        "flinkdep/orders-blue",
        "flinkdep/orders-blue flinkbgdep/orders",
    ] {
        let found = subjects(namespace.plugin(["diagnose"]).args(target.split(' ')));
        assert_eq!(found, [format!("{}/orders", namespace.name)], "{target}");
    }
    for targets in [&[][..], &["flinkbgdep"], &["flinkdep"], &["orders", "refunds"]] {
        assert_eq!(subjects(namespace.plugin(["diagnose"]).args(targets)).len(), 2, "{targets:?}");
    }
}

#[test]
fn namespace_and_label_flags_set_the_scope() {
    let (here, there) = (loaded("healthy-active-blue"), loaded("healthy-active-blue"));
    load(&here, "healthy-active-blue", "unlabelled");
    for namespace in [&here, &there] {
        namespace.patch("flinkbgdep/orders", &json!({"metadata": {"labels": {"team": here.name}}}));
    }
    let selector = format!("team in ({}, other)", here.name);
    let [mine, theirs] = [&here, &there].map(|namespace| format!("{}/orders", namespace.name));

    assert_eq!(subjects(here.plugin(["diagnose", "-n", &there.name])), [&*theirs]);
    assert_eq!(subjects(here.plugin(["diagnose", "-l", &selector])), [&*mine]);
    let mut both = [mine, theirs];
    both.sort();
    assert_eq!(subjects(here.plugin(["diagnose", "-A", "-n", "ignored", "-l", &selector])), both);
    expect_error(&here.plugin(["diagnose", "orders", "-A"]).output(), &["-A"]);
}

#[test]
fn an_empty_namespace_is_no_failure() {
    let namespace = Namespace::new("empty");
    let output = namespace.plugin(["diagnose"]).output();
    assert_eq!(output.success().stderr, format!("No resources found in {} namespace.\n", namespace.name));
    assert_eq!(output.stdout, "");
}

#[test]
fn a_name_stays_one_path_segment() {
    let namespace = loaded("healthy-active-blue");
    for name in ["orders?watch=1", "orders#x", "orders blue"] {
        expect_error(&namespace.plugin(["diagnose", name]).output(), &[name, "not found"]);
    }
}
