//! Finds pods of a running job that are killed for using more than their memory limit.

use super::facts::JobFacts;
use super::ids::{CRASH_LOOP, KILLED_FOR_MEMORY};
use crate::analysis::advice::Advice;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::base::words::counted;
use crate::flink::evidence::pod::{self, Pod, Role};
use crate::flink::evidence::trace;
use crate::flink::evidence::workers::tells_of_lost_worker;

const RECENT: SignedDuration = SignedDuration::from_hours(1);
/// The JobManager notices within this time that a TaskManager's heartbeats have stopped.
const NOTICED_BY: SignedDuration = SignedDuration::from_mins(2);

struct Kill<'a> {
    pod: &'a Pod,
    at: Option<Timestamp>,
}

/// One kill is a failover like any other, and so only a note.
pub fn killed(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    if KILLED_FOR_MEMORY.is_in(found) || CRASH_LOOP.is_in(found) {
        return None;
    }
    let kills = recent_kills(facts);
    let first = kills.first()?;
    let is_repeated = kills.len() > 1 || first.pod.restarts() > 1;
    Some(finding(facts, if is_repeated { Severity::AtRisk } else { Severity::Note }, first.pod.role, &kills))
}

/// The deeper cause of a job that has failed with `failure` ever `since` then, if that is a kill for memory. A kill is
/// blamed only if the failure is the loss of a TaskManager.
pub fn behind_failure(facts: &JobFacts, failure: &str, since: Option<Timestamp>) -> Option<Finding> {
    let names_a_kill = failure.contains("OOMKilled");
    if trace::thrown(failure).is_some() && !tells_of_lost_worker(failure) && !names_a_kill {
        return None;
    }
    let mut kills = recent_kills(facts);
    kills.retain(|kill| kill.at.map(|at| time::after(at, NOTICED_BY)) >= since);
    let role = match kills.first() {
        Some(kill) => kill.pod.role,
        None if names_a_kill => Role::TaskManager,
        None => return None,
    };
    Some(finding(facts, Severity::Stuck, role, &kills))
}

pub fn advice(facts: &JobFacts, role: Role) -> Advice {
    Advice::say(format!("Give the {role} more memory, or a larger JVM overhead, in {}.", facts.review.spec_place))
}

fn recent_kills<'a>(facts: &'a JobFacts) -> Vec<Kill<'a>> {
    let mut kills = Vec::new();
    for pod in facts.pods(Role::JobManager).chain(facts.pods(Role::TaskManager)) {
        let Some(exit) = pod.main().and_then(pod::last_exit) else { continue };
        let at = exit.finished_at.as_ref().map(|time| time.0);
        if pod::is_killed_for_memory(exit) && !facts.view.is_older(at, RECENT) {
            kills.push(Kill { pod, at });
        }
    }
    kills
}

fn finding(facts: &JobFacts, severity: Severity, role: Role, kills: &[Kill]) -> Finding {
    let line = |Kill { pod, at }: &Kill| {
        format!("{}: OOMKilled {}, {}", pod.object.id(), facts.view.ago(*at), counted(pod.restarts(), "restart"))
    };
    facts
        .finding(KILLED_FOR_MEMORY, severity, format!("A {role} was killed for using more than its memory limit."))
        .since(kills.iter().filter_map(|kill| kill.at).min())
        .evidence_from(kills.iter().map(line))
        .advice([advice(facts, role)])
}
