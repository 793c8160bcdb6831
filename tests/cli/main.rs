//! The command line on files. These tests need only Rust.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../support/recording.rs"]
mod recording;
#[path = "../support/mod.rs"]
mod support;

mod causes;
mod churn;
mod diff;
mod drift;
mod input;
mod output;
mod recordings;
mod repairs;
mod snapshot;
mod yunikorn;
mod yunikorn_scheduler;
