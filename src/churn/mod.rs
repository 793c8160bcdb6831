//! Writers that loop without getting anywhere: a fold over audit or watch events.
//!
//! What is kept of an object is small and bounded, so memory grows with the objects written and not with the events.

pub mod audit;
mod busiest;
mod fight;
mod findings;
mod habit;
mod history;
mod kinds;
mod outline;
mod tally;
#[cfg(test)]
mod tests;
mod tree;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use audit::{Logged, Verb, Write};
pub use busiest::Busy;
use fight::Contest;
pub use findings::ALL as CAUSES;
use habit::Door;
use history::{Author, Body, History};
use outline::Coverage;
use tally::Tally;
use tree::Node;

use crate::base::time::Timestamp;
use crate::compare::{FieldPath, managers};
use crate::snapshot::{Object, ObjectRef};

#[derive(Default)]
pub struct Churn {
    objects: BTreeMap<Resource, History>,
    writers: Vec<Writer>,
    writer_ids: HashMap<Writer, WriterId>,
    replicas: Vec<Replica>,
    replica_ids: HashMap<Replica, ReplicaId>,
    /// The writes to objects that are gone, by namespace and writer.
    forgotten: HashMap<(String, WriterId), u64>,
    /// Updates and patches seen.
    pub writes: u64,
    /// Those of them that were logged without the object that they left.
    pub writes_without_outcome: u64,
}

/// An object as an audit log names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Resource {
    name: String,
    namespace: String,
    plural: String,
    group: String,
}

/// A client, by all that is known of it. A watch shows only the field manager, and not even that for a removal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Writer {
    manager: String,
    agent: String,
    user: String,
}

type WriterId = usize;

/// One copy of a writer. A token that is bound to a pod names it; an address may also be a proxy's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Replica {
    Pod(String),
    Address(String),
}

type ReplicaId = usize;

#[derive(Debug)]
enum Loop {
    NoOps {
        writer: WriterId,
        total: u64,
        tally: Tally,
        /// Whether the same writer is in another loop here, of which these are the idle turns.
        is_side_effect: bool,
    },
    Timestamps {
        writer: WriterId,
        total: u64,
        tally: Tally,
        fields: Vec<FieldPath>,
        proof: Proof,
    },
    Tokens {
        writer: WriterId,
        total: u64,
        tally: Tally,
        fields: Vec<FieldPath>,
        proof: Proof,
    },
    Reordering {
        writer: WriterId,
        total: u64,
        tally: Tally,
        lists: Vec<FieldPath>,
        proof: Proof,
    },
    Fight {
        contests: Vec<Contest>,
        proof: Proof,
    },
    /// Writers take turns, and the log does not say what they change.
    Alternation {
        rivals: Vec<(WriterId, Tally)>,
        /// The one that goes through `/scale`, and so can only be changing the replicas.
        scaler: Option<WriterId>,
    },
    /// One writer is busy, and the log does not say what it changes.
    Busy {
        writer: WriterId,
        tally: Tally,
        stores: bool,
    },
}

/// Where the changed fields were read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Proof {
    Stored,
    Requests,
}

impl Churn {
    /// Takes in a write from an audit log.
    pub fn logged(&mut self, write: Write) {
        if write.object.is_heartbeat() || write.writer.agent.ends_with("/leader-election") {
            return;
        }
        if write.verb == Verb::Delete {
            return self.forget(&write.object, write.at);
        }
        let body = write.body.as_ref().and_then(|logged| body(logged, write.verb));
        let mut author = self.author(write.writer, &write.subresource, write.at);
        author.replica = write.replica.map(|replica| id_of(replica, &mut self.replicas, &mut self.replica_ids));
        // A custom resource may have no status subresource.
        author.leaves_status = author.door == Door::Main && !write.object.group.contains('.');
        let is_node_report = author.door == Door::Status && write.object.is_node();
        let history = self.objects.entry(write.object).or_default();
        if write.request.is_some_and(|request| history.repeats(request)) {
            return;
        }
        if write.verb == Verb::Create || is_node_report {
            return history.restart(body.as_ref(), write.at);
        }
        self.writes += 1;
        self.writes_without_outcome += u64::from(!body.as_ref().is_some_and(|body| body.is_stored));
        history.write(author, write.sent_version.as_deref(), body.as_ref());
    }

