//! A FlinkDeployment with its pods and Events, in the shapes that the operator and the kubelet write.
#![allow(dead_code, reason = "each test tier uses its own part of this module")]

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Output, bluegreen};

/// The minute at which a scene is judged. Its objects are created at minute 0 and deployed at minute 5.
pub const NOW: i64 = 40;

#[derive(Clone)]
pub struct Scene {
    /// The subject comes first.
    pub objects: Vec<Value>,
    start: Timestamp,
    judged: i64,
}

impl Scene {
    /// A stateful application called `orders` that runs as it should.
    pub fn running() -> Self {
        let start = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
        let scene = Self { objects: Vec::new(), start, judged: NOW };
        let job =
            json!({"jarURI": "local:///job.jar", "parallelism": 2, "upgradeMode": "savepoint", "state": "running"});
        let deployment = json!({
            "apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment",
            "metadata": {"name": "orders", "generation": 1},
            "spec": {"image": "orders:2.4.0", "flinkVersion": "v1_20", "job": job, "taskManager": {"resource": {"cpu": 1, "memory": "2048m"}}},
            "status": {
                "observedGeneration": 1, "jobManagerDeploymentStatus": "READY", "jobStatus": {"state": "RUNNING"},
                "reconciliationStatus": {"state": "DEPLOYED", "reconciliationTimestamp": scene.minute(5).as_millisecond()},
            },
        });
        scene.with(deployment).deployed(&json!({}))
    }

    /// Deployed for the first time, with the JobManager in this state.
    pub fn starting(job_manager: &str) -> Self {
        Self::running().job("RECONCILING").status(
            &json!({"jobManagerDeploymentStatus": job_manager, "reconciliationStatus": {"lastStableSpec": null}}),
        )
    }

    pub fn minute(&self, minute: i64) -> Timestamp {
        self.start + SignedDuration::from_mins(minute)
    }

    pub fn judged_at(self, judged: i64) -> Self {
        Self { judged, ..self }
    }

    pub fn at(&self) -> String {
        self.minute(self.judged).to_string()
    }

    pub fn patch(mut self, patch: &Value) -> Self {
        json_patch::merge(&mut self.objects[0], patch);
        self
    }

    pub fn status(self, status: &Value) -> Self {
        self.patch(&json!({"status": status}))
    }

    pub fn job(self, state: &str) -> Self {
        self.status(&json!({"jobStatus": {"state": state}}))
    }

    /// Changes the spec, as deployed and stable.
    pub fn deployed(self, spec: &Value) -> Self {
        let scene = self.patch(&json!({"spec": spec}));
        let record =
            json!({"spec": scene.objects[0]["spec"], "resource_metadata": {"firstDeployment": false}}).to_string();
        scene.status(&json!({"reconciliationStatus": {"lastReconciledSpec": record, "lastStableSpec": record}}))
    }

    /// Changes the spec, which the operator has not accepted.
    pub fn applied(self, spec: &Value) -> Self {
        self.patch(&json!({"spec": spec, "status": {"observedGeneration": 0}}))
    }

    pub fn error(self, class: &str, message: &str, reason: Option<&str>) -> Self {
        let error = json!({
            "type": format!("org.apache.flink.kubernetes.operator.exception.{class}"), "message": message,
            "additionalMetadata": reason.map_or(json!({}), |reason| json!({"reason": reason})), "throwableList": [],
        });
        self.status(&json!({"error": error.to_string()}))
    }

    pub fn deleted(self) -> Self {
        let at = self.minute(0).to_string();
        self.patch(&json!({"metadata": {"deletionTimestamp": at, "finalizers": ["flinkdeployments.flink.apache.org/finalizer"]}}))
    }

    pub fn with(mut self, mut object: Value) -> Self {
        let uid = format!("uid-{}", self.objects.len());
        json_patch::merge(
            &mut object,
            &json!({"metadata": {"namespace": "jobs", "uid": uid, "creationTimestamp": self.start.to_string()}}),
        );
        self.objects.push(object);
        self
    }

