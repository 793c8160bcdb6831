//! The plugin through real kubectl, against a real API server. Start these tests with `tests/cluster/run`.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/recording.rs"]
mod recording;
#[path = "../support/server.rs"]
mod server;
#[path = "../support/mod.rs"]
mod support;

mod recordings;
