//! Go's YAML package and our parser both descend from libyaml. These rewrites bridge where they have drifted apart.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use memchr::memchr;
use regex::{Captures, Regex};

use super::problem::Problem;
use crate::yunikorn::version::Version;

/// Decodes the text and rewrites it for the parser. No rewrite changes a line number.
pub(super) fn prepare(bytes: &[u8], version: Version) -> Result<Cow<'_, str>, Problem> {
    // Go takes a comma after a tag as part of it; the parser would panic.
    static TAG_WITH_COMMA: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(^|[\s\[\]{},:?"'\x{FEFF}])(!(?:<[^>\s]*>)?[\w;/?:@&=+$.%!~*'()-]*,[^\s\[\]{}]*)"#)
    });
    // Go reads on from one comment line to the next, and so never sees the tabs between them.
    static COMMENT_LINES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^ *#.*(?:\n[ \t\r\n]*#.*)+"));
    // Go allows the escape \' between double quotes.
    static DOUBLE_QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[\s\[{,]"(?:[^"\\\n]|\\.)*""#));

    let (encoding, bom) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let Some(mut text) = encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom..]) else {
        return Err(Problem::at(0, format!("the text is not valid {}", encoding.name())));
    };
    if memchr(b'!', text.as_bytes()).is_some() {
        rewrite(&mut text, &TAG_WITH_COMMA, |found| format!("{}{}", &found[1], found[2].replace(',', ";")));
    }
    if version >= Version::V1_4 && memchr(b'\t', text.as_bytes()).is_some() {
        rewrite(&mut text, &COMMENT_LINES, |found| found[0].replace('\t', " "));
    }
    if text.contains(r"\'") {
        rewrite(&mut text, &DOUBLE_QUOTED, |found| unescape_apostrophes(&found[0]));
    }
    Ok(text)
}

/// Whether a double-quoted scalar, as written, holds `\/`. JSON has that escape, but Go's YAML package does not.
pub(super) fn escapes_a_slash(source: &str) -> bool {
    source.split(r"\\").any(|part| part.contains(r"\/"))
}

fn unescape_apostrophes(source: &str) -> String {
    source.split(r"\\").map(|part| part.replace(r"\'", "'")).collect::<Vec<_>>().join(r"\\")
}

fn rewrite(text: &mut Cow<'_, str>, pattern: &Regex, replacement: impl Fn(&Captures<'_>) -> String) {
    if let Cow::Owned(rewritten) = pattern.replace_all(text, replacement) {
        *text = Cow::Owned(rewritten);
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}
