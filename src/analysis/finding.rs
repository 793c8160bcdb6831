//! A fault or a note, with its evidence and its advice.

use strum::IntoStaticStr;

use super::advice::{self, Advice, Purpose, RepairOffer};
pub use super::cause::Cause;
use super::command::Command;
use super::intent::Verb;
use crate::base::time::Timestamp;
use crate::secrets::Secrets;
use crate::snapshot::ObjectRef;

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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    Stuck,
    AtRisk,
    Note,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Confidence {
    Certain,
    Likely,
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub cause: Cause,
    pub severity: Severity,
    pub confidence: Confidence,
    pub object: ObjectRef,
    pub summary: String,
    pub evidence: Vec<Fact>,
    /// Deeper causes, such as a child's under its parent's.
    pub because: Vec<Finding>,
    pub remedy: Vec<Advice>,
    /// Whether the fault lies with the controller itself, and so is the same for all that it serves.
    pub is_shared: bool,
    pub since: Option<Timestamp>,
}

/// Something that was seen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fact {
    /// The text with its secrets masked.
    masked: String,
    /// The text for `--show-secrets`, where it quotes a value that only its path shows to be a secret.
    shown: Option<String>,
    /// Whether it only backs the finding up, and so is left to `--details`.
    pub is_background: bool,
}

impl Fact {
    /// A fact that quotes fields, which `text` masks by their paths.
    pub fn quoting(text: impl Fn(Secrets) -> String) -> Self {
        Self { shown: Some(text(Secrets::Shown)), ..text(Secrets::Masked).into() }
    }

    pub fn text(&self, secrets: Secrets) -> &str {
        match &self.shown {
            Some(shown) if secrets == Secrets::Shown => shown,
            _ => &self.masked,
        }
    }
}

impl<T: Into<String>> From<T> for Fact {
    fn from(text: T) -> Self {
        Self { masked: text.into(), shown: None, is_background: false }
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
            is_shared: false,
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

    pub fn evidence(self, fact: impl Into<Fact>) -> Self {
        self.evidence_from([fact])
    }

    pub fn evidence_from(mut self, facts: impl IntoIterator<Item: Into<Fact>>) -> Self {
        self.evidence.extend(facts.into_iter().map(Into::into));
        self
    }

    /// Evidence that the short report leaves out, as the summary or the tree says as much.
    pub fn background(self, facts: impl IntoIterator<Item: Into<Fact>>) -> Self {
        self.evidence_from(facts.into_iter().map(|fact| Fact { is_background: true, ..fact.into() }))
    }

    /// Marks it as a fault of the controller itself.
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    pub fn advise(self, text: impl Into<String>) -> Self {
        self.advice([Advice::say(text)])
    }

    pub fn run(self, text: impl Into<String>, command: Command) -> Self {
        self.advice([Advice::run(text, command)])
    }

    /// Whether `repair` has a plan for it, or for a cause beneath it.
    pub fn is_repairable(&self) -> bool {
        let mut deeper_offers = self.because.iter().flat_map(Self::repair_offers);
        self.repair_offers().next().is_some() || deeper_offers.any(|offer| offer.subject == self.object)
    }

    fn repair_offers(&self) -> impl Iterator<Item = &RepairOffer> {
        self.remedy.iter().filter_map(|advice| advice.offer.as_ref())
    }

    pub fn advice(mut self, advice: impl IntoIterator<Item = Advice>) -> Self {
        self.remedy.extend(advice);
        self
    }

    pub fn drop_advice(&mut self, purpose: Purpose) {
        self.remedy.retain(|advice| advice.purpose != purpose);
    }

    /// Its advice, without the search for a cause if a deeper finding names one.
    pub fn open_advice(&self) -> Vec<Advice> {
        let is_explained = self.because.iter().any(Self::is_fault);
        self.remedy.iter().filter(|advice| !(is_explained && advice.purpose == Purpose::FindCause)).cloned().collect()
    }

    /// The deepest fault beneath it, or itself if there is none.
    pub fn deepest(&self) -> &Self {
        self.because.iter().find(|deeper| deeper.is_fault()).map_or(self, Self::deepest)
    }

    pub fn is_fault(&self) -> bool {
        self.severity != Severity::Note
    }
}

/// Findings of the same severity keep their order.
pub fn sort_worst_first(findings: &mut [Finding]) {
    findings.sort_by_key(|finding| finding.severity);
}

/// Every finding and those beneath it, each after its own causes.
pub fn deepest_first(findings: &[Finding]) -> Vec<&Finding> {
    let mut all = Vec::new();
    for finding in findings {
        all.extend(deepest_first(&finding.because));
        all.push(finding);
    }
    all
}

/// The advice of all these findings as one list. The advice of notes counts only if there is no fault.
pub fn todo(findings: &[Finding]) -> Vec<Advice> {
    let all = deepest_first(findings);
    let has_faults = all.iter().any(|finding| finding.is_fault());
    let lists: Vec<Vec<_>> =
        all.into_iter().filter(|finding| finding.is_fault() == has_faults).map(Finding::open_advice).collect();
    let mut steps = advice::merge(lists.iter().map(Vec::as_slice));
    // These end a transition in opposite ways, and only an abort keeps the colour that is known to work.
    if steps.iter().any(|step| step.verb() == Some(Verb::Abort)) {
        steps.retain(|step| step.verb() != Some(Verb::Promote));
    }
    steps
}
