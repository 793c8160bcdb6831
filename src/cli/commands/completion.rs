//! `completion`

use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap_complete::env::{EnvCompleter, Shells};
use futures::future::join_all;

use crate::base::error::{Error, Result};
use crate::cli::completer::{BINARY, SHELL_VARIABLE};
use crate::cli::{Context, Exit};
use crate::cluster::within;
use crate::snapshot::{Kind, Listing};

/// It is short, because someone is waiting at a prompt.
const TIME_FOR_NAMES: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    /// The shell in which to complete `kubectl-bluegreen`
    #[arg(required_unless_present = "names_of", value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: Option<String>,
    /// Print the names of the objects of these types
    #[arg(long, hide = true, value_delimiter = ',', conflicts_with = "shell")]
    names_of: Vec<String>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let shells = Shells::builtins();
    let text = match args.shell.and_then(|name| shells.completer(&name)) {
        Some(shell) => script(shell)?,
        None => within(TIME_FOR_NAMES, Box::pin(names(context, &args.names_of))).await.transpose()?.unwrap_or_default(),
    };
    context.printer.own_text(&text)?;
    Ok(Exit::Fine)
}

fn script(shell: &dyn EnvCompleter) -> Result<String> {
    let mut script = Vec::new();
    shell
        .write_registration(SHELL_VARIABLE, BINARY, BINARY, BINARY, &mut script)
        .map_err(|error| Error::system(error.to_string()))?;
    Ok(String::from_utf8_lossy(&script).into_owned())
}

async fn names(context: &Context, types: &[String]) -> Result<String> {
    let cluster = context.connect().await?;
    let mut kinds = context.controllers().kinds();
    kinds.push(Kind::NAMESPACE);
    kinds.retain(|kind| types.contains(&kind.resource()));
    let scope = |kind: &Kind| (*kind != Kind::NAMESPACE).then(|| cluster.namespace());
    let lists = join_all(kinds.iter().map(|kind| cluster.names(Listing::new(kind, scope(kind))))).await;
    Ok(lists.into_iter().flatten().flatten().map(|name| name + "\n").collect())
}
