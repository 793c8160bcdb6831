//! Finds state that is lost or cannot be restored. Choosing a restore point is always left to the user.

use super::facts::JobFacts;
use super::findings::stuck_if;
use super::ids::{CHECKPOINT_NOT_ADDRESSABLE, HA_METADATA_MISSING, RESTORE_FAILED};
use super::redeploy;
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::intent::Intent;
use crate::flink::api::resource::{JobState, LAST_STATE_PLACEHOLDER};
use crate::flink::evidence::pod::Role;
use crate::flink::evidence::trace::{self, RestoreFailure, RestoreFailureKind};
use crate::flink::state::restore_points::{self, RestorePoints};

const FILE_MISSING: &str = "The job cannot restore its state: a file of it is gone, which no release can cure.";
const NAME_ON_STORAGE: &str = "`diagnose --storage` says what the state holds of that operator";
const EXPIRED: &str = "The job's state holds a transaction or a position that the other system no longer has. \
    A restart or an earlier release will not help.";

/// The findings for a container that keeps exiting, and may have said that it cannot restore.
pub fn behind_crash(facts: &JobFacts, failure: Option<RestoreFailure>, crash: Finding) -> Vec<Finding> {
    let Some(failure) = failure else { return vec![crash] };
    let restore = failed(facts, failure).since(crash.since);
    if restore.cause == HA_METADATA_MISSING {
        // The spec is not to blame for this crash. As a finding of its own, it would hold back the advice to redeploy.
        return vec![restore.background(crash.evidence)];
    }
    vec![restore, crash]
}

/// The finding for a job that has failed to restore its state.
pub fn failed(facts: &JobFacts, RestoreFailure { misfit, line }: RestoreFailure) -> Finding {
    let resource = facts.resource;
    if line.contains(LAST_STATE_PLACEHOLDER) {
        let summary = "The operator left the job's state in its HA data, and that is gone. Name a restore point.";
        return facts.stuck(HA_METADATA_MISSING, summary).evidence(line).advice(redeploy::advice(facts));
    }
    let initial = resource.spec.initial_savepoint();
    let is_ignored = !resource.awaits_redeploy()
        && initial.is_some()
        && resource.deployed().is_some_and(|deployed| deployed.initial_savepoint() != initial);
    let operator = operator_concerned(facts, misfit, &line);
    let description = operator.as_deref().and_then(|id| restore_points::describe_operator(facts, id));
    let description = description.or_else(|| failed_task(facts, misfit, &line));
    let may_storage_tell = operator.is_some() && description.is_none() && !facts.view.may_read_storage();
    let mut finding = facts
        .stuck(RESTORE_FAILED, "The job cannot restore its state.")
        .evidence(line.clone())
        .evidence_from(description);
    if may_storage_tell {
        finding = finding.background([NAME_ON_STORAGE]);
    }
    if is_ignored {
        finding = finding.evidence(
            "initialSavepointPath was set after the first deployment, so it is ignored without a new savepointRedeployNonce",
        );
    }
    finding = finding.background(initial.map(|path| format!("initialSavepointPath is {path}")));
    with_remedy(facts, finding, misfit, &line)
}

