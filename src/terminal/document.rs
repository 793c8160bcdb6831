//! Output for programs. Every string is masked unless its type says otherwise, and no control character is left bare.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::escape::{is_control, pasteable, visible_lines};
use super::jsonpath::Template;
use crate::base::error::{Error, Result};
use crate::secrets::Masker;

/// The types below serialise as an object with one of these keys, by which [`mask`] recognises them.
/// No key from a cluster can be mistaken for one, since no name in Kubernetes holds a NUL.
const VERBATIM: &str = "\0verbatim";
const COMMAND: &str = "\0command";
const LINES: &str = "\0lines";

#[derive(Debug, Clone, PartialEq)]
pub enum Format {
    Json,
    /// On one line, for a log.
    JsonLine,
    Yaml,
    /// The parts of the JSON that a template picks out.
    JsonPath(Template),
}

/// Something that is meant to be applied, and that a mask would spoil. It is printed as it is, with a warning.
pub struct Verbatim<T>(pub T);

/// A command to paste. It is whole, or withheld if it holds a secret.
pub struct CommandLine(pub String);

/// Sentences, each perhaps with a command, as the lines of one string.
pub struct Lines(pub Vec<(String, Option<CommandLine>)>);

impl Serialize for Lines {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map([(LINES, &self.0)])
    }
}

impl<T: Serialize> Serialize for Verbatim<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map([(VERBATIM, &self.0)])
    }
}

impl Serialize for CommandLine {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map([(COMMAND, &self.0)])
    }
}

/// Masks `value`, and says whether a part of it was left verbatim.
pub(super) fn mask(value: &mut Value, masker: &Masker) -> bool {
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = masker.mask(text) {
                *text = masked;
            }
            false
        }
        Value::Object(fields) if fields.len() == 1 && fields.contains_key(VERBATIM) => {
            *value = fields[VERBATIM].take();
            true
        }
        Value::Object(fields) if let Some(Value::String(line)) = fields.get(COMMAND) => {
            *value = pasteable(masker, line).into();
            false
        }
        Value::Object(fields) if fields.contains_key(LINES) => {
            let mut lines = fields[LINES].take();
            mask(&mut lines, masker);
            let parts = lines.as_array().into_iter().flatten().filter_map(Value::as_array).flatten();
            *value = parts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n").into();
            false
        }
        Value::Object(fields) => mask_all(fields.values_mut(), masker),
        Value::Array(items) => mask_all(items.iter_mut(), masker),
        _ => false,
    }
}

fn mask_all<'v>(values: impl Iterator<Item = &'v mut Value>, masker: &Masker) -> bool {
    let mut has_verbatim = false;
    for value in values {
        has_verbatim |= mask(value, masker);
    }
    has_verbatim
}

pub(super) fn encode(format: &Format, value: &Value) -> Result<String> {
    let json = match format {
        Format::Json => format!("{value:#}\n"),
        Format::JsonLine => format!("{value}\n"),
        Format::JsonPath(template) => return Ok(visible_lines(&template.fill_in(value))),
        Format::Yaml => return encode_yaml(value),
    };
    // JSON itself leaves some controls bare, such as the marks that reorder text.
    if !json.contains(is_bare_control) {
        return Ok(json);
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_bare_control(c) {
            escaped.extend(format!("\\u{:04x}", u32::from(c)).chars());
        } else {
            escaped.push(c);
        }
    }
    Ok(escaped)
}

fn encode_yaml(value: &Value) -> Result<String> {
    let options = serde_saphyr::ser_options! { compact_list_indent: true, prefer_block_scalars: false };
    let yaml = serde_saphyr::to_string_with_options(value, options)
        .map_err(|error| Error::system(format!("cannot write the output: {error}")))?;
    // YAML can escape a control only within double quotes. JSON is valid YAML, and has those quotes everywhere.
    if yaml.contains(is_bare_control) {
        return encode(&Format::Json, value);
    }
    Ok(yaml)
}

fn is_bare_control(c: char) -> bool {
    c != '\n' && is_control(c)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::secrets::Secrets;

    #[test]
    fn controls_are_escaped_and_read_back_the_same() {
        let odd = [
            "\u{1b}[0m",
            "a\u{9b}b",
            "\u{202e}x",
            "\u{7f}",
            "\u{85}",
            "a\n b\n\n",
            "\u{2028}",
            "on",
            "no",
            "y",
            "1_000",
            "0755",
            "1e3",
            "~",
            "",
        ];
        for (format, odd) in [Format::Json, Format::Yaml].iter().flat_map(|format| odd.map(|odd| (format, odd))) {
            let value = json!({odd: [odd]});
            let text = encode(format, &value).unwrap();
            assert!(!text.replace('\n', "").contains(is_control), "{text:?}");
            assert_eq!(serde_saphyr::from_str::<Value>(&text).unwrap(), value, "{text}");
        }
    }

    #[test]
    fn only_a_type_keeps_a_string_from_being_masked() {
        let secret = || "password=hunter2".to_owned();
        let mut value = json!({"a": [secret()], "patch": Verbatim(secret()), "command": CommandLine(secret())});
        assert!(mask(&mut value, &Masker::new(Secrets::Masked)));
        assert_eq!(
            value,
            json!({"a": ["password=***"], "patch": secret(), "command": crate::terminal::escape::WITHHELD})
        );
    }
}
