//! Previews what would keep an accepted spec from running.

use crate::analysis::finding::{Cause, Finding, Severity};
use crate::flink::api::resource::Resource;
use crate::flink::causes::job::{
    HA_METADATA_MISSING, REDEPLOY_LOOP, SESSION_CLUSTER_UNAVAILABLE, UPGRADE_WAITING, VALIDATION_ERROR,
};
use crate::flink::model::job::validation::Objection;
use crate::flink::model::job::{Hold, Obstacle, Origin, Pass, Step, Stop};
use crate::snapshot::ObjectRef;

const REDEPLOY: &str =
    "Name the state to start from: set job.initialSavepointPath, and a new job.savepointRedeployNonce.";

/// `job` is what the finding calls the job of `resource`.
pub fn find(subject: &ObjectRef, job: &str, resource: &Resource, pass: &Pass) -> Option<Finding> {
    let stuck = |cause, summary: String| Finding::new(cause, Severity::Stuck, subject, summary);
    if pass.step == Step::Hold(Hold::SessionClusterMissing) {
        let name = resource.cluster().name;
        let summary =
            format!("There is no session cluster {name}, here or in the manifest, so the job is never submitted.");
        return Some(stuck(SESSION_CLUSTER_UNAVAILABLE, summary).advise("Create it, or correct deploymentName."));
    }
    let finding = match pass.outcome() {
        Step::Hold(Hold::NoSafeState) => {
            let summary =
                format!("{job} is not running, so the operator has no safe state to upgrade from, and waits.");
            Finding::new(UPGRADE_WAITING, Severity::AtRisk, subject, summary)
                .evidence(format!("It is {}", resource.condition()))
                .advise("Wait until it runs, unless it never will.")
                .advise(REDEPLOY)
        }
        Step::Fail(Obstacle::NoJobId) => stuck(
            REDEPLOY_LOOP,
            "Before 1.16 the operator cannot redeploy a session job that is not submitted.".to_owned(),
        )
        .evidence("It first cancels the job by its id, and status.jobStatus has none")
        .advise("Resume the job first, and change savepointRedeployNonce once it has been submitted."),
        Step::Upgrade(Stop::KeepHaData, Origin::Lost) | Step::Suspend(Stop::KeepHaData, Origin::Lost) => {
            stuck(HA_METADATA_MISSING, format!("{job} leaves its state in HA data, where the new spec does not look."))
                .advise("Change the HA settings with job.upgradeMode savepoint.")
        }
        step if *step == Step::Fail(Obstacle::UnknownState) || step.origin() == Some(&Origin::Lost) => {
            let summary = format!("{job} cannot start: its latest state was in HA data, and there is none.");
            stuck(HA_METADATA_MISSING, summary).advise(REDEPLOY)
        }
        _ => return None,
    };
    Some(finding.likely_if(!pass.doubts.is_empty()))
}

/// One finding for all that the validator has against a spec, if it has anything. `summary` is for a refusal that is certain.
pub fn refused_spec(id: &ObjectRef, summary: &str, objections: &[Objection]) -> Option<Finding> {
    let (summary, advice) = if is_certain(objections) {
        (summary, "Correct the manifest before you apply it.")
    } else {
        (
            "The operator may refuse this spec. That depends on its settings or its version, which were not read.",
            "If your operator allows this, add --accept validation-error. If not, correct the manifest.",
        )
    };
    Some(objected(VALIDATION_ERROR, id, summary, objections)?.advise(advice))
}

/// One finding with all the objections as its evidence. It is certain if any of them is.
pub fn objected(cause: Cause, id: &ObjectRef, summary: &str, objections: &[Objection]) -> Option<Finding> {
    if objections.is_empty() {
        return None;
    }
    let finding = Finding::new(cause, Severity::AtRisk, id, summary)
        .evidence_from(objections.iter().map(|objection| &objection.reason));
    Some(finding.likely_if(!is_certain(objections)))
}

fn is_certain(objections: &[Objection]) -> bool {
    objections.iter().any(|objection| objection.is_certain)
}