fn with_remedy(facts: &JobFacts, finding: Finding, misfit: RestoreFailureKind, line: &str) -> Finding {
    let place = facts.review.spec_place;
    let is_child = facts.review.subject != facts.id() && !facts.is_session_job();
    match misfit {
        RestoreFailureKind::NotFound if is_child => {
            finding.advise(format!("Check that the path exists, and that pods made from {place} can read it."))
        }
        RestoreFailureKind::NotFound => finding
            .advise("If the path is right, restore access to it. Another path counts only with a new savepointRedeployNonce.")
            .advice(redeploy::advice_without(facts, |path| line.contains(path))),
        RestoreFailureKind::Unmapped | RestoreFailureKind::UnmappedInHa => {
            // With state in the HA data, the job did not start from the point that a restore named.
            let way_back = if misfit == RestoreFailureKind::Unmapped { back_from_a_restore(facts) } else { None };
            let cure = rehearsed(facts, "Deploy a job that has that operator under its old uid.");
            let finding = finding.advice(way_back).advice(cure);
            if is_child {
                return finding;
            }
            let dropping = "Or drop that state for good: `kubectl bluegreen restore` has --allow-non-restored-state, which \
                            sets allowNonRestoredState once.";
            finding.advice([Advice::say(dropping).to(Purpose::Otherwise)])
        }
        RestoreFailureKind::Incompatible => finding.advice(back_from_a_restore(facts)).advice(rehearsed(
            facts,
            "Deploy a job with the earlier state types and maximum parallelism. A restart will not help.",
        )),
        RestoreFailureKind::NewerFormat => finding.advice(back_from_a_restore(facts)).advice(rehearsed(
            facts,
            "This state was written by a newer Flink. Go back to that version, or restore a savepoint from before it.",
        )),
        RestoreFailureKind::FileMissing => Finding { summary: FILE_MISSING.to_owned(), ..finding }
            .advise("If storage keeps deleted files, put that one back. The job then starts by itself.")
            .advice([redeploy::from_an_earlier_point(facts), rehearse_a_point(facts)]),
        RestoreFailureKind::Expired => Finding { summary: EXPIRED.to_owned(), ..finding }
            .advise(
                "First find out which records are at stake: those of that transaction, or those since that position. \
                 The next step skips them, unless the source reads them again.",
            )
            .advise("To leave only that state behind, give the source or sink a new uid, and apply that.")
            .advice([
                skipping_state(facts, "Then start the job with the rest of its state:"),
                Advice::run("Or start it with no state at all:", facts.action(Intent::restore_nothing())).to(Purpose::Otherwise),
            ]),
        RestoreFailureKind::Unknown => finding
            .advice(facts.job_manager_log("Read the rest of the trace, to tell a changed state type from a storage error:"))
            .advice(rehearsed(facts, "Deploy a job that fits the state, or restore access to it. A stateless upgrade loses it for good.")),
    }
}

/// If a restore gave the job state that does not fit, the state that it had until then is the shortest way out.
fn back_from_a_restore(facts: &JobFacts) -> Option<Advice> {
    if !facts.resource.was_redeployed() || facts.resource.has_pending_change(facts.view) {
        return None;
    }
    let points = RestorePoints::of(facts);
    let newest = points.usable().next()?;
    if points.was_last_tried(facts, newest) {
        return None;
    }
    let text =
        "If it was restored from the wrong point, go back to the state that it had before. Otherwise go on below:";
    Some(Advice::run(text, facts.action(Intent::restore(&newest.path))))
}

/// Gives `cure` with the command that rehearses it, because each release that is tried for real costs another outage.
fn rehearsed(facts: &JobFacts, cure: &str) -> Vec<Advice> {
    let command = Command::rehearse(&facts.id().namespace).with(["--open"]);
    if facts.resource.has_pending_change(facts.view) {
        let text = "A change is waiting, which may be the correction. This checks whether it fits the state:";
        return vec![Advice::run(text, command)];
    }
    let may_be_refused =
        facts.review.subject == facts.id() && facts.has_ha_data() != Some(true) && !facts.is_session_job();
    let mut advice = vec![Advice::run(format!("{cure} Test that release before you deploy it:"), command)];
    if may_be_refused {
        advice.push(Advice::say(
            "Then diagnose again. Without HA data, the operator may need to be told the restore point.",
        ));
    }
    advice
}

fn rehearse_a_point(facts: &JobFacts) -> Advice {
    let command = Command::rehearse(&facts.id().namespace).with(["--from", "PATH"]).filling_in("MANIFEST and PATH");
    let text = "Or, if you cannot read storage, have a pod check that an earlier restore point is whole:";
    Advice::run(text, command).to(Purpose::Otherwise)
}

fn skipping_state(facts: &JobFacts, text: &str) -> Advice {
    let reads_storage = RestorePoints::of(facts).newer_in(facts).is_some();
    Advice::run(
        text,
        facts.action(Intent { may_skip_state: true, reads_storage, ..Intent::restore_latest_on_storage() }),
    )
}

fn operator_concerned(facts: &JobFacts, misfit: RestoreFailureKind, line: &str) -> Option<String> {
    if !matches!(
        misfit,
        RestoreFailureKind::Unmapped | RestoreFailureKind::UnmappedInHa | RestoreFailureKind::Incompatible
    ) {
        return None;
    }
    let whole_trace = facts.failure_text();
    trace::operator_id(line).or_else(|| trace::operator_id(&whole_trace)).map(str::to_owned)
}

