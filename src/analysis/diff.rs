//! The vocabulary of `diff` and `preview`: an object against its record, or against a manifest.

use serde_json::Value;

use super::preview::{Preview, Reaction};
use crate::base::words::counted;
use crate::compare::{Difference, PathSet};
use crate::snapshot::{NotChecked, ObjectRef};

pub struct ObjectDiff {
    pub object: ObjectRef,
    /// The controller's own word for the change, such as `TRANSITION`.
    pub class: Option<&'static str>,
    pub summary: String,
    pub changes: Vec<Change>,
    /// Differences that do not count, where they were asked for.
    pub cosmetic: Vec<Change>,
    pub not_checked: Vec<NotChecked>,
    /// Whether something that could not be read may differ, even if `changes` is empty.
    pub is_partial: bool,
    /// In a preview of an object that a known controller reads.
    pub preview: Option<Preview>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum DiffVerdict {
    Same,
    Differs,
    Unknown,
}

pub struct Change {
    pub difference: Difference,
    pub effect: String,
    /// The field manager that last wrote the live value.
    pub manager: Option<String>,
    pub stages: Option<Stages>,
    /// Whether no manifest declares the field, and a person's tool has written it.
    pub is_added_by_hand: bool,
}

/// A field on its way from the spec, through the record, to the job.
pub struct Stages {
    pub desired: Value,
    pub recorded: Value,
    /// `None` where nothing runs, or it could not be read.
    pub running: Option<Value>,
}

impl Change {
    pub fn new(difference: Difference, effect: impl Into<String>) -> Self {
        Self { difference, effect: effect.into(), manager: None, stages: None, is_added_by_hand: false }
    }
}

impl ObjectDiff {
    pub fn new(object: &ObjectRef, summary: impl Into<String>) -> Self {
        let (class, changes, cosmetic, not_checked, is_partial, preview) = Default::default();
        Self {
            object: object.clone(),
            class,
            summary: summary.into(),
            changes,
            cosmetic,
            not_checked,
            is_partial,
            preview,
        }
    }

    /// The summary of a preview that finds this many changes.
    pub fn applying(changes: usize) -> String {
        match changes {
            0 => "Applying it changes nothing that matters.".to_owned(),
            _ => format!("Applying it changes {} (- live, + after).", counted(changes, "field")),
        }
    }

    /// Adds a preview. Where the controller compares fields in its own way, its changes replace ours.
    pub fn with(mut self, mut preview: Preview) -> Self {
        if let Some((root, changes)) = preview.compared.take().filter(|(_, changes)| !changes.is_empty()) {
            let is_ours = |change: &Change| !change.difference.path.segments().starts_with(root.segments());
            let theirs: PathSet = changes.iter().map(|change| &change.difference.path).collect();
            self.cosmetic.retain(|ours| !theirs.overlaps(&ours.difference.path));
            self.changes = changes.into_iter().chain(self.changes.into_iter().filter(is_ours)).collect();
            self.summary = Self::applying(self.changes.len());
        }
        self.not_checked.append(&mut preview.not_checked);
        Self { class: preview.class, is_partial: preview.action == Reaction::Unknown, preview: Some(preview), ..self }
    }

    pub fn verdict(&self) -> DiffVerdict {
        match (self.is_changed(), self.is_partial) {
            (true, _) => DiffVerdict::Differs,
            (false, true) => DiffVerdict::Unknown,
            (false, false) => DiffVerdict::Same,
        }
    }

    pub fn is_changed(&self) -> bool {
        !self.changes.is_empty()
    }
}
