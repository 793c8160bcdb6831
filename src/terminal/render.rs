//! Turns a page into lines. Each piece of text is masked first, and only then escaped, shortened and wrapped.

use super::escape::{pasteable, shortened, visible};
use super::page::{Block, CYAN, DIM, PLAIN, Page, Row, Span};
use super::table::{aligned, fitted};
use crate::secrets::Masker;

const MAX_PROSE_WIDTH: usize = 120;
const MIN_PROSE_WIDTH: usize = 20;
/// What a table must fit where the width is not known.
const USUAL_WIDTH: usize = 80;

impl Page {
    pub fn render(&self, masker: &Masker, width: Option<usize>) -> Vec<Row> {
        let mut lines = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Line(row) => lines.push(safe_row(masker, row)),
                Block::Paragraph { label: (style, label), text, max_chars } => {
                    let one_line = shortened(&masker.mask(text), *max_chars).replace('\n', " ");
                    lines.extend(wrapped((*style, visible(label)), &visible(&one_line), width));
                }
                Block::Lines(text) => lines.extend(masker.mask(text).lines().map(|line| vec![(PLAIN, visible(line))])),
                Block::Table(rows) => lines.extend(aligned(&safe_rows(masker, rows))),
                Block::FittedTable(forms) => {
                    let forms = forms.iter().map(|rows| safe_rows(masker, rows));
                    lines.extend(aligned(&fitted(forms, width.unwrap_or(USUAL_WIDTH))));
                }
                Block::Command { indent, line } => {
                    lines.push(vec![(PLAIN, " ".repeat(*indent)), (CYAN, visible(pasteable(masker, line)))]);
                }
            }
        }
        lines
    }
}

fn safe_row(masker: &Masker, row: &Row) -> Row {
    row.iter().map(|(style, text)| (*style, visible(&masker.mask(text)))).collect()
}

fn safe_rows(masker: &Masker, rows: &[Row]) -> Vec<Row> {
    rows.iter().map(|row| safe_row(masker, row)).collect()
}

/// The label stands before the first line, and the other lines are indented as far.
fn wrapped(label: Span, text: &str, width: Option<usize>) -> Vec<Row> {
    let indent = label.1.chars().count();
    let room = match width {
        Some(width) => width.min(MAX_PROSE_WIDTH).saturating_sub(indent).max(MIN_PROSE_WIDTH),
        None => usize::MAX,
    };
    let options = textwrap::Options::new(room).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let labels = std::iter::once(label).chain(std::iter::repeat((DIM, " ".repeat(indent))));
    labels.zip(textwrap::wrap(text, options)).map(|(label, line)| vec![label, (PLAIN, line.into_owned())]).collect()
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
    use crate::terminal::escape::WITHHELD;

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
