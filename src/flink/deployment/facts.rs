//! A resource with the evidence around it. Making one is what asks for pods, Events and Flink's answers.

use super::model::{self, Pass};
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::base::time::{self, Timestamp};
use crate::flink::api::resource::{JobManager, JobState, Resource, StatusError};
use crate::flink::api::{PARENT, SESSION_JOB};
use crate::flink::config::ConfigReview;
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::failures::Failures;
use crate::flink::evidence::ha::{self, HaMode};
use crate::flink::evidence::pod::{MAIN_CONTAINER, Pod, Role};
use crate::flink::evidence::rest::LiveJob;
use crate::flink::evidence::settings::Settings;
use crate::flink::evidence::state_snapshot::StateSnapshot;
use crate::flink::evidence::trace;
use crate::snapshot::{Kind, Need, Object, ObjectRef, Read, View};

pub struct DeploymentFacts<'a> {
    pub review: &'a ConfigReview<'a>,
    pub view: &'a View<'a>,
    pub resource: &'a Resource,
    /// Empty if there is none.
    pub error: StatusError,
    /// The recent ones.
    pub events: Events,
    /// All that the cluster still has.
    pub history: Events,
    /// Those of the cluster that runs the job; `None` if they could not be read.
    pods: Option<Vec<Pod>>,
    pub live: Read<LiveJob>,
    pub settings: Settings<'a>,
}

impl<'a> DeploymentFacts<'a> {
    pub fn new(review: &'a ConfigReview<'a>, resource: &'a Resource) -> Self {
        let (view, sparing) = (review.view, sparing(review.view, resource));
        let history = Events::of(&sparing, &resource.object).unwrap_or_default();
        Self {
            review,
            view,
            resource,
            error: resource.error().unwrap_or_default(),
            events: history.recent(view.now()),
            history,
            pods: Pod::of(&sparing, &resource.cluster()).ok(),
            live: LiveJob::of(view, resource),
            settings: resource.settings(view),
        }
    }

    /// What the operator does next.
    pub fn pass(&self) -> Pass {
        model::next_pass(self.review.given, self.view, self.resource)
    }

    pub fn live(&self) -> Option<&LiveJob> {
        if let Read::Present(job) = &self.live { Some(job) } else { None }
    }

    /// Flink's word where it was asked, which is newer than the operator's.
    pub fn job_state(&self) -> JobState {
        self.live().map_or(self.resource.job_state(), LiveJob::state)
    }

    pub fn job_state_since(&self) -> Option<Timestamp> {
        self.live().and_then(|job| job.overview.last_modification).max(self.resource.changed())
    }

