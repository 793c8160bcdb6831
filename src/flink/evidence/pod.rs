//! A JobManager or TaskManager pod, and what keeps it from running.

use std::rc::Rc;

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, PodCondition, PodStatus};

use crate::base::time::{SignedDuration, Timestamp};
use crate::snapshot::{Kind, Listing, Need, Object, ObjectRef, Unread, View};

/// The kubelet's longest back-off. A container that has run for longer is no longer looping.
const LONGEST_BACK_OFF: SignedDuration = SignedDuration::from_mins(5);
pub const MAIN_CONTAINER: &str = "flink-main-container";
const READY: &str = "Ready";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Role {
    JobManager,
    TaskManager,
}

#[derive(Clone)]
pub struct Pod {
    pub object: Object,
    pub role: Role,
    status: Rc<PodStatus>,
}

/// The kinds of trouble that a waiting reason or an Event's reason names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    ImagePull,
    Config,
    Crash,
    Unschedulable,
    NotCreated,
}

impl Trouble {
    pub fn named(reason: &str) -> Option<Self> {
        Some(match reason {
            "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => Self::ImagePull,
            "CreateContainerConfigError" | "CreateContainerError" | "FailedMount" => Self::Config,
            "CrashLoopBackOff" | "RunContainerError" | "OOMKilled" => Self::Crash,
            "FailedScheduling" => Self::Unschedulable,
            "FailedCreate" => Self::NotCreated,
            _ => return None,
        })
    }
}

/// A container that cannot start or does not stay up.
pub struct FailingContainer<'a> {
    pub container: &'a ContainerStatus,
    pub trouble: Trouble,
    pub reason: &'a str,
    pub message: &'a str,
}

impl Pod {
    /// The pods of a cluster, except those that are terminating.
    pub fn of(view: &View, cluster: &ObjectRef) -> Result<Vec<Self>, Unread> {
        let all = Self::listing(Some(&cluster.namespace));
        let own = all.clone().labelled(format!("app={},{}", cluster.name, all.labels));
        view.read_once(Need::List(own.clone()), || {
            let objects = view.list_part_of(&all, &own).all()?;
            objects.into_iter().filter(|object| !object.is_terminating()).map(Self::read).collect()
        })
    }

    /// The JobManager and TaskManager pods of every cluster.
    pub fn listing(namespace: Option<&str>) -> Listing {
        Listing::new(&Kind::POD, namespace).labelled("component in (jobmanager,taskmanager)")
    }

    pub fn read(object: Object) -> Result<Self, Unread> {
        #[derive(serde::Deserialize)]
        struct Body {
            status: Option<PodStatus>,
        }
        let Body { status } = object.parse().map_err(|error| Unread::Failed(error.to_string()))?;
        let role = if object.label("component") == Some("jobmanager") { Role::JobManager } else { Role::TaskManager };
        Ok(Self { object, role, status: Rc::new(status.unwrap_or_default()) })
    }

    /// The one word that best says how it is doing.
    pub fn condition(&self) -> &str {
        if self.object.is_terminating() {
            return "Terminating";
        }
        if let Some(reason) = self.containers().find_map(waiting_reason) {
            return reason;
        }
        if let Some(reason) = self.unscheduled().and_then(|condition| condition.reason.as_deref()) {
            return reason;
        }
        if let Some(containers) = &self.status.container_statuses
            && containers.iter().all(|container| container.ready)
        {
            return READY;
        }
        self.status.phase.as_deref().unwrap_or("Pending")
    }

    pub fn is_ready(&self) -> bool {
        self.condition() == READY
    }

    pub fn restarts(&self) -> i64 {
        self.containers().map(|container| i64::from(container.restart_count)).sum()
    }

    pub fn created_at(&self) -> Option<Timestamp> {
        let started = self.status.start_time.as_ref().map(|time| time.0);
        self.object.meta().creation_timestamp.into_iter().chain(started).min()
    }

    /// The earliest time at which the container can have begun to crash. The pod's age does not tell, because it may
    /// have run well for a long time first.
    pub fn crashing_since(&self, container: &ContainerStatus) -> Option<Timestamp> {
        self.created_at().max(earliest_crash(container))
    }

    /// Whether it will never run again, as after an eviction.
    pub fn has_ended(&self) -> bool {
        matches!(self.status.phase.as_deref(), Some("Failed" | "Succeeded"))
    }

    pub fn failed_init_container(&self) -> Option<&str> {
        let mut containers = self.status.init_container_statuses.iter().flatten();
        let failed = containers.find(|container| last_exit(container).is_some_and(|exit| exit.exit_code != 0))?;
        Some(&failed.name)
    }

    /// Whether no kubelet has begun to start it.
    pub fn has_never_started(&self) -> bool {
        self.status.start_time.is_none() && self.containers().next().is_none()
    }

    pub fn unscheduled(&self) -> Option<&PodCondition> {
        let mut conditions = self.status.conditions.iter().flatten();
        conditions.find(|condition| condition.type_ == "PodScheduled" && condition.status == "False")
    }

