//! The scheduler with one test's queues, and a namespace for that test's pods.

use std::time::Duration;

use serde_json::{Value, json};

use crate::server::{Namespace, eventually, kubectl};
use crate::support::Output;

pub const PATIENCE: Duration = Duration::from_mins(1);
/// Past every patience of the plugin.
pub const LATER: &str = "--at=2100-01-01T00:00:00Z";
pub const SCHEDULER: &str = "deployment/yunikorn-scheduler";

/// A config with these queues under root, as the items of a flow sequence.
pub fn config(queues: &str) -> String {
    format!(
        "partitions:
  - name: default
    preemption: {{quotapreemptionenabled: true}}
    placementrules: [{{name: provided}}]
    queues:
      - name: root
        submitacl: '*'
        queues: [{queues}]
"
    )
}

pub struct Cluster {
    pub work: Namespace,
}

impl Cluster {
    /// A scheduler that has just started with this config, and no pod of an earlier test.
    pub fn running(text: &str) -> Self {
        admin(&["scale", SCHEDULER, "--replicas=0"]);
        kubectl(["delete", "pods", "-A", "--all", "--force"]).output().success();
        admin(&["delete", "configmaps", "--all"]);
        let cluster = Self { work: Namespace::new("work") };
        store(&json!({"data": {"queues.yaml": text, "log.level": "INFO"}}));
        admin(&["scale", SCHEDULER, "--replicas=1"]);
        eventually(PATIENCE, || ask("partition/default/nodes").filter(|nodes| nodes[0].is_object()).ok_or("no node"));
        cluster
    }

    /// `kubectl bluegreen WORDS`, from a namespace that is not the scheduler's.
    pub fn run(&self, words: &str) -> Output {
        self.feed(words, "")
    }

    pub fn feed(&self, words: &str, input: &str) -> Output {
        self.work.plugin(words.split(' ')).env("COLUMNS", "400").stdin(input).output()
    }

    /// A pod that is its own application, in a queue under root.
    pub fn submit(&self, name: &str, queue: &str, cpu: &str) {
        self.work.apply(&pod(name, name, queue, cpu));
    }

    pub fn start(&self, name: &str, queue: &str, cpu: &str) {
        self.submit(name, queue, cpu);
        self.await_phase(name, "Running");
    }

    #[track_caller]
    pub fn await_phase(&self, pod: &str, phase: &str) {
        eventually(PATIENCE, || {
            let status = self.work.get(&format!("pod/{pod}"))["status"].take();
            if status["phase"] == phase { Ok(()) } else { Err(status) }
        });
    }

    /// The report on a target, once it is stuck for this deepest cause.
    #[track_caller]
    pub fn await_cause(&self, target: &str, cause: &str) -> String {
        eventually(PATIENCE, || {
            let output = self.run(&format!("diagnose {target} -ojson"));
            let subject = &output.json()["subjects"][0];
            if subject["cause"] == cause && subject["verdict"] == "stuck" { Ok(()) } else { Err(output) }
        });
        let report = self.run(&format!("diagnose {target}")).stdout;
        println!("{report}");
        report
    }
}

pub fn pod(name: &str, application: &str, queue: &str, cpu: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "labels": {"applicationId": application, "queue": format!("root.{queue}")}},
        "spec": {"schedulerName": "yunikorn", "containers": [
            {"name": "main", "image": "work", "resources": {"requests": {"cpu": cpu, "memory": "1Gi"}}},
        ]},
    })
}

pub fn config_map(sections: &Value) -> String {
    let metadata = json!({"name": "yunikorn-configs", "namespace": "yunikorn"});
    let mut manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    json_patch::merge(&mut manifest, sections);
    manifest.to_string()
}

/// Applies the ConfigMap with kubectl, behind the plugin's back.
pub fn store(sections: &Value) {
    kubectl(["apply", "--server-side", "--force-conflicts", "-f-"]).stdin(config_map(sections)).output().success();
}

pub fn store_text(text: &str) {
    store(&json!({"data": {"queues.yaml": text}}));
}

/// kubectl in the scheduler's namespace.
#[track_caller]
pub fn admin(args: &[&str]) -> Output {
    kubectl(["-n", "yunikorn"]).args(args).output().success().clone()
}

/// The scheduler's own answer, which is the judge.
pub fn ask(path: &str) -> Option<Value> {
    let path = format!("/api/v1/namespaces/yunikorn/services/yunikorn-service:9080/proxy/ws/v1/{path}");
    serde_json::from_str(&kubectl(["get", "--request-timeout=3s", "--raw", &path]).output().stdout).ok()
}

#[track_caller]
pub fn await_queue(name: &str, field: &str, wanted: &Value) {
    eventually(PATIENCE, || {
        let queue = ask(&format!("partition/default/queue/root.{name}")).unwrap_or_default();
        if queue.pointer(field) == Some(wanted) { Ok(()) } else { Err(queue) }
    });
}

#[track_caller]
pub fn expect_words(text: &str, words: &[&str]) {
    let missing: Vec<_> = words.iter().filter(|word| !text.contains(**word)).collect();
    assert!(missing.is_empty(), "{missing:?} should be in:\n{text}");
}
