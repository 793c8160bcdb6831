//! A pod that YuniKorn is to schedule, and why it has no node.
//!
//! The scheduler sets no condition on a pod that its queue holds back. `asked` has the reason from the scheduler's
//! present numbers, and `told` from the pod's Events, where the scheduler cannot be asked.

mod asked;
mod ended;
mod holdups;
mod nodes;
mod told;

use serde_json::Value;

use super::causes::{MAX_APPLICATIONS, QUEUE_FULL, UNSCHEDULABLE};
use super::deployment::{Deployment, USUAL_NAMESPACE};
use super::outage;
use super::resources::Resources;
use super::rest::{Application, Rest};
use crate::analysis::command::Command;
use crate::analysis::diagnosis::{Diagnosis, Motion};
use crate::analysis::events::Events;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::base::time::SignedDuration;
use crate::base::words::joined;
use crate::snapshot::{Kind, Object, Unread, View};

/// A queue is often full for a moment, as while the pods of an earlier run go.
const PATIENCE: SignedDuration = SignedDuration::from_mins(1);

pub struct Pod<'a, 's> {
    view: &'a View<'s>,
    object: &'a Object,
}

impl<'a, 's> Pod<'a, 's> {
    pub fn of(view: &'a View<'s>, object: &'a Object) -> Option<Self> {
        (object.id().kind == Kind::POD && object.value()["spec"]["schedulerName"] == "yunikorn")
            .then_some(Self { view, object })
    }

    pub fn diagnose(&self) -> Diagnosis {
        let finding = self.holdup().or_else(|| self.without_node()).or_else(|| self.in_the_schedulers_words());
        let (motion, next) = match (&finding, self.node()) {
            (Some(_), _) if self.has_failed() => {
                (Motion::Settled, "YuniKorn has failed it, and it will never run.".to_owned())
            }
            (Some(_), _) => (Motion::Awaited, "It waits for YuniKorn.".to_owned()),
            (None, Some(node)) => {
                (Motion::Settled, format!("YuniKorn has placed it on {node}. Only its scheduling was examined."))
            }
            (None, None) if self.is_overdue() => {
                (Motion::Unknown, "It has no node, and nothing that was read says why.".to_owned())
            }
            (None, None) => (Motion::Awaited, "YuniKorn has yet to place it.".to_owned()),
        };
        let diagnosis = Diagnosis::new(self.object.id(), motion, next);
        Diagnosis { controller: "YuniKorn".to_owned(), findings: Vec::from_iter(finding), ..diagnosis }
    }

    /// What keeps it from a node, if that is not the nodes themselves.
    pub fn holdup(&self) -> Option<Finding> {
        if self.node().is_some() && !self.has_failed() {
            return None;
        }
        let events = Events::of(self.view, self.object).unwrap_or_default();
        let (rest, deployment) = self.scheduler().ok()?;
        if self.has_failed() {
            return told::failure(self, &rest, &events);
        }
        let unread = match self.application(&rest).and_then(|application| asked::holdup(self, &rest, &application)) {
            Ok(found) => return found,
            Err(unread) => unread,
        };
        let subject = deployment.as_ref().map_or(self.object, |deployment| &deployment.object).id();
        let rejection = || Some(self.rejected(&rest, &asked::rejection(self, &rest, &unread)?));
        let outage = outage::find(self.view, &rest, subject, deployment.as_ref(), &unread);
        outage
            .map(|it| Finding { since: it.since.max(self.object.meta().creation_timestamp), ..it })
            .or_else(rejection)
            .or_else(|| {
                self.view.do_without("what YuniKorn says", &unread);
                told::holdup(self, &events)
            })
    }

    /// Why its queue could not take a second application beside its own, which `wants` this much.
    pub fn lacks_room_for_another(&self, wants: &Resources) -> Option<Finding> {
        let found = self.scheduler().and_then(|(rest, _)| rest.lineage(&self.application(&rest)?.queue_name));
        let queues = found.inspect_err(|why| self.view.do_without("the room in the job's YuniKorn queue", why)).ok()?;
        let by_count = || {
            let queue = queues.iter().find(|queue| queue.is_crowded())?;
            let summary = format!("{} has reached its maxapplications, {}.", queue.name, queue.max_applications);
            Some(Finding::new(MAX_APPLICATIONS, Severity::AtRisk, self.object.id(), summary))
        };
        let by_quota = queues.iter().find_map(|queue| {
            let short = queue.lacks(wants)?;
            let summary = format!("It needs {short}. {}.", queue.describe_use(&short));
            Some(Finding::new(QUEUE_FULL, Severity::AtRisk, self.object.id(), summary))
        });
        by_quota.or_else(by_count)
    }

