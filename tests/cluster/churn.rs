//! Loops made by real kubectl on the real server, read from its audit log and from a watch.

use std::io::{self, BufRead, BufReader};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::server::{Namespace, eventually, exported};
use crate::support::{Output, Running, read_objects};

const TURNS: u32 = 6;

fn deployment(namespace: &Namespace, name: &str) {
    let template =
        json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "app", "image": "web:1"}]}});
    let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
    let manifest = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec});
    namespace.kubectl(["create", "-f-"]).stdin(manifest.to_string()).output().success();
}

fn patch(namespace: &Namespace, object: &str, manager: &str, patch: &Value) {
    namespace.kubectl(["patch", object, "--field-manager", manager, "-p", &patch.to_string()]).output().success();
}

/// Reads an object and puts it back.
fn put_back(namespace: &Namespace, object: &str, flags: &[&str]) {
    namespace
        .kubectl(["replace", "--validate=false", "-f-"])
        .args(flags)
        .stdin(namespace.get(object).to_string())
        .output()
        .success();
}

fn stamp(namespace: &Namespace, object: &str) {
    patch(namespace, object, "reporter", &json!({"metadata": {"annotations": {"seen": Timestamp::now()}}}));
}

/// A fight over one Deployment, a timestamp loop on another, and real progress on a third.
fn visible_loops(namespace: &Namespace) {
    for turn in 0..TURNS {
        namespace.kubectl(["scale", "deploy/fought", "--replicas=6"]).output().success();
        patch(namespace, "deploy/fought", "gitops", &json!({"spec": {"replicas": 2}}));
        stamp(namespace, "deploy/stamped");
        patch(namespace, "deploy/growing", "planner", &json!({"spec": {"replicas": turn + 2}}));
    }
}

fn stage(prefix: &str) -> Namespace {
    let namespace = Namespace::new(prefix);
    for name in ["fought", "stamped", "growing"] {
        deployment(&namespace, name);
    }
    namespace
}

/// The summary of each certain finding, after its id and up to its rate.
fn certain(output: &Output) -> Vec<String> {
    let report = output.json();
    let subjects = report["subjects"].as_array().expect("subjects").iter();
    let findings = subjects.flat_map(|subject| subject["findings"].as_array().expect("findings"));
    let line = |finding: &Value| {
        // A resumed watch brings its changes all at once.
        let text = finding["summary"].as_str()?;
        let (summary, _rate) = text.split_once(", every ").or_else(|| text.split_once(", over 1000 times"))?;
        Some(format!("{}: {summary}", finding["id"].as_str()?))
    };
    findings
        .filter(|finding| finding["confidence"] == "certain")
        .map(|finding| line(finding).expect("a rate"))
        .collect()
}

const FIGHT: &str =
    "field-fight: kubectl and gitops keep undoing each other's changes to spec.replicas of deployment/fought";
const STAMPS: &str = "timestamp-loop: reporter keeps writing deployment/stamped only to move metadata.annotations.seen";

#[test]
fn the_audit_log_shows_all_three_loops() {
    let namespace = stage("churn-log");
    deployment(&namespace, "idle");
    // The audit policy logs Deployments with their bodies, and service accounts at Metadata level.
    namespace.kubectl(["create", "serviceaccount", "idle"]).output().success();
    visible_loops(&namespace);
    for _ in 0..TURNS {
        put_back(&namespace, "deploy/idle", &[]);
        put_back(&namespace, "sa/idle", &[]);
        put_back(&namespace, "deploy/growing", &["--dry-run=server"]);
    }
    let idle = |kind| format!("no-op-updates: kubectl-replace keeps writing {kind}/idle without changing it");
    let output = namespace
        .plugin(["churn", "-ojson", "-n", &namespace.name, "--audit-log"])
        .arg(exported("TEST_AUDIT_LOG"))
        .output();
    let mut found = certain(output.expect_status(1));
    found.sort();
    assert_eq!(found, [FIGHT.to_owned(), idle("deployment"), idle("serviceaccount"), STAMPS.to_owned()]);
}

/// A watch that runs until it is interrupted.
struct Watching {
    running: Running,
    stderr: Box<dyn Iterator<Item = io::Result<String>>>,
}

