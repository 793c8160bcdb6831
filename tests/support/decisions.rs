//! Holds the plugin's model of the FlinkDeployment and session job controllers against what the real ones decided.
//!
//! Include it beside `passes`: `#[path = "../support/decisions.rs"] mod decisions;`.
#![allow(dead_code, reason = "the operator tier records decisions, and the replay reads them")]

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::passes::{read_lines, write_lines};
use crate::support::bluegreen;

/// Those of the host's settings that bear on a decision.
const OPERATOR_SETTINGS: &str = "kubernetes.operator.user.artifacts.allowed-schemes: s3";
const HA_PLACEHOLDER: &str = "KUBERNETES_OPERATOR_LAST_STATE";

/// What one pass saw once it had observed the job, and what it did, as `Decision.java` logs it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Decision {
    began: String,
    ended: String,
    pub resource: Value,
    /// Its HA ConfigMaps, and its JobManager's Deployment or its session cluster.
    around: Vec<Value>,
    pub refused: bool,
    calls: Vec<Call>,
    /// What the pass threw.
    failure: Option<String>,
    /// As the pass left it.
    pub status: Value,
    /// For a pass that only stopped the job, the submission with which a later one finished the same change.
    #[serde(default)]
    sequel: Option<Call>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Call {
    name: String,
    /// How the job is stopped, or the path that it is given.
    argument: Option<String>,
    failed: bool,
}

impl Decision {
    pub fn is_idle(&self) -> bool {
        self.calls.is_empty() && !self.fails()
    }

    /// Whether it threw, or caught a failure to upgrade.
    pub fn fails(&self) -> bool {
        let was_caught = self.status["error"].as_str().is_some_and(|error| error.contains("UpgradeFailureException"));
        self.failure.is_some() || (was_caught && (self.status["error"] != self.before("/error") || !self.is_settled()))
    }

    fn before(&self, pointer: &str) -> Value {
        self.resource["status"].pointer(pointer).cloned().unwrap_or_default()
    }

    fn call(&self, name: &str) -> Option<&Call> {
        self.calls.iter().find(|call| call.name == name)
    }

    fn submission(&self) -> Option<&Call> {
        self.calls.iter().find(|call| call.name.starts_with("submit"))
    }

    fn is_settled(&self) -> bool {
        self.status["observedGeneration"] == self.resource["metadata"]["generation"]
            && self.status["reconciliationStatus"]["state"] != "UPGRADING"
    }

