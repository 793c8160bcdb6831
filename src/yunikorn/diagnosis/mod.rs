//! The findings about one scheduler, from the stored bytes through the text to the running process.

mod running;
mod stored;
mod text;

pub use stored::ways_around;

use super::causes::{
    CHECKSUM_HIDES_EDITS, INVALID, NOT_LIVE, PARTITION_REMOVED, STALE_CHECKSUM, UNLOADABLE, UNUSED, USELESS,
};
use super::merged::Merged;
use super::scheduler::Scheduler;
use crate::analysis::diagnosis::{ControllerActivity, Diagnosis};
use crate::analysis::finding::{Cause, sort_worst_first};

pub fn diagnose(scheduler: &Scheduler) -> Diagnosis {
    let is_starting = scheduler.outage.as_ref().is_some_and(|outage| !outage.is_fault());
    let motion = if is_starting || running::is_reload_awaited(scheduler) {
        ControllerActivity::Awaited
    } else {
        ControllerActivity::Settled
    };
    let mut diagnosis = Diagnosis::new(scheduler.subject.id(), motion, running::next(scheduler));
    "scheduler".clone_into(&mut diagnosis.kind_title);
    diagnosis.controller = scheduler.describe_release();
    diagnosis.findings =
        [stored::findings(scheduler), text::findings(scheduler), running::findings(scheduler)].concat();
    sort_worst_first(&mut diagnosis.findings);
    diagnosis.tree = layer_rows(&scheduler.merged);
    diagnosis
}

/// A row for each layer, the strongest first, that says what becomes of it.
fn layer_rows(merged: &Merged) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for layer in merged.layers.0.iter().rev() {
        let fate = if layer.is_read() { merged.describe_outcome_of(layer) } else { "not read as meant".to_owned() };
        rows.push(vec![layer.slot.tier.name().to_owned(), format!("{}[{}]", layer.slot.section, layer.slot.key), fate]);
    }
    if merged.source().is_none() {
        rows.push(["built-in config", "", "wins"].map(str::to_owned).to_vec());
    }
    rows
}

impl Scheduler {
    /// Why the scheduler does not read an entry that looks like its queue config, if there is such an entry.
    pub fn unread_config_reason(&self) -> Option<String> {
        stored::findings(self).into_iter().find(|finding| finding.cause == UNUSED).map(|finding| finding.summary)
    }
}

/// Whether a cause is about the text that the core gets now, and so goes when another text takes its place.
pub fn concerns_text(cause: Cause) -> bool {
    [INVALID, UNLOADABLE, USELESS, STALE_CHECKSUM, CHECKSUM_HIDES_EDITS, NOT_LIVE, PARTITION_REMOVED].contains(&cause)
}
