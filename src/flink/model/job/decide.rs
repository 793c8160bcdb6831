//! Decides the next step, in the operator's own order: validate, wait, deploy, roll back, apply a change, and then upkeep.

use std::collections::BTreeSet;

use super::input::JobPassInput;
use super::pass::{Down, Hold, Obstacle, Origin, Pass, Step, Stop, WhyEmpty};
use super::validation::{Candidate, Objection};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::{JobManager, JobState, Lifecycle};
use crate::flink::api::spec::{self, Mode, PARALLELISM_OVERRIDES, Spec, SpecChange, UpgradeMode, Weight};
use crate::flink::evidence::settings::Settings;

const READINESS_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

impl JobPassInput<'_> {
    /// What the validator has against the spec. `accepted` is a spec that has passed it here, which shows what the
    /// unread defaults provide.
    pub fn objections(&self, accepted: Option<&Spec>) -> Vec<Objection> {
        if self.resource.object.is_terminating() {
            return Vec::new();
        }
        let id = self.resource.object.id();
        let version = self.version();
        Candidate { view: self.view, id, spec: self.spec, record: self.record, accepted, version }.objections()
    }

    pub fn pass(self, changes: Vec<SpecChange>, objections: Vec<Objection>) -> Pass {
        if self.resource.object.is_terminating() {
            return Pass { changes, ..Pass::of(Step::Delete) };
        }
        let pass = Pass { objections, changes, ..Pass::of(Step::Rest) };
        if !pass.is_refused() {
            return self.decide(spec::heaviest(&pass.changes), pass);
        }
        let Some(record) = self.record else { return pass };
        // The operator goes on with the recorded spec, and finishes an upgrade to it that was under way.
        if self.is_in(Lifecycle::Upgrading) && record.has_job() {
            let running = record.running();
            return JobPassInput { spec: &running, ..self }.decide(Some(Weight::Upgrade), pass);
        }
        JobPassInput { spec: record, ..self }.decide(None, pass)
    }

    fn decide(self, weight: Option<Weight>, pass: Pass) -> Pass {
        let step = self.step(weight);
        let is_idle = matches!(step, Step::Rest | Step::StaySuspended | Step::LeaveDown(_));
        let hold = if is_idle { None } else { self.session_cluster_hold().or_else(|| self.savepoint_hold()) };
        let doubts = self.doubts.take();
        match hold {
            Some(hold) => Pass { step: Step::Hold(hold), afterwards: Some(step), doubts, ..pass },
            None => Pass { step, afterwards: None, doubts, ..pass },
        }
    }

    fn step(&self, weight: Option<Weight>) -> Step {
        let Some(record) = self.record else { return self.first_deployment() };
        if self.is_in(Lifecycle::RollingBack) {
            return self.go_on_rolling_back(record, weight);
        }
        if weight.is_some() || self.is_in(Lifecycle::Upgrading) {
            return self.change(record, weight);
        }
        self.roll_back(record).unwrap_or_else(|| self.upkeep(record))
    }

    fn first_deployment(&self) -> Step {
        if self.spec.is_suspended() {
            Step::StaySuspended
        } else if self.spec.has_job() {
            Step::Deploy(Origin::initial(self.spec.initial_savepoint()))
        } else {
            Step::StartCluster
        }
    }

    fn savepoint_hold(&self) -> Option<Hold> {
        let is_pending =
            self.record.is_some() && self.spec.has_job() && self.resource.status.job.savepoints.is_pending();
        if is_pending && !self.operator_switch("job.upgrade.ignore-pending-savepoint", false) {
            Some(Hold::PendingSavepoint)
        } else {
            None
        }
    }

    fn change(&self, record: &Spec, weight: Option<Weight>) -> Step {
        let spec = self.spec;
        if !self.is_in(Lifecycle::Upgrading) && spec::changes(&self.deployed, spec, spec.mode()).is_empty() {
            return Step::Adopt;
        }
        if weight <= Some(Weight::Scale) && self.rescales_in_place() {
            return Step::Rescale;
        }
        if !spec.has_job() {
            return self.restart_cluster();
        }
        if weight == Some(Weight::SavepointRedeploy) {
            return self.redeploy();
        }
        if record.is_suspended() {
            return self.resume_unless_suspended(record);
        }
        match self.stop(spec, record) {
            Ok((stop, origin)) if spec.is_suspended() => Step::Suspend(stop, origin),
            Ok((stop, origin)) => Step::Upgrade(stop, origin),
            // While the change waits, the operator still looks after the job that is deployed.
            Err(held @ Step::Hold(Hold::NoSafeState)) => match self.upkeep(record) {
                Step::Rest | Step::LeaveDown(_) => held,
                upkeep => upkeep,
            },
            Err(step) => step,
        }
    }

    fn resume_unless_suspended(&self, record: &Spec) -> Step {
        if self.spec.is_suspended() {
            return Step::StaySuspended;
        }
        Step::Resume(self.resume(self.spec, record.upgrade_mode()))
    }

    fn restart_cluster(&self) -> Step {
        Step::RestartCluster { keeps_jobs: self.has_ha(&self.deployed) && self.has_ha(self.spec) }
    }

    fn redeploy(&self) -> Step {
        if self.is_session_job() && self.resource.status.job.job_id.is_none() && self.is_before(16) {
            return Step::Fail(Obstacle::NoJobId);
        }
        Step::Redeploy(Origin::initial(self.spec.initial_savepoint()))
    }

    fn rescales_in_place(&self) -> bool {
        let running = self.settings(self.observed_spec());
        if self.spec.mode() == Mode::Standalone {
            return self.job_manager() != JobManager::Missing && running.is("scheduler-mode", "reactive");
        }
        let old = overridden_vertices(&running);
        let new = overridden_vertices(&self.settings(self.spec));
        let cluster = self.session_cluster().if_present().map(|cluster| cluster.spec);
        self.spec.has_job()
            && !self.job_state().has_ended()
            && self.job_state() != JobState::Reconciling
            && cluster.as_ref().unwrap_or(&self.deployed).flink_version().is_none_or(|version| version >= (1, 18))
            && running.is("jobmanager.scheduler", "adaptive")
            && self.operator_switch("job.upgrade.inplace-scaling.enabled", true)
            // Flink cannot be told to forget an override.
            && !new.is_empty()
            && new.is_superset(&old)
    }

    /// The rollback that is due, if one is.
    fn roll_back(&self, record: &Spec) -> Option<Step> {
        let status = &self.resource.status.reconciliation;
        if status.state.as_deref() == Some("ROLLED_BACK") || status.last_stable_spec == status.last_reconciled_spec {
            return None;
        }
        let stable = self.resource.last_stable()?;
        let timeout = self.operator_duration("deployment.readiness.timeout").unwrap_or(READINESS_TIMEOUT);
        let is_due = self.operator_switch("deployment.rollback.enabled", false)
            && !stable.is_suspended()
            && stable.flink_version() == self.spec.flink_version()
            && self.view.is_older(self.resource.reconciled(), timeout);
        if !is_due {
            return None;
        }
        let has_its_savepoint = record.upgrade_mode() == UpgradeMode::Savepoint && self.job_manager_never_started();
        if !has_its_savepoint && !self.has_ha_data(self.observed_spec()) {
            return None;
        }
        if !stable.has_job() {
            return Some(Step::RollBack(None));
        }
        match self.stop(&rollback_spec(&stable, record), record) {
            Ok(restart) => Some(Step::RollBack(Some(restart))),
            Err(step) => Some(step),
        }
    }

    /// The job has been stopped. An edit at this point takes the place of the stable spec.
    fn go_on_rolling_back(&self, record: &Spec, weight: Option<Weight>) -> Step {
        if weight.is_some() {
            return if self.spec.has_job() { self.resume_unless_suspended(record) } else { self.restart_cluster() };
        }
        let Some(stable) = self.resource.last_stable() else { return Step::Fail(Obstacle::UnreadableRecord) };
        if !stable.has_job() {
            return Step::RollBack(None);
        }
        let origin = self.resume(&rollback_spec(&stable, record), record.upgrade_mode());
        Step::RollBack(Some((Stop::Ended, origin)))
    }

    /// What the operator does when no change is to be deployed.
    fn upkeep(&self, record: &Spec) -> Step {
        let state = self.job_state();
        if self.spec.has_job() && state == JobState::Failed && self.operator_switch("job.restart.failed", false) {
            return Step::RestartFailed(self.resubmission());
        }
        let is_asked =
            |nonce: fn(&Spec) -> Option<i64>| nonce(self.spec).is_some() && nonce(self.spec) != nonce(record);
        if state == JobState::Running
            && is_asked(Spec::savepoint_nonce)
            && !self.resource.status.job.savepoints.is_pending()
        {
            return Step::TakeSavepoint;
        }
        if state == JobState::Running && is_asked(Spec::checkpoint_nonce) && self.can_take_checkpoint() {
            return Step::TakeCheckpoint;
        }
        if self.deployed.is_suspended() {
            return Step::Rest;
        }
        // Operator 1.8 brought back the JobManager even of a job that had ended.
        let has_ended = self.spec.has_job() && state.has_ended();
        if self.job_manager() == JobManager::Missing && (!has_ended || self.is_before(9)) {
            return self.recover();
        }
        if state == JobState::Failed { Step::LeaveDown(Down::FailedJob) } else { Step::Rest }
    }

    fn can_take_checkpoint(&self) -> bool {
        !self.resource.status.job.checkpoints.is_pending()
            && self.deployed.flink_version().is_none_or(|version| version >= (1, 17))
    }

    fn recover(&self) -> Step {
        if !self.operator_switch("jm-deployment-recovery.enabled", true) {
            return Step::LeaveDown(Down::RecoveryOff);
        }
        match (self.spec.has_job(), self.has_ha(&self.deployed)) {
            (false, true) => Step::StartCluster,
            (true, true) => Step::Recover(self.origin_in_ha(&self.deployed)),
            (true, false) if !self.spec.is_stateful() => Step::Recover(self.resubmission()),
            (_, false) => Step::LeaveDown(Down::NoHa),
        }
    }

    /// What a job starts from when the operator submits it again unchanged.
    fn resubmission(&self) -> Origin {
        let restores = if self.is_before(10) {
            self.deployed.is_stateful()
        } else {
            self.deployed.upgrade_mode() == UpgradeMode::Savepoint || self.spec.is_stateful()
        };
        if restores {
            self.recorded_origin()
        } else if self.spec.is_stateful() {
            Origin::Empty(WhyEmpty::StoppedStateless)
        } else {
            Origin::Empty(WhyEmpty::Stateless)
        }
    }
}

/// The stable spec as a rollback deploys it: from the latest state, whatever its own upgrade mode was.
fn rollback_spec(stable: &Spec, record: &Spec) -> Spec {
    let mode = if record.is_stateful() { UpgradeMode::LastState } else { UpgradeMode::Stateless };
    stable.edited(|spec| spec["job"]["upgradeMode"] = mode.to_string().into())
}

/// The vertices whose parallelism is overridden. The setting has the form `a:1,b:2` or `{a: 1, b: 2}`.
fn overridden_vertices(settings: &Settings) -> BTreeSet<String> {
    let overrides = settings.get(PARALLELISM_OVERRIDES).if_present().unwrap_or_default();
    let entries = overrides.split(',').filter_map(|entry| entry.split_once(':'));
    entries.map(|(vertex, _)| vertex.trim_matches(|c: char| !c.is_alphanumeric()).to_owned()).collect()
}
