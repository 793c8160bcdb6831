//! `preview` asks the server what it would refuse or fill in, and stores nothing.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::proxy::Proxy;
use crate::scripted::Reply;
use crate::server::{Namespace, eventually};
use crate::setting::{expect_said, rules};
use crate::support::Output;

fn manifest(name: &str, image: &str) -> Value {
    let size = json!({"resource": {"cpu": 1, "memory": "1g"}});
    json!({
        "apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment", "metadata": {"name": name},
        "spec": {
            "image": image, "flinkVersion": "v1_20", "serviceAccount": "flink", "jobManager": size, "taskManager": size,
            "job": {"jarURI": "local:///job.jar", "parallelism": 1},
        },
    })
}

fn preview(namespace: &Namespace, kubeconfig: &Path, manifest: &Value) -> Output {
    namespace.plugin_as(kubeconfig, ["preview", "-f-", "--fail-on=at-risk"]).stdin(manifest.to_string()).output()
}

fn forbid_latest(namespace: &Namespace) {
    let (api, name) = ("admissionregistration.k8s.io/v1", &namespace.name);
    let rule = json!({"apiGroups": ["flink.apache.org"], "apiVersions": ["*"], "operations": ["*"], "resources": ["flinkdeployments"]});
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}},
        "validations": [{"expression": "!object.spec.image.endsWith(':latest')", "message": "pin the image", "reason": "Forbidden"}],
    });
    namespace.apply(&json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": api, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": policy},
        {"apiVersion": api, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": name},
         "spec": {"policyName": name, "validationActions": ["Deny"]}},
    ]}));
}

#[test]
fn a_dry_run_finds_a_refusal_and_stores_nothing() {
    let namespace = Namespace::new("dry-run");
    namespace.apply(&manifest("orders", "orders:1"));
    let (stored, admin) = (namespace.get("flinkdep/orders"), &namespace.kubeconfig);
    forbid_latest(&namespace);
    for name in ["orders", "new"] {
        // A policy takes a moment to come into force.
        let refused = eventually(Duration::from_secs(30), || {
            let output = preview(&namespace, admin, &manifest(name, "orders:latest"));
            if output.status == 0 { Err(output) } else { Ok(output) }
        });
        expect_said(&refused, 1, &["The API server refuses this manifest", "pin the image"]);
        let taken = preview(&namespace, admin, &manifest(name, "orders:2"));
        assert!(!taken.success().stdout.contains("its webhooks"), "{taken}");
    }
    assert_eq!((namespace.get("flinkdep/orders"), namespace.find("flinkdep/new")), (stored, None));

    let reader = namespace.service_account("reader", &rules(&["read"]));
    for (name, right) in [("orders", "patch flinkdeployments"), ("new", "create flinkdeployments")] {
        expect_said(&preview(&namespace, &reader, &manifest(name, "orders:latest")), 0, &["Not checked", right]);
    }
}

#[test]
fn what_a_webhook_fills_in_counts() {
    let namespace = Namespace::new("filled");
    let vendor = Proxy::start(&namespace, |request, server| {
        assert!(!request.is_write());
        if request.method == "POST" { Reply::json(&manifest("new", "orders:1")) } else { request.forward(server) }
    });
    let mut bare = manifest("new", "orders:1");
    json_patch::merge(&mut bare, &json!({"spec": {"flinkVersion": null}}));
    expect_said(&preview(&namespace, &namespace.kubeconfig, &bare), 1, &["flinkVersion is not set"]);
    expect_said(&preview(&namespace, &vendor.kubeconfig, &bare), 0, &["The operator starts the job"]);
}
