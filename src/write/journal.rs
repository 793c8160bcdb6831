//! What goes into a journal before each write, and what a second run takes from it.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::analysis::intent::{Intent, ReleaseChoice, StateChoice};
use crate::analysis::order::{NewJob, PointWitness, ResolvedIntent, SavepointOrder};
use crate::analysis::plan::{Action, Part, Plan, Step};
use crate::base::time::Timestamp;
use crate::files::journal::{
    ACTION_FORMAT, ClusterIdentity, Entry, Journal, REHEARSE, REPAIR_FORMAT, StoredAction, StoredNewJob, StoredOrder,
    StoredPart, StoredSavepoint, StoredWitness,
};

/// An empty journal for a repair. `faults` are those that the subject has now, and `undoes` is set for an undo.
pub fn begin(plan: &Plan, cluster: ClusterIdentity, faults: Vec<String>, undoes: Option<String>) -> Journal {
    let created_at = Timestamp::now();
    // The hash keeps apart the ids of journals that are begun in the same second.
    let hash = Sha256::digest(format!("{created_at} {} {}", std::process::id(), plan.subject.place()));
    let hash = format!("{hash:x}");
    Journal {
        format_version: REPAIR_FORMAT,
        id: format!("{}-{hash:.6}", created_at.strftime("%Y%m%d-%H%M%S")),
        created_at,
        cluster,
        subject: (&plan.subject).into(),
        subject_uid: plan.subject_uid.clone(),
        fixes: plan.fixes.iter().map(|cause| cause.id.to_owned()).collect(),
        faults,
        undoes,
        irreversible: plan.irreversible.clone(),
        entries: Vec::new(),
        order: None,
    }
}

/// An empty journal for an action. It holds the order, so that a second run can go on with it.
pub fn begin_action(plan: &Plan, cluster: ClusterIdentity, intent: &Intent, order: &ResolvedIntent) -> Journal {
    let stored = StoredOrder {
        verb: order.verb.to_string(),
        intent: digest(intent),
        started: order.started,
        job: (&order.job).into(),
        edit: order.edit.clone(),
        closing: if order.closing == json!({}) { None } else { Some(order.closing.clone()) },
        new_job: order.new_job.clone().map(|new| StoredNewJob { object: (&new.id).into(), manifest: new.manifest }),
        direct: order.is_direct,
        savepoint: order.savepoint.clone().map(|savepoint| match savepoint {
            SavepointOrder::Resource(name) => StoredSavepoint::Resource(name),
            SavepointOrder::Nonce(nonce) => StoredSavepoint::Nonce(nonce),
        }),
        named_by: order.point_named_by.map(|witness| match witness {
            PointWitness::History => StoredWitness::History,
            PointWitness::Flink => StoredWitness::Flink,
        }),
        way_back: None,
        ended: false,
    };
    Journal { format_version: ACTION_FORMAT, order: Some(stored), ..begin(plan, cluster, Vec::new(), None) }
}

/// An empty journal for a rehearsal. Its order counts as ended, since no second run goes on with a rehearsal.
pub fn begin_rehearsal(plan: &Plan, cluster: ClusterIdentity) -> Journal {
    let journal = begin(plan, cluster, Vec::new(), None);
    let order = StoredOrder {
        verb: REHEARSE.to_owned(),
        intent: String::new(),
        started: journal.created_at,
        job: journal.subject.clone(),
        edit: json!({}),
        closing: None,
        new_job: None,
        direct: false,
        savepoint: None,
        named_by: None,
        way_back: None,
        ended: true,
    };
    Journal { format_version: ACTION_FORMAT, order: Some(order), ..journal }
}

