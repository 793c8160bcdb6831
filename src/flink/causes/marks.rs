//! Finds the notes that an earlier action has left on a job, where they mean that its state is at risk.

use super::bluegreen::BOTH_RUNNING;
use super::job::ACTION_UNFINISHED;
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::intent::{Intent, Verb};
use crate::flink::api::job_spec;
use crate::flink::evidence::marks;
use crate::snapshot::{Object, View};

pub fn find(view: &View, object: &Object) -> Vec<Finding> {
    let mut findings = Vec::new();
    findings.extend(unfinished(object));
    findings.extend(unfinished_move(view, object));
    findings.extend(runs_beside_successor(view, object));
    findings
}

fn unfinished_move(view: &View, object: &Object) -> Option<Finding> {
    let id = object.id();
    let new = marks::moved_to(object)?;
    let job_state = object.part("/status/jobStatus/state");
    let has_stopped = job_state == "FINISHED" || job_state == "SUSPENDED";
    if !has_stopped || marks::read(object, marks::TAKEN_OVER).is_some() || !view.get(&new).is_absent() {
        return None;
    }
    let summary = format!("It was stopped for a move to {new}, which does not exist. So neither job runs.");
    let finish = Command::plugin("move", id).with(["-f", "MANIFEST"]).filling_in("MANIFEST");
    let go_back = Advice::run("Or start the old job again:", Command::action(id, Intent::to(Verb::Resume)));
    let finding = Finding::new(ACTION_UNFINISHED, Severity::Stuck, id, summary).since(object.spec_written());
    Some(finding.run("If that move is no longer running, finish it:", finish).advice([go_back.to(Purpose::Otherwise)]))
}

/// Finds fields that a restore set for one start, and has not put back.
pub fn unfinished(object: &Object) -> Option<Finding> {
    let put_back = marks::put_back(object)?;
    let id = object.id();
    let kind = &id.kind;
    let stored = &job_spec::of(kind, object.value())["job"];
    let left = put_back["job"].as_object()?.iter().filter(|(field, value)| stored[field] != **value);
    let evidence: Vec<_> = left.map(|(field, _)| format!("job.{field} is still {}", stored[field])).collect();
    if evidence.is_empty() {
        return None;
    }
    let mut patch = job_spec::patch(kind, &put_back);
    marks::set(&mut patch, marks::PUT_BACK, None);
    let summary =
        "A restore has changed the spec for one start and not put it back, so the next release may drop state.";
    let finding = Finding::new(ACTION_UNFINISHED, Severity::AtRisk, id, summary).evidence_from(evidence);
    let text = "If that restore is no longer running, put it back. This restarts nothing:";
    Some(finding.run(text, Command::patch(id, &patch)))
}

/// Finds a job that was moved, and is not suspended.
pub fn runs_beside_successor(view: &View, object: &Object) -> Option<Finding> {
    let id = object.id();
    let is_suspended = |job: &Object| job_spec::of(&job.id().kind, job.value())["job"]["state"] == "suspended";
    let successor = marks::successor(view, object).ok()??;
    if is_suspended(object) {
        return None;
    }
    let new = successor.id();
    let harm = if is_suspended(&successor) { "it runs on old state" } else { "both process the input" };
    let summary = format!("It was moved to {new} in namespace {}. Unless it stays suspended, {harm}.", new.namespace);
    let finding = Finding::new(BOTH_RUNNING, Severity::AtRisk, id, summary);
    Some(finding.advise("Keep it suspended, and take it out of the manifests that you apply."))
}
