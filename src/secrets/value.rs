//! Finds secrets in an object, by the keys that lead to them.

use serde_json::Value;

use super::key::is_secret_key;
use super::text;
use crate::compare::{FieldPath, Segment};

/// The keys that lead to a value, joined, since nested configuration may split a word such as `access.key`.
pub fn key_at(path: &FieldPath) -> String {
    match path.segments() {
        // An environment variable, or a header.
        [.., Segment::Item(identity), Segment::Key(key)] if key == "value" => {
            identity.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(".")
        }
        _ => path.keys().collect::<Vec<_>>().join("."),
    }
}

/// `value`, which is under `key`, with each secret in it replaced by `mask` of that secret.
pub fn replace(key: &str, value: &Value, mask: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) if !text.is_empty() && (is_secret_key(key) || looks_like_a_key(text)) => mask(text).into(),
        Value::Number(number) if is_secret_key(key) => mask(&number.to_string()).into(),
        Value::String(text)
            if text.starts_with('{')
                && let Ok(embedded) = serde_json::from_str::<Value>(text) =>
        {
            let masked = replace("", &embedded, mask);
            if masked == embedded { value.clone() } else { masked.to_string().into() }
        }
        Value::String(text) if key.rsplit('.').next() == Some("image") && is_name(text) => value.clone(),
        Value::String(text) => text::replace(text, text::find(text), mask).into(),
        Value::Array(items) => {
            let previous = std::iter::once(&Value::Null).chain(items);
            items.iter().zip(previous).map(|(item, previous)| argument(key, item, previous, mask)).collect()
        }
        Value::Object(fields) => {
            let replaced = fields.iter().map(|(name, field)| {
                let variable =
                    fields.get("name").and_then(Value::as_str).filter(|it| name == "value" && is_secret_key(it));
                (name.clone(), replace(&variable.map_or_else(|| format!("{key}.{name}"), str::to_owned), field, mask))
            });
            Value::Object(replaced.collect())
        }
        _ => value.clone(),
    }
}

/// Random base64 of the length that AWS, Confluent, Azure or a 256-bit cipher gives a key. Gzip begins with `H4sI`.
fn looks_like_a_key(text: &str) -> bool {
    let digits = text.trim_end_matches('=').as_bytes();
    let is_base64 = digits.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte));
    if !is_base64
        || !matches!((digits.len(), text.len()), (40, 40) | (43, 44) | (64, 64) | (86, 88))
        || text.starts_with("H4sI")
    {
        return false;
    }
    // Words and paths have runs of small letters, and a hash in hex has no capitals.
    let capitals = digits.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let small = digits.iter().filter(|byte| byte.is_ascii_lowercase()).count();
    capitals.min(small) * 5 >= digits.len()
}

/// Whether it has the form of an object's name or an image's.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c)) && !text.contains("://")
}

/// An item of a list, which may be a command line. There a secret is known to end where its argument does.
fn argument(key: &str, item: &Value, previous: &Value, mask: &dyn Fn(&str) -> String) -> Value {
    let is_secret_flag = |word: &str| word.starts_with('-') && !word.contains(['=', ' ']) && is_secret_key(word);
    match (previous.as_str(), item.as_str().and_then(|argument| argument.split_once('='))) {
        (Some(flag), _) if is_secret_flag(flag) => replace(flag, item, mask),
        (_, Some((flag, secret))) if is_secret_flag(flag) => format!("{flag}={}", mask(secret)).into(),
        _ => replace(key, item, mask),
    }
}
