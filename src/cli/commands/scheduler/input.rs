//! Where a `scheduler` command gets its config.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::analysis::command::Command;
use crate::analysis::controller::{Controller, Scope};
use crate::base::error::{Error, Result};
use crate::base::words::some_of;
use crate::cli::Context;
use crate::files::{self, Contents, yaml};
use crate::snapshot::{ObjectRef, Unread};
use crate::source::Source;
use crate::yunikorn::encoding::MAX_TEXT;
use crate::yunikorn::layers::Tier;
use crate::yunikorn::queues::{self, Judgement, OverLimit};
use crate::yunikorn::rest::Rest;
use crate::yunikorn::scheduler::Scheduler;
use crate::yunikorn::{USUAL_NAMESPACE, Version, YuniKorn};

const WANTED: &str = "no yunikorn-configs, yunikorn-defaults or scheduler Deployment";

#[derive(clap::Args)]
pub struct Input {
    /// Read a plain queue config, the chart's values, or manifests that hold the ConfigMaps, instead of a cluster; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    pub files: Vec<PathBuf>,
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
            [] => return Ok(Opened::Objects(Box::new(Objects::on_cluster(context).await?))),
            [path] if !path.is_dir() => {
                let bytes = files::read_bytes(path, MAX_TEXT)?;
                let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
                let text = rendered_values(&text).map_or(text, Into::into);
                if !is_manifest(&text) {
                    return Ok(Opened::Text(TextFile { path: path.clone(), text: bytes }));
                }
                let is_placed =
                    |document: &Value| document["metadata"]["namespace"].is_string() || document["items"].is_array();
                lack_namespace =
                    given.is_none() && !yaml::Reader::default().documents(&text).iter().flatten().any(is_placed);
                Source::from_files(Contents::parse(path, &text, fallback)?.into_snapshot(None), &context.printer)
            }
            paths => Source::from_files(Contents::read(paths, fallback)?.into_snapshot(None), &context.printer),
        };
        let origin = files::names(&self.files);
        let wanted = match &given {
            Some(namespace) => format!("{origin}: holds {WANTED} in namespace {namespace}"),
            None => format!("{origin}: holds {WANTED}"),
        };
        let objects = Objects::find(source, context, &[given], wanted).await?;
        Ok(Opened::Objects(Box::new(Objects { lack_namespace, ..objects })))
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
    /// Without `-n`, the scheduler in the context's namespace, or else the one that the cluster has.
    pub async fn on_cluster(context: &Context) -> Result<Self> {
        let cluster = context.connect().await?;
        let namespace = cluster.namespace().to_owned();
        let (places, wanted) = match context.cluster.namespace {
            Some(_) => (vec![Some(namespace.clone())], format!("namespace {namespace} has {WANTED}")),
            None => (
                vec![Some(namespace), None, Some(USUAL_NAMESPACE.to_owned())],
                format!("the cluster has {WANTED} where you may look; name the scheduler's namespace with -n"),
            ),
        };
        Self::find(Source::from_cluster(cluster, None), context, &places, wanted).await
    }

    /// The scheduler in the first of these places that has one. `None` is every namespace.
    async fn find(mut source: Source, context: &Context, places: &[Option<String>], wanted: String) -> Result<Self> {
        let controller = context.controllers().yunikorn;
        let mut unread = None;
        for namespace in places {
            let scope = Scope { namespace: namespace.clone(), labels: String::new() };
            let survey = source.read(|view| controller.survey(view, &scope)).await?;
            let gap = survey.unread.iter().map(|(_, why)| why).find(|why| !matches!(why, Unread::NotInFiles(_)));
            match Vec::from_iter(survey.subjects).as_slice() {
                [subject] => return Ok(Self { source, subject: subject.clone(), controller, lack_namespace: false }),
                // The scheduler that is meant may be here, so the search must not go on to another.
                [] if let Some(why @ (Unread::Failed(_) | Unread::TimedOut(_))) = gap => {
                    return Err(why.clone().into());
                }
                [] => unread = unread.or(gap.map(Unread::to_string)),
                several => {
                    let places: Vec<_> = several.iter().map(ObjectRef::place).collect();
                    let error = Error::usage(format!("there are several schedulers ({})", some_of(&places)));
                    return Err(error.hint("choose one with -n"));
                }
            }
        }
        Err(Error::input(unread.or_else(|| source.snapshot().skipped.first().map(Error::to_string)).unwrap_or(wanted)))
    }

    /// Asks the running scheduler.
    pub async fn ask<T>(&mut self, question: impl Fn(&Rest) -> Result<T, Unread>) -> Result<T> {
        let subject = &self.subject;
        let answer = self.source.read(|view| question(&Rest::new(view, &subject.namespace))).await?;
        answer.map_err(|why| self.unasked(&why))
    }

    pub fn unasked(&self, why: &Unread) -> Error {
        let diagnose = Command::plugin("diagnose", &self.subject).line(&[]);
        Error::unread(format!("the scheduler could not be asked: {why}"))
            .hint(format!("{diagnose} says whether it is down"))
    }

    pub async fn scheduler(&mut self) -> Result<Scheduler> {
        self.source.read(|view| self.controller.read(view, &self.subject)).await?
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

/// The ConfigMap that the chart makes of a values file, if the text is one.
fn rendered_values(text: &str) -> Option<String> {
    const KEY: &str = "yunikornDefaults";
    let documents = text.contains(KEY).then(|| yaml::Reader::default().documents(text))?;
    let defaults = documents.iter().flatten().find_map(|document| document.get(KEY)?.as_object())?;
    let quoted = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let data: Value = defaults.iter().map(|(key, value)| (key, quoted(value))).collect();
    Some(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": Tier::Defaults.name()}, "data": data})
            .to_string(),
    )
}
