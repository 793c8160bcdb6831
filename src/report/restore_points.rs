//! A job's restore points, as a table and as JSON.

use anstyle::Style;
use serde::Serialize;

use super::audience::Audience;
use super::{json, sections};
use crate::analysis::advice::Advice;
use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::restore_point::{RestorePoint, RestorePointList};
use crate::base::time::{self, Timestamp};
use crate::base::words::{bytes, some_of};
use crate::metadata::Operator;
use crate::terminal::{BOLD, DIM, PLAIN, Page, RED};

/// How many points of a deleted job are shown without `--details`. It may have left the state of hundreds of runs.
const MAX_POINTS_OF_DELETED_JOB: usize = 6;
/// The same, for the points of earlier and other jobs.
const MAX_POINTS_BESIDE: usize = 5;

pub fn page(audience: &Audience, inventory: &RestorePointList, now: Timestamp) -> Page {
    let RestorePointList { subject, job, points, beside, not_checked, .. } = inventory;
    let mut page = Page::default();
    let heading = match job {
        None if points.is_empty() && inventory.unread_storage().is_some() => {
            "is not in the cluster, and its storage could not be read".to_owned()
        }
        None if points.is_empty() => "is not in the cluster, and no state of it was found".to_owned(),
        None => "is not in the cluster. This is the state that is left, newest first".to_owned(),
        Some(_) if points.is_empty() => "no restore point is known".to_owned(),
        Some(job) if job == subject => "restore points, newest state first".to_owned(),
        Some(job) => format!("restore points of {}, newest state first", job.name),
    };
    page.styled(BOLD, &subject.place()).line(PLAIN, &format!("  {heading}"));
    let limit = if job.is_none() && !audience.wants_details { MAX_POINTS_OF_DELETED_JOB } else { points.len() };
    for point in points.iter().take(limit) {
        add_point(&mut page, point, now);
        // The operators help the user to tell whose state it is.
        if inventory.doubt.is_some() {
            add_operators(&mut page, point);
        }
    }
    add_note_on_hidden(&mut page, points.len(), limit);
    if let Some(sentence) = note_on_broken_newest(points) {
        page.end_line().paragraph("", &sentence);
    }
    add_note_on_newer_state(&mut page, audience, inventory);
    if !beside.is_empty() {
        let whose = if job.is_some() {
            "Earlier runs, which may be this job's, ended with this state:"
        } else {
            "Other jobs have state there too:"
        };
        page.end_line().line(BOLD, whose);
    }
    let limit = if audience.wants_details { beside.len() } else { MAX_POINTS_BESIDE };
    for point in beside.iter().take(limit) {
        add_point(&mut page, point, now);
    }
    add_note_on_hidden(&mut page, beside.len(), limit);
    if let Some(advice) = restore_advice(inventory) {
        audience.step(page.end_line(), "", &advice);
    }
    sections::not_checked(&mut page, not_checked);
    page
}

fn add_note_on_hidden(page: &mut Page, count: usize, limit: usize) {
    if count > limit {
        page.end_line().line(DIM, &format!("--details lists {} more.", count - limit));
    }
}

/// Says where state may be that is newer than what is listed, and why it was not found.
fn add_note_on_newer_state(page: &mut Page, audience: &Audience, inventory: &RestorePointList) {
    let is_storage_unread = inventory.unread_storage().is_some();
    let is_deleted = inventory.job.is_none();
    let Some(directory) = &inventory.newer_in else {
        if is_deleted && is_storage_unread {
            page.end_line().paragraph("", "Its last checkpoint can only be found on storage, which could not be read.");
        }
        return;
    };
    if is_storage_unread {
        page.end_line().paragraph("", &format!("A newer checkpoint may be in {directory}, which could not be read."));
    } else if is_deleted {
        page.end_line().paragraph("", &format!("{directory} holds too many folders to look into them all."));
    } else {
        let text = format!("A newer checkpoint may be in {directory}. To look there, with your own credentials:");
        let look = Command::plugin("restore-points", &inventory.subject).with(["--storage"]);
        audience.step(page.end_line(), "", &Advice::run(text, look));
    }
}

/// A path is too long for a column, so it has a line of its own.
fn add_point(page: &mut Page, point: &RestorePoint, now: Timestamp) {
    let age = point.taken.map_or("age unknown".to_owned(), |at| format!("{} old", time::brief(now.duration_since(at))));
    let image = point.image.as_deref().and_then(|image| image.rsplit('/').next());
    let writer = image.map(|image| format!(", by {image}")).unwrap_or_default();
    let (style, condition) = condition(point);
    page.end_line().line(BOLD, &point.path);
    page.marked((style, &format!("  {condition}: ")), &format!("{}, {age}{writer} ({})", point.kind(), point.source));
    if let Some(problem) = problem(point) {
        page.paragraph("  ", problem);
    }
}

