//! The fixes that `repair` can apply to a parent. Each checks for itself that it is safe, and gives no step once it is
//! done.

pub mod record;
pub mod wake;

use serde_json::{Map, Value, json};

use crate::analysis::plan::{Action, Part, Step, values_under};
use crate::base::error::{Error, Result};
use crate::base::time::{self, Timestamp};
use crate::flink::api::Colour;
use crate::flink::api::parent::{BY_HAND, ParentJobState, State, StatusTimestamp};
use crate::flink::api::timers::Timer;
use crate::flink::evidence::children::Child;
use crate::flink::model::bluegreen::{PATIENCE, ParentFacts};
use crate::flink::state::handover;

/// The fixes are listed in the order that keeps every state between them safe. First the status names the right child,
/// then the way is cleared, and only then does the controller get to see a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fix {
    NameOnlyChild,
    Activate(Colour),
    Demote,
    Retreat,
    StayBehind,
    Adopt,
    RemoveLeftover,
    ClearTrigger,
    ClearReady,
    ClearFailing,
    SetDeadline,
    RestoreIgnoredFields,
    AbandonSavepoint,
    RebuildRecord,
    ForgetRecord,
    Resume,
    Wake,
}

/// The steps that are still needed, or why they may not be taken.
type Steps = Result<Vec<Step>>;

impl Fix {
    pub fn applies(self, facts: &ParentFacts) -> bool {
        match self {
            Self::Wake => wake::step(facts).is_some(),
            _ => self.steps(facts, facts.view.now()).is_ok_and(|steps| !steps.is_empty()),
        }
    }

    pub fn steps(self, facts: &ParentFacts, started: Timestamp) -> Steps {
        let children =
            facts.children.as_ref().map_err(|why| Error::unread(format!("The children could not be read: {why}.")))?;
        let deadline = time::instant(time::after(started, facts.parent.options.or_default(Timer::Grace)));
        let needs_room =
            matches!(self, Self::AbandonSavepoint | Self::RebuildRecord | Self::Resume) && !facts.is_in_transition();
        if let Some(retired) = facts.other()
            && needs_room
            && retired.object.is_terminating()
        {
            return Ok(vec![await_gone(retired)]);
        }
        match self {
            Self::NameOnlyChild => match &children.known[..] {
                [only] if children.mislabelled.is_empty() => activate(facts, only),
                _ => Err(Error::refused("There is not exactly one child, so the state cannot be derived.")),
            },
            Self::Activate(colour) => activate(facts, require_staying(facts.child(colour))?),
            Self::Demote => demote(facts),
            Self::Retreat => retreat(facts),
            Self::StayBehind => stay_behind(facts),
            Self::Adopt => adopt(facts, &deadline),
            Self::RemoveLeftover => remove_leftover(facts),
            Self::ClearTrigger => {
                Ok(edit(facts, &json!({"savepointTriggerId": null}), "Clears the old savepoint's trigger id."))
            }
            Self::ClearReady => Ok(edit(
                facts,
                &json!({"deploymentReadyTimestamp": StatusTimestamp::UNSET}),
                "Clears the old ready timestamp.",
            )),
            Self::ClearFailing => {
                let status = json!({"jobStatus": {"state": ParentJobState::Running.to_string()}, "error": null});
                Ok(edit(facts, &status, "Clears the old failure."))
            }
            Self::SetDeadline => {
                Ok(edit(facts, &json!({"abortTimestamp": deadline}), "Gives the target one grace period from now."))
            }
            Self::RestoreIgnoredFields => restore_ignored_fields(facts),
            Self::AbandonSavepoint => abandon_savepoint(facts),
            Self::RebuildRecord => rebuild_record(facts),
            Self::ForgetRecord => forget_record(facts),
            Self::Resume => resume(facts),
            Self::Wake => Ok(Vec::new()),
        }
    }
}

