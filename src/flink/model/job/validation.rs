//! The rules of the operator's validator, which its webhook applies too. The rules on the values of memory sizes and
//! of the autoscaler's options are not modelled, and only a server's dry run checks them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::flink::api::resource::Resource;
use crate::flink::api::spec::{Spec, UpgradeMode};
use crate::flink::api::{DEPLOYMENT, MAX_NAME_LENGTH, SESSION_JOB, Version};
use crate::flink::evidence::operator::Operator;
use crate::flink::evidence::options::{CHECKPOINT_DIRECTORY, HA_TYPE, SAVEPOINT_DIRECTORY};
use crate::flink::evidence::settings::Settings;
use crate::snapshot::{ObjectRef, Read, View};

/// An option, by all of its names.
type Names = &'static [&'static str];

const MEMORY: [(&str, Names); 2] = [
    ("jobManager", &["jobmanager.memory.process.size", "jobmanager.memory.flink.size", "jobmanager.memory.heap.size"]),
    (
        "taskManager",
        &["taskmanager.memory.process.size", "taskmanager.memory.flink.size", "taskmanager.memory.task.heap.size"],
    ),
];
const FORBIDDEN_KEYS: [&str; 3] = ["kubernetes.namespace", "kubernetes.cluster-id", "high-availability.cluster-id"];
const LOG_FILES: [&str; 2] = ["log4j-console.properties", "logback-console.xml"];
const JAR_SCHEMES: &str = "user.artifacts.allowed-schemes";

/// A rule that a spec breaks.
pub struct Objection {
    pub reason: String,
    pub is_certain: bool,
}

/// A spec that the validator is about to see.
pub struct Candidate<'a> {
    pub view: &'a View<'a>,
    pub id: &'a ObjectRef,
    pub spec: &'a Spec,
    pub record: Option<&'a Spec>,
    /// A spec that has passed validation here. Whatever it needed and did not set must be in the unread defaults.
    pub accepted: Option<&'a Spec>,
    pub version: Option<Version>,
}

