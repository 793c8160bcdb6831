//! Fills a snapshot from files, folders and standard input.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::input::{fault, manifests_in, name, names, read_text};
use super::snapshot::SnapshotFile;
use super::yaml;
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::{Answer, Basis, Clock, Listing, Need, Object, Origin, Snapshot};

/// Fields that hold the time of something that has happened, unlike a deadline.
const PAST_EVENTS: &[&str] = &[
    "creationTimestamp",
    "deploymentReadyTimestamp",
    "eventTime",
    "finishedAt",
    "lastReconciledTimestamp",
    "lastTimestamp",
    "lastTransitionTime",
    "lastUpdateTime",
    "reconciliationTimestamp",
    "renewTime",
    "resultTimestamp",
    "startedAt",
    "time",
    "timeStamp",
    "triggerTimestamp",
    "updateTime",
];

/// Stands for the end of a name that the server will make up.
pub const GENERATED: &str = "(generated)";
const HOW_TO_RENDER_A_CHART: &str =
    "render the chart, and pipe that in: helm template RELEASE CHART -f VALUES | kubectl bluegreen ... -f -";

/// What a set of files holds.
#[derive(Default)]
pub struct Contents {
    /// In the order of the files.
    pub objects: Vec<Object>,
    pub skipped: Vec<Error>,
    /// The indexes in `objects` of those that named no namespace.
    without_namespace: Vec<usize>,
    reader: yaml::Reader,
    has_empty_list: bool,
    /// The latest time at which anything in the objects has happened.
    newest_event: Option<Timestamp>,
    /// A snapshot file, and how many of the objects came from it.
    saved: Option<(SnapshotFile, usize)>,
}

impl Contents {
    /// Reads every object, putting those without a namespace in `namespace`. Fails only if there is none.
    pub fn read(paths: &[PathBuf], namespace: &str) -> Result<Self> {
        Self::gather(paths, namespace)?.unless_empty(paths)
    }

    /// Like [`Self::read`], for what `kubectl get` has printed. An empty list there says that there are no such
    /// objects.
    pub fn read_dump(paths: &[PathBuf], namespace: &str) -> Result<Self> {
        let contents = Self::gather(paths, namespace)?;
        if contents.is_an_empty_list() { Ok(contents) } else { contents.unless_empty(paths) }
    }

    pub fn is_an_empty_list(&self) -> bool {
        self.has_empty_list && self.objects.is_empty() && self.skipped.is_empty()
    }

    /// Whether none of the objects has ever been in a cluster.
    pub fn holds_only_manifests(&self) -> bool {
        self.saved.is_none() && self.objects.iter().all(Object::is_only_a_manifest)
    }

    /// The objects, with no namespace in those that named none.
    pub fn into_objects_as_written(mut self) -> Result<Vec<Object>> {
        for index in self.without_namespace {
            self.objects[index] = self.objects[index].patched(&json!({"metadata": {"namespace": null}}))?;
        }
        Ok(self.objects)
    }

    fn gather(paths: &[PathBuf], namespace: &str) -> Result<Self> {
        let mut contents = Self::default();
        for path in paths {
            refuse_if_unrendered(path)?;
            if path.is_dir() {
                for file in manifests_in(path)? {
                    match read_text(&file) {
                        Ok(text) => contents.add_file(&file, &text, namespace),
                        Err(error) => contents.skipped.push(error),
                    }
                }
            } else {
                contents.add_file(path, &read_text(path)?, namespace);
            }
        }
        Ok(contents)
    }

    /// Like [`Self::read`], for a file that has been read already.
    pub fn parse(path: &Path, text: &str, namespace: &str) -> Result<Self> {
        let mut contents = Self::default();
        contents.add_file(path, text, namespace);
        contents.unless_empty(&[path.to_owned()])
    }

    fn unless_empty(self, paths: &[PathBuf]) -> Result<Self> {
        if let Some((_, count_in_snapshot)) = &self.saved
            && *count_in_snapshot != self.objects.len()
        {
            return Err(Error::input(format!(
                "{}: a snapshot says what was and was not read, so give it by itself",
                names(paths)
            )));
        }
        if !self.objects.is_empty() {
            return Ok(self);
        }
        match self.skipped.first() {
            Some(reason) => Err(reason.clone()),
            None => Err(Error::input(format!("{}: holds no Kubernetes object", names(paths)))),
        }
    }

    /// Files that hold a kind in a namespace are taken as complete for that kind there.
    pub fn into_snapshot(self, at: Option<Timestamp>) -> Snapshot {
        if let Some((saved, _)) = self.saved {
            return saved.into_snapshot(self.objects, at);
        }
        let clock = match (at, self.newest_event) {
            (Some(now), _) => Clock { now, basis: Basis::Given },
            (None, Some(now)) => Clock { now, basis: Basis::NewestInFiles },
            (None, None) => Clock { now: Timestamp::now(), basis: Basis::Given },
        };
        let mut snapshot = Snapshot::new(Origin::Files, clock);
        for object in self.objects {
            let listing = Listing::new(&object.id().kind, Some(object.namespace()));
            snapshot.record(Need::List(listing), Ok(Answer::Objects(vec![object])));
        }
        snapshot.skipped = self.skipped;
        snapshot
    }

