//! Works out what the operator would deploy for a manifest: the job, the cluster that runs it, and Flink's
//! configuration.

use serde_json::Value;

use super::options::RehearsalOptions;
use crate::analysis::advice::Advice;
use crate::analysis::order::ActionRefusal;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::flatten::Table;
use crate::flink::api::spec::{Spec, UpgradeMode};
use crate::flink::api::{DEPLOYMENT, Dialect, job_spec};
use crate::flink::evidence::generated;
use crate::flink::evidence::options::{START_PATH, STATE_BACKEND};
use crate::flink::evidence::settings::Settings;
use crate::flink::evidence::start_log::may_skip_state;
use crate::flink::plans::actions::ActionTarget;
use crate::snapshot::View;

/// The probe calls interfaces that came with this version.
const OLDEST_FLINK: (u32, u32) = (1, 19);
const PYTHON_DRIVER: &str = "org.apache.flink.client.python.PythonDriver";
const PYTHON_FLAGS: [&str; 4] = ["-py", "--python", "-pym", "--pyModule"];
const JAR_HEADERS: &str = "kubernetes.operator.user.artifacts.http.header";

/// The probe does not get settings with these prefixes. With them, Flink's client could find the job's own cluster or
/// its HA data.
const WITHHELD: [&str; 7] = [
    "$internal.",
    "execution.target",
    "high-availability",
    "jobmanager.rpc.address",
    "kubernetes.operator.",
    "recovery.",
    "rest.address",
];

/// The operator and Flink derive settings with these prefixes from the running release, so they are not defaults.
const OF_THE_RUNNING_RELEASE: [&str; 9] = [
    "execution.savepoint.",
    "execution.state-recovery.",
    "kubernetes.",
    "parallelism.default",
    "pipeline.classpaths",
    "pipeline.jars",
    "pipeline.jobvertex-parallelism-overrides",
    "pipeline.name",
    "taskmanager.memory.process.size",
];

pub struct RehearsedRelease {
    pub spec: Spec,
    /// The spec that has the image and the pod templates. It differs from `spec` only for a session job.
    pub cluster: Spec,
    pub settings: Table,
    pub starts_empty: bool,
    pub may_skip_state: bool,
    /// The two backends, if the job would start from a checkpoint that one has written and the other must read.
    pub backend_change: Option<(String, String)>,
}

impl RehearsedRelease {
    pub fn of(
        view: &View,
        options: &RehearsalOptions,
        live: Option<&ActionTarget>,
        warnings: &mut Vec<String>,
    ) -> Result<Self, ActionRefusal> {
        let id = options.manifest.id();
        let spec = job_spec::read(&options.manifest)?;
        let mut view = view.clone();
        if let Some(cluster) = &options.session_cluster {
            view = view.supposing(cluster.id(), Some(cluster.clone()));
        }
        let cluster = match spec.session_cluster() {
            Some(name) => Resource::read(&view.existing(&DEPLOYMENT.named(&id.namespace, name))?)?.spec,
            None => spec.clone(),
        };
        require_a_jar_job(&spec, &cluster)?;

        let in_effect = Settings::of_job(&view, &id.namespace, &spec);
        let (known, unread) = in_effect.all();
        let mut settings = Table::new();
        if let Some(why) = unread {
            if let Some(defaults) = live.and_then(defaults_of_running_job) {
                settings = defaults;
            } else {
                warnings
                    .push(format!("The pod goes without the operator's default settings, which were not read: {why}."));
                settings = usual_defaults();
            }
        }
        settings.extend(known);
        settings.entry("pipeline.name".to_owned()).or_insert_with(|| id.name.clone());
        if let Some(parallelism) = parallelism(&spec, &settings) {
            settings.insert("parallelism.default".to_owned(), parallelism.to_string());
        }
        if settings.keys().any(|key| key.starts_with("kubernetes.pod-template-file")) {
            warnings.push(
                "The pod lacks what kubernetes.pod-template-file names, as only the operator has that file.".to_owned(),
            );
        }
        Ok(Self {
            starts_empty: !spec.is_stateful() && start_path(&spec, live).is_none(),
            may_skip_state: may_skip_state(&spec, &in_effect),
            backend_change: live.and_then(|target| backend_change(target, &spec, &in_effect)),
            spec,
            cluster,
            settings,
        })
    }

    pub fn job(&self) -> &Value {
        &self.spec.value()["job"]
    }

