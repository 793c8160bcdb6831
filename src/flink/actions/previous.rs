//! The spec that a rollback goes back to.

use serde_json::{Value, json};

use super::case::Case;
use super::parent;
use crate::analysis::advice::Advice;
use crate::analysis::order::{Denial, ReleaseChoice};
use crate::compare;
use crate::flink::api::spec::{self, Spec, Weight};
use crate::flink::bluegreen::as_template;

/// These act when they change, or say how the job stands now. They are no part of a release.
const CONTROLS: [&str; 5] =
    ["state", "initialSavepointPath", "savepointRedeployNonce", "savepointTriggerNonce", "checkpointTriggerNonce"];

/// The merge patch that makes the earlier release of the subject's spec.
pub fn edit(case: &Case, choice: Option<&ReleaseChoice>) -> Result<Value, Denial> {
    let previous = match choice {
        Some(ReleaseChoice::Image(_)) if case.job.is_session_job() => {
            return Err(Denial::new("A session job has no image. Give the earlier manifest with -f."));
        }
        Some(ReleaseChoice::Image(image)) => case.spec.edited(|spec| spec["image"] = image.clone().into()),
        Some(ReleaseChoice::Manifest(object)) => {
            let spec = if case.parent.is_some() { &object["spec"]["template"]["spec"] } else { &object["spec"] };
            Spec::read(spec.clone()).map_err(|error| error.about("the manifest"))?
        }
        None => in_cluster(case).ok_or_else(|| unknown(case))?,
    };
    if !previous.has_job() {
        return Err(Denial::new("The manifest has no job."));
    }
    if !differ(&previous, case.spec) && !differ(&previous, &running(case)) {
        return Err(Denial::new("That is the release that it has already, so there is nothing to roll back."));
    }
    let mut edit = compare::merge_patch(release(case.spec).value(), release(&previous).value());
    // Kept, a redeploy that never ran would run with the next edit. Taking a nonce away does nothing.
    if case.spec.redeploy_nonce().is_some_and(|nonce| running(case).redeploy_nonce() != Some(nonce)) {
        edit["job"]["savepointRedeployNonce"] = Value::Null;
    }
    for role in ["jobManager", "taskManager"] {
        as_stored(edit.pointer_mut(&format!("/{role}/resource/cpu")));
    }
    Ok(edit)
}

/// The last spec that was stable, unless it is the very one that fails now.
fn in_cluster(case: &Case) -> Option<Spec> {
    let resource = case.resource();
    let stable = match case.parent {
        Some(_) if resource.is_at_rest() => as_applied(case, &resource.spec),
        _ => with_present_options(&as_applied(case, &resource.last_stable()?), case.spec),
    };
    let is_the_failing_one = !case.is_sound() && !resource.is_suspended() && !differ(&stable, &running(case));
    (differ(&stable, case.spec) && !is_the_failing_one).then_some(stable)
}

/// A record's `upgradeMode` tells how the job was deployed, which the first time is `stateless`, and an edit of what the
/// operator ignores never reaches a record. So none of that is taken from one.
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

fn running(case: &Case) -> Spec {
    as_applied(case, &case.resource().deployed().unwrap_or_else(|| case.resource().spec.clone()))
}

/// Whether the release that the job runs is the one in the spec.
pub fn has_run(case: &Case) -> bool {
    !differ(&running(case), case.spec) || !case.is_sound()
}

fn as_applied(case: &Case, spec: &Spec) -> Spec {
    spec.edited(|value| {
        if case.parent.is_some() {
            as_template(value, parent::colour(case), case.spec);
        }
    })
}

fn release(spec: &Spec) -> Spec {
    let controls: Value = CONTROLS.into_iter().map(|field| (field, Value::Null)).collect();
    spec.edited(|value| json_patch::merge(value, &json!({"restartNonce": null, "job": controls})))
}

fn differ(one: &Spec, other: &Spec) -> bool {
    spec::heaviest(&spec::changes(&release(one), &release(other), one.mode())) > Some(Weight::Ignore)
}

/// The API server stores 1.0 as 1.
fn as_stored(number: Option<&mut Value>) {
    if let Some(number) = number
        && let Some(whole) = number.as_f64().and_then(|value| value.to_string().parse::<i64>().ok())
    {
        *number = whole.into();
    }
}

fn unknown(case: &Case) -> Denial {
    let image = case.job.replaced_image().map(|image| format!(" An Event says that the image was {image}."));
    let how = if case.job.is_session_job() {
        "-f MANIFEST"
    } else {
        "-f MANIFEST, or with --image IMAGE if only that changed"
    };
    Denial::new(format!("The cluster no longer holds the previous spec.{}", image.unwrap_or_default()))
        .advice([Advice::say(format!("Name it with {how}."))])
}
