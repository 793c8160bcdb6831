//! All output. Text reaches a terminal only through [`Page`], which makes control characters visible.

mod meter;
pub mod screen;

use std::fmt::Write as _;
use std::io::{self, BufRead, ErrorKind, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
pub use meter::Meter;

use crate::base::error::{Error, Result};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

const MAX_PROSE_WIDTH: usize = 120;
const MIN_PROSE_WIDTH: usize = 20;

/// Styled text for people. The colour is dropped on its way to anything but a terminal.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn styled(&mut self, style: Style, text: &str) -> &mut Self {
        let _ = write!(self.0, "{style}{}{style:#}", visible(text));
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.styled(PLAIN, text)
    }

    pub fn end_line(&mut self) -> &mut Self {
        self.0.push('\n');
        self
    }

    pub fn line(&mut self, style: Style, text: &str) -> &mut Self {
        self.styled(style, text).end_line()
    }

    /// Prose under a hanging label. It is wrapped only where the width is known, so that a pipe gets whole lines.
    pub fn paragraph(&mut self, label: &str, text: &str) -> &mut Self {
        let indent = " ".repeat(label.chars().count());
        let room = width()
            .map_or(usize::MAX, |width| width.min(MAX_PROSE_WIDTH).saturating_sub(indent.len()).max(MIN_PROSE_WIDTH));
        let options =
            textwrap::Options::new(room).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let text = visible(&text.replace('\n', " "));
        for (number, line) in textwrap::wrap(&text, options).iter().enumerate() {
            self.styled(DIM, if number == 0 { label } else { &indent }).line(PLAIN, line);
        }
        self
    }

    /// Rows in aligned columns.
    pub fn table(&mut self, rows: &[Vec<(Style, String)>]) -> &mut Self {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        table.add_rows(rows.iter().map(|row| row.iter().map(|(_, cell)| visible(cell))));
        let widths = table.column_max_content_widths();
        for row in rows {
            let filled = row.iter().rposition(|(_, cell)| !cell.is_empty()).unwrap_or(0);
            for (column, ((style, cell), width)) in row.iter().zip(&widths).enumerate().take(filled + 1) {
                let width = if column == filled { 0 } else { usize::from(*width) + 2 };
                self.styled(*style, &format!("{:width$}", visible(cell)));
            }
            self.end_line();
        }
        self
    }

    pub fn print(&self) -> Result<()> {
        finish(anstream::stdout().lock().write_all(self.0.as_bytes()))
    }

    /// A failure to write to standard error has nowhere to be reported.
    pub fn print_to_stderr(&self) {
        let _ = anstream::stderr().lock().write_all(self.0.as_bytes());
    }
}

/// Prints JSON, YAML or a file's own text, byte for byte.
pub fn print_data(text: &str) -> Result<()> {
    finish(io::stdout().lock().write_all(text.as_bytes()))
}

/// Progress, on standard error.
pub fn status(text: &str) {
    Page::default().line(PLAIN, text).print_to_stderr();
}

pub fn warn(text: &str) {
    Page::default().styled(YELLOW, "Warning: ").line(PLAIN, text).print_to_stderr();
}

pub fn error(error: &Error) {
    Page::default().styled(RED, "error: ").line(PLAIN, &error.to_string()).print_to_stderr();
}

fn can_redraw(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Whether the user answers yes. Anything else, the end of input included, is no.
pub async fn confirm(question: &str) -> bool {
    Page::default().end_line().styled(BOLD, question).text(" [y/N] ").print_to_stderr();
    let answer = tokio::task::spawn_blocking(|| io::stdin().lock().lines().next()?.ok()).await;
    answer.ok().flatten().is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// The terminal's width, or `COLUMNS`.
pub fn width() -> Option<usize> {
    let measured = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    measured.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok())
}

/// A reader that has gone away, as `head` does, is no failure.
fn finish(written: io::Result<()>) -> Result<()> {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Whether a terminal would act on `c` instead of showing it. That includes the marks that reorder text.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cluster_text_cannot_steer_the_terminal() {
        assert_eq!(visible("a\u{1b}[2J\r\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}é");
    }
}
