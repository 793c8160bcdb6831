//! `scheduler diff`

use serde::Serialize;

use super::input::Objects;
use crate::analysis::advice::Advice;
use crate::analysis::command::{Command, PLUGIN};
use crate::base::error::Result;
use crate::cli::{Context, Exit};
use crate::terminal::{BOLD, Format, GREEN, Page, RED, Verbatim, YELLOW};
use crate::yunikorn::checksum::Rule;
use crate::yunikorn::live;
use crate::yunikorn::queues::{Layout, SettingDifference};
use crate::yunikorn::stored::IntendedConfig;

#[derive(clap::Args)]
pub struct Args {
    /// Print the running config as a file for `scheduler apply`, in place of the comparison
    #[arg(long, conflicts_with = "output")]
    print_running: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    changed: bool,
    summary: String,
    stored_checksum: String,
    running_checksum: String,
    /// In each, `old` is running and `new` is stored.
    differences: Vec<SettingDifference>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let mut objects = Objects::on_cluster(context).await?;
    if args.print_running {
        return context.printer.file(&Verbatim(&*objects.ask(live::file).await?)).map(|()| Exit::Fine);
    }
    let subject = objects.subject.clone();
    let IntendedConfig { text: stored, version, live } =
        objects.source.read(|view| IntendedConfig::read(view, &subject, context.scheduler_version)).await??;
    let live = live.map_err(|why| objects.unasked(&why))?;
    let changed = !live.runs(&stored);
    let mut differences = Vec::new();
    let summary = if changed {
        let running = objects.ask(live::file).await?;
        match [running.as_bytes(), &stored].map(|text| Layout::of(text, version)) {
            [Some(running), Some(stored)] => {
                differences = running.variances(&stored);
                if differences.is_empty() {
                    "The scheduler runs another text, which has the same queues and rules."
                } else {
                    "The scheduler does not run the stored config (- running, + stored)."
                }
            }
            _ => "The scheduler does not run the stored config, which cannot be parsed; scheduler validate says why.",
        }
    } else {
        "The scheduler runs the stored config."
    };
    let stored_checksum = Rule::of(version).checksum(&stored);
    let report =
        Report { changed, summary: summary.to_owned(), stored_checksum, running_checksum: live.checksum, differences };
    if let Some(output) = &args.output {
        context.print(output, &report)?;
    } else {
        let mut page = page(&subject.place(), &report);
        if changed {
            let save =
                Command::kubectl([PLUGIN, "scheduler", "diff", "--print-running"]).in_namespace(&subject.namespace);
            let way_back = Advice::run("To go back, save what this prints, and give it to `scheduler apply -f`:", save);
            context.audience(None).step(page.gap(), "", &way_back);
        }
        context.printer.page(&page)?;
    }
    Ok(if changed { Exit::Found } else { Exit::Fine })
}

fn page(place: &str, report: &Report) -> Page {
    let mut page = Page::default();
    let (style, verdict) = if report.changed { (YELLOW, "DIFFERS") } else { (GREEN, "SAME") };
    page.styled(BOLD, place).text("  ").line(style, verdict).paragraph("", &report.summary);
    for of_queue in report.differences.chunk_by(|one, next| one.queue == next.queue) {
        page.end_line().line(BOLD, &of_queue[0].queue);
        for SettingDifference { setting, old, new, .. } in of_queue {
            for (sign, style, value) in [("-", RED, old), ("+", GREEN, new)] {
                match (setting, value) {
                    (Some(setting), Some(value)) => page.line(style, &format!("  {sign} {setting}: {value}")),
                    (None, Some(_)) => page.line(style, &format!("  {sign} the queue")),
                    (_, None) => continue,
                };
            }
        }
    }
    page
}
