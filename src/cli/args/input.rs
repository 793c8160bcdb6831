//! The subjects that a selection turns out to hold, and what of it could not be read.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::reach::Reach;
use super::target::Target;
use crate::analysis::controller::{Controller, Scope};
use crate::analysis::diagnosis::{Diagnosis, Verdict};
use crate::base::error::{Error, Result};
use crate::cli::Exit;
use crate::snapshot::{Depth, Kind, NotChecked, ObjectRef, Unread, View};
use crate::source::{Patience, Source};
use crate::terminal::Printer;

/// Whether a report shows advice. Checking that takes a plan for each command that it names.
#[derive(Clone, Copy)]
pub enum Remedies {
    Shown,
    Hidden,
}

/// A selection, opened.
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

impl Input {
    /// Has jobs examined beyond their status: named ones in depth, and a fleet's only with `--deep`.
    pub fn examine(&mut self, reach: Reach) {
        let is_free = self.source.cluster().is_none();
        self.source.set_depth(if reach.deep || is_free || !self.is_fleet() { Depth::Deep } else { Depth::Fleet });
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
            let in_scope =
                |id: &ObjectRef| self.scope.namespace.as_ref().is_none_or(|namespace| *namespace == id.namespace);
            let subject = |id: ObjectRef| {
                Some(Subject {
                    controller: *controllers.iter().find(|controller| controller.kinds().contains(&id.kind))?,
                    id,
                })
            };
            let found =
                self.conclude(saved.subjects.into_iter().filter(in_scope).filter_map(subject).collect(), &[], &[])?;
            return Ok(Found { not_checked: saved.not_checked, ..found });
        }
        let (is_fleet, scope, targets) = (self.is_fleet(), &self.scope, &self.targets);
        let (mut subjects, unread, errors) = self
            .source
            .read(|view| {
                let (mut subjects, mut unread, mut errors) = (Vec::new(), Vec::new(), Vec::new());
                if is_fleet && view.depth() > Depth::Status {
                    for controller in controllers {
                        controller.prefetch_fleet(view, scope);
                    }
                }
                for &controller in controllers.iter().filter(|_| targets.is_empty()) {
                    let survey = controller.survey(view, scope);
                    subjects.extend(survey.subjects.into_iter().map(|id| Subject { id, controller }));
                    unread.extend(survey.unread);
                }
                for target in targets {
                    match subjects_of(view, controllers, scope, target) {
                        Ok(found) => subjects.extend(found),
                        Err(error) => errors.push(error),
                    }
                }
                view.quote_nothing();
                (subjects, unread, errors)
            })
            .await?;
        let mut seen = BTreeSet::new();
        subjects.retain(|subject| seen.insert(subject.id.clone()));
        self.conclude(subjects, &unread, &errors)
    }

    pub async fn diagnose(
        &mut self,
        subjects: &[Subject<'_>],
        patience: Patience,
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
        let skipped = &self.source.snapshot().skipped;
        let gaps: Vec<_> =
            unread.iter().filter(|(_, why)| !matches!(why, Unread::NotInFiles(_) | Unread::NotInstalled(_))).collect();
        if items.is_empty() {
            let not_installed = unread.iter().find(|(_, why)| matches!(why, Unread::NotInstalled(_)));
            let unread = gaps.first().copied().or(not_installed).map(|(_, why)| Error::from(why.clone()));
            let nothing = |origin| {
                Error::input(format!("{origin}: holds no object that this command works on{}", self.narrowing()))
            };
            let error = errors.first().or(skipped.first()).cloned().or(unread);
            if let Some(error) = error.or_else(|| self.origin.as_ref().map(nothing)) {
                return Err(error);
            }
            let place = self.scope.namespace.as_ref().map(|namespace| format!(" in {namespace} namespace"));
            let context = self.context.as_ref().map(|context| format!(" on {context}")).unwrap_or_default();
            self.printer.status(&format!("No resources found{}{context}.", place.unwrap_or_default()));
        }
        let failures = errors.iter().map(|error| ("a target", error.to_string()));
        let failures = failures.chain(skipped.iter().map(|reason| ("part of the input", reason.to_string())));
        let mut not_checked: Vec<_> = failures.map(|(what, why)| NotChecked::new(what, why)).collect();
        for failure in &not_checked {
            self.printer.warn(&failure.why);
        }
        let failed = !not_checked.is_empty()
            || gaps.iter().any(|(_, why)| matches!(why, Unread::Failed(_) | Unread::TimedOut(_)));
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
    controllers: &[&'a dyn Controller],
    scope: &Scope,
    target: &Target,
) -> Result<Vec<Subject<'a>>> {
    if let (Target::Named(kinds, name), Some(namespace)) = (target, &scope.namespace) {
        for kind in kinds {
            let owners = controllers.iter().filter(|controller| controller.kinds().contains(kind));
            owners.for_each(|controller| controller.prefetch(view, &kind.named(namespace, name)));
        }
    }
    let mut subjects = Vec::new();
    let objects = target.objects(view, scope).map_err(|mut error| {
        let absent = target.absent(view, scope);
        error.hints.extend(controllers.iter().flat_map(|controller| controller.hints_if_gone(view, &absent)));
        error
    });
    for object in objects? {
        match controllers
            .iter()
            .find_map(|&controller| Some(Subject { id: controller.subject_of(view, &object)?, controller }))
        {
            Some(subject) => subjects.push(subject),
            None if matches!(target, Target::All(_)) => {}
            None => {
                let error = Error::input(format!("{} belongs to no controller that this command knows", object.id()));
                let is_pod = object.id().kind == Kind::POD;
                return Err(if is_pod {
                    error.hint("it explains pods whose schedulerName is yunikorn")
                } else {
                    error
                });
            }
        }
    }
    Ok(subjects)
}
