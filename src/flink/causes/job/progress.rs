//! Finds a job whose tasks all run, but whose records do not move, or do not move fast enough.

use serde_json::Value;

use super::facts::JobFacts;
use super::ids::{FALLING_BEHIND, NO_PROGRESS};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::flow::Trend;
use crate::base::time;
use crate::flink::api::spec::UpgradeMode;
use crate::flink::evidence::lag::SourceThroughput;
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::evidence::rest::LiveJob;
use crate::flink::evidence::tasks::{Blocked, Tasks, Vertex};
use crate::snapshot::{Depth, Read};

/// A subtask that has less than this share of the busiest one's work gets too few of the records.
const UNDERUSED: f64 = 0.4;
/// Stack frames in these packages say only how a thread waits, and not what it waits for.
const JDK_PACKAGES: [&str; 4] = ["java.", "jdk.", "sun.", "javax."];

pub fn find(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    let job = facts.live()?;
    let tasks = Tasks::of(facts.view, facts.resource, job)?;
    match tasks.blocked(job) {
        Some(blocked) => Some(hung(facts, job, &tasks, &blocked)),
        None => falling_behind(facts, &tasks),
    }
}

fn hung(facts: &JobFacts, job: &LiveJob, tasks: &Tasks, blocked: &Blocked) -> Finding {
    let Blocked { vertex, subtask } = blocked;
    let worker = if facts.view.depth() == Depth::Deep { worker_of(tasks, blocked) } else { None };
    let frame = worker.as_deref().and_then(|worker| waiting_in(tasks, worker, blocked));
    let pod = facts.pods(Role::TaskManager).find(|pod| Some(pod.object.name()) == worker.as_deref());
    let place = pod.map(|pod| format!(", in {},", pod.object.id())).unwrap_or_default();
    let held_up = match job.open_checkpoint_age() {
        Some(span) if job.is_checkpoint_held_up() => Some(span),
        _ => None,
    };
    let held_up_since = held_up.and_then(|span| facts.view.now().checked_sub(span).ok());
    let since = held_up_since.map(|held_up_since| job.last_checkpoint().unwrap_or(held_up_since));
    let mut finding = facts
        .stuck(NO_PROGRESS, format!("The operator \"{}\" is blocked, and takes no records.", vertex.name))
        .since(since)
        .evidence(format!("Subtask {subtask}{place} was busy for all of the last minute, without finishing a record"))
        .evidence_from(frame.map(|frame| format!("Its thread is in {frame}")))
        .evidence_from(held_up.map(|span| format!("A checkpoint has waited for it for {}", time::to_the_second(span))));
    if facts.resource.spec.upgrade_mode() == UpgradeMode::Savepoint {
        let hold =
            "Do not restart or upgrade the job meanwhile: that needs a savepoint, which would wait for this task too.";
        finding = finding.advice([Advice::say(hold).to(Purpose::Hold)]);
    }
    finding
        .advise("Check the system that this operator calls or writes to. The job goes on by itself once that answers.")
        .advice(pod.and_then(|pod| fail_over(facts, job, tasks, pod)))
}

/// Flink's id of the TaskManager that runs the subtask. In native mode that is the name of its pod.
fn worker_of(tasks: &Tasks, Blocked { vertex, subtask }: &Blocked) -> Option<String> {
    let details: Value = tasks.api.get(&tasks.path(vertex, "")).ok()??;
    let own = details["subtasks"].as_array()?.iter().find(|entry| entry["subtask"] == *subtask)?;
    let id = own["taskmanager-id"].as_str()?;
    // The id becomes part of a request's path.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-.:".contains(c);
    if !id.chars().all(is_plain) || !id.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return None;
    }
    Some(id.to_owned())
}