    /// Takes in an object as it was created or listed. How it came to differ from what we knew is not counted.
    pub fn listed(&mut self, object: &Object, at: Timestamp) {
        self.objects.entry(object.id().into()).or_default().restart(watched(&object.json()).as_ref(), at);
    }

    /// Takes in a change from a watch. The writer is whoever owns the changed fields afterwards.
    pub fn changed(&mut self, object: &Object, at: Timestamp) {
        let resource = Resource::from(object.id());
        let json = object.json();
        let Some(body) = watched(&json).filter(|_| !resource.is_heartbeat()) else { return };
        self.writes += 1;
        let delta = self.objects.entry(resource.clone()).or_default().advance(&body, at);
        let Some(delta) = delta.filter(|delta| !delta.changes.is_empty()) else { return };
        let fields: Vec<_> = delta.changes.iter().map(|change| change.field).collect();
        let paths = outline::name(&body.node, body.coverage, &fields).into_iter().map(|named| named.path);
        // A list's order has no owner of its own, so the deepest path says the most.
        let deepest = paths.max_by_key(|path| path.segments().len());
        let owner = deepest.and_then(|path| managers::owners(object.value(), &path).into_iter().next());
        let (manager, subresource) = owner.map(|owner| (owner.name, owner.subresource)).unwrap_or_default();
        let author = self.author(Writer { manager, ..Writer::default() }, &subresource.unwrap_or_default(), at);
        if !(author.door == Door::Status && resource.is_node()) {
            self.objects.entry(resource).or_default().change(author, &delta, &body);
        }
    }

    pub fn deleted(&mut self, id: &ObjectRef, at: Timestamp) {
        self.forget(&id.into(), at);
    }

    fn forget(&mut self, object: &Resource, at: Timestamp) {
        match self.objects.get_mut(object) {
            Some(history) if !history.loops().is_empty() => history.restart(None, at),
            _ => {
                for (writer, writes) in self.objects.remove(object).iter().flat_map(History::writes) {
                    *self.forgotten.entry((object.namespace.clone(), writer)).or_default() += writes;
                }
            }
        }
    }

    fn author(&mut self, writer: Writer, subresource: &str, at: Timestamp) -> Author {
        let is_controller_manager = writer.name() == "kube-controller-manager";
        Author {
            writer: id_of(writer, &mut self.writers, &mut self.writer_ids),
            replica: None,
            door: Door::named(subresource),
            at,
            is_controller_manager,
            leaves_status: false,
        }
    }
}

/// The place of `item` in `all`, to which it is added if it is new.
fn id_of<T: Clone + Eq + Hash>(item: T, all: &mut Vec<T>, ids: &mut HashMap<T, usize>) -> usize {
    *ids.entry(item).or_insert_with_key(|item| {
        all.push(item.clone());
        all.len() - 1
    })
}

impl Resource {
    /// Leases are renewed and Events recounted all the time, by design.
    fn is_heartbeat(&self) -> bool {
        matches!((&*self.group, &*self.plural), ("coordination.k8s.io", "leases") | ("" | "events.k8s.io", "events"))
    }

    fn is_node(&self) -> bool {
        self.group.is_empty() && self.plural == "nodes"
    }
}

impl From<&ObjectRef> for Resource {
    fn from(ObjectRef { kind, namespace, name }: &ObjectRef) -> Self {
        Self {
            name: name.clone(),
            namespace: namespace.clone(),
            plural: kind.plural.to_string(),
            group: kind.group.to_string(),
        }
    }
}

/// `None` for what shows no fields by their names, such as a JSON patch.
fn body(logged: &Logged, verb: Verb) -> Option<Body<'_>> {
    let (is_stored, json) = match logged {
        Logged::Response(json) => (true, json),
        Logged::Request(json) => (false, json),
    };
    let node = serde_json::from_str(json.get()).ok().filter(|node| matches!(node, Node::Map(_)))?;
    let coverage = match (node.text("apiVersion"), node.text("kind")) {
        (Some("v1"), Some("Status")) => return None,
        _ if !is_stored && verb == Verb::Patch => Coverage::Part,
        (Some("autoscaling/v1"), Some("Scale")) => Coverage::Scale,
        (_, Some("PartialObjectMetadata")) => Coverage::Part,
        (version, _) => Coverage::Whole(outline::hash(version)),
    };
    Some(Body { node, coverage, is_stored })
}

fn watched(json: &str) -> Option<Body<'_>> {
    Some(Body { node: serde_json::from_str(json).ok()?, coverage: Coverage::Whole(0), is_stored: true })
}