    /// Whether it has a node and none of its containers has begun, as while volumes are mounted.
    pub fn is_being_created(&self) -> bool {
        let is_waiting =
            |container: &ContainerStatus| container.state.as_ref().is_some_and(|state| state.waiting.is_some());
        self.status.phase.as_deref() == Some("Pending")
            && self.unscheduled().is_none()
            && self.containers().all(is_waiting)
    }

    /// The container that runs Flink.
    pub fn main(&self) -> Option<&ContainerStatus> {
        let containers = self.status.container_statuses.as_deref()?;
        match containers {
            [only] => Some(only),
            _ => containers.iter().find(|container| container.name == MAIN_CONTAINER),
        }
    }

    /// When it was created, or when Flink's container started in it, whichever is later.
    pub fn last_start(&self) -> Option<Timestamp> {
        self.created_at().max(self.running_since())
    }

    /// The names of the containers beside Flink's.
    pub fn sidecars(&self) -> Vec<&str> {
        let Some(main) = self.main() else { return Vec::new() };
        let names = self.status.container_statuses.iter().flatten().map(|container| container.name.as_str());
        names.filter(|name| *name != main.name).collect()
    }

    pub fn is_running(&self) -> bool {
        self.main().and_then(|main| main.state.as_ref()).is_some_and(|state| state.running.is_some())
    }

    pub fn running_since(&self) -> Option<Timestamp> {
        Some(self.main()?.state.as_ref()?.running.as_ref()?.started_at.as_ref()?.0)
    }

    /// Whether Flink itself keeps exiting, and is not running at this moment.
    pub fn is_down_after_crash(&self, now: Timestamp) -> bool {
        let main = self.main().and_then(|main| self.ailment(main, now));
        !self.is_running() && !self.has_ended() && main.is_some_and(|main| main.trouble == Trouble::Crash)
    }

    pub fn ailing(&self, now: Timestamp) -> Option<FailingContainer<'_>> {
        self.main().into_iter().chain(self.containers()).find_map(|container| self.ailment(container, now))
    }

    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses).flatten()
    }

    fn ailment<'a>(&self, container: &'a ContainerStatus, now: Timestamp) -> Option<FailingContainer<'a>> {
        let state = container.state.as_ref()?;
        if let Some(waiting) = &state.waiting {
            let reason = waiting.reason.as_deref()?;
            let message = waiting.message.as_deref().unwrap_or_default();
            return Some(FailingContainer { container, trouble: Trouble::named(reason)?, reason, message });
        }
        let exit = last_exit(container).filter(|exit| exit.exit_code != 0)?;
        let is_recent = exit.finished_at.as_ref().is_some_and(|at| now.duration_since(at.0) < LONGEST_BACK_OFF);
        let is_crashing = match state.terminated {
            // Native TaskManagers are replaced, not restarted.
            Some(_) if self.has_ended() => self.role == Role::TaskManager && is_recent,
            Some(_) => container.restart_count > 0,
            None => container.restart_count > 1 && may_crash_again(container, exit, now),
        };
        if !is_crashing {
            return None;
        }
        let reason = exit.reason.as_deref().unwrap_or("Error");
        Some(FailingContainer { container, trouble: Trouble::Crash, reason, message: "" })
    }
}

fn waiting_reason(container: &ContainerStatus) -> Option<&str> {
    container.state.as_ref()?.waiting.as_ref()?.reason.as_deref()
}

/// A container's status keeps only its last exit. This counts back from there, and allows each restart the longest
/// back-off and a run as long as the last.
fn earliest_crash(container: &ContainerStatus) -> Option<Timestamp> {
    let exit = last_exit(container)?;
    let round = LONGEST_BACK_OFF.saturating_add(lifetime(exit)?);
    exit.finished_at.as_ref()?.0.checked_sub(round.saturating_mul(container.restart_count)).ok()
}

/// Whether a container that has started again has yet to outlast its last run. Being ready proves little: a JobManager
/// that cannot restore its state is ready for some seconds each time.
fn may_crash_again(container: &ContainerStatus, exit: &ContainerStateTerminated, now: Timestamp) -> bool {
    let started = container.state.as_ref().and_then(|state| state.running.as_ref()?.started_at.as_ref());
    let Some(age) = started.or(exit.finished_at.as_ref()).map(|at| now.duration_since(at.0)) else { return false };
    let is_as_before = lifetime(exit).is_some_and(|last| last < LONGEST_BACK_OFF && age <= last.saturating_mul(2));
    if container.ready { is_as_before } else { age < LONGEST_BACK_OFF }
}

pub fn lifetime(exit: &ContainerStateTerminated) -> Option<SignedDuration> {
    Some(exit.finished_at.as_ref()?.0.duration_since(exit.started_at.as_ref()?.0))
}

pub fn is_killed_for_memory(exit: &ContainerStateTerminated) -> bool {
    exit.reason.as_deref() == Some("OOMKilled")
}

pub fn last_exit(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    [&container.state, &container.last_state].into_iter().find_map(|state| state.as_ref()?.terminated.as_ref())
}
