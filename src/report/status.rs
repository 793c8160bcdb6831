//! One line for each job, worst first, and a total.

use anstyle::Style;
use serde::Serialize;

use super::sections::{self, header_row};
use super::subject::verdict_style;
use super::{flow, json};
use crate::analysis::diagnosis::{Activity, Verdict};
use crate::analysis::flow::Flow;
use crate::analysis::summary::{ClusterSummary, JobSummary};
use crate::base::time::{self, Timestamp};
use crate::base::words::joined;
use crate::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, Row, YELLOW};

const HEADERS: [&str; 8] = ["NAMESPACE", "NAME", "KIND", "VERDICT", "STATE", "IMAGE", "SAVED", "PROBLEM"];
const STATE_COLUMN: usize = 4;
const PROBLEM_COLUMN: usize = 7;

/// A longer lag is shown as the problem of a job that has no other.
const NOTABLE_LAG: time::SignedDuration = time::SignedDuration::from_secs(30);

type Cells = [(Style, String); HEADERS.len()];

#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "each comes from a flag")]
pub struct Layout {
    pub only_problems: bool,
    /// Adds the kind, the verdict and how data moves, and shortens nothing.
    pub wide: bool,
    /// For scripts: every column, and nothing else.
    pub rows_only: bool,
    pub has_namespaces: bool,
}

/// How much of an image's name is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ImageForm {
    Whole,
    /// Without its registry and path.
    Name,
    /// Only its tag, or the beginning of its digest.
    Tag,
}

impl ImageForm {
    fn of(self, image: &str) -> String {
        let name = image.rsplit('/').next().unwrap_or_default();
        match self {
            Self::Whole => image.to_owned(),
            Self::Name => name.to_owned(),
            Self::Tag => match image.split_once("@sha256:") {
                Some((_, digest)) => format!("@{digest:.7}"),
                None => name.rsplit(':').next().unwrap_or_default().to_owned(),
            },
        }
    }

    /// This form and those that show more, the shortest first.
    fn and_longer(self) -> &'static [Self] {
        match self {
            Self::Whole => &[Self::Whole],
            Self::Name => &[Self::Name, Self::Whole],
            Self::Tag => &[Self::Tag, Self::Name, Self::Whole],
        }
    }
}

impl Layout {
    fn select_columns(self, cells: Cells, with_saved: bool) -> Row {
        let is_full = self.wide || self.rows_only;
        let [namespace, name, kind, verdict, state, image, saved, problem] = cells;
        let mut row = Row::with_capacity(HEADERS.len());
        if self.has_namespaces || is_full {
            row.push(namespace);
        }
        row.push(name);
        if is_full {
            row.extend([kind, verdict]);
        }
        row.extend([state, image]);
        if with_saved {
            row.push(saved);
        }
        row.push(problem);
        row
    }
}

fn has_problem(verdict: Verdict) -> bool {
    verdict <= Verdict::Unknown
}

/// Whether only the job's status says that it is fine, because Flink did not answer.
fn is_unverified(job: &JobSummary) -> bool {
    job.is_verified == Some(false) && job.is_processing == Some(true) && !has_problem(job.verdict)
}

/// Whether `--problems` lists it. That includes a job which is failing over, although no cause is named for it yet.
pub fn is_notable(job: &JobSummary) -> bool {
    has_problem(job.verdict) || job.activity == Some(Activity::Down)
}

/// A table for each cluster. Jobs that are down or hung come first, and then the rest by verdict.
pub fn tables(samples: &[ClusterSummary], layout: Layout, now: Timestamp) -> Page {
    let mut page = Page::default();
    for ClusterSummary { context, jobs, .. } in samples {
        let mut listed: Vec<_> = jobs.iter().filter(|job| !layout.only_problems || is_notable(job)).collect();
        listed.sort_by_key(|JobSummary { activity, verdict, subject, .. }| {
            let is_out = matches!(activity, Some(Activity::Down | Activity::Hung));
            (!is_out, *verdict, &subject.namespace, &subject.name)
        });
        if !listed.is_empty() {
            let context = if samples.len() > 1 { Some(context.as_str()) } else { None };
            add_table(&mut page, context, &listed, layout, now);
        }
    }
    page
}

