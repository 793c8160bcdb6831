//! The printer, through which all text leaves the program.

use std::cell::Cell;
use std::io::{self, BufRead, ErrorKind, IsTerminal, Write};

use anstyle::Style;
use serde::Serialize;

use super::document::{self, Format, Verbatim};
use super::escape::{visible, visible_lines};
use super::page::{BOLD, DIM, PLAIN, Page, RED, Row, YELLOW};
use super::spool::{self, Stream};
use crate::base::error::{Error, Result};
use crate::secrets::{Masker, Secrets};
use crate::snapshot::Object;

pub struct Printer {
    pub(super) masker: Masker,
    has_printed_verbatim: Cell<bool>,
}

impl Printer {
    pub fn new(secrets: Secrets) -> Self {
        Self { masker: Masker::new(secrets), has_printed_verbatim: Cell::new(false) }
    }

    pub fn secrets(&self) -> Secrets {
        self.masker.secrets()
    }

    /// Has the secrets of these objects masked from now on, wherever they are quoted.
    pub fn learn(&self, objects: impl IntoIterator<Item = Object>) {
        self.masker.learn(objects);
    }

    /// Searches the learned objects for secrets now, so that their memory is freed before anything is printed.
    pub fn release_learned(&self) {
        self.masker.search();
    }

    /// Keeps these images readable, even where one has the look of a key and its secret.
    pub fn spare_images<'i>(&self, images: impl IntoIterator<Item = &'i String>) {
        images.into_iter().for_each(|image| self.masker.spare_image(image));
    }

    pub fn page(&self, page: &Page) -> Result<()> {
        let text = self.styled(page);
        finish(anstream::stdout().lock().write_all(text.as_bytes()))
    }

    /// A failure to write to standard error has nowhere to be reported.
    pub fn page_on_stderr(&self, page: &Page) {
        let text = self.styled(page);
        let _ = anstream::stderr().lock().write_all(text.as_bytes());
    }

    /// Progress, on standard error.
    pub fn status(&self, text: &str) {
        self.notice((PLAIN, ""), text);
    }

    pub fn warn(&self, text: &str) {
        self.notice((YELLOW, "Warning: "), text);
    }

    /// On a terminal each hint gets a line of its own. Elsewhere the error is one line, to suit a log.
    pub fn error(&self, error: &Error) {
        if !io::stderr().is_terminal() {
            return self.notice((RED, "error: "), &error.to_string());
        }
        self.notice((RED, "error: "), &error.message);
        error.hints.iter().for_each(|hint| self.notice((DIM, " hint: "), hint));
    }

    pub fn document(&self, format: &Format, document: &impl Serialize) -> Result<()> {
        let mut value = serde_json::to_value(document).map_err(|error| Error::system(error.to_string()))?;
        if document::mask(&mut value, &self.masker) {
            self.warn_of_verbatim();
        }
        write_out(&document::encode(format, &value)?)
    }

    /// Prints a snapshot as it is. Its secrets are already replaced by digests, which masking again would destroy.
    #[expect(clippy::unused_self, reason = "all output goes through a printer")]
    pub fn snapshot(&self, format: &Format, redacted: &impl Serialize) -> Result<()> {
        let value = serde_json::to_value(redacted).map_err(|error| Error::system(error.to_string()))?;
        write_out(&document::encode(format, &value)?)
    }

    /// A file's text, byte for byte unless a terminal would act on it.
    pub fn file(&self, Verbatim(text): &Verbatim<&str>) -> Result<()> {
        self.warn_of_verbatim();
        if stdout_is_terminal() { self.own_text(text) } else { write_out(text) }
    }

    /// Text that is the program's own, such as a manual page or an answer to a shell.
    #[expect(clippy::unused_self, reason = "all output goes through a printer")]
    pub fn own_text(&self, text: &str) -> Result<()> {
        write_out(&visible_lines(text))
    }

    /// Whether the user answers yes. Anything else, the end of input included, is no.
    pub async fn confirm(&self, question: &str) -> bool {
        let question = visible(&self.masker.mask(question));
        let _ = write!(anstream::stderr(), "\n{BOLD}{question}{BOLD:#} [y/N] ");
        let answer = tokio::task::spawn_blocking(|| io::stdin().lock().lines().next()?.ok()).await;
        answer.ok().flatten().is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
    }

    fn notice(&self, label: (Style, &str), text: &str) {
        let line = with_escapes(&Page::default().marked(label, text).render(&self.masker, None));
        if !spool::takes(Stream::Error, &line) {
            let _ = anstream::stderr().lock().write_all(line.as_bytes());
        }
    }

    fn styled(&self, page: &Page) -> String {
        with_escapes(&page.render(&self.masker, width()))
    }

    fn warn_of_verbatim(&self) {
        if self.secrets() == Secrets::Masked && !self.has_printed_verbatim.replace(true) {
            self.warn("patches, manifests and configs are meant to be applied, so secrets in them are not masked");
        }
    }
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn stdout_is_terminal() -> bool {
    io::stdout().is_terminal()
}

pub(super) fn can_redraw(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// The lines with the escape codes for their colours. `anstream` strips those again unless it writes to a terminal.
fn with_escapes(lines: &[Row]) -> String {
    let mut text = String::new();
    for line in lines {
        text.extend(line.iter().map(|(style, span)| format!("{style}{span}{style:#}")));
        text.push('\n');
    }
    text
}

/// The terminal's width, or `COLUMNS`.
fn width() -> Option<usize> {
    match terminal_size::terminal_size_of(io::stdout()) {
        Some((width, _)) => Some(usize::from(width.0)),
        None => std::env::var("COLUMNS").ok()?.parse().ok(),
    }
}

fn write_out(text: &str) -> Result<()> {
    if spool::takes(Stream::Output, text) {
        return Ok(());
    }
    finish(io::stdout().lock().write_all(text.as_bytes()))
}

/// A reader that has gone away, as `head` does, is no failure.
pub(super) fn finish(written: io::Result<()>) -> Result<()> {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::system(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}
