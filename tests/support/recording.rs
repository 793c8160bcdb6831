//! The recorded Blue/Green deployments, and variations on them.
#![allow(dead_code, reason = "each test tier uses its own part of this module")]

use std::fs;
use std::path::PathBuf;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Output, bluegreen, fixture, read_objects};

#[derive(Clone)]
pub struct Recording {
    pub name: String,
    /// The expectations in `case.json`.
    pub case: Value,
    /// The last reading.
    pub objects: Vec<Value>,
    pub at: Timestamp,
}

impl Recording {
    pub fn all() -> Vec<Self> {
        let folders =
            fs::read_dir(fixture("bluegreen")).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
        let mut names: Vec<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
        names.sort();
        assert!(!names.is_empty());
        names.iter().map(|name| Self::named(name)).collect()
    }

    pub fn named(name: &str) -> Self {
        let case: Value =
            serde_json::from_slice(&fs::read(fixture(format!("bluegreen/{name}/case.json"))).unwrap()).unwrap();
        let at = case["judgeAt"].as_str().unwrap().parse().unwrap();
        let mut recording = Self { name: name.to_owned(), case, objects: Vec::new(), at };
        recording.objects = read_objects(recording.files().pop().unwrap());
        recording
    }

    /// A dump without a `case.json`, to be judged `at` this time.
    pub fn of_file(path: &str, at: &str) -> Self {
        Self { name: path.to_owned(), case: Value::Null, objects: read_objects(fixture(path)), at: at.parse().unwrap() }
    }

    pub fn files(&self) -> Vec<PathBuf> {
        ["cluster.yaml", "later.yaml"]
            .map(|file| fixture("bluegreen").join(&self.name).join(file))
            .into_iter()
            .filter(|path| path.exists())
            .collect()
    }

    /// The object called `parent`, or the one whose name ends in `-ROLE`.
    pub fn object(&mut self, role: &str) -> &mut Value {
        let found = self.objects.iter_mut().find(|object| has_role(object, role));
        found.unwrap_or_else(|| panic!("there is no {role}"))
    }

    pub fn parent_name(&self) -> String {
        self.objects[0]["metadata"]["name"].as_str().unwrap().to_owned()
    }

    /// Applies a merge patch.
    pub fn patch(mut self, role: &str, patch: &Value) -> Self {
        json_patch::merge(self.object(role), patch);
        self
    }

    pub fn status(self, status: &Value) -> Self {
        self.patch("parent", &json!({"status": status}))
    }

    pub fn option(self, name: &str, value: &str) -> Self {
        self.patch(
            "parent",
            &json!({"spec": {"configuration": {format!("kubernetes.operator.bluegreen.{name}"): value}}}),
        )
    }

    /// Edits the template, as a user would at the present time.
    pub fn template(mut self, spec: &Value) -> Self {
        let (at, parent) = (self.at.to_string(), self.object("parent"));
        parent["metadata"]["generation"] = (parent["metadata"]["generation"].as_i64().unwrap() + 1).into();
        let writer = json!({"manager": "kubectl-edit", "operation": "Update", "time": at, "fieldsV1": {"f:spec": {}}});
        parent["metadata"]["managedFields"].as_array_mut().unwrap().push(writer);
        self.patch("parent", &json!({"spec": {"template": {"spec": spec}}}))
    }

    pub fn without(mut self, role: &str) -> Self {
        self.objects.retain(|object| !has_role(object, role));
        self
    }

    /// Adds an object to the parent's namespace.
    pub fn with(mut self, mut object: Value) -> Self {
        object["metadata"]["namespace"] = self.objects[0]["metadata"]["namespace"].clone();
        self.objects.push(object);
        self
    }

    /// Adds the operator as its chart installs it.
    pub fn with_operator(self, version: &str, replicas: u32, configuration: &str) -> Self {
        let container = json!({"name": "flink-kubernetes-operator", "image": format!("apache/flink-kubernetes-operator:{version}")});
        let labels = json!({"app.kubernetes.io/name": "flink-kubernetes-operator"});
        let pod = json!({"containers": [container], "volumes": [{"name": "config", "configMap": {"name": "flink-operator-config"}}]});
        self.with(json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "flink-kubernetes-operator", "labels": labels},
            "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
            "status": {"replicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas},
        }))
        .with(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "flink-operator-config"}, "data": {"flink-conf.yaml": configuration}}))
    }

    pub fn later(self, minutes: i64) -> Self {
        Self { at: self.at + SignedDuration::from_mins(minutes), ..self }
    }

    pub fn list(&self) -> String {
        json!({"apiVersion": "v1", "kind": "List", "items": self.objects}).to_string()
    }

    pub fn run(&self, args: &[&str]) -> Output {
        bluegreen(args).args(["-f", "-", "--at", &self.at.to_string()]).stdin(self.list()).output()
    }

    /// The parent's entry in the JSON of `diagnose`.
    pub fn subject(&self) -> Value {
        let report = self.run(&["diagnose", "-o", "json"]).json();
        report["subjects"]
            .as_array()
            .unwrap()
            .iter()
            .find(|subject| subject["kind"] == "FlinkBlueGreenDeployment")
            .unwrap()
            .clone()
    }

    /// Checks a subject against `case.json`.
    #[track_caller]
    pub fn expect_labels(&self, subject: &Value) {
        let found = faults(subject);
        assert_eq!(
            (&subject["verdict"], &json!(found.first())),
            (&self.case["verdict"], &self.case["cause"]),
            "{}: {subject:#}",
            self.name
        );
        for cause in self.case["also"].as_array().into_iter().flatten() {
            assert!(found.contains(&cause.as_str().unwrap()), "{}: {found:?} lacks {cause}", self.name);
        }
    }
}

/// The ids of a subject's findings, notes aside.
pub fn faults(subject: &Value) -> Vec<&str> {
    let findings = subject["findings"].as_array().unwrap().iter();
    findings.filter(|finding| finding["severity"] != "note").map(|finding| finding["id"].as_str().unwrap()).collect()
}

fn has_role(object: &Value, role: &str) -> bool {
    let is_parent = object["kind"] == "FlinkBlueGreenDeployment";
    if role == "parent" {
        is_parent
    } else {
        !is_parent && object["metadata"]["name"].as_str().unwrap().ends_with(&format!("-{role}"))
    }
}
