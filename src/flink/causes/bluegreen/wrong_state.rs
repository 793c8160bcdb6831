//! Finds a job that starts, or has started, from the wrong state.

use serde_json::json;

use super::fixable::FixableFinding;
use super::ids::{EDIT_IN_TRANSITION, GREEN_STRANDED, RESUMED_STALE_STATE, STATE_NOT_CARRIED};
use super::wording::child_line;
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Confidence, Severity};
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::preview::Start;
use crate::base::time;
use crate::flink::api::Colour;
use crate::flink::api::timers::Timer;
use crate::flink::causes::job;
use crate::flink::evidence::children::Child;
use crate::flink::model::bluegreen::{ParentFacts, Row};
use crate::flink::state::{handover, late_edit};

/// A longer deletion delay takes effect at once and starts nothing, so it is the safe way to buy time.
pub fn keep_old_child(facts: &ParentFacts, old: Colour) -> Advice {
    let patch = json!({"spec": {"configuration": {Timer::Delay.key(): "1 d"}}});
    Advice::run(
        format!(
            "Pause GitOps sync, and keep {old} from being deleted while you decide. Put the delay back afterwards:"
        ),
        Command::patch(facts.id(), &patch),
    )
    .to(Purpose::Hold)
}

fn abort(facts: &ParentFacts, old: Colour) -> Advice {
    Advice::run(format!("Stay on {old}, before the operator deletes it:"), facts.action(Intent::to(Verb::Abort)))
        .to(Purpose::Hold)
}

fn start_afresh(facts: &ParentFacts, old: Colour) -> [Advice; 2] {
    [abort(facts, old), Advice::run("Then have the transition start again:", facts.command("repair").with(["--retry"]))]
}

/// Reports `green-stranded` once the edit that it warns of has been made.
pub fn green_being_replaced(facts: &ParentFacts) -> Option<FixableFinding> {
    let green = facts.green_being_replaced()?;
    let blue = facts.named()?;
    let finding = facts
        .at_risk(
            GREEN_STRANDED,
            "Blue is starting without green's state, and green is deleted as soon as blue is ready.",
        )
        .background([child_line(blue)])
        .evidence(format!("green's state is in {}", green.restore_point().unwrap_or("its HA metadata")))
        .advice([keep_old_child(facts, Colour::Green)])
        .run("To go back to green, delete blue and diagnose again:", Command::on("delete", blue.object.id()));
    Some(finding.into())
}

pub fn resumed_stale_state(facts: &ParentFacts) -> Option<FixableFinding> {
    let child = facts.named()?;
    let is_certain = handover::resumed_stale_state(facts, child)? == Confidence::Certain;
    let old = facts.old_colour_at_work();
    let colour = child.colour;
    let given = child.spec.initial_savepoint()?;
    let summary = format!(
        "{colour} was left from an earlier attempt, and resumed from its own old state instead of the new savepoint \
         (FLINK-41404)."
    );
    let mut finding = facts
        .at_risk(RESUMED_STALE_STATE, summary)
        .evidence(format!("It was given {given}"))
        .evidence(format!("It restored {}", child.restore_point().unwrap_or("its HA metadata")));
    finding = match old {
        Some(old) => finding.likely_if(!is_certain).advice(start_afresh(facts, old.colour)),
        None if is_certain => {
            finding.severity = Severity::Note;
            finding.run("It has processed some input twice. If that matters:", facts.action(Intent::restore(given)))
        }
        None => return None,
    };
    Some(finding.into())
}

pub fn edit_in_transition(facts: &ParentFacts) -> Option<FixableFinding> {
    let child = facts.named()?;
    let edit = late_edit::made(facts, child)?;
    let colour = child.colour;
    let summary = format!(
        "An edit started {colour} again from the transition's savepoint, which by then was {} behind {}.",
        time::brief(edit.edited.duration_since(edit.handed_over)),
        colour.other()
    );
    let finding = facts
        .at_risk(EDIT_IN_TRANSITION, summary)
        .since(Some(edit.edited))
        .evidence("That input is processed again, or is lost where its source cannot repeat it");
    if let Some(old) = facts.old_colour_at_work() {
        return Some(finding.advice(start_afresh(facts, old.colour)).into());
    }
    let run =
        handover::source_job(child.spec.initial_savepoint()?).map(|id| format!(" (run {id})")).unwrap_or_default();
    let text = format!(
        "If the source cannot repeat it, restore from the last checkpoint of {}{run}. Do so soon, as that drops what \
         {colour} has processed since. This lists it:",
        colour.other()
    );
    let accept = "Otherwise the job catches up, and writes that output again. Give `wait` --accept edit-in-transition.";
    let finding = finding
        .run(text, facts.command("restore-points").with(["--storage"]))
        .advice([Advice::say(accept).to(Purpose::Otherwise)]);
    Some(finding.into())
}

pub fn savepoint_ignored(facts: &ParentFacts) -> Option<FixableFinding> {
    let child = facts.named()?;
    let finding = job::savepoint_ignored(child, facts.id(), &child.colour.to_string())?;
    if let Some(old) = facts.old_colour_at_work() {
        return Some(finding.advice(start_afresh(facts, old.colour)).into());
    }
    let restore = facts.action(Intent::restore(child.spec.initial_savepoint()?));
    Some(finding.run("Start again from that savepoint. This drops the state built since:", restore).into())
}

/// The colour that starts now or has just started, what it starts from, and the child whose work it takes over.
fn takeover<'c>(facts: &'c ParentFacts) -> Option<(Colour, Start, &'c Child)> {
    if let Some((colour, start)) = facts.start() {
        return Some((colour, start, facts.serving()?));
    }
    if facts.status.trigger.is_some() {
        return None;
    }
    let target = facts.named()?;
    let old = facts.old_colour_at_work()?;
    let path = target.spec.initial_savepoint();
    // Any other path than the template's is the savepoint that the operator took of the old colour.
    if path != facts.parent.template.initial_savepoint() {
        return None;
    }
    Some((target.colour, Start::initial(path), old))
}

pub fn state_not_carried(facts: &ParentFacts) -> Option<FixableFinding> {
    let template = &facts.parent.template;
    let (colour, start, source) = takeover(facts)?;
    let is_redeploy = template.redeploy_nonce().is_some_and(|wanted| Some(wanted) != source.spec.redeploy_nonce());
    let reason = match start {
        Start::Empty if is_redeploy => "savepointRedeployNonce has changed, and there is no initialSavepointPath",
        Start::Empty | Start::InitialSavepoint(_) if !is_redeploy && !template.is_stateful() => {
            "job.upgradeMode is stateless, which is also the default"
        }
        _ => return None,
    };
    let summary = format!("{colour} starts{start}; the state of the running job is not carried over.");
    if !source.spec.is_stateful() && start == Start::Empty {
        let note = facts.note(STATE_NOT_CARRIED, summary).evidence(reason);
        return Some(note.advise("If the job has state, set job.upgradeMode to savepoint.").into());
    }
    let finding = facts.at_risk(STATE_NOT_CARRIED, summary).evidence(reason);
    let is_started = facts.is_in_transition() && facts.row() != Some(Row::Repatch);
    if !is_started || facts.named().is_none() {
        let fix =
            "If that is not meant, set job.upgradeMode to savepoint, or give the redeploy an initialSavepointPath.";
        return Some(finding.advise(fix).into());
    }
    let stay =
        Advice { text: format!("If that is not meant, stay on {}:", source.colour), ..abort(facts, source.colour) };
    Some(finding.advice([stay]).advise("Then correct the template, with restartNonce raised.").into())
}
