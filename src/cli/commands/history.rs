//! `history`

use std::path::PathBuf;

use k8s_openapi::jiff::civil::Time;
use k8s_openapi::jiff::tz::Offset;

use crate::analysis::controller::Controller;
use crate::analysis::timeline::{Entry, Reach, Timeline, Weight, Witness};
use crate::base::error::Result;
use crate::base::time::{SignedDuration, Timestamp};
use crate::cli::args::selection::Selection;
use crate::cli::{Context, Exit};
use crate::cluster::parse_duration;
use crate::files::journal::{Journal, JournalDir};
use crate::flink::Flink;
use crate::report::timeline;
use crate::snapshot::Depth;
use crate::terminal::Format;

const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subjects").args(["targets", "files", "selector"]).multiple(true).required(true))]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Leave out what was over before then: a duration such as 6h or 2d, a time of day in UTC, or an RFC 3339 instant
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Since>,
    /// Folder for journals, instead of the user's state folder
    #[arg(long, value_name = "DIR")]
    journal_dir: Option<PathBuf>,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Clone, Copy)]
enum Since {
    Ago(SignedDuration),
    At(Timestamp),
    /// The last time that the clock showed this, in UTC.
    Daily(Time),
}

fn parse_since(text: &str) -> Result<Since, &'static str> {
    if let Some(Ok(days)) = text.strip_suffix('d').map(str::parse::<u16>) {
        return Ok(Since::Ago(DAY * i32::from(days)));
    }
    if let Ok(Ok(span)) = parse_duration(text).map(SignedDuration::try_from) {
        return Ok(Since::Ago(span));
    }
    if let Ok(instant) = text.parse() {
        return Ok(Since::At(instant));
    }
    Time::strptime("%H:%M", text)
        .map(Since::Daily)
        .map_err(|_| "expected a duration such as 90m or 2d, or a time such as 03:00 or 2026-12-25T03:10:00Z")
}

impl Since {
    fn before(self, now: Timestamp) -> Timestamp {
        let span = match self {
            Self::At(instant) => return instant,
            Self::Ago(span) => span,
            Self::Daily(time) => {
                let span = time.duration_until(Offset::UTC.to_datetime(now).time());
                if span.is_negative() { span + DAY } else { span }
            }
        };
        now.checked_sub(span).unwrap_or(Timestamp::MIN)
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let flink = context.controllers().flink;
    let mut input = args.selection.open(context, flink.kinds()).await?;
    input.source.set_depth(Depth::Deep);
    let found = input.subjects(&[&flink]).await?;
    let subject = found.only_job()?;
    let uid = input.source.read(|view| view.get(&subject.id).if_present()?.meta().uid.clone()).await?;
    let mut history = input.source.read(|view| Flink::history(view, &subject.id)).await??;

    let (mut journals, unreadable) = match JournalDir::new(args.journal_dir) {
        Ok(folder) => folder.all()?,
        // A machine with no home folder has no journals.
        Err(_) => (Vec::new(), Vec::new()),
    };
    for error in &unreadable {
        context.printer.warn(&error.to_string());
    }
    let now = input.source.snapshot().clock.now;
    let is_live = input.source.cluster().is_some();
    journals.retain(|journal| uid.is_some() && journal.subject_uid == uid && (is_live || journal.created_at <= now));
    add_journals(&mut history, &journals);
    history.arrange(args.since.map(|since| since.before(now)));

    let audience = context.audience(input.source.cluster().as_deref());
    match &args.output {
        Some(format) => context.print(format, &timeline::json(&audience, &history))?,
        None => context.printer.page(&timeline::page(&audience, &history, now))?,
    }
    Ok(found.exit)
}

/// A journal takes the place of the Event that its run has left.
fn add_journals(history: &mut Timeline, journals: &[Journal]) {
    history.entries.retain(|entry| !journals.iter().any(|journal| entry.text.contains(&journal.id)));
    for journal in journals {
        let way_back = journal.order.as_ref().and_then(|order| order.way_back.as_ref());
        let way_back = way_back.map(|path| format!(". The way back is {path}")).unwrap_or_default();
        let text = format!("You ran {} (journal {}){way_back}", journal.deed(), journal.id);
        // It is put before what it brought about in the same second.
        history
            .entries
            .insert(0, Entry::new(journal.created_at, Witness::Journals, &history.subject.name, Weight::Change, text));
    }
    let since = journals.first().map(|journal| journal.created_at);
    history.reach.push(Reach { source: Witness::Journals, since, limit: "only what was run on this machine" });
}
