//! The rules of the operator's validator that an ordinary edit can break.

use super::causes::VALIDATION_ERROR;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::Spec;
use crate::flink::api::spec::flatten::Settings;
use crate::flink::api::{DEPLOYMENT, MAX_NAME_LENGTH, SESSION_JOB};
use crate::flink::evidence::operator::Operator;
use crate::snapshot::{ObjectRef, View};

pub const SAVEPOINT_DIRECTORY: &[&str] =
    &["state.savepoints.dir", "execution.checkpointing.savepoint-dir", "savepoints.state.backend.fs.dir"];
const CHECKPOINT_DIRECTORY: &[&str] =
    &["state.checkpoints.dir", "execution.checkpointing.dir", "state.backend.fs.checkpointdir"];
const FORBIDDEN_KEYS: [&str; 3] = ["kubernetes.namespace", "kubernetes.cluster-id", "high-availability.cluster-id"];

/// The settings that a job gets.
pub struct Configuration {
    /// Its own, its session cluster's, then the operator's defaults. `None` for what could not be read.
    layers: Vec<Option<Settings>>,
}

/// A rule that a spec breaks.
pub struct Objection {
    pub reason: String,
    pub is_certain: bool,
}

impl Configuration {
    pub fn read(view: &View, namespace: &str, spec: &Spec) -> Self {
        let cluster = spec.session_cluster().map(|name| {
            let cluster = view.get(&DEPLOYMENT.named(namespace, name)).ok()??;
            Some(Resource::read(&cluster).ok()?.spec.settings())
        });
        let defaults = Operator::find(view, namespace).ok().and_then(|operator| operator.settings(view));
        let defaults = defaults.map(|defaults| in_namespace(&defaults, namespace));
        Self { layers: [Some(spec.settings())].into_iter().chain(cluster).chain([defaults]).collect() }
    }

    /// The value under any of an option's names.
    pub fn get(&self, names: &[&str]) -> Option<&str> {
        let value = self.layers.iter().flatten().find_map(|layer| names.iter().find_map(|name| layer.get(*name)))?;
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    pub fn is(&self, name: &str, value: &str) -> bool {
        self.get(&[name]).is_some_and(|set| set.eq_ignore_ascii_case(value))
    }

    /// An objection if the option is not set.
    pub fn lack(&self, names: &[&str]) -> Option<Objection> {
        let is_certain = self.layers.iter().all(Option::is_some);
        let doubt = if is_certain { "" } else { ", unless in defaults that could not be read" };
        let name = names.first().filter(|_| self.get(names).is_none())?;
        Some(Objection { reason: format!("{name} is not set{doubt}"), is_certain })
    }

    /// Whether `running`, which passed validation, shows that the unread defaults have the option.
    pub fn is_inherited(&self, names: &[&str], running: Option<&Spec>) -> bool {
        let relies_on_it = |spec: &Spec| {
            needed_directories(spec).contains(&names) && names.iter().all(|name| !spec.settings().contains_key(*name))
        };
        self.layers.contains(&None) && running.is_some_and(relies_on_it)
    }
}

/// The defaults with those for `namespace` laid over them. Those for any Flink version count, which errs on the quiet side.
fn in_namespace(defaults: &Settings, namespace: &str) -> Settings {
    let scoped = defaults.iter().filter_map(|(key, value)| {
        let (scope, rest) = key.strip_prefix("kubernetes.operator.default-configuration.")?.split_once('.')?;
        let (name, key) = rest.split_once('.')?;
        (scope == "flink-version" || name == namespace).then(|| (key.to_owned(), value.clone()))
    });
    defaults.clone().into_iter().chain(scoped).collect()
}

fn needed_directories(spec: &Spec) -> Vec<&'static [&'static str]> {
    let needs_savepoints = spec.value()["job"]["upgradeMode"] == "savepoint";
    let needs = [(needs_savepoints, SAVEPOINT_DIRECTORY), (spec.is_stateful(), CHECKPOINT_DIRECTORY)];
    needs.into_iter().filter_map(|(is_needed, names)| is_needed.then_some(names)).collect()
}

/// What is wrong with `spec` for the object `id`, which has `record`. `running` is any spec that was accepted there.
pub fn objections(
    id: &ObjectRef,
    spec: &Spec,
    configuration: &Configuration,
    record: Option<&Spec>,
    running: Option<&Spec>,
) -> Vec<Objection> {
    let (fields, job) = (spec.value(), &spec.value()["job"]);
    let is_cluster = id.kind != SESSION_JOB;
    let was = |differs: &dyn Fn(&Spec) -> bool| record.is_some_and(differs);
    let is_redeploy =
        spec.redeploy_nonce().is_some() && was(&|record| record.redeploy_nonce() != spec.redeploy_nonce());
    let size = fields["taskManager"]["replicas"].as_i64().or(job["parallelism"].as_i64());
    let rules = [
        (is_cluster && fields["flinkVersion"].is_null(), "flinkVersion is not set"),
        (is_cluster && fields["serviceAccount"].is_null(), "serviceAccount is not set"),
        (size.is_some_and(|size| size < 1), "job.parallelism, or else taskManager.replicas, must be at least 1"),
        (was(&|record| record.has_job() != spec.has_job()), "A job cannot be added to a cluster, or removed from it"),
        (was(&|record| record.mode() != spec.mode()), "The mode cannot change between native and standalone"),
        (was(&|record| record.session_cluster() != spec.session_cluster()), "deploymentName cannot change"),
        (
            is_cluster && is_redeploy && spec.initial_savepoint().is_none(),
            "A new savepointRedeployNonce needs an initialSavepointPath",
        ),
    ];
    let settings = spec.settings();
    let forbidden = FORBIDDEN_KEYS.iter().filter(|key| is_cluster && settings.contains_key(**key));
    let too_long = (id.kind == DEPLOYMENT && id.name.len() > MAX_NAME_LENGTH)
        .then(|| format!("The name has {} characters, and the limit is {MAX_NAME_LENGTH}", id.name.len()));
    let certain = rules
        .into_iter()
        .filter(|(is_broken, _)| *is_broken)
        .map(|(_, reason)| reason.to_owned())
        .chain(forbidden.map(|key| format!("{key} is the operator's to set")))
        .chain(too_long)
        .map(|reason| Objection { reason, is_certain: true });
    let mode = job["upgradeMode"].as_str().unwrap_or_default();
    let lacks = needed_directories(spec)
        .into_iter()
        .filter(|names| !configuration.is_inherited(names, running))
        .filter_map(|names| configuration.lack(names))
        .map(|lack| Objection { reason: format!("upgradeMode is {mode}, and {}", lack.reason), ..lack });
    certain.chain(lacks).collect()
}

/// One finding for all of them, if there are any.
pub fn finding(id: &ObjectRef, summary: &str, objections: Vec<Objection>) -> Option<Finding> {
    let finding = objected(VALIDATION_ERROR, id, summary, objections)?;
    Some(finding.advise("Correct the manifest before you apply it."))
}

pub fn objected(cause: Cause, id: &ObjectRef, summary: &str, objections: Vec<Objection>) -> Option<Finding> {
    let is_certain = objections.iter().map(|objection| objection.is_certain).max()?;
    let finding = Finding::new(cause, Severity::AtRisk, id, summary)
        .evidence_from(objections.into_iter().map(|objection| objection.reason));
    Some(finding.likely_if(!is_certain))
}