impl Candidate<'_> {
    pub fn objections(&self) -> Vec<Objection> {
        let mut reasons = if self.is_cluster() { self.against_cluster() } else { self.against_session_job() };
        reasons.extend(self.against_job());
        let mut objections: Vec<_> = reasons.into_iter().map(|reason| Objection { reason, is_certain: true }).collect();

        let mut checked = BTreeSet::new();
        for (why, names) in self.needs(self.spec) {
            if checked.insert(names)
                && let Some(lack) = self.lack(names)
            {
                objections.push(Objection { reason: format!("{why}, and {}", lack.reason), ..lack });
            }
        }
        objections.extend(self.against_jar());
        objections
    }

    /// An objection if the spec is not known to get this option.
    pub fn lack(&self, names: Names) -> Option<Objection> {
        let name = names.first()?;
        match self.settings(self.spec).under_any(names) {
            Read::Present(value) if names == HA_TYPE && value.eq_ignore_ascii_case("none") => {
                Some(Objection { reason: format!("{name} is {value}"), is_certain: true })
            }
            Read::Present(_) => None,
            // Flink has more ways to arrive at a size than are listed here.
            Read::Absent if MEMORY.iter().any(|(_, sizes)| *sizes == names) && self.is_inherited(names) => None,
            Read::Absent => Some(Objection { reason: format!("{name} is not set"), is_certain: true }),
            Read::Unread(_) if self.is_inherited(names) => None,
            Read::Unread(_) => Some(Objection {
                reason: format!("{name} is not set, unless in defaults that could not be read"),
                is_certain: false,
            }),
        }
    }

    /// Whether the accepted spec needed this option and did not set it, so that it must come from the defaults.
    fn is_inherited(&self, names: Names) -> bool {
        let Some(accepted) = self.accepted else { return false };
        let was_needed = self.needs(accepted).iter().any(|(_, needed)| *needed == names);
        was_needed && names.iter().all(|name| !accepted.settings().contains_key(*name))
    }

    fn is_cluster(&self) -> bool {
        self.id.kind != SESSION_JOB
    }

    fn is_before(&self, minor: u32) -> bool {
        self.version.as_ref().is_some_and(|version| version.is_before(minor))
    }

    fn settings<'s>(&'s self, spec: &'s Spec) -> Settings<'s> {
        Settings::of_job(self.view, &self.id.namespace, spec)
    }

    /// The options that `spec` cannot do without, each with the reason.
    fn needs(&self, spec: &Spec) -> Vec<(String, Names)> {
        let settings = self.settings(spec);
        let mode = spec.upgrade_mode();
        let in_mode = format!("upgradeMode is {mode}");
        let is_set = |key| spec.has_job() && settings.get(key).if_present().is_some();

        let mut needs = Vec::new();
        let mut need = |why: &str, names: Names| needs.push((why.to_owned(), names));
        if mode == UpgradeMode::Savepoint {
            need(&in_mode, SAVEPOINT_DIRECTORY.names);
        }
        if spec.is_stateful() {
            need(&in_mode, CHECKPOINT_DIRECTORY.names);
        }
        if spec.savepoint_nonce().is_some() {
            need("savepointTriggerNonce is set", SAVEPOINT_DIRECTORY.names);
        }
        if is_set("kubernetes.operator.periodic.savepoint.interval") {
            need("Periodic savepoints are on", SAVEPOINT_DIRECTORY.names);
        }
        if is_set("kubernetes.operator.job.upgrade.last-state.max.allowed.checkpoint.age") {
            need("A checkpoint's age is limited", SAVEPOINT_DIRECTORY.names);
        }
        if self.is_cluster() && mode == UpgradeMode::LastState && self.is_before(10) {
            need(&in_mode, HA_TYPE);
        }
        if self.is_cluster() && settings.is_on("kubernetes.operator.deployment.rollback.enabled") {
            need("Rollbacks need HA", HA_TYPE);
        }
        if spec.value()["jobManager"]["replicas"].as_i64() > Some(1) {
            need("More than one JobManager needs HA", HA_TYPE);
        }
        for (role, names) in MEMORY {
            if self.is_cluster() && !has_memory(&spec.value()[role]) {
                need(&format!("{role}.resource.memory is missing"), names);
            }
        }
        needs
    }

    fn against_job(&self) -> Option<String> {
        let fields = self.spec.value();
        let size = fields["taskManager"]["replicas"].as_i64().or(fields["job"]["parallelism"].as_i64())?;
        if size >= 1 {
            return None;
        }
        Some("job.parallelism, or else taskManager.replicas, must be at least 1".to_owned())
    }

    fn against_cluster(&self) -> Vec<String> {
        let fields = self.spec.value();
        let name = &self.id.name;
        let mut reasons = Vec::new();
        if fields["flinkVersion"].is_null() {
            reasons.push("flinkVersion is not set".to_owned());
        }
        if fields["serviceAccount"].is_null() {
            reasons.push("serviceAccount is not set".to_owned());
        }
        if name.contains('.') || name.starts_with(|c: char| c.is_ascii_digit()) {
            reasons.push("The name has a dot, or begins with a digit".to_owned());
        }
        if fields["ingress"].is_object() && fields["ingress"]["template"].is_null() {
            reasons.push("ingress.template is not set".to_owned());
        }
        if fields["jobManager"]["replicas"].as_i64().is_some_and(|replicas| replicas < 1) {
            reasons.push("jobManager.replicas must be at least 1".to_owned());
        }
        if let Some(record) = self.record {
            reasons.extend(against_change_of_cluster(record, self.spec));
        }
        reasons.extend(self.against_configuration());
        if self.id.kind == DEPLOYMENT && name.len() > MAX_NAME_LENGTH {
            reasons.push(format!("The name has {} characters, and the limit is {MAX_NAME_LENGTH}", name.len()));
        }
        reasons
    }

    fn against_configuration(&self) -> Vec<String> {
        let settings = self.settings(self.spec);
        let mut reasons = Vec::new();
        if settings.is_on("kubernetes.operator.cluster.health-check.enabled")
            && settings.is("kubernetes.operator.jm-deployment-recovery.enabled", "false")
        {
            reasons.push("The cluster health check needs jm-deployment-recovery.enabled".to_owned());
        }
        for key in FORBIDDEN_KEYS {
            if self.spec.settings().contains_key(key) {
                reasons.push(format!("{key} is the operator's to set"));
            }
        }
        for (file, _) in self.spec.value()["logConfiguration"].as_object().into_iter().flatten() {
            if !LOG_FILES.contains(&file.as_str()) {
                reasons.push(format!("logConfiguration has {file}, and takes only {}", LOG_FILES.join(" or ")));
            }
        }
        reasons
    }

    fn against_session_job(&self) -> Vec<String> {
        let spec = self.spec;
        let mut reasons = Vec::new();
        if spec.session_cluster().is_none() {
            reasons.push("deploymentName is not set".to_owned());
        }
        if !spec.has_job() {
            reasons.push("job is not set".to_owned());
        }
        if self.record.is_some_and(|record| record.session_cluster() != spec.session_cluster()) {
            reasons.push("deploymentName cannot change".to_owned());
        }
        if self.session_cluster().is_some_and(|cluster| cluster.spec.has_job()) {
            reasons.push("deploymentName names a cluster that has a job of its own".to_owned());
        }
        if spec.upgrade_mode() == UpgradeMode::LastState && self.is_before(10) {
            reasons.push("A session job cannot be last-state before operator 1.10".to_owned());
        }
        reasons
    }

    fn session_cluster(&self) -> Option<Resource> {
        let id = DEPLOYMENT.named(&self.id.namespace, self.spec.session_cluster()?);
        Resource::read(&self.view.get(&id).if_present()?).ok()
    }

    /// From 1.15 the operator fetches a session job's jar only by the schemes that it has been allowed.
    fn against_jar(&self) -> Option<Objection> {
        if self.is_cluster() || self.is_before(15) {
            return None;
        }
        let scheme = jar_scheme(self.spec)?;
        let operator = Operator::find(self.view, &self.id.namespace);
        let configured = operator.and_then(|operator| operator.option(self.view, JAR_SCHEMES).known());
        let is_certain = configured.is_ok() && self.version.is_some();
        let allowed = configured.ok().flatten().unwrap_or_else(|| "https".to_owned());
        let is_allowed = allowed.to_lowercase().split(|c| ";,[]'\" ".contains(c)).any(|allowed| allowed == scheme);
        let was_accepted = self.accepted.and_then(jar_scheme).as_ref() == Some(&scheme);
        if is_allowed || (!is_certain && was_accepted) {
            return None;
        }
        let reason = format!(
            "jarURI begins with {scheme}:, and from 1.15 the operator takes only {allowed}, unless its \
             kubernetes.operator.{JAR_SCHEMES} has more"
        );
        Some(Objection { reason, is_certain })
    }
}