/// The order of a run that had this intent and did not get to its end.
pub fn unfinished_order(journal: &Journal, intent: &Intent) -> Option<ResolvedIntent> {
    let stored = journal.order.as_ref()?;
    if stored.ended || stored.intent != digest(intent) {
        return None;
    }
    Some(ResolvedIntent {
        verb: stored.verb.parse().ok()?,
        started: stored.started,
        job: stored.job.clone().into(),
        edit: stored.edit.clone(),
        closing: stored.closing.clone().unwrap_or_else(|| json!({})),
        new_job: stored.new_job.clone().map(|new| NewJob { id: new.object.into(), manifest: new.manifest }),
        is_direct: stored.direct,
        savepoint: stored.savepoint.clone().map(|savepoint| match savepoint {
            StoredSavepoint::Resource(name) => SavepointOrder::Resource(name),
            StoredSavepoint::Nonce(nonce) => SavepointOrder::Nonce(nonce),
        }),
        point_named_by: stored.named_by.map(|witness| match witness {
            StoredWitness::History => PointWitness::History,
            StoredWitness::Flink => PointWitness::Flink,
        }),
    })
}

/// The key by which a second run recognizes the same command. `docs/formats.md` states its form, which must not change,
/// so that a later release recognizes the unfinished run of an earlier one.
fn digest(intent: &Intent) -> String {
    let state = intent.state.as_ref().map(|state| match state {
        StateChoice::Path(path) => json!(["path", path]),
        StateChoice::Latest => json!(["latest"]),
        StateChoice::Current => json!(["current"]),
        StateChoice::BeforeRelease => json!(["before-release"]),
        StateChoice::Nothing => json!(["none"]),
    });
    let release = intent.release.as_ref().map(|release| match release {
        ReleaseChoice::Image(image) => json!(["image", image]),
        ReleaseChoice::Manifest(object) => json!(["spec", object["spec"]]),
    });
    let mut parts = vec![json!(intent.verb.to_string()), json!(state), json!(release), json!(intent.allows_savepoint)];
    if intent.may_skip_state {
        parts.push(json!("allow-non-restored-state"));
    }
    if intent.stops_with_savepoint {
        parts.push(json!("savepoint"));
    }
    parts.extend(intent.new_job.clone());
    let mut key = Value::from(parts);
    key.sort_all_objects();
    format!("{:x}", Sha256::digest(key.to_string()))
}

/// The journal's entry for a step, or `None` if the step writes nothing.
pub fn entry(step: &Step) -> Option<Entry> {
    let action = match (step.merge_patch(), &step.action) {
        (Some((Part::Main, patch)), _) => StoredAction::Patch { part: StoredPart::Main, patch },
        (Some((Part::Status, patch)), _) => StoredAction::Patch { part: StoredPart::Status, patch },
        (None, Action::Create) => StoredAction::Create,
        (None, Action::Delete) => StoredAction::Delete,
        (None, _) => return None,
    };
    Some(Entry {
        object: step.object.id().into(),
        action,
        wakes: step.wakes,
        before: step.object.value().clone(),
        confirmed: false,
    })
}

/// The part that an entry patched, and its patch.
pub fn patch_of(entry: &Entry) -> Option<(Part, &Value)> {
    match &entry.action {
        StoredAction::Patch { part: StoredPart::Main, patch } => Some((Part::Main, patch)),
        StoredAction::Patch { part: StoredPart::Status, patch } => Some((Part::Status, patch)),
        StoredAction::Create | StoredAction::Delete => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_of_a_command_has_the_documented_form() {
        let of_text = |text: &str| format!("{:x}", Sha256::digest(text));
        assert_eq!(digest(&Intent::restore("s3://a/b")), of_text(r#"["restore",["path","s3://a/b"],null,true]"#));
        let manifest = ReleaseChoice::Manifest(json!({"spec": {"job": {}, "image": "app:1"}}));
        let rollback =
            Intent { release: Some(manifest), reads_storage: true, ..Intent::rollback(StateChoice::Current) };
        assert_eq!(digest(&rollback), of_text(r#"["rollback",["current"],["spec",{"image":"app:1","job":{}}],true]"#));
    }
}
