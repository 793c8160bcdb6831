//! What a change costs a job that has state.

use crate::analysis::finding::{Cause, Finding, Severity};
use crate::base::words::joined;
use crate::flink::api::SESSION_JOB;
use crate::flink::api::resource::{JobManager, Resource};
use crate::flink::api::spec::Spec;
use crate::flink::deployment::causes::{
    INITIAL_SAVEPOINT_UNUSED, REDEPLOY_DROPS_STATE, SESSION_JOBS_LOST, STATE_NOT_CARRIED,
};
use crate::flink::deployment::model::{Doubt, Loss, Origin, Pass, Step};
use crate::snapshot::{Listing, ObjectRef, View};

/// A new spec for a resource that has been deployed, and the model's answer.
pub struct Change<'a> {
    pub subject: &'a ObjectRef,
    /// What the findings call the job.
    pub job: &'a str,
    /// The resource whose state is at stake.
    pub live: &'a Resource,
    pub spec: &'a Spec,
    pub pass: &'a Pass,
}

impl Change<'_> {
    pub fn cost(&self, view: &View) -> Option<Finding> {
        match self.pass.outcome() {
            Step::RestartCluster { keeps_jobs: false } => Some(self.session_jobs_lost(view)),
            Step::Redeploy(Origin::InitialSavepoint(path)) => {
                redeploy(self.subject, self.job, self.live, self.spec, path)
            }
            step => match step.origin() {
                Some(Origin::Empty(loss)) => Some(self.state_not_carried(*loss)),
                _ => None,
            },
        }
    }

    fn state_not_carried(&self, loss: Loss) -> Finding {
        const RESTORE: &str =
            "If that is not meant, set job.initialSavepointPath, and a new job.savepointRedeployNonce.";
        let (reason, advice) = match loss {
            Loss::NoInitialSavepoint => {
                ("savepointRedeployNonce has changed, and there is no initialSavepointPath", RESTORE)
            }
            Loss::Stateless => (
                "job.upgradeMode is stateless, which is also the default",
                "If that is not meant, set job.upgradeMode to savepoint, or redeploy with an initialSavepointPath.",
            ),
            Loss::StoppedStateless => ("The job that is resumed was stopped as stateless, and kept nothing", RESTORE),
            Loss::NothingRecorded => ("It has ended, and its status names no savepoint or checkpoint", RESTORE),
            Loss::NoCheckpointInHaData => (
                "Its HA data holds no checkpoint",
                "If that is not meant, wait for a checkpoint, or set job.upgradeMode to savepoint while the job runs.",
            ),
        };
        let status = &self.live.status;
        let never_ran = match loss {
            Loss::NothingRecorded | Loss::NoCheckpointInHaData => !self.live.is_up() && status.job.started().is_none(),
            Loss::StoppedStateless => status.reconciliation.last_stable_spec.is_none(),
            Loss::NoInitialSavepoint | Loss::Stateless => false,
        };
        let is_at_stake = !never_ran && (self.live.spec.is_stateful() || self.spec.is_stateful());
        let summary = format!("{}'s state is not carried over.", self.job);
        let unused =
            self.spec.initial_savepoint().map(|_| "initialSavepointPath is not read again without a new nonce");
        let finding = graded(STATE_NOT_CARRIED, is_at_stake, self.subject, summary);
        finding.evidence(reason).evidence_from(unused).advise(advice)
    }

    fn session_jobs_lost(&self, view: &View) -> Finding {
        let cluster = self.live.object.id();
        let listed = view.list(&Listing::new(&SESSION_JOB, Some(&cluster.namespace))).any_present();
        let jobs = listed.iter().filter_map(|object| Resource::read(object).ok());
        let jobs: Vec<_> = jobs.filter(|job| job.cluster() == *cluster && job.was_deployed()).collect();
        let running = jobs.iter().filter(|job| !job.is_suspended() && !job.job_state().has_ended());
        let names: Vec<_> = running.map(|job| job.object.name()).collect();
        // A cluster with no FlinkSessionJob gets its jobs some other way. One that is down has lost them already.
        let is_down = matches!(self.live.job_manager(), Some(JobManager::Missing | JobManager::Error));
        let is_at_stake = !names.is_empty() || (jobs.is_empty() && !is_down);
        let summary =
            "Without HA before and after, the restart ends every job on this cluster, and takes no savepoint.";
        graded(SESSION_JOBS_LOST, is_at_stake, self.subject, summary.to_owned())
            .likely_if(self.pass.doubts.contains(&Doubt::HaData))
            .evidence_from((!names.is_empty()).then(|| format!("It runs {}", joined(&names))))
            .advise(
                "Suspend its jobs with upgradeMode savepoint first, and resume them once the cluster is ready again.",
            )
    }
}

/// The cost of starting from `path` in place of what `live` has.
pub fn redeploy(subject: &ObjectRef, job: &str, live: &Resource, spec: &Spec, path: &str) -> Option<Finding> {
    let is_same = |own: &str| own.replace("file:", "") == path.replace("file:", "");
    if live.job_state().has_ended() && !live.was_left_to_ha() && live.restore_point().is_some_and(is_same) {
        return None;
    }
    let old = live.deployed().and_then(|deployed| deployed.redeploy_nonce());
    let nonce = match (old, spec.redeploy_nonce()?) {
        (Some(old), new) if new < old => {
            format!("savepointRedeployNonce goes back from {old} to {new}, and an older value acts like a new one")
        }
        (Some(old), new) => format!("savepointRedeployNonce goes from {old} to {new}"),
        (None, new) => format!("savepointRedeployNonce is set to {new}"),
    };
    let summary = format!("{job} loses all the state that it has built since {path}. No savepoint is taken first.");
    let keep = old.map_or_else(
        || "leave savepointRedeployNonce out".to_owned(),
        |old| format!("keep savepointRedeployNonce at {old}"),
    );
    let finding = graded(REDEPLOY_DROPS_STATE, live.spec.is_stateful() || spec.is_stateful(), subject, summary);
    Some(finding.evidence(nonce).advise(format!(
        "If that is not meant, {keep}. If it is, take a savepoint as a way back, and check that the path exists."
    )))
}

/// A path that the edit brings in, and from which nothing is going to start.
pub fn unused_initial_savepoint(
    subject: &ObjectRef,
    old: &Spec,
    new: &Spec,
    origin: Option<&Origin>,
) -> Option<Finding> {
    let path = new.initial_savepoint()?;
    let is_redeploy = new.redeploy_nonce().is_some_and(|nonce| old.redeploy_nonce() != Some(nonce));
    if is_redeploy || old.initial_savepoint() == Some(path) || origin.and_then(Origin::path) == Some(path) {
        return None;
    }
    let summary = "The new initialSavepointPath is ignored: it counts only at a first deployment or a redeploy.";
    Some(
        Finding::new(INITIAL_SAVEPOINT_UNUSED, Severity::AtRisk, subject, summary)
            .advise("To start from it, which drops the present state, also set a new job.savepointRedeployNonce."),
    )
}

/// Where there is no state that was meant to be kept, its loss is only worth a note.
fn graded(cause: Cause, is_at_stake: bool, subject: &ObjectRef, summary: String) -> Finding {
    Finding::new(cause, if is_at_stake { Severity::AtRisk } else { Severity::Note }, subject, summary)
}
