//! Takes in the events of an audit log or a watch, and passes each to the history of its object.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use super::audit::{LoggedBody, Verb, Write};
use super::hash::hash;
use super::history::{Author, Body, History};
use super::outline::{self, Coverage};
use super::pattern::Subresource;
use super::resource::Resource;
use super::tree::Node;
use super::writer::{Replica, ReplicaId, Writer, WriterId};
use crate::base::time::Timestamp;
use crate::compare::managers::{self, Manager};
use crate::snapshot::{Object, ObjectRef};

/// What is known of the writes to all objects so far.
#[derive(Default)]
pub struct Churn {
    pub(super) objects: BTreeMap<Resource, History>,
    pub(super) writers: Vec<Writer>,
    writer_ids: HashMap<Writer, WriterId>,
    pub(super) replicas: Vec<Replica>,
    replica_ids: HashMap<Replica, ReplicaId>,
    /// The writes to objects that are gone, by namespace and writer.
    pub(super) writes_to_deleted: HashMap<(String, WriterId), u64>,
    /// The number of updates and patches.
    pub writes: u64,
    /// How many of those were logged without the object that they stored.
    pub writes_without_outcome: u64,
}

impl Churn {
    /// Takes in a write from an audit log.
    pub fn logged(&mut self, write: Write) {
        if write.object.is_heartbeat() || write.writer.agent.ends_with("/leader-election") {
            return;
        }
        if write.verb == Verb::Delete {
            self.forget(&write.object, write.at);
            return;
        }
        let body = write.body.as_ref().and_then(|logged| logged_body(logged, write.verb));
        let mut author = self.author(write.writer, &write.subresource, write.at);
        author.replica = write.replica.map(|replica| id_of(replica, &mut self.replicas, &mut self.replica_ids));
        // A custom resource may have no status subresource.
        author.leaves_status = author.subresource == Subresource::Main && !write.object.group.contains('.');
        let is_node_report = author.subresource == Subresource::Status && write.object.is_node();
        let history = self.objects.entry(write.object).or_default();
        if write.event_hash.is_some_and(|event_hash| history.is_duplicate(event_hash)) {
            return;
        }
        if write.verb == Verb::Create || is_node_report {
            history.restart(body.as_ref(), write.at);
            return;
        }
        self.writes += 1;
        if !body.as_ref().is_some_and(|body| body.is_stored) {
            self.writes_without_outcome += 1;
        }
        history.record_write(author, write.sent_version.as_deref(), body.as_ref());
    }

    /// Takes in an object as it was created or listed. How it differs from its last known state is not counted.
    pub fn listed(&mut self, object: &Object, at: Timestamp) {
        let history = self.objects.entry(object.id().into()).or_default();
        history.restart(watched_body(&object.json()).as_ref(), at);
    }

    /// Takes in a change from a watch. The writer is whoever owns the changed fields afterwards.
    pub fn changed(&mut self, object: &Object, at: Timestamp) {
        let resource = Resource::from(object.id());
        if resource.is_heartbeat() {
            return;
        }
        let json = object.json();
        let Some(body) = watched_body(&json) else { return };
        self.writes += 1;
        let Some(delta) = self.objects.entry(resource.clone()).or_default().advance(&body, at) else { return };
        if delta.changes.is_empty() {
            return;
        }
        let owner = owner_of_changes(object, &body, &delta.changes);
        let (manager, subresource) = owner.map(|owner| (owner.name, owner.subresource)).unwrap_or_default();
        let author = self.author(Writer { manager, ..Writer::default() }, &subresource.unwrap_or_default(), at);
        let is_node_report = author.subresource == Subresource::Status && resource.is_node();
        if !is_node_report {
            self.objects.entry(resource).or_default().record_change(author, &delta, &body);
        }
    }

    pub fn deleted(&mut self, id: &ObjectRef, at: Timestamp) {
        self.forget(&id.into(), at);
    }

    /// Drops the history of a deleted object, unless it shows a loop. Its writes still count for their writers.
    fn forget(&mut self, object: &Resource, at: Timestamp) {
        if let Some(history) = self.objects.get_mut(object)
            && !history.loops().is_empty()
        {
            history.restart(None, at);
            return;
        }
        let Some(history) = self.objects.remove(object) else { return };
        for (writer, writes) in history.writes() {
            *self.writes_to_deleted.entry((object.namespace.clone(), writer)).or_default() += writes;
        }
    }

    fn author(&mut self, writer: Writer, subresource: &str, at: Timestamp) -> Author {
        let is_controller_manager = writer.name() == "kube-controller-manager";
        Author {
            writer: id_of(writer, &mut self.writers, &mut self.writer_ids),
            replica: None,
            subresource: Subresource::named(subresource),
            at,
            is_controller_manager,
            leaves_status: false,
        }
    }
}

/// The field manager that made these changes, going by `managedFields`.
fn owner_of_changes(object: &Object, body: &Body, changes: &[outline::Change]) -> Option<Manager> {
    let fields: Vec<_> = changes.iter().map(|change| change.field).collect();
    let paths = outline::find_fields(&body.node, body.coverage, &fields).into_iter().map(|named| named.path);
    // A list's order has no owner of its own, so the deepest path says the most.
    let deepest = paths.max_by_key(|path| path.segments().len())?;
    managers::owners(object.value(), &deepest).into_iter().next()
}

/// The index of `item` in `all`, to which it is added if it is new.
fn id_of<T: Clone + Eq + Hash>(item: T, all: &mut Vec<T>, ids: &mut HashMap<T, usize>) -> usize {
    *ids.entry(item).or_insert_with_key(|item| {
        all.push(item.clone());
        all.len() - 1
    })
}

/// Returns `None` for a body that does not show the object's fields, such as a JSON patch or a `Status`.
fn logged_body(logged: &LoggedBody, verb: Verb) -> Option<Body<'_>> {
    let (is_stored, json) = match logged {
        LoggedBody::Response(json) => (true, json),
        LoggedBody::Request(json) => (false, json),
    };
    let node = serde_json::from_str(json.get()).ok().filter(|node| matches!(node, Node::Map(_)))?;
    let version = node.text("apiVersion");
    let kind = node.text("kind");
    if version == Some("v1") && kind == Some("Status") {
        return None;
    }
    let is_patch_request = !is_stored && verb == Verb::Patch;
    let coverage = if is_patch_request || kind == Some("PartialObjectMetadata") {
        Coverage::Part
    } else if version == Some("autoscaling/v1") && kind == Some("Scale") {
        Coverage::Scale
    } else {
        Coverage::Whole(hash(version))
    };
    Some(Body { node, coverage, is_stored })
}

fn watched_body(json: &str) -> Option<Body<'_>> {
    Some(Body { node: serde_json::from_str(json).ok()?, coverage: Coverage::Whole(0), is_stored: true })
}
