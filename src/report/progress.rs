//! Progress: a live tree on a terminal, and one line for each step anywhere else.

use std::collections::BTreeSet;

use crate::analysis::diagnosis::TreeRow;
use crate::analysis::progress::{Countdown, Progress, Release, Stage, StartedFrom};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::snapshot::ObjectRef;
use crate::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};

/// A step may quote an error of any length; the diagnosis at the end has all of it.
const MAX_STEP_LINES: usize = 4;
/// The spaces between two columns of a tree.
const COLUMN_GAP: usize = 2;
/// A name in a tree is never cut to fewer characters.
const MIN_NAME_WIDTH: usize = 8;

/// The steps that have been printed. An operator that retries goes through the same ones again and again.
#[derive(Default)]
pub struct Log(BTreeSet<(ObjectRef, String)>);

/// Everything that is awaited, at one moment.
pub struct Frame<'a> {
    pub subjects: Vec<(&'a ObjectRef, &'a Progress)>,
    pub now: Timestamp,
    pub elapsed: SignedDuration,
}

impl Log {
    /// A line for each step that is new.
    pub fn news(&mut self, frame: &Frame) -> Vec<String> {
        let mut lines = Vec::new();
        for &(id, progress) in &frame.subjects {
            let step = sentence(progress);
            if self.0.insert((id.clone(), step.clone())) {
                let left = match &progress.countdown {
                    Some(countdown) => format!(" ({})", time_left(countdown, frame.now)),
                    None => String::new(),
                };
                lines.push(format!("{:>6}  {} {}: {step}{left}", elapsed(frame), id.kind.spelling(), id.place()));
            }
        }
        lines
    }
}

/// The present step in words. At the end it also says what runs, and from which state.
pub(super) fn sentence(progress: &Progress) -> String {
    let Some(Release { image, start }) = &progress.release else { return progress.step.clone() };
    let state = match start {
        Some(StartedFrom::Nothing) => "started with no state".to_owned(),
        Some(StartedFrom::Path(path)) => format!("started from {path}"),
        Some(StartedFrom::HaData) => "started from the last checkpoint in its HA data".to_owned(),
        None => "runs; what it started from is not known".to_owned(),
    };
    format!("{} {} {state}", progress.step, image.as_deref().unwrap_or("It"))
}

fn elapsed(frame: &Frame) -> String {
    time::brief(SignedDuration::from_secs(frame.elapsed.as_secs()))
}

fn time_left(Countdown { event, at }: &Countdown, now: Timestamp) -> String {
    match now.duration_until(*at).as_secs() {
        ..=0 => format!("{event} is due"),
        seconds => format!("{event} in {}", time::brief(SignedDuration::from_secs(seconds))),
    }
}

/// How much of a frame a picture shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fullness {
    WithTrees,
    WithoutTrees,
    OnlyUnfinished,
}

/// The frame in three sizes, the fullest first, for the caller to choose one that fits the terminal.
pub fn pictures(frame: &Frame, width: usize) -> [Page; 3] {
    [Fullness::WithTrees, Fullness::WithoutTrees, Fullness::OnlyUnfinished]
        .map(|fullness| picture(frame, fullness, width))
}

fn picture(frame: &Frame, fullness: Fullness, width: usize) -> Page {
    let mut page = Page::default();
    let has_trees = fullness == Fullness::WithTrees;
    for (id, progress) in &frame.subjects {
        if fullness == Fullness::OnlyUnfinished && progress.stage == Stage::Done {
            continue;
        }
        heading(&mut page, id, progress, width);
        if has_trees {
            tree(&mut page, progress, width);
        }
        step(&mut page, progress, frame.now, width);
        if has_trees {
            page.end_line();
        }
    }
    let done = frame.subjects.iter().filter(|(_, progress)| progress.stage == Stage::Done).count();
    let tally =
        if frame.subjects.len() > 1 { format!("; {done} of {} done", frame.subjects.len()) } else { String::new() };
    page.line(DIM, &format!("Waited {}{tally}", elapsed(frame)));
    page
}

/// The name, the kind and the state. In a narrow terminal the kind is left out, and then the state gets its own line.
fn heading(page: &mut Page, id: &ObjectRef, progress: &Progress, width: usize) {
    let place = format!("{}  ", id.place());
    let kind = format!("{}  ", id.kind.name);
    page.styled(BOLD, &place);
    let needed = place.chars().count() + progress.state.chars().count();
    if needed + kind.len() <= width {
        page.text(&kind);
    } else if needed > width {
        page.end_line();
    }
    page.line(CYAN, &progress.state);
}

