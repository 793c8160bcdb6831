//! A job that starts, or has started, from the wrong state.

use serde_json::json;

use super::{FixableFinding, GREEN_STRANDED, RESUMED_STALE_STATE, STATE_NOT_CARRIED, child_line};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::Severity;
use crate::analysis::preview::Start;
use crate::base::time::SignedDuration;
use crate::flink::api::Colour;
use crate::flink::bluegreen::children::Child;
use crate::flink::bluegreen::facts::ParentFacts;
use crate::flink::bluegreen::options::Timer;
use crate::flink::bluegreen::parent::State;
use crate::flink::bluegreen::pass::Row;
use crate::flink::deployment;
use crate::flink::evidence::events::Events;

/// The API server's default. Past it, a healthy child is not worth a request.
const EVENT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// A longer deletion delay takes effect at once and starts nothing, so it is the safe way to buy time.
pub fn keep_old_child(facts: &ParentFacts, old: Colour) -> Advice {
    let patch = json!({"spec": {"configuration": {Timer::Delay.key(): "1 d"}}});
    Advice::run(
        format!("Pause GitOps sync, and keep {old} from being deleted while you decide:"),
        Command::patch(facts.id(), &patch),
    )
    .to(Purpose::Hold)
}

fn abort(facts: &ParentFacts, old: Colour) -> Advice {
    Advice::run(format!("Stay on {old}, before the operator deletes it:"), facts.command("abort")).to(Purpose::Hold)
}

fn start_afresh(facts: &ParentFacts, old: Colour) -> [Advice; 2] {
    [abort(facts, old), Advice::run("Then have the transition start again:", facts.command("repair").with(["--retry"]))]
}

/// `green-stranded`, after the edit that it warns of.
pub fn green_being_replaced(facts: &ParentFacts) -> Option<FixableFinding> {
    let (blue, green) = (facts.named()?, facts.other()?);
    let is_under_way = facts.status.state() == Some(State::Transitioning(Colour::Blue))
        && green.spec.is_suspended()
        && !blue.spec.is_suspended();
    let starts_bare =
        blue.spec.initial_savepoint() == facts.parent.template.initial_savepoint() && blue.created() > green.created();
    if !is_under_way
        || !starts_bare
        || !green.spec.is_stateful()
        || blue.spec.initial_savepoint().is_some_and(|path| green.restore_point() == Some(path))
    {
        return None;
    }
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

/// Flink names a savepoint after the first digits of the job that it was taken of.
fn source_job(path: &str) -> Option<&str> {
    path.trim_end_matches('/').rsplit('/').next()?.strip_prefix("savepoint-")?.split('-').next()
}

impl ParentFacts<'_> {
    /// Whether `child` was handed one savepoint and restored an older one: `Some(true)` if that is certain.
    pub fn restored_stale(&self, child: &Child) -> Option<bool> {
        let (given, used) = (child.spec.initial_savepoint()?, child.status.job.upgrade_savepoint_path.as_deref()?);
        if given.replace("file:", "") == used.replace("file:", "")
            || !child.spec.is_stateful()
            || child.spec.is_suspended()
        {
            return None;
        }
        let is_own = |job: &str| child.status.job.job_id.as_ref().is_some_and(|id| id.starts_with(job));
        if source_job(used).is_some_and(|job| Some(job) == source_job(given) && !is_own(job))
            || self.was_resumed_for(child, given)
        {
            return Some(true);
        }
        // A reused leftover was created, aborted and written again, and an abort takes a whole grace period.
        let grace = self.parent.options.or_default(Timer::Grace);
        let existed_for = self.status.deadline.time()?.duration_since(child.created()?).saturating_sub(grace);
        (child.object.meta().generation >= Some(3) && existed_for >= grace).then_some(false)
    }

    /// Whether its last change of spec both resumed it and gave it this savepoint, as the Event of that change tells.
    fn was_resumed_for(&self, child: &Child, given: &str) -> bool {
        let may_be_reused =
            child.object.meta().generation >= Some(3) && self.parent.template.initial_savepoint() != Some(given);
        if !may_be_reused || self.view.is_older(child.reconciled(), EVENT_LIFETIME) {
            return false;
        }
        let events = Events::of(&self.view, &child.object).unwrap_or_default();
        let signs = ["job.state : suspended -> running".to_owned(), format!(" -> {given}")];
        events.latest(&["SpecChanged"]).is_some_and(|event| signs.iter().all(|sign| event.message.contains(sign)))
    }
}

pub fn resumed_stale_state(facts: &ParentFacts) -> Option<FixableFinding> {
    let child = facts.named()?;
    let is_certain = facts.restored_stale(child)?;
    let old = facts.other().filter(|old| facts.is_in_transition() && old.is_working());
    let (colour, given) = (child.colour, child.spec.initial_savepoint()?);
    let mut finding = facts
        .at_risk(RESUMED_STALE_STATE, format!("{colour} was left from an earlier attempt, and resumed from its own old state instead of the new savepoint (FLINK-41404)."))
        .evidence(format!("It was given {given}"))
        .evidence(format!("It restored {}", child.restore_point().unwrap_or("its HA metadata")));
    finding = match old {
        Some(old) => finding.likely_if(!is_certain).advice(start_afresh(facts, old.colour)),
        None if is_certain => {
            finding.severity = Severity::Note;
            finding.run(
                "It has processed some input twice. If that matters:",
                facts.command("restore").with(["--from", given]),
            )
        }
        None => return None,
    };
    Some(finding.into())
}

pub fn savepoint_ignored(facts: &ParentFacts) -> Option<FixableFinding> {
    let child = facts.named()?;
    let finding = deployment::causes::savepoint_ignored(child, facts.id(), &child.colour.to_string())?;
    if let Some(old) = facts.other().filter(|old| facts.is_in_transition() && old.is_working()) {
        return Some(finding.advice(start_afresh(facts, old.colour)).into());
    }
    let restore = facts.command("restore").with(["--from"]).with(child.spec.initial_savepoint());
    Some(finding.run("Start again from that savepoint. This drops the state built since:", restore).into())
}

pub fn state_not_carried(facts: &ParentFacts) -> Option<FixableFinding> {
    let template = &facts.parent.template;
    let (colour, start, source) = match facts.start() {
        Some((colour, start)) => (colour, start, facts.serving()?),
        None if facts.is_in_transition() && facts.status.trigger.is_none() => {
            let (target, old) = (facts.named()?, facts.other().filter(|old| old.is_working())?);
            let path = target.spec.initial_savepoint();
            (target.colour, Start::initial(path), Some(old).filter(|_| path == template.initial_savepoint())?)
        }
        None => return None,
    };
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
        return Some(
            facts
                .note(STATE_NOT_CARRIED, summary)
                .evidence(reason)
                .advise("If the job has state, set job.upgradeMode to savepoint.")
                .into(),
        );
    }
    let finding = facts.at_risk(STATE_NOT_CARRIED, summary).evidence(reason);
    let is_started = facts.is_in_transition() && facts.row() != Some(Row::Repatch);
    Some(
        match facts.named().filter(|_| is_started) {
            Some(_) => finding.advice([
                Advice {
                    text: format!("If that is not meant, stay on {}:", source.colour),
                    ..abort(facts, source.colour)
                },
                Advice::say("Then correct the template, with restartNonce raised."),
            ]),
            None => finding.advise(
                "If that is not meant, set job.upgradeMode to savepoint, or give the redeploy an initialSavepointPath.",
            ),
        }
        .into(),
    )
}
