//! Everything that a pass of the job controllers depends on. Each fact is read only when it is asked for.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::pass::{Doubt, Hold};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::{JobManager, JobState, Lifecycle, Resource};
use crate::flink::api::spec::Spec;
use crate::flink::api::{OperatorAssumptions, SESSION_JOB, Version, duration};
use crate::flink::evidence::ha::{self, HaMode};
use crate::flink::evidence::operator::Operator;
use crate::flink::evidence::options::HA_TYPE;
use crate::flink::evidence::pod::Pod;
use crate::flink::evidence::settings::Settings;
use crate::snapshot::{Kind, Read, View};

pub struct JobPassInput<'a> {
    pub given: &'a OperatorAssumptions,
    pub view: &'a View<'a>,
    pub resource: &'a Resource,
    /// What the operator works towards: the resource's spec, or the recorded one in place of a refused one.
    pub spec: &'a Spec,
    pub record: Option<&'a Spec>,
    /// What the cluster was last started from.
    pub deployed: Spec,
    pub doubts: RefCell<BTreeSet<Doubt>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HaData {
    Absent,
    /// The operator counts this as available too.
    WithoutCheckpoint,
    WithCheckpoint,
}

impl<'a> JobPassInput<'a> {
    pub fn new(
        given: &'a OperatorAssumptions,
        view: &'a View<'a>,
        resource: &'a Resource,
        spec: &'a Spec,
        record: Option<&'a Spec>,
    ) -> Self {
        let is_rolled_back = resource.status.reconciliation.state.as_deref() == Some("ROLLED_BACK");
        let stable = if is_rolled_back { resource.last_stable() } else { None };
        let deployed = stable.unwrap_or_else(|| record.unwrap_or(spec).clone());
        Self { given, view, resource, spec, record, deployed, doubts: RefCell::default() }
    }

    pub fn doubt(&self, doubt: Doubt) {
        self.doubts.borrow_mut().insert(doubt);
    }

    pub fn version(&self) -> Option<Version> {
        self.given.version.clone().or_else(|| Operator::find(self.view, self.namespace()).ok()?.version())
    }

    /// Whether the operator is known to be older than 1.`minor`.
    pub fn is_before(&self, minor: u32) -> bool {
        self.version().is_some_and(|version| version.is_before(minor))
    }

    pub fn is_session_job(&self) -> bool {
        self.resource.object.id().kind == SESSION_JOB
    }

    pub fn settings<'s>(&'s self, spec: &'s Spec) -> Settings<'s> {
        Settings::of_job(self.view, self.namespace(), spec)
    }

    /// The spec by whose settings the operator judges what runs. For a session job that is always the new one.
    pub fn observed_spec(&self) -> &Spec {
        if self.is_session_job() { self.spec } else { &self.deployed }
    }

    /// One of the operator's options. A new value in the spec takes effect at once, but removing one needs a restart.
    pub fn operator_option(&self, name: &str) -> Option<String> {
        let key = format!("kubernetes.operator.{name}");
        self.spec.settings().get(&key).cloned().or_else(|| self.settings(self.observed_spec()).get(&key).if_present())
    }

