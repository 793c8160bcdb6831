//! How every command that writes comes to its end: a report for programs, and an exit status.

use super::context::Context;
use super::exit::Exit;
use crate::analysis::plan::Outcome;
use crate::base::error::Result;
use crate::report::plan::{self, Attempt};
use crate::terminal::Format;
use crate::write::Engine;

/// People have seen each attempt as it happened, so this prints only if a `format` was asked for.
pub fn finish(context: &Context, engine: &Engine, attempts: &[Attempt], format: Option<&Format>) -> Result<Exit> {
    if let Some(format) = format {
        context.print(format, &plan::json(&engine.audience, attempts))?;
    }
    if any_ended_as(attempts, &[Outcome::Failed, Outcome::Declined, Outcome::Unknown, Outcome::TimedOut]) {
        return Ok(Exit::Failed);
    }
    if any_ended_as(attempts, &[Outcome::Refused, Outcome::NotHelped, Outcome::Missed]) {
        return Ok(Exit::Found);
    }
    Ok(Exit::Fine)
}

pub fn any_ended_as(attempts: &[Attempt], outcomes: &[Outcome]) -> bool {
    attempts.iter().any(|attempt| outcomes.contains(&attempt.outcome))
}

/// Names the subjects that were left alone because an earlier attempt went wrong.
pub fn tell_of_untouched(context: &Context, places: &[String]) {
    if !places.is_empty() {
        context.printer.status(&format!("Stopped before {}.", places.join(", ")));
    }
}
