//! Plans each command that advice offers, so that no report advises what would be refused, and each names its hazards.

use super::advice::{Advice, Purpose, RepairOffer};
use super::command::Command;
use super::finding::Finding;
use super::hazard::HazardKind;
use super::intent::Intent;
use super::plan::{Action, Plan, Refusal};
use crate::snapshot::ObjectRef;

/// What a piece of advice would have the plugin do.
#[derive(Clone, PartialEq)]
pub enum Offer {
    Repair(RepairOffer),
    Action(ObjectRef, Intent),
}

/// The plans behind the offers that were looked at, each made once.
pub struct Offers<P> {
    planner: P,
    /// Whether the planner can see what a command with `--storage` will.
    sees_storage: bool,
    plans: Vec<(Offer, Plan)>,
}

impl Offer {
    fn of(advice: &Advice) -> Option<Self> {
        // What a command with a blank does depends on how it is filled in.
        let command = advice.command.as_ref().filter(|command| command.blank.is_none())?;
        match command.action.as_deref() {
            Some((subject, intent)) => Some(Self::Action(subject.clone(), intent.clone())),
            None => advice.offer.clone().map(Self::Repair),
        }
    }
}

impl<P: Fn(&Offer) -> Plan> Offers<P> {
    pub fn new(sees_storage: bool, planner: P) -> Self {
        Self { planner, sees_storage, plans: Vec::new() }
    }

    pub fn check_findings(&mut self, findings: &mut [Finding]) {
        for finding in findings {
            let had_advice = !finding.remedy.is_empty();
            self.check(&mut finding.remedy);
            if had_advice && finding.remedy.is_empty() {
                let explain = Command::explain_cause(finding.cause.id);
                let text = "There is no repair for it as things stand. This has the way out:";
                finding.remedy.push(Advice::run(text, explain));
            }
            self.check_findings(&mut finding.because);
        }
    }

    /// Removes each offer that would be refused or do nothing. If its refusal has advice, that takes its place.
    pub fn check(&mut self, advice: &mut Vec<Advice>) {
        // Why the first offer was refused. It is said if no advice is left.
        let mut first_reason = None;
        // The purpose of a step that was removed, which its alternative takes over.
        let mut vacated_purpose = None;
        // The advice in the refusal of the first action that was removed.
        let mut advice_for_refused_action = None;

        for mut step in std::mem::take(advice) {
            let refusal = match self.hazards_of(&step) {
                Ok(hazards) => {
                    step.hazards = hazards;
                    if let Some(purpose) = vacated_purpose.take() {
                        step = in_place_of(step, purpose);
                    }
                    advice.push(step);
                    continue;
                }
                Err(refusal) => refusal,
            };
            if step.purpose != Purpose::Otherwise {
                vacated_purpose.get_or_insert(step.purpose);
            }
            if let Some(refusal) = &refusal {
                first_reason.get_or_insert_with(|| Advice::say(&refusal.why));
            }
            let way_out = refusal.map(|refusal| refusal.remedy).unwrap_or_default();
            if step.is_action() {
                advice_for_refused_action.get_or_insert(way_out);
            } else {
                self.add_unless_refused(advice, way_out);
            }
        }

        // A list that offers several actions has its way out already, as long as one of them is left.
        if let Some(mut way_out) = advice_for_refused_action
            && !advice.iter().any(Advice::is_action)
        {
            way_out.retain(Advice::is_action);
            self.add_unless_refused(advice, way_out);
        }
        if advice.is_empty() {
            advice.extend(first_reason);
        }
    }

    /// Adds the steps of a way out. One that is refused too is left out, so two commands never send the user to each
    /// other.
    fn add_unless_refused(&mut self, advice: &mut Vec<Advice>, way_out: Vec<Advice>) {
        for step in way_out {
            if let Ok(hazards) = self.hazards_of(&step)
                && !step.is_in(advice)
            {
                advice.push(Advice { hazards, ..step });
            }
        }
    }

    /// The hazards of the advice's command. An error means that it would do nothing, and holds its refusal if it has
    /// one.
    fn hazards_of(&mut self, advice: &Advice) -> Result<Vec<HazardKind>, Option<Refusal>> {
        let Some(offer) = Offer::of(advice) else { return Ok(Vec::new()) };
        let is_usable = match &offer {
            Offer::Repair(repair) => self.does_something(repair),
            // An action that cannot be planned from what is at hand may still work, once it makes its own reads.
            Offer::Action(..) => self.plan(&offer).is_unknown || self.plan(&offer).refusals.is_empty(),
        };
        let will_see_more = matches!(&offer, Offer::Action(_, intent) if intent.reads_storage) && !self.sees_storage;
        let plan = self.plan(&offer);
        if !is_usable {
            return Err(plan.refusals.iter().find(|refusal| refusal.cause.is_none()).cloned());
        }
        let mut hazards = plan.hazard_kinds();
        if will_see_more {
            // The command looks on storage, which is what rules these out.
            hazards.retain(|kind| !matches!(kind, HazardKind::StateLoss | HazardKind::UncheckedPath));
        }
        Ok(hazards)
    }

    /// Whether the repair has steps. With `--retry`, they must also differ from those of the plain repair.
    fn does_something(&mut self, offer: &RepairOffer) -> bool {
        let actions = self.actions_of(offer.clone());
        if actions.is_empty() {
            return false;
        }
        !offer.retry || actions != self.actions_of(RepairOffer { retry: false, ..offer.clone() })
    }

    fn actions_of(&mut self, offer: RepairOffer) -> Vec<Action> {
        self.plan(&Offer::Repair(offer)).steps.iter().map(|step| step.action.clone()).collect()
    }

    fn plan(&mut self, offer: &Offer) -> &Plan {
        let known = self.plans.iter().position(|(known, _)| known == offer);
        let index = known.unwrap_or(self.plans.len());
        if known.is_none() {
            self.plans.push((offer.clone(), (self.planner)(offer)));
        }
        let (_, plan) = &self.plans[index];
        plan
    }
}

/// An alternative to a step that was taken out becomes the step itself.
fn in_place_of(step: Advice, purpose: Purpose) -> Advice {
    if step.purpose != Purpose::Otherwise {
        return step;
    }
    let mut text = step.text.trim_start_matches("Or, ").trim_start_matches("Or ").to_owned();
    if let Some(first_letter) = text.get_mut(..1) {
        first_letter.make_ascii_uppercase();
    }
    Advice { purpose, text, ..step }
}