    /// The model's name for what happened. Those for doing nothing cannot all be told apart from outside.
    fn action(&self) -> &'static str {
        let (before, after) = (recorded_job(&self.resource["status"]), recorded_job(&self.status));
        let state = self.status["reconciliationStatus"]["state"].as_str().unwrap_or_default();
        // Only Flink can fail a savepoint. Any other stop that fails is the operator's own doing.
        let stop = self.call("stop").filter(|stop| !stop.failed || stop.argument.as_deref() == Some("SAVEPOINT"));
        let has = |name| self.call(name).is_some();
        let restarts = stop.is_some() || self.submission().is_some() || has("start-cluster");
        match () {
            () if has("rescale") => "rescale",
            () if has("savepoint") => "take-savepoint",
            () if has("checkpoint") => "take-checkpoint",
            () if !restarts && self.fails() => "fail",
            () if !restarts && self.is_settled() => "rest",
            () if !restarts => "hold",
            () if state.starts_with("ROLL") && self.before("/reconciliationStatus/state") != "ROLLED_BACK" => {
                "roll-back"
            }
            () if has("start-cluster") && has("delete-cluster") => "restart-cluster",
            () if has("start-cluster") => "start-cluster",
            () if before.is_null() => "deploy",
            () if stop.is_some()
                && !after["savepointRedeployNonce"].is_null()
                && before["savepointRedeployNonce"] != after["savepointRedeployNonce"] =>
            {
                "redeploy"
            }
            () if stop.is_some() && self.resource["spec"]["job"]["state"] == "suspended" => "suspend",
            () if stop.is_some() => "upgrade",
            () if before["state"] == "suspended" || self.before("/reconciliationStatus/state") == "ROLLING_BACK" => {
                "resume"
            }
            () if self.before("/jobStatus/state") == "FAILED" => "restart-failed",
            () => "recover",
        }
    }

    fn stop(&self) -> Option<&'static str> {
        Some(match self.call("stop")?.argument.as_deref()? {
            "NOOP" => "ended",
            "STATELESS" => "discard",
            "SAVEPOINT" => "savepoint",
            "CANCEL" => "cancel",
            "LAST_STATE" => "keep-ha-data",
            other => panic!("the operator has a new way to stop a job: {other}"),
        })
    }

    /// Whether the job was submitted with the state that `step` names, if it was submitted.
    fn starts_as(&self, step: &Value) -> bool {
        let Some(submission) = self.submission().or(self.sequel.as_ref()) else { return true };
        let (path, needs_ha) = (submission.argument.as_deref(), submission.name == "submit-with-ha");
        let job = self.before("/jobStatus/jobId");
        match step["from"].as_str().unwrap_or_default() {
            "lost" => needs_ha && submission.failed,
            _ if submission.failed => false,
            "empty" => path.is_none(),
            "ha-data" => needs_ha && path == Some(HA_PLACEHOLDER),
            "new-savepoint" => path.is_some() && path == self.call("saved").and_then(|saved| saved.argument.as_deref()),
            "last-checkpoint" => {
                path.zip(job.as_str()).is_some_and(|(path, job)| path.contains(&format!("{job}/chk-")))
            }
            _ => path.is_some() && path == step["path"].as_str(),
        }
    }

    fn is_described_by(&self, step: &Value) -> bool {
        let (observed, predicted) = (self.action(), step["action"].as_str().unwrap_or_default());
        let is_same_action = match predicted {
            "leave-down" | "adopt" | "rest" | "stay-suspended" => {
                // Held up by a savepoint, a refusal or a session cluster, it does not note the generation either.
                let may_lag = predicted == "stay-suspended" || self.refused || self.is_blocked();
                observed == "rest" || (observed == "hold" && may_lag)
            }
            "hold" => observed == "hold" || (observed == "rest" && self.is_blocked()),
            _ => observed == predicted,
        };
        let is_same_stop = match self.stop() {
            Some(manner) => predicted == "fail" || step["stop"] == manner,
            None => step["stop"].is_null() || step["stop"] == "ended",
        };
        is_same_action && is_same_stop && step["refused"] == self.refused && self.starts_as(step)
    }

    fn is_blocked(&self) -> bool {
        let is_down =
            |it: &Value| it["kind"] == "FlinkDeployment" && it["status"]["jobManagerDeploymentStatus"] != "READY";
        self.around.iter().any(is_down)
            || self.before("/jobStatus/savepointInfo/triggerId").as_str().is_some_and(|id| !id.is_empty())
    }

    fn predicted_step(&self, at: &str, version: &str) -> Value {
        let metadata = &self.resource["metadata"];
        let name = "flink-kubernetes-operator";
        let own = json!({"name": name, "namespace": metadata["namespace"], "labels": {"app.kubernetes.io/name": name}});
        let pod = json!({
            "containers": [{"name": name, "volumeMounts": [{"name": "conf", "mountPath": "/opt/flink/conf"}]}],
            "volumes": [{"name": "conf", "configMap": {"name": name}}],
        });
        let operator = [
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": own, "spec": {"template": {"spec": pod}}}),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": own, "data": {"flink-conf.yaml": OPERATOR_SETTINGS}}),
        ];
        let items: Vec<_> = [&self.resource].into_iter().chain(&self.around).chain(&operator).collect();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        let run = bluegreen(["diagnose", "-f-", "--at", at, "--operator-version", version, "-ojson"]);
        let report = run.stdin(list.to_string()).output().json();
        let mut subjects = report["subjects"].as_array().into_iter().flatten();
        subjects.find(|subject| subject["kind"] == self.resource["kind"]).map_or(Value::Null, |it| it["step"].clone())
    }

    /// The model's step if it is not what happened. A deadline may have passed at any time during the pass.
    fn misprediction(&self, version: &str) -> Option<Value> {
        let wrong_at = |time| Some(self.predicted_step(time, version)).filter(|step| !self.is_described_by(step));
        wrong_at(&self.began).and_then(|_| wrong_at(&self.ended))
    }

    /// Equal for passes that met the same kind of situation and did the same.
    fn likeness(&self) -> String {
        let (spec, record) = (&self.resource["spec"], recorded_job(&self.resource["status"]));
        let modes = [&spec["job"], &record].map(|job| [&job["state"], &job["upgradeMode"]]);
        let states = ["/jobStatus/state", "/jobManagerDeploymentStatus", "/reconciliationStatus/state"];
        let around: Vec<_> = self.around.iter().map(|it| [&it["kind"], &it["data"]]).collect();
        let calls = self.calls.iter().chain(&self.sequel);
        let calls: Vec<_> = calls.map(|call| json!([call.name, call.argument.is_some(), call.failed])).collect();
        let situation =
            json!([self.resource["kind"], modes, states.map(|it| self.before(it)), around, self.is_blocked()]);
        // Each refusal, and each setting under which something is done, is a rule of its own.
        let rule = json!([
            self.refused.then_some(&self.status["error"]),
            (self.action() != "rest").then_some(&spec["flinkConfiguration"])
        ]);
        json!([situation, rule, self.action(), self.stop(), calls]).to_string()
    }

    /// Without what the model does not read, and without the tie to a Blue/Green parent that is not there.
    fn trimmed(mut self) -> Self {
        let unread = json!({"metadata": {"managedFields": null, "annotations": null, "ownerReferences": null}});
        self.around.iter_mut().for_each(|object| json_patch::merge(object, &unread));
        json_patch::merge(&mut self.resource, &unread);
        json_patch::merge(&mut self.resource, &json!({"metadata": {"labels": null}}));
        self
    }
}

