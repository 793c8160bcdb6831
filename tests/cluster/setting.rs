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
    let recording = Recording::named(recording);
    let old = recording.parent_name();
    let renamed = ["\"", "-blue\"", "-green\""].iter().fold(json!(recording.objects).to_string(), |text, ending| {
        text.replace(&format!("\"{old}{ending}"), &format!("\"{name}{ending}"))
    });
    namespace.load_objects(serde_json::from_str(&renamed).unwrap());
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
