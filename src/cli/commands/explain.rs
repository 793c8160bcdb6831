//! `explain`

use crate::base::error::Result;
use crate::cli::{Context, Exit};
use crate::terminal::{BOLD, PLAIN, Page};

#[derive(clap::Args)]
pub struct Args {
    /// A cause's id, such as leftover-child
    id: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let controllers = context.controllers();
    if let Some(id) = &args.id {
        context.printer.own_text(controllers.cause(id)?.page)?;
    } else {
        // A page opens with its title, a blank line and a one-line summary.
        let summary = |page: &str| page.lines().nth(2).unwrap_or_default().to_owned();
        let rows = controllers
            .causes()
            .into_iter()
            .map(|cause| vec![(BOLD, cause.id.to_owned()), (PLAIN, summary(cause.page))]);
        context.printer.page(Page::default().table(rows.collect()))?;
    }
    Ok(Exit::Fine)
}
