//! Plans a repair by trying each fix on the model: diagnose, fix, suppose it done, and diagnose again.

mod guards;

use guards::is_status_edit;
use serde_json::json;

use super::config_file;
use crate::analysis::advice;
use crate::analysis::controller::RepairOptions;
use crate::analysis::finding::{Cause, Severity};
use crate::analysis::hazard::HazardKind;
use crate::analysis::order::ActionRefusal;
use crate::analysis::plan::{Action, Part, Plan, Refusal, Step, after_steps};
use crate::base::error::Result;
use crate::flink::api::parent::ParentJobState;
use crate::flink::causes::bluegreen::fixes::{self, Fix, wake};
use crate::flink::causes::bluegreen::{self, FixableFinding};
use crate::flink::diagnosis;
use crate::flink::model::bluegreen::{ParentFacts, Row};
use crate::flink::plans::draft::Draft;

/// A bound on the rounds of fixing, which is more than the longest chain of fixes needs.
const MAX_ROUNDS: usize = 12;

pub fn plan(facts: &ParentFacts, options: &RepairOptions) -> Result<Plan, ActionRefusal> {
    let mut planner = Planner { before: facts, options, draft: Draft::default() };
    planner.run()?;
    guards::refuse_used_name(&planner.facts()?, &planner.draft.steps)?;
    let mut draft = planner.draft;
    repair_children_first(&mut draft, facts, options);
    draft.seal(facts.given, &facts.view, &facts.parent.object)
}

/// Puts the repair of the children's ConfigMaps in front of the parent's own steps.
fn repair_children_first(draft: &mut Draft, facts: &ParentFacts, options: &RepairOptions) {
    let family = diagnosis::bluegreen::family(facts);
    let parents_steps = std::mem::take(&mut draft.steps);
    for child in &family.children {
        let before = draft.steps.len();
        config_file::add(draft, &family.review, child, options);
        if let Some(target) = family.target_that_is(child)
            && draft.steps.len() > before
        {
            draft.warnings.push(format!("{} An abort suspends it, and this repair is lost.", family.time_left(target)));
            draft.afterwards.push(family.more_time(target));
        }
    }
    draft.steps.extend(parents_steps);
}

struct Planner<'a> {
    before: &'a ParentFacts<'a>,
    options: &'a RepairOptions,
    draft: Draft,
}

impl<'a> Planner<'a> {
    fn run(&mut self) -> Result<()> {
        let found = bluegreen::find(self.before);
        guards::refuse_if_unsafe(self.before, &found)?;
        for _ in 0..MAX_ROUNDS {
            let facts = self.facts()?;
            let faults = bluegreen::find(&facts);
            let mut fixes: Vec<_> = faults.iter().flat_map(|fault| self.fixes_for(fault)).collect();
            fixes.sort();
            let needs_wake = fixes.contains(&Fix::Wake) || self.edits_status() || wake::has_unseen_edit(&facts);
            let next_steps = fixes
                .iter()
                .filter_map(|fix| fix.steps(&facts, self.options.started).ok())
                .find(|steps| !steps.is_empty());
            if let Some(steps) = next_steps {
                self.add(&facts, steps)?;
                continue;
            }
            if !needs_wake || !wake::is_asleep(&facts) {
                break;
            }
            // Unless the parent is FAILING, the operator drops a change that meets a child which is not ready.
            if facts.row() == Some(Row::Drop) {
                let failing = json!({"jobStatus": {"state": ParentJobState::Failing.to_string()}});
                let why = "Sets FAILING, so that the operator holds the change until the child is ready.";
                self.add(&facts, fixes::edit(&facts, &failing, why))?;
                continue;
            }
            self.add(&facts, Vec::from_iter(wake::step(&facts)))?;
            break;
        }
        let after = self.facts()?;
        let left = bluegreen::find(&after);
        if self.draft.steps.iter().any(|step| step.action != Action::AwaitGone) {
            guards::check_operator_reaction(&mut self.draft, &after)?;
        }
        self.report_outcome(&found, &after, left);
        Ok(())
    }

