//! Finds a job that started without all the state that it was given, or that it should have been given.

use super::facts::JobFacts;
use super::ids::{SAVEPOINT_IGNORED, STATE_NOT_CARRIED, STATE_SKIPPED};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::intent::{Intent, StateChoice, Verb};
use crate::analysis::progress::StartedFrom;
use crate::base::time::SignedDuration;
use crate::base::words::counted;
use crate::flink::api::Colour;
use crate::flink::api::parent::State;
use crate::flink::api::resource::Resource;
use crate::flink::evidence::start_log;
use crate::flink::state::handover::{self, StartedInsteadFrom};
use crate::flink::state::remains::Witnesses;
use crate::flink::state::{release, restore_points};
use crate::snapshot::{Depth, ObjectRef};

/// A start without some state is reported for this long. After that, the plan of an action that restarts the job still
/// names state that was skipped.
const REPORTED_FOR: SignedDuration = SignedDuration::from_hours(24);

/// `name` is what the finding calls the job.
pub fn savepoint_ignored(resource: &Resource, subject: &ObjectRef, name: &str) -> Option<Finding> {
    let instead = handover::ignored_savepoint(resource)?;
    let (start, evidence) = match instead {
        StartedInsteadFrom::Nothing => ("with no state", "No restore point is in its status".to_owned()),
        StartedInsteadFrom::OldState => {
            ("from old state", format!("It restored {}", resource.restore_point().unwrap_or("its HA metadata")))
        }
    };
    let summary = format!(
        "{name} started {start}, not from its savepoint: the operator took it for an earlier one of the same name."
    );
    let finding = Finding::new(SAVEPOINT_IGNORED, Severity::AtRisk, subject, summary)
        .likely_if(matches!(instead, StartedInsteadFrom::OldState))
        .since(resource.reconciled());
    Some(finding.evidence(format!("It was given {}", resource.spec.initial_savepoint()?)).evidence(evidence))
}

/// A job that was deleted and applied again starts empty. That may be meant, so it is only a note, but `wait` fails on it.
pub fn reinstalled_empty(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    // It takes a further request, which a fleet is spared.
    if facts.view.depth() < Depth::Deep || !resource.spec.is_stateful() || resource.was_upgraded() {
        return None;
    }
    let subject = facts.review.subject;
    let created = facts.view.get(subject).if_present()?.meta().creation_timestamp;
    if facts.view.is_older(created, REPORTED_FOR) || !matches!(release::deployed(facts).start?, StartedFrom::Nothing) {
        return None;
    }
    let mut savepoints = Witnesses::savepoints_of(facts.view, subject).ok()?;
    savepoints.retain(|point| point.taken.is_some() && point.taken < created);
    let newest = savepoints.into_iter().max_by_key(|point| point.taken)?;
    let summary = "The job started with no state, although an earlier job of its name has left some.";
    let list = Command::plugin("restore-points", subject).with(["--storage"]);
    let finding = facts
        .finding(STATE_NOT_CARRIED, Severity::Note, summary)
        .evidence(format!("{} was taken {}", newest.path, facts.view.ago(newest.taken)))
        .run("If that is not meant, this lists the earlier state, and says how to go back to it:", list)
        .advice([Advice::say("If it is meant, give `wait` --accept state-not-carried.").to(Purpose::Otherwise)]);
    Some(finding)
}

pub fn state_skipped(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    let operators = start_log::skipped_operators(facts).ok().filter(|operators| !operators.is_empty())?;
    if facts.view.is_older(facts.deployed_at(), REPORTED_FOR) {
        return None;
    }
    let summary = format!(
        "The job started without the state of {}, which Flink skipped as allowNonRestoredState is on.",
        counted(operators.len(), "operator")
    );
    let finding = facts
        .finding(STATE_SKIPPED, Severity::AtRisk, summary)
        .since(facts.deployed_at())
        .evidence(format!("The JobManager's log names {}", operators.join(", ")))
        .evidence_from(restore_points::last_start(facts).map(|path| format!("That state is still in {path}")));
    let parent = facts.view.get(facts.review.subject).if_present().map(|parent| parent.part("/status/blueGreenState"));
    let is_heading_for =
        |colour| parent.as_ref().is_some_and(|state| *state == State::Transitioning(colour).to_string());
    let colour = Colour::of(&facts.resource.object);
    if colour.is_some_and(|own| is_heading_for(own.other())) {
        return Some(
            finding.advise("This is the old colour. Check that the new one has that state, and let it take over."),
        );
    }
    if colour.is_some_and(is_heading_for) {
        let text = "If that is not meant, stay on the old colour, which has all of it:";
        return Some(finding.advice([Advice::run(text, facts.action(Intent::to(Verb::Abort))).to(Purpose::Hold)]));
    }
    let rollback = facts.action(Intent::rollback(StateChoice::BeforeRelease)).with(["-f", "EARLIER-MANIFEST"]);
    let text = "If that is not meant, go back to the earlier release and its state, with --accept state-loss for the time since:";
    let finding = finding
        .run(text, rollback.filling_in("EARLIER-MANIFEST"))
        .advise("Then take allowNonRestoredState out of the manifest.");
    Some(finding)
}
