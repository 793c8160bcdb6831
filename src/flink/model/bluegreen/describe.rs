//! Says in sentences what the Blue/Green controller does next.

use std::fmt;

use super::decide::Class;
use super::facts::ParentFacts;
use super::pass::{Obstacle, Pass, Row};
use crate::analysis::preview::Start;
use crate::base::time;
use crate::flink::api::Colour;
use crate::flink::api::parent::{Phase, State};
use crate::flink::api::timers::Timer;

impl ParentFacts<'_> {
    /// What the controller does next, in words that stay true while a plan is read and carried out.
    pub fn next_pass(&self) -> String {
        let Some(pass) = &self.pass else {
            return match &self.status.phase {
                Phase::Unknown(state) => format!("Not known: the state {state} is newer than this plugin."),
                _ => "Not known: that depends on the children, which were not read.".to_owned(),
            };
        };
        if let Some(obstacle) = pass.obstacle {
            return obstructed(pass, obstacle);
        }
        let colour = self.status.state().map_or(Colour::Blue, State::colour);
        let other = colour.other();
        let start = self.start().map(|(_, start)| start.to_string()).unwrap_or_default();
        let old = if self.other().is_some() { format!(" and {other} is deleted") } else { String::new() };
        match pass.row {
            Row::Initialize => "The operator initializes the status, then deploys blue.".to_owned(),
            Row::AwaitResume => "Nothing, until job.state is set to running.".to_owned(),
            Row::FirstDeploy if self.child(Colour::Green).is_some() => {
                format!("The operator deploys blue{start}, then deletes green.")
            }
            Row::FirstDeploy => format!("The operator deploys blue{start}."),
            Row::Dormant if self.status.failure().is_none() => "Nothing, whatever the template says.".to_owned(),
            Row::SuspendOrResume if self.parent.template.is_suspended() => format!("The operator suspends {colour}."),
            Row::SuspendOrResume => {
                format!("The operator resumes {colour} with the current template{start}, under a new deadline.")
            }
            Row::Drop => {
                format!("The operator marks the change as done without deploying it, because {colour} is not ready.")
            }
            Row::Hold => {
                format!("Nothing until {colour} is ready; the operator then deploys the held change by itself.")
            }
            Row::TriggerSavepoint => format!(
                "The operator takes a savepoint of {colour}, starts {other}{start}, and deletes {colour} once {other} is ready."
            ),
            Row::PollSavepoint if self.class == Some(Class::Transition) => {
                format!("The operator waits for {colour}'s savepoint, with no deadline, then starts {other}{start}.")
            }
            Row::PollSavepoint => format!("The operator waits for {colour}'s savepoint, with no deadline."),
            Row::StartTransition | Row::Redeploy => {
                format!("The operator starts {other}{start}, and deletes {colour} once {other} is ready.")
            }
            Row::Repatch if self.looping.is_some() => {
                format!("The operator replaces {colour} again and moves the deadline, without end.")
            }
            Row::PatchInPlace | Row::Repatch => {
                format!("The operator writes the whole template into {colour}, in place{start}.")
            }
            Row::FinishSuspended => format!("The operator makes {colour} the active child, suspended."),
            Row::AwaitTarget | Row::AwaitDelay | Row::DeleteOld | Row::Finish => {
                format!(
                    "The transition goes on: when {colour} is ready, it becomes active{old}. If it misses the deadline, it is suspended."
                )
            }
            Row::Abort if self.other().is_some() => format!(
                "The operator aborts, as the deadline has passed: it suspends {colour} and makes {other} active."
            ),
            Row::Abort => format!(
                "The operator aborts, as the deadline has passed: it suspends {colour}, the only child, and nothing runs."
            ),
            _ => "The operator does nothing until the template changes.".to_owned(),
        }
    }

    /// Like [`Self::next_pass`], with the time that is left in a transition.
    pub fn next(&self) -> String {
        let Some(next) = self.next_with_timing() else { return self.next_pass() };
        if self.class == Some(Class::Suspend) {
            format!("{next} The requested suspension waits for the end of the transition.")
        } else {
            next
        }
    }

    /// `None` where there is nothing to add to [`Self::next_pass`].
    fn next_with_timing(&self) -> Option<String> {
        let pass = self.pass.as_ref()?;
        if pass.obstacle.is_some() {
            return None;
        }
        let colour = self.status.state()?.colour();
        let other = colour.other();
        let left = |until| time::brief(self.view.now().duration_until(until));
        let delay = self.parent.options.or_default(Timer::Delay);
        Some(match pass.row {
            Row::AwaitTarget => {
                let deadline = self.status.deadline.time()?;
                let goal =
                    if self.named().is_some_and(|target| target.spec.is_suspended()) { "suspended" } else { "ready" };
                format!("The operator waits for {colour} to be {goal}, and aborts in {} if it is not.", left(deadline))
            }
            Row::AwaitDelay if delay.is_zero() => format!("{colour} is ready, so the operator deletes {other}."),
            Row::AwaitDelay => {
                let ready_since = self.status.ready_since.time().unwrap_or(self.view.now());
                format!("{colour} is ready. The operator deletes {other} in {}.", left(time::after(ready_since, delay)))
            }
            Row::DeleteOld if self.due().is_none() => {
                format!("The operator waits until {other} is gone, then makes {colour} active.")
            }
            Row::DeleteOld => format!("The operator deletes {other} and makes {colour} active."),
            Row::Dormant | Row::Idle if self.status.failure().is_some() => {
                "Nothing. Applying the same manifest again has no effect.".to_owned()
            }
            Row::Finish => format!("The operator makes {colour} active."),
            _ => return None,
        })
    }
}

fn obstructed(pass: &Pass, obstacle: Obstacle) -> String {
    let done = match (pass.writes, pass.row) {
        (Some(colour), _) => format!("writes {colour} and then "),
        (None, Row::TriggerSavepoint) if pass.throws => "takes another savepoint and then ".to_owned(),
        _ => String::new(),
    };
    let reason = match obstacle {
        Obstacle::Children => "because a child is missing or mislabelled",
        Obstacle::Status => "because it cannot read the status",
        Obstacle::NoJob => "because the template has no job",
        Obstacle::NeverDeployed => "because the child was never deployed",
        Obstacle::BadDuration(_) => "because a duration does not parse",
    };
    if pass.throws {
        format!("No progress. Each time it looks, the operator {done}fails {reason}, and says so only in its log.")
    } else {
        format!("The operator {done}fails {reason}.")
    }
}

/// A clause that follows "starts green".
impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undisturbed => Ok(()),
            Self::NewSavepoint => f.write_str(" from the new savepoint"),
            Self::InitialSavepoint(path) => write!(f, " from the template's initialSavepointPath ({path})"),
            Self::OwnState(Some(path)) => write!(f, " from its own earlier state ({path})"),
            Self::OwnState(None) => f.write_str(" from its own state"),
            Self::Empty => f.write_str(" with no state"),
            Self::Lost => f.write_str(" from HA data that is gone"),
        }
    }
}
