//! The vocabulary of a diagnosis, shared by every domain.

use serde_json::Value;
use strum::IntoStaticStr;

use super::command::Command;
use crate::base::time::Timestamp;
use crate::snapshot::{NotChecked, ObjectRef};

/// A named fault. Ids are part of the interface and are never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cause {
    pub id: &'static str,
    /// The text of `docs/causes/ID.md`.
    pub page: &'static str,
}

impl Cause {
    /// Whether it is among the findings or beneath one.
    pub fn is_in(self, findings: &[Finding]) -> bool {
        findings.iter().any(|finding| finding.cause == self || self.is_in(&finding.because))
    }
}

/// Declares a constant for each cause, and `ALL`. A cause without a page does not compile. A name without an id
/// is declared elsewhere, and only takes its place in the order.
macro_rules! causes {
    ($($name:ident $(= $id:literal)?,)*) => {
        $($(pub const $name: $crate::analysis::finding::Cause = $crate::analysis::finding::Cause {
            id: $id,
            page: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/causes/", $id, ".md")),
        };)?)*
        pub const ALL: &[$crate::analysis::finding::Cause] = &[$($name),*];
    };
}
pub(crate) use causes;

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    Stuck,
    AtRisk,
    Note,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Confidence {
    Certain,
    Likely,
}

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Stuck,
    AtRisk,
    Unknown,
    Progressing,
    Healthy,
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub cause: Cause,
    pub severity: Severity,
    pub confidence: Confidence,
    pub object: ObjectRef,
    pub summary: String,
    pub evidence: Vec<String>,
    /// Deeper causes, such as a child's under its parent's.
    pub because: Vec<Finding>,
    pub remedy: Vec<Advice>,
    /// Whether `repair` has a plan for it.
    pub repairable: bool,
    pub since: Option<Timestamp>,
}

/// One thing to do, with the command that does it where there is one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Advice {
    pub text: String,
    pub command: Option<Command>,
}

impl Advice {
    pub fn say(text: impl Into<String>) -> Self {
        Self { text: text.into(), command: None }
    }

    pub fn run(text: impl Into<String>, command: Command) -> Self {
        Self { text: text.into(), command: Some(command) }
    }
}

impl Finding {
    pub fn new(cause: Cause, severity: Severity, object: &ObjectRef, summary: impl Into<String>) -> Self {
        Self {
            cause,
            severity,
            confidence: Confidence::Certain,
            object: object.clone(),
            summary: summary.into(),
            evidence: Vec::new(),
            because: Vec::new(),
            remedy: Vec::new(),
            repairable: false,
            since: None,
        }
    }

    pub fn likely(self) -> Self {
        Self { confidence: Confidence::Likely, ..self }
    }

    pub fn likely_if(self, is_doubtful: bool) -> Self {
        if is_doubtful { self.likely() } else { self }
    }

    pub fn since(self, since: Option<Timestamp>) -> Self {
        Self { since, ..self }
    }

    pub fn evidence(self, fact: impl Into<String>) -> Self {
        self.evidence_from([fact.into()])
    }

    pub fn evidence_from(mut self, facts: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(facts);
        self
    }

    pub fn advise(self, text: impl Into<String>) -> Self {
        self.advice([Advice::say(text)])
    }

    pub fn run(self, text: impl Into<String>, command: Command) -> Self {
        self.advice([Advice::run(text, command)])
    }

    /// Advises a command that is `repair` itself.
    pub fn repair(self, text: impl Into<String>, command: Command) -> Self {
        Self { repairable: true, ..self.run(text, command) }
    }

    pub fn advice(mut self, advice: impl IntoIterator<Item = Advice>) -> Self {
        self.remedy.extend(advice);
        self
    }

    pub fn is_fault(&self) -> bool {
        self.severity != Severity::Note
    }
}

/// What the controller is doing about a subject, faults aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Settled,
    /// It has a step to take and has not taken it yet.
    Awaited,
    UnderWay,
    /// The answer rests on something unread.
    Unknown,
}

/// One line of the tree under a subject.
pub type TreeRow = Vec<String>;

#[derive(Debug, Clone)]
pub struct Diagnosis {
    pub subject: ObjectRef,
    pub motion: Motion,
    /// The controller and its version, or what was assumed of it.
    pub controller: String,
    pub tree: Vec<TreeRow>,
    /// What happens if nobody does anything.
    pub next: String,
    /// The same for programs, in the domain's own terms.
    pub step: Option<Value>,
    /// Worst first, then the cause that explains the others first.
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
}

impl Diagnosis {
    pub fn new(subject: &ObjectRef, motion: Motion, next: impl Into<String>) -> Self {
        Self {
            subject: subject.clone(),
            motion,
            controller: String::new(),
            tree: Vec::new(),
            next: next.into(),
            step: None,
            findings: Vec::new(),
            not_checked: Vec::new(),
        }
    }

    /// For a subject that could not be judged at all.
    pub fn unknown(subject: &ObjectRef, why: impl Into<String>) -> Self {
        let why = why.into();
        let mut diagnosis = Self::new(subject, Motion::Unknown, format!("Not known: {why}."));
        diagnosis.not_checked.push(NotChecked { what: format!("{} {}", subject.kind.name, subject.place()), why });
        diagnosis
    }

    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_fault())
    }

    pub fn verdict(&self) -> Verdict {
        match (self.findings.iter().map(|finding| finding.severity).min(), self.motion) {
            (Some(Severity::Stuck), _) => Verdict::Stuck,
            // What was not read may be worse than the risk that was seen.
            (_, Motion::Unknown) => Verdict::Unknown,
            (Some(Severity::AtRisk), _) => Verdict::AtRisk,
            (_, Motion::Awaited | Motion::UnderWay) => Verdict::Progressing,
            (_, Motion::Settled) => Verdict::Healthy,
        }
    }
}
