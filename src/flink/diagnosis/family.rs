//! What a parent's children add to its diagnosis and its repair.

use serde_json::json;

use super::conflict;
use super::examine::{check_next_deploy, examine, examine_with};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::diagnosis::Diagnosis;
use crate::analysis::finding::{Finding, Severity, sort_worst_first};
use crate::analysis::intent::{Intent, Verb};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::Spec;
use crate::flink::causes::bluegreen::{TARGET_CANNOT_START, TARGET_UNHEALTHY};
use crate::flink::causes::config::ConfigReview;
use crate::flink::causes::job as causes;
use crate::secrets::Secrets;
use crate::snapshot::ObjectRef;

/// The advice to postpone an abort moves the deadline by this much.
const EXTENSION: SignedDuration = SignedDuration::from_mins(15);

/// A parent's children, and the part that each of them plays.
pub struct Family<'a> {
    /// Its subject is the parent.
    pub review: ConfigReview<'a>,
    pub template: &'a Spec,
    pub children: Vec<&'a Resource>,
    pub target: Option<AwaitedChild<'a>>,
    /// Whether a transition is under way, with the old colour still at work.
    pub has_old_colour: bool,
    /// A target that reads ready, while the old colour runs on for the deletion delay.
    pub heir: Option<&'a ObjectRef>,
    /// The active child, if it is not ready. Until it is, the operator passes no edit on.
    pub blocking: Option<&'a ObjectRef>,
    /// Whether the last transition was aborted, which is then why a child is suspended.
    pub was_aborted: bool,
}

/// The child that a transition is waiting for.
pub struct AwaitedChild<'a> {
    pub child: &'a Resource,
    pub deadline: Timestamp,
}

