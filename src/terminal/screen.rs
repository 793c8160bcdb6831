//! A picture that is drawn again in place.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use terminal_size::{Height, Width, terminal_size_of};

use super::printer::{can_redraw, finish};
use super::{PLAIN, Page, Printer};
use crate::base::error::Result;

const ERASE_LINE: &str = "\x1b[2K";
const ERASE_BELOW: &str = "\x1b[J";
/// Lines are clipped by their count of characters, so one with wide characters could still overflow and wrap.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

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
        let (Width(width), Height(height)) = terminal_size_of(io::stdout()).unwrap_or((Width(80), Height(24)));
        (usize::from(width).max(2) - 1, usize::from(height).max(2) - 1)
    }

    /// Replaces the picture by the first of these that fits, or else by as much of the last as does.
    pub fn draw(&mut self, printer: &Printer, pictures: &[Page]) -> Result<()> {
        let (width, height) = Self::room();
        let rendered: Vec<_> = pictures.iter().map(|page| page.render(&printer.masker, Some(width))).collect();
        let lines = rendered.iter().find(|lines| lines.len() <= height).or(rendered.last());
        // A terminal that was narrowed has folded the old lines.
        let rows: usize = self.drawn.drain(..).map(|drawn| drawn.div_ceil(width + 1).max(1)).sum();
        let mut frame = if rows == 0 { String::new() } else { format!("\x1b[{rows}F") };
        // Where colour is off, the usual stream would strip the cursor's movement too.
        let has_colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        for line in lines.into_iter().flatten().take(height) {
            let mut used = 0;
            frame.push_str(ERASE_LINE);
            for (style, text) in line {
                let style = if has_colour { *style } else { PLAIN };
                let text = clipped(text, width - used);
                used += text.chars().count();
                frame.extend([style.render().to_string(), text, style.render_reset().to_string()]);
            }
            frame.push('\n');
            self.drawn.push(used);
        }
        // Lines are erased one by one, because tmux adds a screen that is erased whole to its history.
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
