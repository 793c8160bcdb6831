//! Where a `scheduler` command gets its config, and how it puts one back.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::cli::repair::{Format, finish};
use crate::cli::{Context, Exit};
use crate::cluster::Cluster;
use crate::domain::{Domain, Scope};
use crate::error::{Error, Result};
use crate::plan::Step;
use crate::repair::{self, Engine, Job};
use crate::report::{self, Encoding};
use crate::snapshot::files::{self, Contents};
use crate::snapshot::{ObjectRef, Unread, View, yaml};
use crate::source::Source;
use crate::terminal;
use crate::yunikorn::encoding::{self, MAX_TEXT};
use crate::yunikorn::queues::{self, Judgement, OverLimit};
use crate::yunikorn::rewrite::Request;
use crate::yunikorn::scheduler::{Basis, Scheduler};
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
    pub domain: YuniKorn,
    /// Whether the manifests left the namespace to whoever applies them.
    lack_namespace: bool,
}

impl Input {
    pub async fn open(&self, context: &Context) -> Result<Opened> {
        let given = context.cluster.namespace.clone();
        let fallback = given.as_deref().unwrap_or("default");
        let mut lack_namespace = false;
        let source = match &self.files[..] {
            [] => Source::from_cluster(Cluster::connect(&context.cluster).await?, None),
            [path] if !path.is_dir() => {
                let bytes = read(path)?;
                let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
                if !is_manifest(&text) {
                    return Ok(Opened::Text(TextFile { path: path.clone(), text: bytes }));
                }
                let is_placed = |document: &serde_json::Value| {
                    document["metadata"]["namespace"].is_string() || document["items"].is_array()
                };
                lack_namespace = given.is_none() && !yaml::documents(&text).iter().flatten().any(is_placed);
                Source::from_files(Contents::parse(path, &text, fallback)?.into_snapshot(None))
            }
            paths => Source::from_files(Contents::read(paths, fallback)?.into_snapshot(None)),
        };
        let namespace = source.cluster().map(|cluster| cluster.namespace().to_owned()).or(given);
        self.find(source, context.domains().yunikorn, namespace, lack_namespace)
            .await
            .map(|objects| Opened::Objects(Box::new(objects)))
    }

    async fn find(
        &self,
        mut source: Source,
        domain: YuniKorn,
        namespace: Option<String>,
        lack_namespace: bool,
    ) -> Result<Objects> {
        let scope = Scope { namespace, labels: String::new() };
        let survey = source.read(|view| domain.survey(view, &scope)).await?;
        let unread =
            survey.unread.iter().find(|(_, why)| !matches!(why, Unread::NotInFiles(_))).map(|(_, why)| why.to_string());
        let wanted = "no yunikorn-configs, yunikorn-defaults or scheduler Deployment";
        match Vec::from_iter(survey.subjects).as_slice() {
            [subject] => Ok(Objects { source, subject: subject.clone(), domain, lack_namespace }),
            [] => Err(Error::new(unread.or_else(|| source.snapshot().skipped.first().cloned()).unwrap_or_else(|| {
                match &scope.namespace {
                    Some(namespace) if self.files.is_empty() => {
                        format!("namespace {namespace} has {wanted}; name the scheduler's with -n")
                    }
                    Some(namespace) => {
                        format!("{}: holds {wanted} in namespace {namespace}", files::names(&self.files))
                    }
                    None => format!("{}: holds {wanted}", files::names(&self.files)),
                }
            }))),
            several => {
                let places: Vec<_> = several.iter().map(ObjectRef::place).collect();
                Err(Error::new(format!("there are several schedulers ({}); choose one with -n", places.join(", "))))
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
        let (domain, subject) = (self.domain, &self.subject);
        self.source.read(|view| domain.read(view, subject)).await?.map_err(Error::new)
    }

    /// On a cluster this is a repair. For manifests it prints the ConfigMap as it would become.
    pub async fn rewrite(
        mut self,
        context: &Context,
        request: Request,
        writing: &repair::Flags,
        output: Option<Encoding>,
    ) -> Result<Exit> {
        if self.source.cluster().is_none() {
            return self.print_rewritten(context, request, output).await;
        }
        let (domain, subject, voice) = (self.domain, &self.subject, context.voice());
        let job = Job {
            plan: &|view| domain.plan_rewrite(view, subject, request),
            diagnose: &|view| domain.diagnose(view, subject),
            undoes: None,
        };
        let attempt = Engine { flags: writing, voice: &voice, stdout_is_data: output.is_some() }
            .run(&mut self.source, &job)
            .await?;
        finish(
            &voice,
            &[attempt],
            output.map(|encoding| if encoding == Encoding::Json { Format::Json } else { Format::Yaml }),
        )
    }

    async fn print_rewritten(mut self, context: &Context, request: Request, output: Option<Encoding>) -> Result<Exit> {
        let mut scheduler = self.scheduler().await?;
        if matches!(scheduler.basis, Basis::Assumed(_)) {
            self.domain.version = Some(assume_reader(request.encoding));
            scheduler = self.scheduler().await?;
        }
        let plan = self.source.read(|view: &View| self.domain.plan_rewrite(view, &self.subject, request)).await?;
        report::plan::page(&context.voice(), &plan, report::plan::Commands::Hidden).print_to_stderr();
        let unchanged = || scheduler.config_maps.objects.get(&scheduler.merged.layers.intended()?.slot.tier).cloned();
        let result = plan.steps.first().map_or_else(unchanged, Step::result);
        let Some(object) = result.filter(|_| plan.refusals.is_empty()) else { return Ok(Exit::Found) };
        let mut manifest = object.value().clone();
        if let Some(fields) = manifest.as_object_mut() {
            fields.retain(|_, section| section.as_object().is_none_or(|keys| !keys.is_empty()));
        }
        if self.lack_namespace {
            json_patch::merge(&mut manifest, &serde_json::json!({"metadata": {"namespace": null}}));
        }
        print_manifest(&manifest, output)
    }
}

/// A manifest is written for no cluster in particular, so it is judged for a release that can read it.
pub fn assume_reader(encoding: Option<encoding::Encoding>) -> Version {
    let version = if encoding.is_none_or(|encoding| encoding.is_read_by(Version::CURRENT)) {
        Version::CURRENT
    } else {
        Version::V1_4
    };
    let readers = encoding.map(|encoding| format!(" The {encoding} encoding is read by {}.", encoding.readers()));
    terminal::status(&format!(
        "Checked for YuniKorn {version}; --scheduler-version names another release.{}",
        readers.unwrap_or_default()
    ));
    version
}

pub fn print_manifest(manifest: &serde_json::Value, output: Option<Encoding>) -> Result<Exit> {
    terminal::print_data(&if output == Some(Encoding::Json) {
        format!("{manifest:#}\n")
    } else {
        yaml::to_string(manifest)?
    })?;
    Ok(Exit::Fine)
}

pub fn over_limit(origin: &str, limit: OverLimit) -> Error {
    Error::new(format!("{origin}: {limit}"))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = files::open(path)?.take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes);
    match read.map_err(|error| Error::new(format!("{}: {error}", files::name(path))))? {
        ..=MAX_TEXT => Ok(bytes),
        _ => Err(over_limit(&files::name(path), OverLimit::Size)),
    }
}

/// Tells by a glance, since a queue config may be large and need not parse.
fn is_manifest(text: &str) -> bool {
    static API_VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m-u)(^[ -]*|[{,]\s*)["']?apiVersion["']?\s*:"#).expect("a valid pattern"));
    text.contains("apiVersion") && text.contains("metadata") && API_VERSION.is_match(text)
}
