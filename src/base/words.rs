//! Formats counts, sizes, lists and excerpts for use in a sentence.

use std::fmt::Display;

/// Such as `1 write` or `2 writes`.
pub fn counted<N: Copy + Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    let plural = if count == N::from(1) { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

/// Such as `281 B` or `1.5 MiB`.
pub fn bytes(count: u64) -> String {
    for (unit, shift) in [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)] {
        let tenths = (u128::from(count) * 10) >> shift;
        if tenths >= 10 {
            return format!("{}.{} {unit}", tenths / 10, tenths % 10);
        }
    }
    format!("{count} B")
}

/// Such as `a, b and c`.
pub fn joined(items: impl IntoIterator<Item: ToString>) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// Such as `a, b, c, d and 7 more`.
pub fn some_of(names: &[impl ToString]) -> String {
    const MAX_SHOWN: usize = 4;
    let mut shown: Vec<_> = names.iter().take(MAX_SHOWN).map(ToString::to_string).collect();
    if names.len() > MAX_SHOWN {
        shown.push(format!("{} more", names.len() - MAX_SHOWN));
    }
    joined(shown)
}

/// The first `max_characters` characters, and an ellipsis if there were more.
pub fn excerpt(text: &str, max_characters: usize) -> String {
    match text.char_indices().nth(max_characters) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// A clause for a parse error that points to the last non-breaking space up to `error_line`, or else nothing.
///
/// Text that was copied from a web page or a chat often has such spaces, and they look like ordinary ones.
/// `first_line` is the number of the line on which `text` begins.
pub fn non_breaking_space_hint(text: &str, first_line: u64, error_line: u64) -> String {
    let numbered_lines = (first_line..=error_line).zip(text.lines());
    match numbered_lines.filter(|(_, line)| line.contains('\u{a0}')).last() {
        Some((number, _)) => format!("; line {number} has a non-breaking space"),
        None => String::new(),
    }
}