fn add_table(page: &mut Page, context: Option<&str>, listed: &[&JobSummary], layout: Layout, now: Timestamp) {
    if layout.rows_only {
        page.table(sections::with_context_column(context, full_rows(listed, layout, now)));
        return;
    }
    if let Some(context) = context {
        sections::cluster_heading(page, context);
    }
    if layout.wide {
        page.table(full_rows(listed, layout, now));
        return;
    }
    let has_saved = listed.iter().any(|job| job.saved.is_some());
    page.fitted_table(vec![
        rows(listed, layout, ImageForm::Name, true, now),
        rows(listed, layout, ImageForm::Tag, true, now),
        rows(listed, layout, ImageForm::Tag, has_saved, now),
    ]);
}

fn rows(listed: &[&JobSummary], layout: Layout, images: ImageForm, with_saved: bool, now: Timestamp) -> Vec<Row> {
    let mut rows = Vec::new();
    if !layout.rows_only {
        rows.push(layout.select_columns(HEADERS.map(|name| (BOLD, name.to_owned())), with_saved));
    }
    rows.extend(listed.iter().map(|job| layout.select_columns(cells(job, images, now), with_saved)));
    rows
}

/// The rows with nothing shortened, and in a wide layout with the columns on how data moves.
fn full_rows(listed: &[&JobSummary], layout: Layout, now: Timestamp) -> Vec<Row> {
    let mut rows = rows(listed, layout, ImageForm::Whole, true, now);
    if !layout.wide {
        return rows;
    }
    let mut remaining = rows.iter_mut();
    if !layout.rows_only
        && let Some(header) = remaining.next()
    {
        header.extend(header_row(flow::HEADERS));
    }
    for (row, job) in remaining.zip(listed) {
        row.extend(flow::cells(&job.flow, now).map(|cell| (PLAIN, cell)));
    }
    rows
}

fn problem(job: &JobSummary, now: Timestamp) -> String {
    if let Some(cause) = job.cause {
        return match job.since {
            Some(since) => format!("{} {}", cause.id, time::to_the_second(now.duration_since(since))),
            None => cause.id.to_owned(),
        };
    }
    if job.verdict == Verdict::Unknown {
        return "not-read".to_owned();
    }
    if let Some(lag) = job.flow.lag.time
        && lag > NOTABLE_LAG
    {
        return format!("lag {}", time::to_the_second(lag));
    }
    if is_unverified(job) { "unverified".to_owned() } else { "-".to_owned() }
}

fn cells(job: &JobSummary, images: ImageForm, now: Timestamp) -> Cells {
    let age = |since| time::to_the_second(now.duration_since(since));
    [
        (PLAIN, job.subject.namespace.clone()),
        (PLAIN, job.subject.name.clone()),
        (PLAIN, job.subject.kind.name.to_string()),
        (verdict_style(job.verdict), <&str>::from(job.verdict).to_owned()),
        state(job.activity),
        (PLAIN, image_cell(job, images)),
        (PLAIN, job.saved.map_or("-".to_owned(), age)),
        (if has_problem(job.verdict) { verdict_style(job.verdict) } else { PLAIN }, problem(job, now)),
    ]
}

/// An outage is in capitals, so that it stands out without colour too.
fn state(activity: Option<Activity>) -> (Style, String) {
    let word = activity.map_or("no-job", <&str>::from);
    match activity {
        Some(Activity::Down | Activity::Hung | Activity::Flapping) => (RED.bold(), word.to_uppercase()),
        Some(Activity::Outdated | Activity::Unknown) => (YELLOW, word.to_owned()),
        Some(Activity::Starting | Activity::Updating) => (CYAN, word.to_owned()),
        Some(Activity::Running) => (GREEN, word.to_owned()),
        Some(Activity::Suspended | Activity::Finished) | None => (DIM, word.to_owned()),
    }
}

fn image_cell(job: &JobSummary, shortest: ImageForm) -> String {
    let running = job.running_image.as_deref();
    let wanted = job.wanted_image.as_deref();
    if let (Some(running), Some(wanted)) = (running, wanted) {
        // Two images that differ must not look the same, so they are shown in the first form that tells them apart.
        for form in shortest.and_longer() {
            let running = form.of(running);
            let wanted = form.of(wanted);
            if running != wanted {
                return format!("{running}→{wanted}");
            }
        }
    }
    match running.or(wanted) {
        Some(image) => shortest.of(image),
        None => "-".to_owned(),
    }
}

