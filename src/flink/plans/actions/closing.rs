//! The fields that an action only borrows, such as the path of a restore. They are put back once the operator has acted
//! on them, so that they cannot change what a later release means.

use serde_json::{Value, json};

use super::gitops::{self, Declared};
use super::target::ActionTarget;
use crate::analysis::order::{Denial, Order};
use crate::analysis::plan::{Part, Step};
use crate::base::error::Result;
use crate::flink::api::job_spec;
use crate::flink::evidence::marks;
use crate::flink::model::bluegreen::Class;
use crate::snapshot::Object;

pub const PATH: &str = "initialSavepointPath";
pub const NONCE: &str = "savepointRedeployNonce";

/// The patch that undoes `switches`, which are fields under `job`, and the redeploy in `edit` if it has one.
pub fn of(target: &ActionTarget, edit: &Value, switches: &Value) -> Value {
    // An earlier action may have been cut short before it put its own switches back.
    let mut closing = marks::put_back(target.object).unwrap_or_else(|| json!({}));
    for (field, value) in switches.as_object().into_iter().flatten() {
        if closing["job"].get(field).is_none() && target.stored(field) != value {
            closing["job"][field] = target.stored(field).clone();
        }
    }
    // Where the manifest has a nonce, it has to take over ours, and the path along with it.
    if edit["job"][NONCE].is_number() && gitops::declared(target, NONCE) == Declared::No {
        closing["job"][NONCE] = Value::Null;
        closing["job"][PATH] = match gitops::declared(target, PATH) {
            Declared::As(path) => path,
            Declared::No | Declared::Perhaps => Value::Null,
        };
    }
    closing
}

/// Whether the spec has had the order's edit, though the borrowed fields may be gone from it again. A sync may take
/// them out too, so the operator's record of the nonce decides.
pub fn was_written(target: &ActionTarget, order: &Order) -> Result<bool> {
    if target.holds(&order.edit)? {
        return Ok(true);
    }
    let mut lasting = order.edit.clone();
    if let Some(job) = lasting.get_mut("job").and_then(Value::as_object_mut) {
        job.retain(|field, _| order.closing["job"].get(field).is_none() && ![PATH, NONCE].contains(&field.as_str()));
    }
    let nonce = order.redeploy_nonce();
    let is_recorded = target.resources().filter_map(|it| it.record()?.ok()).any(|it| it.redeploy_nonce() == nonce);
    Ok(target.holds(&lasting)? && (nonce.is_none() || is_recorded))
}

/// Adds a note to the edit's patch if the job would lose state at its next release, should this run be cut short.
pub fn leave_note(patch: &mut Value, order: &Order) {
    if order.may_skip_state() || order.starts_empty() {
        let mut switches = order.closing.clone();
        if let Some(job) = switches.get_mut("job").and_then(Value::as_object_mut) {
            job.retain(|field, _| !(order.redeploy_nonce().is_some() && [PATH, NONCE].contains(&field.as_str())));
        }
        if switches["job"].as_object().is_some_and(|job| !job.is_empty()) {
            marks::set(patch, marks::PUT_BACK, Some(&switches.to_string()));
        }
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
    let why = "Puts back what was needed only this once, which restarts nothing.";
    let changes = Step::patch(object, Part::Main, patch.clone(), why).changes();
    if has_note {
        marks::set(&mut patch, marks::PUT_BACK, None);
    }
    Some(Step { overrides: true, shown_as: Some(changes), ..Step::patch(object, Part::Main, patch, why) })
}

/// Denies the closing while the operator still needs the fields, or would not pass an edit on.
pub fn require_taken_up(target: &ActionTarget) -> Result<(), Denial> {
    let resource = target.parent.and_then(|facts| facts.named()).map_or(target.resource(), |child| child);
    let is_taken_up = resource.was_deployed() && !resource.is_upgrading() && !resource.has_pending_change(target.view);
    let is_passed_on = target
        .parent
        .is_none_or(|facts| facts.class == Some(Class::Ignore) && (resource.is_ready() || resource.is_paused()));
    if is_taken_up && is_passed_on {
        return Ok(());
    }
    Err(Denial::new("The operator is not done with the edit, so its fields cannot be put back yet."))
}
