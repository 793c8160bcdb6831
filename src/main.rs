//! A kubectl plugin that says why a controller has stopped making progress, and repairs it in place.
//!
//! `docs/contributing.md` has a map of the code.

mod analysis;
mod base;
mod churn;
mod cli;
mod cluster;
mod compare;
mod files;
mod flink;
mod metadata;
mod report;
mod secrets;
mod snapshot;
mod source;
mod storage;
mod terminal;
mod write;
mod yunikorn;

use std::process::ExitCode;

/// Reading a fleet is mostly allocation, and musl's allocator nearly doubles its CPU time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    cli::main()
}
