//! `scheduler show`

use serde::Serialize;

use super::input::{Input, Opened, over_limit};
use crate::base::error::{Error, Result};
use crate::cli::{Context, Exit};
use crate::terminal::{BOLD, DIM, Format, GREEN, PLAIN, Page, RED, Verbatim};
use crate::yunikorn::Version;
use crate::yunikorn::checksum::Rule;
use crate::yunikorn::merged::Merged;
use crate::yunikorn::queues::{self, Outline};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Draw the queues with their limits, in place of the text
    #[arg(long)]
    tree: bool,
    /// Print only the text, byte for byte
    #[arg(long, conflicts_with_all = ["tree", "output"])]
    raw: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown {
    #[serde(skip)]
    heading: String,
    scheduler_version: String,
    /// The strongest first.
    layers: Vec<Layer>,
    /// Where the text comes from, in words.
    source: String,
    valid: bool,
    checksum: String,
    /// Whether the running scheduler reports that checksum; null if it was not asked or did not answer.
    live: Option<bool>,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<Vec<Outline>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    config_map: &'static str,
    section: String,
    key: String,
    bytes: usize,
    wins: bool,
    why: String,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    match args.input.open(context).await? {
        Opened::Text(file) => {
            let version = context.scheduler_version.unwrap_or(Version::CURRENT);
            let shown = Shown::new(
                format!("{}  (YuniKorn {version})", file.name()),
                file.name(),
                file.judge(version)?.is_valid(),
            );
            args.print(context, shown, &file.text, version)
        }
        Opened::Objects(mut objects) => {
            if args.raw {
                objects.source.refuse_if_masked()?;
            }
            let scheduler = objects.scheduler().await?;
            let merged = &scheduler.merged;
            let heading = format!("{}  ({})", scheduler.subject.id().place(), scheduler.describe_release());
            let shown = Shown {
                layers: layers(merged),
                live: scheduler.live.as_ref().ok().map(|live| live.runs(merged.text())),
                ..Shown::new(heading, merged.describe_source(), merged.judgement.is_valid())
            };
            args.print(context, shown, merged.text(), merged.version)
        }
    }
}

impl Shown {
    fn new(heading: String, source: String, valid: bool) -> Self {
        Self { heading, source, valid, ..Self::default() }
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.line(BOLD, &self.heading);
        for Layer { config_map, section, key, bytes, wins, why } in &self.layers {
            page.styled(if *wins { GREEN } else { DIM }, if *wins { "* " } else { "- " });
            page.line(PLAIN, &format!("{config_map} {section}[{key}] ({bytes} bytes) {why}"));
        }
        let live = match self.live {
            Some(true) => "yes",
            Some(false) => "no: the scheduler reports another checksum",
            None => "not checked",
        };
        page.end_line()
            .paragraph("Gets      ", &self.source)
            .paragraph("Checksum  ", &self.checksum)
            .paragraph("Live      ", live);
        if !self.valid {
            page.line(RED, "The scheduler rejects this text; scheduler validate says why.");
        }
        page.end_line();
        if let Some(partitions) = &self.partitions {
            for partition in partitions {
                draw(&mut page, partition, "partition ", "");
            }
        } else {
            page.lines(&self.text);
        }
        page
    }
}

impl Args {
    fn print(&self, context: &Context, mut shown: Shown, text: &[u8], version: Version) -> Result<Exit> {
        if self.raw {
            let text = str::from_utf8(text).map_err(|_| Error::input(format!("{} is not UTF-8 text", shown.source)))?;
            return context.printer.file(&Verbatim(text)).map(|()| Exit::Fine);
        }
        if self.tree {
            shown.partitions = queues::outline(text, version).map_err(|limit| over_limit(&shown.source, limit))?;
        }
        shown.scheduler_version = version.to_string();
        shown.checksum = Rule::of(version).checksum(text);
        shown.text = encoding_rs::UTF_8.decode(text).0.into_owned();
        match &self.output {
            Some(format) => context.print(format, &shown)?,
            None => context.printer.page(&shown.page())?,
        }
        Ok(if shown.valid { Exit::Fine } else { Exit::Found })
    }
}

fn layers(merged: &Merged) -> Vec<Layer> {
    let layers = merged.layers.0.iter().rev().map(|layer| Layer {
        config_map: layer.slot.tier.name(),
        section: layer.slot.section.to_string(),
        key: layer.slot.key.clone(),
        bytes: merged.values[&layer.slot].len(),
        wins: merged.layers.winner().is_some_and(|winner| winner.slot == layer.slot),
        why: merged.describe_outcome_of(layer),
    });
    let is_other_config = |key: &str| key.contains(".yaml") || key.contains(".yml");
    let unused = merged
        .values
        .iter()
        .rev()
        .filter(|(slot, _)| is_other_config(&slot.key) && merged.layers.0.iter().all(|layer| layer.slot != **slot));
    let unused = unused.map(|(slot, value)| Layer {
        config_map: slot.tier.name(),
        section: slot.section.to_string(),
        key: slot.key.clone(),
        bytes: value.len(),
        wins: false,
        why: format!("is unused: the policy group selects {}", merged.key),
    });
    layers.chain(unused).collect()
}

fn draw(page: &mut Page, node: &Outline, twig: &str, stem: &str) {
    page.styled(DIM, twig).styled(BOLD, &node.name);
    if !node.limits.is_empty() {
        page.text("  ").text(&node.limits.join("; "));
    }
    page.end_line();
    for (number, child) in (1..).zip(&node.queues) {
        let (twig, gap) = if number == node.queues.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        draw(page, child, &format!("{stem}{twig}"), &format!("{stem}{gap}"));
    }
}