impl Family<'_> {
    /// Nests the causes of children that are not well under the leading finding, and adds the others beside it.
    pub fn explain(&self, diagnosis: &mut Diagnosis) {
        let mut beside = Vec::new();
        for child in &self.children {
            let findings = self.findings_of(child);
            beside.extend(self.nest(&mut diagnosis.findings, child, findings));
        }
        diagnosis.findings.extend(beside);
        if self.has_old_colour {
            conflict::explain(diagnosis);
        }
        let running = self.children.iter().copied().find(|child| child.is_ready());
        check_next_deploy(&self.review, self.template, running, &mut diagnosis.findings);
        sort_worst_first(&mut diagnosis.findings);
    }

    fn findings_of(&self, child: &Resource) -> Vec<Finding> {
        let review = self.review_of(child);
        let mut findings = if self.was_aborted && child.is_paused() {
            examine_with(&review, child, causes::before_suspension)
        } else {
            examine(&review, child)
        };
        if self.is_abandoned(child) {
            findings.retain(|finding| !causes::NEED_A_REDEPLOY.contains(&finding.cause));
        }
        if self.has_old_colour {
            findings.iter_mut().for_each(drop_rollback);
        }
        self.offer_an_end(child, &mut findings);
        findings
    }

    /// Nests a child's `findings` under the parent's finding that they explain, which is added if need be. Returns
    /// those that explain none, and belong beside the parent's.
    fn nest(&self, of_parent: &mut Vec<Finding>, child: &Resource, mut findings: Vec<Finding>) -> Vec<Finding> {
        let is_stuck = findings.iter().any(|finding| finding.severity == Severity::Stuck);
        let is_outage = is_stuck && self.is_alone(child);
        let is_healthy = child.is_at_rest() && !child.is_paused();
        let mut leading = of_parent.first_mut().filter(|leading| leading.is_fault() && !is_healthy);
        if let Some(leading) = &mut leading
            && findings.is_empty()
        {
            show_error(leading, child);
        } else if let Some(leading) = &mut leading
            && leading.severity == Severity::Stuck
        {
            leading.because.extend(findings);
        } else if is_stuck && let Some(target) = self.target_that_is(child) {
            let severity = if is_outage { Severity::Stuck } else { Severity::AtRisk };
            of_parent.insert(0, Finding { severity, ..self.cannot_start(target, findings) });
        } else if is_stuck && !is_outage && self.heir == Some(child.object.id()) {
            of_parent.insert(0, self.unhealthy_heir(findings));
        } else if let Some(leading) = leading {
            if is_outage {
                leading.severity = Severity::Stuck;
                leading.since = findings[0].since;
            }
            leading.because.extend(findings);
        } else {
            if !is_outage {
                // While another child does the work, this one's trouble is only a risk.
                for finding in &mut findings {
                    finding.severity = finding.severity.max(Severity::AtRisk);
                }
            } else if child.is_ready() {
                let caution = "A template edit that meets the job in a restart is dropped. Follow yours with `kubectl bluegreen wait`.";
                findings[0].remedy.push(Advice::say(caution).to(Purpose::Precaution));
            }
            return findings;
        }
        Vec::new()
    }

    fn action(&self, verb: Verb) -> Command {
        Command::action(self.review.subject, Intent::to(verb))
    }

    fn review_of(&self, child: &Resource) -> ConfigReview<'_> {
        if self.blocking != Some(child.object.id()) {
            return ConfigReview { ..self.review };
        }
        ConfigReview {
            spec_place: "the child's own spec (in the parent's template only once it is ready)",
            ..self.review
        }
    }

    /// Whether it is an aborted target beside a child that carries on. Such a child should be deleted, not redeployed.
    fn is_abandoned(&self, child: &Resource) -> bool {
        self.was_aborted
            && child.spec.is_suspended()
            && self.children.iter().any(|other| other.is_ready() && !other.spec.is_suspended())
    }

    /// Whether no other child does the work in its place.
    fn is_alone(&self, child: &Resource) -> bool {
        let mut others = self.children.iter().filter(|other| other.object.id() != child.object.id());
        !child.object.is_terminating() && others.all(|other| other.is_processing() == Some(false))
    }

    /// During the deletion delay, either colour that fails can be dropped for the other.
    fn offer_an_end(&self, child: &Resource, findings: &mut [Finding]) {
        let Some(heir) = self.heir else { return };
        if self.is_alone(child) {
            return;
        }
        let run = |text, verb| Advice::run(text, self.action(verb)).to(Purpose::Hold);
        if heir == child.object.id() {
            let failover =
                findings.iter_mut().find(|finding| finding.cause == causes::JOB_FAILING && !finding.is_fault());
            if let Some(note) = failover {
                note.remedy.push(run("If the release is to blame, stay on the old colour:", Verb::Abort));
            }
        } else if let Some(fault) = findings.iter_mut().find(|finding| finding.severity == Severity::Stuck) {
            fault.remedy =
                vec![run("The new colour is ready, so the old one need not be mended. To drop it now:", Verb::Promote)];
        }
    }

    fn unhealthy_heir(&self, because: Vec<Finding>) -> Finding {
        let summary = "The new colour reads ready, so the operator will delete the old one all the same.";
        let keep = Advice::run("Stay on the old colour:", self.action(Verb::Abort));
        let finding = Finding::new(TARGET_UNHEALTHY, Severity::Stuck, self.review.subject, summary)
            .since(because.first().and_then(|cause| cause.since))
            .advice([keep.to(Purpose::Hold)]);
        Finding { because, ..finding }
    }

    pub fn target_that_is(&self, child: &Resource) -> Option<&AwaitedChild<'_>> {
        self.target.as_ref().filter(|target| target.child.object.id() == child.object.id())
    }

    fn cannot_start(&self, target: &AwaitedChild, because: Vec<Finding>) -> Finding {
        let summary = format!("The new colour will not become ready as it is. {}", self.time_left(target));
        let finding = Finding::new(TARGET_CANNOT_START, Severity::AtRisk, self.review.subject, summary)
            .since(target.child.reconciled());
        let finding = if self.has_old_colour {
            // More time is no safe choice here: the longer the new colour waits, the further behind it starts.
            let abort = "Abort before you edit or mend anything, so that the next attempt starts from the old colour's \
                         present state:";
            let retry = Command::plugin("repair", self.review.subject).with(["--retry"]);
            finding.advice([
                Advice::run(abort, self.action(Verb::Abort)).to(Purpose::Hold),
                Advice::run("If the fix needs no edit of the template, make it, and then try again:", retry),
            ])
        } else {
            finding.advice([self.more_time(target)])
        };
        Finding { because, ..finding }
    }

    pub fn time_left(&self, AwaitedChild { child, deadline }: &AwaitedChild) -> String {
        let name = child.object.name();
        let left = deadline.duration_since(self.review.view.now());
        if left.is_positive() {
            format!("The operator aborts {name} in {}, at {}.", time::brief(left), time::instant(*deadline))
        } else {
            format!("The deadline has passed, so the operator aborts {name} when it next looks.")
        }
    }

    pub fn more_time(&self, target: &AwaitedChild) -> Advice {
        let text = "An edit of the template sets a new deadline. For any other fix, move it";
        let later = time::instant(time::after(target.deadline.max(self.review.view.now()), EXTENSION));
        let command = Command::patch_status(self.review.subject, &json!({"status": {"abortTimestamp": later}}));
        Advice::run(format!("{text} by {}:", time::brief(EXTENSION)), command)
    }
}

/// Shows the child's error in the short report. No check has explained it, so it is all that the user has to go on.
fn show_error(finding: &mut Finding, child: &Resource) {
    let Some(error) = child.error_message() else { return };
    match finding.evidence.iter_mut().find(|fact| fact.text(Secrets::Shown).contains(&error)) {
        Some(fact) => fact.is_background = false,
        None => finding.evidence.push(format!("{}: {error}", child.object.name()).into()),
    }
}

/// Removes the advice to roll back, which is refused during a transition. Planning the advice would show that too, but
/// a command with a blank to fill in cannot be planned.
fn drop_rollback(finding: &mut Finding) {
    finding.remedy.retain(|advice| advice.verb() != Some(Verb::Rollback));
    finding.because.iter_mut().for_each(drop_rollback);
}
