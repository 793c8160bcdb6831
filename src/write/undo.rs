//! Turns a journal into the plan that takes it back.

use serde_json::Value;

use super::journal::patch_of;
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::hazard::HazardKind;
use crate::analysis::order::ActionRefusal;
use crate::analysis::plan::{Part, Plan, Step, values_under};
use crate::base::error::{Error, Result};
use crate::files::journal::{Entry, Journal, StoredAction, StoredOrder};
use crate::snapshot::{Object, ObjectRef, View};
use crate::{compare, report};

/// All that a repair did to one part of one object.
struct Edit<'a> {
    /// The first of the journal's entries for it, which has the object as it was before the repair.
    first: &'a Entry,
    part: Part,
    /// Every field that was patched; the values do not matter.
    shape: Value,
    /// The whole object after the last of those entries.
    after: Value,
}

/// The plan that puts back what `journal` has changed, or that says why this cannot be done.
pub fn plan(view: &View, journal: &Journal, diagnose: impl Fn(&View) -> Diagnosis) -> Plan {
    let subject = journal.subject();
    let mut plan = Plan::new(&subject, journal.subject_uid.clone());
    let current = view.get(&subject).if_present();
    if journal.subject_uid.is_some() && current.is_some_and(|current| current.meta().uid != journal.subject_uid) {
        return plan.refused(&recreated(&subject));
    }
    if let Some(order) = &journal.order {
        return plan.denied(refuse_action(&subject, order));
    }
    if let Some(created) = journal.entries.iter().find(|entry| matches!(entry.action, StoredAction::Create)) {
        return plan.refused(&Error::refused(format!("That created {}, and undo deletes nothing.", created.object())));
    }
    let mut edits = edits(journal);
    if edits.iter().all(|edit| edit.first.wakes) && !journal.entries.is_empty() {
        let why = "This repair only deleted something or woke the controller, and neither can be taken back.";
        return plan.refused(&Error::refused(format!("{why} Journal {} keeps what was there before.", journal.id)));
    }
    // The last edit is taken back first. Those that wake the controller go last, so that it sees everything put back.
    edits.reverse();
    edits.sort_by_key(|edit| edit.first.wakes);
    for edit in &edits {
        match restoring_step(&plan.outcome(view), edit, &journal.id) {
            Ok(step) => plan.steps.extend(step),
            Err(why) => return plan.refused(&why),
        }
    }
    // Taking the annotation away wakes the controller again, which by itself undoes nothing.
    if plan.steps.iter().all(|step| step.wakes) {
        plan.steps.clear();
    }
    for deleted in journal.entries.iter().filter(|entry| patch_of(entry).is_none()) {
        plan.irreversible.push(format!(
            "{} was deleted, and is not created again. Journal {} keeps its manifest.",
            deleted.object(),
            journal.id
        ));
    }
    describe_consequences(&mut plan, view, journal, diagnose);
    plan
}

/// Adds what the controller will do afterwards, and the faults that the undo brings back or causes.
fn describe_consequences(plan: &mut Plan, view: &View, journal: &Journal, diagnose: impl Fn(&View) -> Diagnosis) {
    let now = diagnose(view);
    let afterwards = diagnose(&plan.outcome(view));
    if let Some(last) = plan.steps.last_mut() {
        last.then.clone_from(&afterwards.next);
    }
    for fault in afterwards.faults() {
        if now.faults().any(|present| present.cause == fault.cause) {
            continue;
        }
        let why = format!("{} ({})", fault.summary, fault.cause.id);
        if journal.faults.iter().any(|id| id == fault.cause.id) {
            plan.warnings.push(format!("This comes back: {why}"));
        } else {
            plan.hazard(HazardKind::NewFault, format!("This undo causes a new fault: {why}."));
        }
    }
}

fn recreated(id: &ObjectRef) -> Error {
    Error::refused(format!("{id} was deleted and created again since the repair: its uid differs."))
}

/// An action cannot be undone: putting its old values back, such as a nonce, would make the operator act again.
fn refuse_action(subject: &ObjectRef, StoredOrder { verb, way_back, .. }: &StoredOrder) -> ActionRefusal {
    let denial =
        ActionRefusal::new(format!("That was `{verb}`, which undo cannot take back: the job has acted on it."));
    let Ok(verb) = verb.parse() else { return denial };
    denial.advice(report::plan::way_back(subject, verb, way_back.as_deref()))
}

fn edits(journal: &Journal) -> Vec<Edit<'_>> {
    let mut edits: Vec<Edit> = Vec::new();
    for entry in &journal.entries {
        let Some((part, patch)) = patch_of(entry) else { continue };
        let mut after = entry.before.clone();
        json_patch::merge(&mut after, patch);
        match edits.iter_mut().find(|edit| edit.first.object() == entry.object() && edit.part == part) {
            Some(edit) => {
                json_patch::merge(&mut edit.shape, &shape_of(patch));
                edit.after = after;
            }
            None => edits.push(Edit { first: entry, part, shape: shape_of(patch), after }),
        }
    }
    edits
}

/// The patch with `true` for every value. Merging a null would remove the field from the shape.
fn shape_of(patch: &Value) -> Value {
    match patch {
        Value::Object(fields) => fields.iter().map(|(key, inner)| (key.clone(), shape_of(inner))).collect(),
        _ => true.into(),
    }
}

/// The step that puts the old values back, or `None` if they are there already.
fn restoring_step(view: &View, edit: &Edit, journal_id: &str) -> Result<Option<Step>> {
    let id = &edit.first.object();
    let before = &edit.first.before;
    let current = view.get(id).known().map_err(|unread| Error::unread(format!("{id} could not be read: {unread}.")))?;
    let is_same_object = |object: &Object| object.meta().uid.as_deref() == before["metadata"]["uid"].as_str();
    let old = values_under(&edit.shape, before);
    let written = values_under(&edit.shape, &edit.after);

    if edit.first.wakes {
        // The controller replaces a child whole, and the annotation that woke it goes too.
        let is_still_there = current
            .as_ref()
            .is_some_and(|object| is_same_object(object) && values_under(&edit.shape, object.value()) == written);
        if !is_still_there {
            return Ok(None);
        }
    }
    let Some(object) = current else { return Err(Error::refused(format!("{id} no longer exists."))) };
    if !is_same_object(&object) {
        return Err(recreated(id));
    }

    let now = values_under(&edit.shape, object.value());
    let changed_since = match edit.part {
        Part::Main if now == old => return Ok(None),
        Part::Main => compare::differences(&written, &now),
        Part::Status => {
            let status_now = status_and_generation(object.value());
            if compare::differences(&status_and_generation(before), &status_now).is_empty() {
                return Ok(None);
            }
            compare::differences(&status_and_generation(&edit.after), &status_now)
        }
    };
    if !changed_since.is_empty() {
        let paths = changed_since.iter().map(|difference| difference.path.to_string()).collect::<Vec<_>>().join(", ");
        return Err(Error::refused(format!(
            "{id} has moved on since the repair ({paths}), so the old values no longer describe it. \
             What its controller has begun since, such as a transition, cannot be taken back."
        )));
    }
    let effect = if edit.first.wakes { " That wakes the controller." } else { "" };
    let step =
        Step::patch(&object, edit.part, old, format!("Puts back the values from before repair {journal_id}.{effect}"));
    Ok(Some(Step { wakes: edit.first.wakes, ..step }))
}

/// A status means something only as a whole, and only for the spec that it was written for.
fn status_and_generation(object: &Value) -> Value {
    values_under(&serde_json::json!({"status": true, "metadata": {"generation": true}}), object)
}
