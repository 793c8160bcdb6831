//! kubectl's ways to write a log level: `-v=6`, `-v6` and `-v 6`.
//!
//! clap reads only the first, because the level is optional here and must not swallow the name of a job.

use std::ffi::OsString;

/// Rewrites the other two forms to the first.
pub fn with_levels_joined(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut words = words.into_iter().peekable();
    let mut joined = Vec::new();
    while let Some(word) = words.next() {
        let level = match word.to_str() {
            Some("-v" | "--v") => words.next_if(|next| next.to_str().is_some_and(is_level)),
            Some(text) => text.strip_prefix("-v").filter(|rest| is_level(rest)).map(OsString::from),
            None => None,
        };
        match level {
            Some(level) => joined.push(format!("-v={}", level.display()).into()),
            None => joined.push(word),
        }
    }
    joined
}

fn is_level(text: &str) -> bool {
    text.parse::<u8>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_is_taken_for_a_level() {
        for (typed, read) in [
            ("status -v6", "status -v=6"),
            ("status -v 8 orders", "status -v=8 orders"),
            ("--v 0 status", "-v=0 status"),
            ("diagnose -v orders", "diagnose -v orders"),
            ("status -v=6 -vA -v", "status -v=6 -vA -v"),
        ] {
            let words = with_levels_joined(typed.split(' ').map(OsString::from));
            assert_eq!(words, read.split(' ').collect::<Vec<_>>(), "{typed}");
        }
    }
}