fn retreat(facts: &ParentFacts) -> Steps {
    let survivor = require_staying(facts.other())?;
    let status = json!({
        "blueGreenState": State::Active(survivor.colour).to_string(),
        "lastReconciledSpec": record::from_child(facts, survivor),
        "abortTimestamp": StatusTimestamp::UNSET,
    });
    let why = format!("Goes back to {}, and sets lastReconciledSpec to what it runs.", survivor.colour);
    Ok(edit(facts, &without_markers(status), &why))
}

fn stay_behind(facts: &ParentFacts) -> Steps {
    let old = require_staying(facts.other())?;
    let why = format!("Makes {} the active child again. The release is not started anew.", old.colour);
    Ok(edit(facts, &facts.aborted_status(old, "repair"), &why))
}

fn restore_ignored_fields(facts: &ParentFacts) -> Steps {
    let status = json!({"lastReconciledSpec": record::with_ignored_fields(facts)?});
    Ok(edit(facts, &status, "Puts the ignored fields back in lastReconciledSpec, so that it equals the template."))
}

fn abandon_savepoint(facts: &ParentFacts) -> Steps {
    let status = json!({"blueGreenState": State::Active(sole_child(facts)?.colour).to_string()});
    Ok(edit(facts, &without_markers(status), "Stops waiting for the savepoint. Flink may still complete it."))
}

fn rebuild_record(facts: &ParentFacts) -> Steps {
    let child = if facts.is_in_transition() { require_staying(facts.named())? } else { sole_child(facts)? };
    let mut status = json!({"lastReconciledSpec": record::from_child(facts, child)});
    if facts.is_active() {
        status = without_markers(status);
    }
    let why = format!(
        "Sets lastReconciledSpec to what {} really has, so that the operator sees what is still to do.",
        child.colour
    );
    Ok(edit(facts, &status, &why))
}

fn forget_record(facts: &ParentFacts) -> Steps {
    sole_child(facts)?;
    let status = without_markers(json!({"lastReconciledSpec": null}));
    Ok(edit(facts, &status, "Removes lastReconciledSpec, so that the operator deploys blue again."))
}

fn resume(facts: &ParentFacts) -> Steps {
    let status = without_markers(json!({"lastReconciledSpec": record::suspended(facts)?}));
    let colour = sole_child(facts)?.colour;
    let why = format!("Marks {colour} as suspended in lastReconciledSpec, so that the operator resumes it.");
    Ok(edit(facts, &status, &why))
}

fn require_staying(child: Option<&Child>) -> Result<&Child> {
    match child {
        Some(child) if !child.object.is_terminating() => Ok(child),
        _ => Err(Error::refused("The child that this needs is gone or being deleted.")),
    }
}

/// The active child, provided that there is no other. A transition onto a leftover child would restore old state.
fn sole_child<'c>(facts: &'c ParentFacts) -> Result<&'c Child> {
    match facts.other() {
        Some(other) => Err(Error::refused(format!(
            "{} must be gone first, or the operator would resume it from old state.",
            other.colour
        ))),
        None => require_staying(facts.named()),
    }
}

fn activate(facts: &ParentFacts, holder: &Child) -> Steps {
    if facts.may_be_unreleased() && holder.spec.is_suspended() {
        return Err(Error::refused(
            "The operator may be a build from before 1.14, which cannot resume a suspended child. Upgrade it, or pass --operator-version.",
        ));
    }
    let status = without_markers(json!({"blueGreenState": State::Active(holder.colour).to_string()}));
    Ok(edit(facts, &status, &format!("Makes {}, which holds the state, the active child.", holder.colour)))
}

/// Leaves the status as an abort of the suspended target would have.
fn demote(facts: &ParentFacts) -> Steps {
    require_staying(facts.named())?;
    let running = require_staying(facts.other())?;
    let why = format!("Makes {}, which never stopped, the active child again.", running.colour);
    Ok(edit(facts, &facts.aborted_status(running, "repair"), &why))
}

