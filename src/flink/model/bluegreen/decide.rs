//! The Blue/Green controller as one pure function. `docs/operator.md` has the same table in words.

use strum::IntoStaticStr;

use super::pass::{Obstacle, Pass, Row};
use crate::base::time::{self, Timestamp};
use crate::flink::api::Colour;
use crate::flink::api::parent::{Parent, ParentJobState, Phase, State, Status, StatusTimestamp};
use crate::flink::api::spec::{self, Mode, Spec, Weight};
use crate::flink::api::timers::Timer;
use crate::flink::api::version::Release;
use crate::flink::evidence::children::{Child, Children};

/// How the controller classes the difference between `lastReconciledSpec` and the template. It never compares the
/// template with a child.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Class {
    Ignore,
    PatchChild,
    Transition,
    SavepointRedeploy,
    Suspend,
    Resume,
}

pub fn classify(record: &Spec, template: &Spec, release: Release) -> Class {
    let is_released = release > Release::Unreleased;
    if is_released && record.is_suspended() != template.is_suspended() {
        return if template.is_suspended() { Class::Suspend } else { Class::Resume };
    }
    match spec::heaviest(&spec::changes(record, template, Mode::Native)) {
        // FLINK-38517: that build compares the ignored fields, and then strips them from the record.
        None if !is_released && record.ignored_fields != template.ignored_fields => Class::PatchChild,
        None => Class::Ignore,
        Some(Weight::Ignore) => Class::PatchChild,
        Some(Weight::SavepointRedeploy) if is_released => Class::SavepointRedeploy,
        Some(_) => Class::Transition,
    }
}

/// All that a pass depends on.
pub struct ParentPassInput<'a> {
    pub parent: &'a Parent,
    pub status: &'a Status,
    /// `None` if they could not be read.
    pub children: Option<&'a Children>,
    /// `None` if there is no readable record.
    pub class: Option<Class>,
    pub release: Release,
    pub now: Timestamp,
}