    fn add_file(&mut self, path: &Path, text: &str, namespace: &str) {
        for document in self.reader.documents(text) {
            let document = match document {
                Ok(document) => document,
                Err(reason) => {
                    self.skipped.push(reason.about(name(path)));
                    continue;
                }
            };
            self.has_empty_list |= is_empty_list_of_jobs(&document);
            for item in items(document) {
                if let Err(reason) = item.and_then(|value| self.add_object(value, namespace)) {
                    self.skipped.push(reason.about(name(path)));
                }
            }
        }
    }

    fn add_object(&mut self, mut value: Value, namespace: &str) -> Result<()> {
        if SnapshotFile::is_in(&value) {
            let saved = SnapshotFile::read(value)?;
            let objects = saved.objects()?;
            self.saved = Some((saved, objects.len()));
            self.objects.extend(objects);
            return Ok(());
        }
        let lacked_namespace = fill_in_namespace(&mut value, namespace);
        if value.is_object() && value["kind"].is_null() {
            return Err(Error::input("not a Kubernetes object: it has no kind")
                .hint(format!("if these are Helm's values, {HOW_TO_RENDER_A_CHART}")));
        }
        if value["metadata"]["name"].is_null()
            && let Some(prefix) = value["metadata"]["generateName"].as_str()
        {
            value["metadata"]["name"] = format!("{prefix}{GENERATED}").into();
        }
        self.objects.push(Object::from_value(&value)?);
        if lacked_namespace {
            self.without_namespace.push(self.objects.len() - 1);
        }
        self.newest_event = self.newest_event.max(newest_event(&value));
        Ok(())
    }
}

/// Gives `namespace` to a manifest that names none, and returns whether it did.
fn fill_in_namespace(object: &mut Value, namespace: &str) -> bool {
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return false };
    let has_namespace = metadata.get("namespace").and_then(Value::as_str).is_some_and(|name| !name.is_empty());
    // An object that came from a server without a namespace is cluster-scoped.
    if has_namespace || metadata.contains_key("uid") {
        return false;
    }
    metadata.insert("namespace".to_owned(), namespace.into());
    true
}

/// The files of a kustomization or a chart are parts, which would mislead if each were taken for a whole object.
fn refuse_if_unrendered(path: &Path) -> Result<()> {
    let is_or_holds = |file: &str| path.ends_with(file) || path.join(file).is_file();
    if ["kustomization.yaml", "kustomization.yml", "Kustomization"].into_iter().any(is_or_holds) {
        let hint = "render it, and pipe that in: kubectl kustomize FOLDER | kubectl bluegreen ... -f -";
        return Err(fault(path, "this is a kustomization").hint(hint));
    }
    if is_or_holds("Chart.yaml") {
        return Err(fault(path, "this is a Helm chart").hint(HOW_TO_RENDER_A_CHART));
    }
    Ok(())
}

/// kubectl's `List` does not say what it is a list of, so it counts. The server's own answer does, and an empty list of
/// pods says nothing about jobs.
fn is_empty_list_of_jobs(document: &Value) -> bool {
    let is_of_jobs = document["kind"].as_str().is_some_and(|kind| kind == "List" || kind.starts_with("Flink"));
    is_of_jobs && document["items"].as_array().is_some_and(Vec::is_empty)
}

/// The objects in one document: itself, or the items of a list.
fn items(mut document: Value) -> Vec<Result<Value>> {
    if document.get("items").is_some() {
        // kubectl prints a List's kind after its items.
        let Some(kind) = document["kind"].as_str() else {
            return vec![Err(Error::input("has items but no kind").hint("is the file cut short?"))];
        };
        if let Some(item_kind) = kind.strip_suffix("List").map(str::to_owned) {
            let mut listed = document["items"].take();
            if !item_kind.is_empty() {
                fill_in_kind(&mut listed, &document["apiVersion"], &item_kind);
            }
            return items(listed);
        }
    }
    match document {
        Value::Null => Vec::new(),
        Value::Array(values) => values.into_iter().flat_map(items).collect(),
        object => vec![Ok(object)],
    }
}

/// The items of a typed list, such as a `PodList`, need not say what they are.
fn fill_in_kind(listed: &mut Value, api_version: &Value, kind: &str) {
    let Some(items) = listed.as_array_mut() else { return };
    for item in items.iter_mut().filter_map(Value::as_object_mut) {
        if !item.contains_key("kind") {
            item.insert("apiVersion".to_owned(), api_version.clone());
            item.insert("kind".to_owned(), kind.into());
        }
    }
}

/// The latest time in any of the [`PAST_EVENTS`] fields, at any depth.
fn newest_event(value: &Value) -> Option<Timestamp> {
    match value {
        Value::Array(values) => values.iter().filter_map(newest_event).max(),
        Value::Object(fields) => fields.iter().filter_map(|(key, value)| newest_event_in_field(key, value)).max(),
        _ => None,
    }
}

fn newest_event_in_field(key: &str, value: &Value) -> Option<Timestamp> {
    // These hold whatever the user has put there.
    if ["spec", "data", "labels", "annotations"].contains(&key) {
        return None;
    }
    if PAST_EVENTS.contains(&key) { timestamp(value) } else { newest_event(value) }
}

/// Reads milliseconds, as a number or as text, or else a time as Kubernetes writes it.
fn timestamp(value: &Value) -> Option<Timestamp> {
    match value.as_i64().or_else(|| value.as_str()?.parse().ok()) {
        Some(millis) => Timestamp::from_millisecond(millis).ok(),
        None => value.as_str()?.parse().ok(),
    }
}
