//! A resource that is not well, with the evidence around it. Making one is what asks for pods and Events.

use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::base::time::{self, Timestamp};
use crate::flink::api::SESSION_JOB;
use crate::flink::api::resource::{JobManager, Resource, StatusError};
use crate::flink::config::ConfigReview;
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::evidence::settings::Settings;
use crate::flink::evidence::trace;
use crate::snapshot::{Kind, Listing, Object, ObjectRef, View};

pub struct DeploymentFacts<'a> {
    pub review: &'a ConfigReview<'a>,
    pub view: &'a View<'a>,
    pub resource: &'a Resource,
    /// Empty if there is none.
    pub error: StatusError,
    /// The recent ones.
    pub events: Events,
    /// Those of the cluster that runs the job; `None` if they could not be read.
    pods: Option<Vec<Pod>>,
    pub settings: Settings<'a>,
}

impl<'a> DeploymentFacts<'a> {
    pub fn new(review: &'a ConfigReview<'a>, resource: &'a Resource) -> Self {
        let view = review.view;
        Self {
            review,
            view,
            resource,
            error: resource.error().unwrap_or_default(),
            events: Events::of(view, &resource.object).unwrap_or_default().recent(view.now()),
            pods: Pod::of(view, &resource.cluster()).ok(),
            settings: resource.settings(view),
        }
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
        let kind = self.settings.under_any(&["high-availability.type", "high-availability"]).if_present();
        if self.is_session_job() || kind.is_some_and(|kind| kind.eq_ignore_ascii_case("zookeeper")) {
            return None;
        }
        let labels = format!("app={},type=flink-native-kubernetes", self.id().name);
        let listing = Listing::new(&Kind::CONFIG_MAP, Some(&self.id().namespace)).labelled(labels);
        let is_a_jobs = |name: &str| {
            name.ends_with("-jobmanager-leader")
                || (name.ends_with("-config-map") && !name.ends_with("-cluster-config-map"))
        };
        let maps = self.view.list(&listing).all().ok()?;
        Some(maps.iter().any(|map| !map.is_terminating() && is_a_jobs(map.name())))
    }

    /// The exceptions of the job that is deployed now, newest first.
    pub fn exceptions(&self) -> impl Iterator<Item = &Event> {
        let deployed = self.resource.reconciled().map(Timestamp::as_second);
        self.events.0.iter().filter(move |event| {
            (event.reason == "JobException" || (event.reason == "Error" && event.component == "Job"))
                && event.last.map(Timestamp::as_second) >= deployed
        })
    }

    /// All that is known of why the job fails.
    pub fn failure_text(&self) -> String {
        let newest = self.exceptions().next().map(|event| event.message.clone());
        newest.into_iter().chain(self.error.chain.iter().cloned()).collect::<Vec<_>>().join("\n")
    }

    /// Such as ` for 5m`, or nothing.
    pub fn lasting(&self, since: Option<Timestamp>) -> String {
        since.map(|since| format!(" for {}", time::brief(self.view.now().duration_since(since)))).unwrap_or_default()
    }

    pub fn finding(&self, cause: Cause, severity: Severity, summary: impl Into<String>) -> Finding {
        Finding::new(cause, severity, self.id(), summary).since(self.resource.changed())
    }

    pub fn stuck(&self, cause: Cause, summary: impl Into<String>) -> Finding {
        self.finding(cause, Severity::Stuck, summary)
    }

    pub fn error_line(&self) -> Option<String> {
        let (first, last) = (self.error.chain.first()?, self.error.chain.last()?);
        let root = if first.contains(last) { String::new() } else { format!(" <- {}", trace::first_line(last)) };
        Some(format!("status.error: {}{root}", trace::first_line(first)))
    }

    pub fn event_line(&self, reasons: &[&str]) -> Option<String> {
        self.events.latest(reasons).map(|event| event.evidence(self.view.now()))
    }

    pub fn job_manager_log(&self, text: &str) -> Advice {
        let cluster = self.resource.cluster();
        Advice::run(
            text,
            Command::on("logs", &Kind::DEPLOYMENT.named(&cluster.namespace, &cluster.name)).with(["--tail=200"]),
        )
    }

    pub fn list_pods(&self, text: &str) -> Advice {
        let cluster = self.resource.cluster();
        let command = Command::kubectl(["describe", "pods", "-l", &format!("app={}", cluster.name)]);
        Advice::run(text, command.in_namespace(&cluster.namespace))
    }
}
