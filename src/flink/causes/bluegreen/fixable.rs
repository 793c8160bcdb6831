//! A finding about a parent, together with the fixes that `repair` applies for it.

use super::fixes::Fix;
use crate::analysis::advice::{Advice, Purpose, RepairOffer};
use crate::analysis::finding::Finding;
use crate::flink::model::bluegreen::ParentFacts;

pub struct FixableFinding {
    pub finding: Finding,
    pub fixes: Vec<Fix>,
    /// The fixes that `--retry` adds.
    pub retry: Vec<Fix>,
    /// What happens next, if the operator will not take the step that the model predicts.
    pub next: Option<String>,
}

impl From<Finding> for FixableFinding {
    fn from(finding: Finding) -> Self {
        Self { finding, fixes: Vec::new(), retry: Vec::new(), next: None }
    }
}

impl FixableFinding {
    /// Offers `repair`, if one of these fixes has something that it can do.
    pub(super) fn fix(mut self, facts: &ParentFacts, text: &str, fixes: &[Fix]) -> Self {
        self.fixes.extend(fixes);
        if fixes.iter().any(|fix| fix.applies(facts)) {
            self.finding.remedy.push(Advice::repair(text, facts.command("repair"), RepairOffer::on(facts.id())));
        }
        self
    }

    /// Offers `repair --retry`.
    pub(super) fn or_retry(mut self, facts: &ParentFacts, text: &str, fixes: &[Fix]) -> Self {
        self.retry.extend(fixes);
        if facts.children.is_ok() {
            let offer = RepairOffer { retry: true, ..RepairOffer::on(facts.id()) };
            self.finding.remedy.push(Advice::repair(text, facts.command("repair"), offer).to(Purpose::Otherwise));
        }
        self
    }

    pub(super) fn advise(self, advice: impl IntoIterator<Item = Advice>) -> Self {
        Self { finding: self.finding.advice(advice), ..self }
    }
}