/// The `job` in a status's `lastReconciledSpec`.
pub fn recorded_job(status: &Value) -> Value {
    let record = status["reconciliationStatus"]["lastReconciledSpec"].as_str().unwrap_or("null");
    serde_json::from_str::<Value>(record).expect("the operator writes JSON")["spec"]["job"].clone()
}

/// One of each kind from a namespace's log, each with its sequel.
pub fn distinct(log: &[Decision]) -> Vec<Decision> {
    let mut kept = BTreeMap::new();
    // A pass that could not store the status has decided on what no longer held, and is made again.
    let lost_a_race = |it: &Decision| it.failure.as_ref().is_some_and(|failure| failure.contains("StatusConflict"));
    for (index, decision) in log.iter().enumerate().filter(|(_, decision)| !lost_a_race(decision)) {
        let mut decision = decision.clone();
        if decision.call("stop").is_some_and(|stop| !stop.failed) && decision.submission().is_none() {
            let change = |it: &Decision| ["uid", "generation"].map(|key| it.resource["metadata"][key].clone());
            let mut later = log[index..].iter().filter(|later| change(later) == change(&decision));
            decision.sequel = later.find_map(Decision::submission).cloned();
        }
        kept.entry(decision.likeness()).or_insert_with(|| decision.trimmed());
    }
    kept.into_values().collect()
}

/// Asserts that the model, given what each pass saw, predicts what it did.
#[track_caller]
pub fn assert_predicted(decisions: &[Decision], version: &str) {
    let describe = |decision: &Decision| {
        let step = decision.misprediction(version)?;
        let Decision { began, refused, calls, sequel, failure, resource, .. } = decision;
        let (action, place) = (decision.action(), &resource["metadata"]["namespace"]);
        Some(format!(
            "{began} {place}\n  model:    {step}\n  operator: {action}, refused: {refused}, {calls:?} {sequel:?} {failure:?}"
        ))
    };
    let wrong: Vec<_> = decisions.iter().filter_map(describe).collect();
    assert!(
        wrong.is_empty(),
        "{} of {} passes of {version} differ:\n{}",
        wrong.len(),
        decisions.len(),
        wrong.join("\n")
    );
}

/// The model's names for all that was done, such as `upgrade cancel`.
pub fn actions(decisions: &[Decision]) -> Vec<String> {
    let name = |it: &Decision| [it.action()].into_iter().chain(it.stop()).collect::<Vec<_>>().join(" ");
    decisions.iter().map(name).collect()
}

pub fn read_fixture(version: &str) -> Vec<Decision> {
    read_lines(&format!("decisions/{version}"))
}

/// Rewrites the version's fixture with one pass of each kind that this process has been given.
pub fn add_to_fixture(decisions: Vec<Decision>, version: &str) {
    static KEPT: Mutex<BTreeMap<String, Decision>> = Mutex::new(BTreeMap::new());
    let mut kept = KEPT.lock().expect("no writer panicked");
    for decision in decisions {
        kept.entry(decision.likeness()).or_insert(decision);
    }
    write_lines(&format!("decisions/{version}"), kept.values());
}
