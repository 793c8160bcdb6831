//! Plans each command that advice offers, so that no report advises what would be refused, and each names its hazards.

use super::advice::{Advice, Purpose, RepairOffer};
use super::command::{Command, PLUGIN};
use super::finding::Finding;
use super::hazard::HazardKind;
use super::intent::Intent;
use super::plan::{Plan, Refusal};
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
        let action = command.action.as_deref().map(|(subject, intent)| Self::Action(subject.clone(), intent.clone()));
        action.or_else(|| advice.offer.clone().map(Self::Repair))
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
        let mut vacated = None;
        let mut refused_action = None;
        for mut step in std::mem::take(advice) {
            match self.hazards_of(&step) {
                Ok(hazards) => {
                    step.hazards = hazards;
                    advice.push(match vacated.take() {
                        Some(purpose) => in_place_of(step, purpose),
                        None => step,
                    });
                }
                Err(refusal) => {
                    vacated = vacated.or(Some(step.purpose).filter(|purpose| *purpose != Purpose::Otherwise));
                    reason = reason.or(refusal.as_ref().map(|refusal| Advice::say(&refusal.why)));
                    let way_out = refusal.map(|refusal| refusal.remedy).unwrap_or_default();
                    if step.is_action() {
                        refused_action = refused_action.or(Some(way_out));
                    } else {
                        self.add_standing(advice, way_out);
                    }
                }
            }
        }
        // A list that offers several actions has its way out already, as long as one of them is left.
        if let Some(mut way_out) = refused_action.filter(|_| !advice.iter().any(Advice::is_action)) {
            way_out.retain(Advice::is_action);
            self.add_standing(advice, way_out);
        }
        if advice.is_empty() {
            advice.extend(reason);
        }
    }

    /// A way out that is refused in its turn is left out, so two commands never send the user to each other.
    fn add_standing(&mut self, advice: &mut Vec<Advice>, way_out: Vec<Advice>) {
        for step in way_out {
            if let Ok(hazards) = self.hazards_of(&step)
                && !step.is_in(advice)
            {
                advice.push(Advice { hazards, ..step });
            }
        }
    }

    /// The error means that the command would come to nothing, and holds its refusal if it gives one.
    fn hazards_of(&mut self, advice: &Advice) -> Result<Vec<HazardKind>, Option<Refusal>> {
        let Some(offer) = Offer::of(advice) else { return Ok(Vec::new()) };
        let stands = match &offer {
            Offer::Repair(repair) => self.does_something(repair),
            // An action that cannot be planned from what is at hand may well be once it reads for itself.
            Offer::Action(..) => self.plan(&offer).is_unknown || self.plan(&offer).refusals.is_empty(),
        };
        let is_blind = matches!(&offer, Offer::Action(_, intent) if intent.reads_storage) && !self.sees_storage;
        let plan = self.plan(&offer);
        if !stands {
            return Err(plan.refusals.iter().find(|refusal| refusal.cause.is_none()).cloned());
        }
        let mut hazards = plan.hazard_kinds();
        // Looking on storage is what rules these out.
        hazards.retain(|kind| !(is_blind && [HazardKind::StateLoss, HazardKind::UncheckedPath].contains(kind)));
        Ok(hazards)
    }

    /// A retry must do more than the plain repair does.
    fn does_something(&mut self, offer: &RepairOffer) -> bool {
        let mut actions = |offer: RepairOffer| {
            self.plan(&Offer::Repair(offer)).steps.iter().map(|step| step.action.clone()).collect::<Vec<_>>()
        };
        let own = actions(offer.clone());
        !own.is_empty() && (!offer.retry || own != actions(RepairOffer { retry: false, ..offer.clone() }))
    }

    fn plan(&mut self, offer: &Offer) -> &Plan {
        let number = self.plans.iter().position(|(known, _)| known == offer).unwrap_or(self.plans.len());
        if number == self.plans.len() {
            self.plans.push((offer.clone(), (self.planner)(offer)));
        }
        &self.plans[number].1
    }
}

/// An alternative to a step that was taken out becomes the step itself.
fn in_place_of(step: Advice, purpose: Purpose) -> Advice {
    if step.purpose != Purpose::Otherwise {
        return step;
    }
    let mut text = step.text.trim_start_matches("Or, ").trim_start_matches("Or ").to_owned();
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    Advice { purpose, text, ..step }
}