/// A row that begins with the time, for each job that is new, is gone, or has changed in more than its times and
/// figures.
pub fn news<'a>(
    context: Option<&str>,
    turns: impl Iterator<Item = (Option<&'a JobSummary>, Option<&'a JobSummary>)>,
    layout: Layout,
    now: Timestamp,
) -> Page {
    let images = if layout.wide { ImageForm::Whole } else { ImageForm::Tag };
    let mut rows = Vec::new();
    for (before, after) in turns {
        if before.map(|job| gist(job, layout)) == after.map(|job| gist(job, layout)) {
            continue;
        }
        let Some(job) = after.or(before) else { continue };
        let mut cells = cells(job, images, now);
        if after.is_none() {
            cells[STATE_COLUMN] = (DIM, "deleted".to_owned());
            cells[PROBLEM_COLUMN] = (PLAIN, "-".to_owned());
        }
        let mut row = vec![(DIM, now.strftime("%TZ").to_string())];
        if let Some(context) = context {
            row.push((PLAIN, context.to_owned()));
        }
        row.extend(layout.select_columns(cells, true));
        rows.push(row);
    }
    let mut page = Page::default();
    page.table(rows);
    page
}

/// The job without its times and figures, and without a verdict that the layout does not show.
fn gist(job: &JobSummary, layout: Layout) -> JobSummary {
    let shows_verdict = layout.wide || layout.rows_only || has_problem(job.verdict);
    let verdict = if shows_verdict { job.verdict } else { Verdict::Healthy };
    JobSummary { since: None, saved: None, flow: Flow::default(), verdict, ..job.clone() }
}

/// Such as `12 in all: 1 down, 11 running. 2 need attention.`
pub fn total(page: &mut Page, samples: &[ClusterSummary]) {
    let jobs: Vec<_> = samples.iter().flat_map(|sample| &*sample.jobs).collect();
    let mut states: Vec<_> = jobs.iter().map(|job| job.activity).collect();
    states.sort_by_key(|state| (state.is_none(), *state));
    let count =
        |group: &[Option<Activity>]| format!("{} {}", group.len(), group[0].map_or("with no job", <&str>::from));
    let counts: Vec<_> = states.chunk_by(PartialEq::eq).map(count).collect();
    let colon = if counts.is_empty() { "" } else { ": " };
    let mut sentences = vec![format!("{} in all{colon}{}.", jobs.len(), counts.join(", "))];

    let context = if samples.len() > 1 { " --context CONTEXT" } else { "" };
    let hint = format!("`diagnose NAME -n NAMESPACE{context}` says why.");
    sentences.push(match jobs.iter().filter(|job| has_problem(job.verdict)).count() {
        0 => "None needs attention.".to_owned(),
        1 => format!("1 needs attention: {hint}"),
        count => format!("{count} need attention: {hint}"),
    });
    let unverified = jobs.iter().filter(|job| is_unverified(job)).count();
    if unverified > 0 {
        sentences.push(format!("Flink was not heard on {unverified} of them."));
    }
    let lost: Vec<_> = samples.iter().filter(|sample| !sample.is_up).map(|sample| &sample.context).collect();
    if !lost.is_empty() {
        sentences.push(format!("But the answer from {} is missing or incomplete.", joined(lost)));
    }
    page.gap().paragraph("", &sentences.join(" "));
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LogLineJson<'a> {
    at: String,
    context: &'a str,
    #[serde(flatten)]
    identity: json::Identity,
    verdict: Option<&'static str>,
    previous: Option<&'static str>,
    cause: Option<&'static str>,
    since: Option<String>,
    processing: Option<bool>,
    verified: Option<bool>,
    state: Option<&'static str>,
    running_image: Option<&'a str>,
    wanted_image: Option<&'a str>,
}

/// A line of the JSON log, if the job's verdict or cause has changed. A job that is gone has no verdict.
pub fn turn<'a>(
    context: &'a str,
    before: Option<&JobSummary>,
    after: Option<&'a JobSummary>,
    now: Timestamp,
) -> Option<impl Serialize + use<'a>> {
    let verdict_and_cause = |job: &JobSummary| (job.verdict, job.cause);
    if before.map(verdict_and_cause) == after.map(verdict_and_cause) {
        return None;
    }
    let identity = (&after.or(before)?.subject).into();
    Some(LogLineJson {
        at: time::instant(now),
        context,
        identity,
        verdict: after.map(|job| job.verdict.into()),
        previous: before.map(|job| job.verdict.into()),
        cause: after.and_then(|job| Some(job.cause?.id)),
        since: after.and_then(|job| job.since).map(time::instant),
        processing: after.and_then(|job| job.is_processing),
        verified: after.and_then(|job| job.is_verified),
        state: after.and_then(|job| job.activity).map(Into::into),
        running_image: after.and_then(|job| job.running_image.as_deref()),
        wanted_image: after.and_then(|job| job.wanted_image.as_deref()),
    })
}
