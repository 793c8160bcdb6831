//! Runs the checks on one FlinkDeployment or FlinkSessionJob.
//!
//! When a whole fleet is examined, a resource whose status shows nothing wrong causes no request of its own.

use crate::analysis::finding::Finding;
use crate::flink::api::Dialect;
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::spec::Spec;
use crate::flink::causes::config::{ConfigReview, LegacyConfigFile, Symptom};
use crate::flink::causes::job::{self as causes, JobFacts};
use crate::flink::evidence::generated;
use crate::snapshot::Depth;

/// What is wrong with a FlinkDeployment as it is now.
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

/// What is wrong with a resource whose status shows nothing wrong.
pub fn examine_at_rest(review: &ConfigReview, resource: &Resource) -> Vec<Finding> {
    if review.view.depth() == Depth::Status {
        Vec::new()
    } else {
        causes::behind_status(&JobFacts::new(review, resource))
    }
}

pub fn examine_with(
    review: &ConfigReview,
    resource: &Resource,
    find: fn(&JobFacts, Option<&LegacyConfigFile>) -> Vec<Finding>,
) -> Vec<Finding> {
    let facts = JobFacts::new(review, resource);
    let file = if facts.is_session_job() { None } else { LegacyConfigFile::of(review.view, resource) };
    let mut findings = find(&facts, file.as_ref());
    causes::sort(&mut findings);
    findings
}

/// The generated file of a healthy cluster, if it has been read anyway or the operator is known to leak YAML into it.
pub fn file_at_hand(review: &ConfigReview, cluster: &Resource) -> Option<LegacyConfigFile> {
    let id = generated::location(cluster.object.id());
    if review.view.has_read(&id) {
        return LegacyConfigFile::of(review.view, cluster);
    }
    let may_have_leaks =
        Dialect::of(&cluster.spec) == Some(Dialect::Legacy) && review.operator_dialect() == Some(Dialect::Standard);
    if !may_have_leaks {
        return None;
    }
    // A list of these files would have held this one, so there is no use in asking for it by name.
    let is_listed = |namespace| review.view.has_listed(&generated::listing(namespace));
    if is_listed(None) || is_listed(Some(&*id.namespace)) { None } else { LegacyConfigFile::of(review.view, cluster) }
}

/// Adds what would go wrong if `spec` were deployed now. This also works for a manifest that has not been applied.
pub fn check_next_deploy(review: &ConfigReview, spec: &Spec, running: Option<&Resource>, findings: &mut Vec<Finding>) {
    review.next_deploy(spec, running, findings);
    let Some(unsupported) = causes::unsupported_version(review.subject, spec) else { return };
    // An older operator may well support an older Flink. A job that runs that version proves it.
    let is_proven = running.and_then(Resource::deployed).is_some_and(|old| old.flink_version() == spec.flink_version());
    if !is_proven && !unsupported.cause.is_in(findings) {
        findings.push(unsupported);
    }
}