impl ParentFacts<'_> {
    /// The status after an abort that leaves `kept`, in the operator's own words. `verb` is the command that writes it.
    pub fn aborted_status(&self, kept: &Child, verb: &str) -> Value {
        let state = State::Active(kept.colour);
        let target = kept.colour.other().child_of(self.id()).name;
        let error = format!("Aborting deployment '{target}', rolling B/G deployment back to {state} {BY_HAND} {verb})");
        without_markers(json!({
            "blueGreenState": state.to_string(),
            "jobStatus": {"state": ParentJobState::Failing.to_string()},
            "error": error,
        }))
    }
}

fn adopt(facts: &ParentFacts, deadline: &str) -> Steps {
    let target = require_staying(facts.unwatched_target())?;
    if handover::resumed_stale_state(facts, target).is_some() || handover::ignored_savepoint(target).is_some() {
        return Err(Error::refused(format!(
            "{} resumed from old state, so its transition must not be finished. Delete it, then repair again.",
            target.colour
        )));
    }
    let status = json!({
        "blueGreenState": State::Transitioning(target.colour).to_string(),
        "abortTimestamp": deadline,
        "deploymentReadyTimestamp": StatusTimestamp::UNSET,
    });
    let why = format!("Enters the transition to {}, which already has the new spec and its savepoint.", target.colour);
    Ok(edit(facts, &status, &why))
}

fn remove_leftover(facts: &ParentFacts) -> Steps {
    let is_settled = matches!(facts.status.state(), Some(State::Active(_) | State::Savepointing(_)));
    let Some(leftover) = facts.other() else { return Ok(Vec::new()) };
    if !is_settled {
        return Ok(Vec::new());
    }
    let active = require_staying(facts.named())?;
    let colour = leftover.colour;
    if leftover.object.is_terminating() {
        // If it was never suspended, it is not a leftover, but a child that the operator has retired.
        return Ok(if leftover.spec.is_suspended() { vec![await_gone(leftover)] } else { Vec::new() });
    }
    if !leftover.spec.is_suspended() {
        return Err(Error::refused(format!("{colour} is not suspended, so it may be doing the work.")));
    }
    if !facts.holds_the_state(active.colour) || !(active.is_ready() || active.spec.is_suspended()) {
        return Err(Error::refused(format!(
            "{colour} is kept until {} is ready, as it may hold the only usable state.",
            active.colour
        )));
    }
    if !facts.is_active() && !facts.view.is_older(facts.status.heartbeat, PATIENCE) {
        return Err(Error::refused(format!(
            "The savepoint may end at any moment, and the operator then writes {colour}."
        )));
    }
    let why = format!(
        "{colour} is left from an earlier attempt; {} holds the state. The journal keeps its manifest and status.",
        active.colour
    );
    Ok(vec![Step::new(&leftover.object, Action::Delete, why), await_gone(leftover)])
}

pub fn await_gone(child: &Child) -> Step {
    let why = "A transition onto a child that is still terminating would lose its target.";
    Step::new(&child.object, Action::AwaitGone, why)
}

/// Has a patch of the status also clear the two fields that a transition leaves, and that would mislead the next one.
fn without_markers(mut status: Value) -> Value {
    status["savepointTriggerId"] = Value::Null;
    status["deploymentReadyTimestamp"] = StatusTimestamp::UNSET.into();
    status
}

/// The step that patches those `wanted` fields of the status that differ. There is no step if none does.
pub fn edit(facts: &ParentFacts, wanted: &Value, why: &str) -> Vec<Step> {
    let current = facts.parent.object.part("/status");
    let mut status = Map::new();
    for (key, value) in wanted.as_object().into_iter().flatten() {
        let is_already_unset = *value == StatusTimestamp::UNSET && current[key].is_null();
        if !is_already_unset && values_under(value, &current[key]) != *value {
            status.insert(key.clone(), value.clone());
        }
    }
    if status.is_empty() {
        return Vec::new();
    }
    vec![Step::patch(&facts.parent.object, Part::Status, json!({"status": status}), why)]
}
