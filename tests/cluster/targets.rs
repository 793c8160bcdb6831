//! Targets and scopes, spelled as in kubectl.

use serde_json::json;

use crate::pty::Terminal;
use crate::server::Namespace;
use crate::setting::{expect_error, expect_said, load, loaded, token};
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
fn every_spelling_of_v_logs_the_requests_and_no_credential() {
    let namespace = loaded("healthy-active-blue");
    let path = format!("/namespaces/{}/flinkbluegreendeployments/orders 200 OK in ", namespace.name);
    for flag in ["-v", "-v=6", "-v6", "-v 8", "--v=9"] {
        let output = namespace.plugin(["diagnose"]).args(flag.split(' ')).arg("orders").output();
        assert!(
            output.success().stderr.lines().any(|line| line.starts_with("GET https://") && line.contains(&path)),
            "{output}"
        );
        assert!(!output.stderr.contains(&token(&namespace.kubeconfig)), "{output}");
    }
    let quiet = namespace.plugin(["diagnose", "-v=0", "orders"]).output();
    assert!(!quiet.success().stderr.contains("GET"), "{quiet}");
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

#[test]
fn a_named_parent_is_judged_without_its_neighbours_specs_and_still_shows_a_copy_that_it_owns() {
    let namespace = loaded("healthy-active-blue");
    load(&namespace, "healthy-active-blue", "refunds");
    let objects = namespace.plugin(["snapshot", "orders"]).output().success().json()["objects"].to_string();
    assert!(objects.contains("orders-blue") && !objects.contains("refunds"), "{objects}");

    let mut copy = namespace.get("flinkdep/orders-blue");
    copy["metadata"] = json!({"name": "copy", "ownerReferences": copy["metadata"]["ownerReferences"]});
    namespace.apply(&copy);
    let only_lists_children = json!([
        {"apiGroups": ["flink.apache.org"], "resources": ["flinkbluegreendeployments"], "verbs": ["get"]},
        {"apiGroups": ["flink.apache.org"], "resources": ["flinkdeployments"], "verbs": ["list"]},
    ]);
    for kubeconfig in [namespace.kubeconfig.clone(), namespace.service_account("lister", &only_lists_children)] {
        let output = namespace.plugin_as(&kubeconfig, ["diagnose", "orders"]).output();
        expect_said(&output, 1, &["child-identity-broken", "copy names this parent as its owner"]);
    }
}

#[test]
fn a_long_run_shows_progress_on_a_terminal_and_nowhere_else() {
    let namespace = Namespace::new("long");
    let cluster = |number| {
        let (metadata, spec) =
            (json!({"name": format!("job-{number}")}), json!({"flinkVersion": "v2_0", "job": {"state": "suspended"}}));
        json!({"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment", "metadata": metadata, "spec": spec})
    };
    let list = json!({"apiVersion": "v1", "kind": "List", "items": (0..120).map(cluster).collect::<Vec<_>>()});
    namespace.kubectl(["create", "--validate=false", "-f-"]).stdin(list.to_string()).output().success();

    let output = Terminal::start(&namespace, "diagnose >/dev/null").answer("");
    expect_said(&output, 0, &["Reading flinkdeployments: 100 so far", "Judging: 100 of 120"]);
    assert!(output.stdout.ends_with("\r\u{1b}[K\r"), "the line is left standing: {:?}", output.stdout);
    assert_eq!(namespace.plugin(["diagnose"]).output().success().stderr, "");
}
