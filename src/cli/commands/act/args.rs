//! The flags of the actions, and the intent that they make.

use std::path::PathBuf;

use crate::analysis::intent::{Intent, ReleaseChoice, StateChoice, Verb};
use crate::base::error::{Error, Result};
use crate::cli::args::output::Output;
use crate::cli::args::selection::{Selection, checked_selector};
use crate::cli::args::writing::Writing;

/// What every action takes.
#[derive(clap::Args)]
#[command(mut_arg("timeout", |arg| arg.default_value("10m").help("How long to wait for a savepoint or a deletion, and then for the result; 0 means no limit")))]
pub struct Common {
    /// Look into the state directories, with your own credentials
    #[arg(long)]
    storage: bool,
    /// Output format
    #[arg(short, long)]
    pub output: Option<Output<OwnFormat>>,
    /// Vouch that the operator has restarted, where a refusal asks for that and its pods cannot be read
    #[arg(long, hide_short_help = true)]
    pub operator_restarted: bool,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OwnFormat {
    /// Write nothing, and print the change for Git
    Patch,
}

#[derive(clap::Args)]
pub struct One {
    /// NAME, TYPE NAME or TYPE/NAME. A bare name is a Blue/Green deployment, a FlinkDeployment or a session job
    #[arg(value_name = "TARGET", required = true)]
    targets: Vec<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subjects").args(["targets", "selector"]).multiple(true).required(true))]
pub struct Many {
    /// NAME, TYPE, TYPE NAME or TYPE/NAME. A bare name is a Blue/Green deployment, a FlinkDeployment or a
    /// session job
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Label selector, such as team=payments
    #[arg(short = 'l', long, value_parser = checked_selector)]
    selector: Option<String>,
    #[command(flatten)]
    common: Common,
}

/// For an action that may drop state.
#[derive(clap::Args)]
pub struct Stopping {
    #[command(flatten)]
    many: Many,
    /// Take no savepoint before state is dropped
    #[arg(long)]
    no_savepoint: bool,
}

#[derive(clap::Args)]
pub struct Suspend {
    #[command(flatten)]
    stopping: Stopping,
    /// Stop with a savepoint, whatever the job's upgrade mode is
    #[arg(long, conflicts_with = "no_savepoint")]
    savepoint: bool,
}

#[derive(clap::Args)]
pub struct Redeploying {
    /// Take no savepoint before state is dropped
    #[arg(long)]
    no_savepoint: bool,
    #[command(flatten)]
    one: One,
}

#[derive(clap::Args)]
#[command(mut_arg("targets", |arg| arg.required(false).required_unless_present("manifest")))]
pub struct Restore {
    /// The savepoint or checkpoint to start from, "latest", or "none" for no state
    #[arg(long, value_name = "PATH", value_parser = restore_point)]
    from: StateChoice,
    /// The manifest of a job that no longer exists, or - for standard input. Implies --storage
    #[arg(short = 'f', long = "filename", value_name = "MANIFEST")]
    manifest: Option<PathBuf>,
    /// For this start only, drop the state of operators that the job no longer has
    #[arg(long)]
    allow_non_restored_state: bool,
    #[command(flatten)]
    redeploying: Redeploying,
}

#[derive(clap::Args)]
pub struct Move {
    /// The manifest of the job that takes over, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "MANIFEST")]
    manifest: PathBuf,
    #[command(flatten)]
    one: One,
}

#[derive(clap::Args)]
pub struct Rollback {
    /// The state to go on with
    #[arg(long, value_enum)]
    state: State,
    /// The earlier manifest, or - for standard input [default: the previous spec, if the cluster still holds it]
    #[arg(short = 'f', long = "filename", value_name = "MANIFEST", conflicts_with = "image")]
    manifest: Option<PathBuf>,
    /// The earlier image, if nothing else has changed
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    image: Option<String>,
    /// With --state before-release: the savepoint, where the cluster does not tell which it is
    #[arg(long, value_name = "PATH", value_parser = restore_point)]
    from: Option<StateChoice>,
    #[command(flatten)]
    redeploying: Redeploying,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum State {
    /// Keep what the bad release wrote
    Current,
    /// Go back to the savepoint of the upgrade or cutover, and process everything since again
    BeforeRelease,
}

pub fn restore_point(text: &str) -> Result<StateChoice, &'static str> {
    let path = text.trim().trim_end_matches('/').trim_end_matches("/_metadata");
    match path {
        "latest" => Ok(StateChoice::Latest),
        "none" => Ok(StateChoice::Nothing),
        _ if path.starts_with('/') || path.contains(":/") => Ok(StateChoice::Path(path.to_owned())),
        _ => Err("expected \"latest\", \"none\" or a whole path, such as s3://state/savepoints/savepoint-1a2b3c-4d5e"),
    }
}

/// Any action's flags, in one shape.
pub struct ActionRequest {
    pub selection: Selection,
    pub takes_many: bool,
    pub common: Common,
    pub intent: Intent,
    pub manifest: Option<PathBuf>,
}

impl One {
    pub fn to(self, verb: Verb) -> ActionRequest {
        let many = Many { targets: self.targets, all_namespaces: false, selector: None, common: self.common };
        ActionRequest { takes_many: false, ..many.to(verb) }
    }
}

impl Many {
    pub fn to(self, verb: Verb) -> ActionRequest {
        let Self { targets, all_namespaces, selector, common } = self;
        let selection = Selection::on_cluster(targets, all_namespaces, selector);
        let intent = Intent { reads_storage: common.storage, ..Intent::to(verb) };
        ActionRequest { selection, takes_many: true, common, intent, manifest: None }
    }
}

impl Stopping {
    pub fn to(self, verb: Verb) -> ActionRequest {
        let mut request = self.many.to(verb);
        request.intent.allows_savepoint = !self.no_savepoint;
        request
    }
}

impl Redeploying {
    fn to(self, verb: Verb, state: StateChoice, release: Option<ReleaseChoice>) -> ActionRequest {
        let mut request = self.one.to(verb);
        request.intent.state = Some(state);
        request.intent.release = release;
        request.intent.allows_savepoint = !self.no_savepoint;
        request
    }
}

impl From<Suspend> for ActionRequest {
    fn from(args: Suspend) -> Self {
        let mut request = args.stopping.to(Verb::Suspend);
        request.intent.stops_with_savepoint = args.savepoint;
        request
    }
}

impl TryFrom<Move> for ActionRequest {
    type Error = Error;

