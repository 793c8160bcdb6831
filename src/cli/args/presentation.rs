//! How `diff` and `preview` print their comparisons.

use crate::analysis::diff::ObjectDiff;
use crate::analysis::drift::Detail;
use crate::base::error::Result;
use crate::cli::{Context, Exit};
use crate::report::{self, Encoding};
use crate::snapshot::NotChecked;

#[derive(clap::Args)]
pub struct Presentation {
    /// Also list the cosmetic differences, each with why it does not count
    #[arg(long)]
    all: bool,
    /// Output format
    #[arg(short, long, value_enum)]
    output: Option<Encoding>,
}

impl Presentation {
    pub fn detail(&self) -> Detail {
        if self.all { Detail::All } else { Detail::Real }
    }

    pub fn print(
        &self,
        context: &Context,
        comparisons: &[ObjectDiff],
        mut not_checked: Vec<NotChecked>,
    ) -> Result<Exit> {
        not_checked.extend(comparisons.iter().flat_map(|comparison| comparison.not_checked.iter().cloned()));
        let voice = context.voice();
        match self.output {
            Some(encoding) => encoding.print(&report::diff::json(&voice, comparisons, &not_checked))?,
            None => report::diff::page(&voice, comparisons, &not_checked).print()?,
        }
        Ok(if comparisons.iter().any(ObjectDiff::is_changed) { Exit::Found } else { Exit::Fine })
    }
}
