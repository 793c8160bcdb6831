//! Finds out why a parent is stuck or at risk. Each check looks at the step that the model predicts, and names the
//! fixes that would help.

mod change_blocked;
mod change_lost;
mod fixable;
pub mod fixes;
mod identity;
mod ids;
mod missing;
mod options;
mod overlap;
mod stale_status;
mod stalled;
mod stopped;
mod wording;
mod wrong_state;

pub use fixable::FixableFinding;
pub use ids::*;
pub use wrong_state::{edit_in_transition, resumed_stale_state};

use crate::analysis::advice::Purpose;
use crate::analysis::finding::Severity;
use crate::flink::model::bluegreen::ParentFacts;

const CHECKS: &[fn(&ParentFacts) -> Option<FixableFinding>] = &[
    identity::child_identity_broken,
    identity::child_not_selected,
    missing::children_missing,
    missing::target_child_missing,
    missing::active_child_missing,
    missing::status_corrupt,
    stopped::green_stranded,
    stopped::aborted_after_cutover,
    stopped::both_children_suspended,
    stopped::suspended_target_promoted,
    stopped::first_deploy_aborted,
    stopped::initializing_ignored,
    stopped::active_child_suspended,
    change_lost::lost_change,
    change_lost::unapplied_change_armed,
    change_lost::stale_failing,
    change_blocked::ignored_fields_loop,
    change_blocked::change_held_not_ready,
    change_blocked::savepoint_trigger_failed,
    change_blocked::savepoint_pending,
    change_blocked::patch_not_applied,
    change_blocked::active_child_unhealthy,
    stalled::stalled,
    overlap::retired_child_terminating,
    overlap::both_running,
    overlap::leftover_child,
    wrong_state::green_being_replaced,
    resumed_stale_state,
    edit_in_transition,
    wrong_state::savepoint_ignored,
    wrong_state::state_not_carried,
    stale_status::stale_savepoint_trigger,
    stale_status::stale_ready_timestamp,
    stale_status::stale_readiness,
    options::invalid_duration,
    options::unitless_duration,
    options::grace_too_short,
    options::option_ignored,
];

/// Every finding about the parent, with the worst first.
pub fn find(facts: &ParentFacts) -> Vec<FixableFinding> {
    let mut faults: Vec<_> = CHECKS.iter().filter_map(|check| check(facts)).collect();
    faults.sort_by_key(|fault| (fault.finding.severity, ALL.iter().position(|cause| *cause == fault.finding.cause)));
    // Whatever has the parent stuck is also what keeps both running.
    if faults.first().is_some_and(|fault| fault.finding.severity == Severity::Stuck) {
        for fault in &mut faults {
            if fault.finding.cause == BOTH_RUNNING {
                fault.finding.drop_advice(Purpose::FindCause);
            }
        }
    }
    faults
}
