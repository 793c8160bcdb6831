//! `diff` and `preview` held against what the real server stores.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::server::Namespace;
use crate::support::{Output, fixture};

const MARK: &str = "test.invalid/variant";

/// Removals that the server stores and that mean nothing: two objects that held only a default, and a toleration that
/// admission puts back in another place.
const STORED_YET_THE_SAME: [(&str, &str); 3] = [
    ("StatefulSet", "/spec/ordinals"),
    ("StatefulSet", "/spec/updateStrategy/rollingUpdate"),
    ("Pod", "/spec/tolerations/1"),
];

fn objects(output: &Output) -> Vec<Value> {
    output.json()["objects"].as_array().expect("a report has objects").clone()
}

fn items(output: &Output) -> Vec<Value> {
    output.success().json()["items"].as_array().expect("a List has items").clone()
}

fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

/// An object as a manifest that declares all that the server stored.
fn spelled_out(mut object: Value) -> Value {
    let bookkeeping = json!({"status": null, "metadata": {
        "uid": null, "resourceVersion": null, "generation": null, "creationTimestamp": null, "managedFields": null,
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": null, "deprecated.daemonset.template.generation": null, MARK: null},
    }});
    json_patch::merge(&mut object, &bookkeeping);
    object
}

/// For each field under `pointer`, a JSON patch that drops it and one that gives it its zero value.
fn edits(pointer: &str, value: &Value, found: &mut Vec<Value>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.replace('/', "~1"), field)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    for (key, child) in children {
        let path = format!("{pointer}/{key}");
        if ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"].contains(&&*path) {
            continue;
        }
        let zero = match child {
            Value::String(_) => json!(""),
            Value::Number(_) => json!(0),
            Value::Bool(_) => json!(false),
            Value::Array(_) => json!([]),
            _ => json!({}),
        };
        if path != "/metadata" {
            found.push(json!([{"op": "remove", "path": path}]));
            found.extend((zero != *child).then(|| json!([{"op": "replace", "path": path, "value": zero}])));
        }
        edits(&path, child, found);
    }
}

/// The empty objects that Go's types keep or drop by accident.
fn without_empty_objects(value: &Value) -> Value {
    let counts = |key: &str| key.ends_with("elector") || key == "status";
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| (key, without_empty_objects(field)));
            fields.filter(|(key, field)| *field != json!({}) || counts(key)).collect()
        }
        Value::Array(items) => items.iter().map(without_empty_objects).collect(),
        scalar => scalar.clone(),
    }
}

/// Previews every small edit of `live`, and has the server apply it in a dry run. Returns how many it accepted, and
/// those on which the two disagree.
fn disagreements(namespace: &Namespace, live: &Value) -> (usize, Vec<String>) {
    let mut patches = vec![json!([]), json!([{"op": "add", "path": "/metadata/labels", "value": null}])];
    edits("", live, &mut patches);
    let variants = patches.iter().enumerate().map(|(number, patch)| {
        let mut variant = live.clone();
        json_patch::patch(&mut variant, &serde_json::from_value::<json_patch::Patch>(patch.clone()).expect("a patch"))
            .expect("it fits");
        variant["metadata"]["annotations"][MARK] = format!("#{number}#").into();
        variant
    });
    let mut variants: Vec<_> = variants.collect();
    let dry_run = |variants: &[Value]| {
        namespace
            .kubectl(["apply", "--dry-run=server", "--validate=false", "--openapi-patch=false", "-ojson", "-f-"])
            .stdin(list(variants))
            .output()
    };
    // kubectl prints no object if any is refused, but quotes the refused ones if there are several.
    let mut invalid = live.clone();
    invalid["metadata"]["labels"]["!"] = "!".into();
    let refusals = dry_run(&[&variants[..], &[invalid.clone(), invalid]].concat()).stderr;
    variants.retain(|variant| !refusals.contains(variant["metadata"]["annotations"][MARK].as_str().expect("marked")));
    let outcome = dry_run(&variants);
    let previews = objects(&namespace.plugin(["preview", "-ojson", "-f-"]).stdin(list(&variants)).output());
    assert_eq!(previews.len(), variants.len());
    let mut wrong = Vec::new();
    for (stored, preview) in items(&outcome).into_iter().zip(previews) {
        let number: usize = stored["metadata"]["annotations"][MARK]
            .as_str()
            .and_then(|mark| mark.trim_matches('#').parse().ok())
            .expect("marked");
        let server_changes = without_empty_objects(&spelled_out(stored)) != without_empty_objects(live);
        let predicted = preview["differences"].as_array().expect("differences").len() > 1;
        let is_excused = |&(kind, path): &(&str, &str)| {
            live["kind"] == kind && patches[number] == json!([{"op": "remove", "path": path}])
        };
        if predicted != (server_changes && !STORED_YET_THE_SAME.iter().any(is_excused)) {
            wrong.push(format!(
                "{} {} {}: the server says {server_changes}",
                live["kind"], live["metadata"]["name"], patches[number]
            ));
        }
    }
    (variants.len(), wrong)
}

