//! `scheduler apply`

use std::path::PathBuf;

use super::encode::encodings;
use super::input::{Input, Objects, Opened};
use crate::base::error::{Error, Result};
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit};
use crate::files;
use crate::secrets::is_redacted;
use crate::terminal::Format;
use crate::yunikorn::encoding::Encoding;
use crate::yunikorn::rewrite::RewriteRequest;

#[derive(clap::Args)]
pub struct Args {
    /// The plain queue config; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    file: PathBuf,
    /// The encoding to store it in [default: the present one]
    #[arg(long, value_name = "ENCODING", value_parser = encodings())]
    to: Option<Encoding>,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
    #[command(flatten)]
    writing: Writing,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let name = files::name(&args.file);
    let Opened::Text(file) = Input { files: vec![args.file] }.open(context).await? else {
        return Err(Error::usage(format!("{name} holds manifests or a chart's values, and not a plain queue config"))
            .hint("`scheduler show --raw -f` prints the config in it"));
    };
    if is_redacted(&String::from_utf8_lossy(&file.text)) {
        return Err(Error::input(format!("{name} has masks in place of its secrets")));
    }
    let request = RewriteRequest { text: Some(&file.text), encoding: args.to, ..RewriteRequest::default() };
    Objects::on_cluster(context).await?.rewrite(context, request, &args.writing, args.output).await
}
