//! Plans a repair by trying each mend on the model: diagnose, mend, suppose it done, and diagnose again.

mod mend;
mod record;
mod wake;

pub use mend::Mend;
use serde_json::json;

use super::case::Case;
use super::causes::{self, Fault};
use super::outlook::Start;
use super::parent::JobState;
use super::step::Row;
use crate::domain::RepairWishes;
use crate::finding::{Advice, Cause, Confidence, Severity};
use crate::flink::Flink;
use crate::plan::{Action, Hazard, Part, Plan, Refusal, Step};
use crate::snapshot::{Object, View};

/// More than the longest chain of mends.
const MAX_ROUNDS: usize = 12;

pub fn plan(flink: &Flink, view: &View, parent: &Object, wishes: &RepairWishes) -> Plan {
    let empty = Plan::new(parent.id(), parent.meta().uid.clone());
    let mut planner = Planner { flink, view, wishes, plan: empty.clone() };
    match planner.run() {
        Ok(()) => planner.plan,
        Err(why) => empty.refused(why),
    }
}

struct Planner<'a> {
    flink: &'a Flink,
    view: &'a View<'a>,
    wishes: &'a RepairWishes,
    plan: Plan,
}

impl<'a> Planner<'a> {
    fn run(&mut self) -> Result<(), String> {
        let before = self.case()?;
        let found = causes::find(&before);
        check_ground(&before, &found)?;
        for _ in 0..MAX_ROUNDS {
            let case = self.case()?;
            let faults = causes::find(&case);
            let mut mends: Vec<_> = faults.iter().flat_map(|fault| self.mends_for(fault)).collect();
            mends.sort();
            let needs_wake = mends.contains(&Mend::Wake) || self.edits_status() || wake::has_unseen_edit(&case);
            match mends
                .iter()
                .find_map(|mend| mend.steps(&case, self.wishes.started).ok().filter(|steps| !steps.is_empty()))
            {
                Some(steps) => self.add(&case, steps)?,
                None if !needs_wake || !wake::is_asleep(&case) => break,
                // Unless the parent is FAILING, a change that meets a child which is not ready is dropped.
                None if case.row() == Some(Row::Drop) => {
                    let failing = json!({"jobStatus": {"state": JobState::Failing.to_string()}});
                    self.add(
                        &case,
                        mend::edit(
                            &case,
                            &failing,
                            "Sets FAILING, so that the operator holds the change until the child is ready.",
                        ),
                    )?;
                }
                None => {
                    self.add(&case, Vec::from_iter(wake::step(&case)))?;
                    break;
                }
            }
        }
        let after = self.case()?;
        if self.plan.steps.iter().any(|step| step.action != Action::AwaitGone) {
            self.weigh(&before, &found, &after)?;
        }
        self.account(&found, &after);
        Ok(())
    }

