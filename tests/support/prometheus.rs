//! A real Prometheus that scrapes one monitor. `prometheus.sh` puts the program on PATH.

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::server::eventually;
use crate::support::{Running, program};

const START: Duration = Duration::from_mins(1);

pub struct Prometheus {
    pub address: SocketAddr,
    _running: Running,
    _folder: TempDir,
}

impl Prometheus {
    /// Scrapes `target` and evaluates `rules`, which is the text of a rule file, once in each `interval`.
    pub fn start(target: &str, rules: &str, interval: &str) -> Self {
        let folder = TempDir::new().expect("the scratch folder is writable");
        let config = json!({
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "rule_files": ["alerts.yaml"],
            "scrape_configs": [{"job_name": "bluegreen", "honor_labels": true, "static_configs": [{"targets": [target]}]}],
        });
        fs::write(folder.path().join("alerts.yaml"), rules).expect("the scratch folder is writable");
        fs::write(folder.path().join("prometheus.yml"), config.to_string()).expect("the scratch folder is writable");
        let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port is free");
        let running = program("prometheus")
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"])
            .arg(format!("--web.listen-address={address}"))
            .current_dir(folder.path())
            .spawn();
        eventually(START, || TcpStream::connect(address));
        Self { address, _running: running, _folder: folder }
    }

    /// The series that a query finds, each as its labels.
    pub fn find(&self, query: &str) -> Vec<Value> {
        let answer = program("curl")
            .args(["--silent", "--fail", "--data-urlencode", &format!("query={query}")])
            // It answers 503 until it has opened its storage.
            .args(["--retry", "5"])
            .arg(format!("http://{}/api/v1/query", self.address))
            .output();
        let mut result = answer.success().json()["data"]["result"].take();
        result.as_array_mut().into_iter().flatten().map(|series| series["metric"].take()).collect()
    }
}
