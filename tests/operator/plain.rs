//! A FlinkDeployment or FlinkSessionJob of its own, edited as its user would: a preview, then the apply.

use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::app::{PATIENCE, check_decisions, orders, sharing_the_operator};
use crate::decisions::{Decision, recorded_job};
use crate::flink::Flink;
use crate::server::{Namespace, eventually};

pub struct Site {
    pub namespace: Namespace,
    pub flink: Flink,
}

/// Plays a scenario, then holds the plugin's model against every pass that the operator made in it.
pub fn scenario(play: impl FnOnce(&Site)) {
    sharing_the_operator(|| {
        let test = thread::current().name().and_then(|path| path.rsplit("::").next()).map(|it| it.replace('_', "-"));
        let namespace = Namespace::new(&test.expect("a test's thread has its name"));
        let site = Site { flink: Flink::new(&namespace.name), namespace };
        play(&site);
        let decisions = site.flink.decisions();
        drop(site);
        check_decisions(&decisions);
    });
}

impl Site {
    /// An application called `orders`, not yet applied, with the spec that the Blue/Green scenarios have.
    pub fn application(&self) -> Plain<'_> {
        let spec = orders(&self.namespace)["spec"]["template"]["spec"].take();
        self.plain("FlinkDeployment", "orders", &spec)
    }

    pub fn session_cluster(&self) -> Plain<'_> {
        let mut spec = self.application().manifest["spec"].take();
        // The operator makes this the default for applications only.
        let retention = json!({"execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION"});
        json_patch::merge(&mut spec, &json!({"job": null, "flinkConfiguration": retention}));
        self.plain("FlinkDeployment", "shared", &spec)
    }

    pub fn session_job(&self) -> Plain<'_> {
        let job = json!({"jarURI": "s3://jars/report.jar", "args": [self.namespace.name], "parallelism": 1, "upgradeMode": "savepoint"});
        self.plain("FlinkSessionJob", "report", &json!({"deploymentName": "shared", "job": job}))
    }

    fn plain(&self, kind: &str, name: &str, spec: &Value) -> Plain<'_> {
        let manifest =
            json!({"apiVersion": "flink.apache.org/v1beta1", "kind": kind, "metadata": {"name": name}, "spec": spec});
        Plain { site: self, manifest, object: format!("{kind}/{name}") }
    }
}

impl Drop for Site {
    /// The operator would go on observing the jobs, at the other scenarios' cost.
    fn drop(&mut self) {
        self.namespace.kubectl(["delete", "sessionjob,flinkdep", "--all", "--wait=false"]).output();
    }
}

pub struct Plain<'s> {
    site: &'s Site,
    pub manifest: Value,
    object: String,
}

impl Plain<'_> {
    pub fn edit(&mut self, spec: &Value) -> &mut Self {
        json_patch::merge(&mut self.manifest["spec"], spec);
        self
    }

    pub fn job(&mut self, field: &str, value: impl Into<Value>) -> &mut Self {
        self.edit(&json!({"job": {field: value.into()}}))
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.edit(&json!({"flinkConfiguration": {key: value.into()}}))
    }

    pub fn option(&mut self, name: &str, value: &str) -> &mut Self {
        self.set(&format!("kubernetes.operator.{name}"), value)
    }

    pub fn with_ha(&mut self) -> &mut Self {
        self.set("high-availability.type", "kubernetes").set("high-availability.storageDir", "s3://state/ha")
    }

    /// An edit that asks for a restart and nothing else.
    pub fn restart(&mut self) -> &mut Self {
        let nonce = self.manifest["spec"]["restartNonce"].as_i64().unwrap_or(0) + 1;
        self.edit(&json!({"restartNonce": nonce}))
    }

    /// Applies the manifest, once `preview` has foreseen this.
    #[track_caller]
    pub fn apply(&mut self, foreseen: &str) -> &mut Self {
        self.foresee(foreseen);
        self.site.namespace.apply(&self.manifest);
        self
    }

    /// Asserts what `preview` says: the action, any state to start from, and any warnings.
    #[track_caller]
    pub fn foresee(&self, foreseen: &str) {
        let namespace = &self.site.namespace;
        let output = namespace.plugin(["preview", "-f-", "-ojson"]).stdin(self.manifest.to_string()).output();
        let preview = &output.json()["objects"][0];
        let faults = preview["findings"].as_array().into_iter().flatten().filter(|it| it["severity"] != "note");
        let words =
            [&preview["action"], &preview["startsFrom"]["source"]].into_iter().chain(faults.map(|it| &it["id"]));
        assert_eq!(words.filter_map(Value::as_str).collect::<Vec<_>>().join(" "), foreseen, "{output}");
    }

    /// Waits until the operator has nothing to do about the latest spec, and the job or cluster is in this state.
    #[track_caller]
    pub fn until(&mut self, state: &str) -> &mut Self {
        self.until_pass(|pass| pass.is_idle() && condition(&pass.resource["status"]) == state);
        // Events have their times to the second. Only the stand-in can run, stop and be deployed again within one.
        if state == "RUNNING" {
            let into_the_second = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_millis();
            thread::sleep(Duration::from_millis((1000 - into_the_second).into()));
        }
        self
    }

    #[track_caller]
    pub fn until_pass(&mut self, matches: impl Fn(&Decision) -> bool) -> &mut Self {
        let live = self.site.namespace.get(&self.object);
        let is_latest = |pass: &Decision| {
            ["uid", "generation"].iter().all(|key| pass.resource["metadata"][key] == live["metadata"][key])
        };
        eventually(PATIENCE, || match self.site.flink.last_decision(is_latest) {
            Some(pass) if matches(&pass) => Ok(()),
            other => Err(format!("{}: {}", self.site.namespace.name, other.map_or(Value::Null, |pass| pass.status))),
        });
        self
    }
}

fn condition(status: &Value) -> &str {
    let job = recorded_job(status);
    let state = match status["reconciliationStatus"]["state"].as_str() {
        Some("ROLLED_BACK") if status["jobStatus"]["state"] != "RECONCILING" => return "ROLLED_BACK",
        _ if job["state"] == "suspended" => return "SUSPENDED",
        _ if job.is_null() || status["jobManagerDeploymentStatus"].as_str().is_some_and(|it| it != "READY") => {
            &status["jobManagerDeploymentStatus"]
        }
        _ => &status["jobStatus"]["state"],
    };
    state.as_str().unwrap_or_default()
}