    pub fn has_failed(&self) -> bool {
        self.status()["phase"] == "Failed"
    }

    fn without_node(&self) -> Option<Finding> {
        let gates = self.object.value()["spec"]["schedulingGates"].as_array().into_iter().flatten();
        if let gates @ [_, ..] = &gates.filter_map(|gate| gate["name"].as_str()).collect::<Vec<_>>()[..] {
            let finding =
                self.waits(UNSCHEDULABLE, format!("The pod is held by the scheduling gate {}.", joined(gates)));
            return Some(finding.advise("Whoever set the gate must remove it from spec.schedulingGates."));
        }
        let events = Events::of(self.view, self.object).ok().filter(|_| self.node().is_none()).unwrap_or_default();
        let mut conditions = self.status()["conditions"].as_array().into_iter().flatten();
        let Some(condition) = conditions.find(|it| it["type"] == "PodScheduled" && it["status"] == "False") else {
            let refusal = &events.latest(&["FailedScheduling"])?.message;
            let finding = self.waits(UNSCHEDULABLE, "The pod cannot be scheduled as it is.".to_owned());
            return Some(finding.evidence(refusal).advise("Put right what that names."));
        };
        let finding = self.waits(UNSCHEDULABLE, "The pod fits on no node.".to_owned());
        let finding = finding.evidence_from(told::refusal_by_nodes(&events).or(condition["message"].as_str()));
        Some(finding.advise("Add capacity, or relax the pod's requests, selectors or tolerations."))
    }

    fn in_the_schedulers_words(&self) -> Option<Finding> {
        if self.node().is_some() || self.has_failed() {
            return None;
        }
        let application = self.scheduler().and_then(|(rest, _)| self.application(&rest)).ok();
        let events = Events::of(self.view, self.object).unwrap_or_default();
        let noted = application.and_then(|application| asked::last_note(self, &application));
        let reason = noted.as_deref().or(told::last_complaint(&events))?;
        let finding = self.waits(UNSCHEDULABLE, "YuniKorn does not place the pod, and gives this reason.".to_owned());
        Some(finding.evidence(reason).run("Its Events may say more:", Command::on("describe", self.object.id())))
    }

    fn scheduler(&self) -> Result<(Rest<'s>, Option<Deployment>), Unread> {
        let deployment = match Deployment::find(self.view) {
            Err(Unread::Pending) => return Err(Unread::Pending),
            found => found.ok().flatten(),
        };
        Ok((Rest::new(self.view, deployment.as_ref().map_or(USUAL_NAMESPACE, |it| it.object.namespace())), deployment))
    }

    fn application(&self, rest: &Rest) -> Result<Application, Unread> {
        rest.application(&self.application_id())
    }

    fn application_id(&self) -> String {
        let (namespace, uid) = (self.object.namespace(), self.uid());
        match self.named("app-id", &["applicationId", "spark-app-selector"]) {
            Some(id) => id.strip_suffix("-uniqueautogen").map_or_else(|| id.to_owned(), |stem| format!("{stem}-{uid}")),
            None => format!("yunikorn-{namespace}-autogen"),
        }
    }

    /// The queue that it asks for. Placement rules decide where it goes.
    fn wanted_queue(&self) -> Option<String> {
        let name = self.named("queue", &["queue"])?.to_lowercase();
        Some(if name.split('.').next() == Some("root") { name } else { format!("root.{name}") })
    }

    fn named(&self, key: &str, older_labels: &[&str]) -> Option<&'a str> {
        let (object, key) = (self.object, format!("yunikorn.apache.org/{key}"));
        let current = [object.label(&key), object.value()["metadata"]["annotations"][&key].as_str()];
        current
            .into_iter()
            .chain(older_labels.iter().map(|label| object.label(label)))
            .flatten()
            .find(|it| !it.is_empty())
    }

    fn uid(&self) -> &str {
        self.object.meta().uid.as_deref().unwrap_or_default()
    }

    fn status(&self) -> &Value {
        &self.object.value()["status"]
    }

    fn node(&self) -> Option<&str> {
        self.object.value()["spec"]["nodeName"].as_str()
    }

    fn is_overdue(&self) -> bool {
        self.view.is_older(self.object.meta().creation_timestamp, PATIENCE)
    }

    /// For a holdup that may end by itself.
    fn waits(&self, cause: Cause, summary: String) -> Finding {
        Finding {
            severity: if self.is_overdue() { Severity::Stuck } else { Severity::Note },
            ..self.stuck(cause, summary)
        }
    }

    fn stuck(&self, cause: Cause, summary: String) -> Finding {
        Finding::new(cause, Severity::Stuck, self.object.id(), summary).since(self.object.meta().creation_timestamp)
    }
}
