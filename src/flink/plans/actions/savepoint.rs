//! Asks the operator for a savepoint, and finds it again: for `savepoint`, and as the way back before state is dropped.

use serde_json::{Value, json};

use super::target::ActionTarget;
use crate::analysis::advice::Advice;
use crate::analysis::hazard::HazardKind;
use crate::analysis::order::{Denial, Order, SavepointOrder};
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

enum Stage {
    NotAsked(Box<Step>),
    Pending,
    Failed(String),
    Taken(String),
}

pub fn order(target: &ActionTarget) -> Result<SavepointOrder, Denial> {
    let (job, resource) = (&target.job, target.resource());
    if job.job_state() != JobState::Running || resource.job_state() != JobState::Running {
        let why = format!("Only a running job can take a savepoint, and it is {}.", resource.condition());
        return Err(Denial::new(why).advice([target.run(
            "These are the restore points that it has:",
            "restore-points",
            [],
        )]));
    }
    if job.settings.option(&SAVEPOINT_DIRECTORY).is_absent() {
        return Err(Denial::new("It has no savepoint directory. Set state.savepoints.dir, which restarts the job."));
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

/// Whether one is likely to succeed, and to outlast the job's pods.
pub fn can_be_a_way_back(target: &ActionTarget) -> bool {
    let job = &target.job;
    job.is_sound()
        && job.overdue_checkpoint().is_none()
        && savepoints::last_failure(job).is_none()
        && fleeting(job).is_none()
}

fn fleeting(job: &JobEvidence) -> Option<Loss> {
    durability::loss(job, savepoint_root(job)?)
}

pub fn plan(target: &ActionTarget, order: &Order, draft: &mut Draft) -> Result<(), Denial> {
    let Some(savepoint) = &order.savepoint else { return Ok(()) };
    if let Stage::NotAsked(step) = stage(target, savepoint)? {
        let document = match savepoint {
            SavepointOrder::Resource(_) => step.object.value().clone(),
            SavepointOrder::Nonce(nonce) => {
                super::gitops::document(target, &target.patch(&json!({"job": {"savepointTriggerNonce": nonce}})))
            }
        };
        draft.for_git = Some(GitChange { document, caveats: Vec::new() });
        draft.steps.push(*step);
        if let Some(loss) = fleeting(&target.job) {
            draft.hazard(HazardKind::EphemeralSavepoint, loss.sentence(target.view));
        }
        draft.warnings.extend(disposal(savepoint));
    }
    Ok(())
}

pub fn progress(target: &ActionTarget, savepoint: &SavepointOrder) -> Result<Progress> {
    let name = &target.job.id().name;
    Ok(match stage(target, savepoint)? {
        Stage::NotAsked(_) => Progress::failed(format!("The request for a savepoint of {name} is gone.")),
        Stage::Pending => Progress::under_way(format!("Waiting for the savepoint of {name}.")),
        Stage::Failed(why) => Progress::failed(format!(
            "The savepoint of {name} has failed: {why}. Running this again asks for a new one."
        )),
        Stage::Taken(path) => {
            Progress { saved: Some(path), ..Progress::done(format!("The savepoint of {name} is at:")) }
        }
    })
}

pub fn was_asked_for(target: &ActionTarget, savepoint: &SavepointOrder) -> Result<bool> {
    Ok(!matches!(stage(target, savepoint)?, Stage::NotAsked(_)))
}

pub fn is_pending(target: &ActionTarget, savepoint: &SavepointOrder) -> Result<bool> {
    Ok(matches!(stage(target, savepoint)?, Stage::Pending))
}

/// Adds the steps that remain until the savepoint is taken, and gives its path once it is.
pub fn secure(target: &ActionTarget, savepoint: &SavepointOrder, draft: &mut Draft) -> Result<Option<String>, Denial> {
    match stage(target, savepoint)? {
        Stage::Taken(path) => return Ok(Some(path)),
        Stage::Failed(why) => {
            let why = format!("The savepoint that was to be the way back has failed: {why}");
            return Err(Denial::from(Error::refused(why).hint("--no-savepoint goes on without one"))
                .advice([Advice::say("Run the command again, or go on without a way back: add --no-savepoint.")]));
        }
        Stage::NotAsked(step) => draft.steps.push(Step { why: format!("Secures the way back. {}", step.why), ..*step }),
        Stage::Pending => {}
    }
    draft.warnings.extend(disposal(savepoint));
    draft.steps.push(Step::new(
        &target.resource().object,
        Action::AwaitSavepoint,
        "No state is dropped unless it succeeds.",
    ));
    Ok(None)
}

fn disposal(savepoint: &SavepointOrder) -> Option<String> {
    let warning = format!(
        "By default, this operator deletes a savepoint's files once it is a day old or has ten newer ones. It keeps the \
         newest. {CLEANUP}: \"false\" keeps them all."
    );
    matches!(savepoint, SavepointOrder::Nonce(_)).then_some(warning)
}

fn stage(target: &ActionTarget, savepoint: &SavepointOrder) -> Result<Stage> {
    match savepoint {
        SavepointOrder::Resource(name) => of_resource(target, name),
        SavepointOrder::Nonce(nonce) => Ok(of_nonce(target, *nonce)),
    }
}

fn of_resource(target: &ActionTarget, name: &str) -> Result<Stage> {
    let id = target.job.id();
    let Some(object) = target.view.get(&SNAPSHOT.named(&id.namespace, name)).known()? else {
        let manifest = manifest(&target.job, name);
        let why = "Has the operator take a savepoint while the job runs on. Deleting this object leaves the files.";
        return Ok(Stage::NotAsked(
            Step::new(&Object::of_kind(SNAPSHOT, &manifest.to_string())?, Action::Create, why).into(),
        ));
    };
    Ok(match StateSnapshot::read(object, id) {
        Some(StateSnapshot { outcome: Outcome::Completed { path, .. }, .. }) => Stage::Taken(path),
        Some(snapshot) => snapshot.failure().map_or(Stage::Pending, Stage::Failed),
        None => Stage::Failed(format!("another FlinkStateSnapshot has the name {name}")),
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
            "savepoint": {"disposeOnDelete": false, "formatType": format(job)},
        },
    })
}

/// The operator applies the job's choice only to the snapshots that it makes itself. ForSt can take no canonical one.
fn format(job: &JobEvidence) -> &'static str {
    let by_flink = job.checkpoints().and_then(|checkpoints| checkpoints.config.as_ref()?.state_backend.clone());
    let backend = by_flink.or_else(|| job.running_settings.option(&STATE_BACKEND).if_present());
    let is_forst = backend.is_some_and(|name| name.to_lowercase().contains("forst"));
    if is_forst || job.settings.is("kubernetes.operator.savepoint.format.type", "native") {
        "NATIVE"
    } else {
        "CANONICAL"
    }
}

