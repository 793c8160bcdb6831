//! `wait`: how far a spec has come on its way to running.

mod bluegreen;
mod gate;
mod job;
mod pod_rows;

use crate::analysis::order::ResolvedIntent;
use crate::analysis::progress::{Gate, Progress, SpecSimilarity, Stage, TreeNode, Until};
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::{self, Mode, Spec, flatten};
use crate::flink::api::{DEPLOYMENT, OperatorAssumptions, PARENT, SNAPSHOT};
use crate::flink::causes::bluegreen::EDIT_IN_TRANSITION;
use crate::flink::causes::config::ConfigReview;
use crate::flink::causes::job::{STATE_NOT_CARRIED, STATE_SKIPPED};
use crate::flink::evidence::events::Events;
use crate::flink::evidence::operator::Operator;
use crate::flink::evidence::pod::Pod;
use crate::flink::model::bluegreen::ParentFacts;
use crate::snapshot::{Kind, Listing, Object, ObjectRef, View};

/// The objects whose changes can move a subject on.
pub fn watches(id: &ObjectRef) -> Vec<Listing> {
    let namespace = Some(&*id.namespace);
    let all = |kind: &Kind| Listing::new(kind, namespace);
    let job = if id.kind == PARENT { &DEPLOYMENT } else { &id.kind };
    vec![all(&id.kind), all(&DEPLOYMENT), all(&SNAPSHOT), Pod::listing(namespace), Events::listing(job, namespace)]
}

/// Whether two versions of an object have the same spec, as the operator compares them.
pub fn likeness(one: &Object, other: &Object) -> SpecSimilarity {
    if one.value()["spec"] == other.value()["spec"] {
        return SpecSimilarity::Same;
    }
    let is_parent = one.id().kind == PARENT;
    let pointer = if is_parent { "/spec/template/spec" } else { "/spec" };
    let job = |object: &Object| Spec::read(object.value().pointer(pointer)?.clone()).ok();
    let (Some(ours), Some(theirs)) = (job(one), job(other)) else { return SpecSimilarity::Different };
    if !spec::changes(&ours, &theirs, Mode::Native).is_empty() {
        return SpecSimilarity::Different;
    }
    let rest = |object: &Object| ["configuration", "ingress"].map(|key| flatten::flatten(&object.value()["spec"][key]));
    if is_parent && rest(one) != rest(other) { SpecSimilarity::SameJob } else { SpecSimilarity::Same }
}

pub fn progress(given: &OperatorAssumptions, view: &View, object: &Object, gate: &Gate) -> Progress {
    let judged = if object.id().kind == PARENT {
        ParentFacts::read(given, view, object).map(|facts| bluegreen::progress(&facts, gate))
    } else {
        Resource::read(object).map(|resource| progress_without_parent(given, view, &resource, gate))
    };
    judged.unwrap_or_else(|reason| Progress::new(Stage::Unknown, reason.to_string()))
}

/// What an action waits for. It does not insist on an answer from Flink. A user who acts without one has accepted that
/// as a hazard, and is told that the outcome is unverified.
pub fn gate_of(order: &ResolvedIntent, until: Until) -> Gate {
    // The plan has already said which state the job starts from, and the user has agreed to that.
    let mut accepted = vec![STATE_NOT_CARRIED, EDIT_IN_TRANSITION];
    if order.may_skip_state() {
        accepted.push(STATE_SKIPPED);
    }
    Gate { until, stable_for: None, needs_flink: false, since: order.started, accepted }
}

/// Adds to a step that the operator is down, if it is. The wait goes on, because the operator may come back.
pub fn note_operator_outage(view: &View, subject: &ObjectRef, progress: Progress) -> Progress {
    if progress.stage == Stage::UnderWay
        && let Some(outage) = Operator::find(view, &subject.namespace).ok().and_then(|operator| operator.outage())
    {
        return Progress { step: format!("{} The operator is down: {outage}.", progress.step), ..progress };
    }
    progress
}

fn progress_without_parent(given: &OperatorAssumptions, view: &View, resource: &Resource, gate: &Gate) -> Progress {
    let id = resource.object.id();
    let pods = if id.kind == DEPLOYMENT { pod_rows::of(view, id) } else { Vec::new() };
    let operator = Operator::find(view, &id.namespace).ok();
    let review = ConfigReview::new(given, view, operator.as_ref(), id);
    Progress {
        state: resource.condition(),
        tree: pods.into_iter().map(|branch| TreeNode { branch, leaves: Vec::new() }).collect(),
        ..gate::judge(&review, resource, if resource.spec.has_job() { "the job" } else { "the cluster" }, gate)
    }
}
