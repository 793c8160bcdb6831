//! How Go's YAML package decides the type and the value of a scalar.

use crate::base::go;
use crate::yunikorn::encoding::unbase64;
use crate::yunikorn::version::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Typing {
    /// The type follows from the spelling.
    Implicit,
    /// A string, whatever it looks like.
    Text,
    /// Its tag and its spelling contradict each other.
    Mistagged,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text,
}

/// The text and the typing of a scalar, given its tag and whether it is written without quotes.
pub(super) fn apply_tag(text: String, tag: Option<&str>, plain: bool, version: Version) -> (String, Typing) {
    let Some(tag) = tag.filter(|tag| *tag != "!") else {
        return (text, if plain { Typing::Implicit } else { Typing::Text });
    };
    let typing = match (tag.strip_prefix("tag:yaml.org,2002:"), resolve(&text, Typing::Implicit, version)) {
        (Some("binary"), _) => match unbase64(text.as_bytes()) {
            Ok(bytes) => return (String::from_utf8_lossy(&bytes).into_owned(), Typing::Text),
            Err(_) => Typing::Mistagged,
        },
        (Some("null"), Value::Null)
        | (Some("bool"), Value::Bool(_))
        | (Some("int" | "float"), Value::Integer(_))
        | (Some("float"), Value::Float(_))
        | (Some("merge"), Value::Text) => Typing::Implicit,
        (Some("null" | "bool" | "int" | "float"), _) => Typing::Mistagged,
        _ => Typing::Text,
    };
    (text, typing)
}

pub(super) fn is_null(text: &str, typing: Typing) -> bool {
    typing == Typing::Implicit && matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

pub(super) fn resolve(text: &str, typing: Typing, version: Version) -> Value {
    if typing != Typing::Implicit {
        return Value::Text;
    }
    if is_null(text, typing) {
        return Value::Null;
    }
    if version < Version::V1_4
        && let Some(value) = old_bool(text)
    {
        return Value::Bool(value);
    }
    let may_be_a_number = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    match text {
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Value::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Value::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Value::Float(f64::NEG_INFINITY),
        digits if may_be_a_number => number(&digits.replace('_', "")),
        _ => Value::Text,
    }
}

pub(super) fn boolean(text: &str, typing: Typing, version: Version) -> Option<bool> {
    match resolve(text, typing, version) {
        Value::Bool(value) => Some(value),
        Value::Text if version >= Version::V1_4 => old_bool(text),
        _ => None,
    }
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "Go converts in just this way on amd64")]
pub(super) fn count(text: &str, typing: Typing, version: Version) -> Option<u64> {
    match resolve(text, typing, version) {
        Value::Integer(value) => value.try_into().ok(),
        Value::Float(value) if value < 0.0 => Some(value as i64 as u64),
        Value::Float(value) if value <= 2_f64.powi(64) => Some(value as u64),
        _ => None,
    }
}

#[expect(clippy::cast_precision_loss, reason = "only the sign of a weight matters")]
pub(super) fn float(text: &str, typing: Typing, version: Version) -> Option<f64> {
    match resolve(text, typing, version) {
        Value::Integer(value) => Some(value as f64),
        Value::Float(value) => Some(value),
        _ => None,
    }
}

/// The booleans of YAML 1.1.
fn old_bool(text: &str) -> Option<bool> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

fn number(text: &str) -> Value {
    if let Some(value) = go::integer(text) {
        return Value::Integer(value);
    }
    match text.parse::<f64>() {
        Ok(value) if value.is_finite() => Value::Float(value),
        _ => Value::Text,
    }
}
