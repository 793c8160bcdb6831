//! `scheduler encode`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::input::{Input, Opened};
use super::store::{assume_reader, print_manifest};
use crate::base::error::{Error, Result};
use crate::cli::args::output::Output;
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit};
use crate::yunikorn;
use crate::yunikorn::encoding::Encoding;
use crate::yunikorn::merged::DEFAULT_POLICY_GROUP;
use crate::yunikorn::rewrite::{self, Obstacle, Request};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The encoding to store: every release reads plain, 1.5.0 and later read gzip, and 1.4.0 alone reads double
    #[arg(long, value_name = "ENCODING", value_parser = encodings())]
    to: Encoding,
    /// Store it even if the scheduler's release cannot read it
    #[arg(long)]
    force: bool,
    /// For a plain file: the scheduler's service.policyGroup, which names the key
    #[arg(long, value_name = "NAME", default_value = DEFAULT_POLICY_GROUP, requires = "files")]
    policy_group: String,
    /// Output format
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    #[command(flatten)]
    writing: Writing,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let file = match args.input.open(context).await? {
        Opened::Text(file) => file,
        Opened::Objects(objects) => {
            let request = Request { encoding: Some(args.to), force: args.force, ..Request::default() };
            return objects.rewrite(context, request, &args.writing, args.output).await;
        }
    };
    let version = context.scheduler_version.unwrap_or_else(|| assume_reader(context, Some(args.to)));
    let readable = if args.force { Ok(()) } else { rewrite::check_readable(args.to, version) };
    let manifest = readable.and_then(|()| rewrite::usable(&file.text, version)).and_then(|_| {
        yunikorn::manifest(&file.text, &format!("{}.yaml", args.policy_group), args.to).map_err(Obstacle::Unstorable)
    });
    let mut manifest = manifest.map_err(|obstacle| Error::refused(obstacle.to_string()).about(file.name()))?;
    if let Some(namespace) = &context.cluster.namespace {
        manifest["metadata"]["namespace"] = namespace.as_str().into();
    }
    context.printer.warn(
        "this manifest holds only the queue config, so kubectl apply removes the ConfigMap's other keys; \
         `scheduler apply -f` keeps them",
    );
    print_manifest(context, &manifest, args.output)
}

pub fn encodings() -> impl TypedValueParser<Value = Encoding> {
    PossibleValuesParser::new(Encoding::VARIANTS).try_map(|name| name.parse::<Encoding>())
}
