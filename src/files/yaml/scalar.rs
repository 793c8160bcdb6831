//! What an unquoted scalar means to kubectl. Its parser reads numbers as Go does, which no option of ours matches: a
//! `_` may stand anywhere, and a numeral that overflows, such as the commit `123e456`, is text.

use serde_json::{Number, Value};

use crate::base::go;

/// The value of an unquoted scalar. Returns `None` for infinity and NaN, which JSON lacks.
pub fn resolve(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return None;
    }
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    })
}

fn number(text: &str) -> Option<Number> {
    let numeral = match text.chars().next()? {
        '.' if !has_underscores_only_between_digits(text) => return None,
        '.' | '+' | '-' | '0'..='9' => text.replace('_', ""),
        _ => return None,
    };
    // Rust also reads `inf` and `nan`, which are not finite and so end up as text.
    integer(&numeral).or_else(|| Number::from_f64(numeral.parse().ok()?))
}

fn has_underscores_only_between_digits(text: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    text.match_indices('_').all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit))
}

/// Only an unsigned numeral may take all 64 bits.
fn integer(numeral: &str) -> Option<Number> {
    Number::from_i128(go::integer(numeral)?).filter(|number| number.is_i64() || !numeral.starts_with('+'))
}
