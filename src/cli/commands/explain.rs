//! `explain`

use similar::get_close_matches;
use strum::VariantNames;

use crate::analysis::diagnosis::Activity;
use crate::analysis::hazard::{self, HazardKind};
use crate::base::error::{Error, Result};
use crate::cli::{Context, Exit};
use crate::terminal::{BOLD, PLAIN, Page};

/// The share of its letters that a mistyped id must have in common with the one that is suggested.
const MIN_LIKENESS: f32 = 0.7;

#[derive(clap::Args)]
pub struct Args {
    /// The id of a cause, such as leftover-child, or of a hazard, such as state-loss
    id: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let page = match &args.id {
        Some(id) => explanation(context, id)?,
        None => list_of_causes(context),
    };
    context.printer.page(&page)?;
    Ok(Exit::Fine)
}

/// An id may be that of a cause and of a hazard, and then both are shown.
fn explanation(context: &Context, id: &str) -> Result<Page> {
    let cause = context.controllers().cause(id).ok();
    let hazard = hazard::explanation(id);
    if cause.is_none() && hazard.is_none() {
        return Err(unknown_id(context, id));
    }
    let mut page = Page::default();
    if let Some(cause) = cause {
        page.markdown(cause.page);
    }
    if let Some(text) = hazard {
        page.gap().line(BOLD, &format!("The hazard {id}")).markdown(text);
    }
    Ok(page)
}

fn unknown_id(context: &Context, id: &str) -> Error {
    let error = Error::usage(format!("there is no cause or hazard {id:?}"));
    let id = id.to_lowercase();
    if Activity::VARIANTS.contains(&id.as_str()) {
        return error.hint("that is a job's STATE in `status`; give the id in the PROBLEM column");
    }
    let mut known = HazardKind::VARIANTS.to_vec();
    known.extend(context.controllers().causes().iter().map(|cause| cause.id));
    match get_close_matches(id.as_str(), &known, 1, MIN_LIKENESS).first() {
        Some(closest) => error.hint(format!("did you mean {closest}? `kubectl bluegreen explain` lists the causes")),
        None => error.hint("`kubectl bluegreen explain` lists the causes, and a plan names its hazards"),
    }
}

fn list_of_causes(context: &Context) -> Page {
    let mut rows = Vec::new();
    for cause in context.controllers().causes() {
        // A page opens with its title, a blank line and a one-line summary.
        let summary = cause.page.lines().nth(2).unwrap_or_default();
        rows.push(vec![(BOLD, cause.id.to_owned()), (PLAIN, summary.to_owned())]);
    }
    let mut page = Page::default();
    page.table(rows);
    page
}