fn add_operators(page: &mut Page, point: &RestorePoint) {
    let Some(operators) = point.operators() else { return };
    let names: Vec<_> = operators.iter().filter(|operator| operator.has_state).map(name_and_size).collect();
    page.paragraph("  ", &format!("state of {}", some_of(&names)));
}

fn name_and_size(operator: &Operator) -> String {
    let size = bytes(operator.state_bytes);
    match operator.uid.as_ref().or(operator.name.as_ref()) {
        Some(name) => format!("{name} ({size})"),
        None => format!("{:.8} ({size})", operator.id),
    }
}

/// How to start the job from state that its object does not know of.
fn restore_advice(inventory: &RestorePointList) -> Option<Advice> {
    let subject = &inventory.subject;
    if inventory.job.is_some() {
        if inventory.beside.is_empty() {
            return None;
        }
        let restore = Command::plugin("restore", subject).with(["--from", "PATH", "--storage"]).filling_in("PATH");
        let text = "To go back to such state, which drops what the job has built since:";
        return Some(Advice::run(text, restore));
    }
    if inventory.points.is_empty() || inventory.unread_storage().is_some() {
        return None;
    }
    let restore =
        |from| Command::kubectl([PLUGIN, "restore", "-f", "MANIFEST", "--from", from]).in_namespace(&subject.namespace);
    Some(match &inventory.doubt {
        Some(doubt) => {
            let text = format!("{doubt} Choose by the times and operators above, and give your manifest:");
            Advice::run(text, restore("PATH").filling_in("PATH"))
        }
        None => Advice::run("To bring the job back from the newest:", restore("latest").filling_in("MANIFEST")),
    })
}

fn condition(point: &RestorePoint) -> (Style, &'static str) {
    match (point.exists, point.is_whole()) {
        (Some(false), _) => (RED, "NOT ON STORAGE"),
        (_, Some(false)) => (RED, "BROKEN"),
        (_, Some(true)) => (PLAIN, "exists, whole"),
        (_, None) if point.failure.is_some() => (RED, "FAILED TO RESTORE"),
        (Some(true), None) => (PLAIN, "exists, files not checked"),
        (None, None) => (DIM, "not checked"),
    }
}

/// Why it is broken, or why a check in depth could not tell.
fn problem(point: &RestorePoint) -> Option<&str> {
    let in_depth = point.contents.as_ref().and_then(|contents| contents.soundness.reason());
    point.damage().or(point.failure.as_deref()).or(in_depth)
}

/// If the newest state is broken, a sentence on which point comes next and how much older that is.
fn note_on_broken_newest(points: &[RestorePoint]) -> Option<String> {
    let mut existing = points.iter().filter(|point| point.exists != Some(false));
    let newest = existing.next().filter(|point| point.is_broken())?;
    let Some(next) = existing.find(|point| !point.is_unfit()) else {
        return Some("None of these can be restored. `inspect PATH` lists the files that one lacks.".to_owned());
    };
    let older = next.older_than(newest).map(|span| format!(", which is {} older", time::brief(span)));
    Some(format!("The newest state is broken. Next comes {}{}.", next.folder(), older.unwrap_or_default()))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InventoryJson<'a> {
    #[serde(flatten)]
    identity: json::Identity,
    job: Option<String>,
    restore_points: Vec<PointJson<'a>>,
    doubt: Option<&'a str>,
    beside: Vec<PointJson<'a>>,
    newer_in: Option<&'a str>,
    not_checked: Vec<json::NotChecked>,
}

#[derive(Serialize)]
struct PointJson<'a> {
    path: &'a str,
    kind: &'static str,
    taken: Option<String>,
    image: Option<&'a str>,
    exists: Option<bool>,
    whole: Option<bool>,
    problem: Option<&'a str>,
    source: String,
}

pub fn json(inventory: &RestorePointList) -> impl Serialize {
    InventoryJson {
        identity: (&inventory.subject).into(),
        job: inventory.job.as_ref().map(ToString::to_string),
        restore_points: inventory.points.iter().map(point_json).collect(),
        doubt: inventory.doubt.as_deref(),
        beside: inventory.beside.iter().map(point_json).collect(),
        newer_in: inventory.newer_in.as_deref(),
        not_checked: json::not_checked(&inventory.not_checked),
    }
}

fn point_json(point: &RestorePoint) -> PointJson<'_> {
    PointJson {
        path: &point.path,
        kind: point.kind(),
        taken: point.taken.map(time::instant),
        image: point.image.as_deref(),
        exists: point.exists,
        whole: point.is_whole(),
        problem: problem(point),
        source: point.source.to_string(),
    }
}
