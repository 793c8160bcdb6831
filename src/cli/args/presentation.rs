//! How `diff` and `preview` print their comparisons.

use crate::analysis::diff::{DiffVerdict, ObjectDiff};
use crate::analysis::drift::Detail;
use crate::base::error::Result;
use crate::cli::{Context, Exit};
use crate::report;
use crate::snapshot::NotChecked;
use crate::terminal::Format;

#[derive(clap::Args)]
pub struct Presentation {
    /// Also list unchanged objects, and the cosmetic differences with why they do not count
    #[arg(long)]
    all: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

impl Presentation {
    pub fn detail(&self) -> Detail {
        if self.all { Detail::All } else { Detail::Real }
    }

    pub fn print(&self, context: &Context, diffs: &[ObjectDiff], mut not_checked: Vec<NotChecked>) -> Result<Exit> {
        not_checked.extend(diffs.iter().flat_map(|diff| diff.not_checked.iter().cloned()));
        not_checked.sort();
        not_checked.dedup();
        let audience = context.audience(None);
        match &self.output {
            Some(format) => context.print(format, &report::diff::json(&audience, diffs, &not_checked))?,
            None => context.printer.page(&report::diff::page(&audience, diffs, self.detail(), &not_checked))?,
        }
        let exit = |diff: &ObjectDiff| match diff.verdict() {
            DiffVerdict::Same => Exit::Fine,
            DiffVerdict::Differs => Exit::Found,
            DiffVerdict::Unknown => Exit::Failed,
        };
        Ok(diffs.iter().map(exit).max().unwrap_or(Exit::Fine))
    }
}
