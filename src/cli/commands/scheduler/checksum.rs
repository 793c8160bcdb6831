//! `scheduler checksum`

use serde::Serialize;

use super::input::{Input, Opened, TextFile};
use crate::base::error::{Error, Result};
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit};
use crate::files;
use crate::terminal::{BOLD, DIM, Format, PLAIN, Page, Verbatim};
use crate::yunikorn::Version;
use crate::yunikorn::checksum::Rule;
use crate::yunikorn::queues::Judgement;
use crate::yunikorn::rewrite::{self, ChecksumEdit, RewriteRequest};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Embed it as the last line, where it is right under both rules: a plain file in place, a manifest on standard
    /// output, a cluster as a repair
    #[arg(long)]
    write: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    source: String,
    valid: bool,
    /// By the rule of 1.2.0 to 1.9.0.
    released: String,
    /// By the rule of YUNIKORN-3347.
    provisional: String,
    embedded: Option<String>,
    stale: bool,
    /// The first and last line of config that the release's rule leaves out.
    blind_lines: Option<(usize, usize)>,
    running: Option<String>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let version = context.scheduler_version.unwrap_or(Version::CURRENT);
    let report = match args.input.open(context).await? {
        Opened::Objects(objects) if args.write => {
            let request = RewriteRequest { checksum: Some(ChecksumEdit::Stamp), ..RewriteRequest::default() };
            return objects.rewrite(context, request, &args.writing, args.output).await;
        }
        Opened::Objects(mut objects) => {
            let scheduler = objects.scheduler().await?;
            let merged = &scheduler.merged;
            let running = scheduler.live.as_ref().ok().map(|live| live.checksum.clone());
            Report {
                running,
                ..Report::new(merged.describe_source(), merged.text(), &merged.judgement, merged.version)
            }
        }
        Opened::Text(mut file) => {
            if args.write {
                let stamped = stamp(&file, version)?;
                if file.path == *"-" || args.writing.is_dry_run() {
                    return context.printer.file(&Verbatim(&stamped)).map(|()| Exit::Fine);
                }
                files::replace(&file.path, &stamped)?;
                context.printer.status(&format!(
                    "{} written. It must end without a newline: in a manifest, use |- for it.",
                    file.name()
                ));
                file.text = stamped.into_bytes();
            }
            Report::new(file.name(), &file.text, &file.judge(version)?, version)
        }
    };
    match &args.output {
        Some(format) => context.print(format, &report)?,
        None => context.printer.page(&report.page())?,
    }
    Ok(if report.stale || !report.valid { Exit::Found } else { Exit::Fine })
}

fn stamp(file: &TextFile, version: Version) -> Result<String> {
    let stamped = rewrite::usable(&file.text, version)
        .and_then(|judgement| rewrite::edit_checksum(&file.text, &judgement, ChecksumEdit::Stamp, version));
    stamped.map_err(|obstacle| Error::refused(obstacle.to_string()).about(file.name()))
}

impl Report {
    fn new(source: String, text: &[u8], judgement: &Judgement, version: Version) -> Self {
        let rule = Rule::of(version);
        let embedded = judgement.embedded_checksum.as_ref();
        Self {
            source,
            valid: judgement.is_valid(),
            released: Rule::Released.checksum(text),
            provisional: Rule::Provisional.checksum(text),
            embedded: embedded.map(|embedded| embedded.digits.clone()),
            stale: embedded.is_some_and(|embedded| embedded.is_stale(&rule.checksum(text))),
            blind_lines: rule.blind_lines(text).map(std::ops::RangeInclusive::into_inner),
            running: None,
        }
    }

    fn page(&self) -> Page {
        let row = |name: &str, digits: &str, note: &str| {
            vec![(DIM, name.to_owned()), (PLAIN, format!("{digits:.80}")), (PLAIN, note.to_owned())]
        };
        let mut rows = vec![
            row("released", &self.released, "1.2.0 to 1.9.0"),
            row("YUNIKORN-3347", &self.provisional, "provisional: in no release yet"),
        ];
        match &self.embedded {
            Some(digits) => rows.push(row("embedded", digits, self.which_rules_give(digits))),
            None => rows.push(row("embedded", "none", "")),
        }
        if let Some(digits) = &self.running {
            rows.push(row("running", digits, self.which_rules_give(digits)));
        }

        let mut page = Page::default();
        page.line(BOLD, &format!("Checksums of {}", self.source)).table(rows);
        if !self.valid {
            let note = "The scheduler rejects this text, and so computes no checksum; scheduler validate says why.";
            page.gap().paragraph("", note);
        }
        if self.stale {
            page.gap().paragraph("", "The embedded value is stale. The scheduler ignores it; --write corrects it.");
        }
        if let Some((first, last)) = self.blind_lines {
            let note = format!(
                "Config from line {first} into line {last} is not hashed, so hot reload can skip an edit there."
            );
            page.gap().paragraph("", &note);
        }
        page
    }

    fn which_rules_give(&self, digits: &str) -> &'static str {
        match (self.released.eq_ignore_ascii_case(digits), self.provisional.eq_ignore_ascii_case(digits)) {
            (true, true) => "right under both rules",
            (true, false) => "right under the released rule only",
            (false, true) => "right under the provisional rule only",
            (false, false) => "matches neither",
        }
    }
}
