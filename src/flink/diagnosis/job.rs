//! FlinkDeployments and FlinkSessionJobs: why one does not run, as a subject of its own or beneath a parent.
//!
//! The checks run in order, each seeing what the earlier ones found. One whose status shows nothing wrong makes no
//! request of its own in a fleet.

use super::situation::{OPERATOR_IS_DOWN, Situation};
use super::{headline, session};
use crate::analysis::command::Command;
use crate::analysis::controller::Scope;
use crate::analysis::diagnosis::{Diagnosis, Motion};
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::intent::Intent;
use crate::base::error::Error;
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::spec::Spec;
use crate::flink::api::{Colour, DEPLOYMENT, Dialect, Given, PARENT, SESSION_JOB};
use crate::flink::causes::config::{ConfigReview, File, Symptom};
use crate::flink::causes::job::{self as causes, JobFacts};
use crate::flink::causes::marks;
use crate::flink::evidence::events::Events;
use crate::flink::evidence::generated;
use crate::flink::evidence::liveness::is_interrupted;
use crate::flink::evidence::operator::Operator;
use crate::flink::evidence::pod::Pod;
use crate::flink::evidence::state_snapshot::StateSnapshot;
use crate::flink::model::job::{next_pass, words};
use crate::snapshot::{Depth, Need, ObjectRef, View};

pub fn diagnose(given: &Given, view: &View, resource: &Resource) -> Diagnosis {
    let id = resource.object.id();
    let operator = Operator::find(view, &id.namespace).ok();
    let review = ConfigReview::new(given, view, operator.as_ref(), id);
    let (mut findings, unread) = findings(&review, resource);
    if id.kind == DEPLOYMENT && !resource.object.is_terminating() {
        look_ahead(&review, &resource.spec, Some(resource), &mut findings);
    }
    findings.extend(causes::savepoint_ignored(resource, id, "The job").map(|finding| {
        let redeploy = Command::action(id, Intent::restore(resource.spec.initial_savepoint().unwrap_or_default()));
        finding.run("Start it from that savepoint, which drops the state that it has built since:", redeploy)
    }));
    if !causes::OPERATOR_NOT_RECONCILING.is_in(&findings) {
        findings.extend(operator.as_ref().and_then(|operator| causes::operator_is_down(operator, id)));
    }
    findings.extend(marks::find(view, &resource.object));
    causes::sort(&mut findings);
    let pass = next_pass(given, view, resource);
    let (motion, next) = match (unread, outlook(resource, is_interrupted(view, resource), &findings)) {
        (Some(why), _) => (Motion::Unknown, format!("Not known: {why}.")),
        (None, (Motion::UnderWay, _)) if pass.outcome().origin().is_some() => {
            (Motion::UnderWay, words::next(resource, &pass, false))
        }
        (None, (motion, next)) => (motion, next.to_owned()),
    };
    let controller = controller(given, operator.as_ref());
    let mut diagnosis =
        Diagnosis { controller, tree: tree(view, resource), findings, ..Diagnosis::new(id, motion, next) };
    diagnosis.step = Some(pass.json());
    let doubt = match motion {
        Motion::Unknown => Some("its session cluster was not read"),
        _ if causes::SESSION_CLUSTER_UNAVAILABLE.is_in(&diagnosis.findings) => Some("its session cluster is not ready"),
        _ => operator.and_then(|operator| operator.outage()).map(|_| OPERATOR_IS_DOWN),
    };
    let is_outdated = !resource.is_at_rest() && !resource.changes_since(view, &resource.running_spec()).is_empty();
    let is_pending = is_outdated && !resource.is_paused() && resource.has_pending_change(view);
    let pending = is_pending.then_some(&resource.object);
    let situation = Situation { serving: Some(resource), wanted: &resource.spec, is_outdated, pending, doubt };
    situation.tell(view, &mut diagnosis);
    diagnosis
}

/// What is wrong with it now, and why that may not be all.
pub fn findings(review: &ConfigReview, resource: &Resource) -> (Vec<Finding>, Option<Error>) {
    if resource.object.id().kind == SESSION_JOB {
        session::findings(review, resource)
    } else {
        (examine(review, resource), None)
    }
}

pub fn controller(given: &Given, operator: Option<&Operator>) -> String {
    let version = given.version.clone().or_else(|| operator?.version());
    version.map(|version| format!("operator {version}")).unwrap_or_default()
}

/// Asks for the generated configuration behind a named target. That of a healthy subject is judged only if it is at hand.
pub fn prefetch(view: &View, target: &ObjectRef) {
    let clusters = if target.kind == PARENT {
        Colour::children_of(target).to_vec()
    } else if target.kind == SESSION_JOB {
        let job = view.get(target).if_present().and_then(|job| Resource::read(&job).ok());
        Vec::from_iter(job.map(|job| job.cluster()).inspect(|cluster| view.prefetch(Need::Get(cluster.clone()))))
    } else {
        vec![target.clone()]
    };
    for cluster in &clusters {
        view.prefetch(Need::Get(generated::location(cluster)));
    }
}

