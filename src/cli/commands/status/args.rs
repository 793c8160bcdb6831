//! The flags of `status`.

use crate::analysis::summary::ClusterSummary;
use crate::base::error::{Error, Result};
use crate::cli::args::clusters::Clusters;
use crate::cli::args::output::Output;
use crate::cli::args::reach::Reach;
use crate::cli::args::selection::Selection;
use crate::cli::round::FailOn;
use crate::report::status::Layout;

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub clusters: Clusters,
    /// List only the jobs that are stuck, at risk or unknown
    #[arg(long)]
    pub problems: bool,
    /// Keep the list up to date until interrupted
    #[arg(short, long, conflicts_with_all = ["files", "at"])]
    pub watch: bool,
    /// Output format
    #[arg(short, long)]
    pub output: Option<Output<OwnFormat>>,
    /// Print only the rows of the table
    #[arg(long)]
    no_headers: bool,
    /// The mildest verdict that exits 1
    #[arg(long, value_enum, value_name = "VERDICT", default_value = "stuck")]
    pub fail_on: FailOn,
    /// Exit 2 if no job is found, as with a mistyped selector
    #[arg(long)]
    fail_if_empty: bool,
    #[command(flatten)]
    pub reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OwnFormat {
    Name,
    Wide,
    Prometheus,
}

impl Args {
    pub fn layout(&self) -> Layout {
        Layout {
            only_problems: self.problems,
            wide: self.output == Some(Output::Own(OwnFormat::Wide)),
            rows_only: self.no_headers,
            has_namespaces: self.selection.all_namespaces || !self.selection.files.is_empty(),
        }
    }

    pub fn require_jobs(&self, samples: &[ClusterSummary]) -> Result<()> {
        if self.fail_if_empty && samples.iter().all(|sample| sample.jobs.is_empty()) {
            return Err(Error::input("no job was found").hint("check -n and -l"));
        }
        Ok(())
    }
}
