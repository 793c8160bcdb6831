//! The decision, in the operator's own order: validate, wait, deploy, roll back, apply a change, see to the rest.

use std::collections::BTreeSet;

use super::input::PassInput;
use super::pass::{Down, Hold, Obstacle, Origin, Pass, Step, Stop, WhyEmpty};
use super::validation::Candidate;
use crate::base::time::SignedDuration;
use crate::flink::api::resource::{JobManager, JobState, Lifecycle};
use crate::flink::api::spec::{self, Mode, PARALLELISM_OVERRIDES, Spec, SpecChange, UpgradeMode, Weight};

const READINESS_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

impl PassInput<'_> {
    /// `accepted` is a spec that the validator has let through here, which shows what the unread defaults provide.
    pub fn pass(self, changes: Vec<SpecChange>, accepted: Option<&Spec>, is_validated: bool) -> Pass {
        if self.resource.object.is_terminating() {
            return Pass { changes, ..Pass::of(Step::Delete) };
        }
        let mut pass = Pass { changes, ..Pass::of(Step::Rest) };
        if !is_validated {
            let (id, version) = (self.resource.object.id(), self.version());
            let candidate = Candidate { view: self.view, id, spec: self.spec, record: self.record, accepted, version };
            pass.objections = candidate.objections();
        }
        if !pass.is_refused() {
            return self.decide(spec::heaviest(&pass.changes), pass);
        }
        let Some(record) = self.record else { return pass };
        // The operator goes on with the recorded spec, and finishes an upgrade to it that was under way.
        let is_restarting = self.is_in(Lifecycle::Upgrading) && record.has_job();
        let recorded = if is_restarting { record.running() } else { record.clone() };
        PassInput { spec: &recorded, ..self }.decide(is_restarting.then_some(Weight::Upgrade), pass)
    }

    fn decide(self, weight: Option<Weight>, pass: Pass) -> Pass {
        let step = self.step(weight);
        let is_idle = matches!(step, Step::Rest | Step::StaySuspended | Step::LeaveDown(_));
        let hold = if is_idle { None } else { self.session_cluster_hold().or_else(|| self.savepoint_hold()) };
        let (step, afterwards) = match hold {
            Some(hold) => (Step::Hold(hold), Some(step)),
            None => (step, None),
        };
        Pass { step, afterwards, doubts: self.doubts.take(), ..pass }
    }

    fn step(&self, weight: Option<Weight>) -> Step {
        match self.record {
            None if self.spec.is_suspended() => Step::StaySuspended,
            None if self.spec.has_job() => Step::Deploy(Origin::initial(self.spec.initial_savepoint())),
            None => Step::StartCluster,
            Some(record) if self.is_in(Lifecycle::RollingBack) => self.go_on_rolling_back(record, weight),
            Some(record) if weight.is_some() || self.is_in(Lifecycle::Upgrading) => self.change(record, weight),
            Some(record) => self.roll_back(record).unwrap_or_else(|| self.upkeep(record)),
        }
    }

    fn savepoint_hold(&self) -> Option<Hold> {
        let is_pending =
            self.record.is_some() && self.spec.has_job() && self.resource.status.job.savepoints.is_pending();
        (is_pending && !self.switch("job.upgrade.ignore-pending-savepoint", false)).then_some(Hold::PendingSavepoint)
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
        match (record.is_suspended(), spec.is_suspended()) {
            (true, true) => Step::StaySuspended,
            (true, false) => Step::Resume(self.resume(spec, record.upgrade_mode())),
            (false, is_suspending) => match self.stop(spec, record) {
                Ok((stop, origin)) if is_suspending => Step::Suspend(stop, origin),
                Ok((stop, origin)) => Step::Upgrade(stop, origin),
                // While it waits, the operator still sees to what runs.
                Err(held @ Step::Hold(Hold::NoSafeState)) => match self.upkeep(record) {
                    Step::Rest | Step::LeaveDown(_) => held,
                    upkeep => upkeep,
                },
                Err(step) => step,
            },
        }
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
        let (running, wanted) = (self.settings(self.observed()), self.settings(self.spec));
        if self.spec.mode() == Mode::Standalone {
            return self.job_manager() != JobManager::Missing && running.is("scheduler-mode", "reactive");
        }
        let [old, new] = [&running, &wanted].map(|it| vertices(it.get(PARALLELISM_OVERRIDES).if_present().as_deref()));
        let cluster = self.session_cluster().if_present().map(|cluster| cluster.spec);
        self.spec.has_job()
            && !self.job_state().has_ended()
            && self.job_state() != JobState::Reconciling
            && cluster.as_ref().unwrap_or(&self.deployed).flink_version().is_none_or(|version| version >= (1, 18))
            && running.is("jobmanager.scheduler", "adaptive")
            && self.switch("job.upgrade.inplace-scaling.enabled", true)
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
        let timeout = self.span("deployment.readiness.timeout").unwrap_or(READINESS_TIMEOUT);
        let is_due = self.switch("deployment.rollback.enabled", false)
            && !stable.is_suspended()
            && stable.flink_version() == self.spec.flink_version()
            && self.view.is_older(self.resource.reconciled(), timeout);
        let has_its_savepoint = || record.upgrade_mode() == UpgradeMode::Savepoint && self.job_manager_never_started();
        if !is_due || !(has_its_savepoint() || self.has_ha_data(self.observed())) {
            return None;
        }
        if !stable.has_job() {
            return Some(Step::RollBack(None));
        }
        Some(self.stop(&way_back(&stable, record), record).map_or_else(|step| step, |way| Step::RollBack(Some(way))))
    }

    /// The job has been stopped. An edit at this point takes the place of the stable spec.
    fn go_on_rolling_back(&self, record: &Spec, weight: Option<Weight>) -> Step {
        match (weight, self.resource.last_stable()) {
            (Some(_), _) if !self.spec.has_job() => self.restart_cluster(),
            (Some(_), _) if self.spec.is_suspended() => Step::StaySuspended,
            (Some(_), _) => Step::Resume(self.resume(self.spec, record.upgrade_mode())),
            (None, Some(stable)) => Step::RollBack(
                stable.has_job().then(|| (Stop::Ended, self.resume(&way_back(&stable, record), record.upgrade_mode()))),
            ),
            (None, None) => Step::Fail(Obstacle::UnreadableRecord),
        }
    }

    /// What the operator does when no change is to be deployed.
    fn upkeep(&self, record: &Spec) -> Step {
        let state = self.job_state();
        if self.spec.has_job() && state == JobState::Failed && self.switch("job.restart.failed", false) {
            return Step::RestartFailed(self.resubmission());
        }
        let is_asked = |nonce: fn(&Spec) -> Option<i64>| nonce(self.spec).is_some_and(|it| nonce(record) != Some(it));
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
        // 1.8 brought back the JobManager of a job that had ended, too.
        let has_ended = self.spec.has_job() && state.has_ended();
        if self.job_manager() == JobManager::Missing && (!has_ended || self.is_before(9)) {
            return self.recover();
        }
        if state == JobState::Failed { Step::LeaveDown(Down::FailedJob) } else { Step::Rest }
    }

    fn can_take_checkpoint(&self) -> bool {
        !self.resource.status.job.checkpoints.is_pending()
            && self.deployed.flink_version().is_none_or(|it| it >= (1, 17))
    }

    fn recover(&self) -> Step {
        if !self.switch("jm-deployment-recovery.enabled", true) {
            return Step::LeaveDown(Down::RecoveryOff);
        }
        match (self.spec.has_job(), self.has_ha(&self.deployed)) {
            (false, true) => Step::StartCluster,
            (true, true) => Step::Recover(self.origin_in_ha(&self.deployed)),
            (true, false) if !self.spec.is_stateful() => Step::Recover(self.resubmission()),
            (_, false) => Step::LeaveDown(Down::NoHa),
        }
    }

    /// What a job starts from that is submitted again as it was.
    fn resubmission(&self) -> Origin {
        let restores = match self.deployed.upgrade_mode() {
            _ if self.is_before(10) => self.deployed.is_stateful(),
            UpgradeMode::Savepoint => true,
            _ => self.spec.is_stateful(),
        };
        match (restores, self.spec.is_stateful()) {
            (true, _) => self.recorded(),
            (false, true) => Origin::Empty(WhyEmpty::StoppedStateless),
            (false, false) => Origin::Empty(WhyEmpty::Stateless),
        }
    }
}

/// The stable spec as a rollback deploys it: from the latest state, whatever its own upgrade mode was.
fn way_back(stable: &Spec, record: &Spec) -> Spec {
    let mode = if record.is_stateful() { UpgradeMode::LastState } else { UpgradeMode::Stateless };
    stable.edited(|spec| spec["job"]["upgradeMode"] = mode.to_string().into())
}

/// The vertices that `a:1,b:2` or `{a: 1, b: 2}` names.
fn vertices(overrides: Option<&str>) -> BTreeSet<String> {
    let entries = overrides.unwrap_or_default().split(',').filter_map(|entry| entry.split_once(':'));
    entries.map(|(vertex, _)| vertex.trim_matches(|c: char| !c.is_alphanumeric()).to_owned()).collect()
}