impl Watching {
    fn start(namespace: &Namespace, args: &[&str]) -> Self {
        let mut running = namespace.plugin(["churn", "--for=2m", "-ojson"]).args(args).spawn();
        let stderr = Box::new(BufReader::new(running.child().stderr.take().expect("stderr is piped")).lines());
        let mut watching = Self { running, stderr };
        watching.await_line("Watching ");
        watching
    }

    fn await_line(&mut self, text: &str) {
        assert!(self.stderr.by_ref().map_while(Result::ok).any(|line| line.contains(text)), "it never said {text:?}");
    }

    fn stop_after(mut self, changes: u32) -> Output {
        self.await_line(&format!("{changes} changes over"));
        let pid = self.running.child().id().to_string();
        assert!(Command::new("sh").args(["-c", "kill -INT $0", &pid]).status().expect("sh runs").success());
        self.running.wait()
    }
}

#[test]
fn a_watch_shows_the_two_loops_that_store_something_and_says_what_it_cannot_see() {
    let namespace = stage("churn-watch");
    let watching = Watching::start(&namespace, &["deploy"]);
    visible_loops(&namespace);
    let output = watching.stop_after(4 * TURNS);
    assert_eq!(certain(output.expect_status(1)), [FIGHT, STAMPS]);
    assert_eq!(output.json()["notChecked"][0]["what"], "no-op updates");
}

/// Passes connections on to the API server, except while it is down.
#[derive(Clone, Default)]
struct Relay(Arc<Mutex<Option<Vec<TcpStream>>>>);

impl Relay {
    /// Returns the relay and its URL.
    fn start() -> (Self, String) {
        let config = read_objects(exported("TEST_KUBECONFIG")).remove(0);
        let server = config["clusters"][0]["cluster"]["server"].as_str().expect("a server").replace("https://", "");
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let url = format!("https://{}", listener.local_addr().expect("it is bound"));
        let relay = Self::default();
        relay.set_up(true);
        let open = relay.0.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(open) = &mut *open.lock().expect("no thread has panicked") else { continue };
                let upstream = TcpStream::connect(&server).expect("the server is up");
                for ends in [[&client, &upstream], [&upstream, &client]] {
                    let [mut from, mut to] = ends.map(|end| end.try_clone().expect("a socket can be shared"));
                    thread::spawn(move || io::copy(&mut from, &mut to));
                }
                open.push(client);
            }
        });
        (relay, url)
    }

    fn set_up(&self, is_up: bool) {
        let open = std::mem::replace(&mut *self.0.lock().expect("no thread has panicked"), is_up.then(Vec::new));
        for connection in open.into_iter().flatten() {
            connection.shutdown(Shutdown::Both).ok();
        }
    }
}

#[test]
fn a_watch_that_is_cut_off_resumes_and_loses_nothing() {
    let namespace = Namespace::new("churn-drop");
    deployment(&namespace, "stamped");
    let (relay, url) = Relay::start();
    let mut watching = Watching::start(&namespace, &["deploy/stamped", "--server", &url]);
    stamp(&namespace, "deploy/stamped");
    watching.await_line("1 change over");
    relay.set_up(false);
    watching.await_line("the watch broke off");
    (1..TURNS).for_each(|_| stamp(&namespace, "deploy/stamped"));
    relay.set_up(true);
    assert_eq!(certain(watching.stop_after(TURNS).expect_status(1)), [STAMPS]);
}

#[test]
fn a_watch_that_cannot_start_says_why() {
    let namespace = Namespace::new("churn-rights");
    let lister = namespace
        .service_account("lister", &json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]));
    eventually(Duration::from_secs(10), || {
        let output = namespace.plugin_as(&lister, ["churn", "cm/absent"]).output();
        if output.expect_status(2).stderr.contains(r#"ConfigMap "absent" not found"#) { Ok(()) } else { Err(output) }
    });
    let forbidden = namespace.plugin_as(&lister, ["churn", "cm"]).output();
    assert!(forbidden.expect_status(2).stderr.contains("you lack the right to watch"), "{forbidden}");
}
