//! Recognises values whose changes are no sign of progress: times, and tokens that look random.

use std::sync::LazyLock;

use regex::Regex;

use super::hash::hash;
use super::tree::Node;
use crate::base::time::Timestamp;

const MIN_TOKEN_LENGTH: usize = 8;
const SECONDS_PER_DAY: f64 = 86_400.0;

/// Whether a value is a time: a date with a time of day, or the Unix time in seconds or a finer unit.
pub(super) fn is_time(key: &str, leaf: &Node, at: Timestamp) -> bool {
    let count = match leaf {
        Node::Part { is_time, .. } => return *is_time,
        Node::Number(number) => number.as_f64(),
        Node::Text(text) if !(10..=48).contains(&text.len()) => None,
        Node::Text(text) if has_date_and_time(text.as_bytes()) => return true,
        Node::Text(text) => text.parse().ok(),
        _ => None,
    };
    let Some(count) = count.filter(|&count| count >= 1e9) else { return false };
    let key = key.to_ascii_lowercase();
    let now = at.as_duration().as_secs_f64();
    let is_named_like_a_time = ["time", "timestamp", "at", "date"].iter().any(|end| key.ends_with(end));
    is_named_like_a_time
        || [1.0, 1e3, 1e6, 1e9].iter().any(|per_second| (count / per_second - now).abs() < SECONDS_PER_DAY)
}

fn has_date_and_time(text: &[u8]) -> bool {
    text.contains(&b':') && contains_form(text, b"00:00:00") && contains_form(text, b"0000")
}

/// Whether `text` contains `form`, in which a `0` stands for any digit.
fn contains_form(text: &[u8], form: &[u8]) -> bool {
    let fits = |(&byte, &wanted): (&u8, &u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    text.windows(form.len()).any(|window| window.iter().zip(form).all(fits))
}

/// Whether a value could be a UUID, a hash or a generated password.
pub(super) fn is_token(leaf: &Node) -> bool {
    let Node::Text(text) = leaf else { return false };
    let has = |class: fn(&u8) -> bool| text.as_bytes().iter().any(class);
    let classes = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase].map(has);
    text.len() >= MIN_TOKEN_LENGTH
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte))
        && classes.iter().filter(|is_there| **is_there).count() > 1
}

/// Splits JSON that is embedded in a string into its times and the rest. As two values, they show when a write only
/// moves a time.
pub(super) fn split_off_times(text: &str) -> Option<[Node<'static>; 2]> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?|\b1[5-9]\d{8}(\d{3}){0,3}(\.\d+)?\b")
            .expect("a valid pattern")
    });
    if !text.starts_with(['{', '[']) || !TIME.is_match(text) {
        return None;
    }
    let times: Vec<_> = TIME.find_iter(text).map(|time| time.as_str()).collect();
    let rest: Vec<_> = TIME.split(text).collect();
    Some([Node::Part { hash: hash(times), is_time: true }, Node::Part { hash: hash(rest), is_time: false }])
}
