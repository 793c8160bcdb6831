//! The real YuniKorn scheduler, behind a real API server's proxy. Start it with `tests/yunikorn/run`.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/recording.rs"]
mod recording;
#[path = "../support/server.rs"]
mod server;
#[path = "../support/mod.rs"]
mod support;

mod cluster;

mod autoscaler;
mod changes;
mod flink;
mod outages;
mod pods;
