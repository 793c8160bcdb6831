//! One job, plain or Blue/Green, and what has been done to it.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, thread};

use fastrand::Rng;
use serde_json::{Value, json};

use super::ledger::Ledger;
use crate::app::{App, PATIENCE};
use crate::faults::FIRST;
use crate::flink::{Event, Fault, Moment, What};
use crate::server::eventually;
use crate::support::{Output, Run};

/// Longer than any interval of the operator here.
const QUIET: Duration = Duration::from_millis(2500);

pub struct World {
    pub app: App,
    pub rng: Rng,
    pub is_parent: bool,
    pub has_ha: bool,
    /// Whether HA data or a JobManager's Deployment has ever been deleted.
    pub was_damaged: bool,
    /// The kubeconfig of a user who lacks a read, once the plugin no longer runs as the administrator.
    pub limited_user: Option<PathBuf>,
    /// The length of the ledger when the user last accepted a hazard to the state.
    pub accepted: usize,
    /// Every image that was applied, oldest first.
    pub images: Vec<String>,
    /// The images that cannot be pulled, and those that keep restarting.
    pub missing: Vec<String>,
    pub crashing: Vec<String>,
    /// The job's objects when it last came to rest, its own first.
    pub objects: Vec<Value>,
    pub story: Vec<String>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let (mut app, is_parent) = (App::new(format!("history-{seed}")), !seed.is_multiple_of(3));
        if !is_parent {
            app.manifest["kind"] = json!("FlinkDeployment");
            app.manifest["spec"] = app.manifest["spec"]["template"]["spec"].take();
        }
        let start = app.flink.now();
        let mut world = Self {
            app,
            rng: Rng::with_seed(seed),
            is_parent,
            has_ha: !seed.is_multiple_of(2),
            was_damaged: false,
            limited_user: None,
            accepted: 0,
            images: vec![FIRST.to_owned()],
            missing: Vec::new(),
            crashing: Vec::new(),
            objects: Vec::new(),
            story: vec![format!("seed {seed}")],
        };
        // A job then completes a checkpoint or more between any two moves.
        world.spec()["flinkConfiguration"]["execution.checkpointing.interval"] = json!("4s");
        // No controller serves snapshot resources here, and a user may lack the right to read the operator's settings.
        world.spec()["flinkConfiguration"]["kubernetes.operator.snapshot.resource.enabled"] = json!("false");
        if world.has_ha {
            let settings =
                json!({"high-availability.type": "kubernetes", "high-availability.storageDir": "s3://state/ha"});
            let mode = if seed % 4 == 3 { "last-state" } else { "savepoint" };
            json_patch::merge(world.spec(), &json!({"flinkConfiguration": settings, "job": {"upgradeMode": mode}}));
            world.story.push(format!("HA, {mode}"));
        }
        world.app.apply();
        world.await_start(start);
        world.settle();
        world
    }

    /// `kubectl bluegreen COMMAND orders -n NAMESPACE FLAGS`, with the rights that the user has now.
    pub fn plugin(&self, command: &str, flags: &[&str]) -> Output {
        self.as_the_user(&[command, "orders", "-n", &self.app.namespace.name]).args(flags).output()
    }

    /// The gate that a pipeline puts before the apply.
    pub fn gate(&self) -> Output {
        self.as_the_user(&["preview", "-f-", "--fail-on=at-risk", "-ojson"])
            .stdin(self.app.manifest.to_string())
            .output()
    }

    fn as_the_user(&self, args: &[&str]) -> Run {
        let namespace = &self.app.namespace;
        namespace.plugin_as(self.limited_user.as_ref().unwrap_or(&namespace.kubeconfig), args)
    }

    pub fn ledger(&self) -> Ledger {
        Ledger::read(&self.app.flink, self.accepted)
    }

    /// The job's spec in the user's manifest.
    pub fn spec(&mut self) -> &mut Value {
        let spec = &mut self.app.manifest["spec"];
        if self.is_parent { &mut spec["template"]["spec"] } else { spec }
    }

    /// The job's spec in the cluster.
    pub fn wanted(&self) -> &Value {
        let spec = &self.objects[0]["spec"];
        if self.is_parent { &spec["template"]["spec"] } else { spec }
    }

    /// The colour that the parent's state names, and whether that is a transition's target.
    fn named(&self) -> (String, bool) {
        let state = self.objects[0]["status"]["blueGreenState"].as_str().unwrap_or_default();
        let colour = state.rsplit('_').next().unwrap_or_default().to_lowercase();
        (format!("orders-{colour}"), state.starts_with("TRANSITIONING") && self.objects.len() == 3)
    }

    /// The new colour, while there are two.
    pub fn target(&self) -> Option<String> {
        Some(self.named()).filter(|(_, is_target)| *is_target).map(|(name, _)| name)
    }

    /// The FlinkDeployment whose state counts.
    pub fn holder(&self) -> &Value {
        let ((named, is_target), children) = (self.named(), &self.objects[usize::from(self.is_parent)..]);
        let found = children.iter().find(|child| (child["metadata"]["name"] == named) != is_target);
        found.or(children.first()).unwrap_or_else(|| panic!("no job is left\n{self}"))
    }

    pub fn holder_name(&self) -> &str {
        self.holder()["metadata"]["name"].as_str().expect("an object has a name")
    }

    pub fn is_missing(&self, image: &Value) -> bool {
        self.missing.iter().any(|missing| image == missing)
    }

    pub fn heal(&mut self) {
        self.missing.drain(..).for_each(|image| self.app.flink.lift(Fault::ImageMissing, &image));
        self.crashing.drain(..).for_each(|image| self.app.flink.lift(Fault::JobRestarting, &image));
    }

    pub fn await_start(&self, since: Moment) -> Event {
        eventually(PATIENCE, || {
            self.app.flink.since(since, What::Started).pop().ok_or(format!("no job started\n{self}"))
        })
    }

    /// Waits until the operator has seen how each job is, and has nothing to do but wait.
    pub fn settle(&mut self) {
        let mut earlier = Value::Null;
        eventually(PATIENCE, || {
            self.read();
            let brief = |it: &Value| {
                json!([
                    it["metadata"]["generation"],
                    it["status"]["blueGreenState"],
                    it["status"]["lifecycleState"],
                    it["status"]["jobManagerDeploymentStatus"],
                    it["status"]["jobStatus"]["state"]
                ])
            };
            let now = json!([self.app.flink.events().len(), self.objects.iter().map(brief).collect::<Vec<_>>()]);
            if std::mem::replace(&mut earlier, now) == earlier && self.is_observed() {
                return Ok(());
            }
            thread::sleep(QUIET);
            Err(format!("it does not come to rest\n{self}"))
        });
    }

    pub fn read(&mut self) {
        let list = self.app.namespace.kubectl(["get", "flinkbgdep,flinkdep", "-ojson"]).output().success().json();
        self.objects = list["items"].as_array().cloned().expect("kubectl prints a List");
    }

    fn is_observed(&self) -> bool {
        let is_seen = |job: &Event| {
            let state = if self.crashing.contains(&job.image) { "RESTARTING" } else { "RUNNING" };
            self.objects
                .iter()
                .any(|it| it["status"]["jobStatus"]["jobId"] == *job.job && it["status"]["jobStatus"]["state"] == state)
        };
        let running = self.app.flink.running();
        let is_outdated = |it: &Value| {
            matches!(it["status"]["jobStatus"]["state"].as_str(), Some("RUNNING" | "RESTARTING"))
                && running.iter().all(|job| it["metadata"]["name"] != job.cluster)
        };
        running.iter().all(is_seen)
            && !self.objects[usize::from(self.is_parent)..].iter().any(is_outdated)
            && self.objects.iter().all(|it| it["metadata"]["deletionTimestamp"].is_null())
    }
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.app.namespace.name, self.story.join("; "))?;
        for object in &self.objects {
            let status = &object["status"];
            let state =
                [&status["blueGreenState"], &status["lifecycleState"], &status["jobStatus"]["state"], &status["error"]];
            writeln!(f, "{} {} {}", object["metadata"]["name"], object["spec"]["image"], json!(state))?;
        }
        self.app.flink.events().iter().try_for_each(|event| writeln!(f, "{event:?}"))?;
        self.ledger().entries.iter().try_for_each(|entry| writeln!(f, "{entry:?}"))
    }
}