    /// An Event about the subject, last seen at `minute`.
    pub fn event(self, reason: &str, message: &str, count: u32, minute: i64) -> Self {
        let about = self.objects[0].clone();
        self.event_about(&about, reason, message, count, minute)
    }

    /// A recent Event about the object that was added last.
    pub fn its_event(self, reason: &str, message: &str, count: u32) -> Self {
        let (about, minute) = (self.objects.last().unwrap().clone(), self.judged);
        self.event_about(&about, reason, message, count, minute)
    }

    pub fn event_about(self, about: &Value, reason: &str, message: &str, count: u32, minute: i64) -> Self {
        let (meta, time) = (&about["metadata"], self.minute(minute).to_string());
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": format!("event.{}", self.objects.len())},
            "involvedObject": {"kind": about["kind"], "name": meta["name"], "namespace": "jobs", "uid": meta["uid"]},
            "type": "Warning", "reason": reason, "message": message, "count": count, "firstTimestamp": time, "lastTimestamp": time,
            "source": {"component": if reason == "JobException" { "Job" } else { "JobManagerDeployment" }},
        });
        self.with(event)
    }

    /// An Event about the subject that has repeated from minute `first` until minute `last`.
    pub fn repeated(self, reason: &str, message: &str, count: u32, (first, last): (i64, i64)) -> Self {
        let first = self.minute(first).to_string();
        self.event(reason, message, count, last).and(&json!({"firstTimestamp": first}))
    }

    /// Changes the object that was added last.
    pub fn and(mut self, patch: &Value) -> Self {
        json_patch::merge(self.objects.last_mut().unwrap(), patch);
        self
    }

    /// A snapshot resource of the subject, created at `minute`.
    pub fn state_snapshot(self, kind: &str, minute: i64, status: &Value) -> Self {
        let (name, created) = (format!("{kind}-{minute}"), self.minute(minute).to_string());
        let spec = json!({"jobReference": {"kind": "FlinkDeployment", "name": "orders"}, kind: {}});
        self.with(json!({"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkStateSnapshot", "metadata": {"name": name}, "spec": spec}))
            .and(&json!({"metadata": {"creationTimestamp": created}, "status": status}))
    }

    pub fn completed(self, kind: &str, minute: i64) -> Self {
        let (path, at) = (format!("s3://state/{kind}-{minute}"), self.minute(minute).to_string());
        self.state_snapshot(kind, minute, &json!({"state": "COMPLETED", "path": path, "resultTimestamp": at}))
    }

    /// A running pod whose container last started at `minute`, after an exit for this reason.
    pub fn restarted(self, component: &str, reason: &str, restarts: u32, minute: i64) -> Self {
        let (first, at) = (self.minute(-60).to_string(), self.minute(minute).to_string());
        let exit = json!({"reason": reason, "exitCode": 137, "startedAt": first, "finishedAt": at});
        let fields = json!({"ready": true, "restartCount": restarts, "state": {"running": {"startedAt": at}}, "lastState": {"terminated": exit}});
        self.container(component, "Running", &fields)
    }

    pub fn pod(self, component: &str, status: &Value) -> Self {
        let pod = json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": format!("orders-{component}-{}", self.objects.len()), "labels": {"app": "orders", "component": component}},
            "spec": {"containers": [{"name": "flink-main-container", "image": "orders:2.4.0"}]}, "status": status,
        });
        self.with(pod)
    }

    pub fn container(self, component: &str, phase: &str, fields: &Value) -> Self {
        let mut container = json!({"name": "flink-main-container", "image": "orders:2.4.0", "imageID": "", "ready": false, "restartCount": 0});
        json_patch::merge(&mut container, fields);
        self.pod(component, &json!({"phase": phase, "containerStatuses": [container]}))
    }

    pub fn waiting(self, component: &str, reason: &str, message: &str) -> Self {
        self.container(component, "Pending", &json!({"state": {"waiting": {"reason": reason, "message": message}}}))
    }

    pub fn crashing(self, reason: &str, exit_code: u8) -> Self {
        let exit = json!({"reason": reason, "exitCode": exit_code, "finishedAt": self.at()});
        let state =
            json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 5m0s restarting failed container"}});
        self.container(
            "jobmanager",
            "Running",
            &json!({"restartCount": 7, "state": state, "lastState": {"terminated": exit}}),
        )
    }

    pub fn up(self, component: &str) -> Self {
        let state = json!({"running": {"startedAt": self.minute(5).to_string()}});
        self.container(component, "Running", &json!({"ready": true, "state": state}))
    }

    pub fn unscheduled(self, component: &str, minute: i64) -> Self {
        let condition = json!({
            "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": self.minute(minute).to_string(),
            "message": "0/3 nodes are available: 3 Insufficient cpu.",
        });
        self.pod(component, &json!({"phase": "Pending", "conditions": [condition]}))
    }

    pub fn config_map(self, name: &str, data: &Value) -> Self {
        let labels = json!({"app": "orders", "type": "flink-native-kubernetes"});
        self.with(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}, "data": data}))
    }

    /// The generated `flink-conf.yaml`.
    pub fn file(self, text: &str) -> Self {
        self.config_map("flink-config-orders", &json!({"flink-conf.yaml": text}))
    }

    /// The operator as its chart installs it, with these files mounted.
    pub fn operator(self, mounted: &[&str], defaults: &str) -> Self {
        let items: Vec<_> = mounted.iter().map(|file| json!({"key": file, "path": file})).collect();
        let pod = json!({
            "containers": [{"name": "flink-kubernetes-operator", "image": "operator:1.15.0", "volumeMounts": [{"name": "conf", "mountPath": "/opt/flink/conf"}]}],
            "volumes": [{"name": "conf", "configMap": {"name": "settings", "items": items}}],
        });
        let metadata = json!({"name": "operator", "labels": {"app.kubernetes.io/name": "flink-kubernetes-operator"}});
        self.with(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": {"spec": pod}}}))
            .config_map("settings", &json!({"flink-conf.yaml": "", "config.yaml": defaults}))
    }

    /// Makes this a session cluster, and puts a running job of it first.
    pub fn hosting_a_job(self) -> Self {
        let job = Self::running()
            .patch(&json!({"kind": "FlinkSessionJob", "metadata": {"name": "report"}, "status": {"jobManagerDeploymentStatus": null}}))
            .deployed(&json!({"deploymentName": "orders", "image": null, "flinkVersion": null, "taskManager": null}));
        let mut scene = self.deployed(&json!({"job": null})).job("").with(job.objects[0].clone());
        scene.objects.rotate_right(1);
        scene
    }

    pub fn run(&self, args: &[&str]) -> Output {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": self.objects});
        bluegreen(args).args(["-f", "-", "--at", &self.at()]).stdin(list.to_string()).output()
    }

    pub fn target(&self) -> String {
        let subject = &self.objects[0];
        format!("{}/{}", subject["kind"].as_str().unwrap(), subject["metadata"]["name"].as_str().unwrap())
    }

    pub fn subject(&self) -> Value {
        self.entry("diagnose", "subjects")
    }

    pub fn plan(&self) -> Value {
        self.entry("repair", "plans")
    }

    fn entry(&self, command: &str, list: &str) -> Value {
        let report = self.run(&[command, "-o", "json"]).json();
        report[list].as_array().unwrap().iter().find(|entry| entry["kind"] == self.objects[0]["kind"]).unwrap().clone()
    }
}

/// A subject's verdict and faults, such as `stuck: a(b), c` where `b` is the cause of `a`.
pub fn outline(subject: &Value) -> String {
    fn ids(findings: &Value) -> String {
        let faults = findings.as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
        let id = |finding: &Value| {
            format!("{}({})", finding["id"].as_str().unwrap(), ids(&finding["because"])).replace("()", "")
        };
        faults.map(id).collect::<Vec<_>>().join(", ")
    }
    format!("{}: {}", subject["verdict"].as_str().unwrap(), ids(&subject["findings"])).trim_end_matches(": ").to_owned()
}