    fn try_from(args: Move) -> Result<Self> {
        if args.one.common.output == Some(Output::Own(OwnFormat::Patch)) {
            let how = "commit `suspend --savepoint -o patch`, and then the new job with that savepoint as its initialSavepointPath";
            return Err(Error::usage("a move is two changes, and the second needs the result of the first").hint(how));
        }
        Ok(Self { manifest: Some(args.manifest), ..args.one.to(Verb::Move) })
    }
}

impl TryFrom<Restore> for ActionRequest {
    type Error = Error;

    fn try_from(Restore { from, manifest, allow_non_restored_state, redeploying }: Restore) -> Result<Self> {
        let starts_empty = from == StateChoice::Nothing;
        if starts_empty && allow_non_restored_state {
            return Err(Error::usage(
                "--from none restores no state, so --allow-non-restored-state has nothing to allow",
            ));
        }
        let switches_the_spec = allow_non_restored_state || (starts_empty && manifest.is_none());
        if switches_the_spec && redeploying.one.common.writing.no_wait {
            return Err(Error::usage(
                "this changes the spec for one start and has to wait to put it back, so it takes no --no-wait",
            ));
        }
        let mut request = redeploying.to(Verb::Restore, from, None);
        request.intent.may_skip_state = allow_non_restored_state;
        request.intent.reads_storage |= manifest.is_some();
        Ok(Self { manifest, ..request })
    }
}

impl TryFrom<Rollback> for ActionRequest {
    type Error = Error;

    fn try_from(Rollback { state, manifest, image, from, redeploying }: Rollback) -> Result<Self> {
        let state = match (state, from) {
            (State::Current, None) => StateChoice::Current,
            (State::BeforeRelease, None) => StateChoice::BeforeRelease,
            (State::BeforeRelease, Some(path @ StateChoice::Path(_))) => path,
            _ => return Err(Error::usage("--from takes a path here, and goes with --state before-release")),
        };
        Ok(Self { manifest, ..redeploying.to(Verb::Rollback, state, image.map(ReleaseChoice::Image)) })
    }
}
