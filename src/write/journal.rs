//! What goes into a journal before each write, and what a second run takes from it.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::analysis::order::{Intent, Order, SavepointOrder};
use crate::analysis::plan::{Action, Part, Plan, Step};
use crate::base::time::Timestamp;
use crate::files::journal::{
    ACTION_FORMAT, ClusterIdentity, Entry, Journal, REPAIR_FORMAT, StoredAction, StoredOrder, StoredPart,
    StoredSavepoint,
};

pub fn begin(plan: &Plan, cluster: ClusterIdentity, faults: Vec<String>, undoes: Option<String>) -> Journal {
    let created_at = Timestamp::now();
    let salt = Sha256::digest(format!("{created_at} {} {}", std::process::id(), plan.subject.place()));
    Journal {
        format_version: REPAIR_FORMAT,
        id: format!("{}-{:.6}", created_at.strftime("%Y%m%d-%H%M%S"), format!("{salt:x}")),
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

pub fn begin_action(plan: &Plan, cluster: ClusterIdentity, intent: &Intent, order: &Order) -> Journal {
    let stored = StoredOrder {
        verb: order.verb.to_string(),
        intent: digest(intent),
        started: order.started,
        job: (&order.job).into(),
        edit: order.edit.clone(),
        direct: order.is_direct,
        savepoint: order.savepoint.clone().map(|savepoint| match savepoint {
            SavepointOrder::Resource(name) => StoredSavepoint::Resource(name),
            SavepointOrder::Nonce(nonce) => StoredSavepoint::Nonce(nonce),
        }),
        way_back: None,
        ended: false,
    };
    Journal { format_version: ACTION_FORMAT, order: Some(stored), ..begin(plan, cluster, Vec::new(), None) }
}

/// The order of a run that had this intent and did not get to its end.
pub fn unfinished_order(journal: &Journal, intent: &Intent) -> Option<Order> {
    let stored = journal.order.as_ref().filter(|order| !order.ended && order.intent == digest(intent))?;
    Some(Order {
        verb: stored.verb.parse().ok()?,
        started: stored.started,
        job: stored.job.clone().into(),
        edit: stored.edit.clone(),
        is_direct: stored.direct,
        savepoint: stored.savepoint.clone().map(|savepoint| match savepoint {
            StoredSavepoint::Resource(name) => SavepointOrder::Resource(name),
            StoredSavepoint::Nonce(nonce) => SavepointOrder::Nonce(nonce),
        }),
    })
}

fn digest(intent: &Intent) -> String {
    format!("{:x}", Sha256::digest(format!("{intent:?}")))
}

/// `None` for a step that writes nothing.
pub fn entry(step: &Step) -> Option<Entry> {
    let action = match step.action.clone() {
        Action::Patch { part: Part::Main, patch } => StoredAction::Patch { part: StoredPart::Main, patch },
        Action::Patch { part: Part::Status, patch } => StoredAction::Patch { part: StoredPart::Status, patch },
        Action::Create => StoredAction::Create,
        Action::Delete => StoredAction::Delete,
        Action::AwaitGone | Action::AwaitSavepoint => return None,
    };
    let (object, before) = (step.object.id().into(), step.object.value().clone());
    Some(Entry { object, action, wakes: step.wakes, before, confirmed: false })
}

/// The part that an entry patched, and its patch.
pub fn patch_of(entry: &Entry) -> Option<(Part, &Value)> {
    match &entry.action {
        StoredAction::Patch { part: StoredPart::Main, patch } => Some((Part::Main, patch)),
        StoredAction::Patch { part: StoredPart::Status, patch } => Some((Part::Status, patch)),
        StoredAction::Create | StoredAction::Delete => None,
    }
}
