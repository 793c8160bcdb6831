//! Questions to the running scheduler, and the parts of its answers that matter here.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::resources::Resources;
use crate::snapshot::{Kind, Need, ObjectRef, Unread, View};

/// The path of the default partition, into which the shim puts every node and every pod.
const PARTITION: &str = "ws/v1/partition/default";

/// The chart's Service and port, as the API server's proxy spells them.
pub fn service(namespace: &str) -> ObjectRef {
    Kind::SERVICE.named(namespace, "yunikorn-service:9080")
}

/// The REST API of the scheduler in a namespace. A failed request is not listed as unchecked here, because only the
/// caller knows what it was for.
pub struct Rest<'s> {
    view: View<'s>,
    namespace: String,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Queue {
    #[serde(rename(deserialize = "queuename"))]
    pub name: String,
    #[serde(rename(deserialize = "status"))]
    pub state: String,
    pub is_leaf: bool,
    #[serde(rename(deserialize = "maxResource"))]
    pub max: Resources,
    #[serde(rename(deserialize = "guaranteedResource"))]
    pub guaranteed: Resources,
    #[serde(rename(deserialize = "allocatedResource"))]
    pub used: Resources,
    #[serde(rename(deserialize = "pendingResource"))]
    pub pending: Resources,
    #[serde(rename(deserialize = "runningApps"))]
    pub applications: u64,
    /// Zero is no limit.
    #[serde(rename(deserialize = "maxRunningApps"))]
    pub max_applications: u64,
    /// The applications that count against `max_applications` although they do not run yet.
    #[serde(rename(deserialize = "allocatingAcceptedApps"), skip_serializing)]
    pub starting: Vec<String>,
    #[serde(skip_serializing)]
    pub children: Vec<Self>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Application {
    #[serde(rename = "applicationID")]
    pub id: String,
    pub queue_name: String,
    #[serde(rename = "applicationState")]
    state: String,
    pub user: String,
    pub used_resource: Resources,
    /// The requests that wait for a node.
    pub requests: Vec<PodRequest>,
    /// The requests that the scheduler counts as placed.
    pub allocations: Vec<PodRequest>,
    pub rejected_message: String,
    pub submission_time: i64,
}

/// What one pod asks of the scheduler.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodRequest {
    /// The pod's uid.
    pub allocation_key: String,
    pub resource: Resources,
    pub placeholder: bool,
    pub task_group_name: String,
    /// The only node that it can run on, as for the pod of a daemon set. It is empty if any node will do.
    pub required_node_id: String,
    allocation_tags: BTreeMap<String, String>,
    allocation_log: Vec<Attempt>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    #[serde(rename = "nodeID")]
    pub id: String,
    available: Resources,
    pub schedulable: bool,
    /// The requests that it is reserved for. Earlier releases put the application's id in front of each.
    pub reservations: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attempt {
    message: String,
    last_occurrence: i64,
}

impl<'s> Rest<'s> {
    pub fn new(view: &View<'s>, namespace: &str) -> Self {
        Self { view: view.tentative(), namespace: namespace.to_owned() }
    }

    /// Every queue, with each parent before its children.
    pub fn queues(&self) -> Result<Vec<Queue>, Unread> {
        let mut all = Vec::new();
        let mut open = vec![self.json::<Queue>(&format!("{PARTITION}/queues"))?];
        while let Some(mut queue) = open.pop() {
            queue.children.sort_by(|one, other| other.name.cmp(&one.name));
            open.append(&mut queue.children);
            all.push(queue);
        }
        Ok(all)
    }

    pub fn queue(&self, name: &str) -> Result<Queue, Unread> {
        self.json(&format!("{PARTITION}/queue/{}", escaped(name)))
    }

    /// A queue and then its ancestors, whose limits all apply to it.
    pub fn queue_and_ancestors(&self, name: &str) -> Result<Vec<Queue>, Unread> {
        let names = std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0));
        // Every queue is asked for before any failure is returned, so that the requests go out together.
        let answers: Vec<_> = names.map(|name| self.queue(name)).collect();
        answers.into_iter().collect()
    }

    pub fn application(&self, id: &str) -> Result<Application, Unread> {
        self.json(&format!("{PARTITION}/application/{}", escaped(id)))
    }

    pub fn active_applications(&self) -> Result<Vec<Application>, Unread> {
        self.json(&format!("{PARTITION}/applications/active"))
    }

    pub fn nodes(&self) -> Result<Vec<Node>, Unread> {
        self.json(&format!("{PARTITION}/nodes"))
    }

    pub fn rejected_applications(&self) -> Result<Vec<Application>, Unread> {
        self.json(&format!("{PARTITION}/applications/rejected"))
    }

    /// Whether a small question that takes the scheduler's lock hangs, while one that takes none is answered.
    pub fn is_deadlocked(&self) -> bool {
        let with_lock = self.text("ws/v1/partitions");
        let without_lock = self.text("ws/v1/history/apps");
        matches!(with_lock, Err(Unread::TimedOut(_))) && without_lock.is_ok()
    }

    pub fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T, Unread> {
        serde_json::from_str(self.text(path)?).map_err(|_| Unread::Failed(format!("/{path} is not YuniKorn's answer")))
    }

    pub fn text(&self, path: &str) -> Result<&'s str, Unread> {
        let Self { view, namespace } = self;
        match view.text(&Need::Service { service: service(namespace), path: path.to_owned() }).known() {
            Ok(Some(answer)) => Ok(answer),
            Ok(None) => Err(Unread::Failed(format!(
                "there is no Service yunikorn-service in {namespace}; --scheduler-url takes a port-forward"
            ))),
            Err(Unread::NotInFiles(_)) => Err(Unread::NotInFiles("answer from the running scheduler".to_owned())),
            Err(unread) => Err(unread),
        }
    }
}

