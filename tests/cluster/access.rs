//! What is missing or forbidden is named, and the rest is still judged.

use serde_json::{Value, json};

use crate::proxy::Proxy;
use crate::server::Namespace;
use crate::setting::{expect_error, expect_healthy, expect_said, loaded, rules};

#[test]
fn not_installed_not_found_and_forbidden_are_three_messages() {
    let namespace = Namespace::new("three");
    let without_crds = Proxy::start(&namespace, |request, server| {
        request.redirected("flink.apache.org", "absent.example").forward(server)
    });
    let nobody = namespace.service_account("nobody", &json!([]));
    let right = format!("get flinkbluegreendeployments.flink.apache.org in namespace {}", namespace.name);
    for command in ["diagnose", "diff", "repair"] {
        let run = |kubeconfig| namespace.plugin_as(kubeconfig, [command, "orders"]).output();
        expect_error(&run(&without_crds.kubeconfig), &["flinkbluegreendeployments", "CRD is not installed"]);
        expect_error(&run(&namespace.kubeconfig), &[r#""orders" not found in namespace"#]);
        expect_error(&run(&nobody), &["forbidden", &right]);
    }
    expect_error(&namespace.plugin_as(&without_crds.kubeconfig, ["diagnose"]).output(), &["CRD is not installed"]);
    expect_error(&namespace.plugin_as(&nobody, ["diagnose"]).output(), &["forbidden", "list"]);
}

#[test]
fn the_read_role_in_one_namespace_is_enough_and_what_it_lacks_is_named() {
    for (recording, status, verdict) in [("healthy-active-blue", 0, "HEALTHY"), ("aborted-transition", 1, "STUCK")] {
        let namespace = loaded(recording);
        let reader = namespace.service_account("reader", &rules(&["read"]));
        let run = |args: &[&str]| namespace.plugin_as(&reader, args).output();
        for args in [&["diagnose"][..], &["diagnose", "orders"], &["diagnose", "orders-blue"]] {
            expect_said(&run(args), status, &[verdict, "Not checked", "list deployments.apps"]);
        }
        expect_said(&run(&["diff", "orders"]), status, &["orders"]);
        expect_error(&run(&["diagnose", "-A"]), &["forbidden", "cluster-wide"]);
    }
}

#[test]
fn each_kind_in_turn_is_forbidden() {
    let namespace = loaded("healthy-active-blue");
    let run = |hidden: &str| {
        let mut rules = rules(&["read"]);
        rules[0]["resources"].as_array_mut().unwrap().retain(|resource: &Value| resource != hidden);
        namespace.plugin_as(&namespace.service_account(hidden, &rules), ["diagnose"]).output()
    };
    for hidden in ["flinkbluegreendeployments", "flinkdeployments"] {
        let output = run(hidden);
        expect_said(&output, 2, &[&format!("list {hidden}.flink.apache.org in namespace {}", namespace.name)]);
        assert!(!output.stdout.contains("HEALTHY"), "{output}");
    }
    // No parent's verdict rests on session jobs.
    let output = run("flinksessionjobs");
    expect_healthy(&output);
    expect_said(&output, 0, &["list flinksessionjobs.flink.apache.org"]);
}

#[test]
fn with_the_optional_role_bound_across_the_cluster_nothing_is_forbidden() {
    let namespace = loaded("aborted-transition");
    namespace.kubectl(["apply", "-f", "docs/rbac"]).output().success();
    for role in ["bluegreen-read", "bluegreen-read-more"] {
        let binding = format!("create clusterrolebinding {0}-{role} --clusterrole={role} --user={0}", namespace.name);
        namespace.kubectl(binding.split(' ')).output().success();
    }
    let output = namespace.plugin(["diagnose", "--as", &namespace.name]).output();
    assert!(!output.expect_status(1).to_string().contains("forbidden"), "{output}");
}
