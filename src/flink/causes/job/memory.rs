//! Pods of a running job that are killed for using more than their memory limit.

use super::facts::JobFacts;
use super::{CRASH_LOOP, KILLED_FOR_MEMORY};
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{SignedDuration, Timestamp};
use crate::base::words::counted;
use crate::flink::evidence::pod::{self, Pod, Role};

const RECENT: SignedDuration = SignedDuration::from_hours(1);

struct Kill<'a> {
    pod: &'a Pod,
    at: Option<Timestamp>,
}

/// One kill is a failover like any other, and so only a note.
pub fn killed(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    if KILLED_FOR_MEMORY.is_in(found) || CRASH_LOOP.is_in(found) {
        return None;
    }
    let kills = kills(facts);
    let first = kills.first()?;
    let is_repeated = kills.len() > 1 || first.pod.restarts() > 1;
    Some(finding(facts, if is_repeated { Severity::AtRisk } else { Severity::Note }, first.pod.role, &kills))
}

/// For a job that keeps failing, as told by `text`. Flink deletes a native TaskManager's pod, and quotes how it ended.
pub fn behind_failure(facts: &JobFacts, text: &str) -> Option<Finding> {
    let kills = kills(facts);
    let role = kills.first().map(|kill| kill.pod.role).or(text.contains("OOMKilled").then_some(Role::TaskManager))?;
    Some(finding(facts, Severity::Stuck, role, &kills))
}

fn kills<'a>(facts: &'a JobFacts) -> Vec<Kill<'a>> {
    let kill = |pod: &'a Pod| {
        let exit = pod::last_exit(pod.main()?).filter(|exit| pod::is_killed_for_memory(exit))?;
        Some(Kill { pod, at: exit.finished_at.as_ref().map(|time| time.0) })
    };
    let pods = facts.pods(Role::JobManager).chain(facts.pods(Role::TaskManager));
    pods.filter_map(kill).filter(|kill| !facts.view.is_older(kill.at, RECENT)).collect()
}

fn finding(facts: &JobFacts, severity: Severity, role: Role, kills: &[Kill]) -> Finding {
    let line = |Kill { pod, at }: &Kill| {
        format!("{}: OOMKilled {}, {}", pod.object.id(), facts.view.ago(*at), counted(pod.restarts(), "restart"))
    };
    facts
        .finding(KILLED_FOR_MEMORY, severity, format!("A {role} was killed for using more than its memory limit."))
        .since(kills.iter().filter_map(|kill| kill.at).min())
        .evidence_from(kills.iter().map(line))
        .advise(format!("Give it more memory, or a larger JVM overhead, in {}.", facts.review.spec_place))
}
