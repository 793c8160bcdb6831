//! Which objects a command works on, and where they come from.

use std::path::PathBuf;
use std::rc::Rc;

use super::any_kind;
use super::input::Input;
use super::manifest::Manifest;
use super::target::{self, Target};
use crate::analysis::controller::Scope;
use crate::base::error::{Error, Result};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::cli::Context;
use crate::files::{self, Contents};
use crate::flink;
use crate::snapshot::{Kind, selector};
use crate::source::Source;

/// An instant this close to now is meant as now.
const PRESENT: SignedDuration = SignedDuration::from_secs(5);

#[derive(Debug, clap::Args)]
pub struct Selection {
    /// NAME, TYPE, TYPE NAME or TYPE/NAME. A bare name is a Blue/Green deployment, a FlinkDeployment or a session job
    #[arg(value_name = "TARGET")]
    pub targets: Vec<String>,
    /// Read this file or folder, or - for standard input, instead of a cluster; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// Label selector, such as team=payments
    #[arg(short = 'l', long, value_parser = checked_selector)]
    pub selector: Option<String>,
    /// Time to judge by: an RFC 3339 instant, or "now" [default: the server's clock, or the newest time in the files]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub at: Option<Timestamp>,
}

pub fn checked_selector(text: &str) -> Result<String> {
    selector::parse(text).map(|_| text.to_owned())
}

pub fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    if text == "now" {
        Ok(Timestamp::now())
    } else {
        text.parse().map_err(|_| "expected \"now\" or a time such as 2026-12-25T03:10:00Z")
    }
}

impl Selection {
    /// For a command that takes neither files of live objects nor `--at`.
    pub fn on_cluster(targets: Vec<String>, all_namespaces: bool, selector: Option<String>) -> Self {
        Self { targets, files: Vec::new(), all_namespaces, selector, at: None }
    }

    pub async fn open(&self, context: &Context, kinds: &[Kind]) -> Result<Input> {
        let targets = target::parse(&self.targets, kinds, flink::BARE_NAME_KINDS)?;
        let targets = self.checked(targets)?;
        Ok(Input { targets, ..self.connect(context).await? })
    }

    /// As [`Self::open`], but files that hold only manifests are handed back, and the source is then the cluster.
    pub async fn open_with_manifest(&self, context: &Context, kinds: &[Kind]) -> Result<(Input, Option<Manifest>)> {
        let targets = self.checked(target::parse(&self.targets, kinds, flink::BARE_NAME_KINDS)?)?;
        let mut contents = self.read_files(context)?;
        let manifest = contents.take_if(|contents| contents.holds_only_manifests());
        let manifest = manifest.map(|contents| Manifest::of(&self.files, contents)).transpose()?;
        Ok((Input { targets, ..self.connect_to(context, contents).await? }, manifest))
    }

    /// As [`Self::open`], but a target may also be of any type that the server has.
    pub async fn open_any(&self, context: &Context, kinds: &[Kind]) -> Result<Input> {
        let mut input = self.connect(context).await?;
        input.targets = self.checked(any_kind::parse(&mut input, &self.targets, kinds).await?)?;
        Ok(input)
    }

    fn checked(&self, targets: Vec<Target>) -> Result<Vec<Target>> {
        let has_name = targets.iter().any(|target| matches!(target, Target::Named(..)));
        if has_name && (self.all_namespaces || self.selector.is_some()) {
            return Err(Error::usage("a name cannot be combined with -A or -l"));
        }
        Ok(targets)
    }

    fn read_files(&self, context: &Context) -> Result<Option<Contents>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        Contents::read(&self.files, context.cluster.namespace.as_deref().unwrap_or("default")).map(Some)
    }

    async fn connect(&self, context: &Context) -> Result<Input> {
        self.connect_to(context, self.read_files(context)?).await
    }

    /// Without `files`, the source is the cluster.
    async fn connect_to(&self, context: &Context, files: Option<Contents>) -> Result<Input> {
        let (source, namespace, origin) = if let Some(contents) = files {
            let source = Source::from_files(contents.into_snapshot(self.at), &context.printer);
            (source, context.cluster.namespace.clone(), Some(files::names(&self.files)))
        } else {
            let cluster = context.connect().await?;
            let namespace = cluster.namespace().to_owned();
            if let Some(at) = self.at.filter(|at| at.duration_since(Timestamp::now()).abs() > PRESENT) {
                context.printer.warn(&format!(
                    "--at sets only the clock: these are the objects as they are now, not as of {}. For the past, give a snapshot with -f",
                    time::instant(at)
                ));
            }
            (Source::from_cluster(cluster, self.at), Some(namespace), None)
        };
        let scope = Scope {
            namespace: if self.all_namespaces { None } else { namespace },
            labels: self.selector.clone().unwrap_or_default(),
        };
        Ok(Input { source, printer: Rc::clone(&context.printer), scope, targets: Vec::new(), origin, context: None })
    }
}
