//! Whatever befalls the cluster, the way to it or the monitor itself, a wrong verdict is gone within 90 seconds.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::flink::Flink;
use crate::proxy::Proxy;
use crate::relay::Relay;
use crate::scene::Scene;
use crate::scripted::{Reply, Request};
use crate::server::{Namespace, eventually};
use crate::setting::{
    CORRECTION, DOWN, FAILED, Followed, HEALTHY, Monitor, UNKNOWN, UP, VERIFIED, add, running, set_job, value,
};
use crate::spare::Spare;
use crate::support::{program, read_objects};

const STILL_FAILED: &str = r#"name="failed",kind="FlinkDeployment",verdict="stuck""#;

fn login_page() -> Reply {
    Reply::new(200, &["content-type: text/html"], "<html><body>Please sign in</body></html>")
}

fn is_watch(request: &Request) -> bool {
    request.target.contains("watch=true")
}

/// The server, and a switch that hands the requests which `fault` answers over to it.
fn faulty(
    namespace: &Namespace,
    fault: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
) -> (Proxy, Arc<AtomicBool>) {
    let is_on = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&is_on);
    let proxy = Proxy::start(namespace, move |request, server| {
        let reply = if is_on.load(Ordering::Relaxed) { fault(request) } else { None };
        reply.unwrap_or_else(|| request.forward(server))
    });
    let config = fs::read_to_string(&proxy.kubeconfig).unwrap();
    fs::write(&proxy.kubeconfig, config.replace(r#""scripted""#, r#""test""#)).unwrap();
    (proxy, switch)
}

/// With every watch answered like this, a failure still shows, and the server is not flooded with lists.
fn sees_a_failure_despite(answer: impl Fn() -> Reply + Send + Sync + 'static) {
    let namespace = running();
    let (proxy, switch) = faulty(&namespace, move |request| is_watch(request).then(&answer));
    switch.store(true, Ordering::Relaxed);
    let monitor = Monitor::start(namespace.plugin_as(&proxy.kubeconfig, ["monitor", "--shallow"]));
    monitor.until(&HEALTHY);
    // By then it has done whatever it does at the first failure.
    thread::sleep(Duration::from_secs(10));
    set_job(&namespace, "FAILED");
    monitor.until(&FAILED);
    let is_list = |event: &&Value| event["verb"] == "list" && event["objectRef"]["resource"] == "flinkdeployments";
    let lists = namespace.audit_events().iter().filter(is_list).count();
    assert!(lists < 10, "{lists} lists");
}

#[test]
fn a_watch_that_stays_open_and_silent_hides_nothing() {
    let nobody = TcpListener::bind("127.0.0.1:0").unwrap();
    sees_a_failure_despite(move || Reply::Tunnel(nobody.local_addr().unwrap()));
}

#[test]
fn a_watch_that_ends_in_good_order_with_its_events_swallowed_hides_nothing() {
    sees_a_failure_despite(|| {
        thread::sleep(Duration::from_secs(20));
        Reply::new(200, &[], "")
    });
}

#[test]
fn a_watch_that_is_answered_by_a_login_page_hides_nothing() {
    sees_a_failure_despite(login_page);
}

#[test]
fn behind_a_login_page_good_news_expires_and_bad_news_stays() {
    let namespace = running();
    add(&namespace, "failed", Scene::running().job("FAILED"));
    let _flink = Flink::start(&namespace, &["orders"]);
    let (proxy, switch) = faulty(&namespace, |_| Some(login_page()));
    let monitor = Monitor::start(namespace.plugin_as(&proxy.kubeconfig, ["monitor"]));
    let mut watch = Followed::start(namespace.plugin_as(&proxy.kubeconfig, ["status", "-w", "-ojson"]));
    monitor.until(&VERIFIED);
    let first = watch.line() + &watch.line();
    assert!(first.contains(r#""verdict":"stuck""#) && first.contains(r#""verdict":"healthy""#), "{first}");

    switch.store(true, Ordering::Relaxed);
    let metrics = monitor.until(&UNKNOWN);
    assert_only_bad_news(&metrics);
    let line: Value = serde_json::from_str(&watch.line()).unwrap();
    assert_eq!(json!([line["name"], line["verdict"], line["processing"]]), json!(["orders", "unknown", null]));

    switch.store(false, Ordering::Relaxed);
    monitor.until(&VERIFIED);
    assert!(monitor.until(&HEALTHY).contains(STILL_FAILED));
}

#[track_caller]
fn assert_only_bad_news(metrics: &str) {
    assert!(metrics.contains(DOWN) && metrics.contains(STILL_FAILED), "{metrics}");
    assert_eq!(value(metrics, "bluegreen_processing", "failed"), Some(0.0));
    assert_eq!(value(metrics, "bluegreen_processing", "orders"), None);
    assert_eq!(value(metrics, "bluegreen_verified", "orders"), Some(0.0));
    assert_eq!(value(metrics, "bluegreen_checkpoint_time_seconds", "orders"), None);
    assert!(value(metrics, "bluegreen_verdict_age_seconds", "orders").unwrap() >= 60.0, "{metrics}");
}

#[test]
fn a_monitor_that_hangs_serves_no_good_news_and_fails_its_probe() {
    let namespace = running();
    add(&namespace, "failed", Scene::running().job("FAILED"));
    let _flink = Flink::start(&namespace, &["orders"]);
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]);
    let kubeconfig = namespace.service_account("reader", &rules);
    let token = kubeconfig.with_extension("token");
    let mut config = read_objects(&kubeconfig).remove(0);
    fs::write(&token, config["users"][0]["user"]["token"].as_str().unwrap()).unwrap();
    config["users"][0]["user"] = json!({"tokenFile": token});
    fs::write(&kubeconfig, config.to_string()).unwrap();
    let monitor = Monitor::start(namespace.plugin_as(&kubeconfig, ["monitor"]));
    monitor.until(&VERIFIED);

    // Its token is refused, and reading the next one never returns, as on a volume that hangs.
    fs::remove_file(&token).unwrap();
    program("mkfifo").arg(&token).output().success();
    namespace.delete("serviceaccount/reader");
    eventually(CORRECTION * 2, || Some(monitor.get("/healthz")).filter(|it| it.ends_with("503")).ok_or("it passes"));
    monitor.until(&[DOWN]);
    assert_only_bad_news(&monitor.until(&UNKNOWN));
    assert!(monitor.get("/readyz").ends_with("503"));
}

#[test]
fn it_goes_on_when_nobody_reads_its_output() {
    let namespace = running();
    let relay = Relay::start(&namespace);
    let mut monitor = Monitor::start(namespace.plugin_as(&relay.kubeconfig, ["monitor"]));
    monitor.until(&HEALTHY);
    for stream in [1, 2] {
        let pipe = format!("of=/proc/{}/fd/{stream}", monitor.log.running.child().id());
        let filled = program("dd").args(["if=/dev/zero", &pipe, "bs=1", "oflag=nonblock"]).output();
        assert!(filled.stderr.contains("temporarily unavailable"), "the pipe should be full\n{filled}");
    }

    set_job(&namespace, "FAILED");
    monitor.until(&FAILED);
    relay.cut();
    monitor.until(&[DOWN]);
    relay.mend();
    set_job(&namespace, "RUNNING");
    monitor.until(&HEALTHY);
    assert!(monitor.log.line().contains(r#""verdict":"stuck""#), "the line should have waited");
}

#[test]
fn it_sees_what_a_restore_of_etcd_brings_back() {
    let mut spare = Spare::start();
    add(&spare.namespace, "orders", Scene::running().job("FAILED"));
    spare.order("backup");
    // These take the version further than the server's own writes will bring it again.
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "filler-"}});
    let filler = json!({"apiVersion": "v1", "kind": "List", "items": vec![map; 100]});
    spare.namespace.kubectl(["create", "--validate=false", "-f-"]).stdin(filler.to_string()).output().success();
    set_job(&spare.namespace, "RUNNING");
    let monitor = Monitor::start(spare.namespace.plugin(["monitor", "--shallow"]));
    monitor.until(&HEALTHY);

    spare.order("restore");
    monitor.until(&FAILED);
    set_job(&spare.namespace, "RUNNING");
    monitor.until(&HEALTHY);
}

