//! Finds pods that are never created, and jobs that wait for them.

use super::facts::JobFacts;
use super::findings::{any_fault, stuck_if};
use super::ids::{POD_REFUSED, QUOTA_EXCEEDED, TASKMANAGERS_NOT_RUNNING};
use super::pods;
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{SignedDuration, Timestamp};
use crate::compare::quantity::Quantity;
use crate::flink::api::resource::{JobManager, JobState};
use crate::flink::api::spec::Mode;
use crate::flink::evidence::pod::{MAIN_CONTAINER, Role, Trouble};
use crate::flink::evidence::rest::LiveJob;
use crate::flink::evidence::trace;
use crate::snapshot::{Kind, Listing, Object};

const QUOTA: Kind = Kind::new("", "v1", "ResourceQuota", "resourcequotas");
/// A JobManager asks for its TaskManagers within seconds of taking the job.
const REQUESTED_BY: SignedDuration = SignedDuration::from_mins(2);
/// A TaskManager registers within seconds of its start.
const REGISTERED_BY: SignedDuration = SignedDuration::from_secs(90);
/// Flink's own limit on waiting for slots.
const SLOT_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

/// Finds a pod that the API server refuses to create, over a quota or a policy.
pub fn pod_refused(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    if !facts.has_job_manager() {
        let refusal = job_manager_refusal(facts)?;
        return Some(pods::refused(facts, Role::JobManager, &refusal).evidence(refusal));
    }
    if !is_waiting_for_slots(facts) {
        return None;
    }
    if facts.resource.spec.mode() != Mode::Native {
        let refusal = refusal_in_conditions(&facts.deployment(Role::TaskManager).if_present()?)?;
        return Some(pods::refused(facts, Role::TaskManager, &refusal).evidence(refusal));
    }
    // In native mode the JobManager creates the pods itself, so no object records a refusal. A full quota suggests one.
    if !is_short_of_pods(facts) || !facts.view.is_older(waiting_since(facts), REQUESTED_BY) {
        return None;
    }
    let quotas = facts.view.list(&Listing::new(&QUOTA, Some(&facts.id().namespace)));
    let full_quota = quotas.any_present().iter().find_map(|quota| exhausted_limit(facts, quota))?;
    Some(pods::refused(facts, Role::TaskManager, &full_quota).likely().evidence(full_quota))
}

fn job_manager_refusal(facts: &JobFacts) -> Option<String> {
    if let Some(deployment) = facts.deployment(Role::JobManager).if_present()
        && deployment.value()["status"]["conditions"].is_array()
    {
        return refusal_in_conditions(&deployment);
    }
    let is_refused = facts.resource.job_manager() == Some(JobManager::Error)
        && pods::trouble_in(&facts.error) == Some(Trouble::NotCreated);
    if is_refused { facts.error_line() } else { None }
}

fn refusal_in_conditions(deployment: &Object) -> Option<String> {
    let mut conditions = deployment.value()["status"]["conditions"].as_array()?.iter();
    let failure = conditions.find(|condition| {
        condition["type"] == "ReplicaFailure" && condition["reason"] == "FailedCreate" && condition["status"] != "False"
    })?;
    Some(format!("{}: {}", deployment.id(), trace::first_line(failure["message"].as_str().unwrap_or("FailedCreate"))))
}

/// Describes the first limit of a quota that has no room for one more TaskManager.
fn exhausted_limit(facts: &JobFacts, quota: &Object) -> Option<String> {
    let request = &facts.resource.spec.value()["taskManager"]["resource"];
    let status = &quota.value()["status"];
    for (name, hard) in status["hard"].as_object()? {
        let wanted = match name.trim_start_matches("requests.").trim_start_matches("limits.") {
            "pods" | "count/pods" => Some(1.0),
            "cpu" => request["cpu"].as_f64(),
            "memory" => request["memory"].as_str().and_then(bytes),
            _ => continue,
        };
        let (Some(hard), Some(used)) = (hard.as_str(), status["used"][name].as_str()) else { continue };
        let Some(room) = room_left(hard, used) else { continue };
        if room <= 0.0 || wanted.is_some_and(|wanted| wanted > room * (1.0 + 1e-9)) {
            return Some(format!("{} has no room for a TaskManager: {name} is at {used} of {hard}", quota.id()));
        }
    }
    None
}

fn room_left(hard: &str, used: &str) -> Option<f64> {
    let hard: Quantity = hard.parse().ok()?;
    let used: Quantity = used.parse().ok()?;
    Some(hard.approximate() - used.approximate())
}

/// A memory size in bytes. The operator reads it first as Flink does, where `m` is a mebibyte, and only if that fails
/// as Kubernetes does.
pub fn bytes(size: &str) -> Option<f64> {
    let (number, unit) = size.split_at(size.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(size.len()));
    let unit = unit.trim().to_lowercase();
    let power = unit.chars().next().map_or(Some(0), |first| "bkmgt".find(first))?;
    Some(number.parse::<f64>().ok()? * 1024_f64.powi(power.try_into().ok()?))
}

fn is_waiting_for_slots(facts: &JobFacts) -> bool {
    facts.has_job_manager()
        && [JobState::Created, JobState::Restarting].contains(&facts.resource.job_state())
        && !facts.live().is_some_and(LiveJob::runs_in_stages)
}