    /// The first of these settings that is there.
    pub fn setting(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.settings.get(*name)).map(String::as_str)
    }

    /// The name and the text of the configuration file for the probe's JVM.
    pub fn configuration_file(&self) -> (&'static str, String) {
        let mut settings = self.settings.clone();
        settings.retain(|key, _| {
            let is_withheld = WITHHELD.iter().any(|prefix| key.starts_with(prefix));
            key == JAR_HEADERS || !(is_withheld || START_PATH.names.contains(&key.as_str()))
        });
        // The job's main() normally runs in the JobManager, but the probe runs it in Flink's client, which therefore
        // gets the JobManager's options. The two others suit a JVM that is short-lived and alone in its pod.
        let of_job_manager = self.setting(&["env.java.opts.jobmanager"]).unwrap_or_default();
        let options = format!("-XX:MaxRAMPercentage=70 -XX:TieredStopAtLevel=1 {of_job_manager}");
        settings.insert("env.java.opts.client".to_owned(), options.trim_end().to_owned());

        let dialect = Dialect::of(&self.cluster).unwrap_or(Dialect::Standard);
        (dialect.file(), dialect.write(&settings))
    }
}

/// The path that an apply would start it from, where that is not the job's own newest state.
pub fn start_path<'s>(spec: &'s Spec, live: Option<&ActionTarget>) -> Option<&'s str> {
    let nonce = spec.redeploy_nonce();
    let is_used = live.is_none_or(|target| nonce.is_some() && nonce != target.spec.redeploy_nonce());
    if is_used { spec.initial_savepoint() } else { None }
}

fn require_a_jar_job(spec: &Spec, cluster: &Spec) -> Result<(), ActionRefusal> {
    let job = &spec.value()["job"];
    let mut arguments = job["args"].as_array().into_iter().flatten();
    if job["entryClass"] == PYTHON_DRIVER || arguments.any(|word| PYTHON_FLAGS.iter().any(|flag| word == flag)) {
        return Err(ActionRefusal::new("It is a Python job. Only a job that is packed as a jar can be rehearsed."));
    }
    if let Some((major, minor)) = cluster.flink_version().filter(|version| *version < OLDEST_FLINK) {
        return Err(ActionRefusal::new(format!(
            "The release runs Flink {major}.{minor}, and a rehearsal needs 1.19 or later."
        )));
    }
    // The same path in the cluster's image may well be another jar.
    let jar = job["jarURI"].as_str().unwrap_or_default();
    if spec.session_cluster().is_some() && (jar.starts_with("file:") || jar.starts_with('/')) {
        let how = "Rehearse a copy of the manifest whose jarURI a pod can fetch, such as an https:// or s3:// address.";
        let why = format!("The operator reads {jar} from its own disk, which no other pod has.");
        return Err(ActionRefusal::new(why).advice([Advice::say(how)]));
    }
    Ok(())
}

/// The operator's defaults, as the running cluster's configuration has them. A role that is bound in one namespace
/// cannot read them from the operator.
fn defaults_of_running_job(target: &ActionTarget) -> Option<Table> {
    let mut settings = generated::settings(&target.job.generated().if_present()?)?;
    let running = target.resource().running_spec();
    settings.retain(|key, _| {
        !running.settings().contains_key(key) && !OF_THE_RUNNING_RELEASE.iter().any(|prefix| key.starts_with(prefix))
    });
    Some(settings)
}

/// Flink does not start on Java 17 without these, and the operator's chart supplies them.
fn usual_defaults() -> Table {
    let packages = "java.io java.lang java.lang.reflect java.net java.nio java.text java.time java.util java.util.concurrent \
                    java.util.concurrent.atomic java.util.concurrent.locks sun.net.util sun.nio.ch";
    let options: Vec<_> = packages.split(' ').map(|name| format!("--add-opens=java.base/{name}=ALL-UNNAMED")).collect();
    Table::from([("env.java.default-opts.all".to_owned(), options.join(" "))])
}

/// A fixed number of TaskManagers wins over the job's own parallelism.
fn parallelism(spec: &Spec, settings: &Table) -> Option<u64> {
    let slots = settings.get("taskmanager.numberOfTaskSlots").and_then(|slots| slots.trim().parse().ok()).unwrap_or(1);
    let of_replicas = spec.value()["taskManager"]["replicas"].as_u64().map(|replicas| replicas.saturating_mul(slots));
    of_replicas.or(spec.value()["job"]["parallelism"].as_u64()).filter(|parallelism| *parallelism > 0)
}

fn backend_change(target: &ActionTarget, spec: &Spec, settings: &Settings) -> Option<(String, String)> {
    // For a new version of Flink the operator takes a savepoint in any mode, and so does a parent.
    let is_same_flink = spec.flink_version() == target.resource().running_spec().flink_version();
    if spec.upgrade_mode() != UpgradeMode::LastState || !is_same_flink || target.parent.is_some() {
        return None;
    }
    let old = state_backend(&target.job.running_settings)?;
    let new = state_backend(settings)?;
    if old == new { None } else { Some((old.to_owned(), new.to_owned())) }
}

/// The short name of the state backend, or `None` if the setting could not be read.
fn state_backend(settings: &Settings) -> Option<&'static str> {
    let name = settings.option(&STATE_BACKEND).known().ok()?.unwrap_or_default().to_lowercase();
    Some(["rocksdb", "forst"].into_iter().find(|known| name.contains(known)).unwrap_or("hashmap"))
}
