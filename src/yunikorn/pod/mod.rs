//! A pod that YuniKorn is to schedule, and why it has no node.
//!
//! The scheduler sets no condition on a pod that its queue holds back. So `from_scheduler` works the reason out from
//! the scheduler's present state. Where the scheduler cannot be asked, `from_events` takes it from the pod's Events.

mod ended_pods;
mod facts;
mod findings;
mod from_events;
mod from_scheduler;
mod nodes;

pub use facts::Pod;

use super::causes::{MAX_APPLICATIONS, QUEUE_FULL, UNSCHEDULABLE};
use super::deployment::{Deployment, USUAL_NAMESPACE};
use super::outage;
use super::resources::Resources;
use super::rest::{Application, Queue, Rest};
use crate::analysis::command::Command;
use crate::analysis::diagnosis::{ControllerActivity, Diagnosis};
use crate::analysis::events::Events;
use crate::analysis::finding::{Finding, Severity};
use crate::base::words::joined;
use crate::snapshot::Unread;

impl<'s> Pod<'_, 's> {
    pub fn diagnose(&self) -> Diagnosis {
        let finding = self.holdup().or_else(|| self.unschedulable()).or_else(|| self.in_the_schedulers_words());
        let (motion, next) = match (&finding, self.node()) {
            (Some(_), _) if self.has_failed() => {
                (ControllerActivity::Settled, "YuniKorn has failed it, and it will never run.".to_owned())
            }
            (Some(_), _) => (ControllerActivity::Awaited, "It waits for YuniKorn.".to_owned()),
            (None, Some(node)) => (
                ControllerActivity::Settled,
                format!("YuniKorn has placed it on {node}. Only its scheduling was examined."),
            ),
            (None, None) if self.is_overdue() => {
                (ControllerActivity::Unknown, "It has no node, and nothing that was read says why.".to_owned())
            }
            (None, None) => (ControllerActivity::Awaited, "YuniKorn has yet to place it.".to_owned()),
        };
        let diagnosis = Diagnosis::new(self.object.id(), motion, next);
        Diagnosis { controller: "YuniKorn".to_owned(), findings: Vec::from_iter(finding), ..diagnosis }
    }

    /// What in YuniKorn keeps the pod from running. It does not cover a pod that simply fits on no node.
    pub fn holdup(&self) -> Option<Finding> {
        if self.node().is_some() && !self.has_failed() {
            return None;
        }
        let events = Events::of(self.view, self.object).unwrap_or_default();
        let (rest, deployment) = self.scheduler().ok()?;
        if self.has_failed() {
            return from_events::failure(self, &rest, &events);
        }
        let answer = self.application(&rest).and_then(|application| from_scheduler::holdup(self, &rest, &application));
        let unread = match answer {
            Ok(found) => return found,
            Err(unread) => unread,
        };
        let subject = deployment.as_ref().map_or(self.object, |deployment| &deployment.object).id();
        if let Some(outage) = outage::find(self.view, &rest, subject, deployment.as_ref(), &unread) {
            let since = outage.since.max(self.object.meta().creation_timestamp);
            return Some(Finding { since, ..outage });
        }
        if let Some(reason) = from_scheduler::rejection(self, &rest, &unread) {
            return Some(self.rejected(&rest, &reason));
        }
        self.view.do_without("what YuniKorn says", &unread);
        from_events::holdup(self, &events)
    }

    /// Why the pod's queue could not take a second application that `wants` this much, if it could not.
    pub fn lacks_room_for_another(&self, wants: &Resources) -> Option<Finding> {
        let queues = match self.queue_and_ancestors() {
            Ok(queues) => queues,
            Err(why) => {
                self.view.do_without("the room in the job's YuniKorn queue", &why);
                return None;
            }
        };
        for queue in &queues {
            if let Some(short) = queue.lacks(wants) {
                let summary = format!("It needs {short}. {}.", queue.describe_use(&short));
                return Some(Finding::new(QUEUE_FULL, Severity::AtRisk, self.object.id(), summary));
            }
        }
        let queue = queues.iter().find(|queue| queue.has_max_applications())?;
        let summary = format!("{} has reached its maxapplications, {}.", queue.name, queue.max_applications);
        Some(Finding::new(MAX_APPLICATIONS, Severity::AtRisk, self.object.id(), summary))
    }

    /// What Kubernetes' own fields and Events say keeps the pod from a node.
    fn unschedulable(&self) -> Option<Finding> {
        let gates = self.object.value()["spec"]["schedulingGates"].as_array().into_iter().flatten();
        let gates: Vec<_> = gates.filter_map(|gate| gate["name"].as_str()).collect();
        if !gates.is_empty() {
            let finding =
                self.waits(UNSCHEDULABLE, format!("The pod is held by the scheduling gate {}.", joined(gates)));
            return Some(finding.advise("Whoever set the gate must remove it from spec.schedulingGates."));
        }
        let events = match Events::of(self.view, self.object) {
            Ok(events) if self.node().is_none() => events,
            _ => Events::default(),
        };
        let mut conditions = self.status()["conditions"].as_array().into_iter().flatten();
        let Some(condition) =
            conditions.find(|condition| condition["type"] == "PodScheduled" && condition["status"] == "False")
        else {
            let refusal = &events.latest(&["FailedScheduling"])?.message;
            let finding = self.waits(UNSCHEDULABLE, "The pod cannot be scheduled as it is.".to_owned());
            return Some(finding.evidence(refusal).advise("Put right what that names."));
        };
        let finding = self.waits(UNSCHEDULABLE, "The pod fits on no node.".to_owned());
        let finding = finding.evidence_from(from_events::refusal_by_nodes(&events).or(condition["message"].as_str()));
        Some(finding.advise("Add capacity, or relax the pod's requests, selectors or tolerations."))
    }

    /// The last resort: it quotes whatever the scheduler last said about the pod.
    fn in_the_schedulers_words(&self) -> Option<Finding> {
        if self.node().is_some() || self.has_failed() {
            return None;
        }
        let application = self.scheduler().and_then(|(rest, _)| self.application(&rest)).ok();
        let events = Events::of(self.view, self.object).unwrap_or_default();
        let noted = application.and_then(|application| from_scheduler::last_note(self, &application));
        let reason = noted.as_deref().or(from_events::last_complaint(&events))?;
        let finding = self.waits(UNSCHEDULABLE, "YuniKorn does not place the pod, and gives this reason.".to_owned());
        Some(finding.evidence(reason).run("Its Events may say more:", Command::on("describe", self.object.id())))
    }

    fn scheduler(&self) -> Result<(Rest<'s>, Option<Deployment>), Unread> {
        let deployment = match Deployment::find(self.view) {
            Err(Unread::Pending) => return Err(Unread::Pending),
            found => found.ok().flatten(),
        };
        let namespace = deployment.as_ref().map_or(USUAL_NAMESPACE, |deployment| deployment.object.namespace());
        Ok((Rest::new(self.view, namespace), deployment))
    }

    fn application(&self, rest: &Rest) -> Result<Application, Unread> {
        rest.application(&self.application_id())
    }

    fn queue_and_ancestors(&self) -> Result<Vec<Queue>, Unread> {
        let (rest, _) = self.scheduler()?;
        rest.queue_and_ancestors(&self.application(&rest)?.queue_name)
    }
}
