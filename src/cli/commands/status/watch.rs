//! `status -w`: a picture that is drawn again on a terminal, and elsewhere the rows that change.

use super::args::{Args, OwnFormat};
use crate::analysis::summary::ClusterSummary;
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::cli::Context;
use crate::cli::args::output::Output;
use crate::cli::fleet_watcher::{FleetUpdate, FleetWatcher};
use crate::report::status::{self, Layout};
use crate::source::dated::DatedClusterSummary;
use crate::source::fleet::VerdictChange;
use crate::terminal::{Format, Page, Printer, Screen};

struct Display<'a> {
    printer: &'a Printer,
    args: &'a Args,
    medium: Medium,
    /// Whether every cluster has been heard from.
    has_begun: bool,
}

enum Medium {
    Screen(Screen),
    Rows,
    JsonLines,
}

pub async fn run(context: &Context, args: &Args) -> Result<()> {
    let medium = match args.output {
        None | Some(Output::Own(OwnFormat::Wide)) if args.layout().rows_only => Medium::Rows,
        None | Some(Output::Own(OwnFormat::Wide)) => Screen::open().map_or(Medium::Rows, Medium::Screen),
        Some(Output::Document(Format::Json)) => Medium::JsonLines,
        Some(_) => {
            return Err(
                Error::usage("--watch prints a table, or lines of JSON with -o json").hint("`monitor` serves metrics")
            );
        }
    };
    let mut display = Display { printer: &context.printer, args, medium, has_begun: false };
    let watcher = FleetWatcher { selection: &args.selection, clusters: &args.clusters, reach: args.reach };
    watcher.run(context, |update| display.show(update)).await
}

impl Display<'_> {
    fn show(&mut self, update: &FleetUpdate) -> Result<()> {
        let is_first = update.is_complete && !self.has_begun;
        self.has_begun |= update.is_complete;
        if is_first && update.clusters.iter().all(DatedClusterSummary::is_up) {
            self.args.require_jobs(&summaries(update))?;
        }
        let layout = self.args.layout();
        if let Medium::Screen(screen) = &mut self.medium {
            return screen.draw(self.printer, &pictures(&summaries(update), layout, update.now));
        }

        update.tell_of_link(self.printer);
        if matches!(self.medium, Medium::JsonLines) {
            return update.log(self.printer, |change| is_wanted(change, layout));
        }
        if is_first {
            return self.printer.page(&whole_list(&summaries(update), layout, update.now));
        }
        if self.has_begun {
            return self.printer.page(&changed_rows(update, layout));
        }
        Ok(())
    }
}

fn summaries(update: &FleetUpdate) -> Vec<ClusterSummary> {
    update.clusters.iter().map(DatedClusterSummary::now).collect()
}

fn is_wanted(VerdictChange { before, after }: &VerdictChange, layout: Layout) -> bool {
    !layout.only_problems || before.iter().chain(after).any(|job| status::is_notable(job))
}

fn whole_list(clusters: &[ClusterSummary], layout: Layout, now: Timestamp) -> Page {
    let mut page = status::tables(clusters, layout, now);
    if !layout.rows_only {
        status::total(&mut page, clusters);
    }
    page
}

fn changed_rows(update: &FleetUpdate, layout: Layout) -> Page {
    let wanted = update.changes.iter().filter(|change| is_wanted(change, layout));
    let changes = wanted.map(|change| (change.before.as_deref(), change.after.as_deref()));
    let context = if update.clusters.len() > 1 { Some(update.context) } else { None };
    status::news(context, changes, layout, update.now)
}

/// The screen shows the first of these that fits: the whole list, or its problems, or the total above as many problems
/// as there is room for.
fn pictures(clusters: &[ClusterSummary], layout: Layout, now: Timestamp) -> Vec<Page> {
    let mut pictures = Vec::new();
    let (_, rows) = Screen::room();
    let jobs: usize = clusters.iter().map(|cluster| cluster.jobs.len()).sum();
    if jobs <= rows {
        pictures.push(whole_list(clusters, layout, now));
    }
    let only_problems = Layout { only_problems: true, ..layout };
    pictures.push(whole_list(clusters, only_problems, now));

    let mut total_first = Page::default();
    status::total(&mut total_first, clusters);
    total_first.append(status::tables(clusters, only_problems, now));
    pictures.push(total_first);
    pictures
}
