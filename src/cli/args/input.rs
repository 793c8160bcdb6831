//! The subjects that a selection turns out to hold, and what of it could not be read.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::reach::Reach;
use super::target::Target;
use crate::analysis::controller::{Controller, Scope};
use crate::analysis::diagnosis::{Diagnosis, Verdict};
use crate::base::error::{Error, Result};
use crate::cli::Exit;
use crate::snapshot::{Depth, Kind, NotChecked, Object, ObjectRef, Saved, Unread, View};
use crate::source::{ObservationLimits, Source};
use crate::terminal::Printer;

/// Whether a report shows advice. Checking that takes a plan for each command that it names.
#[derive(Clone, Copy)]
pub enum Remedies {
    Shown,
    Hidden,
}

/// A selection whose cluster is connected, or whose files are read.
pub struct Input {
    pub source: Source,
    pub printer: Rc<Printer>,
    pub scope: Scope,
    pub targets: Vec<Target>,
    /// The files' names, if the source is files.
    pub origin: Option<String>,
    /// The context, if it is one of several.
    pub context: Option<String>,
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
    pub controller: &'a dyn Controller,
}

impl<T> Found<T> {
    pub fn only_job(&self) -> Result<&T> {
        match &self.items[..] {
            [only] => Ok(only),
            _ => Err(Error::usage("this command takes one job").hint("name it")),
        }
    }
}

/// What a search for subjects has turned up.
#[derive(Default)]
struct Search<'a> {
    subjects: Vec<Subject<'a>>,
    /// The kinds that could not be listed.
    unread: Vec<(Kind, Unread)>,
    /// Why a target led to no subject.
    errors: Vec<Error>,
}

impl Input {
    /// Jobs that are named are examined in depth, and so are files, where that costs nothing. A fleet needs `--deep`.
    pub fn set_reach(&mut self, reach: Reach) {
        let is_deep = reach.deep || self.source.cluster().is_none() || !self.is_fleet();
        self.source.set_depth(if is_deep { Depth::Deep } else { Depth::Fleet });
        self.source.set_shallow(reach.shallow);
    }

    pub fn is_fleet(&self) -> bool {
        self.targets.is_empty() || self.targets.iter().any(|target| matches!(target, Target::All(_)))
    }

    /// The subjects that the targets lead to, or with no target all that the controllers know.
    pub async fn subjects<'a>(&mut self, controllers: &[&'a dyn Controller]) -> Result<Found<Subject<'a>>> {
        if self.targets.is_empty()
            && self.scope.labels.is_empty()
            && let Some(saved) = self.source.snapshot().saved.clone()
        {
            return self.saved_subjects(saved, controllers);
        }
        let is_fleet = self.is_fleet();
        let search = |view: &View| {
            if is_fleet && view.depth() > Depth::Status {
                for controller in controllers {
                    controller.prefetch_fleet(view, &self.scope);
                }
            }
            let found = search(view, controllers, &self.scope, &self.targets);
            view.quote_nothing();
            found
        };
        let Search { mut subjects, unread, errors } = self.source.read(search).await?;
        let mut seen = BTreeSet::new();
        subjects.retain(|subject| seen.insert(subject.id.clone()));
        self.conclude(subjects, &unread, &errors)
    }

    /// The subjects that a snapshot was taken of. It also holds other objects, which were only read as evidence.
    fn saved_subjects<'a>(&self, saved: Saved, controllers: &[&'a dyn Controller]) -> Result<Found<Subject<'a>>> {
        let mut subjects = Vec::new();
        for id in saved.subjects {
            if self.scope.namespace.as_ref().is_some_and(|namespace| *namespace != id.namespace) {
                continue;
            }
            if let Some(&controller) = controllers.iter().find(|controller| controller.kinds().contains(&id.kind)) {
                subjects.push(Subject { id, controller });
            }
        }
        let found = self.conclude(subjects, &[], &[])?;
        Ok(Found { not_checked: saved.not_checked, ..found })
    }

    pub async fn diagnose(
        &mut self,
        subjects: &[Subject<'_>],
        patience: ObservationLimits,
        remedies: Remedies,
    ) -> Result<Vec<Diagnosis>> {
        let is_fleet = self.is_fleet();
        let prefetch = |view: &View, subject: &Subject| {
            if is_fleet {
                subject.controller.prefetch_member(view, &subject.id);
            }
        };
        let diagnose = |view: &View, subject: &Subject| {
            let diagnosis = match remedies {
                Remedies::Shown => subject.controller.diagnose(view, &subject.id),
                Remedies::Hidden => subject.controller.assess(view, &subject.id),
            };
            if diagnosis.verdict() == Verdict::Healthy && diagnosis.findings.is_empty() {
                view.quote_nothing();
            }
            diagnosis
        };
        let diagnoses = self.source.observe_each(subjects, patience, prefetch, diagnose).await?;
        self.printer.spare_images(diagnoses.iter().flat_map(|it| it.running_image.iter().chain(&it.wanted_image)));
        Ok(diagnoses)
    }

    /// Fails if nothing was found and something could not be read; otherwise reports the gaps and goes on.
    pub fn conclude<T>(&self, items: Vec<T>, unread: &[(Kind, Unread)], errors: &[Error]) -> Result<Found<T>> {
        if items.is_empty() {
            if let Some(error) = self.why_nothing_was_found(unread, errors) {
                return Err(error);
            }
            let place = self.scope.namespace.as_ref().map(|namespace| format!(" in {namespace} namespace"));
            let context = self.context.as_ref().map(|context| format!(" on {context}"));
            let message = format!("No resources found{}{}.", place.unwrap_or_default(), context.unwrap_or_default());
            self.printer.status(&message);
        }

        let mut not_checked: Vec<_> = errors.iter().map(|error| NotChecked::new("a target", error)).collect();
        let skipped = &self.source.snapshot().skipped;
        not_checked.extend(skipped.iter().map(|reason| NotChecked::new("part of the input", reason)));
        for failure in &not_checked {
            self.printer.warn(&failure.why);
        }
        let mut exit = if not_checked.is_empty() { Exit::Fine } else { Exit::Failed };
        for (kind, why) in unread.iter().filter(|(_, why)| may_hide_subjects(why)) {
            not_checked.push(NotChecked::new(format!("every {}", kind.name), why));
            if matches!(why, Unread::Failed(_) | Unread::TimedOut(_)) {
                exit = Exit::Failed;
            }
        }
        Ok(Found { items, not_checked, exit })
    }

    /// `None` if a cluster was read, and simply has nothing.
    fn why_nothing_was_found(&self, unread: &[(Kind, Unread)], errors: &[Error]) -> Option<Error> {
        if let Some(error) = errors.first().or(self.source.snapshot().skipped.first()) {
            return Some(error.clone());
        }
        let reasons = || unread.iter().map(|(_, why)| why);
        let not_installed = reasons().find(|why| matches!(why, Unread::NotInstalled(_)));
        if let Some(why) = reasons().find(|why| may_hide_subjects(why)).or(not_installed) {
            return Some(why.clone().into());
        }
        let mut words = vec![format!("{}: holds no object that this command works on", self.origin.as_ref()?)];
        if let Some(namespace) = &self.scope.namespace {
            words.push(format!("in namespace {namespace}"));
        }
        if !self.scope.labels.is_empty() {
            words.push(format!("with labels {}", self.scope.labels));
        }
        Some(Error::input(words.join(" ")))
    }
}

