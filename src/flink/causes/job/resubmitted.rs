//! Finds a job that its JobManager has submitted again from old state. A JobManager does that when it restarts without
//! HA, or finds its HA data gone.

use super::facts::JobFacts;
use super::ids::{JOB_FAILING, STATE_REWOUND, SUSPENDED_JOB_RUNNING};
use super::redeploy;
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time;
use crate::base::words::counted;
use crate::flink::api::resource::JobState;
use crate::flink::api::spec::Mode;
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::state::directories::checkpoint_directory;
use crate::flink::state::rewind::{Certainty, NEWS, Rewind, has_no_checkpoint, restarted_job_manager};
use crate::snapshot::{Kind, Read};

const TURN_ON_HA: &str =
    "Turn on high availability, so that a restart keeps the job's state: high-availability.type and .storageDir.";

pub fn state_rewound(facts: &JobFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let rewind = Rewind::of(facts).filter(Rewind::is_probable)?;
    let started = rewind.at;
    if facts.view.is_older(Some(started), NEWS) {
        return None;
    }
    let (pod, _) = restarted_job_manager(facts)?;
    let reason = match rewind.had_ha {
        Some(true) => "its HA data was gone",
        Some(false) => "it has no HA",
        None => "it found no HA data",
    };
    let initial = if resource.was_upgraded() { None } else { resource.spec.initial_savepoint() };
    let start = resource.restore_point().or(initial);
    let state = if start.is_some() { "from the savepoint of its last deployment" } else { "with no state" };
    let summary = format!("A new JobManager started the job over {state}, as {reason}.");
    let directory = checkpoint_directory(facts).unwrap_or_else(|| "its checkpoint directory".to_owned());
    let is_down = facts.job_state() != JobState::Running
        || found.iter().any(|finding| finding.cause == JOB_FAILING && finding.is_fault());
    let finding = if is_down && has_no_checkpoint(facts) {
        let hold = "Change nothing else first: any other start builds on the old state, and overwrites the newer.";
        facts
            .finding(STATE_REWOUND, Severity::Stuck, summary)
            .advice([Advice::say(hold).to(Purpose::Hold)])
            .advice(redeploy::sync_warning(facts))
            .advice([redeploy::from_newest_in(facts, &directory)])
    } else {
        let rescue = format!(
            "To get that state back, find the last chk-N written before {} in {directory}, and copy it away before the new \
             run reaches its number. Then give the copy to `restore --from`.",
            time::instant(started)
        );
        facts
            .finding(STATE_REWOUND, Severity::AtRisk, format!("{summary} What it had processed since is lost."))
            .advice([Advice::say(rescue).to(Purpose::Hold)])
    };
    let finding = finding
        .likely_if(rewind.certainty != Certainty::Certain)
        .since(Some(started))
        .evidence(format!(
            "{} started {}; the job was deployed {}",
            pod.object.id(),
            facts.view.ago(Some(started)),
            facts.view.ago(facts.deployed_at())
        ))
        .evidence_from(start.map(|path| format!("It went back to {path}")));
    if rewind.had_ha == Some(false) {
        return Some(finding.advise(TURN_ON_HA));
    }
    Some(finding)
}

/// Finds a suspended job that runs again. The operator keeps its JobManager for a day, and does not look at it.
pub fn suspended_job_running(facts: &JobFacts, _: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    if facts.is_session_job() || !resource.is_suspended() || !resource.is_paused() {
        return None;
    }
    let restart = restarted_job_manager(facts);
    let is_new = |pod: &&Pod| pod.is_running() && restart.is_some_and(|(_, started)| pod.created_at() >= Some(started));
    let workers = facts.pods(Role::TaskManager).filter(is_new).count();
    let witness = match &facts.live {
        Read::Present(job) if job.state() == JobState::Running && restart.is_some() => {
            "Flink says that the job is RUNNING".to_owned()
        }
        Read::Unread(_) if workers > 0 && resource.spec.mode() == Mode::Native => {
            format!("{} since then", counted(workers, "TaskManager"))
        }
        _ => return None,
    };
    let (pod, started) = restart?;
    let summary = "It is suspended, but its JobManager restarted without HA and runs the job again, from old state and unwatched.";
    let deployment = Kind::DEPLOYMENT.named(&facts.id().namespace, &facts.id().name);
    let finding = facts
        .finding(SUSPENDED_JOB_RUNNING, Severity::Stuck, summary)
        .likely_if(facts.live().is_none())
        .since(Some(started))
        .evidence_from([format!("{} restarted {}", pod.object.id(), facts.view.ago(Some(started))), witness])
        .run(
            "Stop it. A resume still starts from the savepoint of the suspension:",
            Command::on("delete", &deployment),
        );
    Some(finding)
}
