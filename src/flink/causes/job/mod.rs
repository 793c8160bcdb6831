//! Finds out why a FlinkDeployment or FlinkSessionJob is not running what was applied, or is not running well.

mod capacity;
mod checkpoints;
mod exit;
mod facts;
mod failing;
mod findings;
mod ids;
mod job_manager;
mod known_failures;
mod lifetime;
mod memory;
mod not_ready;
mod operator_error;
mod past;
mod pods;
mod progress;
mod redeploy;
mod release;
mod restore;
mod resubmitted;
mod savepoints;
mod spec;
mod start;
mod upgrade;

pub use capacity::bytes;
pub use facts::JobFacts;
pub use failing::RESTART_PATIENCE;
use findings::defer_to_reason_for_crash;
pub use ids::*;
pub use lifetime::operator_is_down;
pub use operator_error::wake_patch;
pub use past::before_suspension;
pub use spec::unsupported_version;
pub use start::savepoint_ignored;

use super::config::{self, LegacyConfigFile, Symptom};
use crate::analysis::finding::{Cause, Finding, Severity};

/// A check is given what the earlier ones have found, so that it does not report a mere symptom of that.
type Check = fn(&JobFacts, &[Finding]) -> Option<Finding>;

/// The checks for a resource whose status shows that something is wrong, or is changing.
const STATUS_CHECKS: &[Check] = &[
    spec::validation_error,
    restore::checkpoint_not_addressable,
    restore::ha_metadata_missing,
    capacity::pod_refused,
    upgrade::redeploy_loop,
    upgrade::savepoint_failed,
    upgrade::stuck_upgrading,
    upgrade::waiting,
    upgrade::rolled_back,
    upgrade::rollback_blocked,
];

/// The checks for any resource, whatever its status says.
const JOB_CHECKS: &[Check] = &[
    job_manager::missing,
    restore::failed_before_restart,
    failing::not_found,
    lifetime::inherited_status,
    job_manager::unresponsive,
    capacity::taskmanagers_not_running,
    capacity::running_short,
    failing::failing,
    memory::killed,
    resubmitted::suspended_job_running,
    resubmitted::state_rewound,
    start::state_skipped,
    start::reinstalled_empty,
    progress::find,
    checkpoints::failing,
    savepoints::failing,
];

/// The checks for trouble that none of the others explains.
const LAST_RESORTS: &[Check] = &[exit::before_the_job_ran, operator_error::unexplained, not_ready::find];

/// Every cause that the evidence shows, in no order.
pub fn find(facts: &JobFacts, file: Option<&LegacyConfigFile>) -> Vec<Finding> {
    if facts.resource.object.is_terminating() {
        return Vec::from_iter(lifetime::finalizer_blocked(facts));
    }
    if let Some(finding) = spec::refused_version(facts) {
        return vec![finding];
    }
    let pods::PodFindings { mut findings, exception } = pods::job_managers(facts, file);
    for check in STATUS_CHECKS.iter().chain(JOB_CHECKS) {
        findings.extend(check(facts, &findings));
    }
    findings.extend(lifetime::operator_not_reconciling(facts, &findings));
    if !facts.is_session_job() {
        let symptom = symptom(facts, &findings, exception);
        findings.extend(facts.review.cluster(facts.resource, file, &symptom));
    }
    for check in LAST_RESORTS {
        findings.extend(check(facts, &findings));
    }
    defer_to_reason_for_crash(&mut findings);
    redeploy::withdraw_if_futile(facts, &mut findings);
    release::offer_rollback(facts, &mut findings);
    findings
}

/// The causes of a resource whose status shows nothing wrong.
pub fn behind_status(facts: &JobFacts) -> Vec<Finding> {
    let is_meant_to_run = !facts.resource.is_paused() && !facts.resource.job_state().has_ended();
    let mut findings = if is_meant_to_run { pods::job_managers(facts, None).findings } else { Vec::new() };
    for check in JOB_CHECKS.iter().chain(LAST_RESORTS) {
        findings.extend(check(facts, &findings));
    }
    defer_to_reason_for_crash(&mut findings);
    release::offer_rollback(facts, &mut findings);
    findings
}

fn symptom(facts: &JobFacts, findings: &[Finding], exception: Option<String>) -> Symptom {
    let is_stuck_on =
        |cause: Cause| findings.iter().any(|finding| finding.cause == cause && finding.severity == Severity::Stuck);
    if facts.has_job_manager() && is_stuck_on(JOB_FAILING) {
        Symptom::JobFails
    } else if is_stuck_on(TASKMANAGERS_NOT_RUNNING) {
        Symptom::NoTaskManagers
    } else if CRASH_LOOP.is_in(findings) {
        Symptom::Crashing(exception)
    } else if facts.has_job_manager() {
        Symptom::Running
    } else {
        Symptom::Starting
    }
}

/// Sorts the worst findings first. Among equals, a cause comes above those that it explains.
pub fn sort(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|finding| (finding.severity, rank(finding.cause)));
}

/// The configuration matters only once a container has started, so its causes rank below those that keep one from
/// starting. The last of them is about a future release, and ranks last of all.
fn rank(cause: Cause) -> Option<usize> {
    let first_after_start = ALL.iter().position(|known| *known == RESTORE_FAILED).unwrap_or_default();
    let (before_start, after_start) = ALL.split_at(first_after_start);
    let (present_config, future_config) = config::ALL.split_at(config::ALL.len() - 1);
    before_start.iter().chain(present_config).chain(after_start).chain(future_config).position(|known| *known == cause)
}
