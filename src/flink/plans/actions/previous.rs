//! Finds the spec that a rollback goes back to.

use serde_json::{Value, json};

use super::target::ActionTarget;
use super::{gitops, parent};
use crate::analysis::advice::Advice;
use crate::analysis::intent::ReleaseChoice;
use crate::analysis::order::ActionRefusal;
use crate::compare;
use crate::flink::api::job_spec;
use crate::flink::api::spec::{self, Spec, Weight};
use crate::flink::model::bluegreen::as_template;

/// These fields trigger something when they change, or say whether the job runs. They are not part of a release.
const CONTROLS: [&str; 5] =
    ["state", "initialSavepointPath", "savepointRedeployNonce", "savepointTriggerNonce", "checkpointTriggerNonce"];

/// The merge patch that turns the subject's spec into that of the earlier release.
pub fn edit(target: &ActionTarget, choice: Option<&ReleaseChoice>) -> Result<Value, ActionRefusal> {
    let previous = match choice {
        Some(ReleaseChoice::Image(_)) if target.job.is_session_job() => {
            return Err(ActionRefusal::new("A session job has no image. Give the earlier manifest with -f."));
        }
        Some(ReleaseChoice::Image(_)) if has_changed_flink(target) => {
            return Err(ActionRefusal::new(
                "The release changed flinkVersion too, so the image alone does not take it back.",
            )
            .advice([Advice::say("Give the earlier manifest with -f.")]));
        }
        Some(ReleaseChoice::Image(image)) => target.spec.edited(|spec| spec["image"] = image.clone().into()),
        Some(ReleaseChoice::Manifest(object)) => {
            let spec = job_spec::of(&target.object.id().kind, object);
            Spec::read(spec.clone()).map_err(|error| error.about("the manifest"))?
        }
        None => last_stable_spec(target).ok_or_else(|| previous_spec_unknown(target))?,
    };
    if !previous.has_job() {
        return Err(ActionRefusal::new("The manifest has no job."));
    }
    if !are_different_releases(&previous, target.spec) && !are_different_releases(&previous, &running_spec(target)) {
        return Err(ActionRefusal::new("That is the release that it has already, so there is nothing to roll back."));
    }
    let mut edit = compare::merge_patch(without_controls(target.spec).value(), without_controls(&previous).value());
    // A redeploy that never ran would run with the next edit if its nonce stayed. Removing a nonce triggers nothing.
    if target.spec.redeploy_nonce().is_some_and(|nonce| running_spec(target).redeploy_nonce() != Some(nonce)) {
        edit["job"]["savepointRedeployNonce"] = Value::Null;
    }
    for role in ["jobManager", "taskManager"] {
        drop_zero_fraction(edit.pointer_mut(&format!("/{role}/resource/cpu")));
    }
    Ok(edit)
}

/// Whether the last release changed `flinkVersion`. The name of an image does not always say which Flink it holds.
fn has_changed_flink(target: &ActionTarget) -> bool {
    let by_event = target.job.history.last_edit().is_some_and(|edit| edit.field("flinkVersion").is_some());
    by_event
        || target.resource().last_stable().is_some_and(|stable| stable.flink_version() != target.spec.flink_version())
}

/// The last spec that was stable, unless it is the very one that fails now.
fn last_stable_spec(target: &ActionTarget) -> Option<Spec> {
    let resource = target.resource();
    let stable = match target.parent {
        Some(_) if resource.is_at_rest() => as_applied(target, &resource.spec),
        _ => with_present_options(&from_record(target, &resource.last_stable()?), target.spec),
    };
    let is_the_failing_one =
        !target.job.is_sound() && !resource.is_suspended() && !are_different_releases(&stable, &running_spec(target));
    if !are_different_releases(&stable, target.spec) || is_the_failing_one {
        return None;
    }
    Some(stable)
}

/// Takes the fields that the operator ignores from the present spec, because a recorded spec has them wrong. Its
/// `upgradeMode` says how the job was deployed, which is `stateless` the first time, and an edit of an ignored field is
/// never recorded.
fn with_present_options(record: &Spec, present: &Spec) -> Spec {
    let mut ignored = spec::changes(record, present, present.mode());
    ignored.retain(|change| change.weight == Weight::Ignore);
    record.edited(|value| {
        for change in &ignored {
            if let [block, field] = change.difference.path.keys().collect::<Vec<_>>()[..] {
                json_patch::merge(value, &json!({block: {field: present.value()[block][field]}}));
            }
        }
    })
}

fn running_spec(target: &ActionTarget) -> Spec {
    from_record(target, &target.resource().deployed().unwrap_or_else(|| target.resource().spec.clone()))
}

/// A recorded spec as the user applied it. The operator records the autoscaler's values too, which are left out.
fn from_record(target: &ActionTarget, record: &Spec) -> Spec {
    as_applied(target, &target.resource().without_autoscaling(target.view, record))
}

/// Whether the release that the job runs is the one in the spec.
pub fn has_run(target: &ActionTarget) -> bool {
    !are_different_releases(&running_spec(target), target.spec) || !target.job.is_sound()
}

fn as_applied(target: &ActionTarget, spec: &Spec) -> Spec {
    spec.edited(|value| {
        if target.parent.is_some() {
            as_template(value, parent::colour(target), target.spec);
        }
    })
}

fn without_controls(spec: &Spec) -> Spec {
    let controls: Value = CONTROLS.into_iter().map(|field| (field, Value::Null)).collect();
    spec.edited(|value| json_patch::merge(value, &json!({"restartNonce": null, "job": controls})))
}

fn are_different_releases(one: &Spec, other: &Spec) -> bool {
    let changes = spec::changes(&without_controls(one), &without_controls(other), one.mode());
    spec::heaviest(&changes) > Some(Weight::Ignore)
}

/// Writes 1.0 as 1, which is how the API server stores it.
fn drop_zero_fraction(number: Option<&mut Value>) {
    if let Some(number) = number
        && let Some(whole) = number.as_f64().and_then(|value| value.to_string().parse::<i64>().ok())
    {
        *number = whole.into();
    }
}

fn previous_spec_unknown(target: &ActionTarget) -> ActionRefusal {
    let image = target.job.replaced_image().map(|image| format!(" An Event says that the image was {image}."));
    let how = if target.job.is_session_job() {
        "-f MANIFEST"
    } else {
        "-f MANIFEST, or with --image IMAGE if only that changed"
    };
    ActionRefusal::new(format!("The cluster no longer holds the previous spec.{}", image.unwrap_or_default()))
        .advice(gitops::earlier_manifest(target.object))
        .advice([Advice::say(format!("Name it with {how}."))])
}