fn tree(page: &mut Page, progress: &Progress, width: usize) {
    let nodes = aligned(progress.tree.iter().map(|node| &node.branch), width.saturating_sub(3));
    let leaves = progress.tree.iter().flat_map(|node| &node.leaves);
    let mut leaves = aligned(leaves, width.saturating_sub(6)).into_iter();
    for (index, (node, text)) in progress.tree.iter().zip(nodes).enumerate() {
        let is_last_node = index + 1 == progress.tree.len();
        page.styled(DIM, joint(is_last_node)).line(PLAIN, &text);
        let trunk = if is_last_node { "   " } else { "│  " };
        for (index, text) in leaves.by_ref().take(node.leaves.len()).enumerate() {
            let is_last_leaf = index + 1 == node.leaves.len();
            page.styled(DIM, &format!("{trunk}{}", joint(is_last_leaf))).line(PLAIN, &text);
        }
    }
}

fn joint(is_last: bool) -> &'static str {
    if is_last { "└─ " } else { "├─ " }
}

/// Each row as a line, with as many columns as fit in `room`.
fn aligned<'a>(rows: impl Iterator<Item = &'a TreeRow>, room: usize) -> Vec<String> {
    let rows: Vec<_> = rows.collect();
    let widths = column_widths(&rows, room);
    let gap = " ".repeat(COLUMN_GAP);
    let mut lines = Vec::new();
    for row in rows {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(text, width)| fitted(text, *width)).collect();
        lines.push(cells.join(&gap).trim_end().to_owned());
    }
    lines
}

/// The first two columns, a name and its state, always stay. If they do not fit, the name is made narrower.
fn column_widths(rows: &[&TreeRow], room: usize) -> Vec<usize> {
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let mut widths: Vec<_> = (0..).map_while(widest).collect();
    while widths.len() > 2 && widths.iter().map(|width| width + COLUMN_GAP).sum::<usize>() > room + COLUMN_GAP {
        widths.pop();
    }
    if let [name, state] = &mut widths[..] {
        *name = room.saturating_sub(*state + COLUMN_GAP).max(MIN_NAME_WIDTH).min(*name);
    }
    widths
}

/// Pads a text to `width`. One that is too long loses its beginning, which a pod's name shares with its siblings.
fn fitted(text: &str, width: usize) -> String {
    let length = text.chars().count();
    if length <= width {
        return format!("{text:width$}");
    }
    format!("…{}", text.chars().skip(length - width + 1).collect::<String>())
}

fn step(page: &mut Page, progress: &Progress, now: Timestamp, width: usize) {
    let mark = match progress.stage {
        Stage::UnderWay => (CYAN, "▸ "),
        Stage::Unknown => (YELLOW, "? "),
        Stage::Done => (GREEN, "✓ "),
        Stage::Failed => (RED, "✗ "),
    };
    page.excerpt(mark, &sentence(progress), width * MAX_STEP_LINES);
    if let Some(countdown) = &progress.countdown {
        page.line(YELLOW, &format!("  {}", time_left(countdown, now)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::progress::TreeNode;
    use crate::snapshot::Kind;

    fn drawn(copies: usize, (width, height): (usize, usize)) -> String {
        let row = |text: &str| text.split(' ').map(str::to_owned).collect();
        let node = |branch, leaf| TreeNode { branch: row(branch), leaves: vec![row(leaf)] };
        let now = Timestamp::UNIX_EPOCH;
        let progress = Progress {
            state: "TRANSITIONING_TO_GREEN".to_owned(),
            tree: vec![
                node("blue old RUNNING pipeline:1", "orders-blue-6d4f8b7c9-x2k8p Ready"),
                node("green target RECONCILING pipeline:2", "orders-green-7c9d5f6b8-q4m7z ImagePullBackOff"),
            ],
            ..Progress::under_way("Waiting for green to be ready; it is RECONCILING.")
                .until("abort", Some(now + SignedDuration::from_secs(552)))
        };
        let id = Kind::DEPLOYMENT.named("payments", "orders");
        let frame = Frame { subjects: vec![(&id, &progress); copies], now, elapsed: SignedDuration::from_secs(48) };
        let mut pictures = pictures(&frame, width).map(|page| page.plain(width)).into_iter();
        pictures.find(|picture| picture.lines().count() <= height).unwrap()
    }

    #[test]
    fn a_narrow_terminal_keeps_the_states_and_the_countdown() {
        let picture = drawn(1, (35, 23));
        assert!(picture.lines().all(|line| line.chars().count() <= 35), "{picture}");
        for part in ["TRANSITIONING_TO_GREEN", "└─ …f6b8-q4m7z  ImagePullBackOff", "RECONCILING\n", "abort in 9m12s"]
        {
            assert!(picture.contains(part), "{picture}");
        }
    }

    #[test]
    fn a_short_terminal_keeps_the_steps_without_the_trees() {
        assert_eq!(drawn(2, (79, 23)).matches("pipeline:2").count(), 2);
        let picture = drawn(4, (79, 23));
        assert_eq!((picture.matches("pipeline:2").count(), picture.matches("abort in").count()), (0, 4));
    }
}
