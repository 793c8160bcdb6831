//! Diagnoses a FlinkDeployment or FlinkSessionJob that is a subject of its own.

use super::examine::{check_next_deploy, examine};
use super::situation::{OPERATOR_IS_DOWN, Situation};
use super::{headline, session};
use crate::analysis::command::Command;
use crate::analysis::controller::Scope;
use crate::analysis::diagnosis::{ControllerActivity, Diagnosis};
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::intent::Intent;
use crate::base::error::Error;
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::{Colour, DEPLOYMENT, Dialect, OperatorAssumptions, PARENT, SESSION_JOB};
use crate::flink::causes::config::ConfigReview;
use crate::flink::causes::job as causes;
use crate::flink::causes::marks;
use crate::flink::evidence::events::Events;
use crate::flink::evidence::generated;
use crate::flink::evidence::liveness::is_interrupted;
use crate::flink::evidence::operator::Operator;
use crate::flink::evidence::pod::Pod;
use crate::flink::evidence::state_snapshot::StateSnapshot;
use crate::flink::model::job::{next_pass, words};
use crate::snapshot::{Need, ObjectRef, View};

pub fn diagnose(given: &OperatorAssumptions, view: &View, resource: &Resource) -> Diagnosis {
    let id = resource.object.id();
    let operator = Operator::find(view, &id.namespace).ok();
    let review = ConfigReview::new(given, view, operator.as_ref(), id);
    let (mut findings, unread) = findings(&review, resource);
    if id.kind == DEPLOYMENT && !resource.object.is_terminating() {
        check_next_deploy(&review, &resource.spec, Some(resource), &mut findings);
    }
    if let Some(finding) = causes::savepoint_ignored(resource, id, "The job") {
        let redeploy = Command::action(id, Intent::restore(resource.spec.initial_savepoint().unwrap_or_default()));
        findings.push(
            finding.run("Start it from that savepoint, which drops the state that it has built since:", redeploy),
        );
    }
    if !causes::OPERATOR_NOT_RECONCILING.is_in(&findings) {
        findings.extend(operator.as_ref().and_then(|operator| causes::operator_is_down(operator, id)));
    }
    findings.extend(marks::find(view, &resource.object));
    causes::sort(&mut findings);
    let pass = next_pass(given, view, resource);
    let (motion, usual_next) = outlook(resource, is_interrupted(view, resource), &findings);
    let (motion, next) = if let Some(why) = unread {
        (ControllerActivity::Unknown, format!("Not known: {why}."))
    } else if motion == ControllerActivity::UnderWay && pass.outcome().origin().is_some() {
        (motion, words::next(resource, &pass, false))
    } else {
        (motion, usual_next.to_owned())
    };
    let controller = controller(given, operator.as_ref());
    let mut diagnosis =
        Diagnosis { controller, tree: tree(view, resource), findings, ..Diagnosis::new(id, motion, next) };
    diagnosis.step = Some(pass.json());
    let doubt = if motion == ControllerActivity::Unknown {
        Some("its session cluster was not read")
    } else if causes::SESSION_CLUSTER_UNAVAILABLE.is_in(&diagnosis.findings) {
        Some("its session cluster is not ready")
    } else if operator.is_some_and(|operator| operator.outage().is_some()) {
        Some(OPERATOR_IS_DOWN)
    } else {
        None
    };
    let is_outdated = !resource.is_at_rest() && !resource.changes_since(view, &resource.running_spec()).is_empty();
    let is_pending = is_outdated && !resource.is_paused() && resource.has_pending_change(view);
    let pending = if is_pending { Some(&resource.object) } else { None };
    let situation = Situation { serving: Some(resource), wanted: &resource.spec, is_outdated, pending, doubt };
    situation.complete(view, &mut diagnosis);
    diagnosis
}

/// What is wrong with the resource now, and the failed read that may hide more, if there was one.
pub fn findings(review: &ConfigReview, resource: &Resource) -> (Vec<Finding>, Option<Error>) {
    if resource.object.id().kind == SESSION_JOB {
        session::findings(review, resource)
    } else {
        (examine(review, resource), None)
    }
}

