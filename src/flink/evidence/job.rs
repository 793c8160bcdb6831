//! A FlinkDeployment or FlinkSessionJob together with its pods, its Events and Flink's answers. Gathering the evidence
//! is what requests them.

use super::events::{Event, Events};
use super::failures::Failures;
use super::generated;
use super::ha::{self, HaMode};
use super::health_record::Unhealthy;
use super::liveness::{Liveness, Phase};
use super::pod::{Pod, Role};
use super::rest::LiveJob;
use super::settings::Settings;
use super::state_snapshot::StateSnapshot;
use super::trace::{self, RestoreFailure, RestoreFailureKind};
use crate::base::time::Timestamp;
use crate::flink::api::SESSION_JOB;
use crate::flink::api::resource::{JobManager, JobState, Resource, StatusError};
use crate::snapshot::{CUT, Kind, LogPart, Need, Object, ObjectRef, Read, Unread, View};

pub struct JobEvidence<'a> {
    pub view: &'a View<'a>,
    pub resource: &'a Resource,
    /// `status.error`, which is empty if there is none.
    pub error: StatusError,
    /// The recent Events.
    pub events: Events,
    /// All the Events that the cluster still has.
    pub history: Events,
    /// Why `events` and `history` are empty, if they could not be read.
    pub unread_events: Option<Unread>,
    /// The pods of the cluster that runs the job.
    pub pods: Result<Vec<Pod>, Unread>,
    pub live: Read<LiveJob>,
    /// What its spec asks for.
    pub settings: Settings<'a>,
    /// What the deployed job has, which differs while a change is waiting.
    pub running_settings: Settings<'a>,
}

impl<'a> JobEvidence<'a> {
    pub fn gather(view: &'a View<'a>, resource: &'a Resource) -> Self {
        let frugal_view = frugal_at_rest(view, resource);
        let (history, unread_events) = match Events::of(&frugal_view, &resource.object) {
            Ok(events) => (events, None),
            Err(why) => (Events::default(), Some(why)),
        };
        Self {
            view,
            resource,
            error: resource.error().unwrap_or_default(),
            events: history.recent(view.now()),
            history,
            unread_events,
            pods: Pod::of(&frugal_view, &resource.cluster()),
            live: LiveJob::of(view, resource),
            settings: resource.settings(view),
            running_settings: Settings::of_running(view, resource),
        }
    }

    pub fn liveness(&self) -> Liveness {
        Liveness::given(self.view, self.resource, &self.live)
    }

    /// Whether it runs, and can be expected to go on.
    pub fn is_sound(&self) -> bool {
        self.resource.is_ready() && self.liveness().phase == Phase::Running && !self.keeps_failing()
    }

    /// Whether it is in a loop of restarts, though it may be running at this moment.
    pub fn keeps_failing(&self) -> bool {
        self.failures().is_some_and(|failures| failures.loop_period().is_some())
            || Unhealthy::of(self.view, self.resource).is_some_and(|complaint| complaint.is_about_restarts())
    }

    pub fn live(&self) -> Option<&LiveJob> {
        if let Read::Present(job) = &self.live { Some(job) } else { None }
    }

    /// The state that Flink reports, or where Flink was not asked, the older one in the status.
    pub fn job_state(&self) -> JobState {
        self.live().map_or(self.resource.job_state(), LiveJob::state)
    }

    pub fn job_state_since(&self) -> Option<Timestamp> {
        self.live().and_then(|job| job.overview.last_modification).max(self.resource.changed())
    }

