//! YAML and JSON as kubectl reads them. `tests/cluster/dialect.rs` holds this against the real one.

mod node;
mod scalar;

use std::cell::Cell;
use std::rc::Rc;

use node::Node;
use serde_json::Value;
use serde_saphyr::Spanned;
use serde_saphyr::options::{DuplicateKeyPolicy, MergeKeyPolicy, NonFiniteFloatPolicy};

use crate::base::error::{Error, Result};
use crate::base::words::hard_space_hint;

const MAX_DEPTH: usize = 100;
const MAX_EXPANSION: Size = Size { events: 500_000, bytes: 16 << 20 };

/// Reads all the texts of one input, which share one limit on what their aliases may expand to.
pub struct Reader {
    expansion_left: Size,
}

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
        let values = serde_json::Deserializer::from_str(text).into_iter();
        let json: Vec<_> =
            values.map(|it| it.map_err(|error| Error::input(format!("not valid JSON: {error}")))).collect();
        if json.iter().all(Result::is_ok) {
            return json;
        }
        // YAML may open with a bracket too.
        let yaml = self.yaml_documents(text);
        let read = |documents: &[Result<Value>]| documents.iter().flatten().count();
        if read(&yaml) >= read(&json).max(1) { yaml } else { json }
    }

    fn yaml_documents(&mut self, text: &str) -> Vec<Result<Value>> {
        let is_marker = |at: &usize| text[at + 4..].chars().next().is_none_or(char::is_whitespace);
        let markers = text.match_indices("\n---").map(|(at, _)| at).filter(is_marker).map(|at| at + 1);
        let bounds: Vec<usize> = std::iter::once(0).chain(markers).chain([text.len()]).collect();
        let mut lines_before = 0;
        let mut documents = Vec::new();
        for document in bounds.windows(2).map(|pair| &text[pair[0]..pair[1]]) {
            if !document.lines().all(|line| line.trim_start().starts_with(['#', '%']) || line.trim().is_empty()) {
                documents.push(self.yaml_document(document, lines_before));
            }
            lines_before += document.matches('\n').count() as u64;
        }
        documents
    }

    fn yaml_document(&mut self, text: &str, lines_before: u64) -> Result<Value> {
        // No text comes to more than this without aliases.
        let own = Size { events: 2 * text.len() + 8, bytes: 2 * text.len() };
        let used = Rc::new(Cell::new(Size::default()));
        let report = Rc::clone(&used);
        let options = self
            .options(own)
            .with_budget_report(move |it| report.set(Size { events: it.events, bytes: it.total_scalar_bytes }));
        let parsed = serde_saphyr::from_str_with_options::<Spanned<Node>>(text, options);
        let left = &mut self.expansion_left;
        left.events = left.events.saturating_sub(used.get().events.saturating_sub(own.events));
        left.bytes = left.bytes.saturating_sub(used.get().bytes.saturating_sub(own.bytes));

        let fault = |line: u64, reason: &str| {
            let line = lines_before + line;
            Error::input(format!(
                "not valid YAML at line {line}: {reason}{}",
                hard_space_hint(text, lines_before + 1, line)
            ))
        };
        let document = parsed.map_err(|error| {
            let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let is_spent = left.events == 0 || left.bytes == 0;
            let reason = match message.rsplit_once(" at line ") {
                _ if is_spent && text.contains('*') => "the aliases of the input expand past the limit",
                Some((reason, _)) => reason,
                None => &message,
            };
            fault(error.location().map_or(1, |location| location.line()), reason)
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
        let refused =
            found.iter().filter_map(|it| it.as_ref().err()).filter(|it| it.message.contains("past the limit"));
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