impl Queue {
    /// The root's `max` is the size of the cluster, and not a quota.
    pub fn is_root(&self) -> bool {
        !self.name.contains('.')
    }

    pub fn is_draining(&self) -> bool {
        self.state == "Draining"
    }

    /// Whether it has reached its `maxapplications`, and so starts no further application.
    pub fn has_max_applications(&self) -> bool {
        self.max_applications > 0 && self.applications + self.starting.len() as u64 >= self.max_applications
    }

    /// The part of `wanted` for which its quota has no room now, if there is one.
    pub fn lacks(&self, wanted: &Resources) -> Option<Resources> {
        let short = wanted.over(&self.max.less(&self.used));
        if short.is_empty() || self.is_root() { None } else { Some(short) }
    }

    /// Such as `root.batch uses 3 vcore, and its max is 4 vcore`, for the kinds in `short`.
    pub fn describe_use(&self, short: &Resources) -> String {
        format!("{} uses {}, and its max is {}", self.name, self.used.of_kinds_in(short), self.max.of_kinds_in(short))
    }
}

impl Application {
    pub fn has_yet_to_start(&self) -> bool {
        self.state == "Accepted"
    }
}

impl Node {
    /// The part of `wanted` that it has no room for. The scheduler leaves out a kind of which nothing is left.
    pub fn lacks(&self, wanted: &Resources) -> Resources {
        wanted.over(&self.available.of_kinds_in(wanted))
    }

    pub fn is_reserved_for(&self, request: &PodRequest) -> bool {
        self.reservations.iter().any(|reservation| reservation.ends_with(&request.allocation_key))
    }
}

impl PodRequest {
    pub fn pod(&self) -> Option<ObjectRef> {
        let tag = |name: &str| self.allocation_tags.get(&format!("kubernetes.io/meta/{name}"));
        Some(Kind::POD.named(tag("namespace")?, tag("podName")?))
    }

    /// The latest entry of its allocation log, of any kind.
    pub fn last_note(&self) -> Option<&str> {
        Some(&self.allocation_log.iter().max_by_key(|attempt| attempt.last_occurrence)?.message)
    }

    /// Why the scheduler last turned it down. The log also keeps old reasons, and its tries at preemption.
    pub fn last_refusal(&self) -> Option<&str> {
        let reasons = self.allocation_log.iter().filter(|attempt| !attempt.message.to_lowercase().contains("preempt"));
        Some(&reasons.max_by_key(|attempt| attempt.last_occurrence)?.message)
    }
}

/// Whether a queue is `outer`, or lies in it.
pub fn is_within(queue: &str, outer: &str) -> bool {
    queue.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn escaped(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect()
}
