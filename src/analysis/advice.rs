//! What to do, as data, so that the advice of several findings can be made into one list.

use super::cause::Cause;
use super::command::Command;
use super::hazard::HazardKind;
use super::intent::Verb;
use crate::snapshot::ObjectRef;

/// One thing for the user to do, in words and perhaps as a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Advice {
    pub purpose: Purpose,
    pub text: String,
    pub command: Option<Command>,
    /// If the command is `repair`, what it asks for. The offer is withdrawn where that would be refused.
    pub offer: Option<RepairOffer>,
    /// The hazards of the command's plan, each of which the user will have to accept.
    pub hazards: Vec<HazardKind>,
}

/// What a piece of advice is for. The variants are in the order to follow, where nothing else decides it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// An alternative to the step before it, so it comes right after that.
    Otherwise,
    /// Keeps things from getting worse meanwhile.
    Hold,
    /// Looks for a cause, which is needless once a deeper finding names it.
    FindCause,
    Inspect,
    /// Clears away what would spoil the next change.
    Clear,
    Change,
    /// A rule to keep when editing while the fault lasts. It is dropped if other advice says to hold all edits.
    Precaution,
}

/// The subject and flags of a `repair` command that advice offers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RepairOffer {
    pub subject: ObjectRef,
    pub only: Option<Cause>,
    pub retry: bool,
}

impl Advice {
    pub fn say(text: impl Into<String>) -> Self {
        Self { purpose: Purpose::Change, text: text.into(), command: None, offer: None, hazards: Vec::new() }
    }

    pub fn run(text: impl Into<String>, command: Command) -> Self {
        let purpose = if command.only_reads() { Purpose::Inspect } else { Purpose::Change };
        Self { purpose, command: Some(command), ..Self::say(text) }
    }

    /// Advice to run `command`, which is a `repair`. This adds the offer's flags to it.
    pub fn repair(text: impl Into<String>, mut command: Command, offer: RepairOffer) -> Self {
        if let Some(cause) = offer.only {
            command = command.with(["--only", cause.id]);
        }
        if offer.retry {
            command = command.with(["--retry"]);
        }
        Self { purpose: Purpose::Clear, offer: Some(offer), ..Self::run(text, command) }
    }

    pub fn to(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }

    /// Whether its command is one of the plugin's actions.
    pub fn is_action(&self) -> bool {
        self.command.as_ref().is_some_and(|command| command.action.is_some())
    }

    /// The action that its command is, if it is one.
    pub fn verb(&self) -> Option<Verb> {
        let (_, intent) = self.command.as_ref()?.action.as_deref()?;
        Some(intent.verb)
    }

    pub fn is_in(&self, list: &[Self]) -> bool {
        list.iter().any(|other| self.is_same_step(other))
    }

    fn is_same_step(&self, other: &Self) -> bool {
        if self.command.is_some() {
            self.command == other.command
        } else {
            other.command.is_none() && self.text == other.text
        }
    }
}

impl RepairOffer {
    pub fn on(subject: &ObjectRef) -> Self {
        Self { subject: subject.clone(), only: None, retry: false }
    }
}

/// One list from several, the most important of which comes first. No step is in it twice, and each list keeps its own
/// order, except that holding and looking come before anything is changed.
pub fn merge<'a>(lists: impl IntoIterator<Item = &'a [Advice]>) -> Vec<Advice> {
    let steps = distinct_steps(lists);
    let holds_edits = steps.iter().any(|step| step.advice.purpose == Purpose::Hold);
    let ordered = order_of(&steps).into_iter().map(|index| steps[index].advice);
    ordered.filter(|advice| !(holds_edits && advice.purpose == Purpose::Precaution)).cloned().collect()
}

/// A step of the merged list.
struct MergedStep<'a> {
    advice: &'a Advice,
    /// The indexes of the steps that must come before it.
    comes_after: Vec<usize>,
}

fn distinct_steps<'a>(lists: impl IntoIterator<Item = &'a [Advice]>) -> Vec<MergedStep<'a>> {
    let mut steps: Vec<MergedStep> = Vec::new();
    for list in lists {
        let mut previous = None;
        for advice in list {
            let known = steps.iter().position(|step| step.advice.is_same_step(advice));
            let index = known.unwrap_or(steps.len());
            if known.is_none() {
                steps.push(MergedStep { advice, comes_after: Vec::new() });
            }
            let changes_nothing = matches!(advice.purpose, Purpose::Hold | Purpose::FindCause | Purpose::Inspect);
            if changes_nothing {
                previous = previous.or(Some(index));
            } else {
                steps[index].comes_after.extend(previous);
                previous = Some(index);
            }
        }
    }
    steps
}

/// The indexes of the steps, in the order to follow them.
fn order_of(steps: &[MergedStep]) -> Vec<usize> {
    let mut order: Vec<usize> = Vec::new();
    loop {
        let open = (0..steps.len()).filter(|index| !order.contains(index));
        let is_waiting = |index: usize| steps[index].comes_after.iter().any(|earlier| !order.contains(earlier));
        // Where two lists disagree on an order, every open step is waiting, and the purpose decides.
        let Some(next) = open.min_by_key(|&index| (is_waiting(index), steps[index].advice.purpose)) else {
            return order;
        };
        order.push(next);
    }
}

#[cfg(test)]
mod tests {
    use super::Purpose::{Change, Clear, Hold, Inspect, Otherwise, Precaution};
    use super::*;

    fn merged(lists: &[&[(&str, Purpose)]]) -> String {
        let advice =
            |list: &&[(&str, Purpose)]| list.iter().map(|(text, purpose)| Advice::say(*text).to(*purpose)).collect();
        let lists: Vec<Vec<_>> = lists.iter().map(advice).collect();
        merge(lists.iter().map(Vec::as_slice)).into_iter().map(|advice| advice.text).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_way_is_cleared_before_the_deepest_cause_is_edited_away() {
        let lists: [&[_]; 4] = [
            &[("correct", Change), ("log", Inspect)],
            &[("freeze", Hold), ("repair", Clear), ("apply", Change), ("retry", Otherwise)],
            &[("freeze", Hold), ("repair", Clear), ("tidy", Change)],
            &[("nonce", Precaution)],
        ];
        assert_eq!(merged(&lists), "freeze log repair correct apply retry tidy");
    }

    #[test]
    fn a_step_that_one_list_needs_later_waits() {
        assert_eq!(merged(&[&[("repair", Clear)], &[("restart", Change), ("repair", Clear)]]), "restart repair");
        assert_eq!(merged(&[&[("a", Change), ("b", Clear)], &[("b", Clear), ("a", Change)]]), "b a");
    }
}
