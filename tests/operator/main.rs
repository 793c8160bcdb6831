//! The plugin against the real Flink operator. Start it with `tests/operator/run`.

#[path = "../support/decisions.rs"]
mod decisions;
#[path = "../support/passes.rs"]
mod passes;
#[path = "../support/server.rs"]
mod server;
#[path = "../support/mod.rs"]
mod support;

mod app;
mod causes;
mod edits;
mod faults;
mod flink;
mod pipeline;
mod plain;
mod repairs;
mod used_name;
mod view;
