//! The monitor with its shipped role, and a real Prometheus with the shipped rules.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::process::ChildStderr;

use serde_json::Value;

use crate::prometheus::Prometheus;
use crate::server::Namespace;
use crate::support::{Running, bluegreen, read_objects};

pub struct Pager {
    prometheus: Prometheus,
    _monitor: Running,
    _warnings: Lines<BufReader<ChildStderr>>,
}

impl Pager {
    pub fn start(namespace: &Namespace) -> Self {
        let shipped = read_objects("docs/monitor/monitor.yaml");
        let role = shipped.iter().find(|object| object["kind"] == "ClusterRole").expect("the manifest has a role");
        let kubeconfig = namespace.service_account("monitor", &role["rules"]);
        let mut monitor = bluegreen(["monitor", "--listen=127.0.0.1:0", "--kubeconfig"]).arg(kubeconfig).spawn();
        let mut warnings = BufReader::new(monitor.child().stderr.take().expect("it is piped")).lines();
        let greeting = warnings.next().and_then(Result::ok).expect("the monitor says where it listens");
        let target = greeting.trim_start_matches("Serving http://").trim_end_matches("/metrics");

        let rules = fs::read_to_string("docs/monitor/alerts.yaml").expect("the rules are there");
        Self { prometheus: Prometheus::start(target, &rules, "5s"), _monitor: monitor, _warnings: warnings }
    }

    /// The series that a query finds, each as its labels.
    pub fn find(&self, query: &str) -> Vec<Value> {
        self.prometheus.find(query)
    }
}