fn of_nonce(target: &ActionTarget, nonce: i64) -> Stage {
    let job = target.resource();
    let info = &job.status.job.savepoints;
    let mut taken = info.savepoint_history.iter().chain(&info.last_savepoint);
    if let Some(path) =
        taken.rfind(|savepoint| savepoint.trigger_nonce == Some(nonce)).and_then(|it| it.location.clone())
    {
        // Noting the nonce makes the spec count as new, and the job as not ready, until the operator's next look.
        let is_settling = job.lifecycle == Lifecycle::Deployed && job.job_state() == JobState::Running;
        return if is_settling { Stage::Pending } else { Stage::Taken(path) };
    }
    let is_its_error = |message: &str| message.ends_with(&format!(": {nonce}"));
    match target.job.events.0.iter().find(|event| event.is_triggered_savepoint_error() && is_its_error(&event.message))
    {
        _ if job.spec.savepoint_nonce() != Some(nonce) => {
            let patch = json!({"spec": {"job": {"savepointTriggerNonce": nonce}}});
            Stage::NotAsked(Box::new(Step::patch(
                &job.object,
                Part::Main,
                patch,
                "Has the operator take a savepoint while the job runs on.",
            )))
        }
        Some(event) => Stage::Failed(event.message.clone()),
        None if job.job_state() != JobState::Running => Stage::Failed("the job was not running".to_owned()),
        None => Stage::Pending,
    }
}
