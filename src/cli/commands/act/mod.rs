//! `savepoint`, `restore`, `restart`, `suspend`, `resume`, `abort`, `promote`, `rollback` and `move`

mod args;
mod subjects;

use std::time::Instant;

use args::Format;
pub use args::{Many, Move, One, Request, Restore, Rollback, Stopping, Suspend, restore_point};

use super::repair;
use crate::analysis::controller::Controller;
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::Verb;
use crate::analysis::plan::Outcome;
use crate::base::error::Result;
use crate::cli::args::output::Output;
use crate::cli::{Context, Exit};
use crate::report::plan::{self, Attempt, Commands};
use crate::snapshot::Depth;
use crate::source::Source;
use crate::terminal::Verbatim;
use crate::write::action::Task;
use crate::write::{Engine, past_actions};

pub async fn run(context: &Context, request: Request) -> Result<Exit> {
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
    let tasks = subjects.iter().map(|(subject, intent)| Task { actor: &flink, subject, intent });
    let engine = request.common.writing.engine(context, source, request.common.output.is_some());
    let format = match request.common.output {
        Some(Format::Patch) => return for_git(context, &engine, source, tasks.collect()).await,
        Some(Format::Json) => Some(repair::Format::Json),
        Some(Format::Yaml) => Some(repair::Format::Yaml),
        None => None,
    };
    let attempts = if intent.verb == Verb::Savepoint {
        side_by_side(&engine, source, tasks.collect()).await?
    } else {
        in_turn(&engine, source, tasks.collect()).await?
    };
    let exit = repair::finish(context, &engine, &attempts, format)?;
    let has_missed = attempts.iter().any(|attempt| matches!(attempt.outcome, Outcome::Refused | Outcome::Missed));
    Ok(if has_missed { Exit::Found } else { exit })
}

/// A savepoint harms no job, so all are asked for before the first is awaited, and they share one time-out.
async fn side_by_side(engine: &Engine<'_>, source: &mut Source, tasks: Vec<Task<'_>>) -> Result<Vec<Attempt>> {
    let (mut begun, mut attempts) = (Vec::new(), Vec::new());
    for task in tasks {
        let action = engine.begin(source, task).await?;
        let stops = action.was_called_off();
        begun.push(action);
        if stops {
            break;
        }
    }
    let since = Instant::now();
    for action in begun {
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

async fn in_turn(engine: &Engine<'_>, source: &mut Source, tasks: Vec<Task<'_>>) -> Result<Vec<Attempt>> {
    let (mut tasks, mut attempts) = (tasks.into_iter(), Vec::new());
    for task in tasks.by_ref() {
        let begun = engine.begin(source, task).await?;
        let attempt = engine.finish(source, begun, Instant::now()).await?;
        let stops = attempt.stops_the_rest();
        attempts.push(attempt);
        if stops {
            break;
        }
    }
    let untouched: Vec<_> = tasks.map(|task| task.subject.place()).collect();
    if !untouched.is_empty() {
        engine.printer.status(&format!("Stopped before {}.", untouched.join(", ")));
    }
    Ok(attempts)
}

async fn for_git(context: &Context, engine: &Engine<'_>, source: &mut Source, tasks: Vec<Task<'_>>) -> Result<Exit> {
    let (mut exit, mut documents) = (Exit::Fine, Vec::new());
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
        context.printer.own_text(if number > 0 { "---\n" } else { "" })?;
        context.printer.document(Output::Yaml.into(), document)?;
    }
    Ok(exit)
}
