//! The rules of the operator's validator that an ordinary edit can break.

use super::causes::VALIDATION_ERROR;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::flink::api::spec::{Spec, UpgradeMode};
use crate::flink::api::{DEPLOYMENT, MAX_NAME_LENGTH, SESSION_JOB};
use crate::flink::evidence::settings::Settings;
use crate::snapshot::{ObjectRef, Read};

pub const SAVEPOINT_DIRECTORY: &[&str] =
    &["state.savepoints.dir", "execution.checkpointing.savepoint-dir", "savepoints.state.backend.fs.dir"];
const CHECKPOINT_DIRECTORY: &[&str] =
    &["state.checkpoints.dir", "execution.checkpointing.dir", "state.backend.fs.checkpointdir"];
const FORBIDDEN_KEYS: [&str; 3] = ["kubernetes.namespace", "kubernetes.cluster-id", "high-availability.cluster-id"];

/// A rule that a spec breaks.
pub struct Objection {
    pub reason: String,
    pub is_certain: bool,
}

/// An objection if an option is not known to be set. `running` is a spec that passed validation: if that needed the
/// option without setting it, the unread defaults have it.
pub fn lack(settings: &Settings, names: &[&str], running: Option<&Spec>) -> Option<Objection> {
    let inherits_it = |spec: &Spec| {
        needed_directories(spec).contains(&names)
            && names.iter().all(|name| !spec.declared_settings().contains_key(*name))
    };
    let name = names.first()?;
    match settings.under_any(names) {
        Read::Present(_) => None,
        Read::Absent => Some(Objection { reason: format!("{name} is not set"), is_certain: true }),
        Read::Unread(_) if running.is_some_and(inherits_it) => None,
        Read::Unread(_) => Some(Objection {
            reason: format!("{name} is not set, unless in defaults that could not be read"),
            is_certain: false,
        }),
    }
}

fn needed_directories(spec: &Spec) -> Vec<&'static [&'static str]> {
    let needs_savepoints = spec.upgrade_mode() == UpgradeMode::Savepoint;
    let needs = [(needs_savepoints, SAVEPOINT_DIRECTORY), (spec.is_stateful(), CHECKPOINT_DIRECTORY)];
    needs.into_iter().filter_map(|(is_needed, names)| is_needed.then_some(names)).collect()
}

/// What is wrong with `spec` for the object `id`, which has `record`. `running` is any spec that was accepted there.
pub fn objections(
    id: &ObjectRef,
    spec: &Spec,
    settings: &Settings,
    record: Option<&Spec>,
    running: Option<&Spec>,
) -> Vec<Objection> {
    let (fields, job) = (spec.value(), &spec.value()["job"]);
    let is_cluster = id.kind != SESSION_JOB;
    let was = |differs: &dyn Fn(&Spec) -> bool| record.is_some_and(differs);
    let is_redeploy =
        spec.redeploy_nonce().is_some() && was(&|record| record.redeploy_nonce() != spec.redeploy_nonce());
    let size = fields["taskManager"]["replicas"].as_i64().or(job["parallelism"].as_i64());
    let rules = [
        (is_cluster && fields["flinkVersion"].is_null(), "flinkVersion is not set"),
        (is_cluster && fields["serviceAccount"].is_null(), "serviceAccount is not set"),
        (size.is_some_and(|size| size < 1), "job.parallelism, or else taskManager.replicas, must be at least 1"),
        (was(&|record| record.has_job() != spec.has_job()), "A job cannot be added to a cluster, or removed from it"),
        (was(&|record| record.mode() != spec.mode()), "The mode cannot change between native and standalone"),
        (was(&|record| record.session_cluster() != spec.session_cluster()), "deploymentName cannot change"),
        (
            is_cluster && is_redeploy && spec.initial_savepoint().is_none(),
            "A new savepointRedeployNonce needs an initialSavepointPath",
        ),
    ];
    let declared = spec.declared_settings();
    let forbidden = FORBIDDEN_KEYS.iter().filter(|key| is_cluster && declared.contains_key(**key));
    let too_long = (id.kind == DEPLOYMENT && id.name.len() > MAX_NAME_LENGTH)
        .then(|| format!("The name has {} characters, and the limit is {MAX_NAME_LENGTH}", id.name.len()));
    let certain = rules
        .into_iter()
        .filter(|(is_broken, _)| *is_broken)
        .map(|(_, reason)| reason.to_owned())
        .chain(forbidden.map(|key| format!("{key} is the operator's to set")))
        .chain(too_long)
        .map(|reason| Objection { reason, is_certain: true });
    let mode = spec.upgrade_mode();
    let lacks = needed_directories(spec)
        .into_iter()
        .filter_map(|names| lack(settings, names, running))
        .map(|lack| Objection { reason: format!("upgradeMode is {mode}, and {}", lack.reason), ..lack });
    certain.chain(lacks).collect()
}

/// One finding for all of them, if there are any.
pub fn finding(id: &ObjectRef, summary: &str, objections: Vec<Objection>) -> Option<Finding> {
    let finding = objected(VALIDATION_ERROR, id, summary, objections)?;
    Some(finding.advise("Correct the manifest before you apply it."))
}

pub fn objected(cause: Cause, id: &ObjectRef, summary: &str, objections: Vec<Objection>) -> Option<Finding> {
    let is_certain = objections.iter().map(|objection| objection.is_certain).max()?;
    let finding = Finding::new(cause, Severity::AtRisk, id, summary)
        .evidence_from(objections.into_iter().map(|objection| objection.reason));
    Some(finding.likely_if(!is_certain))
}
