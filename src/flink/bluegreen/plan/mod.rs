//! Plans a repair by trying each fix on the model: diagnose, fix, suppose it done, and diagnose again.

mod fix;
mod hazards;
pub mod record;
pub mod wake;

pub use fix::{Fix, await_gone};
use serde_json::json;

use super::causes::{self, FixableFinding};
use super::facts::ParentFacts;
use super::parent::ParentJobState;
use super::pass::Row;
use crate::analysis::advice;
use crate::analysis::controller::RepairOptions;
use crate::analysis::finding::{Cause, Severity};
use crate::analysis::plan::{Action, Hazard, HazardKind, Part, Plan, Refusal, Step};
use crate::base::error::Result;
use crate::flink::api::Colour;
use crate::flink::config::File;
use crate::flink::evidence::events::Events;
use crate::snapshot::Need;

/// More than the longest chain of fixes.
const MAX_ROUNDS: usize = 12;

pub fn plan(facts: &ParentFacts, options: &RepairOptions) -> Result<Plan> {
    let empty = Plan::new(facts.id(), facts.parent.object.meta().uid.clone());
    let mut planner = Planner { before: facts, options, plan: empty.clone() };
    planner.run()?;
    if let Some(refusal) = planner.used_name() {
        return Ok(Plan { refusals: vec![refusal], ..empty });
    }
    super::family(facts).extend_plan(&mut planner.plan, options);
    Ok(planner.plan)
}

/// Asks early for what a plan reads beyond a diagnosis, so that the offer of it is planned once and not twice.
pub fn prefetch(facts: &ParentFacts) {
    for colour in Colour::BOTH {
        let id = colour.child_of(facts.id());
        match facts.child(colour) {
            Some(child) if child.is_working() => facts.view.prefetch(Need::Get(File::location(&id))),
            Some(_) => {}
            None => drop(Events::of_last_named(&facts.view.tentative(), &id)),
        }
    }
}

struct Planner<'a> {
    before: &'a ParentFacts<'a>,
    options: &'a RepairOptions,
    plan: Plan,
}

impl<'a> Planner<'a> {
    fn run(&mut self) -> Result<()> {
        let found = causes::find(self.before);
        hazards::refuse_if_unsafe(self.before, &found)?;
        for _ in 0..MAX_ROUNDS {
            let facts = self.facts()?;
            let faults = causes::find(&facts);
            let mut fixes: Vec<_> = faults.iter().flat_map(|fault| self.fixes_for(fault)).collect();
            fixes.sort();
            let needs_wake = fixes.contains(&Fix::Wake) || self.edits_status() || wake::has_unseen_edit(&facts);
            match fixes
                .iter()
                .find_map(|fix| fix.steps(&facts, self.options.started).ok().filter(|steps| !steps.is_empty()))
            {
                Some(steps) => self.add(&facts, steps)?,
                None if !needs_wake || !wake::is_asleep(&facts) => break,
                // Unless the parent is FAILING, a change that meets a child which is not ready is dropped.
                None if facts.row() == Some(Row::Drop) => {
                    let failing = json!({"jobStatus": {"state": ParentJobState::Failing.to_string()}});
                    self.add(
                        &facts,
                        fix::edit(
                            &facts,
                            &failing,
                            "Sets FAILING, so that the operator holds the change until the child is ready.",
                        ),
                    )?;
                }
                None => {
                    self.add(&facts, Vec::from_iter(wake::step(&facts)))?;
                    break;
                }
            }
        }
        let after = self.facts()?;
        let left = causes::find(&after);
        if self.plan.steps.iter().any(|step| step.action != Action::AwaitGone) {
            self.add_hazards(&found, &after, &left)?;
        }
        self.account(&found, &after, left);
        Ok(())
    }

