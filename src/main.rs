//! A kubectl plugin that says why a controller has stopped making progress, and repairs it in place.
//!
//! `docs/architecture.md` is the map.

mod churn;
mod cli;
mod cluster;
mod command;
mod compare;
mod comparison;
mod confirmed;
mod domain;
mod error;
mod files;
mod finding;
mod flink;
mod forecast;
mod plan;
mod progress;
mod repair;
mod report;
mod secrets;
mod snapshot;
mod source;
mod terminal;
mod time;
mod words;
mod yunikorn;

use std::process::ExitCode;

/// Reading a fleet is mostly allocation, and musl's allocator nearly doubles its CPU time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            let exit = runtime.block_on(cli::run());
            // An interrupted prompt is still waiting for its line.
            runtime.shutdown_background();
            exit
        }
        Err(cause) => {
            terminal::error(&error::Error::new(format!("cannot start: {cause}")));
            ExitCode::from(2)
        }
    }
}
