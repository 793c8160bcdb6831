//! Wakes the parent's controller. An edit of the parent's status does not wake it, but any change to a child does.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::analysis::plan::{Part, Step};
use crate::flink::api::parent::{ParentJobState, State};
use crate::flink::model::bluegreen::{ParentFacts, Row};

const ANNOTATION: &str = "kubectl-bluegreen/wake";

/// Whether the controller has something to do and no timer that would bring it there.
pub fn is_asleep(facts: &ParentFacts) -> bool {
    // A transition is polled, except during the deletion delay, which the controller sleeps through.
    let is_polling = matches!(facts.status.state(), Some(State::Transitioning(_)))
        && facts.row() != Some(Row::AwaitDelay)
        && facts.status.job_state == Some(ParentJobState::Reconciling)
        && !facts.is_overdue();
    let has_work = !matches!(
        facts.row(),
        None | Some(Row::AwaitResume | Row::Dormant | Row::Idle | Row::Hold | Row::PollSavepoint)
    );
    has_work && !is_polling
}

/// Whether the status shows an edit that the controller has not seen. Removing a field leaves no entry in
/// `managedFields`, so a missing `lastReconciledSpec` counts as such an edit too.
pub fn has_unseen_edit(facts: &ParentFacts) -> bool {
    facts.status_edited().is_some()
        || (facts.row() == Some(Row::FirstDeploy) && !facts.status.has_record() && facts.named().is_some())
}

/// The step that annotates a child to wake the controller, unless it has been woken for this very state already.
pub fn step(facts: &ParentFacts) -> Option<Step> {
    if facts.pass.as_ref()?.obstacle.is_some() {
        return None;
    }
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
