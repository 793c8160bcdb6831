//! Which child is which, where the parent's status does not say so or is wrong.

use super::facts::ParentFacts;
use super::pass::Row;
use crate::flink::api::Colour;
use crate::flink::api::parent::{Failure, State};
use crate::flink::api::spec::{self, SpecChange, Weight};
use crate::flink::evidence::children::Child;

impl ParentFacts<'_> {
    /// The active child, if it is there to stay and is meant to run.
    pub fn working_child(&self) -> Option<&Child> {
        self.named().filter(|child| self.is_active() && child.is_working())
    }

    /// A target that was created for the template, in a transition that then failed to start.
    pub fn unwatched_target(&self) -> Option<&Child> {
        let is_unwatched = self.row() == Some(Row::Idle) && self.status.failure() == Some(Failure::NotStarted);
        self.other().filter(|target| {
            is_unwatched && target.is_working() && self.changes_from(target, &self.parent.template).is_empty()
        })
    }

    /// Of two suspended children, whether this one ran in production. A leftover is the younger, and often never ran.
    pub fn holds_the_state(&self, colour: Colour) -> bool {
        let (Some(child), Some(rival)) = (self.child(colour), self.child(colour.other())) else { return false };

        let by_age = rival.created().cmp(&child.created());
        let by_progress = has_own_state(child).cmp(&has_own_state(rival));
        let are_both_suspended = child.spec.is_suspended() && rival.spec.is_suspended();
        if are_both_suspended {
            by_age.is_ge() && by_progress.is_ge() && by_age.then(by_progress).is_gt()
        } else {
            rival.spec.is_suspended()
        }
    }

    /// Whether the error is of an abort of this colour.
    pub fn was_aborted(&self, colour: Colour) -> bool {
        self.status.failure() == Some(Failure::Aborted)
            && self.status.error.contains(&format!("'{}'", colour.child_of(self.id()).name))
    }

    /// Whether the parent has gone back to its beginning, though green holds the state.
    pub fn has_stranded_green(&self) -> bool {
        let green = self.child(Colour::Green).filter(|green| !green.object.is_terminating());
        let has_green = green.is_some() || (self.children.is_err() && self.was_aborted(Colour::Green));
        let has_state = self.parent.template.is_stateful() || green.is_some_and(|green| green.spec.is_stateful());
        matches!(self.row(), Some(Row::Initialize | Row::AwaitResume | Row::FirstDeploy | Row::Dormant))
            && has_green
            && has_state
    }

    /// Green, if blue is starting beside it without its state. That follows an edit of a parent that has stranded green.
    pub fn green_being_replaced(&self) -> Option<&Child> {
        let (blue, green) = self.named().zip(self.other())?;
        let is_under_way = self.status.state() == Some(State::Transitioning(Colour::Blue))
            && green.spec.is_suspended()
            && !blue.spec.is_suspended();
        let path = blue.spec.initial_savepoint();
        let starts_bare = path == self.parent.template.initial_savepoint() && blue.created() > green.created();
        let starts_where_green_stopped = path.is_some() && path == green.restore_point();
        (is_under_way && starts_bare && green.spec.is_stateful() && !starts_where_green_stopped).then_some(green)
    }

    /// The active child, and the changes that the parent has marked as done and that child does not have.
    pub fn recorded_and_not_running(&self) -> Option<(&Child, Vec<SpecChange>)> {
        self.status.failure()?;
        let active = self.working_child()?;
        let undeployed = self.changes_from(active, &self.status.recorded()?.template);
        (spec::heaviest(&undeployed) > Some(Weight::Ignore)).then_some((active, undeployed))
    }

    /// Whether a child's name, label or owner keeps the controller from finding the one that it needs.
    pub fn has_unrecognised_child(&self) -> bool {
        let Ok(children) = &self.children else { return false };
        let named = self.status.state().filter(|state| *state != State::Initializing).map(State::colour);
        !children.misfits.is_empty()
            || children.known.iter().any(|child| child.colour.child_of(self.id()) != *child.object.id())
            || children.strays.iter().any(|(colour, _)| named == Some(*colour))
    }
}

/// Whether a suspended child has state of its own, beyond the savepoint that it was given.
pub fn has_own_state(child: &Child) -> bool {
    child.status.job.upgrade_savepoint_path.as_deref() != child.spec.initial_savepoint()
}

/// An in-place change beside a stray child is a transition by its state alone.
pub fn is_newer(target: &Child, old: &Child) -> bool {
    target.created() >= old.created() || target.reconciled() >= old.reconciled() || target.is_behind()
}