/// The rules on how the spec of a FlinkDeployment may differ from the one that was last reconciled.
fn against_change_of_cluster(record: &Spec, spec: &Spec) -> Vec<String> {
    let mut reasons = Vec::new();
    if record.has_job() != spec.has_job() {
        reasons.push("A job cannot be added to a cluster, or removed from it".to_owned());
    }
    if record.mode() != spec.mode() {
        reasons.push("The mode cannot change between native and standalone".to_owned());
    }
    let is_redeploy = spec.redeploy_nonce().is_some() && record.redeploy_nonce() != spec.redeploy_nonce();
    if is_redeploy && spec.initial_savepoint().is_none() {
        reasons.push("A new savepointRedeployNonce needs an initialSavepointPath".to_owned());
    }
    let has_state_in_ha = record.is_suspended() && record.upgrade_mode() == UpgradeMode::LastState;
    if spec.is_stateful() && has_state_in_ha && record.flink_version() != spec.flink_version() {
        reasons.push("flinkVersion cannot change after a last-state suspension: resume the job first".to_owned());
    }
    reasons
}

fn jar_scheme(spec: &Spec) -> Option<String> {
    let (scheme, _) = spec.value()["job"]["jarURI"].as_str()?.split_once(':')?;
    Some(scheme.to_lowercase())
}

fn has_memory(role: &Value) -> bool {
    let sizes = ["/resource/memory", "/resources/requests/memory", "/resources/limits/memory"];
    sizes.into_iter().any(|pointer| role.pointer(pointer).is_some())
}
