//! Finds secrets in an object, by the keys that lead to them.

use serde_json::{Map, Value};

use super::key::is_secret_key;
use super::text;
use crate::compare::{FieldPath, Segment};

/// The keys that lead to a value, joined, since nested configuration may split a word such as `access.key`.
pub fn key_at(path: &FieldPath) -> String {
    match path.segments() {
        // The value of an environment variable or a header goes by the name of its list item.
        [.., Segment::Item(identity), Segment::Key(key)] if key == "value" => {
            identity.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(".")
        }
        _ => path.keys().collect::<Vec<_>>().join("."),
    }
}

/// A copy of `value`, which is stored under `key`, with each secret in it replaced by its `mask`.
pub fn replace(key: &str, value: &Value, mask: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => replace_in_string(key, text, mask),
        Value::Number(number) if is_secret_key(key) => mask(&number.to_string()).into(),
        Value::Array(items) => {
            let previous = std::iter::once(&Value::Null).chain(items);
            items.iter().zip(previous).map(|(item, previous)| replace_in_item(key, item, previous, mask)).collect()
        }
        Value::Object(fields) => replace_in_fields(key, fields, mask).into(),
        _ => value.clone(),
    }
}

fn replace_in_string(key: &str, text: &str, mask: &dyn Fn(&str) -> String) -> Value {
    if !text.is_empty() && (is_secret_key(key) || looks_like_a_key(text)) {
        return mask(text).into();
    }
    if text.starts_with('{')
        && let Ok(embedded) = serde_json::from_str::<Value>(text)
    {
        let masked = replace("", &embedded, mask);
        return if masked == embedded { text.into() } else { masked.to_string().into() };
    }
    if key.rsplit('.').next() == Some("image") && is_name(text) {
        return text.into();
    }
    text::replace(text, text::find(text), mask).into()
}

fn replace_in_fields(key: &str, fields: &Map<String, Value>, mask: &dyn Fn(&str) -> String) -> Map<String, Value> {
    let mut replaced = Map::with_capacity(fields.len());
    for (name, field) in fields {
        let masked = match fields.get("name") {
            // The value of an environment variable is judged by the variable's name.
            Some(Value::String(variable)) if name == "value" && is_secret_key(variable) => {
                replace(variable, field, mask)
            }
            _ => replace(&format!("{key}.{name}"), field, mask),
        };
        replaced.insert(name.clone(), masked);
    }
    replaced
}

/// A list may be a command line. A secret there follows its flag, and ends where its argument does.
fn replace_in_item(key: &str, item: &Value, previous: &Value, mask: &dyn Fn(&str) -> String) -> Value {
    if let Some(flag) = previous.as_str()
        && is_secret_flag(flag)
    {
        return replace(flag, item, mask);
    }
    if let Some((flag, secret)) = item.as_str().and_then(|argument| argument.split_once('='))
        && is_secret_flag(flag)
    {
        return format!("{flag}={}", mask(secret)).into();
    }
    replace(key, item, mask)
}

fn is_secret_flag(word: &str) -> bool {
    word.starts_with('-') && !word.contains(['=', ' ']) && is_secret_key(word)
}

/// Whether `text` is random base64 of a length that AWS, Confluent, Azure or a 256-bit cipher uses for keys.
fn looks_like_a_key(text: &str) -> bool {
    let digits = text.trim_end_matches('=').as_bytes();
    let is_base64 = digits.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte));
    let has_length_of_a_key = matches!((digits.len(), text.len()), (40, 40) | (43, 44) | (64, 64) | (86, 88));
    let is_gzip = text.starts_with("H4sI");
    if !is_base64 || !has_length_of_a_key || is_gzip {
        return false;
    }
    // A random key has many letters of both cases. Words and paths have few capitals, and a hash in hex has none.
    let capitals = digits.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let small = digits.iter().filter(|byte| byte.is_ascii_lowercase()).count();
    capitals.min(small) * 5 >= digits.len()
}

/// Whether `text` has the form of the name of an object or an image.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c)) && !text.contains("://")
}
