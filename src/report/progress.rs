//! Progress: a live tree on a terminal, and one line for each step anywhere else.

use std::collections::BTreeMap;

use super::Voice;
use crate::analysis::finding::TreeRow;
use crate::analysis::progress::{Countdown, Progress, Stage};
use crate::base::error::Result;
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::snapshot::ObjectRef;
use crate::terminal::screen::{Line, Screen};
use crate::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};

/// A step may quote an error of any length; the diagnosis at the end has all of it.
const MAX_STEP_LINES: usize = 4;

pub enum Display {
    Live(Screen),
    /// The step last printed for each object.
    Log(BTreeMap<ObjectRef, String>),
}

/// Everything that is awaited, at one moment.
pub struct Frame<'a> {
    pub subjects: Vec<(&'a ObjectRef, &'a Progress)>,
    pub now: Timestamp,
    pub elapsed: SignedDuration,
}

impl Display {
    pub fn open() -> Self {
        Screen::open().map_or_else(|| Self::Log(BTreeMap::new()), Self::Live)
    }

    pub fn show(&mut self, voice: &Voice, frame: &Frame) -> Result<()> {
        match self {
            Self::Live(screen) => screen.draw(&picture(voice, frame, Screen::room())),
            Self::Log(printed) => {
                let mut page = Page::default();
                for &(id, progress) in &frame.subjects {
                    if printed.insert(id.clone(), progress.step.clone()).as_ref() != Some(&progress.step) {
                        let left = countdown(progress, frame.now).map(|left| format!(" ({left})")).unwrap_or_default();
                        let (elapsed, step) = (elapsed(frame), voice.secrets.text(&progress.step));
                        page.line(PLAIN, &format!("{elapsed:>6}  {} {}: {step}{left}", id.kind.spelling(), id.place()));
                    }
                }
                page.print()
            }
        }
    }
}

fn elapsed(frame: &Frame) -> String {
    time::brief(SignedDuration::from_secs(frame.elapsed.as_secs()))
}

fn countdown(progress: &Progress, now: Timestamp) -> Option<String> {
    let Countdown { event, at } = progress.countdown.as_ref()?;
    Some(match now.duration_until(*at).as_secs() {
        ..=0 => format!("{event} is due"),
        seconds => format!("{event} in {}", time::brief(SignedDuration::from_secs(seconds))),
    })
}

/// The fullest picture that fits: with the trees, without them, or with only what is unfinished.
fn picture(voice: &Voice, frame: &Frame, (width, height): (usize, usize)) -> Vec<Line> {
    let draw = |has_trees: bool, has_finished: bool| {
        let mut lines = Vec::new();
        for (id, progress) in frame.subjects.iter().filter(|(_, it)| has_finished || it.stage != Stage::Done) {
            lines.extend(heading(id, progress, width));
            if has_trees {
                lines.extend(tree(progress, width));
            }
            lines.extend(step(voice, progress, frame.now, width));
            if has_trees {
                lines.push(Line::new());
            }
        }
        let done = frame.subjects.iter().filter(|(_, progress)| progress.stage == Stage::Done).count();
        let tally =
            if frame.subjects.len() > 1 { format!("; {done} of {} done", frame.subjects.len()) } else { String::new() };
        lines.push(vec![(DIM, format!("Waited {}{tally}", elapsed(frame)))]);
        lines
    };
    [draw(true, true), draw(false, true)]
        .into_iter()
        .find(|lines| lines.len() <= height)
        .unwrap_or_else(|| draw(false, false))
}

fn length(line: &Line) -> usize {
    line.iter().map(|(_, text)| text.chars().count()).sum()
}

fn heading(id: &ObjectRef, progress: &Progress, width: usize) -> Vec<Line> {
    let (place, state) = ((BOLD, format!("{}  ", id.place())), (CYAN, progress.state.clone()));
    let choices = [
        vec![place.clone(), (PLAIN, format!("{}  ", id.kind.name)), state.clone()],
        vec![place.clone(), state.clone()],
    ];
    choices
        .into_iter()
        .find(|line| length(line) <= width)
        .map_or_else(|| vec![vec![place], vec![state]], |line| vec![line])
}

fn tree(progress: &Progress, width: usize) -> Vec<Line> {
    let twig = |number, count| if number + 1 == count { ["└─ ", "   "] } else { ["├─ ", "│  "] };
    let nodes = aligned(progress.tree.iter().map(|node| &node.branch), width.saturating_sub(3));
    let leaves = progress.tree.iter().flat_map(|node| &node.leaves);
    let mut leaves = aligned(leaves, width.saturating_sub(6)).into_iter();
    let mut lines = Vec::new();
    for (number, (node, text)) in progress.tree.iter().zip(nodes).enumerate() {
        let [joint, trunk] = twig(number, progress.tree.len());
        lines.push(vec![(DIM, joint.to_owned()), (PLAIN, text)]);
        for (number, text) in leaves.by_ref().take(node.leaves.len()).enumerate() {
            lines.push(vec![(DIM, format!("{trunk}{}", twig(number, node.leaves.len())[0])), (PLAIN, text)]);
        }
    }
    lines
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

fn step(voice: &Voice, progress: &Progress, now: Timestamp, width: usize) -> Vec<Line> {
    let (mark, style) = match progress.stage {
        Stage::UnderWay => ("▸ ", CYAN),
        Stage::Unknown => ("? ", YELLOW),
        Stage::Done => ("✓ ", GREEN),
        Stage::Failed => ("✗ ", RED),
    };
    let text = voice.secrets.text(&progress.step).replace('\n', " ");
    let wrapped = textwrap::wrap(&text, width.saturating_sub(2).max(1));
    let is_cut = wrapped.len() > MAX_STEP_LINES;
    let line = |(number, text): (usize, &std::borrow::Cow<str>)| {
        let end = if is_cut && number + 1 == MAX_STEP_LINES { "…" } else { "" };
        vec![(style, if number == 0 { mark } else { "  " }.to_owned()), (PLAIN, format!("{text}{end}"))]
    };
    let left = countdown(progress, now).map(|left| vec![(YELLOW, format!("  {left}"))]);
    wrapped.iter().enumerate().take(MAX_STEP_LINES).map(line).chain(left).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::progress::TreeNode;
    use crate::secrets::Secrets;
    use crate::snapshot::Kind;

    fn drawn(copies: usize, room: (usize, usize)) -> String {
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
        let lines = picture(&Voice { secrets: Secrets::Masked, cluster_flags: Vec::new() }, &frame, room);
        lines.into_iter().flat_map(|line| line.into_iter().map(|(_, text)| text).chain(["\n".to_owned()])).collect()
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