    pub fn operator_switch(&self, name: &str, default: bool) -> bool {
        self.operator_option(name).map_or(default, |value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub fn operator_duration(&self, name: &str) -> Option<SignedDuration> {
        duration::parse(&self.operator_option(name)?)
    }

    pub fn job_state(&self) -> JobState {
        self.resource.job_state()
    }

    pub fn is_in(&self, lifecycle: Lifecycle) -> bool {
        self.resource.lifecycle == lifecycle
    }

    pub fn job_manager(&self) -> JobManager {
        // A session job gets this far only if its cluster is ready.
        let otherwise = if self.is_session_job() { JobManager::Ready } else { JobManager::Missing };
        self.resource.job_manager().unwrap_or(otherwise)
    }

    pub fn can_cancel(&self) -> bool {
        let state = self.job_state();
        self.job_manager() == JobManager::Ready
            && !state.has_ended()
            && !matches!(state, JobState::Unset | JobState::Reconciling)
    }

    /// A JobManager that crashes has usually been ready for a moment first, and so counts as having started.
    fn has_job_manager_crashed(&self) -> bool {
        let pods = Pod::of(&self.view.tentative(), self.resource.object.id()).unwrap_or_default();
        pods.iter().any(|pod| pod.restarts() > 0)
    }

    /// Whether the JobManager's Deployment has been unavailable from the second in which it was made.
    pub fn job_manager_never_started(&self) -> bool {
        if self.is_session_job() {
            return false;
        }
        let id = Kind::DEPLOYMENT.named(self.namespace(), self.resource.object.name());
        let deployment = match self.view.get(&id) {
            Read::Present(deployment) => deployment,
            Read::Absent => return false,
            Read::Unread(_) => {
                self.doubt(Doubt::JobManager);
                let is_starting = matches!(self.job_manager(), JobManager::Deploying | JobManager::Error);
                return is_starting && !self.is_in(Lifecycle::Stable) && !self.has_job_manager_crashed();
            }
        };
        let deployment = deployment.value();
        deployment["status"]["conditions"].as_array().into_iter().flatten().any(|condition| {
            condition["type"] == "Available"
                && condition["status"] == "False"
                && condition["lastTransitionTime"] == deployment["metadata"]["creationTimestamp"]
        })
    }

    /// Whether a cluster with this spec has HA.
    pub fn has_ha(&self, spec: &Spec) -> bool {
        match HaMode::of(&self.settings(spec)) {
            Ok(mode) => mode != HaMode::Off,
            Err(_) => self.has_ha_by_default(),
        }
    }

    /// Infers what the unread defaults say. If the deployed cluster has HA without asking for it, they switch it on.
    fn has_ha_by_default(&self) -> bool {
        let declared = self.deployed.settings();
        let has_asked = HA_TYPE.iter().any(|name| declared.contains_key(*name));
        match ha::config_maps(self.view, &self.resource.cluster()) {
            Ok(maps) if !has_asked => !maps.is_empty(),
            _ => {
                self.doubt(Doubt::HaData);
                !has_asked && self.resource.was_left_to_ha()
            }
        }
    }

    /// The HA data that the operator finds when it looks with the settings of `spec`.
    pub fn ha_data(&self, spec: &Spec) -> HaData {
        if !self.has_ha(spec) {
            return HaData::Absent;
        }
        let is_elsewhere = HaMode::of(&self.settings(spec)) == Ok(HaMode::Elsewhere);
        if !is_elsewhere && let Some(seen) = self.ha_data_in_kubernetes() {
            return seen;
        }
        self.doubt(Doubt::HaData);
        // Flink removes the HA data when a job ends.
        let is_removed = self.job_state().has_ended() && !self.resource.was_left_to_ha();
        if is_removed { HaData::Absent } else { HaData::WithCheckpoint }
    }

    pub fn has_ha_data(&self, spec: &Spec) -> bool {
        self.ha_data(spec) != HaData::Absent
    }

    /// The session cluster of a session job, if it is known.
    pub fn session_cluster(&self) -> Read<Resource> {
        if !self.is_session_job() {
            return Read::Absent;
        }
        let found = self.view.get(&self.resource.cluster()).known();
        found.map(|object| Resource::read(&object?).ok()).into()
    }

    /// What keeps the operator from looking at a session job at all.
    pub fn session_cluster_hold(&self) -> Option<Hold> {
        if !self.is_session_job() {
            return None;
        }
        match self.session_cluster() {
            Read::Present(cluster) if cluster.job_manager() == Some(JobManager::Ready) => None,
            Read::Present(_) => Some(Hold::SessionClusterNotReady),
            Read::Absent if !self.view.has_gaps() => Some(Hold::SessionClusterMissing),
            Read::Absent | Read::Unread(_) => {
                self.doubt(Doubt::SessionCluster);
                None
            }
        }
    }

    fn namespace(&self) -> &str {
        self.resource.object.namespace()
    }

    fn ha_data_in_kubernetes(&self) -> Option<HaData> {
        let maps = ha::job_config_maps(self.view, &self.resource.cluster()).ok()?;
        Some(match maps.iter().map(ha::newest_checkpoint).max() {
            None => HaData::Absent,
            Some(None) => HaData::WithoutCheckpoint,
            Some(Some(_)) => HaData::WithCheckpoint,
        })
    }
}