/// A job that keeps timing out on slots changes its state each time, so its wait counts from its deployment.
fn waiting_since(facts: &JobFacts) -> Option<Timestamp> {
    if facts.lacks_slots() { facts.resource.reconciled() } else { facts.resource.changed() }
}

fn is_short_of_pods(facts: &JobFacts) -> bool {
    let live = facts.pods(Role::TaskManager).filter(|pod| !pod.has_ended()).count() as u64;
    let spec = facts.resource.spec.value();
    let slots = facts
        .settings
        .get("taskmanager.numberOfTaskSlots")
        .if_present()
        .and_then(|slots| slots.parse().ok())
        .unwrap_or(1_u64);
    let by_parallelism = spec["job"]["parallelism"].as_u64().unwrap_or(1).div_ceil(slots.max(1));
    // The autoscaler or a session cluster decides the number, and the spec does not.
    let is_elastic = facts.is_session_job() || facts.settings.is_on("job.autoscaler.enabled");
    let wanted = if is_elastic { 1 } else { spec["taskManager"]["replicas"].as_u64().unwrap_or(by_parallelism) };
    live < wanted.max(1) || facts.lacks_slots()
}

pub fn taskmanagers_not_running(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    if !is_waiting_for_slots(facts) {
        return None;
    }
    let state = facts.resource.job_state();
    let since = waiting_since(facts);
    let because = pods::first_trouble(facts, Role::TaskManager).findings;
    // A job that restarts over an exception of its own loses its TaskManagers in between.
    let is_blamed = facts.lacks_slots()
        || (facts.exceptions().next().is_none() && (facts.knows_pods() || state == JobState::Created));
    let is_overdue = is_blamed && facts.view.is_older(since, SLOT_TIMEOUT) && is_short_of_pods(facts);
    if because.is_empty()
        && let Some(finding) = taskmanagers_unregistered(facts)
    {
        return Some(finding.since(since));
    }
    let is_explained = any_fault(&because) || QUOTA_EXCEEDED.is_in(found) || POD_REFUSED.is_in(found);
    let severity = if is_explained {
        Severity::Stuck
    } else if !because.is_empty() {
        Severity::Note
    } else if is_overdue {
        // If the pods could not be read, this may as well be a long restore.
        stuck_if(facts.knows_pods() || facts.lacks_slots(), Severity::AtRisk)
    } else {
        return None;
    };
    let all = facts.pods(Role::TaskManager).count();
    let running = facts.pods(Role::TaskManager).filter(|pod| pod.is_running()).count();
    let mut finding = facts
        .finding(TASKMANAGERS_NOT_RUNNING, severity, "The JobManager is up, and the job is waiting for TaskManagers.")
        .since(since)
        .evidence(format!("The job is {state}{}", facts.lasting(facts.resource.changed())));
    if facts.knows_pods() {
        finding = finding.evidence(format!("TaskManager pods: {all}, of which running: {running}"));
    }
    finding = finding.evidence_from(facts.exceptions().next().map(|event| event.evidence(facts.view.now())));
    if because.is_empty() {
        let log = facts.job_manager_log("The JobManager asks for the pods, and logs any refusal:");
        return Some(finding.likely().advice(log));
    }
    Some(Finding { because, ..finding })
}

fn taskmanagers_unregistered(facts: &JobFacts) -> Option<Finding> {
    let pod = facts.pods(Role::TaskManager).find(|pod| facts.view.is_older(pod.running_since(), REGISTERED_BY))?;
    let words = facts.failure_to_register(pod)?;
    let summary = "Its TaskManagers run, and do not register with the JobManager, so the job gets no slot.";
    let fix = match &pod.sidecars()[..] {
        [] => "Let them reach the JobManager's ports 6123 and 6124: check the NetworkPolicies and DNS.".to_owned(),
        sidecars => format!(
            "Let them reach the JobManager's ports 6123 and 6124. If the sidecar {} is a mesh's proxy, exclude Flink's \
             ports from it. Otherwise check the NetworkPolicies and DNS.",
            sidecars.join(" or ")
        ),
    };
    let log = Command::on("logs", pod.object.id()).with(["-c", MAIN_CONTAINER, "--tail=200"]);
    let finding = facts
        .stuck(TASKMANAGERS_NOT_RUNNING, summary)
        .evidence(format!("{} has run{}", pod.object.id(), facts.lasting(pod.running_since())))
        .evidence(words);
    Some(finding.run("Read what the TaskManager tries:", log).advise(fix))
}

/// Finds a job that runs on fewer TaskManagers than it has asked for, which the adaptive scheduler allows.
pub fn running_short(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    if facts.is_session_job() || facts.resource.job_state() != JobState::Running {
        return None;
    }
    let mut because = Vec::from_iter(pods::why_not_started(facts, Role::TaskManager));
    because.retain(Finding::is_fault);
    let since = because.first()?.since;
    for cause in &mut because {
        cause.severity = Severity::AtRisk;
    }
    let running = facts.pods(Role::TaskManager).filter(|pod| pod.is_running()).count();
    let asked = facts.pods(Role::TaskManager).filter(|pod| !pod.has_ended()).count();
    let summary = format!("The job runs on {running} of the {asked} TaskManagers that it has asked for.");
    Some(Finding { because, ..facts.finding(TASKMANAGERS_NOT_RUNNING, Severity::AtRisk, summary).since(since) })
}
