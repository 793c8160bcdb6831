//! Turns the judgement on a job's state into the findings of a preview.

use serde_json::Value;

use crate::analysis::command::Command;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::analysis::intent::{Intent, Verb};
use crate::flink::api::spec::Spec;
use crate::flink::causes::bluegreen::EDIT_IN_TRANSITION;
use crate::flink::causes::job::{
    CHECKPOINTS_FAILING, INITIAL_SAVEPOINT_UNUSED, REDEPLOY_DROPS_STATE, RESTORE_FAILED, SAVEPOINTS_FAILING,
    SESSION_JOBS_LOST, STATE_NOT_CARRIED, STATE_REWOUND, STATE_SKIPPED, STATE_UNPROVEN,
};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::model::job::{Origin, WhyEmpty};
use crate::flink::state::starts::JudgedStart;
use crate::flink::state::{Abandoned, Abandonment, Continuity, Gap, Loss, Obstacle, handover};
use crate::snapshot::{ObjectRef, View};

/// The start of a job that a manifest causes.
pub struct ManifestStart<'a> {
    pub view: &'a View<'a>,
    pub subject: &'a ObjectRef,
    /// What the findings call the job whose state is at stake.
    pub job: &'a str,
    /// The job's spec as the manifest has it, with no defaults.
    pub declared: &'a Value,
}

