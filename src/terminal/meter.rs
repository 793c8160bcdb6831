//! How far a long run has come, as one line on a terminal's standard error.

use std::io::{self, Write};

use super::escape::visible;
use super::printer::can_redraw;
use super::spool;

/// The line is drawn again after this many items. A run with fewer is over before anybody could read it.
const STRIDE: usize = 100;

/// The line is taken away when this is dropped.
pub struct Meter {
    work: String,
    total: Option<usize>,
    done: usize,
}

impl Meter {
    pub fn new(work: impl Into<String>, total: Option<usize>) -> Self {
        Self { work: work.into(), total, done: 0 }
    }

    pub fn tick(&mut self) {
        self.done += 1;
        if self.done.is_multiple_of(STRIDE) {
            let total = self.total.map_or_else(|| "so far".to_owned(), |total| format!("of {total}"));
            draw(&format!("{}: {} {total}", self.work, self.done));
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.done >= STRIDE {
            draw("");
        }
    }
}

fn draw(line: &str) {
    if can_redraw(&io::stderr()) && !spool::is_open() {
        let _ = write!(io::stderr(), "\r\x1b[K{}\r", visible(line));
    }
}
