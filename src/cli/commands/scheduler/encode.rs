//! `scheduler encode`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::input::{Input, Opened};
use super::store::{assume_reader, print_manifest};
use crate::base::error::{Error, Result};
use crate::cli::args::output::Output;
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit};
use crate::snapshot::{Kind, Object};
use crate::source::Source;
use crate::yunikorn;
use crate::yunikorn::encoding::Encoding;
use crate::yunikorn::layers::Tier;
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
    /// For a plain file: leave out the live ConfigMap's other keys, which kubectl apply would then remove
    #[arg(long, requires = "files")]
    standalone: bool,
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
    let key = format!("{}.yaml", args.policy_group);
    let usable = readable.and_then(|()| rewrite::usable(&file.text, version));
    let refusal = |obstacle: Obstacle| Error::refused(obstacle.to_string()).about(file.name());
    usable.map_err(refusal)?;

    let live = if args.standalone { None } else { live_config_map(context).await? };
    let manifest = yunikorn::manifest(&file.text, &key, args.to, live.as_ref());
    let mut manifest = manifest.map_err(Obstacle::Unstorable).map_err(refusal)?;
    if let Some(namespace) = &context.cluster.namespace {
        manifest["metadata"]["namespace"] = namespace.as_str().into();
    }
    print_manifest(context, &manifest, args.output)
}

/// The one that `kubectl apply` would write the manifest over, from this machine.
async fn live_config_map(context: &Context) -> Result<Option<Object>> {
    if !context.cluster.names_a_cluster() {
        context.printer.warn("there is no kubeconfig, so this manifest lacks any other keys that the ConfigMap has");
        return Ok(None);
    }
    let read = async {
        let cluster = context.connect().await?;
        let id = Kind::CONFIG_MAP.named(cluster.namespace(), Tier::Configs.name());
        let read = Source::from_cluster(cluster, None).read(|view| view.get(&id).known()).await?;
        read.map_err(Error::from)
    };
    read.await.map_err(|error| {
        error
            .about("the live ConfigMap, whose other keys an apply must keep, was not read")
            .hint("--standalone does without them")
    })
}

pub fn encodings() -> impl TypedValueParser<Value = Encoding> {
    PossibleValuesParser::new(Encoding::VARIANTS).try_map(|name| name.parse::<Encoding>())
}
