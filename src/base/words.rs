//! Counts, lists and excerpts, as they stand in a sentence.

use std::fmt::Display;

/// Such as `1 write` or `2 writes`.
pub fn counted<N: Copy + Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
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
    const MOST: usize = 4;
    let more = (names.len() > MOST).then(|| format!("{} more", names.len() - MOST));
    joined(names.iter().take(MOST).map(ToString::to_string).chain(more))
}

/// The first `most` characters, and an ellipsis if there were more.
pub fn excerpt(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

/// Text from a web page or a chat brings spaces that look right and are not. `text` begins on line `first`.
pub fn hard_space_hint(text: &str, first: u64, fault: u64) -> String {
    let found = (first..=fault).zip(text.lines()).filter(|(_, line)| line.contains('\u{a0}')).last();
    found.map(|(number, _)| format!("; line {number} has a non-breaking space")).unwrap_or_default()
}
