//! Judges how far a parent's template has come, by the model's step. The parent's own `RUNNING` and `FAILING` may be
//! out of date.

use super::{gate, job, pod_rows};
use crate::analysis::progress::{Gate, Progress, Stage, TreeNode, Until};
use crate::base::time;
use crate::flink::api::Colour;
use crate::flink::api::parent::{Failure, ParentJobState, State};
use crate::flink::api::resource::JobState;
use crate::flink::api::timers::Timer;
use crate::flink::causes::bluegreen::{edit_in_transition, resumed_stale_state};
use crate::flink::diagnosis::bluegreen::{branch, family};
use crate::flink::evidence::children::Child;
use crate::flink::model::bluegreen::{Class, ParentFacts, Row};

pub fn progress(facts: &ParentFacts, gate: &Gate) -> Progress {
    let state = facts.status.state().map(|state| state.to_string()).unwrap_or_default();
    let mut tree = Vec::new();
    for colour in Colour::BOTH {
        if let Some(branch) = branch(facts, colour) {
            tree.push(TreeNode { branch, leaves: pod_rows::of(&facts.view, &colour.child_of(facts.id())) });
        }
    }
    Progress { state, tree, ..judge(facts, gate) }
}

fn judge(facts: &ParentFacts, gate: &Gate) -> Progress {
    if let Err(why) = &facts.children {
        return Progress::new(Stage::Unknown, format!("The children could not be read: {why}"));
    }
    let Some(step) = &facts.pass else { return Progress::new(Stage::Unknown, facts.next_pass()) };
    if step.obstacle.is_some() || facts.looping.is_some() {
        return Progress::failed(facts.next_pass());
    }
    let colour = facts.status.state().map_or(Colour::Blue, State::colour);
    let other = colour.other();
    let delay = facts.parent.options.or_default(Timer::Delay);
    if matches!(step.row, Row::AwaitDelay | Row::DeleteOld | Row::Finish)
        && facts.class == Some(Class::Ignore)
        && let Some(target) = facts.named()
    {
        let progress = gated(facts, target, gate);
        if progress.stage == Stage::Failed || progress.stage == Stage::Unknown || gate.until == Until::Ready {
            return progress;
        }
    }
    match (step.row, facts.named()) {
        (Row::Idle, Some(active)) => at_rest(facts, active, gate),
        (Row::Idle, None) => Progress::failed(format!("{colour}, the active child, is gone.")),
        (Row::Dormant, _) => Progress::failed(why_not(facts)),
        (Row::AwaitResume, _) if facts.status.job_state == Some(ParentJobState::Suspended) => suspended(facts),
        (Row::Hold, None) => Progress::failed(format!("The change is held until {colour} is ready, and it is gone.")),
        (Row::Hold, Some(active)) => held(facts, active, colour),
        (Row::TriggerSavepoint, _) if facts.gave_up_on_savepoint() => {
            Progress::failed(format!("The operator could not trigger a savepoint of {colour}."))
        }
        (Row::PollSavepoint, _) => Progress::under_way(format!("Taking a savepoint of {colour}.")),
        (Row::StartTransition | Row::Redeploy, _) => Progress::under_way(format!("Starting {other}.")),
        // Until the operator has reconciled, a target may still become ready after the deadline.
        (Row::AwaitTarget | Row::Abort, Some(target)) => {
            let progress = gated(facts, target, gate);
            if progress.stage == Stage::Failed && facts.class == Some(Class::Ignore) {
                return progress;
            }
            Progress::under_way(progress.step).until("abort", facts.status.deadline.time())
        }
        (Row::AwaitDelay, _) if delay.is_positive() => {
            Progress::under_way(format!("{colour} is ready, and {other} runs on for the deletion delay."))
                .until("cutover", facts.status.ready_since.time().map(|since| time::after(since, delay)))
        }
        (Row::AwaitDelay | Row::DeleteOld, _) => Progress::under_way(format!("{colour} is ready. Deleting {other}.")),
        (Row::Finish | Row::FinishSuspended, _) => Progress::under_way(format!("Making {colour} the active child.")),
        _ => Progress::under_way("Waiting for the operator to take up the change."),
    }
}

/// The operator holds the change until the active child is ready, so the wait goes on only while that may happen.
fn held(facts: &ParentFacts, active: &Child, colour: Colour) -> Progress {
    let of_child = job::judge(facts.given, &facts.view, active, &colour.to_string());
    if of_child.stage == Stage::UnderWay {
        Progress::under_way(format!("The change is held until {colour} is ready; it is {}.", active.condition()))
    } else {
        Progress::failed(format!("The change is held until {colour} is ready. {}", of_child.step))
    }
}

/// The controller has nothing left to do, so the active child has the template now or never.
fn at_rest(facts: &ParentFacts, active: &Child, gate: &Gate) -> Progress {
    if !facts.changes_from(active, &facts.parent.template).is_empty() {
        return Progress::failed(why_not(facts));
    }
    let progress = gated(facts, active, gate);
    if progress.stage == Stage::Done && active.spec.is_suspended() { suspended(facts) } else { progress }
}

fn gated(facts: &ParentFacts, child: &Child, gate: &Gate) -> Progress {
    let progress = gate::judge(&family(facts).review, child, &child.colour.to_string(), gate);
    if !child.is_ready() {
        return progress;
    }
    for fault in [resumed_stale_state(facts), edit_in_transition(facts)].into_iter().flatten() {
        if !gate.accepted.contains(&fault.finding.cause) {
            return Progress::failed(fault.finding.summary);
        }
    }
    progress
}

/// A suspension leaves a second child as it is, so both children have to be looked at.
fn suspended(facts: &ParentFacts) -> Progress {
    let mut running = Colour::BOTH.into_iter().filter_map(|colour| facts.child(colour));
    match running.find(|child| child.job_state() == JobState::Running) {
        None => Progress::done("Suspended, as asked."),
        Some(child) if !child.is_working() => Progress::under_way(format!("Waiting for {} to stop.", child.colour)),
        Some(child) => Progress::failed(format!("The parent is suspended, but {} runs on.", child.colour)),
    }
}

fn why_not(facts: &ParentFacts) -> &'static str {
    match facts.status.failure() {
        Some(Failure::Aborted) => "The operator aborted the change, and does not try it again.",
        Some(Failure::NotReady) => "The operator recorded the change without deploying it.",
        Some(Failure::NotStarted) => "The transition failed to start, and the operator does not try it again.",
        _ => "The template is not what runs, and the operator is not going to deploy it.",
    }
}
