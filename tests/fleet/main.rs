//! A fleet on two real API servers, under a real Prometheus. Start it with `tests/fleet/run`.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/scene.rs"]
mod scene;
#[path = "../support/server.rs"]
mod server;
#[path = "../support/mod.rs"]
mod support;

mod relay;
mod setting;

mod contexts;
mod monitor;
mod paging;
mod status;