/// Names the task that failed. A changed state type often fails only when the Flink operator first asks for its state,
/// and that trace has no operator id.
fn failed_task(facts: &JobFacts, misfit: RestoreFailureKind, line: &str) -> Option<String> {
    if misfit != RestoreFailureKind::Incompatible {
        return None;
    }
    let latest = facts.live()?.exceptions.first()?;
    // The serializers in the line have addresses, which differ from one attempt to the next.
    let (exception_name, _) = line.split_once(':')?;
    if !latest.stacktrace.contains(exception_name) {
        return None;
    }
    let (chain, _subtask) = latest.task_name.as_ref()?.rsplit_once(" (")?;
    Some(format!("That state belongs to an operator of the task \"{chain}\""))
}

/// Finds a failure to restore in the JobManager's previous log. With HA, a JobManager exits over that only once. The
/// next one counts the job as done, and stays up with no job.
pub fn failed_before_restart(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let has_no_job = facts.live.is_absent() || (facts.live().is_none() && facts.is_said_to_be_missing());
    if !has_no_job || facts.is_session_job() || facts.resource.is_suspended() || RESTORE_FAILED.is_in(found) {
        return None;
    }
    let pod = facts.pods(Role::JobManager).find(|pod| pod.is_running() && pod.restarts() > 0)?;
    let failure = trace::restore_failure(facts.previous_log(pod)?)?;
    Some(failed(facts, failure).since(pod.running_since()))
}

pub fn checkpoint_not_addressable(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    let evidence = if facts.error.mentions("not externally addressable")
        && let Some(line) = facts.error_line()
    {
        line
    } else if facts.resource.is_ready() {
        return None;
    } else {
        facts.event_line(&["CheckpointNotFound"])?
    };
    let summary =
        "The job has ended with no checkpoint that the operator can address, so every spec change is ignored.";
    let severity =
        stuck_if(facts.resource.is_behind() || facts.resource.job_state() != JobState::Finished, Severity::AtRisk);
    let look = Command::plugin("restore-points", facts.review.subject).with(["--storage"]);
    let finding = facts
        .finding(CHECKPOINT_NOT_ADDRESSABLE, severity, summary)
        .evidence(evidence)
        .run("It must be deleted, which loses all state that is not in a savepoint. Note the path of one first:", look)
        .advise(
            "Add a checkpoint directory (state.checkpoints.dir) to the manifest. Delete the job, and create it again \
             with `kubectl bluegreen restore -f MANIFEST --from PATH`.",
        );
    Some(finding)
}

pub fn ha_metadata_missing(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let is_about_it = |text: &str| text.contains("HA metadata") || text.to_lowercase().contains("manual restore");
    let event =
        facts.events.latest(&["RestoreFailed", "UpgradeFailed"]).filter(|event| event.last >= resource.reconciled());
    let evidence = if facts.error.chain.iter().any(|text| is_about_it(text))
        && let Some(line) = facts.error_line()
    {
        line
    } else if let Some(event) = event
        && !facts.has_job_manager()
    {
        event.evidence(facts.view.now())
    } else {
        return None;
    };
    let is_known = CHECKPOINT_NOT_ADDRESSABLE.is_in(found) || HA_METADATA_MISSING.is_in(found);
    if resource.is_ready() || resource.awaits_redeploy() || is_known {
        return None;
    }
    let summary =
        "The operator does not know the job's latest state, and will not deploy it until you name a restore point.";
    let finding = facts
        .stuck(HA_METADATA_MISSING, summary)
        .since(event.and_then(|event| event.first).or(resource.object.spec_written()).max(resource.changed()))
        .evidence(evidence)
        .evidence_from(ha_line(facts.has_ha_data()))
        .advice(redeploy::advice(facts));
    Some(finding)
}

/// The evidence on the job's HA ConfigMaps, if they could be read.
pub fn ha_line(has_ha_data: Option<bool>) -> Option<&'static str> {
    Some(if has_ha_data? { "Its HA ConfigMaps are there" } else { "It has no HA ConfigMap" })
}
