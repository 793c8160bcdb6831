//! The plugin through real kubectl, against a real API server. Start these tests with `tests/cluster/run`.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/job_manager.rs"]
mod job_manager;
#[path = "../support/proxy.rs"]
mod proxy;
#[path = "../support/pty.rs"]
mod pty;
#[path = "../support/recording.rs"]
mod recording;
#[path = "../support/scene.rs"]
mod scene;
#[path = "../support/scenes.rs"]
mod scenes;
#[path = "../support/scripted.rs"]
mod scripted;
#[path = "../support/server.rs"]
mod server;
#[path = "../support/state.rs"]
mod state;
#[path = "../support/mod.rs"]
mod support;

mod access;
mod actions;
mod broken_state;
mod churn;
mod completion;
mod connection;
mod credentials;
mod deployments;
mod dialect;
mod drift;
mod gate;
mod gone;
mod interference;
mod older_operator;
mod ownership;
mod preview;
mod recordings;
mod repair;
mod setting;
mod snapshot;
mod targets;
mod undo;
mod wait;
mod yunikorn;
