//! Asks the operator for a savepoint, and finds it again: for `savepoint`, and as the way back before state is dropped.

use serde_json::{Value, json};

use super::gitops;
use super::target::ActionTarget;
use crate::analysis::advice::Advice;
use crate::analysis::hazard::HazardKind;
use crate::analysis::order::{ActionRefusal, ResolvedIntent, SavepointOrder};
use crate::analysis::plan::{Action, GitChange, Part, Step};
use crate::analysis::progress::Progress;
use crate::base::error::{Error, Result};
use crate::flink::api::SNAPSHOT;
use crate::flink::api::resource::{JobState, Lifecycle};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::options::{SAVEPOINT_DIRECTORY, STATE_BACKEND};
use crate::flink::evidence::savepoints;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};
use crate::flink::plans::draft::Draft;
use crate::flink::state::directories::savepoint_root;
use crate::flink::state::disposal::CLEANUP;
use crate::flink::state::{Loss, durability};
use crate::snapshot::{Object, Read, Unread};

enum SavepointStage {
    NotAsked(Box<Step>),
    Pending,
    Failed(String),
    Taken(String),
}

pub fn order(target: &ActionTarget) -> Result<SavepointOrder, ActionRefusal> {
    let job = &target.job;
    let resource = target.resource();
    if job.job_state() != JobState::Running || resource.job_state() != JobState::Running {
        let why = format!("Only a running job can take a savepoint, and it is {}.", resource.condition());
        return Err(ActionRefusal::new(why).advice([target.list_restore_points()]));
    }
    if job.settings.option(&SAVEPOINT_DIRECTORY).is_absent() {
        return Err(ActionRefusal::new(
            "It has no savepoint directory. Set state.savepoints.dir, which restarts the job.",
        ));
    }
    let name = format!("{:.200}-{}", job.id().name, target.view.now().strftime("%Y%m%d-%H%M%S"));
    let is_off = job.settings.is("kubernetes.operator.snapshot.resource.enabled", "false");
    let is_missing = matches!(
        target.view.tentative().get(&SNAPSHOT.named(&job.id().namespace, &name)),
        Read::Unread(Unread::NotInstalled(_))
    );
    Ok(if is_off || is_missing {
        SavepointOrder::Nonce(target.next_nonce("/job/savepointTriggerNonce"))
    } else {
        SavepointOrder::Resource(name)
    })
}

/// Whether a savepoint is likely to succeed, and to outlast the job's pods.
pub fn can_be_a_way_back(target: &ActionTarget) -> bool {
    let job = &target.job;
    job.is_sound()
        && job.overdue_checkpoint().is_none()
        && savepoints::last_failure(job).is_none()
        && loss_with_pods(job).is_none()
}

/// What is lost if the job's savepoints go to a place that does not outlast its pods.
fn loss_with_pods(job: &JobEvidence) -> Option<Loss> {
    durability::loss(job, savepoint_root(job)?)
}

pub fn plan(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) -> Result<(), ActionRefusal> {
    let Some(savepoint) = &order.savepoint else { return Ok(()) };
    let SavepointStage::NotAsked(step) = stage(target, savepoint)? else { return Ok(()) };
    let document = match savepoint {
        SavepointOrder::Resource(_) => step.object.value().clone(),
        SavepointOrder::Nonce(nonce) => {
            gitops::document(target, &target.patch(&json!({"job": {"savepointTriggerNonce": nonce}})))
        }
    };
    draft.for_git = Some(GitChange { document, caveats: Vec::new() });
    draft.steps.push(*step);
    if let Some(loss) = loss_with_pods(&target.job) {
        draft.hazard(HazardKind::EphemeralSavepoint, loss.sentence(target.view));
    }
    warn_of_disposal(savepoint, draft);
    Ok(())
}

pub fn progress(target: &ActionTarget, savepoint: &SavepointOrder) -> Result<Progress> {
    let name = &target.job.id().name;
    Ok(match stage(target, savepoint)? {
        SavepointStage::NotAsked(_) => Progress::failed(format!("The request for a savepoint of {name} is gone.")),
        SavepointStage::Pending => Progress::under_way(format!("Waiting for the savepoint of {name}.")),
        SavepointStage::Failed(why) => Progress::failed(format!(
            "The savepoint of {name} has failed: {why}. Running this again asks for a new one."
        )),
        SavepointStage::Taken(path) => {
            Progress { saved: Some(path), ..Progress::done(format!("The savepoint of {name} is at:")) }
        }
    })
}

pub fn was_asked_for(target: &ActionTarget, savepoint: &SavepointOrder) -> Result<bool> {
    Ok(!matches!(stage(target, savepoint)?, SavepointStage::NotAsked(_)))
}

pub fn is_pending(target: &ActionTarget, savepoint: &SavepointOrder) -> Result<bool> {
    Ok(matches!(stage(target, savepoint)?, SavepointStage::Pending))
}

