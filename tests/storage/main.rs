//! Storage against a real S3 server, and against emulators of GCS and Azure. Start it with `tests/storage/run`.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/scene.rs"]
mod scene;
#[path = "../support/scripted.rs"]
mod scripted;
#[path = "../support/state.rs"]
mod state;
#[path = "../support/mod.rs"]
mod support;

mod servers;

mod aws;
mod azure;
mod google;
mod inspect;
mod restore_points;
