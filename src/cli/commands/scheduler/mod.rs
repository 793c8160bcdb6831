//! `scheduler`: YuniKorn's queue config, from a file, a manifest or a cluster.

mod checksum;
mod encode;
mod input;
mod show;
mod store;
mod validate;

use crate::base::error::Result;
use crate::cli::{Context, Exit};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the queue config that the scheduler gets, and why each layer won or lost
    Show(show::Args),
    /// Check a queue config by the scheduler's own rules
    Validate(validate::Args),
    /// Compute the checksum of a queue config, and compare it with the embedded one
    Checksum(checksum::Args),
    /// Store the queue config in another encoding
    Encode(encode::Args),
}

pub async fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Show(args) => show::run(context, args).await,
        Command::Validate(args) => validate::run(context, args).await,
        Command::Checksum(args) => checksum::run(context, args).await,
        Command::Encode(args) => encode::run(context, args).await,
    }
}