impl ParentPassInput<'_> {
    /// The controller's next pass; `None` if that rests on unread children or an unknown state.
    pub fn pass(&self) -> Option<Pass> {
        let state = match self.status.phase {
            Phase::NoStatus => return Some(Pass { state: Some(State::Initializing), ..self.stay(Row::Initialize) }),
            Phase::NoState => return Some(self.throw(Row::Confused, Obstacle::Status)),
            Phase::Unknown(_) => return None,
            Phase::In(State::Initializing) => return Some(self.initializing()),
            Phase::In(state) => state,
        };
        let children = self.children?;
        if children.known.is_empty() || !children.mislabelled.is_empty() {
            return Some(self.throw(Row::Confused, Obstacle::Children));
        }
        let colour = state.colour();
        let child = children.get(colour);
        Some(match state {
            State::Savepointing(_) => self.savepointing(colour, child),
            State::Transitioning(_) => self.transitioning(colour, child, children.get(colour.other())),
            _ => self.active(colour, child),
        })
    }

    fn initializing(&self) -> Pass {
        if self.parent.template.is_suspended() && self.is_released() {
            return Pass { job_state: Some(ParentJobState::Suspended), ..self.stay(Row::AwaitResume) };
        }
        if !self.status.has_record() {
            return self.deploy(Row::FirstDeploy, Colour::Blue);
        }
        match (self.status.job_state, self.class) {
            (None, _) | (Some(ParentJobState::Failing), None) => self.throw(Row::Dormant, Obstacle::Status),
            (Some(ParentJobState::Failing), Some(class)) if class != Class::Ignore => {
                self.deploy(Row::FirstDeploy, Colour::Blue)
            }
            _ => self.stay(Row::Dormant),
        }
    }

    fn active(&self, colour: Colour, child: Option<&Child>) -> Pass {
        let Some(class) = self.class else { return self.throw(Row::NoRecord, Obstacle::Status) };
        if class == Class::Ignore {
            return self.stay(Row::Idle);
        }
        let Some(child) = child else { return self.change_while_not_ready(None) };
        if matches!(class, Class::Suspend | Class::Resume) || (child.spec.is_suspended() && self.is_released()) {
            return self.patch(Row::SuspendOrResume, child);
        }
        if !child.is_ready() {
            return self.change_while_not_ready(Some(child));
        }
        let needs_savepoint = self.parent.template.is_stateful() || !self.parent.template.has_job();
        match class {
            Class::Transition if needs_savepoint && self.status.trigger.is_none() => self.trigger_savepoint(colour),
            Class::Transition => self.start(Row::StartTransition, colour.other()),
            Class::SavepointRedeploy => self.start(Row::Redeploy, colour.other()),
            _ => self.deploy(Row::PatchInPlace, colour),
        }
    }

    /// A change that arrives while the active child is not ready is dropped. Once the parent is failing, a later
    /// change is held instead.
    fn change_while_not_ready(&self, child: Option<&Child>) -> Pass {
        if self.status.job_state == Some(ParentJobState::Failing) {
            return self.stay(Row::Hold);
        }
        if child.is_none() && !self.is_released() {
            return self.throw(Row::Drop, Obstacle::Children);
        }
        Pass { records: true, ..self.fail(Row::Drop) }
    }

    fn trigger_savepoint(&self, colour: Colour) -> Pass {
        let row = Row::TriggerSavepoint;
        if !self.parent.template.has_job() {
            return Pass { obstacle: Some(Obstacle::NoJob), ..self.fail(row) };
        }
        let triggered = Pass { state: Some(State::Savepointing(colour)), ..self.stay(row) };
        self.polling(triggered).or(self.fail(row))
    }

    fn savepointing(&self, colour: Colour, child: Option<&Child>) -> Pass {
        if child.is_none() {
            return self.throw(Row::SourceMissing, Obstacle::Children);
        }
        let ended = Pass { state: Some(State::Active(colour)), ..self.stay(Row::SavepointEnded) };
        self.polling(self.stay(Row::PollSavepoint)).or(ended)
    }

    fn transitioning(&self, colour: Colour, target: Option<&Child>, other: Option<&Child>) -> Pass {
        let Some(class) = self.class else { return self.throw(Row::NoRecord, Obstacle::Status) };
        let target = match (target, class) {
            // Only a redeploy does not first look at the target's savepoint.
            (_, Class::SavepointRedeploy) => return self.deploy(Row::Repatch, colour),
            (Some(target), Class::PatchChild | Class::Transition | Class::Resume) => {
                return self.patch(Row::Repatch, target);
            }
            (None, _) => return self.throw(Row::TargetMissing, Obstacle::Children),
            (Some(target), Class::Ignore | Class::Suspend) => target,
        };
        let is_suspending = target.spec.is_suspended() && self.is_released();
        if is_suspending && target.is_suspended() {
            return self.finish(Row::FinishSuspended, colour, ParentJobState::Suspended);
        }
        if is_suspending || !target.is_ready() {
            return self.await_target(colour, other);
        }
        if other.is_some() {
            return self.delete_old_colour(colour.other());
        }
        let finished = self.finish(Row::Finish, colour, ParentJobState::Running);
        finished.or(self.throw(Row::Finish, Obstacle::Children))
    }

    fn delete_old_colour(&self, old: Colour) -> Pass {
        let Some(delay) = self.parent.options.get(Timer::Delay) else {
            return self.throw(Row::AwaitDelay, Obstacle::BadDuration(Timer::Delay));
        };
        match self.status.ready_since {
            StatusTimestamp::Unparsable(_) => self.throw(Row::AwaitDelay, Obstacle::Status),
            StatusTimestamp::At(since) if time::after(since, delay) < self.now => {
                let deleting = Pass { deletes: Some(old), ..self.stay(Row::DeleteOld) };
                if self.release < Release::V1_16 {
                    return deleting;
                }
                let finished = self.finish(Row::DeleteOld, old.other(), ParentJobState::Running);
                Pass { deletes: Some(old), ..finished }.or(deleting)
            }
            _ => self.stay(Row::AwaitDelay),
        }
    }

    fn await_target(&self, colour: Colour, other: Option<&Child>) -> Pass {
        match self.status.deadline {
            StatusTimestamp::Unset | StatusTimestamp::Unparsable(_) => self.throw(Row::NoDeadline, Obstacle::Status),
            StatusTimestamp::At(deadline) if deadline >= self.now => self.polling(self.stay(Row::AwaitTarget)),
            // The other child's health is not checked, and a lone child of either colour leads to INITIALIZING_BLUE.
            StatusTimestamp::At(_) => {
                let state = Some(other.map_or(State::Initializing, |other| State::Active(other.colour)));
                Pass { state, suspends: Some(colour), ..self.fail(Row::Abort) }
                    .or(self.throw(Row::Abort, Obstacle::Children))
            }
        }
    }

    /// Records the template and writes a child from it. The child is written before the durations are read.
    fn deploy(&self, row: Row, colour: Colour) -> Pass {
        if !self.parent.template.has_job() {
            return self.throw(row, Obstacle::NoJob);
        }
        let bad_timer =
            [Timer::Grace, Timer::Interval].into_iter().find(|timer| self.parent.options.get(*timer).is_none());
        let pass = match bad_timer {
            Some(timer) => self.throw(row, Obstacle::BadDuration(timer)),
            None => Pass {
                state: Some(State::Transitioning(colour)),
                job_state: Some(ParentJobState::Reconciling),
                records: true,
                ..self.stay(row)
            },
        };
        Pass { writes: Some(colour), ..pass }.or(self.throw(row, Obstacle::Children))
    }

    /// Like [`Self::deploy`], after a look at the savepoint that the child has.
    fn patch(&self, row: Row, child: &Child) -> Pass {
        let has_savepoint =
            child.spec.initial_savepoint().or(child.status.job.upgrade_savepoint_path.as_deref()).is_some();
        if has_savepoint && !child.was_deployed() {
            self.throw(row, Obstacle::NeverDeployed)
        } else {
            self.deploy(row, child.colour)
        }
    }

    /// Like [`Self::deploy`], except that a failure is caught, and the record is kept although nothing came of it.
    fn start(&self, row: Row, colour: Colour) -> Pass {
        let failed = Pass { records: true, ..self.fail(row) };
        let deployed = self.deploy(row, colour);
        let Some(obstacle) = deployed.obstacle else { return deployed.or(failed) };
        let mut pass = Pass { obstacle: Some(obstacle), writes: deployed.writes, ..failed.clone() };
        // The interval is read only after the state has been set.
        if obstacle == Obstacle::BadDuration(Timer::Interval) {
            pass.state = Some(State::Transitioning(colour));
        }
        pass.or(failed)
    }

    /// `pass`, unless the controller throws when it reads the interval at which it is to look again.
    fn polling(&self, pass: Pass) -> Pass {
        if self.parent.options.get(Timer::Interval).is_some() {
            pass
        } else {
            self.throw(pass.row, Obstacle::BadDuration(Timer::Interval))
        }
    }

    fn finish(&self, row: Row, colour: Colour, job_state: ParentJobState) -> Pass {
        Pass { state: Some(State::Active(colour)), job_state: Some(job_state), ..self.stay(row) }
    }

    fn fail(&self, row: Row) -> Pass {
        Pass { job_state: Some(ParentJobState::Failing), ..self.stay(row) }
    }

    fn throw(&self, row: Row, obstacle: Obstacle) -> Pass {
        Pass { throws: true, obstacle: Some(obstacle), ..self.stay(row) }
    }

    /// A pass that changes nothing.
    fn stay(&self, row: Row) -> Pass {
        Pass {
            row,
            obstacle: None,
            throws: false,
            state: self.status.state(),
            job_state: self.status.job_state,
            records: false,
            writes: None,
            suspends: None,
            deletes: None,
            otherwise: None,
        }
    }

    fn is_released(&self) -> bool {
        self.release > Release::Unreleased
    }
}
