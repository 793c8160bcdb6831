//! Whether a running scheduler takes an edit of its ConfigMaps in, and if not, why.

use std::collections::BTreeSet;

use super::causes::{NEAR_LIMIT, NEEDS_RESTART, SHADOWED};
use super::configmap::{self, MAX_VALUES};
use super::layers::{Layers, Slot, Tier};
use super::merged::Merged;
use super::scheduler::Scheduler;
use super::settings::READ_AT_START;
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::preview::{Preview, Reaction};
use crate::base::words::some_of;

/// Corrects a preview that takes the edit for a reload.
pub fn correct(preview: &mut Preview, scheduler: &Scheduler, after: &Merged) {
    let before = &scheduler.merged;
    let slots: BTreeSet<_> = before.values.keys().chain(after.values.keys()).collect();
    let edited = slots.into_iter().filter(|slot| before.values.get(slot) != after.values.get(slot));
    let (heard, shadowed): (Vec<_>, Vec<_>) = edited
        .partition(|slot| [before, after].iter().any(|merged| winner(merged, slot).is_none_or(|it| it == **slot)));
    let needs_restart = |slot: &&&Slot| before.hot_refresh_off.is_some() || READ_AT_START.contains(&slot.target());
    let held: Vec<_> = heard.iter().filter(needs_restart).map(|slot| &slot.key).collect();

    if heard.is_empty() {
        (preview.action, preview.next) = (Reaction::Nothing, "The scheduler goes on as it is.".to_owned());
    } else if held.len() == heard.len() {
        (preview.action, preview.next) =
            (Reaction::Hold, "The scheduler ignores the change until it is restarted.".to_owned());
    }
    if let Some((slot, winner)) = shadowed.iter().find_map(|slot| Some((slot, winner(after, slot)?))) {
        let summary = format!("The change to {slot} does nothing: {winner} wins.");
        let finding = Finding::new(SHADOWED, Severity::AtRisk, &scheduler.config_map(slot.tier), summary);
        preview.findings.retain(|known| known.cause != SHADOWED);
        preview.findings.push(finding.advise(format!("Make the change in {winner}, or remove that key.")));
    }
    if !held.is_empty() {
        let summary = format!("A change to {} takes effect only at the scheduler's next restart.", some_of(&held));
        let finding = Finding::new(NEEDS_RESTART, Severity::Note, scheduler.subject.id(), summary);
        preview.findings.push(finding.advice([scheduler.restart("After the apply, restart it:")]));
    }
}

/// Corrects a preview of a ConfigMap that the API server will not take.
pub fn refuse_if_too_large(preview: &mut Preview, after: &Scheduler) {
    let sizes = Tier::ALL.map(|tier| (tier, configmap::size(&after.merged.values, tier)));
    let Some((tier, size)) = sizes.into_iter().find(|(_, size)| *size > MAX_VALUES) else { return };
    let summary = format!("{} would hold {size} bytes, and the limit for a ConfigMap is {MAX_VALUES}.", tier.name());
    let compress = after.command(["apply", "--to", "gzip", "-f", "FILE"]).filling_in("FILE");
    let finding = Finding::new(NEAR_LIMIT, Severity::Stuck, &after.config_map(tier), summary);
    preview.findings = vec![finding.run("Store the queue config compressed:", compress)];
    (preview.action, preview.next) =
        (Reaction::Fail, "The API server refuses it, and the scheduler goes on as it is.".to_owned());
}

/// The entry that sets the same key as `slot`.
fn winner(merged: &Merged, slot: &Slot) -> Option<Slot> {
    let of = |layers: &Layers| layers.winner().map(|layer| layer.slot.clone());
    if slot.target() == merged.key {
        of(&merged.layers)
    } else {
        of(&Layers::of(slot.target(), &merged.values, merged.version))
    }
}
