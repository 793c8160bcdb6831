//! What the operator's validator or Flink would refuse of a parent's next pass. Nothing validates a parent itself.

use super::facts::ParentFacts;
use super::pass::Row;
use crate::flink::api::MAX_NAME_LENGTH;
use crate::flink::api::spec::{Spec, UpgradeMode};
use crate::flink::evidence::options::SAVEPOINT_DIRECTORY;
use crate::flink::model::job::validation::{Candidate, Objection};

impl ParentFacts<'_> {
    /// Why the next pass is bound to be refused, if it is.
    pub fn refusal(&self) -> Option<String> {
        if let Some(name) = self.overlong_name() {
            return Some(format!("{name} has more than {MAX_NAME_LENGTH} characters"));
        }
        let mut objections = if self.start().is_some() { self.objections_to_child() } else { Vec::new() };
        objections.extend(self.objection_to_savepoint());
        objections.into_iter().find(|objection| objection.is_certain).map(|objection| objection.reason)
    }

    /// The name of the child that is to be written, if it is too long.
    pub fn overlong_name(&self) -> Option<String> {
        let (colour, _) = self.start()?;
        let name = colour.child_of(self.id()).name;
        if name.len() > MAX_NAME_LENGTH { Some(name) } else { None }
    }

    /// What the validator has against a child that is made from the template.
    pub fn objections_to_child(&self) -> Vec<Objection> {
        let Some(rewrite) = self.rewrite() else { return self.candidate(&self.parent.template).objections() };
        let record = rewrite.child.record().and_then(Result::ok);
        Candidate { record: record.as_ref(), ..self.candidate(&rewrite.spec) }.objections()
    }

    /// Why the savepoint that is due cannot be taken. Its directory is read from the running child, never the template.
    pub fn objection_to_savepoint(&self) -> Option<Objection> {
        if self.row() != Some(Row::TriggerSavepoint) {
            return None;
        }
        let mut lack = self.lacks_savepoint_directory(&self.named()?.spec)?;
        // Once the operator has failed for lack of a directory, its defaults cannot hold one, even if they are unread.
        lack.is_certain |= self.status.lacked_savepoint_directory() && self.operator.is_err();
        Some(lack)
    }

    /// The objection if `spec` has no savepoint directory. In savepoint mode the validator already demands one.
    pub fn lacks_savepoint_directory(&self, spec: &Spec) -> Option<Objection> {
        if spec.upgrade_mode() == UpgradeMode::Savepoint {
            return None;
        }
        self.candidate(spec).lack(SAVEPOINT_DIRECTORY.names)
    }

    fn candidate<'c>(&'c self, spec: &'c Spec) -> Candidate<'c> {
        let accepted =
            self.serving().filter(|child| child.was_deployed() && !child.is_behind()).map(|child| &child.spec);
        Candidate { view: &self.view, id: self.id(), spec, record: None, accepted, version: self.version.clone() }
    }
}