fn may_hide_subjects(why: &Unread) -> bool {
    !matches!(why, Unread::NotInFiles(_) | Unread::NotInstalled(_))
}

fn search<'a>(view: &View, controllers: &[&'a dyn Controller], scope: &Scope, targets: &[Target]) -> Search<'a> {
    let mut found = Search::default();
    if targets.is_empty() {
        for &controller in controllers {
            let survey = controller.survey(view, scope);
            found.subjects.extend(survey.subjects.into_iter().map(|id| Subject { id, controller }));
            found.unread.extend(survey.unread);
        }
    }
    for target in targets {
        match subjects_of(view, controllers, scope, target) {
            Ok(subjects) => found.subjects.extend(subjects),
            Err(error) => found.errors.push(error),
        }
    }
    found
}

fn subjects_of<'a>(
    view: &View,
    controllers: &[&'a dyn Controller],
    scope: &Scope,
    target: &Target,
) -> Result<Vec<Subject<'a>>> {
    if let Target::Named(kinds, name) = target
        && let Some(namespace) = &scope.namespace
    {
        for kind in kinds {
            for controller in controllers.iter().filter(|controller| controller.kinds().contains(kind)) {
                controller.prefetch(view, &kind.named(namespace, name));
            }
        }
    }
    let objects = target.objects(view, scope).map_err(|mut error| {
        let absent = target.absent(view, scope);
        error.hints.extend(controllers.iter().flat_map(|controller| controller.hints_if_gone(view, &absent)));
        error
    })?;
    let mut subjects = Vec::new();
    for object in objects {
        match subject_of(view, controllers, &object) {
            Some(subject) => subjects.push(subject),
            None if matches!(target, Target::All(_)) => {}
            None => return Err(has_no_controller(object.id())),
        }
    }
    Ok(subjects)
}

fn subject_of<'a>(view: &View, controllers: &[&'a dyn Controller], object: &Object) -> Option<Subject<'a>> {
    controllers.iter().find_map(|&controller| Some(Subject { id: controller.subject_of(view, object)?, controller }))
}

fn has_no_controller(id: &ObjectRef) -> Error {
    let error = Error::input(format!("{id} belongs to no controller that this command knows"));
    if id.kind == Kind::POD { error.hint("it explains pods whose schedulerName is yunikorn") } else { error }
}
