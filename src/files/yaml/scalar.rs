//! What an unquoted scalar means to kubectl. Its parser reads numbers as Go does, which no option of ours matches: a
//! `_` may stand anywhere, and a numeral that overflows, such as the commit `123e456`, is text.

use serde_json::{Number, Value};

/// `None` for infinity and NaN, which JSON lacks.
pub fn resolve(text: &str) -> Option<Value> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        ".nan" | ".NaN" | ".NAN" => return None,
        _ if [".inf", ".Inf", ".INF"].contains(&unsigned(text)) => return None,
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    })
}

fn number(text: &str) -> Option<Number> {
    let is_between_digits = |(at, _): (usize, &str)| {
        text[..at].ends_with(|c: char| c.is_ascii_digit()) && text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    };
    let numeral = match text.chars().next()? {
        '.' if !text.match_indices('_').all(is_between_digits) => return None,
        '.' | '+' | '-' | '0'..='9' => text.replace('_', ""),
        _ => return None,
    };
    // Rust also reads `inf` and `nan`, which are not finite and so end up as text.
    integer(&numeral).or_else(|| Number::from_f64(numeral.parse().ok()?))
}

fn integer(numeral: &str) -> Option<Number> {
    let digits = unsigned(numeral);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'o' | b'O', ..] => (8, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    match numeral.as_bytes()[0] {
        b'-' => 0_i64.checked_sub_unsigned(size).map(Number::from),
        b'+' => i64::try_from(size).ok().map(Number::from),
        _ => Some(size.into()),
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}
