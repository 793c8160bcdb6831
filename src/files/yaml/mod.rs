//! Reads YAML and JSON as kubectl does. `tests/cluster/dialect.rs` compares this with the real kubectl.

mod node;
mod scalar;

use std::cell::Cell;
use std::rc::Rc;

use node::Node;
use serde_json::Value;
use serde_saphyr::Spanned;
use serde_saphyr::options::{DuplicateKeyPolicy, MergeKeyPolicy, NonFiniteFloatPolicy};

use crate::base::error::{Error, Result};
use crate::base::words::non_breaking_space_hint;

const MAX_DEPTH: usize = 100;
const MAX_EXPANSION: Size = Size { events: 500_000, bytes: 16 << 20 };

/// Reads all the texts of one input, which share one limit on what their aliases may expand to.
pub struct Reader {
    expansion_left: Size,
}

/// The size of a document as the parser counts it: its events, and the bytes of its scalars.
#[derive(Clone, Copy, Default)]
struct Size {
    events: usize,
    bytes: usize,
}

impl Default for Reader {
    fn default() -> Self {
        Self { expansion_left: MAX_EXPANSION }
    }
}

impl Reader {
    /// Each document of `text`, or why it cannot be read. One bad document does not spoil the others.
    pub fn documents(&mut self, text: &str) -> Vec<Result<Value>> {
        let mut documents = self.as_written(text);
        documents.iter_mut().flatten().for_each(drop_zero_fractions);
        documents
    }

    fn as_written(&mut self, text: &str) -> Vec<Result<Value>> {
        if !text.trim_start().starts_with(['{', '[']) {
            return self.yaml_documents(text);
        }
        let not_json = |error: serde_json::Error| Error::input(format!("not valid JSON: {error}"));
        let values = serde_json::Deserializer::from_str(text).into_iter();
        let json: Vec<_> = values.map(|value| value.map_err(not_json)).collect();
        if json.iter().all(Result::is_ok) {
            return json;
        }
        // YAML may open with a bracket too.
        let yaml = self.yaml_documents(text);
        let readable = |documents: &[Result<Value>]| documents.iter().flatten().count();
        if readable(&yaml) >= readable(&json).max(1) { yaml } else { json }
    }

    fn yaml_documents(&mut self, text: &str) -> Vec<Result<Value>> {
        let mut lines_before = 0;
        let mut documents = Vec::new();
        for document in split_documents(text) {
            if has_content(document) {
                documents.push(self.yaml_document(document, lines_before));
            }
            lines_before += document.matches('\n').count() as u64;
        }
        documents
    }

    fn yaml_document(&mut self, text: &str, lines_before: u64) -> Result<Value> {
        // Without aliases, no text comes to more than this. Whatever it uses beyond that counts as expansion.
        let own = Size { events: 2 * text.len() + 8, bytes: 2 * text.len() };
        let used = Rc::new(Cell::new(Size::default()));
        let report = Rc::clone(&used);
        let options = self.options(own).with_budget_report(move |budget| {
            report.set(Size { events: budget.events, bytes: budget.total_scalar_bytes });
        });
        let parsed = serde_saphyr::from_str_with_options::<Spanned<Node>>(text, options);
        let left = &mut self.expansion_left;
        left.events = left.events.saturating_sub(used.get().events.saturating_sub(own.events));
        left.bytes = left.bytes.saturating_sub(used.get().bytes.saturating_sub(own.bytes));

        let fault = |line: u64, reason: &str| {
            let line = lines_before + line;
            let hint = non_breaking_space_hint(text, lines_before + 1, line);
            Error::input(format!("not valid YAML at line {line}: {reason}{hint}"))
        };
        let document = parsed.map_err(|error| {
            let line = error.location().map_or(1, |location| location.line());
            let is_spent = left.events == 0 || left.bytes == 0;
            if is_spent && text.contains('*') {
                return fault(line, "the aliases of the input expand past the limit");
            }
            let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            fault(line, message.rsplit_once(" at line ").map_or(&message, |(reason, _)| reason))
        })?;
        node::to_json(document, text).map_err(|(line, reason)| fault(line, reason))
    }

