//! `wait` for Flink objects. A parent's progress is beside its model, in `bluegreen/progress.rs`.

use super::api::resource::Resource;
use super::api::spec::{self, Mode, Spec, flatten};
use super::api::{DEPLOYMENT, PARENT, SNAPSHOT};
use super::bluegreen::{self, ParentFacts};
use super::config::ConfigReview;
use super::deployment::{self, pod_rows};
use super::evidence::events::Events;
use super::evidence::operator::Operator;
use super::evidence::pod::Pod;
use super::{Flink, Given};
use crate::analysis::controller::Rollout;
use crate::analysis::progress::{Gate, Likeness, Progress, Stage, TreeNode};
use crate::snapshot::{Kind, Listing, Object, ObjectRef, View};

impl Rollout for Flink {
    fn progress(&self, view: &View, object: &Object, gate: &Gate) -> Progress {
        minding_the_operator(view, object.id(), of(&self.given, view, object, gate))
    }

    fn watches(&self, id: &ObjectRef) -> Vec<Listing> {
        let all = |kind: &Kind| Listing::new(kind, Some(&id.namespace));
        let job = if id.kind == PARENT { &DEPLOYMENT } else { &id.kind };
        let namespace = Some(&*id.namespace);
        vec![all(&id.kind), all(&DEPLOYMENT), all(&SNAPSHOT), Pod::listing(namespace), Events::listing(job, namespace)]
    }

    fn likeness(&self, one: &Object, other: &Object) -> Likeness {
        let pointer = if one.id().kind == PARENT { "/spec/template/spec" } else { "/spec" };
        let job = |object: &Object| Spec::read(object.value().pointer(pointer)?.clone()).ok();
        let rest = |object: &Object| {
            let spec = &object.value()["spec"];
            (object.id().kind == PARENT).then(|| ["configuration", "ingress"].map(|key| flatten::flatten(&spec[key])))
        };
        match job(one).zip(job(other)) {
            _ if one.value()["spec"] == other.value()["spec"] => Likeness::Same,
            Some((ours, theirs)) if spec::changes(&ours, &theirs, Mode::Native).is_empty() => {
                if rest(one) == rest(other) { Likeness::Same } else { Likeness::SameJob }
            }
            _ => Likeness::Different,
        }
    }
}

pub fn of(given: &Given, view: &View, object: &Object, gate: &Gate) -> Progress {
    let judged = if object.id().kind == PARENT {
        ParentFacts::read(given, view, object).map(|facts| bluegreen::progress(&facts, gate))
    } else {
        Resource::read(object).map(|resource| alone(given, view, &resource, gate))
    };
    judged.unwrap_or_else(|reason| Progress::new(Stage::Unknown, reason.to_string()))
}

/// A wait goes on while the operator is down, since it may come back, but not in silence.
pub fn minding_the_operator(view: &View, subject: &ObjectRef, progress: Progress) -> Progress {
    if progress.stage == Stage::UnderWay
        && let Some(outage) = Operator::find(view, &subject.namespace).ok().and_then(|operator| operator.outage())
    {
        return Progress { step: format!("{} The operator is down: {outage}.", progress.step), ..progress };
    }
    progress
}

fn alone(given: &Given, view: &View, resource: &Resource, gate: &Gate) -> Progress {
    let id = resource.object.id();
    let pods = if id.kind == DEPLOYMENT { pod_rows::of(view, id) } else { Vec::new() };
    let operator = Operator::find(view, &id.namespace).ok();
    let review = ConfigReview::new(given, view, operator.as_ref(), id);
    Progress {
        state: resource.condition(),
        tree: pods.into_iter().map(|branch| TreeNode { branch, leaves: Vec::new() }).collect(),
        ..deployment::gate::judge(
            &review,
            resource,
            if resource.spec.has_job() { "the job" } else { "the cluster" },
            gate,
        )
    }
}
