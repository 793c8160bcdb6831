//! What several of these tests start from.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::recording::Recording;
use crate::server::Namespace;
use crate::support::{Output, read_objects};

/// A new namespace that holds a recording, with its parent and children named after `orders`.
pub fn loaded(recording: &str) -> Namespace {
    let namespace = Namespace::new("loaded");
    load(&namespace, recording, "orders");
    namespace
}

pub fn load(namespace: &Namespace, recording: &str, name: &str) {
    namespace.load_objects(renamed(recording, name));
}

fn renamed(recording: &str, name: &str) -> Vec<Value> {
    let recording = Recording::named(recording);
    let old = recording.parent_name();
    let renamed = ["\"", "-blue\"", "-green\""].iter().fold(json!(recording.objects).to_string(), |text, ending| {
        text.replace(&format!("\"{old}{ending}"), &format!("\"{name}{ending}"))
    });
    serde_json::from_str(&renamed).unwrap()
}

pub const PARENT: &str = "flinkbgdep/orders";
/// No Flink answers in this tier, so nothing here can prove that a job keeps its state.
pub const WITHOUT_FLINK: &str = "--accept=state-unproven";
pub const REPAIR: [&str; 5] = ["repair", "orders", "--yes", "--no-wait", WITHOUT_FLINK];

/// A recording whose repair is a status edit, then a wake.
pub const EDIT_WAKE: &str = "savepoint-failed";
/// A recording whose repair is a deletion, a wait, then a status edit.
pub const DELETE_EDIT: &str = "aborted-stale-savepoint-trigger";
/// A recording whose repair is a status edit, a deletion, then a wait.
pub const EDIT_DELETE: &str = "aborted-then-patched-in-place";

/// As [`loaded`], with children that go as soon as they are deleted: no operator is here to let go of them.
pub fn repairable(recording: &str) -> Namespace {
    let namespace = Namespace::new("repair");
    let mut objects = renamed(recording, "orders");
    for object in &mut objects {
        object["metadata"]["finalizers"] = json!([]);
    }
    namespace.load_objects(objects);
    // Loading is no edit that the operator has yet to see.
    let operator = json!({
        "manager": "operator", "operation": "Update", "subresource": "status", "apiVersion": "flink.apache.org/v1beta1",
        "fieldsType": "FieldsV1", "fieldsV1": {"f:status": {}},
    });
    namespace.patch(PARENT, &json!({"metadata": {"managedFields": [operator]}}));
    namespace
}

/// The parent and its children as stored.
pub fn objects(namespace: &Namespace) -> Vec<Value> {
    let list = namespace.kubectl(["get", "flinkbgdep,flinkdep", "-ojson"]).output().success().json();
    list["items"].as_array().unwrap().clone()
}

/// What a repair may change, in a form that compares across namespaces.
pub fn state(namespace: &Namespace) -> Vec<Value> {
    let brief = |object: &Value| {
        let metadata = &object["metadata"];
        let brief = json!([metadata["name"], metadata["annotations"], object["spec"], object["status"]]);
        serde_json::from_str(&brief.to_string().replace(&namespace.name, "")).unwrap()
    };
    objects(namespace).iter().map(brief).collect()
}

/// The journals in the default folder, oldest first.
pub fn journals(namespace: &Namespace) -> Vec<(PathBuf, Value)> {
    let list = namespace.plugin(["undo", "--list", "-ojson"]).output().success().json();
    let paths = list["journals"].as_array().unwrap().iter().map(|entry| PathBuf::from(entry["file"].as_str().unwrap()));
    paths.map(|path| (path.clone(), serde_json::from_slice(&fs::read(path).unwrap()).unwrap())).collect()
}

/// The namespace's kubeconfig, as a value to edit.
pub fn kubeconfig(namespace: &Namespace) -> Value {
    read_objects(&namespace.kubeconfig).remove(0)
}

pub fn token(kubeconfig: &Path) -> String {
    read_objects(kubeconfig)[0]["users"][0]["user"]["token"].as_str().unwrap().to_owned()
}

/// Writes a file beside the namespace's kubeconfig.
pub fn save(namespace: &Namespace, name: &str, content: &(impl ToString + ?Sized)) -> PathBuf {
    let path = namespace.kubeconfig.with_file_name(name);
    fs::write(&path, content.to_string()).unwrap();
    path
}

/// The rules of the roles that the manual hands out.
pub fn rules(roles: &[&str]) -> Value {
    let file = |role| Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/rbac/{role}.yaml"));
    roles.iter().flat_map(|role| read_objects(file(role))[0]["rules"].as_array().unwrap().clone()).collect()
}

#[track_caller]
pub fn expect_healthy(output: &Output) {
    assert!(output.success().stdout.contains("HEALTHY"), "{output}");
}

/// The exit status, and each of `words` somewhere in what was printed.
#[track_caller]
pub fn expect_said(output: &Output, status: i32, words: &[&str]) {
    let said = output.expect_status(status).to_string();
    for word in words {
        assert!(said.contains(word), "no {word:?} in\n{said}");
    }
}

/// Exit status 2 and nothing but one line, which holds each of `words`.
#[track_caller]
pub fn expect_error(output: &Output, words: &[&str]) {
    expect_said(output, 2, words);
    assert!(output.stdout.is_empty() && output.stderr.lines().count() == 1, "{output}");
}
