//! Why a FlinkDeployment or FlinkSessionJob is not running what was applied, or not running well.

mod capacity;
mod checkpoints;
mod exit;
mod facts;
mod failing;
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
pub use lifetime::operator_is_down;
pub use operator_error::wake_patch;
pub use past::before_suspension;
pub use spec::unsupported_version;
pub use start::savepoint_ignored;

use super::config::{self, File, Symptom};
use crate::analysis::advice::Purpose;
use crate::analysis::finding::{Cause, Finding, Severity, causes};
pub use crate::yunikorn::causes::UNSCHEDULABLE;

causes! {
    OPERATOR_NOT_RECONCILING = "operator-not-reconciling",
    FINALIZER_BLOCKED = "finalizer-blocked",
    UNSUPPORTED_FLINK_VERSION = "unsupported-flink-version",
    VALIDATION_ERROR = "validation-error",
    SESSION_CLUSTER_UNAVAILABLE = "session-cluster-unavailable",
    CHECKPOINT_NOT_ADDRESSABLE = "checkpoint-not-addressable",
    HA_METADATA_MISSING = "ha-metadata-missing",
    QUOTA_EXCEEDED = "quota-exceeded",
    POD_REFUSED = "pod-refused",
    UNSCHEDULABLE,
    IMAGE_PULL = "image-pull",
    POD_CONFIG_ERROR = "pod-config-error",
    RESTORE_FAILED = "restore-failed",
    CRASH_LOOP = "crash-loop",
    REDEPLOY_LOOP = "redeploy-loop",
    UPGRADE_SAVEPOINT_FAILED = "upgrade-savepoint-failed",
    STUCK_UPGRADING = "stuck-upgrading",
    INHERITED_STATUS = "inherited-status",
    SAVEPOINT_IGNORED = "savepoint-ignored",
    JOBMANAGER_MISSING = "jobmanager-missing",
    JOB_NOT_FOUND = "job-not-found",
    JOBMANAGER_UNRESPONSIVE = "jobmanager-unresponsive",
    TASKMANAGERS_NOT_RUNNING = "taskmanagers-not-running",
    KILLED_FOR_MEMORY = "killed-for-memory",
    STATE_REWOUND = "state-rewound",
    STATE_SKIPPED = "state-skipped",
    JOB_FAILING = "job-failing",
    SUSPENDED_JOB_RUNNING = "suspended-job-running",
    NO_PROGRESS = "no-progress",
    CHECKPOINTS_FAILING = "checkpoints-failing",
    SAVEPOINTS_FAILING = "savepoints-failing",
    FALLING_BEHIND = "falling-behind",
    UPGRADE_WAITING = "upgrade-waiting",
    ROLLED_BACK = "rolled-back",
    ROLLBACK_BLOCKED = "rollback-blocked",
    OPERATOR_ERROR = "operator-error",
    NOT_READY = "not-ready",
    ACTION_UNFINISHED = "action-unfinished",
    OWNERSHIP_CONFLICT = "ownership-conflict",
    STATE_NOT_CARRIED = "state-not-carried",
    STATE_UNPROVEN = "state-unproven",
    REDEPLOY_DROPS_STATE = "redeploy-drops-state",
    SESSION_JOBS_LOST = "session-jobs-lost",
    INITIAL_SAVEPOINT_UNUSED = "initial-savepoint-unused",
    UNKNOWN_FIELD = "unknown-field",
}

/// The causes whose remedy is to deploy the same resource again from a restore point.
pub const NEED_A_REDEPLOY: [Cause; 5] =
    [HA_METADATA_MISSING, JOBMANAGER_MISSING, JOB_NOT_FOUND, UPGRADE_WAITING, ROLLBACK_BLOCKED];

/// A check sees what the earlier ones found, so that it need not name a symptom of theirs.
type Check = fn(&JobFacts, &[Finding]) -> Option<Finding>;

/// For a resource whose status shows that something is wrong, or is changing.
const OF_STATUS: &[Check] = &[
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

/// For any resource, whatever its status says.
const OF_JOB: &[Check] = &[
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
    progress::find,
    checkpoints::failing,
    savepoints::failing,
];

/// For trouble that none of the others explains.
const LAST_RESORTS: &[Check] = &[exit::before_the_job_ran, operator_error::unexplained, not_ready::find];

/// Every cause that the evidence shows, in no order.
pub fn find(facts: &JobFacts, file: Option<&File>) -> Vec<Finding> {
    if facts.resource.object.is_terminating() {
        return Vec::from_iter(lifetime::finalizer_blocked(facts));
    }
    if let Some(finding) = spec::refused_version(facts) {
        return vec![finding];
    }
    let pods::PodFindings { mut findings, exception } = pods::job_managers(facts, file);
    for check in OF_STATUS.iter().chain(OF_JOB) {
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

/// What is wrong behind a status that shows nothing.
pub fn behind_status(facts: &JobFacts) -> Vec<Finding> {
    let is_meant_to_run = !facts.resource.is_paused() && !facts.resource.job_state().has_ended();
    let mut findings = if is_meant_to_run { pods::job_managers(facts, None).findings } else { Vec::new() };
    for check in OF_JOB.iter().chain(LAST_RESORTS) {
        findings.extend(check(facts, &findings));
    }
    defer_to_reason_for_crash(&mut findings);
    release::offer_rollback(facts, &mut findings);
    findings
}

/// Once another finding says why it crashes, the crash needs no remedy of its own.
fn defer_to_reason_for_crash(findings: &mut [Finding]) {
    let is_reason = |it: &Finding| {
        it.severity == Severity::Stuck && (it.cause == RESTORE_FAILED || config::ALL.contains(&it.cause))
    };
    if findings.iter().any(is_reason) {
        findings.iter_mut().filter(|it| it.cause == CRASH_LOOP).for_each(|crash| crash.drop_advice(Purpose::Change));
    }
}

fn symptom(facts: &JobFacts, findings: &[Finding], exception: Option<String>) -> Symptom {
    let is_stuck_on = |cause: Cause| findings.iter().any(|it| it.cause == cause && it.severity == Severity::Stuck);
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

/// Worst first, then a cause above those that it explains. The configuration counts once a container has started.
pub fn sort(findings: &mut [Finding]) {
    let (before, after) = ALL.split_at(ALL.iter().position(|cause| *cause == RESTORE_FAILED).unwrap_or_default());
    let (present, ahead) = config::ALL.split_at(config::ALL.len() - 1);
    let order = || [before, present, after, ahead].concat();
    findings.sort_by_cached_key(|it| (it.severity, order().iter().position(|cause| *cause == it.cause)));
}

fn any_fault(findings: &[Finding]) -> bool {
    findings.iter().any(Finding::is_fault)
}

fn any_stuck(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.severity == Severity::Stuck)
}

fn stuck_if(is_stuck: bool, otherwise: Severity) -> Severity {
    if is_stuck { Severity::Stuck } else { otherwise }
}
