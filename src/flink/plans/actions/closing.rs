//! Puts back the fields that an action sets for one stop or start only, such as the path of a restore. That happens
//! once the operator has acted on them, so that they cannot change what a later release means.

use serde_json::{Value, json};

use super::fields::{NONCE, PATH};
use super::gitops::{self, Declared};
use super::target::ActionTarget;
use crate::analysis::order::{ActionRefusal, ResolvedIntent};
use crate::analysis::plan::{Part, Step};
use crate::base::error::Result;
use crate::flink::api::job_spec;
use crate::flink::api::resource::Resource;
use crate::flink::evidence::marks;
use crate::flink::model::bluegreen::Class;
use crate::snapshot::Object;

/// The patch that undoes `switches`, which are fields under `job`. It also undoes the redeploy in `edit`, if any.
pub fn patch(target: &ActionTarget, edit: &Value, switches: &Value) -> Value {
    // An earlier action may have been cut short before it put its own switches back.
    let mut closing = marks::put_back(target.object).unwrap_or_else(|| json!({}));
    for (field, value) in switches.as_object().into_iter().flatten() {
        if closing["job"].get(field).is_none() && target.stored(field) != value {
            closing["job"][field] = target.stored(field).clone();
        }
    }
    // If the manifest has a nonce of its own, ours stays, and so does the path. The user has to copy both into it.
    if edit["job"][NONCE].is_number() && gitops::declared(target, NONCE) == Declared::No {
        closing["job"][NONCE] = Value::Null;
        closing["job"][PATH] = match gitops::declared(target, PATH) {
            Declared::As(path) => path,
            Declared::No | Declared::Perhaps => Value::Null,
        };
    }
    closing
}

/// Whether the order's edit was written to the spec, even if its temporary fields have been removed since. A GitOps
/// sync may remove them too, so a redeploy counts as written once the operator has recorded its nonce.
pub fn was_written(target: &ActionTarget, order: &ResolvedIntent) -> Result<bool> {
    if target.holds(&order.edit)? {
        return Ok(true);
    }
    let mut lasting = order.edit.clone();
    if let Some(job) = lasting.get_mut("job").and_then(Value::as_object_mut) {
        job.retain(|field, _| order.closing["job"].get(field).is_none() && ![PATH, NONCE].contains(&field.as_str()));
    }
    let nonce = order.redeploy_nonce();
    let mut records = target.resources().filter_map(|resource| resource.record()?.ok());
    let is_recorded = records.any(|record| record.redeploy_nonce() == nonce);
    Ok(target.holds(&lasting)? && (nonce.is_none() || is_recorded))
}

/// Adds an annotation to the edit's patch that lists the fields to put back. If this run is cut short, they would
/// otherwise stay unnoticed, and cost the job its state at the next release.
pub fn leave_note(patch: &mut Value, order: &ResolvedIntent) {
    if !order.may_skip_state() && !order.starts_empty() {
        return;
    }
    let mut switches = order.closing.clone();
    let Some(job) = switches.get_mut("job").and_then(Value::as_object_mut) else { return };
    if order.redeploy_nonce().is_some() {
        job.retain(|field, _| ![PATH, NONCE].contains(&field.as_str()));
    }
    if !job.is_empty() {
        marks::set(patch, marks::PUT_BACK, Some(&switches.to_string()));
    }
}

/// The step that puts the fields back in `object`, unless they are back.
pub fn step(object: &Object, closing: &Value) -> Option<Step> {
    let kind = &object.id().kind;
    let stored = &job_spec::of(kind, object.value())["job"];
    let mut fields = closing["job"].as_object()?.iter();
    let has_note = marks::put_back(object).is_some();
    if !has_note && fields.all(|(field, value)| stored[field] == *value) {
        return None;
    }
    let mut patch = job_spec::patch(kind, closing);
    let why = "Takes the temporary changes out of the spec, which restarts nothing.";
    let changes = Step::patch(object, Part::Main, patch.clone(), why).changes();
    if has_note {
        marks::set(&mut patch, marks::PUT_BACK, None);
    }
    Some(Step { overrides: true, shown_as: Some(changes), ..Step::patch(object, Part::Main, patch, why) })
}

/// Refuses to put the fields back while the operator still needs them, or would not pass the edit on to the child.
pub fn require_taken_up(target: &ActionTarget) -> Result<(), ActionRefusal> {
    let resource: &Resource = match target.parent.and_then(|facts| facts.named()) {
        Some(child) => child,
        None => target.resource(),
    };
    let is_taken_up = resource.was_deployed() && !resource.is_upgrading() && !resource.has_pending_change(target.view);
    let is_passed_on = target
        .parent
        .is_none_or(|facts| facts.class == Some(Class::Ignore) && (resource.is_ready() || resource.is_paused()));
    if is_taken_up && is_passed_on {
        return Ok(());
    }
    Err(ActionRefusal::new("The operator is not done with the edit, so its fields cannot be put back yet."))
}
