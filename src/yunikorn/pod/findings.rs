//! The words and the advice for each thing that holds a pod up, whichever source shows it.

use serde_json::Value;

use super::facts::Pod;
use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::finding::Finding;
use crate::yunikorn::causes::{
    APPLICATION_REJECTED, GANG_TIMED_OUT, GANG_WAITING, MAX_APPLICATIONS, NEVER_FITS, QUEUE_DRAINING, QUEUE_FULL,
    QUEUE_NOT_A_LEAF, REQUIRED_NODE_FULL, USER_LIMIT,
};
use crate::yunikorn::resources::Resources;
use crate::yunikorn::rest::{Queue, Rest};

impl Pod<'_, '_> {
    pub(super) fn queue_full(&self, queue: &str, short: &Resources) -> Finding {
        let summary = format!("The YuniKorn queue {queue} has no room for the pod's {short}.");
        self.waits(QUEUE_FULL, summary)
            .run("See what fills the queue:", list_queues())
            .advise(format!("Raise the max of {queue}, ask for less, or let other work there finish."))
    }

    pub(super) fn never_fits(&self, queue: &Queue, excess: &Resources) -> Finding {
        let name = &queue.name;
        let max = queue.max.of_kinds_in(excess);
        let summary =
            format!("The pod asks for {excess}, and the YuniKorn queue {name} has a max of {max}. It can never fit.");
        self.stuck(NEVER_FITS, summary).advise(format!("Ask for less, use another queue, or raise the max of {name}."))
    }

    pub(super) fn user_limit(&self, whose: &str) -> Finding {
        self.waits(USER_LIMIT, format!("YuniKorn holds the pod back under the limit for {whose}."))
            .run("See the limits on users and groups:", scheduler(["show", "--tree"]))
            .advise("Raise that limit, or let other work of the same user finish.")
    }

    pub(super) fn max_applications(&self, Queue { name, max_applications, .. }: &Queue) -> Finding {
        let summary = format!("The YuniKorn queue {name} has reached its maxapplications, {max_applications}.");
        self.waits(MAX_APPLICATIONS, summary)
            .advise(format!("Raise maxapplications of {name}, or let another application there finish."))
    }

    pub(super) fn not_a_leaf(&self, queue: &str) -> Finding {
        let summary =
            format!("The YuniKorn queue {queue} has become a parent, so the applications in it get no more pods.");
        self.stuck(QUEUE_NOT_A_LEAF, summary)
            .advise(format!("Make {queue} a leaf again, or submit the application anew to a queue in it."))
    }

    pub(super) fn gang_waiting(&self) -> Finding {
        let summary = "YuniKorn starts no pod of this application until its whole gang has room.";
        self.waits(GANG_WAITING, summary.to_owned())
            .advise("Make room for every task group, or lower minMember or minResource in the task-groups annotation.")
    }

    pub(super) fn gang_timed_out(&self, reason: &str) -> Finding {
        let annotation =
            |key: &str| self.object.value()["metadata"]["annotations"][format!("yunikorn.apache.org/{key}")].as_str();
        let groups: Vec<Value> =
            annotation("task-groups").and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let id = self.application_id();
        self.stuck(GANG_TIMED_OUT, format!("YuniKorn gave up on the gang of {id}: not all of it found room in time."))
            .evidence(reason)
            .evidence_from(groups.iter().map(describe_task_group))
            .evidence_from(annotation("schedulingPolicyParameters"))
            .advise(
                "Make room for the whole gang, or lower minMember or minResource. A higher placeholderTimeoutInSeconds waits \
                 longer, and gangSchedulingStyle=Soft starts the pods one by one after that.",
            )
            .advise("Then delete the application's pods, so that it is submitted again.")
    }

    pub(super) fn required_node_full(&self, node: &str) -> Finding {
        let summary =
            format!("The pod can run only on {node}, which is full, and YuniKorn has preempted nothing for it.");
        let on_node = format!("--field-selector=spec.nodeName={node}");
        self.waits(REQUIRED_NODE_FULL, summary)
            .run("See what runs there:", Command::kubectl(["get", "pods", "-A", &on_node]))
            .advise(
                "Move a pod off that node, or give this one a priority class above theirs. Another node cannot help.",
            )
    }

    pub(super) fn rejected(&self, rest: &Rest, reason: &str) -> Finding {
        let id = self.application_id();
        let again = "Then delete the application's pods, so that it is submitted again.";
        let about_queue = match self.wanted_queue() {
            None => "The pod names no queue.".to_owned(),
            Some(name) => match rest.queue(&name) {
                Ok(queue) if queue.is_draining() => {
                    let summary = format!(
                        "YuniKorn rejected the application {id}: {name} is gone from its config, and draining."
                    );
                    let advice = format!("Put {name} back, or name another queue. {again}");
                    return self.stuck(QUEUE_DRAINING, summary).evidence(reason).advise(advice);
                }
                Ok(queue) if !queue.is_leaf => format!("The pod names {name}, which is a parent queue."),
                // If the scheduler answers for root, the failure means that the queue does not exist.
                Err(_) if rest.queue("root").is_ok() => format!("The pod names {name}, and there is no such queue."),
                _ => format!("The pod names {name}."),
            },
        };
        self.stuck(APPLICATION_REJECTED, format!("YuniKorn rejected the application {id}."))
            .evidence(about_queue)
            .evidence(reason)
            .run("See which queues there are:", list_queues())
            .advise(format!("Correct the pod's queue or gang, or the scheduler's rules and ACLs. {again}"))
    }
}

fn describe_task_group(group: &Value) -> String {
    let name = group["name"].as_str().unwrap_or_default();
    format!("The task group {name} has minMember {} and minResource {}", group["minMember"], group["minResource"])
}

fn list_queues() -> Command {
    scheduler(["queues"])
}

fn scheduler<const N: usize>(words: [&str; N]) -> Command {
    Command::kubectl([PLUGIN, "scheduler"]).with(words)
}
