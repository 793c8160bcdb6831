apiVersion: v2
name: bluegreen-monitor
description: Follows a cluster's Apache Flink jobs, and gives Prometheus their verdicts, with alerts and a Grafana dashboard
# Both are the version in Cargo.toml.
version: 0.1.0
appVersion: 0.1.0
