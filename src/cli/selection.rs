//! Which objects a command works on, and where they come from.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::target::{self, Target};
use super::{Context, Exit, any_kind};
use crate::cluster::Cluster;
use crate::domain::{Domain, Scope};
use crate::error::{Error, Result};
use crate::finding::{Diagnosis, NotChecked};
use crate::snapshot::files::{self, Contents};
use crate::snapshot::{Kind, ObjectRef, Unread, View, selector};
use crate::source::Source;
use crate::time::Timestamp;
use crate::{flink, terminal};

#[derive(Debug, clap::Args)]
pub struct Selection {
    /// NAME, TYPE, TYPE NAME or TYPE/NAME. A bare name is a FlinkBlueGreenDeployment, else a FlinkDeployment
    #[arg(value_name = "TARGET")]
    pub targets: Vec<String>,
    /// Read this file or folder, or - for standard input, instead of a cluster; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "FILE", conflicts_with = "targets")]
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

pub fn checked_selector(text: &str) -> Result<String, String> {
    selector::parse(text).map(|_| text.to_owned())
}

pub fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    if text == "now" {
        Ok(Timestamp::now())
    } else {
        text.parse().map_err(|_| "expected \"now\" or a time such as 2026-12-25T03:10:00Z")
    }
}

/// A selection, opened.
pub struct Input {
    pub source: Source,
    pub scope: Scope,
    pub targets: Vec<Target>,
    /// The files' names, if the source is files.
    origin: Option<String>,
}

/// What a selection turned out to hold.
pub struct Found<T> {
    pub items: Vec<T>,
    pub not_checked: Vec<NotChecked>,
    /// `Failed` if something that was asked for could not be read.
    pub exit: Exit,
}

pub struct Subject<'a> {
    pub id: ObjectRef,
    pub domain: &'a dyn Domain,
}

impl Selection {
    pub async fn open(&self, context: &Context, kinds: &[Kind]) -> Result<Input> {
        let targets = target::parse(&self.targets, kinds, flink::BARE_NAME_KINDS)?;
        let targets = self.checked(targets)?;
        Ok(Input { targets, ..self.connect(context).await? })
    }

    /// As [`Self::open`], but a target may also be of any type that the server has.
    pub async fn open_any(&self, context: &Context, kinds: &[Kind]) -> Result<Input> {
        let mut input = self.connect(context).await?;
        input.targets = self.checked(any_kind::parse(&mut input, &self.targets, kinds).await?)?;
        Ok(input)
    }

    fn checked(&self, targets: Vec<Target>) -> Result<Vec<Target>> {
        if targets.iter().any(|target| matches!(target, Target::Named(..)))
            && (self.all_namespaces || self.selector.is_some())
        {
            return Err(Error::new("a name cannot be combined with -A or -l"));
        }
        Ok(targets)
    }

    async fn connect(&self, context: &Context) -> Result<Input> {
        let given = context.cluster.namespace.clone();
        let (source, namespace, origin) = if self.files.is_empty() {
            let cluster = Cluster::connect(&context.cluster).await?;
            let namespace = cluster.namespace().to_owned();
            (Source::from_cluster(cluster, self.at), Some(namespace), None)
        } else {
            let contents = Contents::read(&self.files, given.as_deref().unwrap_or("default"))?;
            (Source::from_files(contents.into_snapshot(self.at)), given, Some(files::names(&self.files)))
        };
        let scope = Scope {
            namespace: namespace.filter(|_| !self.all_namespaces),
            labels: self.selector.clone().unwrap_or_default(),
        };
        Ok(Input { source, scope, targets: Vec::new(), origin })
    }
}

