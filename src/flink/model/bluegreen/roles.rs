//! Which child is which, where the parent's status does not say so or is wrong.

use super::facts::ParentFacts;
use super::pass::Row;
use crate::flink::api::Colour;
use crate::flink::api::parent::{Failure, State};
use crate::flink::api::spec::{self, SpecChange, Weight};
use crate::flink::evidence::children::Child;

impl ParentFacts<'_> {
    /// The active child, if it is meant to run and is not being deleted.
    pub fn working_child(&self) -> Option<&Child> {
        self.named().filter(|child| self.is_active() && child.is_working())
    }

    /// A target that was created for the template, in a transition that then failed to start.
    pub fn unwatched_target(&self) -> Option<&Child> {
        let is_unwatched = self.row() == Some(Row::Idle) && self.status.failure() == Some(Failure::NotStarted);
        if !is_unwatched {
            return None;
        }
        let target = self.other()?;
        let has_the_template = target.is_working() && self.changes_from(target, &self.parent.template).is_empty();
        if has_the_template { Some(target) } else { None }
    }

    /// Whether this is the child that ran in production. If both are suspended, the one that is left from an aborted
    /// transition is the younger, and has often never run.
    pub fn holds_the_state(&self, colour: Colour) -> bool {
        let (Some(child), Some(rival)) = (self.child(colour), self.child(colour.other())) else { return false };

        if !rival.spec.is_suspended() {
            return false;
        }
        if !child.spec.is_suspended() {
            return true;
        }
        let by_age = rival.created().cmp(&child.created());
        let by_progress = has_own_state(child).cmp(&has_own_state(rival));
        // It must be ahead in one respect, and behind in neither.
        by_age.is_ge() && by_progress.is_ge() && (by_age.is_gt() || by_progress.is_gt())
    }

    /// Whether the parent's error reports the abort of a transition to this colour.
    pub fn was_aborted(&self, colour: Colour) -> bool {
        self.status.failure() == Some(Failure::Aborted)
            && self.status.error.contains(&format!("'{}'", colour.child_of(self.id()).name))
    }

    /// Whether the parent has gone back to `INITIALIZING_BLUE`, though green holds the state.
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
        let blue = self.named()?;
        let green = self.other()?;
        let is_under_way = self.status.state() == Some(State::Transitioning(Colour::Blue))
            && green.spec.is_suspended()
            && !blue.spec.is_suspended();
        let path = blue.spec.initial_savepoint();
        let starts_bare = path == self.parent.template.initial_savepoint() && blue.created() > green.created();
        let starts_where_green_stopped = path.is_some() && path == green.restore_point();
        let is_replaced = is_under_way && starts_bare && green.spec.is_stateful() && !starts_where_green_stopped;
        if is_replaced { Some(green) } else { None }
    }

    /// The active child, and the changes that the parent has marked as done and that child does not have.
    pub fn recorded_and_not_running(&self) -> Option<(&Child, Vec<SpecChange>)> {
        self.status.failure()?;
        let active = self.working_child()?;
        let undeployed = self.changes_from(active, &self.status.recorded()?.template);
        if spec::heaviest(&undeployed) > Some(Weight::Ignore) { Some((active, undeployed)) } else { None }
    }

    /// Whether a child's name, label or owner keeps the controller from finding the one that it needs.
    pub fn has_unrecognised_child(&self) -> bool {
        let Ok(children) = &self.children else { return false };
        let named = self.status.state().filter(|state| *state != State::Initializing).map(State::colour);
        !children.mislabelled.is_empty()
            || children.known.iter().any(|child| child.colour.child_of(self.id()) != *child.object.id())
            || children.unowned.iter().any(|(colour, _)| named == Some(*colour))
    }
}

/// Whether a suspended child has state of its own, beyond the savepoint that it was given.
pub fn has_own_state(child: &Child) -> bool {
    child.status.job.upgrade_savepoint_path.as_deref() != child.spec.initial_savepoint()
}

/// Whether `target` is really replacing `old`. An in-place change also has the state of a transition, and the other
/// child may then be only a leftover.
pub fn is_newer(target: &Child, old: &Child) -> bool {
    target.created() >= old.created() || target.reconciled() >= old.reconciled() || target.is_behind()
}
