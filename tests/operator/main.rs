//! The plugin against the real Flink operator. Start it with `tests/operator/run`.

#[path = "../support/decisions.rs"]
mod decisions;
#[path = "../support/killing.rs"]
mod killing;
#[path = "../support/passes.rs"]
mod passes;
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

mod actions;
mod app;
mod causes;
mod edits;
mod faults;
mod flink;
mod histories;
mod pipeline;
mod plain;
mod releases;
mod repairs;
mod transitions;
mod used_name;
mod view;
