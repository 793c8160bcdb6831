//! Previews what the first deployment of a job means for the state of the one that was there before it.

use super::state::ManifestStart;
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::finding::{Finding, Severity};
use crate::base::error::Result;
use crate::flink::api::{OperatorAssumptions, job_spec};
use crate::flink::causes::job::{STATE_NOT_CARRIED, STATE_UNPROVEN};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::settings::Settings;
use crate::flink::state::restore_points::RestorePoints;
use crate::flink::state::starts::JudgedStart;
use crate::flink::state::{Continuity, Gap, Loss, first_start};
use crate::snapshot::{Object, View};

const MANIFEST: &str = "MANIFEST";

/// `declared` is `object` as the user wrote it.
pub fn findings(given: &OperatorAssumptions, view: &View, object: &Object, declared: &Object) -> Result<Vec<Finding>> {
    let id = object.id();
    let declared = job_spec::of(&id.kind, declared.value());
    if !declared["job"].is_object() {
        return Ok(Vec::new());
    }
    let start = first_start::judge(given, view, object)?;
    let has_predecessor = start.holder.was_deployed();
    let settings = Settings::of_job(view, &id.namespace, &start.spec);
    let keeps_no_state = declared["job"]["upgradeMode"] == "stateless"
        || (!start.spec.is_stateful() && settings.get("execution.checkpointing.interval").if_present().is_none());
    let is_meant_to_be_empty = keeps_no_state && start.origin.path().is_none();
    if let Continuity::Lost(loss, _) = &start.continuity
        && has_predecessor
    {
        return Ok(vec![after_predecessor(view, object, &start, loss)]);
    }
    if is_meant_to_be_empty {
        return Ok(Vec::new());
    }
    let finding = match &start.continuity {
        Continuity::Lost(loss, _) => {
            let summary = "The state that an earlier job has left is not carried over.";
            Finding::new(STATE_NOT_CARRIED, Severity::AtRisk, id, summary).evidence(loss.sentence(view))
        }
        Continuity::Unproven(gap @ (Gap::EarlierJob(_) | Gap::WhoseState(_))) => {
            let summary = "An earlier job of this name may have left state that this does not start from.";
            Finding::new(STATE_UNPROVEN, Severity::AtRisk, id, summary).evidence(gap.sentence(view))
        }
        _ => return Ok(ManifestStart { view, subject: id, job: "The job", declared }.findings(&start)),
    };
    let list = Command::kubectl([PLUGIN, "restore-points", "-f", MANIFEST]).in_namespace(&id.namespace);
    let accept = format!("If it is meant to start as the manifest says, add --accept {}.", finding.cause.id);
    let text = "Do not apply it yet. This lists that state, and says how to create the job from it:";
    Ok(vec![finding.run(text, list.filling_in(MANIFEST)).advice([Advice::say(accept).to(Purpose::Otherwise)])])
}

/// The operator adopts nothing, so the new job has only what its `initialSavepointPath` holds.
fn after_predecessor(view: &View, object: &Object, start: &JudgedStart, loss: &Loss) -> Finding {
    let old = start.holder.subject();
    let is_running = !start.holder.is_paused() && !start.holder.job_state().has_ended();
    let severity = if is_running || start.holder.spec.is_stateful() { Severity::AtRisk } else { Severity::Note };
    let summary = match start.origin.path() {
        Some(_) => format!("Its initialSavepointPath is not the last state of {old}."),
        None => format!("It has no initialSavepointPath, and so takes nothing over from {old}."),
    };
    let by_move = Command::plugin("move", &old).with(["-f", MANIFEST]).filling_in(MANIFEST);
    let mut finding = Finding::new(STATE_NOT_CARRIED, severity, object.id(), summary)
        .run("Have the new job start exactly where the old one stops, and apply the manifest after that:", by_move);
    if start.origin.path().is_some() {
        finding = finding.evidence(loss.sentence(view));
    }
    if is_running {
        return finding.evidence("That job goes on running, so both would process the input");
    }
    let actual = view.actual().unwrap_or_else(|| view.clone());
    let points = RestorePoints::of(&JobEvidence::gather(&actual, &start.holder));
    if let Some(newest) = points.usable().next()
        && points.names_the_newest()
    {
        let by_hand = format!("Or set job.initialSavepointPath to {}.", newest.path);
        finding = finding.advice([Advice::say(by_hand).to(Purpose::Otherwise)]);
    }
    finding
}
