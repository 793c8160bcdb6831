//! What the logs tell of TaskManagers. Flink deletes the pod of one that has ended, so only the JobManager's log is left.

use super::job::JobEvidence;
use super::pod::Pod;
use crate::snapshot::LogPart;

/// The messages with which a job fails when it loses a TaskManager. None of them says why it was lost.
const LOST_TASK_MANAGER: [&str; 7] = [
    "remote task manager",
    "Heartbeat of TaskManager",
    "is no longer reachable",
    "Lost connection to task manager",
    "Pod terminated",
    "TaskExecutor",
    "is terminated",
];

pub fn tells_of_lost_worker(failure: &str) -> bool {
    LOST_TASK_MANAGER.iter().any(|words| failure.contains(words))
}

impl JobEvidence<'_> {
    /// Whether the job has failed for want of slots.
    pub fn lacks_slots(&self) -> bool {
        self.exceptions().next().is_some_and(|event| event.message.contains("NoResourceAvailableException"))
    }

    /// If `failure` reports a lost TaskManager, this says how that TaskManager ended.
    pub fn end_of_worker(&self, failure: &str) -> Option<String> {
        if !tells_of_lost_worker(failure) {
            return None;
        }
        let mut endings = self.log()?.lines().rev().filter_map(worker_ending);
        // An earlier TaskManager may have ended for another reason.
        let names_one = failure.contains("-taskmanager-");
        let is_named = |worker| failure.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == worker);
        let (worker, how) = endings.find(|(worker, _)| !names_one || is_named(*worker))?;
        Some(format!("The JobManager's log says of {worker}: {how}"))
    }

    /// The words that show that a running TaskManager has not registered with the JobManager.
    pub fn failure_to_register(&self, pod: &Pod) -> Option<String> {
        let own = self.log_of(pod, LogPart::End).if_present().unwrap_or_default();
        last_unless_outdated(own, "Could not resolve ResourceManager address", "Successful registration")
            .or_else(|| last_unless_outdated(self.log()?, "did not register in", " is registered"))
    }
}

/// The name of a TaskManager and how it ended, if this line of the JobManager's log reports that.
fn worker_ending(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line.split_once("Worker ")?;
    rest.split_once(" is terminated. Diagnostics: ")
}

/// The message of the last line with these words, unless a later line has the `outdating` ones.
fn last_unless_outdated(log: &str, words: &str, outdating: &str) -> Option<String> {
    let line = log.lines().rfind(|line| line.contains(words) || line.contains(outdating))?;
    if !line.contains(words) {
        return None;
    }
    let message = line.split_once(" - ").map_or(line, |(_, message)| message);
    Some(message.to_owned())
}
