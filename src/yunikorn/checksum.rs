//! The checksum by which the scheduler tells one config from another, and skips a reload when it is unchanged.

use std::ops::{Range, RangeInclusive};

use memchr::memmem::{find, find_iter};
use sha2::{Digest, Sha256};

use super::version::Version;

const MARKER: &[u8] = b"checksum: ";
const DIGITS: usize = 64;
/// YUNIKORN-3347 looks for the checksum field in this many bytes at each end of the text.
const WINDOW_3347: usize = 80;

/// How a release leaves the `checksum` field of a text out of that text's checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The rule of 1.2.0 to 1.9.0.
    Released,
    /// YUNIKORN-3347, which is aimed at 1.10.0 and may still change.
    Provisional,
}

impl Rule {
    pub fn of(version: Version) -> Self {
        if version < Version::V1_10 { Self::Released } else { Self::Provisional }
    }

    pub fn checksum(self, text: &[u8]) -> String {
        let mut hash = Sha256::new();
        match self {
            Self::Released => hash_without_removed_piece(&mut hash, text),
            Self::Provisional => hash.update(&text[hashed_by_3347(text)]),
        }
        format!("{:X}", hash.finalize())
    }

    /// The lines of real config that the checksum leaves out. A hot reload can miss an edit in those.
    pub fn blind_lines(self, text: &[u8]) -> Option<RangeInclusive<usize>> {
        let skipped = match self {
            Self::Released => removed_piece(text)?,
            Self::Provisional => hashed_by_3347(text).end..text.len(),
        };
        let first_line = 1 + memchr::memchr_iter(b'\n', &text[..skipped.start]).count();
        // The first of the skipped lines is the one with the marker.
        let lines = (first_line..).zip(text[skipped].split(|byte| *byte == b'\n')).skip(1);
        let mut config_lines = lines.filter(|(_, line)| holds_config(line)).map(|(number, _)| number);
        let start = config_lines.next()?;
        Some(start..=config_lines.last().unwrap_or(start))
    }
}

fn holds_config(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    !matches!(line, [] | [b'#', ..] | b"---" | b"...") && !line.starts_with(b"checksum:")
}

/// The released rule removes every occurrence of the piece, not only the first.
fn hash_without_removed_piece(hash: &mut Sha256, text: &[u8]) {
    let mut start = 0;
    if let Some(range) = removed_piece(text) {
        let piece = &text[range];
        for found in find_iter(text, piece) {
            hash.update(&text[start..found]);
            start = found + piece.len();
        }
    }
    hash.update(&text[start..]);
}

/// The released rule cuts 74 bytes from the first marker on, wherever it stands and whatever they hold.
fn removed_piece(text: &[u8]) -> Option<Range<usize>> {
    let start = find(text, MARKER)?;
    let after = &text[start + MARKER.len()..];
    let value = &after[..find(after, MARKER).unwrap_or(after.len())];
    let length = value.iter().rposition(|byte| *byte != b'\n').map_or(0, |last| last + 1);
    Some(start..start + MARKER.len() + length.min(DIGITS))
}

/// The part of the text that YUNIKORN-3347 hashes.
fn hashed_by_3347(text: &[u8]) -> Range<usize> {
    let word = MARKER.trim_ascii_end();
    let tail = text.len().saturating_sub(WINDOW_3347);
    let in_head = find(&text[..text.len().min(WINDOW_3347)], word);
    let in_tail = find(&text[tail..], word).map(|position| tail + position);
    let Some(found) = in_head.or(in_tail) else { return 0..text.len() };
    match find(text, b"partitions:") {
        None => 0..0,
        Some(partitions) if found < partitions => partitions..text.len(),
        Some(_) => 0..found,
    }
}

/// The text with its checksum as the last line and no line end after it, which is the one layout that both rules agree
/// on. `field` is the line that holds a checksum now. Returns `None` if a stray marker makes the rules disagree even
/// so.
pub fn stamped(text: &str, field: Option<usize>) -> Option<String> {
    let kept = (1..).zip(text.split_inclusive('\n')).filter(|(number, _)| Some(*number) != field);
    let mut body: String = kept.map(|(_, line)| line).collect();
    if !body.ends_with('\n') {
        body += if body.contains("\r\n") { "\r\n" } else { "\n" };
    }
    let digits = format!("{:X}", Sha256::digest(&body));
    let text = format!("{body}checksum: {digits}");
    let rules_agree = [Rule::Released, Rule::Provisional].iter().all(|rule| rule.checksum(text.as_bytes()) == digits);
    rules_agree.then_some(text)
}

/// The text with only the digits of its checksum replaced. Returns `None` if that cannot make them right, as when they
/// are in quotes, where some of them count towards the checksum.
pub fn corrected(text: &str, embedded: &str, rule: Rule) -> Option<String> {
    let with_digits = |digits: &str| text.replacen(&format!("checksum: {embedded}"), &format!("checksum: {digits}"), 1);
    let digits = rule.checksum(with_digits(&"0".repeat(DIGITS)).as_bytes());
    let corrected = with_digits(&digits);
    let is_right = corrected != text && rule.checksum(corrected.as_bytes()) == digits;
    is_right.then_some(corrected)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const BODY: &str =
        "partitions:\n- name: default\n  queues:\n  - name: root\n    submitacl: ann,bob,cy,dee,eve,fay\n";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3347), ..ProptestConfig::default() })]

        #[test]
        fn stamping_is_right_under_both_rules_and_settles(tail in "[a-z: #é\n]{0,200}") {
            let text = stamped(&format!("partitions:{tail}"), None).unwrap();
            for rule in [Rule::Released, Rule::Provisional] {
                prop_assert!(text.ends_with(&rule.checksum(text.as_bytes())));
            }
            prop_assert_eq!(stamped(&text, Some(text.lines().count())), Some(text));
        }
    }

    #[test]
    fn a_short_value_hides_the_lines_after_it() {
        let text = format!("checksum: TODO\n{BODY}");
        let edited = text.replace("default", "changed");
        assert_eq!(Rule::Released.checksum(text.as_bytes()), Rule::Released.checksum(edited.as_bytes()));
        assert_eq!(Rule::Released.blind_lines(text.as_bytes()), Some(2..=6));
        assert_eq!(Rule::Provisional.blind_lines(text.as_bytes()), None);
    }

    #[test]
    fn a_whole_value_or_a_last_line_hides_nothing() {
        for text in [format!("checksum: {}\n{BODY}", "A".repeat(64)), format!("{BODY}checksum: TODO\n# end\n")] {
            assert_eq!(Rule::Released.blind_lines(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn a_stray_marker_cannot_be_stamped() {
        assert_eq!(stamped(&format!("# checksum: none\n{BODY}"), None), None);
    }

    #[test]
    fn correcting_changes_only_the_digits() {
        let digits = Rule::Released.checksum(format!("{BODY}\n").as_bytes());
        let text = corrected(&format!("{BODY}checksum: OLD\n"), "OLD", Rule::Released);
        assert_eq!(text, Some(format!("{BODY}checksum: {digits}\n")));
        assert_eq!(corrected(&format!("{BODY}checksum: 'OLD'\n"), "OLD", Rule::Released), None);
    }
}
