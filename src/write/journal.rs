//! What goes into a repair's journal before each write.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::analysis::plan::{Action, Part, Plan, Step};
use crate::base::time::Timestamp;
use crate::files::journal::{ClusterIdentity, Entry, FORMAT_VERSION, Journal, StoredAction, StoredPart};

pub fn begin(plan: &Plan, cluster: ClusterIdentity, faults: Vec<String>, undoes: Option<String>) -> Journal {
    let created_at = Timestamp::now();
    let salt = Sha256::digest(format!("{created_at} {} {}", std::process::id(), plan.subject.place()));
    Journal {
        format_version: FORMAT_VERSION,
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
    }
}

/// `None` for a step that writes nothing.
pub fn entry(step: &Step) -> Option<Entry> {
    let action = match step.action.clone() {
        Action::Patch { part: Part::Main, patch } => StoredAction::Patch { part: StoredPart::Main, patch },
        Action::Patch { part: Part::Status, patch } => StoredAction::Patch { part: StoredPart::Status, patch },
        Action::Delete => StoredAction::Delete,
        Action::AwaitGone => return None,
    };
    let (object, before) = (step.object.id().into(), step.object.value().clone());
    Some(Entry { object, action, wakes: step.wakes, before, confirmed: false })
}

/// The part that an entry patched, and its patch.
pub fn patch_of(entry: &Entry) -> Option<(Part, &Value)> {
    match &entry.action {
        StoredAction::Patch { part: StoredPart::Main, patch } => Some((Part::Main, patch)),
        StoredAction::Patch { part: StoredPart::Status, patch } => Some((Part::Status, patch)),
        StoredAction::Delete => None,
    }
}
