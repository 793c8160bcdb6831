//! A session cluster that runs the shapes job, driven through Flink's own REST API. It shows what a restore really does.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::job::{Job, PATIENCE, SESSION_CLUSTER, SHAPES, manifest};
use crate::server::{eventually, exported};
use crate::support::program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flink {
    V1,
    V2,
}

impl Flink {
    fn image(self) -> &'static str {
        if self == Self::V1 { "shapes-flink1" } else { "shapes-flink2" }
    }

    /// The part of a spec that chooses it.
    pub fn spec(self) -> Value {
        let version = if self == Self::V1 { "v1_20" } else { "v2_2" };
        json!({"image": format!("registry.example.com/{}:v1", self.image()), "flinkVersion": version})
    }
}

/// One way to run the shapes job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variant {
    pub jar: &'static str,
    pub changes: &'static [&'static str],
    pub backend: &'static str,
}

impl Variant {
    pub fn args<'a>(&self, run: &'a str) -> Vec<&'a str> {
        [&[run], self.changes].concat()
    }
}

pub struct SessionCluster<'a> {
    job: &'a Job,
    flink: Flink,
    url: String,
    /// Flink's id of each jar that was uploaded.
    jars: RefCell<BTreeMap<&'static str, String>>,
}

impl<'a> SessionCluster<'a> {
    pub fn start(job: &'a Job, flink: Flink) -> Self {
        let settings = json!({
            "execution.checkpointing.interval": "500 ms",
            "restart-strategy.type": "none",
            "resourcemanager.taskmanager-timeout": "1 h",
        });
        let name = flink.image();
        let own = json!({"metadata": {"name": name}, "spec": flink.spec()}).to_string();
        let settings = json!({"spec": {"flinkConfiguration": settings}}).to_string();
        job.namespace.apply(&manifest(&[SHAPES, SESSION_CLUSTER, &own, &settings]));
        job.await_field(&format!("flinkdeployment/{name}"), "/status/jobManagerDeploymentStatus", "READY");
        let service = job.namespace.get(&format!("service/{name}-rest"));
        let url = format!("http://{}:8081", service["spec"]["clusterIP"].as_str().unwrap());
        Self { job, flink, url, jars: RefCell::default() }
    }

    /// Runs the job until each operator has state, and gives the path of a savepoint.
    pub fn save(&self, variant: &Variant, run: &str, format: &str) -> String {
        let id = self.submit(variant, run, None).expect("the job starts");
        // A rate-limited source may not have sent anything by the first checkpoint.
        eventually(PATIENCE, || fs::metadata(self.job.storage.folder().join(format!("witness-{run}"))));
        assert!(self.survives(&id), "{}", self.call(&format!("jobs/{id}/exceptions"), &[]));
        let request = json!({"formatType": format, "cancel-job": true}).to_string();
        let trigger = self.call(&format!("jobs/{id}/savepoints"), &["--data", &request])["request-id"].take();
        eventually(PATIENCE, || {
            let answer = self.call(&format!("jobs/{id}/savepoints/{}", trigger.as_str().unwrap()), &[]);
            answer["operation"]["location"].as_str().map(str::to_owned).ok_or(answer)
        })
    }

    /// What becomes of the state of the operator `witness` when the job is started from `path`.
    pub fn restore(&self, variant: &Variant, run: &str, path: &str, witness: &str) -> &'static str {
        let Some(id) = self.submit(variant, run, Some(path)) else { return "fails" };
        let told = eventually(PATIENCE, || {
            let text = fs::read_to_string(self.job.storage.folder().join(format!("witness-{run}"))).unwrap_or_default();
            let line = text.lines().find_map(|line| line.strip_prefix(witness)?.strip_prefix(' '));
            if line.is_some() || self.has_failed(&id) { Ok(line.map(str::to_owned)) } else { Err("no record yet") }
        });
        if !self.survives(&id) {
            return "fails";
        }
        self.call(&format!("jobs/{id}?mode=cancel"), &["--request", "PATCH"]);
        eventually(PATIENCE, || if self.state(&id) == "CANCELED" { Ok(()) } else { Err("it still runs") });
        if told.as_deref() == Some("restored") { "restores" } else { "starts empty" }
    }

    /// `None` if Flink refuses it.
    fn submit(&self, variant: &Variant, run: &str, path: Option<&str>) -> Option<String> {
        let jar = self.jars.borrow_mut().entry(variant.jar).or_insert_with(|| self.upload(variant.jar)).clone();
        let request = json!({
            "programArgsList": variant.args(run),
            "parallelism": 2,
            "savepointPath": path,
            "flinkConfiguration": {"state.backend.type": variant.backend},
        });
        let answer = self.call(&format!("jars/{jar}/run"), &["--data", &request.to_string()]);
        assert!(answer["jobid"].is_string() || answer["errors"].is_array(), "{answer}");
        if let Some(error) = answer["errors"][0].as_str() {
            println!("{run}: {}", error.lines().rfind(|line| line.starts_with("Caused by")).unwrap_or(error));
        }
        answer["jobid"].as_str().map(str::to_owned)
    }

    fn upload(&self, jar: &str) -> String {
        let file = exported("RIG_IMAGES").join(self.flink.image()).join(format!("jobs/{jar}.jar"));
        let answer = self.call("jars/upload", &["--form", &format!("jarfile=@{}", file.display())]);
        answer["filename"].as_str().and_then(|path| path.rsplit('/').next()).expect("the jar is taken").to_owned()
    }

    /// Whether it completes two more checkpoints, by which time each of its tasks has had a record.
    fn survives(&self, id: &str) -> bool {
        let completed =
            || self.call(&format!("jobs/{id}/checkpoints"), &[])["counts"]["completed"].as_u64().unwrap_or(0);
        let goal = completed() + 2;
        eventually(PATIENCE, || {
            if self.has_failed(id) {
                let exceptions = self.call(&format!("jobs/{id}/exceptions"), &[]);
                let trace = exceptions["exceptionHistory"]["entries"][0]["stacktrace"].as_str().unwrap_or_default();
                println!("{}", trace.lines().rfind(|line| line.starts_with("Caused by")).unwrap_or(trace));
                return Ok(false);
            }
            if completed() >= goal { Ok(true) } else { Err("too few checkpoints") }
        })
    }

    fn has_failed(&self, id: &str) -> bool {
        self.state(id) == "FAILED"
    }

    fn state(&self, id: &str) -> Value {
        self.call(&format!("jobs/{id}/status"), &[])["status"].take()
    }

    fn call(&self, path: &str, flags: &[&str]) -> Value {
        program("curl")
            .args(["--silent", "--show-error"])
            .args(flags)
            .arg(format!("{}/{path}", self.url))
            .output()
            .success()
            .json()
    }
}
