//! `diff`

use std::collections::BTreeSet;

use crate::analysis::controller::{Controller, Survey};
use crate::analysis::drift;
use crate::base::error::{Error, Result};
use crate::cli::args::input::Input;
use crate::cli::args::presentation::Presentation;
use crate::cli::args::selection::Selection;
use crate::cli::args::target::Target;
use crate::cli::{Context, Exit};
use crate::snapshot::{Answer, Kind, Need, NotChecked, Object, ObjectRef, View};
use crate::source::Source;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// What to compare with: status, last-applied, or the name of an annotation that holds JSON
    /// [default: status for Flink's kinds, else last-applied]
    #[arg(long, value_name = "SOURCE", value_parser = Against::parse)]
    record: Option<Against>,
    /// Also count the fields that controllers and webhooks have added
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    presentation: Presentation,
}

#[derive(Clone, PartialEq, Eq)]
enum Against {
    Status,
    LastApplied,
    Annotation(String),
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let flink = context.controllers().flink;
    let mut input = args.selection.open_any(context, flink.kinds()).await?;
    let (Survey { subjects, unread }, mut errors) = select(&mut input, &flink, args.record.as_ref()).await?;
    let is_compared_with_status = |id: &ObjectRef| match &args.record {
        Some(record) => *record == Against::Status,
        None => flink.kinds().contains(&id.kind),
    };
    let (by_status, by_annotation): (Vec<_>, Vec<_>) = subjects.into_iter().partition(is_compared_with_status);

    let mut compared = Vec::new();
    let diff_status = |view: &View, id: &ObjectRef| {
        if !flink.kinds().contains(&id.kind) {
            return Err(
                Error::usage(format!("{id} has no lastReconciledSpec in its status")).hint("try --record last-applied")
            );
        }
        flink.diff(view, id)
    };
    for outcome in input.source.read_each(&by_status, diff_status).await? {
        match outcome {
            Ok(diff) => compared.push(diff),
            Err(reason) => errors.push(reason),
        }
    }
    let annotation = if let Some(Against::Annotation(name)) = &args.record { Some(&**name) } else { None };
    let mut unrecorded = Vec::new();
    #[expect(clippy::redundant_closure_for_method_calls, reason = "the method is not general over the view's lifetime")]
    for live in input.source.read_each(&by_annotation, |view, id| view.existing(id)).await? {
        let live = live?;
        match drift::record_of(&live, annotation) {
            Ok(record) => {
                let live = in_version(&input.source, live, record.object["apiVersion"].as_str()).await?;
                compared.push(drift::since_record(&live, &record, args.presentation.detail(), args.strict));
            }
            Err(reason) => unrecorded.push(reason),
        }
    }
    // Among all the objects of a kind, some always lack a record.
    if compared.is_empty() || input.targets.iter().any(|target| matches!(target, Target::Named(..))) {
        errors.append(&mut unrecorded);
    }
    let mut found = input.conclude(compared, &unread, &errors)?;
    found.not_checked.extend(unrecorded.into_iter().map(|why| NotChecked::new("an object", why)));
    Ok(args.presentation.print(context, &found.items, found.not_checked)?.max(found.exit))
}

/// What the targets name. With no target it is the controller's subjects. Every object in the files is added if they
/// hold no such subject, or if `--record` asks for a record that any object can have.
async fn select(
    input: &mut Input,
    controller: &dyn Controller,
    record: Option<&Against>,
) -> Result<(Survey, Vec<Error>)> {
    let scope = &input.scope;
    let targets = &input.targets;
    let kinds_in_files: BTreeSet<Kind> = match input.source.cluster() {
        Some(_) => BTreeSet::new(),
        None => input.source.snapshot().objects.current().map(|object| object.id().kind.clone()).collect(),
    };
    let choose = |view: &View| {
        let mut survey = if targets.is_empty() { controller.survey(view, scope) } else { Survey::default() };
        if targets.is_empty() && record.map_or(survey.subjects.is_empty(), |record| *record != Against::Status) {
            let objects = kinds_in_files.iter().flat_map(|kind| view.list(&scope.listing(kind)).any_present());
            survey.subjects.extend(objects.map(|object| object.id().clone()));
        }
        let mut errors = Vec::new();
        for target in targets {
            match target.objects(view, scope) {
                Ok(objects) => survey.subjects.extend(objects.iter().map(Object::id).cloned()),
                Err(error) => errors.push(error),
            }
        }
        (survey, errors)
    };
    input.source.read(choose).await
}

/// `live` in the API version of its record if the server still offers that, since versions may name fields differently.
async fn in_version(source: &Source, live: Object, api_version: Option<&str>) -> Result<Object> {
    let mut id = live.id().clone();
    let Some(cluster) = source.cluster() else { return Ok(live) };
    let Some(api_version) = api_version else { return Ok(live) };
    let recorded = Kind::declared(api_version, &id.kind.name);
    if recorded.version == id.kind.version || !recorded.version.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Ok(live);
    }
    id.kind.version = recorded.version;
    Ok(match cluster.fetch(&Need::Get(id)).await? {
        Ok(Answer::Objects(mut converted)) => converted.pop().unwrap_or(live),
        _ => live,
    })
}

impl Against {
    fn parse(text: &str) -> Result<Self, &'static str> {
        match text {
            "" => Err("expected status, last-applied or the name of an annotation"),
            "status" => Ok(Self::Status),
            "last-applied" => Ok(Self::LastApplied),
            annotation => Ok(Self::Annotation(annotation.to_owned())),
        }
    }
}
