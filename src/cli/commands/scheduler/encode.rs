//! `scheduler encode`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::input::{Input, Objects, Opened};
use super::store::{assume_reader, print_manifest};
use crate::base::error::{Error, Result};
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit};
use crate::snapshot::{Kind, Object};
use crate::source::Source;
use crate::terminal::Format;
use crate::yunikorn;
use crate::yunikorn::encoding::Encoding;
use crate::yunikorn::layers::Tier;
use crate::yunikorn::merged::DEFAULT_POLICY_GROUP;
use crate::yunikorn::queues::Warning;
use crate::yunikorn::rewrite::{self, Obstacle, RewriteRequest};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The encoding to store: every release reads plain, 1.5.0 and later read gzip, and 1.4.0 alone reads double
    #[arg(long, value_name = "ENCODING", value_parser = encodings())]
    to: Encoding,
    /// Store it even if the scheduler's release cannot read it, or a plain file's config is harmful
    #[arg(long)]
    force: bool,
    /// For a plain file: the scheduler's service.policyGroup, which names the key
    #[arg(long, value_name = "NAME", default_value = DEFAULT_POLICY_GROUP, requires = "files")]
    policy_group: String,
    /// For a plain file: leave out the live ConfigMap's other keys, which kubectl apply would then remove
    #[arg(long, requires = "files")]
    standalone: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
    #[command(flatten)]
    writing: Writing,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let file = match args.input.open(context).await? {
        Opened::Text(file) => file,
        Opened::Objects(objects) => {
            let request = RewriteRequest { encoding: Some(args.to), force: args.force, ..RewriteRequest::default() };
            return objects.rewrite(context, request, &args.writing, args.output).await;
        }
    };
    let version = context.scheduler_version.unwrap_or_else(|| assume_reader(context, Some(args.to)));
    let readable = if args.force { Ok(()) } else { rewrite::check_readable(args.to, version) };
    let key = format!("{}.yaml", args.policy_group);
    let usable = readable.and_then(|()| rewrite::usable(&file.text, version));
    let refusal = |obstacle: Obstacle| Error::refused(obstacle.to_string()).about(file.name());
    let judgement = usable.map_err(refusal)?;
    let is_harmful = |warning: &&Warning| warning.effect.is_unsafe() || warning.effect.is_quantity_in_bytes();
    if !args.force
        && let Some(Warning { effect, problem }) = judgement.warnings.iter().find(is_harmful)
    {
        let why = format!("{problem}. {}", effect.consequence(version).trim_end_matches('.'));
        return Err(Error::refused(why).about(file.name()).hint("--force encodes it anyway"));
    }

    let destination = if args.standalone { None } else { destination(context).await? };
    let live = destination.as_ref().and_then(|it| it.config_map.as_ref());
    let mut manifest =
        yunikorn::manifest(&file.text, &key, args.to, live).map_err(Obstacle::Unstorable).map_err(refusal)?;
    // With its namespace in it, kubectl will not apply it over a ConfigMap that was not read.
    if let Some(namespace) = destination.map(|it| it.namespace).or_else(|| context.cluster.namespace.clone()) {
        manifest["metadata"]["namespace"] = namespace.into();
    }
    print_manifest(context, &manifest, args.output)
}

/// Where the manifest is to be applied, and what it would be written over.
struct Destination {
    namespace: String,
    config_map: Option<Object>,
}

async fn destination(context: &Context) -> Result<Option<Destination>> {
    if !context.cluster.names_a_cluster() {
        context.printer.warn("there is no kubeconfig, so this manifest lacks any other keys that the ConfigMap has");
        return Ok(None);
    }
    read_destination(context).await.map(Some).map_err(|error| {
        error
            .about("the live ConfigMap, whose other keys an apply must keep, was not read")
            .hint("name the scheduler's namespace with -n, or do without those keys with --standalone")
    })
}

async fn read_destination(context: &Context) -> Result<Destination> {
    let namespace = match &context.cluster.namespace {
        Some(given) => given.clone(),
        None => Objects::on_cluster(context).await?.subject.namespace,
    };
    let id = Kind::CONFIG_MAP.named(&namespace, Tier::Configs.name());
    let mut source = Source::from_cluster(context.connect().await?, None);
    let config_map = source.read(|view| view.get(&id).known()).await??;
    Ok(Destination { namespace, config_map })
}

pub fn encodings() -> impl TypedValueParser<Value = Encoding> {
    PossibleValuesParser::new(Encoding::VARIANTS).try_map(|name| name.parse::<Encoding>())
}
