//! YAML and JSON in kubectl's dialect.

use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

use crate::base::error::{Error, Result};
use crate::base::words::hard_space_hint;

const MAX_DEPTH: usize = 100;
/// How much aliases may add to a document, in bytes or in nodes.
const MAX_EXPANSION: usize = 16 << 20;

/// Each document of `text`, or why it cannot be read. One bad document does not spoil the others.
pub fn documents(text: &str) -> Vec<Result<Value>> {
    let mut documents = as_written(text);
    documents.iter_mut().flatten().for_each(drop_zero_fractions);
    documents
}

/// kubectl sends `2.0` as `2`, which is another text to an operator that reads its settings as text.
fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(fields) => fields.values_mut().for_each(drop_zero_fractions),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().and_then(|float| float.to_string().parse::<i64>().ok()) {
                *number = whole.into();
            }
        }
        _ => {}
    }
}

fn as_written(text: &str) -> Vec<Result<Value>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return yaml_documents(text);
    }
    match serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>() {
        Ok(values) => values.into_iter().map(Ok).collect(),
        // YAML may open with a bracket too.
        Err(error) => Some(yaml_documents(text))
            .filter(|documents| documents.iter().any(Result::is_ok))
            .unwrap_or_else(|| vec![Err(Error::input(format!("not valid JSON: {error}")))]),
    }
}

fn yaml_documents(text: &str) -> Vec<Result<Value>> {
    let is_marker = |at: &usize| text[at + 4..].chars().next().is_none_or(char::is_whitespace);
    let markers = text.match_indices("\n---").map(|(at, _)| at).filter(is_marker).map(|at| at + 1);
    let bounds: Vec<usize> = std::iter::once(0).chain(markers).chain([text.len()]).collect();
    let mut lines_before = 0;
    let mut documents = Vec::new();
    for document in bounds.windows(2).map(|pair| &text[pair[0]..pair[1]]) {
        if !document.lines().all(|line| line.trim_start().starts_with(['#', '%']) || line.trim().is_empty()) {
            documents.push(yaml_document(document, lines_before));
        }
        lines_before += document.matches('\n').count() as u64;
    }
    documents
}

fn yaml_document(text: &str, lines_before: u64) -> Result<Value> {
    let size = text.len() + MAX_EXPANSION;
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        duplicate_keys: DuplicateKeyPolicy::Error,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_events: size,
            max_nodes: size,
            max_total_scalar_bytes: size,
            enforce_alias_anchor_ratio: false,
        },
    };
    let document: serde_yaml::Value = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let reason = message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason);
        let line = lines_before + error.location().map_or(1, |location| location.line());
        Error::input(format!(
            "not valid YAML at line {line}: {reason}{}",
            hard_space_hint(text, lines_before + 1, line)
        ))
    })?;
    // kubectl resolves keys as it does values, so that `on` becomes "true", and only then makes them text.
    serde_json::to_value(document)
        .map_err(|error| Error::input(format!("not valid YAML from line {}: {error}", lines_before + 1)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_the_dialect_of_kubectl() {
        let text = "base: &b {x: 1}\nv: [on, no, y, 1_000, 0755, '0755', 2.0, 1e3, 1.50]\nm: {<<: *b}\n";
        let expected =
            json!({"base": {"x": 1}, "v": [true, false, true, 1000, 493, "0755", 2, 1000, 1.5], "m": {"x": 1}});
        assert_eq!(documents(text), [Ok(expected)]);
    }

    #[test]
    fn a_bad_document_is_named_by_its_line_in_the_file() {
        let found = documents("a: 1\n---\nb: 1\nb: 2\n--- # last\nc: 3\n");
        assert!(found[1].as_ref().unwrap_err().message.starts_with("not valid YAML at line 4: "), "{found:?}");
        assert_eq!([&found[0], &found[2]], [&Ok(json!({"a": 1})), &Ok(json!({"c": 3}))]);
    }
}
