//! `churn` beside the real controller manager and its autoscaler.

use serde_json::{Value, json};

use crate::cluster::{PATIENCE, expect_words};
use crate::server::{Namespace, eventually};

fn deployment(name: &str) -> Value {
    let labels = json!({"app": name});
    let pod = json!({"nodeName": "node", "containers": [{"name": "main", "image": "web"}]});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
        "spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}

fn loops(report: &Value) -> Vec<String> {
    let of_subject = |subject: &Value| format!("{} {}", subject["name"], subject["findings"][0]["id"]).replace('"', "");
    report["subjects"].as_array().unwrap().iter().map(of_subject).collect()
}

#[test]
fn a_fight_with_an_autoscaler_is_found_and_restarts_are_not() {
    let work = Namespace::new("churn");
    for name in ["fought", "restarted"] {
        work.apply(&deployment(name));
    }
    work.kubectl(["autoscale", "deployment/fought", "--min=2", "--max=3"]).output().success();
    let watch = work.plugin(["churn", "deployments,configmaps", "--for=25s", "-ojson"]).spawn();
    for _ in 0..6 {
        eventually(PATIENCE, || {
            (work.get("deployment/fought")["spec"]["replicas"] == 2).then_some(()).ok_or("not scaled")
        });
        work.apply(&deployment("fought"));
        // kubectl refuses a second restart within a second.
        std::thread::sleep(std::time::Duration::from_secs(1));
        work.kubectl(["rollout", "restart", "deployment/restarted"]).output().success();
    }
    let watched = watch.wait();
    work.kubectl(["delete", "deployments,hpa", "--all"]).output().success();
    let report = watched.expect_status(1).json();
    assert_eq!(loops(&report), ["fought field-fight"], "{watched}");
    expect_words(&report["writers"].to_string(), &["kube-controller-manager", "kubectl-rollout"]);
}