/// The innermost call of the subtask's thread that is not the JDK's.
fn waiting_in(tasks: &Tasks, worker: &str, Blocked { vertex, subtask }: &Blocked) -> Option<String> {
    let dump: Value = tasks.api.get(&format!("taskmanagers/{worker}/thread-dump")).ok()??;
    let prefix = format!("{} ({}/", vertex.name, subtask.saturating_add(1));
    let is_own = |thread: &&Value| thread["threadName"].as_str().is_some_and(|name| name.starts_with(&prefix));
    let stack = dump["threadInfos"].as_array()?.iter().find(is_own)?["stringifiedThreadInfo"].as_str()?;
    // A frame may begin with its class loader and its module, each followed by a slash.
    let mut frames = stack.lines().filter_map(|line| line.trim().strip_prefix("at ")?.rsplit('/').next());
    frames.find(|frame| !JDK_PACKAGES.iter().any(|package| frame.starts_with(package))).map(str::to_owned)
}

/// Advice to delete the pod of a blocked task. The loss of a TaskManager counts as a failure of the job, so this is
/// offered only where Flink is sure to restart it.
fn fail_over(facts: &JobFacts, job: &LiveJob, tasks: &Tasks, pod: &Pod) -> Option<Advice> {
    let strategy = facts.running_settings.under_any(&["restart-strategy.type", "restart-strategy"]);
    let limit = facts.running_settings.get("restart-strategy.exponential-delay.attempts-before-reset-backoff");
    let always_restarts = match strategy {
        Read::Present(name) => name.starts_with("exponential") && limit.if_present().is_none(),
        Read::Absent => true,
        Read::Unread(_) => false,
    };
    if !always_restarts || facts.is_session_job() || !leaves_restarts_to_settings(job, tasks) {
        return None;
    }
    let text = format!(
        "Or, if that system is sound, end the task. Flink starts it again from its checkpoint of {}:",
        facts.view.ago(Some(job.last_checkpoint()?))
    );
    Some(Advice::run(text, Command::on("delete", pod.object.id())).to(Purpose::Otherwise))
}

/// Whether the configured restart strategy is in force. The job's code can choose one of its own.
fn leaves_restarts_to_settings(job: &LiveJob, tasks: &Tasks) -> bool {
    let config: Value = tasks.api.get(&format!("jobs/{}/config", job.overview.jid)).ok().flatten().unwrap_or_default();
    let described = config["execution-config"]["restart-strategy"].as_str().unwrap_or_default();
    described.starts_with("Cluster level default") || described.starts_with("Restart with exponential delay")
}

/// Growing lag is only a note, because records still move, and a few seconds do not show whether it will last.
fn falling_behind(facts: &JobFacts, tasks: &Tasks) -> Option<Finding> {
    let lag = SourceThroughput::of(facts.view, tasks, true).lag;
    if lag.trend != Some(Trend::Growing) {
        return None;
    }
    let behind = lag.time.map(|time| format!("It reads records that are {} old", time::to_the_second(time)));
    let first = "Diagnose again in a few minutes. After a burst of input, the lag grows until the job is through that.";
    let (summary, fix) = match tasks.bottleneck() {
        Some(vertex) => {
            let is_last = tasks.vertices.last().is_some_and(|last| last.name == vertex.name);
            (format!("Its lag grows, as the operator \"{}\" cannot keep up.", vertex.name), relief(vertex, is_last))
        }
        None => (
            "Its lag grows, though no operator is seen to be at its limit.".to_owned(),
            "Check the system that it reads from, and any limit on the source's rate.",
        ),
    };
    let note = facts.finding(FALLING_BEHIND, Severity::Note, summary).since(None);
    Some(note.evidence_from(behind).advise(first).advise(fix))
}

fn relief(vertex: &Vertex, is_last: bool) -> &'static str {
    if vertex.loads.iter().any(|load| load.busy.is_some_and(|busy| busy < vertex.most_busy() * UNDERUSED)) {
        "Some of its subtasks have little to do, so more parallelism will not help. Look for a key that has most records."
    } else if vertex.is_at_max_parallelism {
        "It is at its maximum parallelism, which its state fixes. Make it do less for each record, or give it more CPU."
    } else if is_last {
        "Check whether the system that it writes to is slow. If that has room, raise the job's parallelism."
    } else {
        "Raise the job's parallelism, or make that operator do less for each record."
    }
}