impl ManifestStart<'_> {
    pub fn findings(&self, start: &JudgedStart) -> Vec<Finding> {
        match &start.continuity {
            // `obstacles` reports lost HA data, along with the other things that stop the operator.
            Continuity::Kept(_) | Continuity::WillNotStart(Obstacle::HaDataGone) => Vec::new(),
            Continuity::Lost(loss, doubt) => {
                let mut findings = vec![self.lost(start, loss)];
                findings.extend(doubt.iter().map(|gap| self.unproven(gap)));
                findings
            }
            Continuity::Unproven(Gap::ForeignPoint(_)) if is_redeploy(start) => vec![self.redeploy(start)],
            Continuity::Unproven(gap) => vec![self.unproven(gap)],
            Continuity::WillNotStart(obstacle) => {
                let finding = Finding::new(RESTORE_FAILED, Severity::Stuck, self.subject, obstacle.sentence());
                vec![finding.advise(
                    "Do not apply it as it is. `kubectl bluegreen restore-points` lists the job's other state.",
                )]
            }
        }
    }

    fn lost(&self, start: &JudgedStart, loss: &Loss) -> Finding {
        if let Loss::Everything(why) = loss {
            let fix = match why {
                WhyEmpty::Stateless if self.declared["job"]["upgradeMode"] == "stateless" => {
                    "If that is not meant, set job.upgradeMode to savepoint. If it is, add --accept state-not-carried."
                }
                WhyEmpty::Stateless => {
                    "If that is not meant, set job.upgradeMode to savepoint. If it is, set it to stateless in the manifest."
                }
                WhyEmpty::NoCheckpointInHaData => {
                    "If that is not meant, wait for a checkpoint, or set job.upgradeMode to savepoint while the job runs."
                }
                _ => "If that is not meant, set job.initialSavepointPath, and a new job.savepointRedeployNonce.",
            };
            return self.not_carried(start, loss).advise(fix);
        }
        if is_redeploy(start) {
            return self.redeploy(start);
        }
        let at_risk = |cause| Finding::new(cause, Severity::AtRisk, self.subject, loss.sentence(self.view));
        match loss {
            Loss::SessionJobs(_) => at_risk(SESSION_JOBS_LOST).advise(
                "Suspend its jobs with upgradeMode savepoint first, and resume them once the cluster is ready again.",
            ),
            Loss::Abandoned(Abandoned { how: Abandonment::Rewound(_), .. }) => {
                at_risk(STATE_REWOUND).advise("Get that state back first, or decide to do without it.")
            }
            Loss::Abandoned(Abandoned { how: Abandonment::Skipped(_), .. }) => {
                at_risk(STATE_SKIPPED).advise("Get that state back first, or decide to do without it.")
            }
            Loss::EditedLate(_) => at_risk(EDIT_IN_TRANSITION).run(
                "Stay on the old colour first, and preview again. The release then starts from a new savepoint:",
                Command::action(self.subject, Intent::to(Verb::Abort)),
            ),
            Loss::SinceLastCheckpoint(Some(_)) => {
                at_risk(CHECKPOINTS_FAILING).advise("Get its checkpoints working first.")
            }
            _ => self.not_carried(start, loss).advise("Do not apply it until that is settled, unless it is meant."),
        }
    }

    fn unproven(&self, gap: &Gap) -> Finding {
        let cause = if matches!(gap, Gap::SavepointsFail(_)) { SAVEPOINTS_FAILING } else { STATE_UNPROVEN };
        let summary = format!("Nothing proves that {} keeps its state.", self.job.to_lowercase());
        Finding::new(cause, Severity::AtRisk, self.subject, summary)
            .evidence(gap.sentence(self.view))
            .advise(format!("Settle that first. To go ahead on your own judgement, add --accept {}.", cause.id))
    }

    fn not_carried(&self, start: &JudgedStart, loss: &Loss) -> Finding {
        let summary = format!("{}'s state is not carried over.", self.job);
        let is_path_unused = start.origin.path().is_none() && matches!(loss, Loss::Everything(_));
        let finding = self.graded(STATE_NOT_CARRIED, start, summary).evidence(loss.sentence(self.view));
        if is_path_unused && start.spec.initial_savepoint().is_some() {
            return finding.evidence("initialSavepointPath is not read again without a new nonce");
        }
        finding
    }

    fn redeploy(&self, start: &JudgedStart) -> Finding {
        let old = deployed_nonce(start);
        let new = start.spec.redeploy_nonce().unwrap_or_default();
        let nonce = match old {
            Some(old) if new < old => {
                format!("savepointRedeployNonce goes back from {old} to {new}, and an older value acts like a new one")
            }
            Some(old) => format!("savepointRedeployNonce goes from {old} to {new}"),
            None => format!("savepointRedeployNonce is set to {new}"),
        };
        let keep = match old {
            Some(old) => format!("keep savepointRedeployNonce at {old}"),
            None => "leave savepointRedeployNonce out".to_owned(),
        };
        let path = start.origin.path().unwrap_or_default();
        let summary =
            format!("{} loses all the state that it has built since {path}. No savepoint is taken first.", self.job);
        self.graded(REDEPLOY_DROPS_STATE, start, summary).evidence(nonce).advise(format!(
            "If that is not meant, {keep}. If it is, check that the path exists, and if the job runs take a savepoint as a way back."
        ))
    }

    /// A finding about lost state. It is only a note if the job is stateless by choice.
    fn graded(&self, cause: Cause, start: &JudgedStart, summary: String) -> Finding {
        let old = &start.holder.spec;
        let new = &start.spec;
        let is_meant = old.has_job()
            && !old.is_stateful()
            && !new.is_stateful()
            && handover::is_stateless_by_choice(self.declared, &JobEvidence::gather(self.view, &start.holder));
        let severity = if is_meant { Severity::Note } else { Severity::AtRisk };
        Finding::new(cause, severity, self.subject, summary)
    }
}

fn is_redeploy(start: &JudgedStart) -> bool {
    let nonce = start.spec.redeploy_nonce();
    matches!(start.origin, Origin::InitialSavepoint(_)) && nonce.is_some() && nonce != deployed_nonce(start)
}

fn deployed_nonce(start: &JudgedStart) -> Option<i64> {
    start.holder.deployed()?.redeploy_nonce()
}

/// Finds an `initialSavepointPath` that the edit sets, and from which nothing is going to start.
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
    let finding = Finding::new(INITIAL_SAVEPOINT_UNUSED, Severity::AtRisk, subject, summary)
        .advise("To start from it, which drops the present state, also set a new job.savepointRedeployNonce.");
    Some(finding)
}
