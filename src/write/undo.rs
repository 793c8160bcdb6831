//! Turns a journal into the plan that takes it back.

use serde_json::Value;

use super::journal::patch_of;
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::hazard::{Hazard, HazardKind};
use crate::analysis::order::Denial;
use crate::analysis::plan::{Part, Plan, Step, values_under};
use crate::base::error::{Error, Result};
use crate::files::journal::{Entry, Journal, StoredAction, StoredOrder};
use crate::snapshot::{Object, ObjectRef, View};
use crate::{compare, report};

/// All that a repair did to one part of one object.
struct Edit<'a> {
    first: &'a Entry,
    part: Part,
    /// Every field that was patched; the values do not matter.
    shape: Value,
    after: Value,
}

pub fn plan(view: &View, journal: &Journal, diagnose: impl Fn(&View) -> Diagnosis) -> Plan {
    let subject = journal.subject();
    let mut plan = Plan::new(&subject, journal.subject_uid.clone());
    let uid = view.get(&subject).if_present().map(|present| present.meta().uid.clone());
    if journal.subject_uid.is_some() && uid.is_some_and(|uid| uid != journal.subject_uid) {
        return plan.refused(&Error::refused(format!(
            "{subject} was deleted and created again since the repair: its uid differs."
        )));
    }
    if let Some(order) = &journal.order {
        return plan.denied(of_action(&subject, order));
    }
    if let Some(created) = journal.entries.iter().find(|entry| matches!(entry.action, StoredAction::Create)) {
        return plan.refused(&Error::refused(format!("That created {}, and undo deletes nothing.", created.object())));
    }
    let mut edits = edits(journal);
    if edits.iter().all(|edit| edit.first.wakes) && !journal.entries.is_empty() {
        let why = "This repair only deleted something or woke the controller, and neither can be taken back.";
        return plan.refused(&Error::refused(format!("{why} Journal {} keeps what was there before.", journal.id)));
    }
    // Last in, first out; but the controller should look only once everything is back.
    edits.reverse();
    edits.sort_by_key(|edit| edit.first.wakes);
    for edit in &edits {
        match restore(&plan.outcome(view), edit, &journal.id) {
            Ok(step) => plan.steps.extend(step),
            Err(why) => return plan.refused(&why),
        }
    }
    // Taking the annotation away wakes the controller again, which by itself undoes nothing.
    if plan.steps.iter().all(|step| step.wakes) {
        plan.steps.clear();
    }
    let deleted = journal.entries.iter().filter(|entry| patch_of(entry).is_none());
    plan.irreversible = deleted
        .map(|entry| {
            format!(
                "{} was deleted, and is not created again. Journal {} keeps its manifest.",
                entry.object(),
                journal.id
            )
        })
        .collect();

    let (now, then) = (diagnose(view), diagnose(&plan.outcome(view)));
    if let Some(last) = plan.steps.last_mut() {
        last.then.clone_from(&then.next);
    }
    for fault in then.faults().filter(|fault| now.faults().all(|present| present.cause != fault.cause)) {
        let why = format!("{} ({})", fault.summary, fault.cause.id);
        if journal.faults.iter().any(|id| id == fault.cause.id) {
            plan.warnings.push(format!("This comes back: {why}"));
        } else {
            plan.hazards
                .push(Hazard { kind: HazardKind::NewFault, why: format!("This undo causes a new fault: {why}.") });
        }
    }
    plan
}

/// Putting an action's old values back would act again, and not go back.
fn of_action(subject: &ObjectRef, StoredOrder { verb, way_back, .. }: &StoredOrder) -> Denial {
    let denial = Denial::new(format!("That was `{verb}`, which undo cannot take back: the job has acted on it."));
    denial.advice(verb.parse().ok().and_then(|verb| report::plan::way_back(subject, verb, way_back.as_deref())))
}

fn edits(journal: &Journal) -> Vec<Edit<'_>> {
    let mut edits: Vec<Edit> = Vec::new();
    for entry in &journal.entries {
        let Some((part, patch)) = patch_of(entry) else { continue };
        let mut after = entry.before.clone();
        json_patch::merge(&mut after, patch);
        match edits.iter_mut().find(|edit| edit.first.object() == entry.object() && edit.part == part) {
            Some(edit) => {
                json_patch::merge(&mut edit.shape, &without_nulls(patch));
                edit.after = after;
            }
            None => edits.push(Edit { first: entry, part, shape: without_nulls(patch), after }),
        }
    }
    edits
}

/// Merging a null would remove the field from the shape.
fn without_nulls(patch: &Value) -> Value {
    match patch {
        Value::Object(fields) => fields.iter().map(|(key, inner)| (key.clone(), without_nulls(inner))).collect(),
        _ => true.into(),
    }
}

/// The step that puts the old values back; none if they are there already.
fn restore(view: &View, edit: &Edit, journal_id: &str) -> Result<Option<Step>> {
    let (id, before) = (&edit.first.object(), &edit.first.before);
    let current = view.get(id).known().map_err(|unread| Error::unread(format!("{id} could not be read: {unread}.")))?;
    let is_ours = |object: &Object| object.meta().uid.as_deref() == before["metadata"]["uid"].as_str();
    let (old, written) = (values_under(&edit.shape, before), values_under(&edit.shape, &edit.after));
    let object = match current {
        // The controller replaces a child whole, and the annotation that woke it goes too.
        Some(object)
            if is_ours(&object) && (!edit.first.wakes || values_under(&edit.shape, object.value()) == written) =>
        {
            object
        }
        _ if edit.first.wakes => return Ok(None),
        Some(_) => {
            return Err(Error::refused(format!(
                "{id} was deleted and created again since the repair: its uid differs."
            )));
        }
        None => return Err(Error::refused(format!("{id} no longer exists."))),
    };
    let now = values_under(&edit.shape, object.value());
    let moved = match edit.part {
        Part::Main if now == old => return Ok(None),
        Part::Main => compare::differences(&written, &now),
        // A status means something only as a whole, and only for the spec that it was written for.
        Part::Status => {
            let whole =
                |object| values_under(&serde_json::json!({"status": true, "metadata": {"generation": true}}), object);
            if compare::differences(&whole(before), &whole(object.value())).is_empty() {
                return Ok(None);
            }
            compare::differences(&whole(&edit.after), &whole(object.value()))
        }
    };
    if !moved.is_empty() {
        let paths = moved.iter().map(|difference| difference.path.to_string()).collect::<Vec<_>>().join(", ");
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
