//! A timeline, as a page and as JSON.

use serde::Serialize;

use super::audience::Audience;
use super::{json, sections};
use crate::analysis::timeline::{Entry, Reach, Timeline, Weight, Witness};
use crate::base::time::{self, Timestamp};
use crate::terminal::{BOLD, CYAN, DIM, PLAIN, Page, RED};

const MAX_ENTRY_CHARS: usize = 320;

pub fn page(audience: &Audience, timeline: &Timeline, now: Timestamp) -> Page {
    let Timeline { subject, entries, reach, not_checked } = timeline;
    let mut page = Page::default();
    let context = audience.context.as_ref().map(|context| format!(" on {context}")).unwrap_or_default();
    page.styled(BOLD, &subject.place())
        .line(PLAIN, &format!("  history{context}, in UTC, until {}", now.strftime("%F %T")));
    let has_children = entries.iter().any(|entry| entry.object != subject.name);
    for entries in entries.chunk_by(|one, other| day(one.at) == day(other.at)) {
        page.gap().line(BOLD, &day(entries[0].at));
        for entry in entries {
            let (style, mark) = match entry.weight {
                Weight::Release => (BOLD, "▶"),
                Weight::Change => (CYAN, "*"),
                Weight::Trouble => (RED, "✗"),
                Weight::Routine => (DIM, " "),
            };
            // The name of a Blue/Green child is its parent's name with the colour after it.
            let colour = entry.object.strip_prefix(&subject.name).unwrap_or_default().trim_start_matches('-');
            let colour = if has_children { format!("{colour:5} ") } else { String::new() };
            let most = if audience.wants_details { usize::MAX } else { MAX_ENTRY_CHARS };
            page.excerpt((style, &format!("{} {colour}{mark} ", entry.at.strftime("%T"))), &sentence(entry), most);
        }
    }
    if entries.is_empty() {
        page.gap().line(PLAIN, "Nothing is known of that time.");
    }
    page.gap().line(BOLD, "How far back each source reaches");
    for Reach { source, since, limit } in reach {
        let span = match since {
            Some(since) => time::brief(now.duration_since(*since).max(time::SignedDuration::from_secs(1))),
            None => "nothing".to_owned(),
        };
        page.paragraph(&format!("  {:10}", title(*source)), &format!("{span}; {limit}"));
    }
    sections::not_checked(&mut page, not_checked);
    page
}

fn day(time: Timestamp) -> String {
    time.strftime("%F").to_string()
}

fn sentence(Entry { at, until, count, text, .. }: &Entry) -> String {
    if *count <= 1 {
        return text.clone();
    }
    let format = if day(*at) == day(*until) { "%T" } else { "%F %T" };
    format!("{text} ({count} times, until {})", until.strftime(format))
}

fn title(source: Witness) -> &'static str {
    match source {
        Witness::Events => "Events",
        Witness::Pods => "Pods",
        Witness::Flink => "Flink",
        Witness::Snapshots => "Snapshots",
        Witness::Resource => "Resource",
        Witness::Journals => "Journals",
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TimelineJson<'a> {
    #[serde(flatten)]
    identity: json::Identity,
    context: Option<String>,
    entries: Vec<EntryJson<'a>>,
    sources: Vec<ReachJson>,
    not_checked: Vec<json::NotChecked>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EntryJson<'a> {
    at: String,
    until: String,
    count: u64,
    source: &'static str,
    object: &'a str,
    r#type: &'static str,
    text: &'a str,
    started_from: Option<&'a str>,
}

#[derive(Serialize)]
struct ReachJson {
    source: &'static str,
    since: Option<String>,
    limit: &'static str,
}

pub fn json(audience: &Audience, timeline: &Timeline) -> impl Serialize {
    TimelineJson {
        identity: (&timeline.subject).into(),
        context: audience.context.clone(),
        entries: timeline.entries.iter().map(entry_json).collect(),
        sources: timeline.reach.iter().map(reach_json).collect(),
        not_checked: json::not_checked(&timeline.not_checked),
    }
}

fn entry_json(entry: &Entry) -> EntryJson<'_> {
    EntryJson {
        at: time::instant(entry.at),
        until: time::instant(entry.until),
        count: entry.count,
        source: entry.source.into(),
        object: &entry.object,
        r#type: entry.weight.into(),
        text: &entry.text,
        started_from: entry.started_from.as_deref(),
    }
}

fn reach_json(reach: &Reach) -> ReachJson {
    ReachJson { source: reach.source.into(), since: reach.since.map(time::instant), limit: reach.limit }
}
