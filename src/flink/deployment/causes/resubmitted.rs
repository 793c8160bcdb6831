//! A JobManager that restarts without HA, or finds its HA data gone, submits its job again, as it was first told to.

use super::{JOB_FAILING, STATE_REWOUND, SUSPENDED_JOB_RUNNING, redeploy};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::base::words::counted;
use crate::flink::api::resource::JobState;
use crate::flink::api::spec::Mode;
use crate::flink::deployment::facts::DeploymentFacts;
use crate::flink::deployment::restore_points;
use crate::flink::evidence::events::Event;
use crate::flink::evidence::ha::{self, HaMode};
use crate::flink::evidence::pod::{Pod, Role, Trouble};
use crate::snapshot::{Kind, Read};

/// The first pod of a deployment exists by then.
const FIRST_POD: SignedDuration = SignedDuration::from_secs(20);
/// How long the API server keeps an Event, by default.
const EVENT_MEMORY: SignedDuration = SignedDuration::from_hours(1);
/// After this, the job has built too much on the old state for anybody to go back.
const NEWS: SignedDuration = SignedDuration::from_hours(24);
const TURN_ON_HA: &str =
    "Turn on high availability, so that a restart keeps the job's state: high-availability.type and .storageDir.";

pub fn state_rewound(facts: &DeploymentFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    if facts.is_session_job() || !resource.spec.is_stateful() || resource.job_state().has_ended() {
        return None;
    }
    let (pod, started) = restarted(facts)?;
    let is_late = started.duration_since(resource.reconciled()?) > EVENT_MEMORY;
    let is_witnessed = has_run_before(facts, started);
    if !(is_late || is_witnessed) || facts.view.is_older(Some(started), NEWS) {
        return None;
    }
    let (reason, prevention) = if lacks_ha(facts) {
        let has_started = matches!(resource.job_state(), JobState::Running | JobState::Restarting);
        has_started.then_some(("it has no HA", Some(TURN_ON_HA)))?
    } else {
        has_new_ha_data(facts, pod, started).then_some(("its HA data was gone", None))?
    };
    let start = resource.restore_point().or(resource.spec.initial_savepoint().filter(|_| !resource.was_upgraded()));
    let state = if start.is_some() { "from the savepoint of its last deployment" } else { "with no state" };
    let summary = format!("A new JobManager started the job over {state}, as {reason}.");
    let directory = restore_points::directory(facts).unwrap_or_else(|| "its checkpoint directory".to_owned());
    let is_down =
        facts.job_state() != JobState::Running || found.iter().any(|it| it.cause == JOB_FAILING && it.is_fault());
    let finding = if is_down && facts.live().is_some_and(|job| job.last_checkpoint().is_none()) {
        let hold = "Change nothing else first: any other start builds on the old state, and overwrites the newer.";
        let steps = [Advice::say(hold).to(Purpose::Hold), redeploy::from_newest_in(facts, &directory)];
        facts.finding(STATE_REWOUND, Severity::Stuck, summary).advice(steps)
    } else {
        facts.finding(STATE_REWOUND, Severity::AtRisk, format!("{summary} What it had processed since is lost.")).advise(format!(
            "To get that state back, find the last chk-N written before {} in {directory}, and copy it away before the new \
             run reaches its number. Then give the copy to `restore --from`.",
            time::instant(started)
        ))
    };
    let finding = finding
        .likely_if(!is_witnessed)
        .since(Some(started))
        .evidence(format!(
            "{} started {}; the job was deployed {}",
            pod.object.id(),
            facts.view.ago(Some(started)),
            facts.view.ago(resource.reconciled())
        ))
        .evidence_from(start.map(|path| format!("It went back to {path}")))
        .advice(prevention.map(Advice::say));
    Some(finding)
}

/// The operator keeps a suspended job's JobManager for a day, and does not look at it.
pub fn suspended_job_running(facts: &DeploymentFacts, _: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    if facts.is_session_job() || !resource.is_suspended() || !resource.is_paused() {
        return None;
    }
    let restart = restarted(facts);
    let is_new = |pod: &&Pod| pod.is_running() && restart.is_some_and(|(_, started)| pod.born() >= Some(started));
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

/// Where the operator's defaults are unread, the lack of HA data shows it.
fn lacks_ha(facts: &DeploymentFacts) -> bool {
    HaMode::of(&facts.settings).map_or_else(|_| facts.has_ha_data() == Some(false), |mode| mode == HaMode::Off)
}

/// A JobManager that recovers a job finds its ConfigMap. One that has had to create it has submitted the job anew.
fn has_new_ha_data(facts: &DeploymentFacts, pod: &Pod, started: Timestamp) -> bool {
    let Some(id) = &facts.resource.status.job.job_id else { return false };
    let since = pod.born().filter(|_| is_replacement(facts, pod)).unwrap_or(started);
    let maps = ha::job_config_maps(&facts.sparing_view(), facts.id()).unwrap_or_default();
    maps.iter().any(|map| map.name().contains(id) && map.meta().creation_timestamp > Some(since))
}

fn is_replacement(facts: &DeploymentFacts, pod: &Pod) -> bool {
    facts.resource.reconciled().is_some_and(|deployed| pod.born() > Some(time::after(deployed, FIRST_POD)))
}

/// The JobManager's process, if it is not the one that the last deployment started.
fn restarted<'a>(facts: &'a DeploymentFacts) -> Option<(&'a Pod, Timestamp)> {
    let deployed = facts.resource.reconciled()?;
    let (pod, started) = facts
        .pods(Role::JobManager)
        .filter_map(|pod| Some((pod, pod.running_since()?)))
        .min_by_key(|(_, started)| *started)?;
    (started > deployed && (is_replacement(facts, pod) || pod.main()?.restart_count > 0)).then_some((pod, started))
}

/// A first start that took several tries has lost nothing.
fn has_run_before(facts: &DeploymentFacts, restart: Timestamp) -> bool {
    let is_earlier = |event: &&Event| event.first < Some(restart);
    let earlier = || facts.since_deployed(&facts.history).filter(is_earlier);
    earlier().any(|event| event.is_change_to(JobState::Running))
        && !earlier().any(|event| Trouble::named(&event.reason).is_some())
}