pub fn controller(given: &OperatorAssumptions, operator: Option<&Operator>) -> String {
    let version = given.version.clone().or_else(|| operator?.version());
    version.map(|version| format!("operator {version}")).unwrap_or_default()
}

/// Asks for the generated configuration of a named target. A healthy subject's is checked only if it has been read.
pub fn prefetch(view: &View, target: &ObjectRef) {
    let clusters = if target.kind == PARENT {
        Colour::children_of(target).to_vec()
    } else if target.kind == SESSION_JOB {
        let job = view.get(target).if_present().and_then(|job| Resource::read(&job).ok());
        let Some(job) = job else { return };
        let cluster = job.cluster();
        view.prefetch(Need::Get(cluster.clone()));
        vec![cluster]
    } else {
        vec![target.clone()]
    };
    for cluster in &clusters {
        view.prefetch(Need::Get(generated::location(cluster)));
    }
}

/// Finds the operator. If it writes standard YAML, this asks for every generated configuration in one list.
pub fn prefetch_all(view: &View, scope: &Scope, first: &ObjectRef) {
    let operator = Operator::find(view, &first.namespace).ok();
    if operator.and_then(|operator| operator.dialect(view)) == Some(Dialect::Standard) {
        view.prefetch(Need::List(generated::listing(scope.namespace.as_deref())));
    }
}

/// Asks for all the pods, Events and snapshots at once.
pub fn prefetch_fleet(view: &View, scope: &Scope) {
    let namespace = scope.namespace.as_deref();
    let events = [DEPLOYMENT, SESSION_JOB].map(|kind| Events::listing(&kind, namespace));
    for listing in events.into_iter().chain([Pod::listing(namespace), StateSnapshot::listing(namespace)]) {
        view.prefetch(Need::List(listing));
    }
}

/// Whether the resource is on the move, and what happens next.
fn outlook(resource: &Resource, is_interrupted: bool, findings: &[Finding]) -> (ControllerActivity, &'static str) {
    let state = resource.job_state();
    let savepoints = &resource.status.job.savepoints;
    if findings.iter().any(|finding| finding.severity == Severity::Stuck) {
        (ControllerActivity::Settled, "It stays as it is until the cause below is removed.")
    } else if resource.object.is_terminating() {
        (ControllerActivity::UnderWay, "The operator stops it and lets it go.")
    } else if resource.is_paused() {
        (ControllerActivity::Settled, "Nothing. It is suspended, as its spec asks.")
    } else if !resource.has_status {
        (ControllerActivity::Awaited, "The operator deploys it.")
    } else if resource.is_behind() || resource.is_upgrading() {
        (ControllerActivity::UnderWay, "The operator deploys the latest spec.")
    } else if state == JobState::Finished && resource.is_up() && resource.spec.has_job() {
        (ControllerActivity::Settled, "Nothing. The job has finished.")
    } else if is_interrupted {
        (ControllerActivity::UnderWay, "The job has stopped or restarts. Its status does not show that yet.")
    } else if savepoints.is_pending() && savepoints.is_manual() {
        (
            ControllerActivity::UnderWay,
            "The operator waits for the savepoint that was asked for, and asks again if that fails.",
        )
    } else if resource.is_up() {
        (ControllerActivity::Settled, "Nothing. The applied spec is in effect.")
    } else if matches!(state, JobState::Restarting | JobState::Failing) {
        (ControllerActivity::UnderWay, "Flink restarts the job.")
    } else {
        (ControllerActivity::UnderWay, "It is starting, and the operator waits until it runs.")
    }
}

fn tree(view: &View, resource: &Resource) -> Vec<Vec<String>> {
    let host = if let Some(cluster) = resource.spec.session_cluster() {
        vec!["cluster".to_owned(), cluster.to_owned()]
    } else {
        let state = resource.job_manager().map_or_else(|| "-".to_owned(), |state| state.to_string());
        ["JobManager".to_owned(), state].into_iter().chain(headline::images(resource)).collect()
    };
    let mut rows = vec![host];
    if resource.spec.has_job() {
        rows.push(vec!["job".to_owned(), resource.condition(), headline::from_flink(view, resource)]);
    }
    rows
}