    /// The view for a read that a sound job in a fleet goes without.
    pub fn sparing_view(&self) -> View<'a> {
        sparing(self.view, self.resource)
    }

    /// Newest first.
    pub fn snapshots(&self) -> Vec<StateSnapshot> {
        StateSnapshot::of(&self.sparing_view(), self.resource).unwrap_or_default()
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

    pub fn knows_pods(&self) -> bool {
        self.pods.is_some()
    }

    pub fn pods(&self, role: Role) -> impl Iterator<Item = &Pod> {
        self.pods.iter().flatten().filter(move |pod| pod.role == role)
    }

    /// The Deployment of the JobManager, or of a standalone cluster's TaskManagers.
    pub fn deployment(&self, role: Role) -> Option<Object> {
        let ObjectRef { namespace, name, .. } = self.resource.cluster();
        let name = if role == Role::JobManager { name } else { format!("{name}-taskmanager") };
        self.view.get(&Kind::DEPLOYMENT.named(&namespace, &name)).if_present()
    }

    /// Whether Kubernetes holds HA data to recover from; `None` if that cannot be seen, as when it is kept elsewhere.
    pub fn has_ha_data(&self) -> Option<bool> {
        if self.is_session_job() || HaMode::of(&self.settings) == Ok(HaMode::ZooKeeper) {
            return None;
        }
        ha::job_config_maps(self.view, self.id()).ok().map(|maps| !maps.is_empty())
    }

    /// The exceptions of the job that is deployed now, newest first.
    pub fn exceptions(&self) -> impl Iterator<Item = &Event> {
        self.since_deployed(&self.events).filter(|event| tells_of_exception(event))
    }

    pub fn since_deployed<'e>(&self, events: &'e Events) -> impl Iterator<Item = &'e Event> + use<'e> {
        let deployed = self.resource.reconciled().map(Timestamp::as_second);
        events.0.iter().filter(move |event| event.last.map(Timestamp::as_second) >= deployed)
    }

    /// The longest run of failures that any source shows. Flink forgets all but 16, and operators before 1.12 tell only of
    /// the restarts that they happen to see.
    pub fn failures(&self) -> Option<Failures> {
        let in_events = |is_wanted: fn(&Event) -> bool| {
            let events = self.history.0.iter().filter(|event| is_wanted(event));
            Failures::in_events(events, self.resource.reconciled(), self.view.now())
        };
        let in_flink = self.live().and_then(Failures::in_flink);
        let has_reasons = self.live().is_some() || self.history.0.iter().any(tells_of_exception);
        let restarts = if has_reasons { None } else { in_events(|event| event.is_change_to(JobState::Restarting)) };
        let all = [restarts, in_events(tells_of_exception), in_flink].into_iter().flatten();
        all.max_by_key(|failures| (failures.loop_period().is_some(), failures.count()))
    }

    /// The image that its latest change of spec replaced, as the Event of that change tells.
    pub fn replaced_image(&self) -> Option<String> {
        let change = &self.history.latest(&["SpecChanged"])?.message;
        let (_, images) = change.split_once("[image : ").or_else(|| change.split_once(", image : "))?;
        Some(images.split_once(" -> ")?.0.to_owned())
    }

    /// The whole trace of the job's latest failure.
    pub fn trace(&self) -> Option<&str> {
        Some(&self.live()?.exceptions.first()?.stacktrace)
    }

    /// All that is known of why the job fails.
    pub fn failure_text(&self) -> String {
        let newest = self.exceptions().next().map(|event| &*event.message);
        let texts = newest.into_iter().chain(self.error.chain.iter().map(String::as_str)).chain(self.trace());
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The end of the running JobManager's log.
    pub fn log(&self) -> Option<&'a str> {
        self.log_of(self.pods(Role::JobManager).find(|pod| pod.is_running())?, false)
    }

    /// The end of what Flink logged before the pod's last restart.
    pub fn previous_log(&self, pod: &Pod) -> Option<&'a str> {
        self.log_of(pod, true)
    }

    fn log_of(&self, pod: &Pod, previous: bool) -> Option<&'a str> {
        let need = Need::Log { pod: pod.object.id().clone(), container: pod.main()?.name.clone(), previous };
        self.view.text(&need).if_present()
    }

    /// Such as ` for 5m`, or nothing.
    pub fn lasting(&self, since: Option<Timestamp>) -> String {
        since.map(|since| format!(" for {}", time::brief(self.view.now().duration_since(since)))).unwrap_or_default()
    }

    /// One of the plugin's actions on this job, through its parent if it has one.
    pub fn action(&self, verb: &str) -> Command {
        Command::plugin(verb, if self.review.subject.kind == PARENT { self.review.subject } else { self.id() })
    }

    pub fn finding(&self, cause: Cause, severity: Severity, summary: impl Into<String>) -> Finding {
        Finding::new(cause, severity, self.id(), summary).since(self.resource.changed())
    }

    pub fn stuck(&self, cause: Cause, summary: impl Into<String>) -> Finding {
        self.finding(cause, Severity::Stuck, summary)
    }

    pub fn error_line(&self) -> Option<String> {
        trace::of_chain(&self.error.chain).map(|line| format!("status.error: {line}"))
    }

    pub fn event_line(&self, reasons: &[&str]) -> Option<String> {
        self.events.latest(reasons).map(|event| event.evidence(self.view.now()))
    }

    /// None where the JobManager is gone, and its log with it.
    pub fn job_manager_log(&self, text: &str) -> Option<Advice> {
        let cluster = self.resource.cluster();
        let source = match self.pods(Role::JobManager).max_by_key(|pod| pod.is_running()) {
            Some(pod) => pod.object.id().clone(),
            None if self.knows_pods() || self.resource.job_manager() == Some(JobManager::Missing) => return None,
            None => Kind::DEPLOYMENT.named(&cluster.namespace, &cluster.name),
        };
        Some(Advice::run(text, Command::on("logs", &source).with(["-c", MAIN_CONTAINER, "--tail=200"])))
    }

    pub fn list_pods(&self, text: &str) -> Advice {
        let cluster = self.resource.cluster();
        let command = Command::kubectl(["describe", "pods", "-l", &format!("app={}", cluster.name)]);
        Advice::run(text, command.in_namespace(&cluster.namespace))
    }
}

/// A fleet has too many sound jobs for each to make requests.
fn sparing<'s>(view: &View<'s>, resource: &Resource) -> View<'s> {
    if resource.is_at_rest() { view.frugal() } else { view.clone() }
}

fn tells_of_exception(event: &Event) -> bool {
    event.reason == "JobException" || (event.reason == "Error" && event.component == "Job")
}
