//! Finds a resource that the operator has not taken up, cannot delete, or mistakes for an earlier one of the same name.

use super::facts::JobFacts;
use super::findings::any_fault;
use super::ids::{
    FINALIZER_BLOCKED, HA_METADATA_MISSING, INHERITED_STATUS, JOB_NOT_FOUND, JOBMANAGER_MISSING,
    OPERATOR_NOT_RECONCILING,
};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, SignedDuration};
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::{PARENT, SESSION_JOB};
use crate::flink::evidence::operator::Operator;
use crate::snapshot::{Listing, ObjectRef};

/// The operator's default limit on shutting a cluster down.
const CLEANUP: SignedDuration = SignedDuration::from_mins(5);
/// This is more than two of the operator's default reconcile intervals.
const FIRST_PASS: SignedDuration = SignedDuration::from_mins(3);
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(1);
const SAVEPOINT_ON_DELETION: &str = "kubernetes.operator.job.savepoint-on-deletion";

pub fn finalizer_blocked(facts: &JobFacts) -> Option<Finding> {
    let resource = facts.resource;
    let meta = resource.object.meta();
    if meta.finalizers.is_empty() || !facts.view.is_older(meta.deletion_timestamp, CLEANUP) {
        return None;
    }
    let finding = facts
        .stuck(FINALIZER_BLOCKED, "It was deleted, and its cleanup does not finish.")
        .since(meta.deletion_timestamp)
        .evidence(format!("Held by {}{}", meta.finalizers.join(", "), facts.lasting(meta.deletion_timestamp)))
        .evidence_from(facts.event_line(&["CleanupFailed"]));
    let jobs = session_jobs(facts);
    let has_no_savepoint_to_take =
        ![JobState::Running, JobState::Finished, JobState::Failed, JobState::Canceled].contains(&resource.job_state());
    let finding = if !meta.finalizers.iter().any(|name| name.contains("flink.apache.org/")) {
        finding.advise("The operator has done its part. Ask the controller that owns this finalizer.")
    } else if let Some(outage) = outage(facts) {
        finding.evidence(outage).advise("Get the operator running and watching this object.")
    } else if !jobs.is_empty() {
        finding
            .evidence(format!("Session jobs on this cluster: {}", jobs.join(", ")))
            .advise("The cluster goes once its session jobs are deleted or moved. Take savepoints first.")
    } else if let Some(event) =
        facts.events.0.iter().find(|event| event.count > 1 && event.is_change_to(JobState::Failed))
    {
        finding.evidence(event.evidence(facts.view.now())).advise(
            "The job has already failed, and the operator keeps trying to cancel it. Wait until the cluster has forgotten \
             the job (jobstore.expiration-time, an hour by default), or upgrade the operator.",
        )
    } else if resource.spec.has_job() && has_no_savepoint_to_take && facts.settings.is_on(SAVEPOINT_ON_DELETION) {
        let patch = serde_json::json!({"spec": {"flinkConfiguration": {SAVEPOINT_ON_DELETION: "false"}}});
        finding.evidence(format!("{SAVEPOINT_ON_DELETION} is on, and the job is {}", resource.job_state())).run(
            "Get the job running; or, if you can do without that last savepoint:",
            Command::patch(facts.id(), &patch),
        )
    } else {
        finding.advice([operator_log(facts)])
    };
    let warning =
        Advice::say("Do not remove the finalizer: the next object of this name would inherit this one's status.");
    Some(finding.advice([warning.to(Purpose::Hold)]))
}

fn session_jobs(facts: &JobFacts) -> Vec<String> {
    if facts.resource.spec.has_job() {
        return Vec::new();
    }
    let jobs = facts.view.list(&Listing::new(&SESSION_JOB, Some(&facts.id().namespace))).any_present();
    let jobs = jobs.iter().filter_map(|job| Resource::read(job).ok());
    jobs.filter(|job| job.cluster() == *facts.id()).map(|job| job.object.name().to_owned()).collect()
}

