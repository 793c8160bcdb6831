//! How `diff` and `preview` print their comparisons.

use super::{Context, Exit};
use crate::compare::comparisons::Detail;
use crate::comparison::Comparison;
use crate::error::Result;
use crate::finding::NotChecked;
use crate::report::{self, Encoding};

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
        comparisons: &[Comparison],
        mut not_checked: Vec<NotChecked>,
    ) -> Result<Exit> {
        not_checked.extend(comparisons.iter().flat_map(|comparison| comparison.not_checked.iter().cloned()));
        let voice = context.voice();
        match self.output {
            Some(encoding) => encoding.print(&report::diff::json(&voice, comparisons, &not_checked))?,
            None => report::diff::page(&voice, comparisons, &not_checked).print()?,
        }
        Ok(if comparisons.iter().any(Comparison::is_changed) { Exit::Found } else { Exit::Fine })
    }
}