/// Finds the operator, and if it leaks asks for every generated configuration in one list.
pub fn prefetch_all(view: &View, scope: &Scope, first: &ObjectRef) {
    let operator = Operator::find(view, &first.namespace).ok();
    if operator.and_then(|operator| operator.dialect(view)) == Some(Dialect::Standard) {
        view.prefetch(Need::List(generated::listing(scope.namespace.as_deref())));
    }
}

/// Adds what would go wrong if `spec` were deployed now. It holds for a manifest that has not been applied.
pub fn look_ahead(review: &ConfigReview, spec: &Spec, running: Option<&Resource>, findings: &mut Vec<Finding>) {
    review.next_deploy(spec, running, findings);
    // An older operator may well run an older Flink.
    let is_proven =
        || running.and_then(Resource::deployed).is_some_and(|old| old.flink_version() == spec.flink_version());
    let unsupported = causes::unsupported_version(review.subject, spec);
    let unsupported = unsupported.filter(|finding| !is_proven() && !finding.cause.is_in(findings));
    findings.extend(unsupported);
}

/// A FlinkDeployment as it is now.
pub fn examine(review: &ConfigReview, resource: &Resource) -> Vec<Finding> {
    if !resource.is_at_rest() {
        return examine_with(review, resource, causes::find);
    }
    let mut findings = examine_at_rest(review, resource);
    if resource.is_up() && resource.job_state() != JobState::Finished {
        findings.extend(review.cluster(resource, file_at_hand(review, resource).as_ref(), &Symptom::Running));
    }
    causes::sort(&mut findings);
    findings
}

pub fn examine_at_rest(review: &ConfigReview, resource: &Resource) -> Vec<Finding> {
    if review.view.depth() == Depth::Status {
        Vec::new()
    } else {
        causes::behind_status(&JobFacts::new(review, resource))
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

pub fn examine_with(
    review: &ConfigReview,
    resource: &Resource,
    find: fn(&JobFacts, Option<&File>) -> Vec<Finding>,
) -> Vec<Finding> {
    let facts = JobFacts::new(review, resource);
    let file = if facts.is_session_job() { None } else { File::of(review.view, resource) };
    let mut findings = find(&facts, file.as_ref());
    causes::sort(&mut findings);
    findings
}

/// The file of a healthy cluster, if it has been read anyway or the operator is known to leak.
pub fn file_at_hand(review: &ConfigReview, cluster: &Resource) -> Option<File> {
    let id = generated::location(cluster.object.id());
    let is_suspect =
        || Dialect::of(&cluster.spec) == Some(Dialect::Legacy) && review.operator_dialect() == Some(Dialect::Standard);
    let is_listed =
        || [None, Some(&*id.namespace)].into_iter().any(|scope| review.view.has_listed(&generated::listing(scope)));
    if review.view.has_read(&id) || (is_suspect() && !is_listed()) { File::of(review.view, cluster) } else { None }
}

fn outlook(resource: &Resource, is_interrupted: bool, findings: &[Finding]) -> (Motion, &'static str) {
    let is_stuck = findings.iter().any(|finding| finding.severity == Severity::Stuck);
    match resource.job_state() {
        _ if is_stuck => (Motion::Settled, "It stays as it is until the cause below is removed."),
        _ if resource.object.is_terminating() => (Motion::UnderWay, "The operator stops it and lets it go."),
        _ if resource.is_paused() => (Motion::Settled, "Nothing. It is suspended, as its spec asks."),
        _ if !resource.has_status => (Motion::Awaited, "The operator deploys it."),
        _ if resource.is_behind() || resource.is_upgrading() => {
            (Motion::UnderWay, "The operator deploys the latest spec.")
        }
        JobState::Finished if resource.is_up() && resource.spec.has_job() => {
            (Motion::Settled, "Nothing. The job has finished.")
        }
        _ if is_interrupted => {
            (Motion::UnderWay, "The job has stopped or restarts. Its status does not show that yet.")
        }
        _ if resource.status.job.savepoints.is_pending() && resource.status.job.savepoints.is_manual() => {
            (Motion::UnderWay, "The operator waits for the savepoint that was asked for, and asks again if that fails.")
        }
        _ if resource.is_up() => (Motion::Settled, "Nothing. The applied spec is in effect."),
        JobState::Restarting | JobState::Failing => (Motion::UnderWay, "Flink restarts the job."),
        _ => (Motion::UnderWay, "It is starting, and the operator waits until it runs."),
    }
}

fn tree(view: &View, resource: &Resource) -> Vec<Vec<String>> {
    let host = if let Some(cluster) = resource.spec.session_cluster() {
        vec!["cluster".to_owned(), cluster.to_owned()]
    } else {
        let state = resource.job_manager().map_or_else(|| "-".to_owned(), |state| state.to_string());
        ["JobManager".to_owned(), state].into_iter().chain(headline::images(resource)).collect()
    };
    [host]
        .into_iter()
        .chain(
            resource
                .spec
                .has_job()
                .then(|| vec!["job".to_owned(), resource.condition(), headline::from_flink(view, resource)]),
        )
        .collect()
}
