//! What `managedFields` adds to `diff` and `preview`, held against what the real server then stores.

use serde_json::{Value, json};

use crate::server::{Namespace, kubectl};
use crate::support::Output;

fn paths(output: &Output, list: &str) -> Vec<String> {
    let report = output.json();
    let entries = report["objects"][0][list].as_array().into_iter().flatten();
    entries.map(|entry| entry["path"].as_str().unwrap().to_owned()).collect()
}

fn send(namespace: &Namespace, words: &str, manifest: &Value) {
    namespace
        .kubectl(words.split(' '))
        .args(["--validate=false", "-f-"])
        .stdin(manifest.to_string())
        .output()
        .success();
}

fn previewed(namespace: &Namespace, manifest: &Value) -> Vec<String> {
    paths(&namespace.plugin(["preview", "-f-", "-ojson"]).stdin(manifest.to_string()).output(), "differences")
}

fn deployment(containers: &Value) -> Value {
    let labels = json!({"app": "web"});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}}},
    })
}

#[test]
fn a_field_that_a_person_added_is_drift_and_one_of_a_controller_only_if_strict() {
    let namespace = Namespace::new("added");
    namespace.apply(&json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny"},
        "spec": {"podSelector": {}, "policyTypes": ["Ingress"]},
    }));
    let diff = |flags: &[&str]| namespace.plugin(["diff", "networkpolicy/deny", "-ojson"]).args(flags).output();
    namespace
        .kubectl(["label", "networkpolicy/deny", "seen=yes", "--field-manager=some-controller"])
        .output()
        .success();
    diff(&[]).success();
    assert_eq!(paths(diff(&["--strict"]).expect_status(1), "differences"), ["metadata.labels"]);

    namespace.patch("networkpolicy/deny", &json!({"spec": {"ingress": [{}]}}));
    let opened = diff(&[]);
    assert_eq!(paths(opened.expect_status(1), "differences"), ["spec.ingress"]);
    assert_eq!(opened.json()["objects"][0]["differences"][0]["manager"], "kubectl-patch");
}

#[test]
fn a_container_that_an_applier_or_helm_drops_is_seen() {
    let app = json!({"name": "app", "image": "app:1"});
    let both = deployment(&json!([app, {"name": "proxy", "image": "proxy:1"}]));
    for how in ["apply --server-side", "create --field-manager=helm"] {
        let namespace = Namespace::new("owned");
        send(&namespace, how, &both);
        let injected = json!({"spec": {"template": {"spec": {"containers": [{"name": "mesh", "image": "mesh:1"}]}}}});
        namespace
            .kubectl(["patch", "deploy/web", "--field-manager=injector", "-p", &injected.to_string()])
            .output()
            .success();
        assert_eq!(previewed(&namespace, &both), [""; 0], "{how}");
        assert_eq!(
            previewed(&namespace, &deployment(&json!([app]))),
            ["spec.template.spec.containers[name=proxy]"],
            "{how}"
        );

        let diff = || namespace.plugin(["diff", "deploy/web", "-ojson"]).output();
        diff().expect_status(2);
        namespace.kubectl(["set", "image", "deploy/web", "app=app:2"]).output().success();
        assert_eq!(
            paths(diff().expect_status(1), "differences"),
            ["spec.template.spec.containers[name=app].image"],
            "{how}"
        );
    }
}

#[test]
fn a_default_of_a_crd_and_another_writers_item_are_no_change() {
    let item = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "weight": {"type": "integer", "default": 1}}});
    let spec = json!({"type": "object", "properties": {
        "mode": {"type": "string", "default": "auto"},
        "whole": {"type": "array", "items": item},
        "keyed": {"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    }});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "routes.owned.test.invalid"},
        "spec": {"group": "owned.test.invalid", "scope": "Namespaced", "names": {"kind": "Route", "plural": "routes"}, "versions": [
            {"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}},
        ]},
    });
    kubectl(["create", "-f-"]).stdin(crd.to_string()).output().success();
    kubectl(["wait", "--for=condition=Established", "crd/routes.owned.test.invalid"]).output().success();
    let route = |spec: Value| json!({"apiVersion": "owned.test.invalid/v1", "kind": "Route", "metadata": {"name": "web"}, "spec": spec});
    let declared = route(json!({"whole": [{"name": "a"}], "keyed": [{"name": "a"}, {"name": "b"}]}));

    let by_helm = Namespace::new("defaults");
    send(&by_helm, "create --field-manager=helm", &declared);
    assert_eq!(previewed(&by_helm, &declared), [""; 0]);

    let namespace = Namespace::new("defaults");
    send(&namespace, "apply --server-side", &declared);
    send(&namespace, "apply --server-side --field-manager=other", &route(json!({"keyed": [{"name": "c"}]})));
    assert_eq!(previewed(&namespace, &declared), [""; 0]);
    let smaller = route(json!({"whole": [{"name": "a"}], "keyed": [{"name": "a"}]}));
    assert_eq!(previewed(&namespace, &smaller), ["spec.keyed[name=b]"]);
    send(&namespace, "apply --server-side", &smaller);
    assert_eq!(
        namespace.get("routes.owned.test.invalid/web")["spec"]["keyed"],
        json!([{"name": "a", "weight": 1}, {"name": "c", "weight": 1}])
    );
}

#[test]
fn a_server_side_apply_leaves_what_another_writer_put_into_a_dropped_list() {
    let namespace = Namespace::new("owned");
    let mut app = json!({"name": "app", "image": "app:1", "env": [{"name": "A", "value": "1"}]});
    send(&namespace, "apply --server-side", &deployment(&json!([app])));
    namespace.kubectl(["set", "env", "deploy/web", "DEBUG=1"]).output().success();
    app.as_object_mut().unwrap().remove("env");
    assert_eq!(
        previewed(&namespace, &deployment(&json!([app]))),
        ["spec.template.spec.containers[name=app].env[name=A]"]
    );
    send(&namespace, "apply --server-side", &deployment(&json!([app])));
    let stored = namespace.get("deploy/web");
    assert_eq!(stored["spec"]["template"]["spec"]["containers"][0]["env"], json!([{"name": "DEBUG", "value": "1"}]));
}
