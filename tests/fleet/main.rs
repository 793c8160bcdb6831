//! A fleet on two real API servers, under a real Prometheus. Start it with `tests/fleet/run`.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/job_manager.rs"]
mod job_manager;
#[path = "../support/prometheus.rs"]
mod prometheus;
#[path = "../support/proxy.rs"]
mod proxy;
#[path = "../support/scene.rs"]
mod scene;
#[path = "../support/scripted.rs"]
mod scripted;
#[path = "../support/server.rs"]
mod server;
#[path = "../support/mod.rs"]
mod support;

mod flink;
mod relay;
mod setting;
mod spare;

mod chart;
mod contexts;
mod monitor;
mod paging;
mod polling;
mod stale;
mod status;