#[test]
fn a_removed_crd_stops_no_other_verdict() {
    let Spare { namespace, .. } = &Spare::start();
    add(namespace, "orders", Scene::running());
    let monitor = Monitor::start(namespace.plugin(["monitor"]));
    monitor.until(&HEALTHY);

    let kinds = ["flinkstatesnapshots", "flinksessionjobs"].map(|kind| format!("crd/{kind}.flink.apache.org"));
    namespace.kubectl(["delete"]).args(kinds).output().success();
    monitor.until(&[DOWN]);
    set_job(namespace, "FAILED");
    assert!(monitor.until(&FAILED).contains(DOWN));

    namespace.kubectl(["apply", "-f", "tests/cluster/crds.yaml"]).output().success();
    monitor.until(&[UP]);
}

#[test]
fn a_revoked_right_costs_only_the_verdicts_that_rest_on_it() {
    let namespace = running();
    add(&namespace, "failed", Scene::running().job("FAILED"));
    let rules = |resources: &[&str]| json!([{"apiGroups": ["*"], "resources": resources, "verbs": ["list", "watch"]}]);
    let all = ["flinkbluegreendeployments", "flinksessionjobs", "flinkdeployments", "pods"];
    let keep = |count| namespace.patch("role/reader", &json!({"rules": rules(&all[..count])}));
    let monitor = Monitor::start(namespace.plugin_as(&namespace.service_account("reader", &rules(&all)), ["monitor"]));
    namespace.load_objects(vec![Scene::running().crashing("Error", 1).objects.pop().unwrap()]);
    monitor.until(&[r#"name="orders""#, "crash-loop"]);

    // A pod that can no longer be seen may be long gone.
    keep(3);
    monitor.until(&HEALTHY);
    set_job(&namespace, "FAILED");
    assert!(monitor.until(&FAILED).contains(UP));
    set_job(&namespace, "RUNNING");
    monitor.until(&HEALTHY);

    keep(2);
    let metrics = monitor.until(&UNKNOWN);
    assert!(metrics.contains(DOWN) && metrics.contains(STILL_FAILED), "{metrics}");
    keep(3);
    monitor.until(&HEALTHY);
}

#[test]
fn one_list_that_keeps_failing_stops_no_verdict() {
    let namespace = running();
    let (proxy, switch) = faulty(&namespace, |request| {
        request.path().ends_with("/pods").then(|| Reply::status(500, &[], "etcd timed out"))
    });
    let monitor = Monitor::start(namespace.plugin_as(&proxy.kubeconfig, ["monitor", "--shallow"]));
    monitor.until(&HEALTHY);

    switch.store(true, Ordering::Relaxed);
    monitor.until(&[DOWN]);
    set_job(&namespace, "FAILED");
    monitor.until(&FAILED);
}
