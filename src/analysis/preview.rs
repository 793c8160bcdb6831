//! The vocabulary of `preview`: what a controller will make of a manifest.

use strum::IntoStaticStr;

use super::change::Change;
use super::command::Command;
use super::finding::{Confidence, Finding, Severity};
use crate::compare::FieldPath;
use crate::snapshot::{NotChecked, Object, Unread};

pub struct Preview {
    pub action: Reaction,
    /// The controller's own word for the change, such as `TRANSITION`.
    pub class: Option<&'static str>,
    /// The controller and its version, or what was assumed of it.
    pub controller: String,
    pub next: String,
    pub start: Start,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// The part of the object that the controller compares in a way of its own, and what it finds changed there.
    pub compared: Option<(FieldPath, Vec<Change>)>,
    pub not_checked: Vec<NotChecked>,
}

/// What the controller does with a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Reaction {
    Nothing,
    Deploy,
    PatchInPlace,
    Rescale,
    /// Stops the job and starts it again.
    Upgrade,
    Transition,
    Redeploy,
    Suspend,
    Resume,
    Reload,
    Restart,
    /// Records the change, and never deploys it.
    Drop,
    Hold,
    Fail,
    /// The answer rests on something unread.
    Unknown,
}

/// Where a job gets its state.
#[derive(Debug, Clone, Default, PartialEq, Eq, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Start {
    /// It is not started, or only suspended.
    #[default]
    Undisturbed,
    NewSavepoint,
    InitialSavepoint(String),
    /// Its own last savepoint or checkpoint. A job that was deployed before resumes from there, whatever path it is
    /// given.
    OwnState(Option<String>),
    Empty,
    /// State that is not there, so that it does not start.
    Lost,
}

/// What the API server says to a manifest in a dry run.
pub enum Admission {
    /// The manifest has the same spec as the stored object.
    Unchanged,
    /// It is accepted without the `dropped` fields, which the schema does not know.
    Accepted {
        dropped: Vec<String>,
    },
    Refused(String),
    NotAsked(Unread),
}

/// An object as it would be stored.
pub struct Applied {
    pub object: Object,
    /// As the user wrote it, without what the live object and the server add.
    pub manifest: Object,
    pub admission: Admission,
}

impl Start {
    /// The start of a job that has no past.
    pub fn initial(path: Option<&str>) -> Self {
        path.map_or(Self::Empty, |path| Self::InitialSavepoint(path.to_owned()))
    }

    pub fn path(&self) -> Option<&str> {
        match self {
            Self::InitialSavepoint(path) => Some(path),
            Self::OwnState(path) => path.as_deref(),
            Self::Undisturbed | Self::NewSavepoint | Self::Empty | Self::Lost => None,
        }
    }
}

impl Preview {
    pub fn new(action: Reaction, next: impl Into<String>) -> Self {
        Self {
            action,
            class: None,
            controller: String::new(),
            next: next.into(),
            start: Start::Undisturbed,
            findings: Vec::new(),
            compared: None,
            not_checked: Vec::new(),
        }
    }
}

impl Finding {
    /// Raises a certain finding to stuck, if this very apply runs into it.
    pub fn stuck_if_certain(self, is_hit: bool) -> Self {
        if is_hit && self.confidence == Confidence::Certain { Self { severity: Severity::Stuck, ..self } } else { self }
    }

    /// Replaces its commands by `explain`. It is for a fault that is only in the manifest so far, where they would find
    /// nothing to act on.
    pub fn in_manifest(mut self) -> Self {
        if self.remedy.iter().all(|advice| advice.command.is_none()) {
            return self;
        }
        self.remedy.retain(|advice| advice.command.is_none());
        let explain = Command::explain_cause(self.cause.id);
        self.run("Correct it in the manifest. This says how:", explain)
    }
}