    /// The parent once the steps so far are done.
    fn facts(&self) -> Result<ParentFacts<'a>> {
        self.before.again(&after_steps(&self.before.view, &self.draft.steps))
    }

    fn fixes_for(&self, fault: &FixableFinding) -> Vec<Fix> {
        if !self.is_wanted(fault.finding.cause) {
            return Vec::new();
        }
        let mut fixes = fault.fixes.clone();
        if self.options.retry {
            fixes.extend(fault.retry.iter().copied());
        }
        fixes
    }

    /// Whether `--only` names this cause, or one whose repair leads to this cause on the way.
    fn is_wanted(&self, cause: Cause) -> bool {
        let origins: &[Cause] = match cause {
            bluegreen::ACTIVE_CHILD_SUSPENDED => &[
                bluegreen::GREEN_STRANDED,
                bluegreen::ABORTED_AFTER_CUTOVER,
                bluegreen::BOTH_CHILDREN_SUSPENDED,
                bluegreen::FIRST_DEPLOY_ABORTED,
            ],
            bluegreen::ABORTED_CHANGE_NOT_RETRIED => &[bluegreen::SUSPENDED_TARGET_PROMOTED],
            bluegreen::STATUS_CORRUPT => &[bluegreen::GREEN_STRANDED],
            _ => &[],
        };
        self.options.include(cause) || origins.iter().any(|origin| self.options.include(*origin))
    }

    fn edits_status(&self) -> bool {
        self.draft.steps.iter().any(is_status_edit)
    }

    /// Adds steps, each with what the controller does once it sees it. Status edits in a row become one write.
    fn add(&mut self, facts: &ParentFacts, steps: Vec<Step>) -> Result<()> {
        for step in steps {
            let is_pending = facts.start().is_some() || !facts.is_active();
            if step.action == Action::Delete && is_pending {
                let why = "A change is pending, and the operator may start it while the deleted child is still terminating. That window cannot be \
                           closed; the transition would then lose its target, and need another repair.";
                self.draft.hazard(HazardKind::PendingTransition, why);
            }
            let step = match self.draft.steps.pop_if(|last| is_status_edit(last) && is_status_edit(&step)) {
                Some(earlier) => combine(&earlier, &step),
                None => step,
            };
            let is_wait = step.action == Action::AwaitGone;
            self.draft.steps.push(step);
            let after = self.facts()?;
            if !is_wait && let Some(step) = self.draft.steps.last_mut() {
                step.then = after.next_pass();
                step.consequence = after.consequence();
            }
        }
        Ok(())
    }

    /// Says which faults the plan ends, and what the user can do about the others.
    fn report_outcome(&mut self, found: &[FixableFinding], after: &ParentFacts, mut left: Vec<FixableFinding>) {
        let wakes = self.draft.steps.iter().any(|step| step.wakes);
        let is_ended_by_waking =
            |fault: &FixableFinding| wakes && fault.fixes.iter().chain(&fault.retry).any(|fix| *fix == Fix::Wake);
        left.retain(|fault| !is_ended_by_waking(fault));
        let is_left = |cause| left.iter().any(|fault| fault.finding.cause == cause && fault.finding.is_fault());
        let faults = found.iter().filter(|fault| fault.finding.is_fault()).map(|fault| fault.finding.cause);
        let has_steps = !self.draft.steps.is_empty();
        self.draft.fixes = faults.filter(|cause| has_steps && !is_left(*cause)).collect();
        let mut remedies = Vec::new();
        for fault in left {
            let why_not =
                self.fixes_for(&fault).into_iter().find_map(|fix| fix.steps(after, self.options.started).err());
            let finding = fault.finding;
            let why = match why_not {
                Some(error) => format!("{} {}", finding.summary, error.message),
                None => finding.summary.clone(),
            };
            if !has_steps && finding.is_fault() && self.options.include(finding.cause) {
                self.draft.refusals.push(Refusal { cause: Some(finding.cause), why, remedy: finding.remedy });
            } else if has_steps && (finding.severity != Severity::Note || self.draft.fixes.contains(&finding.cause)) {
                self.draft.remaining.push(format!("{why} ({})", finding.cause.id));
                remedies.push(finding.remedy);
            }
        }
        self.draft.afterwards = advice::merge(remedies.iter().map(Vec::as_slice));
    }
}

/// Makes one write of two edits of the status.
fn combine(earlier: &Step, later: &Step) -> Step {
    let mut status = serde_json::Map::new();
    for step in [earlier, later] {
        if let Action::Patch { patch, .. } = &step.action
            && let Some(fields) = patch["status"].as_object()
        {
            status.extend(fields.clone());
        }
    }
    Step::patch(&earlier.object, Part::Status, json!({"status": status}), format!("{} {}", earlier.why, later.why))
}