#[test]
fn the_rules_of_every_common_kind_are_the_servers() {
    let namespace = Namespace::new("drift-kinds");
    let manifests = fs::read_to_string(fixture("drift/kinds.yaml")).unwrap();
    namespace.apply(&manifests);
    let stored = namespace.kubectl(["get", "-ojson", "--show-managed-fields", "-f-"]).stdin(&*manifests).output();
    let diffed = namespace.plugin(["diff", "-ojson", "-f-"]).stdin(&*stored.stdout).output();
    assert_eq!(objects(diffed.success()).len(), items(&stored).len());
    namespace.plugin(["preview", "-f-"]).stdin(&*manifests).output().success();

    // With every default in the record, leaving one out drops it.
    let declared: Vec<_> = items(&stored).into_iter().map(spelled_out).collect();
    namespace.apply(&list(&declared));
    let (counts, wrong): (Vec<_>, Vec<_>) = declared.iter().map(|live| disagreements(&namespace, live)).unzip();
    let tried: usize = counts.iter().sum();
    writeln!(std::io::stderr(), "{tried} edits were accepted and compared").unwrap();
    assert!(tried > 1000, "only {tried} edits were accepted");
    assert!(wrong.concat().is_empty(), "of {tried} edits:\n{}", wrong.concat().join("\n"));
}

#[test]
fn a_type_is_found_by_any_of_its_names_and_each_change_by_its_writer() {
    let namespace = Namespace::new("drift-names");
    namespace.apply(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {a: b}},
          template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: 'web:1'}]}}}}",
    );
    namespace.kubectl(["set", "image", "deploy/web", "app=web:2"]).output().success();
    namespace.kubectl(["scale", "deploy/web", "--replicas=5"]).output().success();
    for target in
        [&["deploy/web"][..], &["Deployment", "web"], &["deployments.v1.apps/web"], &["deploy"], &["cm,deploy.apps"]]
    {
        let report = objects(namespace.plugin(["diff", "-ojson"]).args(target).output().expect_status(1));
        let managers: BTreeSet<_> =
            report[0]["differences"].as_array().unwrap().iter().map(|d| d["manager"].as_str()).collect();
        assert_eq!(managers, [Some("kubectl"), Some("kubectl-set")].into(), "{target:?}");
    }
    let unknown = namespace.plugin(["diff", "deplyo/web"]).output();
    assert!(unknown.expect_status(2).stderr.contains(r#"no resource type "deplyo""#), "{unknown}");
}

#[test]
fn a_custom_resource_is_read_in_its_scope_and_version_and_with_its_defaults() {
    let namespace = Namespace::new("drift-custom");
    let route = json!({"type": "object", "properties": {"to": {"type": "string"}, "weight": {"type": "integer", "default": 1}}});
    let spec = json!({"type": "object", "properties": {"routes": {"type": "array", "items": route}}});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let versions =
        ["v1", "v2"].map(|name| json!({"name": name, "served": true, "storage": name == "v2", "schema": schema}));
    namespace.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "geese.drift.invalid"},
        "spec": {"group": "drift.invalid", "scope": "Cluster", "versions": versions, "names": {"plural": "geese", "kind": "Goose", "shortNames": ["gs"]}},
    }));
    namespace.kubectl(["wait", "--for=condition=Established", "crd/geese.drift.invalid"]).output().success();
    let manifest = "{apiVersion: drift.invalid/v1, kind: Goose, metadata: {name: one}, spec: {routes: [{to: web}]}}";
    namespace.apply(manifest);
    let report = namespace.plugin(["diff", "gs/one", "-ojson"]).output().success().json();
    assert_eq!((&report["objects"][0]["namespace"], &report["notChecked"]), (&json!(""), &json!([])));
    namespace.plugin(["preview", "-f-"]).stdin(manifest).output().success();

    namespace.patch("gs/one", &json!({"spec": {"routes": [{"to": "web", "weight": 9}]}}));
    let report = objects(namespace.plugin(["diff", "gs/one", "-ojson"]).output().expect_status(1));
    assert_eq!(report[0]["differences"][0]["path"], "spec.routes[0].weight");
}

#[test]
fn preview_needs_only_the_right_to_get() {
    let namespace = Namespace::new("drift-rights");
    let manifest =
        |data| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}, "data": data}).to_string();
    namespace.kubectl(["apply", "--server-side", "-f-"]).stdin(manifest(json!({"a": "1"}))).output().success();
    let reader = namespace
        .service_account("reader", &json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]));
    let preview = |manifest: String| namespace.plugin_as(&reader, ["preview", "-f-"]).stdin(manifest).output();
    preview(manifest(json!({"a": "1"}))).success();
    preview(manifest(json!({"a": "2"}))).expect_status(1);
    let forbidden = preview(manifest(json!({})).replace("ConfigMap", "Secret"));
    assert!(forbidden.expect_status(2).stderr.contains("you lack the right to get secrets"), "{forbidden}");
    let unrecorded = namespace.plugin_as(&reader, ["diff", "cm/app"]).output();
    assert!(unrecorded.expect_status(2).stderr.contains("preview -f"), "{unrecorded}");
}
