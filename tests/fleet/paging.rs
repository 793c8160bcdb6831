//! The manifest and the rules of `docs/monitor`, as far as they run without a container.

use std::fs;

use crate::prometheus::Prometheus;
use crate::server::{eventually, kubectl};
use crate::setting::{Monitor, PATIENCE, fetch, running, set_job};
use crate::support::{bluegreen, read_objects};

const MANIFEST: &str = "docs/monitor/monitor.yaml";
const ACCOUNT: [&str; 3] = ["serviceaccount", "bluegreen-monitor", "--namespace=bluegreen"];

#[test]
fn prometheus_fires_for_a_job_that_the_manifests_monitor_sees_through_a_new_token() {
    let (namespace, pod) = (running(), tempfile::tempdir().unwrap());
    let cluster = &read_objects(&namespace.kubeconfig)[0]["clusters"][0]["cluster"];
    let install = || {
        kubectl(["apply", "-f", MANIFEST]).output().success();
        let token = kubectl(["create", "token"]).args(&ACCOUNT[1..]).output();
        fs::write(pod.path().join("token"), &token.success().stdout).unwrap();
    };
    install();
    fs::copy(cluster["certificate-authority"].as_str().unwrap(), pod.path().join("ca.crt")).unwrap();
    let objects = read_objects(MANIFEST);
    let part = |pointer| objects.iter().find_map(|object| object.pointer(pointer)).unwrap();
    let kubeconfig = (part("/data/kubeconfig").as_str().unwrap())
        .replace("https://kubernetes.default.svc", cluster["server"].as_str().unwrap())
        .replace("/var/run/secrets/kubernetes.io/serviceaccount", pod.path().to_str().unwrap());
    fs::write(pod.path().join("kubeconfig"), kubeconfig).unwrap();
    let args =
        part("/spec/template/spec/containers/0/args").as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    let args = args
        .filter(|arg| !arg.starts_with("--listen"))
        .map(|arg| arg.replace("/etc/bluegreen", pod.path().to_str().unwrap()));
    let monitor = Monitor::start(bluegreen(args));
    monitor.until(&[r#"bluegreen_cluster_up{context="my-cluster"} 1"#]);

    // The old token dies with its account.
    kubectl(["delete"]).args(ACCOUNT).output().success();
    monitor.until(&["bluegreen_cluster_up", " 0"]);
    install();
    set_job(&namespace, "FAILED");

    let rules = fs::read_to_string("docs/monitor/alerts.yaml").unwrap();
    let rules = rules.replace("interval: 15s", "interval: 1s").replace("90s", "1s").replace("for: 30s", "for: 2s");
    let prometheus = Prometheus::start(&monitor.address, &rules, "1s");
    let firing = format!("ALERTS{{alertstate='firing',alertname='FlinkJobDown',namespace='{}'}}", namespace.name);
    eventually(PATIENCE, || {
        let found = prometheus.find(&firing);
        if found.iter().any(|labels| labels["name"] == "orders") { Ok(()) } else { Err(format!("{found:?}")) }
    });
    let alerts = fetch(&format!("http://{}/api/v1/alerts", prometheus.address));
    let command = format!("diagnose FlinkDeployment/orders -n {} --context my-cluster", namespace.name);
    assert!(alerts.contains(&command), "{alerts}");
    let printed =
        bluegreen(command.split(' ')).arg("--kubeconfig").arg(&namespace.kubeconfig).arg("--context=test").output();
    assert!(printed.expect_status(1).stdout.contains("job-failing"), "{printed}");
}
