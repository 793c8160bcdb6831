//! `savepoint`, `restore`, `restart`, `suspend`, `resume`, `abort`, `promote`, `rollback` and `move`

mod args;
mod subjects;

use std::time::Instant;

use args::OwnFormat;
pub use args::{ActionRequest, Many, Move, One, Restore, Rollback, Stopping, Suspend, restore_point};

use crate::analysis::controller::Controller;
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::Verb;
use crate::analysis::plan::Outcome;
use crate::base::error::Result;
use crate::cli::args::output::Output;
use crate::cli::{Context, Exit, attempts};
use crate::report::plan::{self, Attempt, Commands};
use crate::snapshot::Depth;
use crate::source::Source;
use crate::terminal::{Format, Verbatim};
use crate::write::action::RequestedAction;
use crate::write::{Engine, past_actions};

pub async fn run(context: &Context, request: ActionRequest) -> Result<Exit> {
    let mut flink = context.controllers().flink;
    flink.given.operator_was_restarted = request.common.operator_restarted;
    let mut input = request.selection.open(context, flink.kinds()).await?;
    let subjects = subjects::of(context, &request, &flink, &mut input).await?;
    let Some((_, intent)) = subjects.first() else { return Ok(Exit::Failed) };
    let source = &mut input.source;
    source.set_depth(Depth::Deep);
    source.allow_storage(intent.reads_storage);
    if intent.new_job.is_some() {
        flink.given.past_actions = past_actions(source, request.common.writing.journal_dir.clone()).await?;
    }
    let tasks = subjects.iter().map(|(subject, intent)| RequestedAction { actor: &flink, subject, intent }).collect();
    let output = request.common.output.as_ref();
    let engine = request.common.writing.engine(context, source, output.is_some());
    if output == Some(&Output::Own(OwnFormat::Patch)) {
        return for_git(context, &engine, source, tasks).await;
    }
    let attempts = if intent.verb == Verb::Savepoint {
        side_by_side(&engine, source, tasks).await?
    } else {
        in_turn(context, &engine, source, tasks).await?
    };
    let exit = attempts::finish(context, &engine, &attempts, output.and_then(Output::document))?;
    let has_missed = attempts::any_ended_as(&attempts, &[Outcome::Refused, Outcome::Missed]);
    Ok(if has_missed { Exit::Found } else { exit })
}

/// A savepoint harms no job, so all are asked for before the first is awaited, and they share one time-out.
async fn side_by_side(
    engine: &Engine<'_>,
    source: &mut Source,
    tasks: Vec<RequestedAction<'_>>,
) -> Result<Vec<Attempt>> {
    let mut started = Vec::new();
    for task in tasks {
        let action = engine.begin(source, task).await?;
        let stops = action.was_called_off();
        started.push(action);
        if stops {
            break;
        }
    }
    let since = Instant::now();
    let mut attempts = Vec::new();
    for action in started {
        source.forget();
        attempts.push(engine.finish(source, action, since).await?);
        if attempts.last().is_some_and(Attempt::was_interrupted) {
            break;
        }
    }
    if attempts.len() > 1 && attempts.iter().any(|attempt| attempt.journal.is_some()) {
        engine.printer.status(&plan::tally(&attempts));
    }
    Ok(attempts)
}

async fn in_turn(
    context: &Context,
    engine: &Engine<'_>,
    source: &mut Source,
    tasks: Vec<RequestedAction<'_>>,
) -> Result<Vec<Attempt>> {
    let mut tasks = tasks.into_iter();
    let mut attempts = Vec::new();
    for task in tasks.by_ref() {
        let started = engine.begin(source, task).await?;
        attempts.push(engine.finish(source, started, Instant::now()).await?);
        if attempts.last().is_some_and(Attempt::stops_the_rest) {
            break;
        }
    }
    let untouched: Vec<_> = tasks.map(|task| task.subject.place()).collect();
    attempts::tell_of_untouched(context, &untouched);
    Ok(attempts)
}

async fn for_git(
    context: &Context,
    engine: &Engine<'_>,
    source: &mut Source,
    tasks: Vec<RequestedAction<'_>>,
) -> Result<Exit> {
    let mut exit = Exit::Fine;
    let mut documents = Vec::new();
    for task in tasks {
        let mut plan = engine.draft(source, &task).await?;
        let Some(change) = &plan.for_git else {
            context.printer.page_on_stderr(&plan::page(&engine.audience, &plan, Commands::Hidden));
            exit = exit.max(if plan.is_unknown { Exit::Failed } else { Exit::Found });
            continue;
        };
        // A change that is made in Git leaves nothing for a sync to take back.
        plan.hazards.retain(|hazard| ![HazardKind::SyncRewinds, HazardKind::SyncResumes].contains(&hazard.kind));
        for warning in plan.hazards.iter().map(|hazard| &hazard.why).chain(&change.caveats) {
            context.printer.warn(&format!("{}: {warning}", plan.subject.place()));
        }
        engine.require_accepted(&plan.hazard_kinds()).map_err(|error| error.about(plan.subject.place()))?;
        documents.push(Verbatim(change.document.clone()));
    }
    for (number, document) in documents.iter().enumerate() {
        if number > 0 {
            context.printer.own_text("---\n")?;
        }
        context.printer.document(&Format::Yaml, document)?;
    }
    Ok(exit)
}
