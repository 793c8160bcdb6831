//! Holds each offer of `repair` against the plan that it would get, so that no report advises a refusal.

use super::advice::{Advice, RepairOffer};
use super::command::{Command, PLUGIN};
use super::controller::RepairOptions;
use super::finding::Finding;
use super::plan::Plan;
use crate::base::error::Result;
use crate::base::time::Timestamp;
use crate::snapshot::ObjectRef;

/// The plans behind the offers that were looked at, each made once.
pub struct Offers<P> {
    planner: P,
    now: Timestamp,
    plans: Vec<(RepairOffer, Plan)>,
}

impl<P: Fn(&ObjectRef, &RepairOptions) -> Result<Plan>> Offers<P> {
    pub fn new(now: Timestamp, planner: P) -> Self {
        Self { planner, now, plans: Vec::new() }
    }

    pub fn check_findings(&mut self, findings: &mut [Finding]) {
        for finding in findings {
            let had_advice = !finding.remedy.is_empty();
            self.check(&mut finding.remedy);
            if had_advice && finding.remedy.is_empty() {
                let explain = Command::kubectl([PLUGIN, "explain", finding.cause.id]);
                finding
                    .remedy
                    .push(Advice::run("There is no repair for it as things stand. This has the way out:", explain));
            }
            self.check_findings(&mut finding.because);
        }
    }

    /// Takes out the offers that would come to nothing. Where the refusal has a way out, that takes their place.
    pub fn check(&mut self, advice: &mut Vec<Advice>) {
        let mut reason = None;
        for step in std::mem::take(advice) {
            // What a command with a blank does depends on how it is filled in.
            let is_complete = step.command.as_ref().is_some_and(|command| command.blank.is_none());
            match step.offer.as_ref().filter(|offer| is_complete && !self.stands(offer)) {
                None => advice.push(step),
                Some(offer) => {
                    let refusal = self.plan(offer).refusals.iter().find(|refusal| refusal.cause.is_none());
                    let way_out = refusal.iter().flat_map(|refusal| &refusal.remedy);
                    advice.extend(way_out.filter(|step| !advice.contains(step)).cloned().collect::<Vec<_>>());
                    reason = reason.or(refusal.map(|refusal| Advice::say(&refusal.why)));
                }
            }
        }
        if advice.is_empty() {
            advice.extend(reason);
        }
    }

    /// A retry must do more than the plain repair does.
    fn stands(&mut self, offer: &RepairOffer) -> bool {
        let actions = |plan: &Plan| plan.steps.iter().map(|step| step.action.clone()).collect::<Vec<_>>();
        let own = actions(self.plan(offer));
        !own.is_empty() && (!offer.retry || own != actions(self.plan(&RepairOffer { retry: false, ..offer.clone() })))
    }

    fn plan(&mut self, offer: &RepairOffer) -> &Plan {
        let number = self.plans.iter().position(|(known, _)| known == offer).unwrap_or(self.plans.len());
        if number == self.plans.len() {
            let options = RepairOptions { only: Vec::from_iter(offer.only), retry: offer.retry, started: self.now };
            let plan = (self.planner)(&offer.subject, &options);
            self.plans.push((offer.clone(), plan.unwrap_or_else(|why| Plan::new(&offer.subject, None).refused(&why))));
        }
        &self.plans[number].1
    }
}
