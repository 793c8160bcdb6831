//! The spec of a FlinkDeployment or FlinkSessionJob, as the operator holds it.

mod diff;
pub mod flatten;
mod flaws;
mod image;
mod schema;

use std::cell::OnceCell;
use std::rc::Rc;

pub use diff::{PARALLELISM_OVERRIDES, SpecChange, Weight, changes, heaviest, paths};
pub use flaws::{Flaw, flaws};
use serde_json::Value;

use crate::base::error::{Error, Result};

/// Where a spec can have a pod template, as JSON pointers.
pub const POD_TEMPLATES: [&str; 3] = ["/podTemplate", "/jobManager/podTemplate", "/taskManager/podTemplate"];

/// A spec with its defaults filled in. It is cheap to clone.
#[derive(Debug, Clone)]
pub struct Spec {
    value: Rc<Value>,
    settings: Rc<OnceCell<flatten::Table>>,
    /// The pod template keys that the operator strips, such as `apiVersion` and `kind`, by JSON pointer.
    pub ignored_fields: Vec<(String, Value)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Native,
    Standalone,
}

/// How a job's state gets from one deployment to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum UpgradeMode {
    Stateless,
    Savepoint,
    LastState,
    /// A mode that is newer than this plugin. It is assumed to carry state.
    Unknown,
}

impl Spec {
    pub fn read(written: Value) -> Result<Self> {
        if written.is_null() {
            return Err(Error::input("there is no spec"));
        }
        let mut ignored_fields = Vec::new();
        for pointer in POD_TEMPLATES {
            let fields = written.pointer(pointer).and_then(Value::as_object).into_iter().flatten();
            let ignored = fields.filter(|(key, value)| is_ignored_pod_field(key) && !value.is_null());
            ignored_fields.extend(ignored.map(|(key, value)| (format!("{pointer}/{key}"), value.clone())));
        }
        ignored_fields.sort_by(|a, b| a.0.cmp(&b.0));
        let value = schema::SPEC.read("the spec", written)?;
        Ok(Self { value: Rc::new(value), settings: Rc::default(), ignored_fields })
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// This spec after an edit that keeps it well formed.
    pub fn edited(&self, edit: impl FnOnce(&mut Value)) -> Self {
        let mut value = self.value().clone();
        edit(&mut value);
        Self { value: Rc::new(value), settings: Rc::default(), ignored_fields: self.ignored_fields.clone() }
    }

    pub fn has_job(&self) -> bool {
        self.value["job"].is_object()
    }

    pub fn is_suspended(&self) -> bool {
        self.value["job"]["state"] == "suspended"
    }

    pub fn is_stateful(&self) -> bool {
        self.upgrade_mode() != UpgradeMode::Stateless
    }

    /// A session cluster has no job, and so is stateless.
    pub fn upgrade_mode(&self) -> UpgradeMode {
        match self.value["job"]["upgradeMode"].as_str() {
            Some(mode) => mode.parse().unwrap_or(UpgradeMode::Unknown),
            None => UpgradeMode::Stateless,
        }
    }

    pub fn initial_savepoint(&self) -> Option<&str> {
        self.value["job"]["initialSavepointPath"].as_str().filter(|path| !path.is_empty())
    }

    pub fn redeploy_nonce(&self) -> Option<i64> {
        self.value["job"]["savepointRedeployNonce"].as_i64()
    }

    pub fn allows_non_restored_state(&self) -> Option<bool> {
        self.value["job"]["allowNonRestoredState"].as_bool()
    }

    pub fn restart_nonce(&self) -> Option<i64> {
        self.value["restartNonce"].as_i64()
    }

    pub fn savepoint_nonce(&self) -> Option<i64> {
        self.value["job"]["savepointTriggerNonce"].as_i64()
    }

    pub fn checkpoint_nonce(&self) -> Option<i64> {
        self.value["job"]["checkpointTriggerNonce"].as_i64()
    }

    pub fn has_snapshot_nonce(&self) -> bool {
        self.savepoint_nonce().is_some() || self.checkpoint_nonce().is_some()
    }

    /// A copy with `job.state: running`. The spec must have a job.
    pub fn running(&self) -> Self {
        self.edited(|spec| spec["job"]["state"] = "running".into())
    }

    pub fn image(&self) -> &str {
        self.value["image"].as_str().unwrap_or_default()
    }

    pub fn flink_version(&self) -> Option<(u32, u32)> {
        flink_version(self.value["flinkVersion"].as_str()?)
    }

    /// The FlinkDeployment that a session job runs on.
    pub fn session_cluster(&self) -> Option<&str> {
        self.value["deploymentName"].as_str().filter(|name| !name.is_empty())
    }

    /// The image's name and tag, without its registry.
    pub fn short_image(&self) -> &str {
        self.value["image"].as_str().and_then(|image| image.rsplit('/').next()).unwrap_or_default()
    }

    pub fn mode(&self) -> Mode {
        if self.value["mode"] == "standalone" { Mode::Standalone } else { Mode::Native }
    }

    /// What `flinkConfiguration` itself says. For what is in effect, ask `Settings`.
    pub fn settings(&self) -> &flatten::Table {
        self.settings.get_or_init(|| flatten::flatten(&self.value["flinkConfiguration"]))
    }
}

/// `v1_20` as `(1, 20)`.
pub fn flink_version(name: &str) -> Option<(u32, u32)> {
    let (major, minor) = name.strip_prefix('v')?.split_once('_')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

pub fn is_ignored_pod_field(key: &str) -> bool {
    !schema::is_pod_field(key)
}
