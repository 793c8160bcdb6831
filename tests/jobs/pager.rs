//! The monitor as its chart installs it from the image, and a real Prometheus with the shipped rules.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::image::Image;
use crate::job::PATIENCE;
use crate::prometheus::Prometheus;
use crate::server::{Namespace, exported};
use crate::support::Run;

pub struct Pager<'a> {
    namespace: &'a Namespace,
    prometheus: Prometheus,
    _image: Image,
}

impl<'a> Pager<'a> {
    /// It follows only this namespace, since other scenarios break their jobs on purpose.
    pub fn start(namespace: &'a Namespace) -> Self {
        let image = Image::push();
        Run::new(exported("TEST_HELM_4"))
            .args(["install", "monitor", "docs/monitor/chart", "--wait", "--kubeconfig"])
            .arg(&namespace.kubeconfig)
            .arg(format!("--timeout={}s", PATIENCE.as_secs()))
            .arg(format!("--set=image.repository={},namespaces={{{}}}", image.repository, namespace.name))
            .output()
            .success();

        let service = namespace.get(&format!("service/monitor-{}", namespace.name));
        let address = service["spec"]["clusterIP"].as_str().expect("a Service has an address");
        let target = format!("{address}:{}", service["spec"]["ports"][0]["port"]);
        let rules = fs::read_to_string("docs/monitor/alerts.yaml").expect("the rules are there");
        Self { namespace, prometheus: Prometheus::start(&target, &rules, "5s"), _image: image }
    }

    /// The series that a query finds, each as its labels.
    pub fn find(&self, query: &str) -> Vec<Value> {
        self.prometheus.find(query)
    }

    /// Asks the kernel, so that a node which ignored the pod's security context would be noticed.
    pub fn expect_unprivileged(&self) {
        let process = self.process();
        let status = fs::read_to_string(process.join("status")).expect("the monitor runs");
        assert!(status.contains("Uid:\t65534\t65534\t65534\t65534"), "{status}");
        assert!(status.contains("CapEff:\t0000000000000000"), "{status}");
        let mounts = fs::read_to_string(process.join("mountinfo")).expect("the monitor runs");
        assert!(mounts.contains(" / ro,"), "the root file system should be read-only\n{mounts}");
    }

    /// Every panel and variable of the installed dashboard must have had data at some time in the last hour.
    pub fn expect_a_full_dashboard(&self) {
        let installed = self.namespace.get("configmap/monitor-dashboard");
        let text = installed["data"]["bluegreen-fleet.json"].as_str().expect("the ConfigMap holds the dashboard");
        let text = text.replace("$context", "my-cluster").replace("$namespace", &self.namespace.name);
        let dashboard: Value = serde_json::from_str(&text).expect("the dashboard is JSON");

        for panel in dashboard["panels"].as_array().expect("a dashboard has panels") {
            for target in panel["targets"].as_array().expect("a panel has queries") {
                let query = target["expr"].as_str().expect("a query has an expression");
                let found = self.find(&format!("last_over_time(({query})[1h:5s])"));
                assert!(!found.is_empty(), "{} has no data from {query}", panel["title"]);
            }
        }
        let variables = dashboard["templating"]["list"].as_array().expect("the dashboard has variables");
        for variable in variables.iter().filter(|variable| variable["type"] != "datasource") {
            let query = variable["query"].as_str().expect("a variable has a query");
            let arguments = query.trim_start_matches("label_values(").trim_end_matches(')');
            let (series, label) = arguments.rsplit_once(", ").expect("label_values takes series and a label");
            assert!(self.find(series).iter().any(|labels| labels[label].is_string()), "no data from {query}");
        }
    }

    /// The monitor's folder in `/proc`.
    fn process(&self) -> PathBuf {
        let command = format!("/kubectl-bluegreen\0monitor\0--namespace={}\0", self.namespace.name);
        let mut processes = fs::read_dir("/proc").expect("/proc is mounted").flatten().map(|entry| entry.path());
        let is_monitor = |process: &PathBuf| {
            fs::read_to_string(process.join("cmdline")).is_ok_and(|line| line.starts_with(&command))
        };
        processes.find(is_monitor).expect("the monitor runs")
    }
}
