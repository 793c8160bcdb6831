//! Makes text safe to show, so that nothing from a cluster can steer the terminal.

use std::borrow::Cow;

use crate::secrets::{Masker, is_redacted};

pub const WITHHELD: &str = "# This command holds a secret, so it is printed only with --show-secrets.";

/// The command, or a note in its place if it holds a secret. A masked command would do something else when pasted.
pub fn pasteable<'c>(masker: &Masker, command: &'c str) -> &'c str {
    if masker.mask(command) == command && !is_redacted(command) { command } else { WITHHELD }
}

/// Whether a terminal would act on `c` instead of showing it. That includes the marks that reorder text.
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with every control character spelled out.
pub fn visible(text: &str) -> String {
    escape_controls(text, &[])
}

/// The text with its lines and tabs as they are, and every other control character spelled out.
pub fn visible_lines(text: &str) -> String {
    escape_controls(text, &['\n', '\t'])
}

fn escape_controls(text: &str, except: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) && !except.contains(&c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Cuts text down to `max_chars` by leaving out its middle.
pub fn shortened(text: &str, max_chars: usize) -> Cow<'_, str> {
    let length = text.chars().count();
    if length <= max_chars {
        return text.into();
    }
    // More of the start is kept, since a message says what it is about before it goes into detail.
    let head_length = max_chars * 2 / 3;
    let left_out = length - max_chars + 1;
    let head = text.chars().take(head_length);
    let tail = text.chars().skip(head_length + left_out);
    head.chain(['…']).chain(tail).collect()
}
