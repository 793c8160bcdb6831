//! Where a `scheduler` command gets its config.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::analysis::controller::{Controller, Scope};
use crate::base::error::{Error, Result};
use crate::cli::Context;
use crate::files::{self, Contents, yaml};
use crate::snapshot::{ObjectRef, Unread};
use crate::source::Source;
use crate::yunikorn::encoding::MAX_TEXT;
use crate::yunikorn::queues::{self, Judgement, OverLimit};
use crate::yunikorn::scheduler::Scheduler;
use crate::yunikorn::{Version, YuniKorn};

#[derive(clap::Args)]
pub struct Input {
    /// Read a plain queue config, or manifests that hold the ConfigMaps, instead of a cluster; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub enum Opened {
    Text(TextFile),
    Objects(Box<Objects>),
}

/// A queue config by itself, byte for byte.
pub struct TextFile {
    pub path: PathBuf,
    pub text: Vec<u8>,
}

/// One scheduler, in manifests or on a cluster.
pub struct Objects {
    pub source: Source,
    pub subject: ObjectRef,
    pub controller: YuniKorn,
    /// Whether the manifests left the namespace to whoever applies them.
    pub lack_namespace: bool,
}

impl Input {
    pub async fn open(&self, context: &Context) -> Result<Opened> {
        let given = context.cluster.namespace.clone();
        let fallback = given.as_deref().unwrap_or("default");
        let mut lack_namespace = false;
        let source = match &self.files[..] {
            [] => Source::from_cluster(context.connect().await?, None),
            [path] if !path.is_dir() => {
                let bytes = files::read_bytes(path, MAX_TEXT)?;
                let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
                if !is_manifest(&text) {
                    return Ok(Opened::Text(TextFile { path: path.clone(), text: bytes }));
                }
                let is_placed = |document: &serde_json::Value| {
                    document["metadata"]["namespace"].is_string() || document["items"].is_array()
                };
                lack_namespace =
                    given.is_none() && !yaml::Reader::default().documents(&text).iter().flatten().any(is_placed);
                Source::from_files(Contents::parse(path, &text, fallback)?.into_snapshot(None), &context.printer)
            }
            paths => Source::from_files(Contents::read(paths, fallback)?.into_snapshot(None), &context.printer),
        };
        let namespace = source.cluster().map(|cluster| cluster.namespace().to_owned()).or(given);
        self.find(source, context.controllers().yunikorn, namespace, lack_namespace)
            .await
            .map(|objects| Opened::Objects(Box::new(objects)))
    }

    async fn find(
        &self,
        mut source: Source,
        controller: YuniKorn,
        namespace: Option<String>,
        lack_namespace: bool,
    ) -> Result<Objects> {
        let scope = Scope { namespace, labels: String::new() };
        let survey = source.read(|view| controller.survey(view, &scope)).await?;
        let unread =
            survey.unread.iter().find(|(_, why)| !matches!(why, Unread::NotInFiles(_))).map(|(_, why)| why.to_string());
        let wanted = "no yunikorn-configs, yunikorn-defaults or scheduler Deployment";
        match Vec::from_iter(survey.subjects).as_slice() {
            [subject] => Ok(Objects { source, subject: subject.clone(), controller, lack_namespace }),
            [] => Err(Error::input(
                unread.or_else(|| source.snapshot().skipped.first().map(Error::to_string)).unwrap_or_else(|| {
                    match &scope.namespace {
                        Some(namespace) if self.files.is_empty() => {
                            format!("namespace {namespace} has {wanted}; name the scheduler's with -n")
                        }
                        Some(namespace) => {
                            format!("{}: holds {wanted} in namespace {namespace}", files::names(&self.files))
                        }
                        None => format!("{}: holds {wanted}", files::names(&self.files)),
                    }
                }),
            )),
            several => {
                let places: Vec<_> = several.iter().map(ObjectRef::place).collect();
                Err(Error::usage(format!("there are several schedulers ({})", places.join(", ")))
                    .hint("choose one with -n"))
            }
        }
    }
}

impl TextFile {
    pub fn name(&self) -> String {
        files::name(&self.path)
    }

    pub fn judge(&self, version: Version) -> Result<Judgement> {
        queues::judge(&self.text, version).map_err(|limit| over_limit(&self.name(), limit))
    }
}

impl Objects {
    pub async fn scheduler(&mut self) -> Result<Scheduler> {
        let (controller, subject) = (self.controller, &self.subject);
        self.source.read(|view| controller.read(view, subject)).await?
    }
}

pub fn over_limit(origin: &str, limit: OverLimit) -> Error {
    Error::input(format!("{origin}: {limit}"))
}

/// Tells by a glance, since a queue config may be large and need not parse.
fn is_manifest(text: &str) -> bool {
    static API_VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m-u)(^[ -]*|[{,]\s*)["']?apiVersion["']?\s*:"#).expect("a valid pattern"));
    text.contains("apiVersion") && text.contains("metadata") && API_VERSION.is_match(text)
}
