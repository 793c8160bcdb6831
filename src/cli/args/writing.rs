//! The flags of every command that writes.

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::context::Context;
use crate::cluster::parse_duration;
use crate::source::Source;
use crate::write::{Engine, Options, WriteMode};

#[derive(Debug, clap::Args)]
pub struct Writing {
    /// Write without asking
    #[arg(short, long)]
    yes: bool,
    /// Show the plan and stop (client), or also have the server check each step (server)
    #[arg(long, value_enum, value_name = "MODE", default_value = "none")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    dry_run: DryRun,
    /// Go ahead despite this hazard, which the plan names and `explain` describes; may be repeated
    #[arg(long, value_name = "HAZARD", value_delimiter = ',')]
    accept: Vec<String>,
    /// Do not watch what the controller does afterwards
    #[arg(long)]
    pub no_wait: bool,
    /// How long to wait for a deletion, and then for the controller; 0 means no limit
    #[arg(long, value_name = "DURATION", default_value = "90s", value_parser = parse_duration)]
    timeout: Duration,
    /// Folder for journals, instead of the user's state folder
    #[arg(long, value_name = "DIR")]
    pub journal_dir: Option<PathBuf>,
}

impl Writing {
    pub fn is_dry_run(&self) -> bool {
        self.dry_run != DryRun::None
    }

    pub fn engine<'a>(&self, context: &'a Context, source: &Source, stdout_is_data: bool) -> Engine<'a> {
        let options = Options {
            extent: match self.dry_run {
                DryRun::Client => WriteMode::Show,
                DryRun::Server => WriteMode::DryRun,
                DryRun::None if self.no_wait => WriteMode::Write,
                DryRun::None => WriteMode::WriteAndWatch,
            },
            is_confirmed: self.yes,
            accepted: self.accept.clone(),
            patience: self.timeout,
            journal_dir: self.journal_dir.clone(),
        };
        Engine {
            options,
            printer: &context.printer,
            audience: context.audience(source.cluster().as_deref()),
            stdout_is_data,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum DryRun {
    None,
    Client,
    Server,
}