    /// The parent once the steps so far are done.
    fn facts(&self) -> Result<ParentFacts<'a>> {
        self.before.again(&self.plan.outcome(&self.before.view))
    }

    fn fixes_for(&self, fault: &FixableFinding) -> Vec<Fix> {
        let retry = fault.retry.iter().filter(|_| self.options.retry);
        fault.fixes.iter().chain(retry).copied().filter(|_| self.is_wanted(fault.finding.cause)).collect()
    }

    /// `--only` covers the causes that its own repair passes through.
    fn is_wanted(&self, cause: Cause) -> bool {
        let origins: &[Cause] = match cause {
            causes::ACTIVE_CHILD_SUSPENDED => &[
                causes::GREEN_STRANDED,
                causes::ABORTED_AFTER_CUTOVER,
                causes::BOTH_CHILDREN_SUSPENDED,
                causes::FIRST_DEPLOY_ABORTED,
            ],
            causes::ABORTED_CHANGE_NOT_RETRIED => &[causes::SUSPENDED_TARGET_PROMOTED],
            causes::STATUS_CORRUPT => &[causes::GREEN_STRANDED],
            _ => &[],
        };
        self.options.include(cause) || origins.iter().any(|origin| self.options.include(*origin))
    }

    fn edits_status(&self) -> bool {
        self.plan.steps.iter().any(is_status_edit)
    }

    /// Adds steps, each with what the controller does once it sees it. Status edits in a row become one write.
    fn add(&mut self, facts: &ParentFacts, steps: Vec<Step>) -> Result<()> {
        for step in steps {
            let is_pending = facts.start().is_some() || !facts.is_active();
            if step.action == Action::Delete && is_pending {
                let why = "A change is pending, and the operator may start it while the deleted child is still terminating. That window cannot be \
                           closed; the transition would then lose its target, and need another repair.";
                self.plan.hazards.push(Hazard { kind: HazardKind::PendingTransition, why: why.to_owned() });
            }
            let step = match self.plan.steps.pop_if(|last| is_status_edit(last) && is_status_edit(&step)) {
                Some(earlier) => combine(&earlier, &step),
                None => step,
            };
            let is_wait = step.action == Action::AwaitGone;
            self.plan.steps.push(step);
            let after = self.facts()?;
            if let Some(step) = self.plan.steps.last_mut().filter(|_| !is_wait) {
                (step.then, step.consequence) = (after.next_pass(), after.consequence());
            }
        }
        Ok(())
    }

    /// Says which faults the plan ends, and what the user can do about the others.
    fn account(&mut self, found: &[FixableFinding], after: &ParentFacts, mut left: Vec<FixableFinding>) {
        let wakes = self.plan.steps.iter().any(|step| step.wakes);
        let is_ended_by_waking =
            |fault: &FixableFinding| wakes && fault.fixes.iter().chain(&fault.retry).any(|fix| *fix == Fix::Wake);
        left.retain(|fault| !is_ended_by_waking(fault));
        let is_left = |cause| left.iter().any(|fault| fault.finding.cause == cause && fault.finding.is_fault());
        let faults = found.iter().filter(|fault| fault.finding.is_fault()).map(|fault| fault.finding.cause);
        self.plan.fixes = faults.filter(|cause| !self.plan.steps.is_empty() && !is_left(*cause)).collect();
        let mut lists = Vec::new();
        for fault in left {
            let why_not =
                self.fixes_for(&fault).into_iter().find_map(|fix| fix.steps(after, self.options.started).err());
            let finding = fault.finding;
            let why = [finding.summary.clone()]
                .into_iter()
                .chain(why_not.map(|error| error.message))
                .collect::<Vec<_>>()
                .join(" ");
            if self.plan.steps.is_empty() && finding.is_fault() && self.options.include(finding.cause) {
                self.plan.refusals.push(Refusal { cause: Some(finding.cause), why, remedy: finding.remedy });
            } else if !self.plan.steps.is_empty()
                && (finding.severity != Severity::Note || self.plan.fixes.contains(&finding.cause))
            {
                self.plan.remaining.push(format!("{why} ({})", finding.cause.id));
                lists.push(finding.remedy);
            }
        }
        self.plan.afterwards = advice::merge(lists.iter().map(Vec::as_slice));
    }
}

fn is_status_edit(step: &Step) -> bool {
    matches!(step.action, Action::Patch { part: Part::Status, .. })
}

fn combine(earlier: &Step, later: &Step) -> Step {
    let fields = [earlier, later].into_iter().filter_map(|step| match &step.action {
        Action::Patch { patch, .. } => patch["status"].as_object().cloned(),
        _ => None,
    });
    let status: serde_json::Value = fields.flatten().collect();
    Step::patch(&earlier.object, Part::Status, json!({"status": status}), format!("{} {}", earlier.why, later.why))
}
