//! The command line on files. These tests need only Rust.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "../jobs/diagnosis.rs"]
mod diagnosis;
#[path = "../support/job_manager.rs"]
mod job_manager;
#[path = "../support/recording.rs"]
mod recording;
#[path = "../support/scene.rs"]
mod scene;
#[path = "../support/scenes.rs"]
mod scenes;
#[path = "../support/state.rs"]
mod state;
#[path = "../support/mod.rs"]
mod support;

mod causes;
mod churn;
mod deployments;
mod diff;
mod drift;
mod flink_config;
mod floor;
mod golden;
mod history;
mod input;
mod inspect;
mod last_words;
mod late_edit;
mod manual;
mod output;
mod preview;
mod preview_scheduler;
mod preview_state;
mod real;
mod recordings;
mod reference;
mod repairs;
mod report;
mod restore_points;
mod running;
mod snapshot;
mod status;
mod used_name;
mod way_out;
mod yunikorn;
mod yunikorn_changes;
mod yunikorn_scheduler;
