//! What `monitor` shows of events, deadlines and outages, and what that costs the server.

use std::thread;
use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::relay::Relay;
use crate::scene::Scene;
use crate::server::Namespace;
use crate::setting::{FAILED, HEALTHY, JOB, Monitor, UNKNOWN, add, running, set_job};
use crate::support::program;

fn report_a_loop(namespace: &Namespace, seconds_ago: i64) {
    let (last, metadata) = (Timestamp::now() - SignedDuration::from_secs(seconds_ago), &namespace.get(JOB)["metadata"]);
    let deployed = last - SignedDuration::from_hours(1);
    namespace
        .patch_status(JOB, &json!({"reconciliationStatus": {"reconciliationTimestamp": deployed.as_millisecond()}}));
    namespace.apply(&json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": "loop"}, "reason": "JobException", "message": "boom", "count": 9,
        "involvedObject": {"kind": "FlinkDeployment", "namespace": namespace.name, "name": "orders", "uid": metadata["uid"]},
        "firstTimestamp": format!("{:.0}", last - SignedDuration::from_mins(3)), "lastTimestamp": format!("{last:.0}"),
    }));
}

#[test]
fn each_change_of_verdict_is_a_metric_and_one_line() {
    let namespace = running();
    let mut monitor = Monitor::start(namespace.plugin(["monitor"]));
    monitor.until(&HEALTHY);
    assert!(monitor.get("/readyz").ends_with("200") && monitor.get("/other").ends_with("404"));

    set_job(&namespace, "FAILED");
    assert_eq!(monitor.turn(), json!(["orders", "healthy", "stuck"]));
    let metrics = monitor.until(&FAILED);
    assert!(!metrics.contains("healthy") && metrics.contains(r#"kind="FlinkDeployment"} 0"#), "{metrics}");

    namespace.patch(JOB, &json!({"metadata": {"labels": {"no": "news"}}}));
    namespace.delete(JOB);
    assert_eq!(monitor.turn(), json!(["orders", "stuck", null]));
    assert!(!monitor.until(&["bluegreen_jobs", " 0"]).contains("orders"));

    program("kill").arg(monitor.log.running.child().id().to_string()).output().success();
    monitor.log.running.wait().success();
}

#[test]
fn a_pod_or_an_event_touches_its_own_job_and_a_label_decides_who_is_followed() {
    let namespace = running();
    add(&namespace, "other", Scene::running());
    let monitor = Monitor::start(namespace.plugin(["monitor", "-l", "team=orders"]));
    assert!(!monitor.until(&HEALTHY).contains(r#""other""#));

    let pod = Scene::running().crashing("Error", 1).objects.pop().unwrap();
    namespace.load_objects(vec![pod.clone()]);
    monitor.until(&[r#"name="orders""#, "crash-loop"]);
    namespace.delete(&format!("pod/{}", pod["metadata"]["name"].as_str().unwrap()));
    monitor.until(&HEALTHY);

    report_a_loop(&namespace, 0);
    monitor.until(&FAILED);

    namespace.patch("flinkdep/other", &json!({"metadata": {"labels": {"team": "orders"}}}));
    monitor.until(&[r#"name="other""#]);
}

#[test]
fn a_deadline_changes_the_verdict_with_no_event() {
    let namespace = running();
    report_a_loop(&namespace, 60);
    let mut monitor = Monitor::start(namespace.plugin(["monitor"]));
    assert_eq!(monitor.turn(), json!(["orders", null, "stuck"]));
    assert_eq!(monitor.turn(), json!(["orders", "stuck", "healthy"]));
}

#[test]
fn at_rest_a_shallow_one_only_watches_and_checks_its_watches_and_it_never_writes() {
    let namespace = running();
    add(&namespace, "failed", Scene::running().job("FAILED"));
    let monitor = Monitor::start(namespace.plugin(["monitor", "--shallow"]));
    monitor.until(&HEALTHY);
    let verbs = || {
        // The manifest's monitor, in another test, reads every namespace as a service account.
        let own = namespace.audit_events().into_iter().filter(|it| {
            it["userAgent"].as_str().unwrap().starts_with("kubectl-bluegreen")
                && !it["user"]["username"].as_str().unwrap().starts_with("system:serviceaccount:")
        });
        own.map(|event| event["verb"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    thread::sleep(Duration::from_secs(5));
    let before = verbs().len();
    // Longer than any answer counts as fresh, or any one watch lasts.
    thread::sleep(Duration::from_secs(45));
    let all = verbs();
    let count = |wanted: &str| all[before..].iter().filter(|verb| *verb == wanted).count();
    // This server sends no bookmarks, so every other watch is followed by a check. A watch is logged at each end.
    assert!(count("watch") > 0 && count("get") == 0 && count("list") * 3 <= count("watch"), "{all:?}");
    assert!(all.iter().all(|verb| ["get", "list", "watch"].contains(&&**verb)), "{all:?}");
}

#[test]
fn it_says_when_it_is_blind_and_catches_up_afterwards() {
    let namespace = running();
    let relay = Relay::start(&namespace);
    relay.cut();
    let monitor = Monitor::start(namespace.plugin_as(&relay.kubeconfig, ["monitor"]));
    monitor.until(&["bluegreen_cluster_up", " 0"]);
    relay.mend();
    monitor.until(&HEALTHY);

    relay.cut();
    set_job(&namespace, "FAILED");
    monitor.until(&["bluegreen_cluster_up", " 0"]);
    monitor.until(&UNKNOWN);
    assert!(monitor.get("/readyz").ends_with("503") && monitor.get("/healthz").ends_with("200"));
    // Long enough for any patience to run out.
    thread::sleep(Duration::from_secs(70));
    relay.mend();
    monitor.until(&FAILED);
    monitor.until(&["bluegreen_cluster_up", " 1"]);
}

#[test]
fn without_the_right_to_watch_it_lists_and_without_a_kind_it_is_not_up() {
    let namespace = running();
    let rules = json!([{"apiGroups": ["flink.apache.org"], "resources": ["flinkbluegreendeployments", "flinkdeployments"], "verbs": ["list"]}]);
    let monitor = Monitor::start(namespace.plugin_as(&namespace.service_account("lister", &rules), ["monitor"]));
    assert!(monitor.until(&HEALTHY).contains(r#"bluegreen_cluster_up{context="test"} 0"#));
    set_job(&namespace, "FAILED");
    monitor.until(&FAILED);
}

#[test]
fn it_listens_only_where_it_is_told_to() {
    let namespace = running();
    let monitor = Monitor::start(namespace.plugin(["monitor"]));
    for (flags, words) in
        [(&[][..], "--listen"), (&["--listen=:9464"], "IP address"), (&["--listen", &monitor.address], "cannot listen")]
    {
        let output = namespace.plugin(["monitor"]).args(flags).output();
        assert!(output.expect_status(2).stderr.contains(words), "{output}");
    }
}
