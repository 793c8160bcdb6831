//! The checksum by which the scheduler tells one config from another, and skips a reload when it is unchanged.

use std::ops::{Range, RangeInclusive};

use memchr::memmem::{find, find_iter};
use sha2::{Digest, Sha256};

use super::version::Version;

const MARKER: &[u8] = b"checksum: ";
const DIGITS: usize = 64;
const WINDOW_3347: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// 1.2.0 to 1.9.0.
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
            Self::Released => {
                let mut rest = text;
                if let Some(piece) = removed_piece(text).map(|piece| &text[piece]) {
                    let mut start = 0;
                    for found in find_iter(text, piece) {
                        hash.update(&text[start..found]);
                        start = found + piece.len();
                    }
                    rest = &text[start..];
                }
                hash.update(rest);
            }
            Self::Provisional => hash.update(&text[hashed_by_3347(text)]),
        }
        format!("{:X}", hash.finalize())
    }

    /// The lines of real config that the checksum leaves out, so that an edit there can be skipped at hot reload.
    pub fn blind_lines(self, text: &[u8]) -> Option<RangeInclusive<usize>> {
        let skipped = match self {
            Self::Released => removed_piece(text)?,
            Self::Provisional => hashed_by_3347(text).end..text.len(),
        };
        let first = 1 + memchr::memchr_iter(b'\n', &text[..skipped.start]).count();
        let mut config_lines =
            (first..).zip(text[skipped].split(|byte| *byte == b'\n')).skip(1).filter_map(|(number, line)| {
                let line = line.trim_ascii();
                (!matches!(line, [] | [b'#', ..] | b"---" | b"...") && !line.starts_with(b"checksum:"))
                    .then_some(number)
            });
        let start = config_lines.next()?;
        Some(start..=config_lines.last().unwrap_or(start))
    }
}

/// The released rule cuts 74 bytes from the first marker on, wherever it stands and whatever they hold.
fn removed_piece(text: &[u8]) -> Option<Range<usize>> {
    let start = find(text, MARKER)?;
    let after = &text[start + MARKER.len()..];
    let value = &after[..find(after, MARKER).unwrap_or(after.len())];
    let length = value.iter().rposition(|byte| *byte != b'\n').map_or(0, |last| last + 1);
    Some(start..start + MARKER.len() + length.min(DIGITS))
}

fn hashed_by_3347(text: &[u8]) -> Range<usize> {
    let word = MARKER.trim_ascii_end();
    let tail = text.len().saturating_sub(WINDOW_3347);
    let in_head = find(&text[..text.len().min(WINDOW_3347)], word);
    let Some(found) = in_head.or_else(|| Some(tail + find(&text[tail..], word)?)) else { return 0..text.len() };
    match find(text, b"partitions:") {
        None => 0..0,
        Some(partitions) if found < partitions => partitions..text.len(),
        Some(_) => 0..found,
    }
}

/// The text with its checksum as the last line and no line end after it: the one layout that both rules agree on.
/// `field` is the line that holds a checksum now. Gives nothing if a stray marker makes the rules disagree even so.
pub fn stamped(text: &str, field: Option<usize>) -> Option<String> {
    let kept = (1..).zip(text.split_inclusive('\n')).filter(|(number, _)| Some(*number) != field);
    let mut body: String = kept.map(|(_, line)| line).collect();
    if !body.ends_with('\n') {
        body += if body.contains("\r\n") { "\r\n" } else { "\n" };
    }
    let digits = format!("{:X}", Sha256::digest(&body));
    let text = format!("{body}checksum: {digits}");
    [Rule::Released, Rule::Provisional].iter().all(|rule| rule.checksum(text.as_bytes()) == digits).then_some(text)
}

/// The text with only the digits replaced, if they then are right; in quotes, say, they feed on themselves.
pub fn corrected(text: &str, embedded: &str, rule: Rule) -> Option<String> {
    let with = |digits: &str| text.replacen(&format!("checksum: {embedded}"), &format!("checksum: {digits}"), 1);
    let digits = rule.checksum(with(&"0".repeat(DIGITS)).as_bytes());
    let corrected = with(&digits);
    (corrected != text && rule.checksum(corrected.as_bytes()) == digits).then_some(corrected)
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