    /// The parent once the steps so far are done.
    fn case(&self) -> Result<Case<'a>, String> {
        let view = self.plan.outcome(self.view);
        Case::read(self.flink, &view, &crate::flink::fetch(&view, &self.plan.subject)?)
    }

    fn mends_for(&self, fault: &Fault) -> Vec<Mend> {
        let retry = fault.retry.iter().filter(|_| self.wishes.retry);
        fault.mends.iter().chain(retry).copied().filter(|_| self.is_wanted(fault.finding.cause)).collect()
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
        self.wishes.include(cause) || origins.iter().any(|origin| self.wishes.include(*origin))
    }

    fn edits_status(&self) -> bool {
        self.plan.steps.iter().any(is_status_edit)
    }

    /// Adds steps, each with what the controller does once it sees it. Status edits in a row become one write.
    fn add(&mut self, case: &Case, steps: Vec<Step>) -> Result<(), String> {
        for step in steps {
            let is_pending = case.start().is_some() || !case.is_active();
            if step.action == Action::Delete && is_pending {
                let why = "A change is pending, and the operator may start it while the leftover is still terminating. That window cannot be \
                           closed; the transition would then lose its target, and need another repair.";
                self.plan.hazards.push(Hazard { id: "pending-transition", why: why.to_owned() });
            }
            let step = match self.plan.steps.pop_if(|last| is_status_edit(last) && is_status_edit(&step)) {
                Some(earlier) => combine(&earlier, &step),
                None => step,
            };
            let is_wait = step.action == Action::AwaitGone;
            self.plan.steps.push(step);
            let outlook = if is_wait { String::new() } else { self.case()?.outlook() };
            self.plan.steps.last_mut().into_iter().for_each(|step| step.then.clone_from(&outlook));
        }
        Ok(())
    }

    /// Asks the model what the plan releases, and refuses or names whatever could do harm.
    fn weigh(&mut self, before: &Case, found: &[Fault], after: &Case) -> Result<(), String> {
        let is_released = self.edits_status() || self.plan.steps.iter().any(|step| step.wakes);
        let is_left = |cause| {
            causes::find(after).into_iter().find(|fault| fault.finding.cause == cause && fault.finding.is_fault())
        };
        let mut hazard = |id, why: String| self.plan.hazards.push(Hazard { id, why });
        if let Some((colour, start)) = after.start() {
            let is_onto_leftover = after
                .other()
                .is_some_and(|other| other.colour == colour && (other.was_deployed() || other.object.is_terminating()));
            if is_onto_leftover || is_left(causes::GREEN_STRANDED).is_some() {
                return Err(format!(
                    "Waking the operator now would start {colour}{start}. Run diagnose, and deal with the second child first."
                ));
            }
            if let Some(fault) = is_left(causes::STATE_NOT_CARRIED) {
                hazard("state-loss", fault.finding.summary);
            }
            if after.row() == Some(Row::Redeploy) && matches!(start, Start::TemplatePath(_)) {
                hazard("state-loss", format!("{colour} starts{start}, which drops all state built since then."));
            }
            if let Some(fault) = is_left(causes::UNAPPLIED_CHANGE_ARMED) {
                hazard("in-place-restart", fault.finding.summary);
            }
            let is_doubtful = |fault: &Fault| {
                fault.finding.cause == causes::ABORTED_AFTER_CUTOVER && fault.finding.confidence == Confidence::Likely
            };
            if matches!(start, Start::OwnState(_)) && found.iter().any(is_doubtful) {
                self.plan.warnings.push(format!(
                    "Nothing shows that {colour} was ever ready, so its state may be as old as its savepoint."
                ));
            }
            self.plan
                .irreversible
                .push(format!("The operator then deploys {colour}. Once that has begun, it cannot be taken back."));
        } else if after.row() == Some(Row::Abort) && after.other().is_none() && is_released {
            hazard(
                "abort",
                "The deadline has passed, so the operator suspends the only child, and nothing runs.".to_owned(),
            );
        } else if after.is_in_transition() && is_released {
            if let Some(fault) = is_left(causes::RESUMED_STALE_STATE)
                .or_else(|| is_left(causes::GREEN_STRANDED))
                .filter(|_| wake::is_asleep(after))
            {
                hazard("state-loss", fault.finding.summary);
            }
            self.plan
                .irreversible
                .push("The operator then ends the transition, by deleting the old child or by aborting.".to_owned());
        }
        if before.version.is_none() {
            self.plan
                .warnings
                .push("The operator's version is not known. These steps are safe on 1.14, 1.15 and 1.16.".to_owned());
        }
        Ok(())
    }

    /// Says which faults the plan ends, and what the user can do about the others.
    fn account(&mut self, found: &[Fault], after: &Case) {
        let wakes = self.plan.steps.iter().any(|step| step.wakes);
        let is_ended_by_waking =
            |fault: &Fault| wakes && fault.mends.iter().chain(&fault.retry).any(|mend| *mend == Mend::Wake);
        let mut left = causes::find(after);
        left.retain(|fault| !is_ended_by_waking(fault));
        let is_left = |cause| left.iter().any(|fault| fault.finding.cause == cause && fault.finding.is_fault());
        let faults = found.iter().filter(|fault| fault.finding.is_fault()).map(|fault| fault.finding.cause);
        self.plan.fixes = faults.filter(|cause| !self.plan.steps.is_empty() && !is_left(*cause)).collect();
        for fault in left {
            let why_not =
                self.mends_for(&fault).into_iter().find_map(|mend| mend.steps(after, self.wishes.started).err());
            let finding = fault.finding;
            let why = [finding.summary.clone()].into_iter().chain(why_not).collect::<Vec<_>>().join(" ");
            if self.plan.steps.is_empty() && finding.is_fault() && self.wishes.include(finding.cause) {
                self.plan.refusals.push(Refusal { cause: Some(finding.cause), why, remedy: finding.remedy });
            } else if !self.plan.steps.is_empty()
                && (finding.severity != Severity::Note || self.plan.fixes.contains(&finding.cause))
            {
                self.plan.afterwards.push(Advice::say(format!("{}: {why}", finding.cause.id)));
                self.plan.afterwards.extend(finding.remedy);
            }
        }
    }
}

/// Refuses where no plan could be trusted.
fn check_ground(case: &Case, faults: &[Fault]) -> Result<(), String> {
    let has_faults = faults.iter().any(|fault| fault.finding.is_fault());
    if case.parent.object.is_terminating() {
        return Err("The parent is being deleted.".to_owned());
    }
    if case.step.is_none() || (case.children.is_err() && case.status.has_record()) {
        let reason = case
            .children_gap()
            .map_or_else(|| case.outlook(), |gap| format!("The children could not be read: {}", gap.why));
        return Err(reason);
    }
    if let Some(outage) = case.operator_outage().filter(|_| has_faults) {
        return Err(format!(
            "The operator is not reconciling this parent: {outage}. Get it running first, then diagnose again."
        ));
    }
    match faults.iter().find(|fault| fault.finding.cause == causes::CHILD_IDENTITY_BROKEN) {
        Some(fault) if fault.finding.severity == Severity::Stuck => {
            Err(format!("{} Run diagnose for the commands that put them right.", fault.finding.summary))
        }
        _ => Ok(()),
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
