//! Makes the controller look. An edit of the parent's status does not, and any change to a child does.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::analysis::plan::{Part, Step};
use crate::flink::api::parent::{ParentJobState, State};
use crate::flink::model::bluegreen::{ParentFacts, Row};

const ANNOTATION: &str = "kubectl-bluegreen/wake";

/// Whether the controller has something to do and no timer that would bring it there.
pub fn is_asleep(facts: &ParentFacts) -> bool {
    let is_polling = match facts.status.state() {
        // During the deletion delay it sleeps until the delay is over.
        Some(State::Transitioning(_)) if facts.row() != Some(Row::AwaitDelay) => {
            facts.status.job_state == Some(ParentJobState::Reconciling) && !facts.is_overdue()
        }
        _ => false,
    };
    let has_work = !matches!(
        facts.row(),
        None | Some(Row::AwaitResume | Row::Dormant | Row::Idle | Row::Hold | Row::PollSavepoint)
    );
    has_work && !is_polling
}

/// Whether the status shows an edit that the controller has not seen. Removing a field leaves no managed-fields entry.
pub fn has_unseen_edit(facts: &ParentFacts) -> bool {
    facts.status_edited().is_some()
        || (facts.row() == Some(Row::FirstDeploy) && !facts.status.has_record() && facts.named().is_some())
}

/// The annotation that wakes it, unless it has been woken for this very state already.
pub fn step(facts: &ParentFacts) -> Option<Step> {
    facts.pass.as_ref().filter(|step| step.obstacle.is_none())?;
    let child = facts.named().into_iter().chain(facts.other()).find(|child| !child.object.is_terminating())?;
    let mut state = json!([facts.parent.object.meta().generation, facts.parent.object.part("/status")]);
    state.sort_all_objects();
    let fingerprint = format!("{:.12}", format!("{:x}", Sha256::digest(state.to_string())));
    if child.object.part("/metadata/annotations")[ANNOTATION] == fingerprint {
        return None;
    }
    let patch = json!({"metadata": {"annotations": {ANNOTATION: fingerprint}}});
    let why =
        "Wakes the operator, which does not notice an edit of the status. An annotation does not restart the job.";
    Some(Step { wakes: true, ..Step::patch(&child.object, Part::Main, patch, why) })
}
