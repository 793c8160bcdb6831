//! A JobManager behind the proxy that answers badly, or not at all.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::job_manager::JobManager;
use crate::scene::Scene;
use crate::scripted::{Reply, Request, Scripted};
use crate::support::bluegreen;

/// An API server with one running job, whose JobManager is `flink`.
fn serving(settings: &Value, flink: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Scripted {
    let job = Scene::running().deployed(&json!({"flinkConfiguration": settings})).objects.remove(0);
    Scripted::start(move |request| match request.path().rsplit_once('/').unwrap() {
        _ if request.path().contains("/proxy/") => flink(request),
        (_, "flinkdeployments") => Reply::json(&json!({"metadata": {}, "items": [job]})),
        (collection, "orders") if collection.ends_with("/flinkdeployments") => Reply::json(&job),
        (collection, name) if !collection.ends_with("/jobs") && collection.contains("/namespaces/") => {
            Reply::new(404, &[], &json!({"kind": "Status", "details": {"name": name}}).to_string())
        }
        _ => Reply::json(&json!({"metadata": {}, "items": []})),
    })
}

fn sound(request: &Request) -> Reply {
    Reply::json(&JobManager::sound(Timestamp::now()).answer(&request.target).unwrap())
}

fn diagnose(server: &Scripted, args: &[&str]) -> Value {
    bluegreen(["diagnose", "-ojson", "--kubeconfig"])
        .arg(server.kubeconfig("jobs"))
        .args(args)
        .output()
        .success()
        .json()
}

fn asked(server: &Scripted) -> Vec<Request> {
    server.requests().into_iter().filter(|request| request.path().contains("/proxy/")).collect()
}

#[test]
fn a_named_job_is_asked_about_and_a_fleet_only_with_deep() {
    for (args, count) in [(&["orders"][..], 4), (&[], 0), (&["flinkdep"], 0), (&["--deep"], 4)] {
        let server = serving(&json!({}), sound);
        let report = diagnose(&server, args);
        assert_eq!(asked(&server).len(), count, "{args:?}");
        assert_eq!(report["notChecked"].to_string().contains("--deep"), count == 0, "{report:#}");
        assert!(server.requests().iter().all(|request| request.method == "GET"));
    }
}

#[test]
fn a_bad_answer_is_not_checked_and_leaves_the_verdict_to_the_rest() {
    let replies = [
        (Reply::Silence, "timed out"),
        (Reply::status(403, &[], "forbidden"), "get services/proxy in namespace jobs"),
        (Reply::status(503, &[], "no endpoints available"), "no endpoints available"),
        (Reply::new(200, &[], "<html>"), "not Flink's answer"),
        (Reply::new(200, &[], &" ".repeat(9 << 20)), "length limit"),
        (Reply::new(404, &[], ""), "no Service orders-rest"),
    ];
    for (reply, words) in replies {
        let report = diagnose(&serving(&json!({}), move |_| reply.clone()), &["orders"]);
        assert_eq!(report["subjects"][0]["verdict"], "healthy");
        assert!(report["notChecked"].to_string().contains(words), "no {words:?} in {report:#}");
    }
}

#[test]
fn tls_is_used_and_mutual_tls_is_not_tried() {
    let server = serving(&json!({"security.ssl.rest.enabled": "true"}), sound);
    diagnose(&server, &["orders"]);
    assert!(asked(&server)[0].path().contains("/services/https%3Aorders-rest%3Arest/proxy/"));

    let server = serving(
        &json!({"security.ssl.rest.enabled": "true", "security.ssl.rest.authentication-enabled": "true"}),
        sound,
    );
    assert!(diagnose(&server, &["orders"])["notChecked"].to_string().contains("client certificate"));
    assert!(asked(&server).is_empty());
}

#[test]
fn flink_is_not_asked_at_the_schedulers_url_and_does_not_set_the_clock() {
    let scheduler = Scripted::start(sound);
    let server = serving(&json!({}), |request| {
        let body = JobManager::sound(Timestamp::now()).answer(&request.target).unwrap();
        Reply::new(200, &["date: Fri, 01 Jan 2100 00:00:00 GMT"], &body.to_string())
    });
    let report = diagnose(&server, &["orders", "--scheduler-url", &scheduler.url]);
    assert_eq!((asked(&server).len(), scheduler.requests().len()), (4, 0));
    assert!(!report["at"].as_str().unwrap().starts_with("2100"), "{report:#}");
}
