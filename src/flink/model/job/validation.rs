//! The rules of the operator's validator, which its webhook shares. Those on the values of sizes and of the
//! autoscaler's options are left to a server's dry run.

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
    /// A spec that has passed here. What that needed and did not set, the unread defaults must have.
    pub accepted: Option<&'a Spec>,
    pub version: Option<Version>,
}

impl Candidate<'_> {
    pub fn objections(&self) -> Vec<Objection> {
        let settings = self.settings(self.spec);
        let own = if self.is_cluster() { self.against_cluster(&settings) } else { self.against_session_job() };
        let broken = own.into_iter().chain(self.against_job()).map(|reason| Objection { reason, is_certain: true });
        let mut seen = BTreeSet::new();
        let needs = self.needs(self.spec).into_iter().filter(|(_, names)| seen.insert(*names));
        let lacks = needs.filter_map(|(why, names)| {
            let lack = self.lack(names)?;
            Some(Objection { reason: format!("{why}, and {}", lack.reason), ..lack })
        });
        broken.chain(lacks).chain(self.against_jar()).collect()
    }

    /// An objection if the spec is not known to get this option.
    pub fn lack(&self, names: Names) -> Option<Objection> {
        let is_inherited = || {
            self.accepted.is_some_and(|accepted| {
                self.needs(accepted).iter().any(|(_, needed)| *needed == names)
                    && names.iter().all(|name| !accepted.settings().contains_key(*name))
            })
        };
        let name = names.first()?;
        match self.settings(self.spec).under_any(names) {
            Read::Present(value) if names == HA_TYPE && value.eq_ignore_ascii_case("none") => {
                Some(Objection { reason: format!("{name} is {value}"), is_certain: true })
            }
            Read::Present(_) => None,
            // Flink has more ways to arrive at a size than are listed here.
            Read::Absent if MEMORY.iter().any(|(_, sizes)| *sizes == names) && is_inherited() => None,
            Read::Absent => Some(Objection { reason: format!("{name} is not set"), is_certain: true }),
            Read::Unread(_) if is_inherited() => None,
            Read::Unread(_) => Some(Objection {
                reason: format!("{name} is not set, unless in defaults that could not be read"),
                is_certain: false,
            }),
        }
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

    fn was(&self, differs: impl Fn(&Spec) -> bool) -> bool {
        self.record.is_some_and(differs)
    }

    /// The options that `spec` cannot do without, each with the reason.
    fn needs(&self, spec: &Spec) -> Vec<(String, Names)> {
        let (settings, mode) = (self.settings(spec), spec.upgrade_mode());
        let key = |name| format!("kubernetes.operator.{name}");
        let is_set = |name| spec.has_job() && settings.get(&key(name)).if_present().is_some();
        let in_mode = format!("upgradeMode is {mode}");
        let standbys = spec.value()["jobManager"]["replicas"].as_i64() > Some(1);
        let needs = [
            (mode == UpgradeMode::Savepoint, &*in_mode, SAVEPOINT_DIRECTORY.names),
            (spec.is_stateful(), &in_mode, CHECKPOINT_DIRECTORY.names),
            (spec.savepoint_nonce().is_some(), "savepointTriggerNonce is set", SAVEPOINT_DIRECTORY.names),
            (is_set("periodic.savepoint.interval"), "Periodic savepoints are on", SAVEPOINT_DIRECTORY.names),
            (
                is_set("job.upgrade.last-state.max.allowed.checkpoint.age"),
                "A checkpoint's age is limited",
                SAVEPOINT_DIRECTORY.names,
            ),
            (self.is_cluster() && mode == UpgradeMode::LastState && self.is_before(10), &in_mode, HA_TYPE),
            (self.is_cluster() && settings.is_on(&key("deployment.rollback.enabled")), "Rollbacks need HA", HA_TYPE),
            (standbys, "More than one JobManager needs HA", HA_TYPE),
        ];
        let sizes = MEMORY.into_iter().filter(|(role, _)| self.is_cluster() && !has_memory(&spec.value()[role]));
        let sizes = sizes.map(|(role, names)| (format!("{role}.resource.memory is missing"), names));
        let needs = needs.into_iter().filter(|(is_needed, ..)| *is_needed);
        needs.map(|(_, why, names)| (why.to_owned(), names)).chain(sizes).collect()
    }

    fn against_job(&self) -> Vec<String> {
        let fields = self.spec.value();
        let size = fields["taskManager"]["replicas"].as_i64().or(fields["job"]["parallelism"].as_i64());
        broken([(
            size.is_some_and(|size| size < 1),
            "job.parallelism, or else taskManager.replicas, must be at least 1",
        )])
    }

    fn against_cluster(&self, settings: &Settings) -> Vec<String> {
        let (spec, fields, name) = (self.spec, self.spec.value(), &self.id.name);
        let is_redeploy =
            spec.redeploy_nonce().is_some() && self.was(|it| it.redeploy_nonce() != spec.redeploy_nonce());
        let leaves_ha_data_behind = |record: &Spec| {
            record.is_suspended()
                && record.upgrade_mode() == UpgradeMode::LastState
                && record.flink_version() != spec.flink_version()
        };
        let mut reasons = broken([
            (fields["flinkVersion"].is_null(), "flinkVersion is not set"),
            (fields["serviceAccount"].is_null(), "serviceAccount is not set"),
            (
                name.contains('.') || name.starts_with(|c: char| c.is_ascii_digit()),
                "The name has a dot, or begins with a digit",
            ),
            (fields["ingress"].is_object() && fields["ingress"]["template"].is_null(), "ingress.template is not set"),
            (
                fields["jobManager"]["replicas"].as_i64().is_some_and(|it| it < 1),
                "jobManager.replicas must be at least 1",
            ),
            (self.was(|it| it.has_job() != spec.has_job()), "A job cannot be added to a cluster, or removed from it"),
            (self.was(|it| it.mode() != spec.mode()), "The mode cannot change between native and standalone"),
            (
                is_redeploy && spec.initial_savepoint().is_none(),
                "A new savepointRedeployNonce needs an initialSavepointPath",
            ),
            (
                spec.is_stateful() && self.was(leaves_ha_data_behind),
                "flinkVersion cannot change after a last-state suspension: resume the job first",
            ),
            (
                settings.is_on("kubernetes.operator.cluster.health-check.enabled")
                    && settings.is("kubernetes.operator.jm-deployment-recovery.enabled", "false"),
                "The cluster health check needs jm-deployment-recovery.enabled",
            ),
        ]);
        let declared = spec.settings();
        let forbidden = FORBIDDEN_KEYS.iter().filter(|key| declared.contains_key(**key));
        reasons.extend(forbidden.map(|key| format!("{key} is the operator's to set")));
        let files = fields["logConfiguration"].as_object().into_iter().flat_map(|files| files.keys());
        let strange = files.filter(|file| !LOG_FILES.contains(&file.as_str()));
        reasons.extend(
            strange.map(|file| format!("logConfiguration has {file}, and takes only {}", LOG_FILES.join(" or "))),
        );
        if self.id.kind == DEPLOYMENT && name.len() > MAX_NAME_LENGTH {
            reasons.push(format!("The name has {} characters, and the limit is {MAX_NAME_LENGTH}", name.len()));
        }
        reasons
    }

    fn against_session_job(&self) -> Vec<String> {
        let spec = self.spec;
        let cluster = spec.session_cluster().map(|name| DEPLOYMENT.named(&self.id.namespace, name));
        let cluster = cluster.and_then(|id| Resource::read(&self.view.get(&id).if_present()?).ok());
        broken([
            (spec.session_cluster().is_none(), "deploymentName is not set"),
            (!spec.has_job(), "job is not set"),
            (self.was(|it| it.session_cluster() != spec.session_cluster()), "deploymentName cannot change"),
            (cluster.is_some_and(|it| it.spec.has_job()), "deploymentName names a cluster that has a job of its own"),
            (
                spec.upgrade_mode() == UpgradeMode::LastState && self.is_before(10),
                "A session job cannot be last-state before operator 1.10",
            ),
        ])
    }

    /// From 1.15 the operator fetches a session job's jar only by the schemes that it has been allowed.
    fn against_jar(&self) -> Option<Objection> {
        let scheme_of = |spec: &Spec| Some(spec.value()["job"]["jarURI"].as_str()?.split_once(':')?.0.to_lowercase());
        if self.is_cluster() || self.is_before(15) {
            return None;
        }
        let scheme = scheme_of(self.spec)?;
        let operator = Operator::find(self.view, &self.id.namespace);
        let set = operator.and_then(|operator| operator.option(self.view, JAR_SCHEMES).known());
        let is_certain = set.is_ok() && self.version.is_some();
        let allowed = set.ok().flatten().unwrap_or_else(|| "https".to_owned());
        let is_allowed = allowed.to_lowercase().split(|c| ";,[]'\" ".contains(c)).any(|allowed| allowed == scheme);
        if is_allowed || (!is_certain && self.accepted.and_then(scheme_of).as_ref() == Some(&scheme)) {
            return None;
        }
        let reason = format!(
            "jarURI begins with {scheme}:, and from 1.15 the operator takes only {allowed}, unless its \
             kubernetes.operator.{JAR_SCHEMES} has more"
        );
        Some(Objection { reason, is_certain })
    }
}

fn broken<const N: usize>(rules: [(bool, &str); N]) -> Vec<String> {
    rules.into_iter().filter(|(is_broken, _)| *is_broken).map(|(_, reason)| reason.to_owned()).collect()
}

fn has_memory(role: &Value) -> bool {
    let sizes = ["/resource/memory", "/resources/requests/memory", "/resources/limits/memory"];
    sizes.into_iter().any(|pointer| role.pointer(pointer).is_some())
}
