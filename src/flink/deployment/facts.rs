//! A resource that is not well, with the evidence around it. Making one is what asks for pods and Events.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::analysis::command::Command;
use crate::analysis::finding::{Advice, Cause, Finding, Severity};
use crate::base::time::{self, Timestamp};
use crate::flink::api::resource::{JobManager, Resource, StatusError};
use crate::flink::api::{PARENT, SESSION_JOB};
use crate::flink::config::ConfigReview;
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::pod::{Pod, Role};
use crate::flink::evidence::trace;
use crate::snapshot::{Kind, Listing, NotChecked, Object, ObjectRef, Unread, View};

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
    gaps: RefCell<BTreeMap<&'static str, Unread>>,
}

impl<'a> DeploymentFacts<'a> {
    pub fn new(review: &'a ConfigReview<'a>, resource: &'a Resource) -> Self {
        let (view, error) = (review.view, resource.error().unwrap_or_default());
        let mut facts =
            Self { review, view, resource, error, events: Events::default(), pods: None, gaps: RefCell::default() };
        facts.events = facts.seen("Events", Events::of(view, &resource.object)).unwrap_or_default().recent(view.now());
        facts.pods = facts.seen("pods", Pod::of(view, &resource.cluster()));
        facts
    }

    /// The result of a read that only deepens the diagnosis. If there is none, it is listed as not checked.
    pub fn seen<T>(&self, what: &'static str, read: Result<T, Unread>) -> Option<T> {
        read.map_err(|why| self.gaps.borrow_mut().insert(what, why)).ok()
    }

    pub fn into_gaps(self) -> Vec<NotChecked> {
        let place = |what: &str| format!("{what} in namespace {}", self.resource.object.namespace());
        let (not_in_files, others): (Vec<_>, Vec<_>) =
            self.gaps.take().into_iter().partition(|(_, why)| matches!(why, Unread::NotInFiles(_)));
        let kinds = not_in_files.iter().map(|(what, _)| *what).collect::<Vec<_>>().join(", ");
        let files =
            (!kinds.is_empty()).then(|| NotChecked { what: place(&kinds), why: "the files hold none".to_owned() });
        others.iter().map(|(what, why)| NotChecked::new(place(what), why)).chain(files).collect()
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
        self.seen("Deployments", self.view.get(&Kind::DEPLOYMENT.named(&namespace, &name)))?
    }

    /// Whether Kubernetes holds HA data to recover from; `None` if that cannot be seen, as when it is kept elsewhere.
    pub fn has_ha_data(&self) -> Option<bool> {
        let kind = self.setting("high-availability.type").or_else(|| self.setting("high-availability"));
        if self.is_session_job() || kind.is_some_and(|kind| kind.eq_ignore_ascii_case("zookeeper")) {
            return None;
        }
        let labels = format!("app={},type=flink-native-kubernetes", self.id().name);
        let listing = Listing::new(&Kind::CONFIG_MAP, Some(&self.id().namespace)).labelled(labels);
        let is_a_jobs = |name: &str| {
            name.ends_with("-jobmanager-leader")
                || (name.ends_with("-config-map") && !name.ends_with("-cluster-config-map"))
        };
        let maps = self.seen("ConfigMaps", self.view.list(&listing))?;
        Some(maps.iter().any(|map| !map.is_terminating() && is_a_jobs(map.name())))
    }

    /// From the spec, else the operator's defaults.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.resource.spec.settings().remove(key).or_else(|| self.review.operator?.settings(self.view)?.remove(key))
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.setting(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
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
        let root = if first.contains(last) { String::new() } else { format!(" <- {}", trace::gist(last)) };
        Some(format!("status.error: {}{root}", trace::gist(first)))
    }

    pub fn event_line(&self, reasons: &[&str]) -> Option<String> {
        self.events.latest(reasons).map(|event| event.evidence(self.view.now()))
    }

    /// Where the user edits this resource's spec.
    pub fn spec_place(&self) -> &'static str {
        if self.review.subject.kind == PARENT { "the parent's template" } else { "the spec" }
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
