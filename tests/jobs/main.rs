//! The plugin against real Flink under the real operator. Start it with `tests/jobs/run`.
//!
//! A job takes long to start, so each test leads one through several situations. In each, the job's ledger says what
//! happened, and then the plugin's answer is held against that.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]
#![allow(clippy::print_stdout, reason = "some scenarios print what they saw, for --nocapture")]

#[path = "../support/killing.rs"]
mod killing;
#[path = "../support/prometheus.rs"]
mod prometheus;
#[path = "../support/proxy.rs"]
mod proxy;
#[path = "../support/scripted.rs"]
mod scripted;
#[path = "../support/server.rs"]
mod server;
#[path = "../support/shipping.rs"]
mod shipping;
#[path = "../support/mod.rs"]
mod support;

mod diagnosis;
mod image;
mod job;
mod judge;
mod ledger;
mod pager;
mod session_cluster;
mod storage;
mod user;

mod actions;
mod autoscaler;
mod bluegreen;
mod broken;
mod faults;
mod fits;
mod gates;
mod gone;
mod moves;
mod newest;
mod operator;
mod progress;
mod recipes;
mod rehearsals;
mod releases;
mod restores;
mod roles;
mod session;
mod skipped;
mod sound;
mod versions;
