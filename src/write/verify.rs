//! Reads from one diagnosis after another whether a repair has met its goal.

use super::wait::{Reading, SETBACK_MUST_LAST};
use crate::analysis::diagnosis::{ControllerActivity, Diagnosis, Verdict};
use crate::analysis::finding::{self, Cause, Finding, Severity};
use crate::analysis::plan::{Outcome, Plan};

/// What a plan is meant to achieve, and how far that has come.
pub struct Goal {
    fixes: Vec<Cause>,
    /// The faults that the plan knew it would leave.
    foreseen: Vec<Cause>,
    signs_of_loss: &'static [Cause],
    /// Whether the faults to fix have been seen gone, so that one of them is now a relapse.
    has_cleared: bool,
    /// Whether the controller has been seen to act since the repair.
    has_moved: bool,
}

impl Goal {
    /// `afterwards` is the diagnosis that the plan's steps lead to, before the controller has reacted.
    pub fn new(plan: &Plan, afterwards: &Diagnosis) -> Self {
        let findings = finding::deepest_first(&afterwards.findings);
        Self {
            fixes: plan.fixes.clone(),
            foreseen: findings.iter().filter(|finding| finding.is_fault()).map(|fault| fault.cause).collect(),
            signs_of_loss: plan.start.as_ref().map_or(&[], |start| start.signs_of_loss),
            has_cleared: false,
            has_moved: false,
        }
    }

    /// What to tell the user while the goal is open.
    pub fn status_line(&self) -> &'static str {
        if self.has_moved {
            "It is moving again. Watching whether it gets there..."
        } else {
            "Waiting for the controller to react (Ctrl-C or --no-wait stops watching, not the repair)..."
        }
    }

    pub fn read(&mut self, diagnosis: &Diagnosis) -> Reading<Outcome> {
        if diagnosis.motion == ControllerActivity::Unknown {
            return Reading::Open(Outcome::Unknown);
        }
        let persists = diagnosis.faults().any(|finding| self.fixes.contains(&finding.cause));
        let is_setback = if persists { self.has_cleared } else { self.has_new_grave_fault(diagnosis) };
        self.has_cleared |= !persists;
        if is_setback {
            return Reading::IfItLasts(Outcome::NotHelped, SETBACK_MUST_LAST);
        }
        if persists {
            return Reading::Open(Outcome::NotHelped);
        }
        match diagnosis.motion {
            ControllerActivity::Settled if diagnosis.verdict() == Verdict::Healthy => {
                Reading::Final(Outcome::Recovered)
            }
            ControllerActivity::Settled => Reading::Final(Outcome::Partial),
            ControllerActivity::Awaited | ControllerActivity::Unknown if !self.has_moved => {
                Reading::Open(Outcome::NotHelped)
            }
            _ => {
                self.has_moved = true;
                let is_held_up = diagnosis.verdict() == Verdict::Stuck;
                Reading::Open(if is_held_up { Outcome::Partial } else { Outcome::UnderWay })
            }
        }
    }

    /// Whether the job is stuck or has lost state, for a cause that the plan did not foresee.
    fn has_new_grave_fault(&self, diagnosis: &Diagnosis) -> bool {
        let is_grave = |finding: &Finding| {
            finding.severity == Severity::Stuck || (finding.is_fault() && self.signs_of_loss.contains(&finding.cause))
        };
        let findings = finding::deepest_first(&diagnosis.findings);
        findings.iter().any(|finding| is_grave(finding) && !self.foreseen.contains(&finding.cause))
    }
}

#[cfg(test)]
mod tests {
    use super::ControllerActivity::{Awaited, Settled, UnderWay, Unknown};
    use super::Reading::{Final, IfItLasts, Open};
    use super::*;
    use crate::analysis::plan::PlannedStart;
    use crate::snapshot::Kind;

    const FIXED: Cause = Cause { id: "fixed", page: "" };
    const LEFT: Cause = Cause { id: "left", page: "" };
    const NEW: Cause = Cause { id: "new", page: "" };

    /// The last of these readings, none before which may be final.
    fn after(readings: &[(ControllerActivity, Option<Cause>)]) -> Reading<Outcome> {
        let id = Kind::DEPLOYMENT.named("jobs", "app");
        let diagnosis = |&(motion, cause): &(ControllerActivity, Option<Cause>)| Diagnosis {
            findings: Vec::from_iter(cause.map(|cause| Finding::new(cause, Severity::Stuck, &id, ""))),
            ..Diagnosis::new(&id, motion, "")
        };
        let mut goal =
            Goal::new(&Plan { fixes: vec![FIXED], ..Plan::new(&id, None) }, &diagnosis(&(Settled, Some(LEFT))));
        let mut all: Vec<_> = readings.iter().map(|reading| goal.read(&diagnosis(reading))).collect();
        let last = all.pop().unwrap();
        assert!(all.iter().all(|reading| !matches!(reading, Final(_))), "{all:?}");
        last
    }

    #[test]
    fn motion_is_no_success_while_there_is_time() {
        assert_eq!(after(&[(Awaited, None), (UnderWay, None), (Awaited, None)]), Open(Outcome::UnderWay));
        assert_eq!(after(&[(UnderWay, None), (Settled, None)]), Final(Outcome::Recovered));
        assert_eq!(after(&[(UnderWay, None), (Settled, Some(LEFT))]), Final(Outcome::Partial));
    }

    #[test]
    fn a_fault_that_returns_or_is_new_ends_the_watch_if_it_lasts() {
        for cause in [FIXED, NEW] {
            let bad = (Settled, Some(cause));
            assert_eq!(after(&[(UnderWay, None), bad]), IfItLasts(Outcome::NotHelped, SETBACK_MUST_LAST));
            assert_eq!(after(&[(UnderWay, None), bad, bad, (Settled, None)]), Final(Outcome::Recovered));
        }
    }

    #[test]
    fn a_job_that_runs_and_has_lost_state_has_not_recovered() {
        let id = Kind::DEPLOYMENT.named("jobs", "app");
        let start = PlannedStart { path: None, spec: ().into(), proof: None, signs_of_loss: &[NEW] };
        let sound = Diagnosis::new(&id, UnderWay, "");
        let mut goal = Goal::new(&Plan { start: Some(start), ..Plan::new(&id, None) }, &sound);
        let at_risk = |cause| Diagnosis {
            findings: vec![Finding::new(cause, Severity::AtRisk, &id, "")],
            ..Diagnosis::new(&id, UnderWay, "")
        };
        assert_eq!(goal.read(&at_risk(LEFT)), Open(Outcome::UnderWay));
        assert_eq!(goal.read(&at_risk(NEW)), IfItLasts(Outcome::NotHelped, SETBACK_MUST_LAST));
    }

    #[test]
    fn a_controller_that_has_not_reacted_gets_all_the_time() {
        assert_eq!(after(&[(Settled, Some(FIXED)); 5]), Open(Outcome::NotHelped));
        assert_eq!(after(&[(Awaited, None); 5]), Open(Outcome::NotHelped));
        assert_eq!(after(&[(UnderWay, None), (Unknown, None)]), Open(Outcome::Unknown));
    }
}
