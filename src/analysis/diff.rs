//! The vocabulary of `diff` and `preview`: an object against its record, or against a manifest.

pub use super::change::{Change, Stages};
use super::preview::{Preview, Reaction};
use crate::base::words::counted;
use crate::compare::PathSet;
use crate::snapshot::{NotChecked, ObjectRef};

/// How one object differs from what it is compared with.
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

impl ObjectDiff {
    pub fn new(object: &ObjectRef, summary: impl Into<String>) -> Self {
        Self {
            object: object.clone(),
            class: None,
            summary: summary.into(),
            changes: Vec::new(),
            cosmetic: Vec::new(),
            not_checked: Vec::new(),
            is_partial: false,
            preview: None,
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
        if let Some((root, mut changes)) = preview.compared.take()
            && !changes.is_empty()
        {
            let theirs: PathSet = changes.iter().map(|change| &change.difference.path).collect();
            self.cosmetic.retain(|ours| !theirs.overlaps(&ours.difference.path));
            let is_outside_root = |change: &Change| !change.difference.path.segments().starts_with(root.segments());
            changes.extend(self.changes.into_iter().filter(is_outside_root));
            self.changes = changes;
            self.summary = Self::applying(self.changes.len());
        }
        self.not_checked.append(&mut preview.not_checked);
        Self { class: preview.class, is_partial: preview.action == Reaction::Unknown, preview: Some(preview), ..self }
    }

    pub fn verdict(&self) -> DiffVerdict {
        if self.is_changed() {
            DiffVerdict::Differs
        } else if self.is_partial {
            DiffVerdict::Unknown
        } else {
            DiffVerdict::Same
        }
    }

    pub fn is_changed(&self) -> bool {
        !self.changes.is_empty()
    }
}
