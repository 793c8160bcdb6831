//! One diagnosis of every subject of a selection, on one cluster or on several side by side.

use futures::future::join_all;

use super::args::clusters::{ClusterChoice, Clusters};
use super::args::input::Remedies;
use super::args::reach::Reach;
use super::args::selection::Selection;
use super::context::Context;
use super::exit::Exit;
use crate::analysis::controller::Controller;
use crate::analysis::diagnosis::{Activity, Diagnosis, Verdict};
use crate::analysis::finding::Severity;
use crate::base::error::{Error, ErrorKind, Result};
use crate::report::Audience;
use crate::report::diagnosis::Report;
use crate::snapshot::NotChecked;
use crate::source::ObservationLimits;
use crate::terminal::{PLAIN, Page};

pub struct DiagnosisRequest<'a> {
    pub selection: &'a Selection,
    pub clusters: &'a Clusters,
    pub controllers: &'a [&'a dyn Controller],
    pub reach: Reach,
    pub storage: bool,
    pub patience: ObservationLimits,
    pub remedies: Remedies,
}

pub struct Round {
    pub reports: Vec<(Audience, Report)>,
    /// The contexts that could not be read, and why.
    pub unreached: Vec<(String, Error)>,
    /// `Failed` if something that was asked for could not be read.
    exit: Exit,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    Stuck,
    AtRisk,
    Never,
}

/// What one cluster, or one set of files, has answered.
struct Examined {
    audience: Audience,
    report: Report,
    exit: Exit,
}

impl DiagnosisRequest<'_> {
    pub async fn run(&self, context: &Context) -> Result<Round> {
        if self.clusters.are_named() && !self.selection.files.is_empty() {
            return Err(Error::usage("files have no contexts"));
        }
        let choices = self.clusters.choices(context)?;
        let results = join_all(choices.iter().map(|choice| Box::pin(self.examine(choice)))).await;
        let mut round = Round { reports: Vec::new(), unreached: Vec::new(), exit: Exit::Fine };
        for (choice, result) in choices.into_iter().zip(results) {
            match (result, choice.name) {
                (Ok(examined), _) => {
                    round.reports.push((examined.audience, examined.report));
                    round.exit = round.exit.max(examined.exit);
                }
                // One cluster that is down must not hide what the others say.
                (Err(error), Some(name)) if error.kind != ErrorKind::Usage => {
                    context.printer.error(&error.clone().about(format!("context {name}")));
                    round.unreached.push((name, error));
                    round.exit = round.exit.max(Exit::Failed);
                }
                (Err(error), _) => return Err(error),
            }
        }
        Ok(round)
    }

    async fn examine(&self, ClusterChoice { name, context }: &ClusterChoice) -> Result<Examined> {
        let kinds: Vec<_> = self.controllers.iter().flat_map(|controller| controller.kinds()).cloned().collect();
        let mut input = self.selection.open(context, &kinds).await?;
        input.context.clone_from(name);
        input.set_reach(self.reach);
        input.source.allow_storage(self.storage);
        let found = input.subjects(self.controllers).await?;
        let diagnoses = input.diagnose(&found.items, self.patience, self.remedies).await?;
        let mut report = Report::new(input.source.snapshot().clock, diagnoses, found.not_checked);
        if self.reach.shallow && report.diagnoses.iter().any(may_take_checkpoints) {
            report.not_checked.push(NotChecked::new("checkpoints and exceptions in Flink", "--shallow was given"));
            report.not_checked.sort();
        }
        Ok(Examined { audience: context.audience(input.source.cluster().as_deref()), report, exit: found.exit })
    }
}

fn may_take_checkpoints(job: &Diagnosis) -> bool {
    job.is_processing == Some(true) || job.activity == Some(Activity::Starting)
}

impl Round {
    pub fn diagnoses(&self) -> impl Iterator<Item = &Diagnosis> {
        self.reports.iter().flat_map(|(_, report)| &report.diagnoses)
    }

    pub fn has_several(&self) -> bool {
        self.reports.len() + self.unreached.len() > 1
    }

    pub fn gaps(&self) -> Vec<NotChecked> {
        self.unreached.iter().map(|(name, why)| NotChecked::new(format!("context {name}"), why)).collect()
    }

    /// For `-o name`. With several clusters, each line begins with its context.
    pub fn names(&self) -> Page {
        let mut page = Page::default();
        for (audience, report) in &self.reports {
            let prefix = match &audience.context {
                Some(context) if self.has_several() => format!("{context} "),
                _ => String::new(),
            };
            for diagnosis in &report.diagnoses {
                page.text(&prefix).line(PLAIN, &diagnosis.subject.full_name());
            }
        }
        page
    }

    pub fn exit(&self, fail_on: FailOn) -> Exit {
        let threshold = match fail_on {
            FailOn::Never if !self.unreached.is_empty() => return Exit::Failed,
            FailOn::Never => return Exit::Fine,
            FailOn::Stuck => Severity::Stuck,
            FailOn::AtRisk => Severity::AtRisk,
        };
        if self.diagnoses().flat_map(Diagnosis::faults).any(|finding| finding.severity <= threshold) {
            return Exit::Found;
        }
        if self.diagnoses().any(|diagnosis| diagnosis.verdict() == Verdict::Unknown) {
            return Exit::Failed;
        }
        self.exit
    }
}
