//! A picture that is drawn again in place.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;

use super::{PLAIN, Page, can_redraw, finish, visible};
use crate::base::error::Result;

const ERASE_LINE: &str = "\x1b[2K";
const ERASE_BELOW: &str = "\x1b[J";
/// Widths are counted in characters, and a line of wide ones must still take one row.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

/// The cells of one line.
pub type Line = Vec<(Style, String)>;

/// Standard output, where it is a terminal that can move its cursor.
pub struct Screen {
    /// The widths of the lines that are up.
    drawn: Vec<usize>,
}

impl Screen {
    pub fn open() -> Option<Self> {
        can_redraw(&io::stdout()).then(|| Self { drawn: Vec::new() })
    }

    /// Columns and rows, less the last of each: filling either would wrap or scroll.
    pub fn room() -> (usize, usize) {
        let size = terminal_size::terminal_size_of(io::stdout()).map(|(width, height)| (width.0, height.0));
        let (width, height) = size.unwrap_or((80, 24));
        (usize::from(width).max(2) - 1, usize::from(height).max(2) - 1)
    }

    /// Replaces the picture. What does not fit is cut off.
    pub fn draw(&mut self, lines: &[Line]) -> Result<()> {
        let (width, height) = Self::room();
        // A terminal that was narrowed has folded the old lines.
        let rows: usize = self.drawn.drain(..).map(|drawn| drawn.div_ceil(width + 1).max(1)).sum();
        let mut frame = if rows == 0 { String::new() } else { format!("\x1b[{rows}F") };
        // Where colour is off, the usual stream would strip the cursor's movement too.
        let has_colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        for line in lines.iter().take(height) {
            let (mut page, mut used) = (Page::default(), 0);
            for (style, text) in line {
                let text = clipped(&visible(text), width - used);
                used += text.chars().count();
                page.styled(if has_colour { *style } else { PLAIN }, &text);
            }
            frame.extend([ERASE_LINE, &page.0, "\n"]);
            self.drawn.push(used);
        }
        // Erasing all at once would have tmux keep each picture in its history.
        let frame = [NO_WRAP, &frame, ERASE_BELOW, WRAP].concat();
        finish(AutoStream::always(io::stdout()).write_all(frame.as_bytes()))
    }
}

fn clipped(text: &str, room: usize) -> String {
    if text.chars().count() <= room {
        return text.to_owned();
    }
    text.chars().take(room.saturating_sub(1)).chain(['…']).take(room).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_to_the_room_it_has() {
        assert_eq!([9, 5, 4, 1, 0].map(|room| clipped("größe", room)), ["größe", "größe", "grö…", "…", ""]);
    }
}
