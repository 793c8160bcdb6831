//! The one way out for text.

use std::cell::Cell;
use std::io::{self, BufRead, ErrorKind, IsTerminal, Write};

use anstyle::Style;
use serde::Serialize;

use super::Span;
use super::document::{self, Format, Verbatim};
use super::page::{BOLD, DIM, PLAIN, Page, RED, Row, YELLOW};
use super::render::{is_control, visible};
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

    /// Keeps those secrets, and frees the objects. Otherwise that waits until something is printed.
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

    /// In a log it is one line, hints and all.
    pub fn error(&self, error: &Error) {
        if !io::stderr().is_terminal() {
            return self.notice((RED, "error: "), &error.to_string());
        }
        self.notice((RED, "error: "), &error.message);
        error.hints.iter().for_each(|hint| self.notice((DIM, " hint: "), hint));
    }

    pub fn document(&self, format: Format, document: &impl Serialize) -> Result<()> {
        let mut value = serde_json::to_value(document).map_err(|error| Error::system(error.to_string()))?;
        if document::mask(&mut value, &self.masker) {
            self.warn_of_verbatim();
        }
        write_out(&document::encode(format, &value)?)
    }

    /// A snapshot has masks of its own, which ours would spoil.
    #[expect(clippy::unused_self, reason = "all output goes through a printer")]
    pub fn snapshot(&self, format: Format, redacted: &impl Serialize) -> Result<()> {
        let value = serde_json::to_value(redacted).map_err(|error| Error::system(error.to_string()))?;
        write_out(&document::encode(format, &value)?)
    }

    /// A file's text, byte for byte unless a terminal would act on it.
    pub fn file(&self, Verbatim(text): &Verbatim<&str>) -> Result<()> {
        self.warn_of_verbatim();
        if io::stdout().is_terminal() { self.own_text(text) } else { write_out(text) }
    }

    /// Text that is the program's own, such as a manual page or an answer to a shell.
    #[expect(clippy::unused_self, reason = "all output goes through a printer")]
    pub fn own_text(&self, text: &str) -> Result<()> {
        let shown = |c: char| {
            if is_control(c) && !matches!(c, '\n' | '\t') { c.escape_default().collect() } else { c.to_string() }
        };
        write_out(&text.chars().map(shown).collect::<String>())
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

/// The colour is dropped on its way to anything but a terminal.
fn with_escapes(lines: &[Row]) -> String {
    let span = |(style, text): &Span| format!("{style}{text}{style:#}");
    lines.iter().flat_map(|line| line.iter().map(span).chain(["\n".to_owned()])).collect()
}

/// The terminal's width, or `COLUMNS`.
fn width() -> Option<usize> {
    let measured = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    measured.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok())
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
