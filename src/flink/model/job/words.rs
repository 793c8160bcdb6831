//! Says in sentences what the operator does next with a FlinkDeployment or FlinkSessionJob.

use super::pass::{Doubt, Hold, Obstacle, Origin, Pass, Step, Stop};
use crate::flink::api::resource::Resource;

pub fn next(after: &Resource, pass: &Pass, is_edited: bool) -> String {
    let mut sentences = vec![sentence(after, &pass.step, is_edited)];
    if let Some(afterwards) = &pass.afterwards {
        sentences.push(sentence(after, afterwards, is_edited));
    }
    if pass.doubts.contains(&Doubt::CheckpointAge) {
        sentences.push("If that checkpoint is too old, it takes a savepoint instead.".to_owned());
    }
    sentences.join(" ")
}

fn sentence(after: &Resource, step: &Step, is_edited: bool) -> String {
    let starting = |deed: &str, origin| format!("The operator {deed} {}.", describe_origin(origin));
    let plain = match step {
        Step::Deploy(origin) => return starting("starts the job", origin),
        Step::Upgrade(_, Origin::Lost) => "The operator stops the job, and then cannot start it again.",
        Step::Resume(Origin::Lost) | Step::Recover(Origin::Lost) => "The operator cannot start the job.",
        Step::Upgrade(Stop::Ended, origin) | Step::Resume(origin) => return starting("starts the stopped job", origin),
        Step::Upgrade(_, origin) => return starting("stops the job, and starts it again", origin),
        Step::Redeploy(origin) if after.spec.is_suspended() => {
            return starting("drops the job's present state. When it is resumed, it starts", origin);
        }
        Step::Redeploy(origin) => return starting("drops the job's present state, and starts it", origin),
        Step::RollBack(Some((_, origin))) => return starting("rolls the job back to its last stable spec,", origin),
        Step::Recover(origin) => return starting("replaces the missing JobManager, and starts the job", origin),
        Step::RestartFailed(origin) => return starting("starts the failed job again", origin),
        Step::Suspend(_, Origin::Empty(_)) => "The operator cancels the job, keeping no state.",
        Step::Suspend(Stop::Savepoint, _) => "The operator suspends the job with a savepoint.",
        Step::Suspend(..) => "The operator suspends the job, keeping its last checkpoint.",
        Step::Rest | Step::LeaveDown(_) if is_edited => "The operator takes the change in, and restarts nothing.",
        Step::Rest | Step::LeaveDown(_) => "Nothing, until the spec changes.",
        Step::StaySuspended => "Nothing, until job.state is set to running.",
        Step::Delete => "Nothing. It is being deleted.",
        Step::Adopt => "Nothing. The rollback has already brought this spec back.",
        Step::StartCluster => "The operator starts the session cluster.",
        Step::RestartCluster { keeps_jobs: true } => {
            "The operator restarts the session cluster. Its jobs come back from their last checkpoints."
        }
        Step::RestartCluster { keeps_jobs: false } => "The operator restarts the session cluster, which ends its jobs.",
        Step::RollBack(None) => "The operator rolls the session cluster back to its last stable spec.",
        Step::Rescale => "The operator rescales the job in place, where it keeps its state.",
        Step::TakeSavepoint => "The operator takes a savepoint, and restarts nothing.",
        Step::TakeCheckpoint => "The operator takes a checkpoint, and restarts nothing.",
        Step::Hold(Hold::PendingSavepoint) => "First the savepoint that is in progress has to end.",
        Step::Hold(Hold::Cancelling) => "Nothing, until the job has finished cancelling.",
        Step::Hold(Hold::NoSafeState) => "Nothing, until the job runs or ends.",
        Step::Hold(Hold::SessionClusterMissing) => "First its session cluster has to exist.",
        Step::Hold(Hold::SessionClusterNotReady) => "First its session cluster has to be ready.",
        Step::Fail(Obstacle::UnknownState) => "The operator deploys nothing, and asks for a manual restore.",
        Step::Fail(Obstacle::NoJobId) => "The operator fails to redeploy the job.",
        Step::Fail(Obstacle::UnreadableRecord) => "Not known: a spec in its status cannot be read.",
    };
    plain.to_owned()
}

fn describe_origin(origin: &Origin) -> String {
    match origin {
        Origin::Empty(_) => "with no state".to_owned(),
        Origin::InitialSavepoint(path) => format!("from its initialSavepointPath ({path})"),
        Origin::NewSavepoint => "from a new savepoint".to_owned(),
        Origin::Recorded(path) => format!("from its own earlier state ({path})"),
        Origin::LastCheckpoint => "from its last checkpoint".to_owned(),
        Origin::HaData => "from the last checkpoint in its HA data".to_owned(),
        Origin::Lost => "from HA data that is gone, which fails".to_owned(),
    }
}
