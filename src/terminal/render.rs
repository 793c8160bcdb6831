//! Turns a page into lines. Each piece of text is masked first, and only then escaped, shortened and wrapped.

use std::borrow::Cow;

use super::Span;
use super::page::{Block, CYAN, DIM, PLAIN, Page, Row};
use crate::secrets::{Masker, is_redacted};

const MAX_PROSE_WIDTH: usize = 120;
const MIN_PROSE_WIDTH: usize = 20;
/// What a table must fit where the width is not known.
const USUAL_WIDTH: usize = 80;
const COLUMN_GAP: usize = 2;
const SHORTEST_CELL: usize = 12;

pub const WITHHELD: &str = "# This command holds a secret, so it is printed only with --show-secrets.";

impl Page {
    pub fn render(&self, masker: &Masker, width: Option<usize>) -> Vec<Row> {
        let safe = |row: &Row| row.iter().map(|(style, text)| (*style, visible(&masker.mask(text)))).collect::<Row>();
        let safe_rows = |rows: &Vec<Row>| rows.iter().map(safe).collect::<Vec<_>>();
        let command = |indent: &usize, line: &str| vec![(PLAIN, " ".repeat(*indent)), (CYAN, visible(line))];
        let mut lines = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Line(row) => lines.push(safe(row)),
                Block::Paragraph { label, text, most } => {
                    let text = visible(&shortened(&masker.mask(text), *most).replace('\n', " "));
                    lines.extend(wrapped((label.0, visible(&label.1)), &text, width));
                }
                Block::Lines(text) => lines.extend(masker.mask(text).lines().map(|line| vec![(PLAIN, visible(line))])),
                Block::Table(rows) => lines.extend(aligned(&safe_rows(rows))),
                Block::FittedTable(forms) => {
                    lines.extend(aligned(&fitted(forms.iter().map(safe_rows), width.unwrap_or(USUAL_WIDTH))));
                }
                Block::Command { indent, line } => lines.push(command(indent, pasteable(masker, line))),
            }
        }
        lines
    }
}

pub fn pasteable<'l>(masker: &Masker, command: &'l str) -> &'l str {
    if masker.mask(command) == command && !is_redacted(command) { command } else { WITHHELD }
}

/// Whether a terminal would act on `c` instead of showing it. That includes the marks that reorder text.
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    let Some(excess @ 1..) = text.chars().count().checked_sub(most) else { return text.into() };
    // A message says what it is about before it goes into detail.
    let head = most * 2 / 3;
    text.chars().take(head).chain(['…']).chain(text.chars().skip(head + excess + 1)).collect()
}

fn wrapped(label: Span, text: &str, width: Option<usize>) -> Vec<Row> {
    let indent = label.1.chars().count();
    let room = width.map_or(usize::MAX, |width| width.min(MAX_PROSE_WIDTH).saturating_sub(indent).max(MIN_PROSE_WIDTH));
    let options = textwrap::Options::new(room).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let labels = std::iter::once(label).chain(std::iter::repeat((DIM, " ".repeat(indent))));
    labels.zip(textwrap::wrap(text, options)).map(|(label, line)| vec![label, (PLAIN, line.into_owned())]).collect()
}

fn column_widths(rows: &[Row]) -> Vec<usize> {
    let widest =
        |column| rows.iter().filter_map(|row: &Row| row.get(column)).map(|(_, cell): &Span| cell.chars().count()).max();
    (0..).map_while(widest).collect()
}

fn aligned(rows: &[Row]) -> Vec<Row> {
    let widths = column_widths(rows);
    let line = |row: &Row| {
        let last = row.iter().rposition(|(_, cell)| !cell.is_empty()).unwrap_or(0);
        let cells = row.iter().zip(&widths).enumerate().take(last + 1);
        let padded = cells.map(|(column, ((style, cell), width))| {
            let width = if column == last { 0 } else { width + COLUMN_GAP };
            (*style, format!("{cell:width$}"))
        });
        padded.collect()
    };
    rows.iter().map(line).collect()
}

/// The last column is what the table is read for, so it is never shortened.
fn fitted(forms: impl Iterator<Item = Vec<Row>>, room: usize) -> Vec<Row> {
    let fits = |widths: &[usize]| widths.iter().map(|width| width + COLUMN_GAP).sum::<usize>() <= room + COLUMN_GAP;
    let mut rows = Vec::new();
    for form in forms {
        rows = form;
        if fits(&column_widths(&rows)) {
            return rows;
        }
    }
    let mut widths = column_widths(&rows);
    while !fits(&widths)
        && let Some(widest) = widths.iter_mut().rev().skip(1).filter(|width| **width > SHORTEST_CELL).max()
    {
        *widest -= 1;
    }
    for ((_, cell), width) in rows.iter_mut().flat_map(|row| row.iter_mut().zip(&widths)) {
        *cell = shortened(cell, *width).into_owned();
    }
    rows
}

#[cfg(test)]
impl Page {
    /// As a terminal of this width shows it, without the colours.
    pub fn plain(&self, width: usize) -> String {
        let lines = self.render(&Masker::new(crate::secrets::Secrets::Masked), Some(width)).into_iter();
        lines.flat_map(|line| line.into_iter().map(|(_, text)| text).chain(["\n".to_owned()])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cluster_text_cannot_steer_the_terminal() {
        assert_eq!(visible("a\u{1b}[2J\r\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}é");
    }

    #[test]
    fn a_secret_is_masked_wherever_the_text_is_then_cut() {
        for most in 1..60 {
            let text = "cannot reach jdbc:pg://app:SWORDFISH@db/x: connection refused";
            let shown = Page::default().excerpt((PLAIN, ""), text, most).plain(80);
            assert!(shown.chars().count() <= most + 1 && !shown.contains(char::is_uppercase), "{shown}");
        }
    }

    #[test]
    fn a_command_is_whole_or_withheld() {
        let shown = |line: &str| Page::default().command(0, line.to_owned()).plain(20);
        assert_eq!(shown("kubectl logs token-service -n auth"), "kubectl logs token-service -n auth\n");
        for line in
            ["kubectl patch -p s3://key:secret@bucket", "kubectl patch -p s3://key:masked-0123456789abcdef@bucket"]
        {
            assert_eq!(shown(line).trim_end(), WITHHELD);
        }
    }
}
