//! Jobs to look at, and a monitor that looks.

use std::io::{BufRead, BufReader, Lines};
use std::process::{ChildStderr, ChildStdout};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::scene::Scene;
use crate::server::{Namespace, eventually};
use crate::support::{Run, Running, program};

pub const PATIENCE: Duration = Duration::from_mins(2);
/// A wrong verdict must be gone by then.
pub const CORRECTION: Duration = Duration::from_secs(90);
pub const JOB: &str = "flinkdep/orders";

pub const HEALTHY: [&str; 2] = [r#"name="orders""#, r#"verdict="healthy",cause=""} 1"#];
pub const FAILED: [&str; 2] = [r#"name="orders""#, r#"verdict="stuck",cause="job-failing"} 1"#];
pub const UNKNOWN: [&str; 2] = [r#"name="orders""#, r#"verdict="unknown""#];
pub const VERIFIED: [&str; 3] = ["bluegreen_verified", r#"name="orders""#, "} 1"];
pub const UP: &str = r#"bluegreen_cluster_up{context="test"} 1"#;
pub const DOWN: &str = r#"bluegreen_cluster_up{context="test"} 0"#;

/// A namespace with the sound job `orders`.
pub fn running() -> Namespace {
    let namespace = Namespace::new("fleet");
    add(&namespace, "orders", Scene::running());
    namespace
}

pub fn add(namespace: &Namespace, name: &str, scene: Scene) {
    namespace.load_objects(scene.patch(&json!({"metadata": {"name": name, "labels": {"team": name}}})).objects);
}

/// Copies of the scene's subject, in two runs of kubectl.
pub fn add_many(namespace: &Namespace, names: &[String], scene: &Scene) {
    let send = |args: &[&str], items: Vec<Value>| {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
        namespace.kubectl(args).args(["--validate=false", "-f-"]).stdin(list).output().success().clone()
    };
    let copy = |name| {
        let mut object = scene.objects[0].clone();
        object["metadata"] = json!({"name": name});
        object
    };
    let copies: Vec<_> = names.iter().map(copy).collect();
    send(&["create"], copies.clone());
    send(&["replace", "--subresource=status"], copies);
}

/// That of one job's series.
pub fn value(metrics: &str, metric: &str, job: &str) -> Option<f64> {
    let (metric, label) = (format!("{metric}{{"), format!("name=\"{job}\""));
    let line = metrics.lines().find(|line| line.starts_with(&metric) && line.contains(&label))?;
    line.rsplit(' ').next()?.parse().ok()
}

pub fn set_job(namespace: &Namespace, state: &str) {
    namespace.patch_status(JOB, &json!({"jobStatus": {"state": state}}));
}

/// The body and, on a line of its own, the status.
pub fn fetch(url: &str) -> String {
    program("curl").args(["--silent", "--globoff", "--write-out", "\n%{http_code}", url]).output().stdout
}

/// A command that goes on, whose lines are read as they come.
pub struct Followed {
    pub running: Running,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Followed {
    pub fn start(run: Run) -> Self {
        let mut running = run.spawn();
        Self { lines: BufReader::new(running.child().stdout.take().unwrap()).lines(), running }
    }

    /// The next line. A command that stays silent is ended, which fails the test.
    pub fn line(&mut self) -> String {
        let (child, (done, is_done)) = (self.running.child(), std::sync::mpsc::channel::<()>());
        thread::scope(|scope| {
            scope.spawn(move || is_done.recv_timeout(PATIENCE).or_else(|_| child.kill()));
            let line = self.lines.next().expect("another line is printed").unwrap();
            done.send(()).unwrap();
            line
        })
    }
}

pub struct Monitor {
    pub address: String,
    pub log: Followed,
    _warnings: Lines<BufReader<ChildStderr>>,
}

impl Monitor {
    pub fn start(run: Run) -> Self {
        let mut log = Followed::start(run.arg("--listen=127.0.0.1:0"));
        let mut warnings = BufReader::new(log.running.child().stderr.take().unwrap()).lines();
        let greeting = warnings.next().unwrap().unwrap();
        let address = greeting.strip_prefix("Serving http://").and_then(|rest| rest.strip_suffix("/metrics"));
        Self { address: address.expect(&greeting).to_owned(), log, _warnings: warnings }
    }

    pub fn get(&self, path: &str) -> String {
        fetch(&format!("http://{}{path}", self.address))
    }

    /// Waits for a series that has all these parts, and gives all the metrics.
    #[track_caller]
    pub fn until(&self, parts: &[&str]) -> String {
        eventually(CORRECTION, || {
            let metrics = self.get("/metrics");
            let is_there =
                metrics.lines().any(|line| !line.starts_with('#') && parts.iter().all(|part| line.contains(part)));
            if is_there { Ok(metrics) } else { Err(format!("no {parts:?} in\n{metrics}")) }
        })
    }

    /// The name, the previous verdict and the new one, from the next line of the log.
    pub fn turn(&mut self) -> Value {
        let line: Value = serde_json::from_str(&self.log.line()).unwrap();
        json!([line["name"], line["previous"], line["verdict"]])
    }
}
