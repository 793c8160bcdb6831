//! The child that the parent writes next, and what its own controller then makes of it.

use super::decide::Class;
use super::facts::ParentFacts;
use super::pass::Row;
use super::template::for_child;
use crate::analysis::plan::Consequence;
use crate::analysis::preview::Start;
use crate::flink::api::Colour;
use crate::flink::api::spec::Spec;
use crate::flink::evidence::children::Child;
use crate::flink::model::job::{Origin, Pass, Step, after_write};

/// Stands in a child's spec for the path of the savepoint that the transition takes.
const NEW_SAVEPOINT: &str = "the new savepoint";

/// A write to a child that has been deployed before.
pub struct Rewrite<'c> {
    pub child: &'c Child,
    pub spec: Spec,
    pub pass: Pass,
}

impl Rewrite<'_> {
    pub fn is_given_a_new_savepoint(&self) -> bool {
        self.spec.initial_savepoint() == Some(NEW_SAVEPOINT)
    }
}

impl ParentFacts<'_> {
    /// The child that the pending change goes to, and what it starts from.
    pub fn start(&self) -> Option<(Colour, Start)> {
        let colour = self.colour_to_write()?;
        let template = &self.parent.template;
        if template.is_suspended() {
            return Some((colour, Start::Undisturbed));
        }
        let start = match self.rewrite() {
            Some(rewrite) => match rewrite.pass.outcome() {
                Step::Redeploy(_) if rewrite.is_given_a_new_savepoint() => Start::NewSavepoint,
                // It is the child's own savepoint, and not the parent's.
                Step::Upgrade(_, Origin::NewSavepoint) | Step::Hold(_) => Start::OwnState(None),
                Step::Fail(_) => Start::Lost,
                step => step.origin().map(Origin::start).unwrap_or_default(),
            },
            None if self.hands_over_a_savepoint() => Start::NewSavepoint,
            None => Start::initial(template.initial_savepoint()),
        };
        Some((colour, start))
    }

    /// What a user agrees to by letting the controller make its next pass. The last rows of a transition count as one,
    /// because the transition may move on while the user reads the plan.
    pub fn consequence(&self) -> Option<Consequence> {
        let row = match self.row()? {
            Row::AwaitDelay | Row::DeleteOld | Row::Finish => Row::AwaitTarget,
            row => row,
        };
        Some(Consequence { pass: row.into(), start: self.start().map(|(_, start)| start) })
    }

    /// The write that the next pass leads to, if it goes to a child that has been deployed before.
    pub fn rewrite(&self) -> Option<Rewrite<'_>> {
        let child = self.child(self.colour_to_write()?).filter(|child| child.was_deployed())?;
        let spec = self.spec_for(child);
        let pass = after_write(self.given, &self.view, child, spec.clone());
        Some(Rewrite { child, spec, pass })
    }

    fn colour_to_write(&self) -> Option<Colour> {
        if self.awaits_savepoint() { Some(self.status.state()?.colour().other()) } else { self.pass.as_ref()?.writes }
    }

    fn awaits_savepoint(&self) -> bool {
        matches!(self.row(), Some(Row::TriggerSavepoint | Row::PollSavepoint)) && self.class == Some(Class::Transition)
    }

    fn hands_over_a_savepoint(&self) -> bool {
        self.parent.template.is_stateful() && (self.awaits_savepoint() || self.row() == Some(Row::StartTransition))
    }

    /// The template, with the savepoint and the ingress that the controller puts into it.
    fn spec_for(&self, child: &Child) -> Spec {
        let is_patch = self.row() == Some(Row::SuspendOrResume)
            || (self.row() == Some(Row::Repatch) && self.class != Some(Class::SavepointRedeploy));
        let path = if self.hands_over_a_savepoint() {
            Some(NEW_SAVEPOINT)
        } else if is_patch && self.other().is_some() {
            child.spec.initial_savepoint().or(child.status.job.upgrade_savepoint_path.as_deref())
        } else {
            None
        };
        self.parent.template.edited(|spec| {
            if let Some(path) = path
                && let Some(job) = spec.get_mut("job")
            {
                job["initialSavepointPath"] = path.into();
            }
            for_child(spec, child.colour);
        })
    }
}