/// Adds the steps that remain until the savepoint is taken, and gives its path once it is.
pub fn secure(
    target: &ActionTarget,
    savepoint: &SavepointOrder,
    draft: &mut Draft,
) -> Result<Option<String>, ActionRefusal> {
    match stage(target, savepoint)? {
        SavepointStage::Taken(path) => return Ok(Some(path)),
        SavepointStage::Failed(why) => {
            let why = format!("The savepoint that was to be the way back has failed: {why}");
            return Err(ActionRefusal::from(Error::refused(why).hint("--no-savepoint goes on without one"))
                .advice([Advice::say("Run the command again, or go on without a way back: add --no-savepoint.")]));
        }
        SavepointStage::NotAsked(step) => {
            draft.steps.push(Step { why: format!("Secures the way back. {}", step.why), ..*step });
        }
        SavepointStage::Pending => {}
    }
    warn_of_disposal(savepoint, draft);
    let why = "No state is dropped unless it succeeds.";
    draft.steps.push(Step::new(&target.resource().object, Action::AwaitSavepoint, why));
    Ok(None)
}

fn warn_of_disposal(savepoint: &SavepointOrder, draft: &mut Draft) {
    if matches!(savepoint, SavepointOrder::Nonce(_)) {
        draft.warnings.push(format!(
            "By default, this operator deletes a savepoint's files once it is a day old or has ten newer ones. It keeps the \
             newest. {CLEANUP}: \"false\" keeps them all."
        ));
    }
}

fn stage(target: &ActionTarget, savepoint: &SavepointOrder) -> Result<SavepointStage> {
    match savepoint {
        SavepointOrder::Resource(name) => stage_of_snapshot(target, name),
        SavepointOrder::Nonce(nonce) => Ok(stage_of_nonce(target, *nonce)),
    }
}

fn stage_of_snapshot(target: &ActionTarget, name: &str) -> Result<SavepointStage> {
    let id = target.job.id();
    let Some(object) = target.view.get(&SNAPSHOT.named(&id.namespace, name)).known()? else {
        let manifest = manifest(&target.job, name);
        let why = "Has the operator take a savepoint while the job runs on. Deleting this object leaves the files.";
        let snapshot = Object::of_kind(SNAPSHOT, &manifest.to_string())?;
        return Ok(SavepointStage::NotAsked(Box::new(Step::new(&snapshot, Action::Create, why))));
    };
    Ok(match StateSnapshot::read(object, id) {
        Some(StateSnapshot { outcome: Outcome::Completed { path, .. }, .. }) => SavepointStage::Taken(path),
        Some(snapshot) => snapshot.failure().map_or(SavepointStage::Pending, SavepointStage::Failed),
        None => SavepointStage::Failed(format!("another FlinkStateSnapshot has the name {name}")),
    })
}

/// The FlinkStateSnapshot that asks for a savepoint of the job.
pub fn manifest(job: &JobEvidence, name: &str) -> Value {
    let id = job.id();
    let image = job.resource.running_spec().image().to_owned();
    json!({
        "apiVersion": SNAPSHOT.api_version(),
        "kind": SNAPSHOT.name,
        "metadata": {"name": name, "namespace": id.namespace, "annotations": {StateSnapshot::IMAGE_ANNOTATION: image}},
        // By default the operator would try for ever, and delete the files along with this object.
        "spec": {
            "jobReference": {"kind": id.kind.name, "name": id.name},
            "backoffLimit": 0,
            "savepoint": {"disposeOnDelete": false, "formatType": format_type(job)},
        },
    })
}

/// The operator applies the job's configured format only to the snapshots that it creates itself, so ours has to name
/// it. ForSt cannot take a canonical savepoint.
fn format_type(job: &JobEvidence) -> &'static str {
    let by_flink = job.checkpoints().and_then(|checkpoints| checkpoints.config.as_ref()?.state_backend.clone());
    let backend = by_flink.or_else(|| job.running_settings.option(&STATE_BACKEND).if_present());
    let is_forst = backend.is_some_and(|name| name.to_lowercase().contains("forst"));
    if is_forst || job.settings.is("kubernetes.operator.savepoint.format.type", "native") {
        "NATIVE"
    } else {
        "CANONICAL"
    }
}

fn stage_of_nonce(target: &ActionTarget, nonce: i64) -> SavepointStage {
    let job = target.resource();
    let info = &job.status.job.savepoints;
    let mut taken = info.savepoint_history.iter().chain(&info.last_savepoint);
    if let Some(savepoint) = taken.rfind(|savepoint| savepoint.trigger_nonce == Some(nonce))
        && let Some(path) = &savepoint.location
    {
        // Once the operator has recorded the nonce, the spec counts as new and the job as not ready, until the next
        // reconciliation.
        let is_settling = job.lifecycle == Lifecycle::Deployed && job.job_state() == JobState::Running;
        return if is_settling { SavepointStage::Pending } else { SavepointStage::Taken(path.clone()) };
    }
    let is_about_nonce = |message: &str| message.ends_with(&format!(": {nonce}"));
    let mut events = target.job.events.0.iter();
    let error = events.find(|event| event.is_triggered_savepoint_error() && is_about_nonce(&event.message));
    if job.spec.savepoint_nonce() != Some(nonce) {
        let patch = json!({"spec": {"job": {"savepointTriggerNonce": nonce}}});
        let why = "Has the operator take a savepoint while the job runs on.";
        SavepointStage::NotAsked(Box::new(Step::patch(&job.object, Part::Main, patch, why)))
    } else if let Some(event) = error {
        SavepointStage::Failed(event.message.clone())
    } else if job.job_state() == JobState::Running {
        SavepointStage::Pending
    } else {
        SavepointStage::Failed("the job was not running".to_owned())
    }
}