    /// The view for a read that is skipped for a healthy job when a whole fleet is checked.
    pub fn view_frugal_at_rest(&self) -> View<'a> {
        frugal_at_rest(self.view, self.resource)
    }

    pub fn id(&self) -> &'a ObjectRef {
        self.resource.object.id()
    }

    pub fn is_session_job(&self) -> bool {
        self.id().kind == SESSION_JOB
    }

    /// Whether a JobManager is there to take the job, as far as this resource's status tells.
    pub fn has_job_manager(&self) -> bool {
        self.is_session_job() || self.resource.job_manager() == Some(JobManager::Ready)
    }

    /// The exceptions of the job that is deployed now, newest first.
    pub fn exceptions(&self) -> impl Iterator<Item = &Event> {
        self.since_deployed(&self.events).filter(|event| tells_of_exception(event))
    }

    pub fn since_deployed<'e>(&self, events: &'e Events) -> impl Iterator<Item = &'e Event> + use<'e> {
        let deployed = self.resource.reconciled().map(Timestamp::as_second);
        events.0.iter().filter(move |event| event.last.map(Timestamp::as_second) >= deployed)
    }

    /// The longest run of failures that any source shows. No one source is enough: Flink keeps only 16 failures, and
    /// operators before 1.12 report only the restarts that they happen to see.
    pub fn failures(&self) -> Option<Failures> {
        let has_reasons = self.live().is_some() || self.history.0.iter().any(tells_of_exception);
        let restarts =
            if has_reasons { None } else { self.failures_in_events(|event| event.is_change_to(JobState::Restarting)) };
        let exceptions = self.failures_in_events(tells_of_exception);
        let in_flink = self.live().and_then(Failures::in_flink);
        let runs = restarts.into_iter().chain(exceptions).chain(in_flink);
        runs.max_by_key(|failures| (failures.loop_period().is_some(), failures.count()))
    }

    fn failures_in_events(&self, is_failure: fn(&Event) -> bool) -> Option<Failures> {
        let events = self.history.0.iter().filter(|event| is_failure(event));
        Failures::in_events(events, self.resource.reconciled(), self.view.now())
    }

    /// The whole trace of the job's latest failure.
    pub fn trace(&self) -> Option<&str> {
        Some(&self.live()?.exceptions.first()?.stacktrace)
    }

    /// All that is known of why the job fails.
    pub fn failure_text(&self) -> String {
        let mut texts = Vec::new();
        if let Some(newest) = self.exceptions().next() {
            texts.push(newest.message.as_str());
        }
        texts.extend(self.error.chain.iter().map(String::as_str));
        texts.extend(self.trace());
        texts.join("\n")
    }

    /// The end of the running JobManager's log.
    pub fn log(&self) -> Option<&'a str> {
        let job_manager = self.pods(Role::JobManager).find(|pod| pod.is_running())?;
        self.log_of(job_manager, LogPart::End).if_present()
    }

    /// The end of what Flink logged before the pod's last restart.
    pub fn previous_log(&self, pod: &Pod) -> Option<&'a str> {
        self.log_of(pod, LogPart::PreviousEnd).if_present()
    }

    /// Its FlinkStateSnapshots, newest first.
    pub fn snapshots(&self) -> Vec<StateSnapshot> {
        StateSnapshot::of(&self.view_frugal_at_rest(), self.resource).unwrap_or_default()
    }

    pub fn knows_pods(&self) -> bool {
        self.pods.is_ok()
    }

    pub fn pods(&self, role: Role) -> impl Iterator<Item = &Pod> {
        self.pods.iter().flatten().filter(move |pod| pod.role == role)
    }

    /// The Deployment of the JobManager, or of a standalone cluster's TaskManagers.
    pub fn deployment(&self, role: Role) -> Read<Object> {
        let ObjectRef { namespace, name, .. } = self.resource.cluster();
        let name = if role == Role::JobManager { name } else { format!("{name}-taskmanager") };
        self.view.get(&Kind::DEPLOYMENT.named(&namespace, &name))
    }

    /// The ConfigMap that was generated for its cluster.
    pub fn generated(&self) -> Read<Object> {
        self.view_frugal_at_rest().get(&generated::location(&self.resource.cluster()))
    }

    /// The latest time at which the present job can have been deployed. The operator's own time for that moves on with
    /// each change that it records, such as a `savepointTriggerNonce`, while a cluster's ConfigMap is made only once.
    pub fn deployed_at(&self) -> Option<Timestamp> {
        let recorded = self.resource.reconciled()?;
        let earlier = if !self.is_session_job() {
            self.generated().if_present().and_then(|config_map| config_map.meta().creation_timestamp)
        } else if self.resource.was_marked_stable() {
            self.resource.status.job.started()
        } else {
            None
        };
        Some(earlier.map_or(recorded, |earlier| earlier.min(recorded)))
    }

    /// Where the settings cannot be read, this goes by whether the cluster has HA ConfigMaps.
    pub fn ha_mode(&self) -> Result<HaMode, Unread> {
        if let Ok(mode) = HaMode::of(&self.running_settings) {
            return Ok(mode);
        }
        let maps = ha::config_maps(&self.view_frugal_at_rest(), &self.resource.cluster())?;
        Ok(if maps.is_empty() { HaMode::Off } else { HaMode::Kubernetes })
    }

    /// The HA ConfigMap in which its checkpoints are filed.
    pub fn ha_config_map(&self) -> Read<Object> {
        let Some(id) = &self.resource.status.job.job_id else { return Read::Absent };
        let maps = ha::job_config_maps(&self.view_frugal_at_rest(), &self.resource.cluster());
        maps.map(|maps| maps.into_iter().find(|map| map.name().contains(id))).into()
    }

    /// Whether Kubernetes holds HA data to recover from; `None` if that cannot be seen, as when it is kept elsewhere.
    pub fn has_ha_data(&self) -> Option<bool> {
        if self.is_session_job() || HaMode::of(&self.running_settings) == Ok(HaMode::Elsewhere) {
            return None;
        }
        ha::job_config_maps(self.view, self.id()).ok().map(|maps| !maps.is_empty())
    }

    /// The image that the latest edit of its spec replaced, as the Event of that edit tells.
    pub fn replaced_image(&self) -> Option<String> {
        Some(self.history.last_edit()?.field("image")?.old?.to_owned())
    }

    /// Why the job that is deployed now cannot restore its state, if Flink has said so.
    pub fn restore_failure(&self) -> Read<RestoreFailure> {
        let phase = self.liveness().phase;
        if self.resource.is_suspended() || (phase == Phase::Running && !self.keeps_failing()) {
            return Read::Absent;
        }
        if let Some(failure) = known_restore_failure(&self.failure_text()) {
            return Read::Present(failure);
        }
        if self.is_session_job() || self.live().is_some() {
            return Read::Absent;
        }
        // A JobManager that cannot restore the job exits, so the reason is only in the log of its previous run.
        let Some(exited) = self.pods(Role::JobManager).find(|pod| pod.restarts() > 0) else { return Read::Absent };
        let log = self.log_of(exited, LogPart::PreviousEnd).known();
        log.map(|log| log.and_then(known_restore_failure)).into()
    }

    pub fn log_of(&self, pod: &Pod, part: LogPart) -> Read<&'a str> {
        let Some(main) = pod.main() else { return Read::Absent };
        self.log_of_container(pod, &main.name, part)
    }

    pub fn log_of_container(&self, pod: &Pod, container: &str, part: LogPart) -> Read<&'a str> {
        let log = self.view.text(&Need::Log { pod: pod.object.id().clone(), container: container.to_owned(), part });
        if matches!(log, Read::Present(text) if text.contains(CUT)) {
            self.view.leave_unchecked(format!("part of the log of {}", pod.object.id()), "very long lines were cut");
        }
        log
    }
}

/// The failed restore that `text` reports, if it also says why the restore failed.
fn known_restore_failure(text: &str) -> Option<RestoreFailure> {
    trace::restore_failure(text).filter(|failure| failure.misfit != RestoreFailureKind::Unknown)
}

/// A job at rest gets a view that makes no requests of its own, because a fleet has too many such jobs.
fn frugal_at_rest<'s>(view: &View<'s>, resource: &Resource) -> View<'s> {
    if resource.is_at_rest() { view.frugal() } else { view.clone() }
}

fn tells_of_exception(event: &Event) -> bool {
    event.reason == "JobException" || (event.reason == "Error" && event.component == "Job")
}