impl Input {
    /// The subjects that the targets lead to, or with no target all that the domains know.
    pub async fn subjects<'a>(&mut self, domains: &[&'a dyn Domain]) -> Result<Found<Subject<'a>>> {
        if let Some(saved) = self.source.snapshot().saved.clone().filter(|_| self.scope.labels.is_empty()) {
            let in_scope =
                |id: &ObjectRef| self.scope.namespace.as_ref().is_none_or(|namespace| *namespace == id.namespace);
            let subject = |id: ObjectRef| {
                Some(Subject { domain: *domains.iter().find(|domain| domain.kinds().contains(&id.kind))?, id })
            };
            let found =
                self.conclude(saved.subjects.into_iter().filter(in_scope).filter_map(subject).collect(), &[], &[])?;
            return Ok(Found { not_checked: saved.not_checked, ..found });
        }
        let (scope, targets) = (&self.scope, &self.targets);
        let (mut subjects, unread, errors) = self
            .source
            .read(|view| {
                let (mut subjects, mut unread, mut errors) = (Vec::new(), Vec::new(), Vec::new());
                for &domain in domains.iter().filter(|_| targets.is_empty()) {
                    let survey = domain.survey(view, scope);
                    subjects.extend(survey.subjects.into_iter().map(|id| Subject { id, domain }));
                    unread.extend(survey.unread);
                }
                for target in targets {
                    match subjects_of(view, domains, scope, target) {
                        Ok(found) => subjects.extend(found),
                        Err(error) => errors.push(error),
                    }
                }
                (subjects, unread, errors)
            })
            .await?;
        let mut seen = BTreeSet::new();
        subjects.retain(|subject| seen.insert(subject.id.clone()));
        self.conclude(subjects, &unread, &errors)
    }

    pub async fn diagnose(&mut self, subjects: &[Subject<'_>], patience: Duration) -> Result<Vec<Diagnosis>> {
        self.source.observe_each(subjects, patience, |view, subject| subject.domain.diagnose(view, &subject.id)).await
    }

    /// Fails if nothing was found and something could not be read; otherwise reports the gaps and goes on.
    pub fn conclude<T>(&self, items: Vec<T>, unread: &[(Kind, Unread)], errors: &[Error]) -> Result<Found<T>> {
        let skipped = &self.source.snapshot().skipped;
        let gaps: Vec<_> =
            unread.iter().filter(|(_, why)| !matches!(why, Unread::NotInFiles(_) | Unread::NotInstalled(_))).collect();
        if items.is_empty() {
            let not_installed = unread.iter().find(|(_, why)| matches!(why, Unread::NotInstalled(_)));
            let reason = (errors.first().map(Error::to_string))
                .or_else(|| skipped.first().cloned())
                .or_else(|| gaps.first().copied().or(not_installed).map(|(_, why)| why.to_string()))
                .or_else(|| {
                    Some(format!(
                        "{}: holds no object that this command works on{}",
                        self.origin.as_ref()?,
                        self.narrowing()
                    ))
                });
            if let Some(reason) = reason {
                return Err(Error::new(reason));
            }
            let place = self.scope.namespace.as_ref().map(|namespace| format!(" in {namespace} namespace"));
            terminal::status(&format!("No resources found{}.", place.unwrap_or_default()));
        }
        let failures = errors.iter().map(|error| ("a target", error.to_string()));
        let failures = failures.chain(skipped.iter().map(|reason| ("part of the input", reason.clone())));
        let mut not_checked: Vec<_> = failures.map(|(what, why)| NotChecked { what: what.to_owned(), why }).collect();
        for failure in &not_checked {
            terminal::warn(&failure.why);
        }
        let failed = !not_checked.is_empty() || gaps.iter().any(|(_, why)| matches!(why, Unread::Failed(_)));
        not_checked.extend(gaps.iter().map(|(kind, why)| NotChecked::new(format!("every {}", kind.name), why)));
        Ok(Found { items, not_checked, exit: if failed { Exit::Failed } else { Exit::Fine } })
    }

    fn narrowing(&self) -> String {
        let namespace = self.scope.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}"));
        let labels =
            Some(&self.scope.labels).filter(|labels| !labels.is_empty()).map(|labels| format!(" with labels {labels}"));
        namespace.into_iter().chain(labels).collect()
    }
}

fn subjects_of<'a>(
    view: &View,
    domains: &[&'a dyn Domain],
    scope: &Scope,
    target: &Target,
) -> Result<Vec<Subject<'a>>> {
    if let (Target::Named(kinds, name), Some(namespace)) = (target, &scope.namespace) {
        for kind in kinds {
            let owners = domains.iter().filter(|domain| domain.kinds().contains(kind));
            owners.for_each(|domain| domain.prefetch(view, &kind.named(namespace, name)));
        }
    }
    let mut subjects = Vec::new();
    for object in target.objects(view, scope)? {
        match domains.iter().find_map(|&domain| Some(Subject { id: domain.subject_of(view, &object)?, domain })) {
            Some(subject) => subjects.push(subject),
            None if matches!(target, Target::All(_)) => {}
            None => {
                return Err(Error::new(format!("{} belongs to no controller that this command knows", object.id())));
            }
        }
    }
    Ok(subjects)
}
