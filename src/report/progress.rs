//! Progress: a live tree on a terminal, and one line for each step anywhere else.

use std::collections::BTreeSet;

use crate::analysis::diagnosis::TreeRow;
use crate::analysis::progress::{Countdown, Progress, Release, Stage, StartedFrom};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::snapshot::ObjectRef;
use crate::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};

/// A step may quote an error of any length; the diagnosis at the end has all of it.
const MAX_STEP_LINES: usize = 4;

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
            let step = told(progress);
            if self.0.insert((id.clone(), step.clone())) {
                let left = progress
                    .countdown
                    .as_ref()
                    .map(|it| format!(" ({})", time_left(it, frame.now)))
                    .unwrap_or_default();
                lines.push(format!("{:>6}  {} {}: {step}{left}", elapsed(frame), id.kind.spelling(), id.place()));
            }
        }
        lines
    }
}

/// The step, and at the end what runs and from which state.
pub(super) fn told(progress: &Progress) -> String {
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

/// The fullest first: with the trees, without them, and with only what is unfinished.
pub fn pictures(frame: &Frame, width: usize) -> [Page; 3] {
    [(true, true), (false, true), (false, false)].map(|(has_trees, has_finished)| {
        let mut page = Page::default();
        for (id, progress) in frame.subjects.iter().filter(|(_, it)| has_finished || it.stage != Stage::Done) {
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
    })
}

fn heading(page: &mut Page, id: &ObjectRef, progress: &Progress, width: usize) {
    let (place, kind) = (format!("{}  ", id.place()), format!("{}  ", id.kind.name));
    page.styled(BOLD, &place);
    match width.checked_sub(place.chars().count() + progress.state.chars().count()) {
        Some(room) if room >= kind.len() => page.text(&kind),
        Some(_) => page,
        None => page.end_line(),
    }
    .line(CYAN, &progress.state);
}

fn tree(page: &mut Page, progress: &Progress, width: usize) {
    let twig = |number, count| if number + 1 == count { ["└─ ", "   "] } else { ["├─ ", "│  "] };
    let nodes = aligned(progress.tree.iter().map(|node| &node.branch), width.saturating_sub(3));
    let leaves = progress.tree.iter().flat_map(|node| &node.leaves);
    let mut leaves = aligned(leaves, width.saturating_sub(6)).into_iter();
    for (number, (node, text)) in progress.tree.iter().zip(nodes).enumerate() {
        let [joint, trunk] = twig(number, progress.tree.len());
        page.styled(DIM, joint).line(PLAIN, &text);
        for (number, text) in leaves.by_ref().take(node.leaves.len()).enumerate() {
            page.styled(DIM, &format!("{trunk}{}", twig(number, node.leaves.len())[0])).line(PLAIN, &text);
        }
    }
}

/// Rows in as many columns as fit. Where a name leaves no room for its state, it loses its beginning, which its
/// siblings share.
fn aligned<'a>(rows: impl Iterator<Item = &'a TreeRow>, room: usize) -> Vec<String> {
    const SHORTEST_NAME: usize = 8;
    const GAP: usize = 2;
    let rows: Vec<_> = rows.collect();
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let mut widths: Vec<_> = (0..).map_while(widest).collect();
    while widths.len() > 2 && widths.iter().map(|width| width + GAP).sum::<usize>() > room + GAP {
        widths.pop();
    }
    if let [name, state] = &mut widths[..] {
        *name = room.saturating_sub(*state + GAP).max(SHORTEST_NAME).min(*name);
    }
    let cell = |(text, &width): (&String, &usize)| match text.chars().count().checked_sub(width) {
        Some(excess @ 1..) => format!("…{}", text.chars().skip(excess + 1).collect::<String>()),
        _ => format!("{text:width$}"),
    };
    let line = |row: &&TreeRow| row.iter().zip(&widths).map(cell).collect::<Vec<_>>().join(&" ".repeat(GAP));
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}

fn step(page: &mut Page, progress: &Progress, now: Timestamp, width: usize) {
    let mark = match progress.stage {
        Stage::UnderWay => (CYAN, "▸ "),
        Stage::Unknown => (YELLOW, "? "),
        Stage::Done => (GREEN, "✓ "),
        Stage::Failed => (RED, "✗ "),
    };
    page.excerpt(mark, &told(progress), width * MAX_STEP_LINES);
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