pub fn inherited_status(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let reconciled = resource.reconciled()?;
    let is_restored = resource.object.label("velero.io/restore-name").is_some();
    let is_lost = JOBMANAGER_MISSING.is_in(found) || JOB_NOT_FOUND.is_in(found) || HA_METADATA_MISSING.is_in(found);
    let created = resource.created().filter(|created| created.duration_since(reconciled) > CLOCK_SKEW)?;
    if !is_lost || is_restored {
        return None;
    }
    let summary = "Its status is older than itself: the operator takes it for a namesake whose finalizer was removed.";
    let finding = facts
        .finding(INHERITED_STATUS, Severity::AtRisk, summary)
        .likely()
        .evidence(format!("Created at {}, and last deployed at {}", time::instant(created), time::instant(reconciled)))
        .advise(
            "Unless it was restored from a backup: note its restore points, delete it normally so that the operator \
             forgets it, and create it again.",
        );
    Some(finding)
}

pub fn operator_not_reconciling(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    // The diagnosis of a parent reports this once, for its children too.
    if facts.review.subject.kind == PARENT {
        return None;
    }
    let written = if resource.has_status { resource.object.spec_written() } else { resource.created() };
    let is_held = resource.status.job.savepoints.is_pending() || !facts.error.chain.is_empty();
    let is_unseen = !resource.has_status || (resource.is_behind() && resource.is_up() && !is_held);
    let is_ignored =
        is_unseen && facts.view.is_older(written, FIRST_PASS) && facts.events.0.is_empty() && !any_fault(found);
    let outage = outage(facts);
    if outage.is_none() && !is_ignored {
        return None;
    }
    let finding =
        facts.stuck(OPERATOR_NOT_RECONCILING, "The operator is not reconciling this resource.").since(written);
    Some(match outage {
        Some(outage) => {
            finding.evidence(outage).advice(facts.review.operator.map(Operator::advice_to_get_it_running)).shared()
        }
        None => finding
            .likely()
            .evidence(format!("Its spec has gone unanswered{}", facts.lasting(written)))
            .advice([operator_log(facts)])
            .advice(restart_for_namespace(facts)),
    })
}

/// The operator reads its list of namespaces only when it starts.
fn restart_for_namespace(facts: &JobFacts) -> Option<Advice> {
    let operator = facts.review.operator?;
    operator.option(facts.view, "watched.namespaces").if_present()?;
    let is_dynamic =
        operator.option(facts.view, "dynamic.namespaces.enabled").if_present().is_some_and(|on| on == "true");
    if facts.resource.has_status || is_dynamic {
        return None;
    }
    let text =
        "If this namespace was added to its list since it started, restart the operator. Running jobs are not touched:";
    Some(Advice::run(text, operator.restart()))
}

/// The finding for a resource that needs nothing from the operator at present, if the operator is down.
pub fn operator_is_down(operator: &Operator, id: &ObjectRef) -> Option<Finding> {
    let summary = "The operator is not running, so no change would be deployed.";
    let finding = Finding::new(OPERATOR_NOT_RECONCILING, Severity::AtRisk, id, summary).evidence(operator.outage()?);
    Some(finding.advice([operator.advice_to_get_it_running()]).shared())
}

fn outage(facts: &JobFacts) -> Option<String> {
    let operator = facts.review.operator?;
    let Resource { object, has_status, .. } = facts.resource;
    let Some(reason) = operator.why_it_does_not_see(facts.view, object) else {
        return operator.outage().or_else(|| operator.expired_leader_lease(facts.view));
    };
    // This operator does not watch the resource. If its spec has been reconciled all the same, another operator does.
    let is_reconciled = *has_status && !facts.resource.is_behind() && !object.is_terminating();
    if is_reconciled { None } else { Some(reason) }
}

pub fn operator_log(facts: &JobFacts) -> Advice {
    match facts.review.operator {
        Some(operator) => Advice::run("The operator's log says why:", operator.logs()),
        None => Advice::run("Check that the operator runs, and read its log. This finds its pods:", Operator::search()),
    }
}
