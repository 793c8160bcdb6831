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

/// Corrects a preview which assumes that the scheduler reloads the edit. It may be shadowed, or need a restart.
pub fn correct(preview: &mut Preview, scheduler: &Scheduler, after: &Merged) {
    let before = &scheduler.merged;
    let slots: BTreeSet<_> = before.values.keys().chain(after.values.keys()).collect();
    let edited = slots.into_iter().filter(|slot| before.values.get(slot) != after.values.get(slot));
    let wins_in = |merged: &Merged, slot: &Slot| winner(merged, slot).is_none_or(|winner| winner == *slot);
    let (effective, shadowed): (Vec<_>, Vec<_>) =
        edited.partition(|slot| wins_in(before, slot) || wins_in(after, slot));
    let needs_restart = |slot: &Slot| before.hot_refresh_off.is_some() || READ_AT_START.contains(&slot.target());
    let held: Vec<_> = effective.iter().filter(|slot| needs_restart(slot)).map(|slot| &slot.key).collect();

    if effective.is_empty() {
        set_reaction(preview, Reaction::Nothing, "The scheduler goes on as it is.");
    } else if held.len() == effective.len() {
        set_reaction(preview, Reaction::Hold, "The scheduler ignores the change until it is restarted.");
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
    set_reaction(preview, Reaction::Fail, "The API server refuses it, and the scheduler goes on as it is.");
}

fn set_reaction(preview: &mut Preview, action: Reaction, next: &str) {
    preview.action = action;
    next.clone_into(&mut preview.next);
}

/// The entry that wins among those which set the same key as `slot`.
fn winner(merged: &Merged, slot: &Slot) -> Option<Slot> {
    let winning_slot = |layers: &Layers| layers.winner().map(|layer| layer.slot.clone());
    if slot.target() == merged.key {
        winning_slot(&merged.layers)
    } else {
        winning_slot(&Layers::of(slot.target(), &merged.values, merged.version))
    }
}