    fn options(&self, own: Size) -> serde_saphyr::Options {
        let events = own.events + self.expansion_left.events;
        serde_saphyr::options! {
            legacy_octal_numbers: true,
            duplicate_keys: DuplicateKeyPolicy::PassThrough,
            merge_keys: MergeKeyPolicy::AsOrdinary,
            non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
            with_snippet: false,
            budget: serde_saphyr::budget! {
                max_depth: MAX_DEPTH,
                max_events: events,
                max_nodes: events,
                max_total_scalar_bytes: own.bytes + self.expansion_left.bytes,
                enforce_alias_anchor_ratio: false,
            },
        }
    }
}

/// Cuts a text before each `---` that begins a line and is a word of its own.
fn split_documents(text: &str) -> Vec<&str> {
    let mut documents = Vec::new();
    let mut start = 0;
    for (newline, marker) in text.match_indices("\n---") {
        let next_character = text[newline + marker.len()..].chars().next();
        if next_character.is_none_or(char::is_whitespace) {
            documents.push(&text[start..=newline]);
            start = newline + 1;
        }
    }
    documents.push(&text[start..]);
    documents
}

/// Whether it has more than comments, directives and blank lines.
fn has_content(document: &str) -> bool {
    document.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with(['#', '%']))
}

/// Turns `2.0` into `2`, as kubectl does. The difference matters to an operator that reads its settings as text.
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn documents(text: &str) -> Vec<Result<Value>> {
        Reader::default().documents(text)
    }

    #[test]
    fn whichever_comes_last_wins() {
        let text = "é: &a {x: 1, z: &c 123e456}\nb: &b {x: 2}\nm: [{x: 0, <<: *a}, {<<: *a, x: 0}, {<<: [*b, *a]}, {x: 0, x: *c, '<<': 1}]";
        let merged = |x: u8| json!({"x": x, "z": "123e456"});
        let expected = json!([merged(1), merged(0), merged(2), {"x": "123e456", "<<": 1}]);
        assert_eq!(documents(text)[0].as_ref().unwrap()["m"], expected);
    }

    #[test]
    fn only_a_bare_word_is_resolved() {
        let text = "- 1_\n- '1_'\n- !!str &a 1_\n- *a\n- |-\n  1_\n- |-\n  2\n\n- >- # note\n  yes\n-\n- yEs\n- a:\n  b: 0X1\n- {c, d: }\n-\n  7\n- |-\n  no";
        let expected = json!([1, "1_", "1_", "1_", "1_", "2", "yes", null, "yEs", {"a": null, "b": 1}, {"c": null, "d": null}, 7, "no"]);
        assert_eq!(documents(text), [Ok(expected)]);
    }

    #[test]
    fn a_log_that_is_cut_keeps_its_whole_lines() {
        for cut in ["{\"a\":", "{\"a\":\"b\n"] {
            let found = documents(&format!("{{\"a\":1}}\n{{\"a\":2}}\n{cut}"));
            assert_eq!(found[..2], [Ok(json!({"a": 1})), Ok(json!({"a": 2}))]);
            assert!(found[2].as_ref().unwrap_err().message.starts_with("not valid JSON"));
        }
    }

    #[test]
    fn the_documents_of_an_input_share_the_limit_on_aliases() {
        let level = |n: u8| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
        let bomb = format!("---\na0: &a0 x\n{}", (1..=5).map(level).collect::<String>());
        let found = documents(&(bomb.repeat(50) + "---\nplain: 1\n"));
        assert!(found[0].is_ok() && found[50].is_ok());
        let refused = found
            .iter()
            .filter_map(|document| document.as_ref().err())
            .filter(|error| error.message.contains("past the limit"));
        assert!(refused.count() > 40);
    }

    #[test]
    fn reads_the_dialect_of_kubectl() {
        let text = "base: &b {x: 1}\nv: [on, no, y, 1_000, 0755, '0755', 2.0, 1e3, 1.50]\nm: {<<: *b}\n";
        let expected =
            json!({"base": {"x": 1}, "v": [true, false, true, 1000, 493, "0755", 2, 1000, 1.5], "m": {"x": 1}});
        assert_eq!(documents(text), [Ok(expected)]);
    }

    #[test]
    fn a_bad_document_is_named_by_its_line_in_the_file() {
        let found = documents("a: 1\n---\nb: 1\nb: .inf\n--- # last\nc: 3\n");
        assert!(found[1].as_ref().unwrap_err().message.starts_with("not valid YAML at line 4: "), "{found:?}");
        assert_eq!([&found[0], &found[2]], [&Ok(json!({"a": 1})), &Ok(json!({"c": 3}))]);
    }
}
