//! `scheduler`: YuniKorn's queue config, from a file, a manifest or a cluster.

mod apply;
mod checksum;
mod diff;
mod encode;
mod input;
mod queues;
mod show;
mod store;
mod validate;

use crate::base::error::Result;
use crate::cli::{Context, Exit};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the queue config that the scheduler gets, and why each layer won or lost
    Show(show::Args),
    /// List the running scheduler's queues, with their use and state
    Queues(queues::Args),
    /// Compare the stored queue config with the running one
    Diff(diff::Args),
    /// Check a queue config by the scheduler's own rules
    Validate(validate::Args),
    /// Store a new queue config, and wait until the scheduler runs it
    Apply(apply::Args),
    /// Compute the checksum of a queue config, and compare it with the embedded one
    Checksum(checksum::Args),
    /// Store the queue config in another encoding
    Encode(encode::Args),
}

pub async fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Show(args) => show::run(context, args).await,
        Command::Queues(args) => queues::run(context, args).await,
        Command::Diff(args) => diff::run(context, args).await,
        Command::Apply(args) => apply::run(context, args).await,
        Command::Validate(args) => validate::run(context, args).await,
        Command::Checksum(args) => checksum::run(context, args).await,
        Command::Encode(args) => encode::run(context, args).await,
    }
}
